package gamelift

import (
	"cmp"
	"log/slog"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/catalog"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	terms "github.com/berth/berth/internal/gamelift"
)

const maxRuleSetPage = 10

type ruleSetBody struct {
	RuleSetBody string `need:"" size:"1..65535"`
}

type ruleSet struct {
	ruleSetBody
	RuleSetName, RuleSetArn string
	CreationTime            wire.Time
}

func showRuleSet(r ticket.RuleSet) ruleSet {
	return ruleSet{ruleSetBody{r.Text}, r.Name, terms.RuleSet.ARN(r.Name), wire.Time(r.CreatedAt)}
}

// ownRuleSet shows the rules that a manifest has given a matchmaker as a rule set of the same name.
func ownRuleSet(s *state.State, m ticket.Matchmaker) (r ticket.RuleSet, exists bool) {
	_, hidden := s.RuleSetsByName.First(state.Pair{m.Project, m.Name})
	return ticket.RuleSet{Header: m.Header, Name: m.Name, Text: m.Spec.Rules}, m.RuleSet == "" && !hidden
}

// ofManifest refuses to treat a matchmaker's own rules, which change with its manifest, as a stored rule set.
func ofManifest(r ticket.RuleSet) error {
	return fault.Unsupported.Errorf("rule set %s is part of the manifest of matchmaker %[1]s; make a copy with CreateMatchmakingRuleSet", r.Name)
}

func (c call) ruleSet(s *state.State, name string) (r ticket.RuleSet, stored bool, err error) {
	if m, ok := s.MatchmakersByName.First(state.Pair{c.Project, terms.RuleSet.Name(name)}); ok {
		if r, ok := ownRuleSet(s, m); ok {
			return r, false, nil
		}
	}
	r, err = named(c, s.RuleSetsByName, terms.RuleSet, name)
	return r, err == nil, err
}

// compiled is a rule set with its rules.
type compiled struct {
	ticket.RuleSet
	stored bool
	rules  *flexmatch.RuleSet
}

// compile gives nothing for no name. It runs outside the engine's loop, because a large rule set takes tens of milliseconds.
func (c call) compile(name string) (found compiled, err error) {
	if name == "" {
		return found, nil
	}
	c.Engine.View(func(s *state.State) { found.RuleSet, found.stored, err = c.ruleSet(s, name) })
	if err != nil {
		return found, err
	}
	rules, findings := flexmatch.Parse(found.Name, []byte(found.Text))
	found.rules = rules
	return found, findings.Err()
}

type createRuleSetInput struct {
	newName
	ruleSetBody
	tagged
}

func (c call) createRuleSet(in createRuleSetInput) (out struct{ RuleSet ruleSet }, err error) {
	_, findings := flexmatch.Parse(in.Name, []byte(in.RuleSetBody))
	if err := findings.Err(); err != nil {
		return out, err
	}
	// The reply has no place for them.
	for _, warning := range findings.Warnings() {
		slog.Warn("a rule set has a likely mistake", "project", c.Project, "warning", warning.String())
	}
	r, err := decide(c, func(tx state.Tx) (ticket.RuleSet, error) {
		if r, stored, err := c.ruleSet(tx.State, in.Name); err == nil && !stored {
			return r, fault.NameTaken.Errorf("rule set %s exists, as the rules of the matchmaker of that name", in.Name)
		}
		return catalog.CreateRuleSet(tx, c.Project, in.Name, in.RuleSetBody, in.labels())
	})
	out.RuleSet = showRuleSet(r)
	return out, err
}

// validateRuleSet answers a wrong rule set with an error, as AWS does.
func (call) validateRuleSet(in ruleSetBody) (struct{ Valid bool }, error) {
	_, findings := flexmatch.Parse("RuleSetBody", []byte(in.RuleSetBody))
	return struct{ Valid bool }{findings.Err() == nil}, findings.Err()
}

func (c call) deleteRuleSet(tx state.Tx, in nameRef) (nothing, error) {
	r, stored, err := c.ruleSet(tx.State, in.Name)
	if err == nil && !stored {
		err = fault.InUse.Errorf("rule set %s is used by matchmaker %[1]s", r.Name)
	}
	return remove(tx, r, err)
}

type describeRuleSetsInput struct {
	paging
	Names []string `size:"1..10" each:"1..256"`
}

type ruleSetList struct {
	RuleSets  []ruleSet
	NextToken string
}

func (c call) describeRuleSets(s *state.State, in describeRuleSetsInput) (out ruleSetList, err error) {
	if err := in.checkLimit(maxRuleSetPage); err != nil {
		return out, err
	}
	var found []ticket.RuleSet
	for _, name := range in.Names {
		r, _, err := c.ruleSet(s, name)
		if err != nil {
			return out, err
		}
		found = append(found, r)
	}
	if len(in.Names) == 0 {
		found = s.RuleSets.OfProject(c.Project)
		for _, m := range s.Matchmakers.OfProject(c.Project) {
			if r, ok := ownRuleSet(s, m); ok {
				found = append(found, r)
			}
		}
	}
	in.Limit = cmp.Or(in.Limit, maxRuleSetPage)
	out.RuleSets, out.NextToken, err = pageOf(c, in.paging, found, idOf, showRuleSet)
	return out, err
}
