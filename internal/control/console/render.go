package console

import (
	"bytes"
	"context"
	"errors"
	"html/template"
	"io/fs"
	"log/slog"
	"maps"
	"net/http"
	"path"
	"strings"
	"sync"

	"connectrpc.com/connect"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	services "github.com/berth/berth/proto/berth/v1/berthv1connect"
)

// page is what a request shows.
type page struct {
	// template names a file, and Section the entry of the menu that the page belongs to.
	template, Section, Title string
	Data                     any
	// Live pages keep themselves up to date.
	Live bool
}

type loader func(*visit) (page, error)

// templates are parsed at the first visit, so that a control that nobody looks at does not hold them.
var templates = sync.OnceValue(func() *template.Template {
	all := template.Must(template.New("").Funcs(formats).ParseFS(files, "templates/shared/*.html"))
	pages, _ := fs.Glob(files, "templates/*.html") // the pattern is valid
	for _, file := range pages {
		content, _ := files.ReadFile(file) // it was just listed
		template.Must(all.New(strings.TrimSuffix(path.Base(file), ".html")).Parse(string(content)))
	}
	return all
})

// view is what templates get.
type view struct {
	page
	// Content is the page inside the layout.
	Content template.HTML
	visit   *visit
}

type menuEntry struct{ Path, Title string }

// Menu lists the sections that the visitor may open.
func (w view) Menu() []menuEntry {
	menu := []menuEntry{
		{"", "Overview"}, {"fleets", "Fleets"}, {"rollouts", "Rollouts"}, {"servers", "Servers"}, {"sessions", "Sessions"},
		{"matchmakers", "Matchmakers"}, {"rules", "Rule sets"}, {"worlds", "Worlds"}, {"nodes", "Nodes"},
	}
	if w.visit.may(services.FleetServiceListGamesProcedure) {
		menu = append(menu, menuEntry{"games", "Games"})
	}
	return menu
}

// Caller has no role on the pages that strangers see.
func (w view) Caller() access.Caller { return w.visit.caller }

// CSRF goes into every form that posts.
func (w view) CSRF() string { return w.visit.formToken() }

// CanPlay reports whether there is a game to play.
func (w view) CanPlay() bool { return w.visit.Play != nil }

// Projects lists those that the visitor can switch to.
func (w view) Projects() []*berthv1.Project {
	if !w.visit.caller.Admin {
		return nil
	}
	listed, _ := w.visit.api.ListProjects(w.visit.ctx, &berthv1.ListProjectsRequest{}) // the page is of use without them
	return listed.GetProjects()
}

// With returns the view for a part of the page.
func (w view) With(data any) view {
	w.Data = data
	return w
}

// Query returns a parameter of the page.
func (w view) Query(name string) string { return w.visit.value(name) }

// Here returns the page's address with one parameter changed, from the start of its list unless that is the parameter.
func (w view) Here(name, value string) string {
	address := *w.visit.request.URL
	query := maps.Clone(address.Query())
	query.Del(pageParameter)
	if query.Set(name, value); value == "" {
		query.Del(name)
	}
	address.RawQuery = query.Encode()
	return address.RequestURI()
}

// render returns a page inside frame, which is "document" or its part "page".
func (v *visit) render(frame string, p page) ([]byte, error) {
	var content, whole bytes.Buffer
	shown := view{page: p, visit: v}
	if err := templates().ExecuteTemplate(&content, p.template, shown); err != nil {
		return nil, err
	}
	shown.Content = template.HTML(content.String())
	err := templates().ExecuteTemplate(&whole, frame, shown)
	return whole.Bytes(), err
}

func (v *visit) show(status int, p page) error {
	document, err := v.render("document", p)
	if err != nil {
		return err
	}
	v.writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.writer.WriteHeader(status)
	_, _ = v.writer.Write(document) // the visitor has gone
	return nil
}

var statuses = map[connect.Code]int{
	connect.CodeInvalidArgument:    http.StatusBadRequest,
	connect.CodeUnimplemented:      http.StatusBadRequest,
	connect.CodeUnauthenticated:    http.StatusForbidden,
	connect.CodePermissionDenied:   http.StatusForbidden,
	connect.CodeNotFound:           http.StatusNotFound,
	connect.CodeAlreadyExists:      http.StatusConflict,
	connect.CodeFailedPrecondition: http.StatusConflict,
	connect.CodeResourceExhausted:  http.StatusTooManyRequests,
	connect.CodeUnavailable:        http.StatusServiceUnavailable,
	connect.CodeDeadlineExceeded:   http.StatusServiceUnavailable,
}

// explain words the console's own errors and the API's alike.
func (v *visit) explain(err error) (status int, message string) {
	if v.ctx.Err() != nil {
		err = context.Cause(v.ctx)
	}
	failure, ok := errors.AsType[*connect.Error](rpc.Error(v.ctx, err))
	if !ok {
		return http.StatusServiceUnavailable, sentence(err.Error())
	}
	if status, ok = statuses[failure.Code()]; !ok {
		status = http.StatusInternalServerError
	}
	return status, sentence(failure.Message())
}

func (v *visit) problemPage(err error) (int, page) {
	status, message := v.explain(err)
	return status, page{template: "problem", Section: "none", Title: http.StatusText(status), Data: message}
}

func (v *visit) fail(err error) {
	if err := v.show(v.problemPage(err)); err != nil {
		slog.Error("the console cannot show an error", "error", err)
		v.writer.WriteHeader(http.StatusInternalServerError)
	}
}
