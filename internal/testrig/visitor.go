package testrig

import (
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

// Visitor uses the console as a browser without scripts would.
type Visitor struct {
	*http.Client
	// URL is control's.
	URL string
	t   testing.TB
}

// Page is what a request has led to.
type Page struct {
	*http.Response
	Text string
}

// NewVisitor returns one who has not signed in.
func NewVisitor(t testing.TB, url string) Visitor {
	jar, _ := cookiejar.New(nil) // it never fails
	return Visitor{&http.Client{Jar: jar, Timeout: Patience}, url, t}
}

// SignIn signs in with a token.
func (v Visitor) SignIn(token string) Page {
	v.t.Helper()
	return v.Send(http.MethodPost, "/console/sign-in", url.Values{"token": {token}})
}

// Open gets a path.
func (v Visitor) Open(path string) Page {
	v.t.Helper()
	return v.Send(http.MethodGet, path, nil)
}

// Submit posts a form with the token that the console's pages carry.
func (v Visitor) Submit(path string, form url.Values) Page {
	v.t.Helper()
	return v.Send(http.MethodPost, path, v.Open("/console/nodes").Form(form))
}

// Send makes any request. headers holds names and values in turn.
func (v Visitor) Send(method, path string, form url.Values, headers ...string) Page {
	v.t.Helper()
	response := v.Begin(method, path, form, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	return Page{response, string(text)}
}

// Begin is Send for a reply that the caller reads and closes.
func (v Visitor) Begin(method, path string, form url.Values, headers ...string) *http.Response {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.URL+path, strings.NewReader(form.Encode()))
	if err != nil {
		v.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	return response
}

var hiddenField = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)">`)

// Form returns the page's hidden fields together with filled.
func (p Page) Form(filled url.Values) url.Values {
	form := url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(p.Text, -1) {
		form.Set(field[1], field[2])
	}
	maps.Copy(form, filled)
	return form
}
