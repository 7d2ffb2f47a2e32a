package console

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/berth/berth/internal/control/api"
	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	services "github.com/berth/berth/proto/berth/v1/berthv1connect"
)

const (
	maxFormBytes = 2 << 20
	// maxSignInBytes is all that a stranger may send.
	maxSignInBytes = 8 << 10
	formPatience   = 30 * time.Second
)

// visit is one request to the console.
type visit struct {
	*Console
	writer  http.ResponseWriter
	request *http.Request
	// Once the visitor is known, ctx makes calls in their name, and ends with their token.
	ctx    context.Context
	signIn signIn
	caller access.Caller
}

func (c *Console) stranger(w http.ResponseWriter, r *http.Request) *visit {
	return &visit{Console: c, writer: w, request: r, ctx: r.Context()}
}

// open serves whoever comes.
func (c *Console) open(serve func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { c.stranger(w, r).handle(maxSignInBytes, serve) }
}

// signedIn serves those who have signed in, and their own forms alone.
func (c *Console) signedIn(serve func(*visit) error) http.HandlerFunc {
	checked := func(v *visit) error {
		sent := v.request.PostForm.Get("csrf")
		if v.request.Method == http.MethodPost && subtle.ConstantTimeCompare([]byte(sent), []byte(v.formToken())) != 1 {
			return fault.Forbidden.Errorf("this form is from another sign-in or project, so nothing was done; load its page again")
		}
		return serve(v)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		v := c.stranger(w, r)
		v.whileSignedIn(func() { v.handle(maxFormBytes, checked) })
	}
}

func (v *visit) handle(maxBytes int64, serve func(*visit) error) {
	err := v.readForm(maxBytes)
	if err == nil {
		err = serve(v)
	}
	if err != nil {
		v.fail(err)
	}
}

func (v *visit) readForm(maxBytes int64) error {
	r := v.request
	if r.Method == http.MethodPost {
		controller := http.NewResponseController(v.writer)
		_ = controller.SetReadDeadline(time.Now().Add(formPatience)) // every connection of control has deadlines
		defer func() { _ = controller.SetReadDeadline(time.Time{}) }()
		r.Body = http.MaxBytesReader(v.writer, r.Body, maxBytes)
	}
	if err := r.ParseForm(); errors.As(err, new(*http.MaxBytesError)) {
		return fault.Invalid.Errorf("the form is larger than %d KiB", maxBytes>>10)
	} else if err != nil {
		return fault.Invalid.Errorf("the request could not be read: %v", err)
	}
	valid := utf8.ValidString(r.URL.Path)
	for name, values := range r.Form {
		valid = valid && utf8.ValidString(name+" "+strings.Join(values, " "))
	}
	if !valid {
		return fault.Invalid.Errorf("the request is not UTF-8 text")
	}
	return nil
}

// value returns a field of the form or the query.
func (v *visit) value(name string) string { return v.request.Form.Get(name) }

// whileSignedIn runs serve if the cookie is good, and otherwise leads to the sign-in page.
func (v *visit) whileSignedIn(serve func()) {
	in, ok := v.readCookie()
	if ok {
		release, err := v.admit(in.Login)
		if fault.NotFound.Is(err) {
			in.Project = "" // it has been deleted
			release, err = v.admit(in.Login)
		}
		if err == nil {
			defer release()
			v.signIn = in
			serve()
			return
		}
	}
	switch {
	case v.wantsStream():
		v.beginStream().send(signedOutEvent, "")
	case v.request.Method == http.MethodGet && v.request.RequestURI != root:
		v.redirect(signInPath + "?" + url.Values{"next": {v.request.URL.RequestURI()}}.Encode())
	default:
		v.redirect(signInPath)
	}
}

// admit makes the visit one of a login's holder, until release.
func (v *visit) admit(login auth.Login) (release func(), err error) {
	ctx, release, err := v.Keyring.Authenticate(withLogin(v.request.Context(), v.request, login))
	if err != nil {
		return nil, err
	}
	caller := auth.Caller(ctx)
	if api.Permit(caller, services.AccessServiceCreateSignInLinkProcedure) != nil {
		release()
		return nil, fault.Forbidden.Errorf("this is a %s token; the console takes an operator's, a backend's or a viewer's", caller.Role)
	}
	v.ctx, v.caller = ctx, caller
	return release, nil
}

func (v *visit) may(procedure string) bool { return api.Permit(v.caller, procedure) == nil }

func (v *visit) redirect(to string) { http.Redirect(v.writer, v.request, to, http.StatusSeeOther) }
