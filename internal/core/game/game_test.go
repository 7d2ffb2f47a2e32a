package game_test

import (
	"testing"

	"github.com/berth/berth/internal/core/game"
)

func TestFillNeverReadsAValueAsATemplate(t *testing.T) {
	got := game.Fill(`{{ a }}-{{b}} {{"{{"}}a}} $1`, map[string]string{"a": "{{b}}$1", "b": "secret"})
	if want := "{{b}}$1-secret {{a}} $1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAProbeAcceptsOnlyTheExpectedAnswer(t *testing.T) {
	for _, c := range []struct {
		probe game.Probe
		reply string
		want  bool
	}{
		{game.Probe{}, "", false},
		{game.Probe{}, "x", true},
		{game.Probe{Expect: "pong"}, "po", false},
		{game.Probe{ExpectHex: "ff 00"}, "a\xff\x00", true},
		{game.Probe{HTTP: "/"}, "HTTP/1.1 503 Loading", false},
		{game.Probe{HTTP: "/"}, "HTTP/1.0 204 No Content", true},
	} {
		if got := c.probe.Accepts([]byte(c.reply)); got != c.want {
			t.Errorf("%+v on %q: got %t", c.probe, c.reply, got)
		}
	}
	if got := string(game.Probe{SendHex: "01 02", PadTo: 4}.Request()); got != "\x01\x02\x00\x00" {
		t.Errorf("the request is %q", got)
	}
}

func TestSizesSurviveTheStore(t *testing.T) {
	for text, want := range map[string]game.Size{"512MiB": 512 << 20, "1.5 gib": 3 << 29, "2Gi": 2 << 30, "100MB": 1e8, "70001": 70001} {
		var read, again game.Size
		err := read.UnmarshalText([]byte(text))
		if err != nil || read != want || again.UnmarshalText([]byte(read.String())) != nil || again != want {
			t.Errorf("%s: got %d, then %d, %v", text, read, again, err)
		}
	}
}
