package console

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/secret"
)

const signInPath = root + "sign-in"

// pastedToken finds a token with quotes or spaces around it, or in its line of the env file.
var pastedToken = regexp.MustCompile(secret.Prefix + `[a-z2-7]{40}`)

type signInForm struct{ Next, Problem string }

func (v *visit) showSignIn() error { return v.offerSignIn(http.StatusOK, "") }

func (v *visit) offerSignIn(status int, problem string) error {
	return v.show(status, page{template: "signin", Title: "Sign in", Data: signInForm{v.next(), problem}})
}

// next is the page of the console that the visitor was on the way to.
func (v *visit) next() string {
	wanted, err := url.Parse(v.value("next"))
	if err != nil {
		return root
	}
	if clean := path.Clean(wanted.Path) + "/"; !strings.HasPrefix(clean, root) && !strings.HasPrefix(clean, playRoot) || !strings.HasPrefix(wanted.Path, path.Clean(wanted.Path)) {
		return root
	}
	return (&url.URL{Path: wanted.Path, RawQuery: wanted.Query().Encode()}).String()
}

func (v *visit) signInWithToken() error {
	bearer := pastedToken.FindString(v.request.PostForm.Get("token"))
	if bearer == "" {
		return v.refuseSignIn(fault.Invalid.Errorf(`that is no token: one has "%s" and 40 letters and digits`, secret.Prefix))
	}
	return v.enter(auth.Login{Bearer: bearer})
}

func (v *visit) signInWithLink() error {
	// What only looks at a link must not use it up.
	if v.request.Method == http.MethodHead || strings.Contains(v.request.Header.Get("Sec-Purpose"), "prefetch") {
		v.writer.WriteHeader(http.StatusServiceUnavailable)
		return nil
	}
	if login, ok := v.Links.Redeem(v.request.PathValue("code")); ok {
		return v.enter(login)
	}
	if _, signedIn := v.readCookie(); signedIn {
		v.redirect(root)
		return nil
	}
	return v.refuseSignIn(fault.Forbidden.Errorf("this link has been used or has lapsed"))
}

func (v *visit) enter(login auth.Login) error {
	release, err := v.admit(login)
	if err != nil {
		return v.refuseSignIn(err)
	}
	defer release()
	v.writeCookie(signIn{Login: login, ID: rand.Text(), Expiry: time.Now().Add(signInLifetime)})
	v.redirect(v.next())
	return nil
}

func (v *visit) refuseSignIn(err error) error { return v.offerSignIn(v.explain(err)) }

func (v *visit) switchProject() error {
	in := v.signIn
	in.Project = v.value("project")
	release, err := v.admit(in.Login)
	if err != nil {
		return err
	}
	defer release()
	v.writeCookie(in)
	v.redirect(root)
	return nil
}

func (v *visit) signOut() error {
	for id, expiry := range v.signedOut.Range {
		if time.Now().After(expiry.(time.Time)) {
			v.signedOut.Delete(id)
		}
	}
	v.signedOut.Store(v.signIn.ID, v.signIn.Expiry)
	v.setCookie("", -1)
	v.redirect(signInPath)
	return nil
}
