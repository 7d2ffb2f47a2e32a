package gamelift4

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/berth/berth/internal/serversdk/sdktest"
)

func TestEachRequestIsAnsweredOrRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct {
		method, target string
		body           io.Reader
		status         int
		answer, call   string
	}{
		{http.MethodPost, "ReportHealth", strings.NewReader("\x08\x01"), 200, "{}", "health true"},
		{http.MethodPost, "GetInstanceCertificate", nil, 200, `"privateKeyPath":"/k.pem"`, ""},
		{http.MethodGet, "ProcessEnding", nil, 400, "a call is a POST", ""},
		{http.MethodPost, "", nil, 400, "in the header Gamelift-Target", ""},
		{http.MethodPost, "Nothing", nil, 400, "there is no message", ""},
		{http.MethodPost, "ReportHealth", strings.NewReader("\x08"), 400, "cut short", ""},
		{http.MethodPost, "ReportHealth", rand.Reader, 400, "at most 1048576 bytes", ""}, // a body without an end
	} {
		server, response, request := &sdktest.Recorder{}, httptest.NewRecorder(), httptest.NewRequest(c.method, "/", c.body)
		request.Header.Set("gamelift-target", c.target)
		ServeCall(response, request, server)
		if response.Code != c.status || !strings.Contains(response.Body.String(), c.answer) || server.Calls() != c.call {
			t.Errorf("%s %s: called %q and answered %d %s", c.method, c.target, server.Calls(), response.Code, response.Body)
		}
	}
}
