package console

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/control/api"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

// action is something that a button does to its target.
type action struct {
	label string
	// procedure decides who is offered it.
	procedure   string
	destructive bool
	// ask describes the form. Without it the button acts at once.
	ask func(v *visit, target string) (question, error)
	run func(v *visit, target string) (outcome, error)
}

type question struct {
	Title, Text string
	Fields      []field
}

// field has the kind text, number, checkbox or hidden, unless it has choices.
type field struct {
	Name, Kind, Label, Value, Help string
	Choices                        []string
}

type outcome struct {
	Text     string
	Warnings []string
	// Session is one to link to.
	Session string
}

// button is an action on one target, and for its form also what is asked.
type button struct {
	Label, URL, CSRF  string
	Asks, Destructive bool
	question
	Problem string
}

// Action returns nil for what the visitor may not do. The player is for a kick.
func (w view) Action(name, target string, player ...string) *button {
	a := actions[name]
	if !w.visit.may(a.procedure) {
		return nil
	}
	address := root + "do/" + name + "?" + url.Values{"target": {target}, "player": player}.Encode()
	return &button{Label: a.label, URL: address, CSRF: w.CSRF(), Asks: a.ask != nil, Destructive: a.destructive}
}

func (v *visit) wantedAction() (action, error) {
	a, ok := actions[v.request.PathValue("action")]
	if !ok || a.ask == nil && v.request.Method != http.MethodPost {
		return a, fault.NotFound.Errorf("the console has no such form")
	}
	return a, nil
}

func (v *visit) ask() error {
	a, err := v.wantedAction()
	if err == nil {
		err = api.Permit(v.caller, a.procedure)
	}
	if err != nil {
		return err
	}
	return v.showQuestion(a, http.StatusOK, "")
}

func (v *visit) showQuestion(a action, status int, problem string) error {
	q, err := a.ask(v, v.value("target"))
	if err != nil {
		return err
	}
	for i, f := range q.Fields {
		if problem != "" && f.Kind != "hidden" {
			q.Fields[i].Value = v.value(f.Name)
		}
	}
	form := button{Label: a.label, URL: v.request.URL.RequestURI(), CSRF: v.formToken(), Destructive: a.destructive, question: q, Problem: problem}
	return v.show(status, page{template: "question", Section: "none", Title: q.Title, Data: form})
}

// act leaves a refusal to the API, so that it reaches the audit trail.
func (v *visit) act() error {
	a, err := v.wantedAction()
	if err != nil {
		return err
	}
	done, err := a.run(v, v.value("target"))
	switch {
	case err == nil:
		return v.show(http.StatusOK, page{template: "outcome", Section: "none", Title: "Done", Data: done})
	case a.ask == nil || !v.may(a.procedure):
		return err
	}
	status, problem := v.explain(err)
	return v.showQuestion(a, status, problem)
}

// number reads a whole number, and is nil for an empty field.
func (v *visit) number(name string) (*int32, error) {
	text := strings.TrimSpace(v.value(name))
	if text == "" {
		return nil, nil
	}
	parsed, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return nil, fault.Invalid.Errorf("%s must be a whole number from 0 to 2147483647, not %s", name, words.Quote(text))
	}
	return new(int32(parsed)), nil
}
