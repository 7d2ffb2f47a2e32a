package console

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/internal/control/auth"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func FuzzSigningInLeadsToTheConsoleAlone(f *testing.F) {
	for _, seed := range []string{"/console/sessions?show=all", "/play/", "//example.com/console/", "/console/../metrics", `/console/..\..\\example.com`,
		"https://example.com/console/", "/console/%2e%2e/%2fexample.com", "//example.com/../console/", "/console/x/../../..//example.com", "javascript:1", "/console/\r\nX: y"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, next string) {
		reply := httptest.NewRecorder()
		v := (&Console{}).stranger(reply, httptest.NewRequest(http.MethodPost, signInPath, nil))
		v.request.Form = url.Values{"next": {next}}
		v.redirect(v.next())
		location := reply.Header().Get("Location")
		led, err := v.request.URL.Parse(location)
		if err != nil || led.Host != "" || strings.ContainsAny(location, "\\\r\n") || !strings.HasPrefix(led.Path+"/", root) && !strings.HasPrefix(led.Path+"/", playRoot) {
			t.Errorf("%q leads to %q", next, location)
		}
	})
}

func TestACookieIsGoodForOneInstallationUnchangedAndForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own, reply := New(Backend{Keyring: &auth.Keyring{Master: "own"}}), httptest.NewRecorder()
		own.stranger(reply, httptest.NewRequest(http.MethodGet, "https://control/console/", nil)).writeCookie(signIn{Expiry: time.Now().Add(signInLifetime)})
		cookie := reply.Result().Cookies()[0]
		if !cookie.Secure || !cookie.HttpOnly {
			t.Errorf("over TLS the cookie is %v", cookie)
		}
		accepts := func(c *Console, value string) bool {
			request := httptest.NewRequest(http.MethodGet, root, nil)
			request.AddCookie(&http.Cookie{Name: c.cookieName, Value: value})
			_, ok := c.stranger(nil, request).readCookie()
			return ok
		}
		if !accepts(own, cookie.Value) || accepts(own, strings.ToLower(cookie.Value)) || accepts(own, "") || accepts(New(Backend{Keyring: &auth.Keyring{Master: "other"}}), cookie.Value) {
			t.Error("not exactly the own cookie is accepted")
		}
		if time.Sleep(signInLifetime); accepts(own, cookie.Value) {
			t.Error("it has not lapsed")
		}
	})
}

func TestAPanicInACallIsAnErrorAndNoCrash(t *testing.T) {
	api := newClient(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("a bug") }))
	if _, err := api.ListNodes(t.Context(), &berthv1.ListNodesRequest{}); err == nil {
		t.Error("the call succeeded")
	}
}

func TestTextCannotMoveWhatIsAroundIt(t *testing.T) {
	if got, want := legible("\x1b[1;31mred\x1b[0m\t\u202eevil\r\x1b]0;x 👩\u200d🚀"), "red\t\ufffdevil\ufffd\ufffd]0;x 👩\u200d🚀"; got != want {
		t.Errorf("%q, not %q", got, want)
	}
}

func TestScalesAreRoundAndHoldTheirValues(t *testing.T) {
	for value, want := range map[float64]float64{2: 2, 3: 4, 9: 10, 10: 10, 11: 20, 61: 80, 1000: 1000, 0.002: 0.002, 0.0418: 0.06} {
		if got := roundUp(value); got < want*0.999 || got > want*1.001 {
			t.Errorf("%v is rounded up to %v, not %v", value, got, want)
		}
	}
}
