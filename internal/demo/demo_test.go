package demo

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/berth/berth/internal/core/game"
)

func TestTheBinarysPathStaysText(t *testing.T) {
	for _, path := range []string{"/usr/bin/berth", `/a "b": [c], #d/{{port.game}}/$PORT/é😀\berth`} {
		set, err := Manifest(path)
		if err != nil || len(set.Games) != 2 {
			t.Fatalf("%s: %d games, %v", path, len(set.Games), err)
		}
		for _, g := range set.Games {
			if got := game.Fill(g.Spec.Command[0], nil); got != path {
				t.Errorf("%s runs %q, want %q", g.Name, got, path)
			}
		}
	}
}

func TestNamesAreCheckedBeforeAnythingIsQueued(t *testing.T) {
	const accepted = "the demo is starting or ending"
	page := newPage(func() *crowd { return nil })
	for name, answer := range map[string]string{
		"<script>":                     accepted,
		strings.Repeat("😀", maxName):   accepted,
		strings.Repeat("x", maxName+1): "1 to 32 characters",
		"\t":                           "1 to 32 characters",
		"a\x1bb":                       "without control characters",
		"a\xffb":                       "must be UTF-8",
		"bot-otter":                    "a bot is called bot-otter",
		strings.Repeat("x", 1<<16):     "too large",
	} {
		request := httptest.NewRequest(http.MethodPost, "/play/queue", strings.NewReader(url.Values{"name": {name}}.Encode()))
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		response := httptest.NewRecorder()
		if page.ServeHTTP(response, request); !strings.Contains(response.Body.String(), answer) {
			t.Errorf("%.40q: got %q, want %q", name, response.Body, answer)
		}
	}
}
