package gamelog_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/gamelog"
)

func drawToyLog(t *rapid.T) []gamelog.Line {
	oneOf := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "part") }
	at, lines := moment("2026-03-01T23:59:00Z"), make([]gamelog.Line, rapid.IntRange(1, 60).Draw(t, "lines"))
	for i := range lines {
		at = at.Add(must(time.ParseDuration(oneOf("0s", "0s", "300ms", "4s", "20m"))))
		who := oneOf("", " #1", " #2") + oneOf("", " al", " bo") + oneOf("", "", " =7", " =8") + oneOf("", "", " @192.0.2.1", " @::1")
		text := oneOf("note"+who, "note"+who+" because lag", "bot"+who, "join"+who, "spawn"+who, "maybe"+who, "confirm",
			"rename"+who+" to "+oneOf("al", "cy"), "leave"+who, "on: al cy", oneOf("stop", "start", "chat x", "chat y"))
		stamp := at.Add(2 * time.Hour).Format(oneOf("", "15:04:05 ", "2006-01-02 15:04:05 "))
		lines[i] = gamelog.Line{Text: stamp + text, Position: int64(i + 1), Read: at.Add(must(time.ParseDuration(oneOf("0s", "0s", "7m"))))}
	}
	return lines
}

func TestAStoredStateGoesOnWhereItStopped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parser, lines := toyParser, drawToyLog(t)
		if rapid.Bool().Draw(t, "real") {
			c := captures[rapid.IntRange(0, len(captures)-1).Draw(t, "capture")]
			parser, lines = presets[c.game], c.lines
		}
		whole, split := newReader(parser).feed(lines...), newReader(parser)
		for part := range slices.Chunk(lines, rapid.IntRange(1, len(lines)).Draw(t, "lines to a part")) {
			stored := must(json.Marshal(split.feed(part...).state))
			split.state = gamelog.State{}
			if err := json.Unmarshal(stored, &split.state); err != nil {
				t.Fatal(err)
			}
		}
		if !reflect.DeepEqual(split.stays, whole.stays) || !reflect.DeepEqual(split.state.Skipped(), whole.state.Skipped()) {
			t.Fatalf("in parts: %+v\nwhole: %+v", split.stays, whole.stays)
		}
	})
}

// checkInvariants returns the first promise about stays that reading lines breaks.
func checkInvariants(parser *gamelog.Parser, lines []gamelog.Line) error {
	var state gamelog.State
	latest := map[string]gamelog.Stay{}
	for _, line := range lines {
		for _, stay := range parser.Feed(&state, "srv-1", line) {
			before, known := latest[stay.ID]
			latest[stay.ID] = stay
			hidden := stay.WithoutAddress()
			switch {
			case known && (before.Over || before.Source != stay.Source || before.Start != stay.Start):
				return fmt.Errorf("%+v became %+v", before, stay)
			case stay.Key == "" || stay.Over != (stay.Reason != "") || stay.Over && stay.End.Before(stay.Start):
				return fmt.Errorf("%+v is not whole", stay)
			case !line.Read.IsZero() && !known && stay.Start.After(stay.Source.Read):
				return fmt.Errorf("%+v starts after its line was read", stay)
			case !utf8.ValidString(fmt.Sprint(stay, hidden)) || len(stay.Player.Name) > 256 || max(len(stay.Source.Text), len(hidden.Source.Text)) > 1024:
				return fmt.Errorf("%+v has bad text", stay)
			}
		}
	}
	for _, stay := range state.Open() {
		if latest[stay.ID] != stay {
			return fmt.Errorf("%+v is open, but was reported as %+v", stay, latest[stay.ID])
		}
		delete(latest, stay.ID)
	}
	for _, stay := range latest {
		if !stay.Over {
			return fmt.Errorf("%+v was lost", stay)
		}
	}
	_, err := json.Marshal(state)
	return err
}

func TestAnyOrderOfLinesKeepsStaysWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if err := checkInvariants(toyParser, drawToyLog(t)); err != nil {
			t.Fatal(err)
		}
	})
}

// chatLines has the forms in which each game prints what a player says, given the name and the text.
var chatLines = map[string][]string{
	"minetest":     {"2026-12-25 08:51:09: ACTION[Server]: CHAT: <%s> %s", "2026-12-25 08:51:09: ACTION[Server]: DM from %s to bob: %s"},
	"teeworlds":    {"[2026-12-25 08:52:14][chat]: 1:0:%s: %s", "[2026-12-25 08:52:14][teamchat]: 2:0:%s: %s"},
	"openttd":      {"\u200e[All] %s: %s", "\u200e[Private] %s: %s"},
	"openarena":    {"say: %s: %s", "%s^7\x19: %s", "tell: %s to bob: %s"},
	"flying-squid": {"\x1b[1GDecember 25th 2026, 08:51:10 [INFO]: <%s> %s", "\x1b[1GDecember 25th 2026, 08:51:10 [INFO]: * %s %s"},
}

func TestNoChatChangesAnything(t *testing.T) {
	for _, c := range captures {
		if !strings.HasSuffix(c.name, ".plain") {
			continue
		}
		want := newReader(presets[c.game]).feed(c.lines...).summary()
		t.Run(c.game, rapid.MakeCheck(func(t *rapid.T) {
			// Name and text together make up one of the log's own lines, or a part of one.
			imitated := rapid.SampledFrom(c.lines).Draw(t, "imitated").Text
			cuts := slices.Sorted(slices.Values(rapid.SliceOfN(rapid.IntRange(0, len(imitated)), 3, 3).Draw(t, "cuts")))
			name := imitated[rapid.SampledFrom([]int{0, cuts[0]}).Draw(t, "from"):cuts[1]]
			if rapid.Bool().Draw(t, "any name") {
				name = rapid.StringMatching(`[^\n]{0,20}`).Draw(t, "name")
			}
			if c.game == "openarena" {
				name = strings.ReplaceAll(name, `\`, "")
			}
			text := imitated[rapid.SampledFrom([]int{0, cuts[1], cuts[2]}).Draw(t, "text"):]
			chat := fmt.Sprintf(rapid.SampledFrom(chatLines[c.game]).Draw(t, "form"), name, text)
			r := newReader(presets[c.game])
			for _, line := range c.lines {
				r.feed(line, gamelog.Line{Text: chat, Read: line.Read, Position: line.Position})
			}
			if r.summary() != want || len(r.state.Skipped()) > 0 {
				t.Fatalf("%q gave %s, and the skips %v", chat, r.summary(), r.state.Skipped())
			}
		}))
	}
}

func FuzzFeed(f *testing.F) {
	for _, c := range captures {
		stays := newReader(presets[c.game]).feed(c.lines...).stays
		var seed strings.Builder
		for _, line := range c.lines[max(0, stays[0].Source.Position-4):][:6] {
			seed.WriteString(line.Text + "\n")
		}
		f.Add(seed.String(), uint32(c.lines[0].Read.Unix()))
	}
	f.Add("1-1-1 00:00:00 join #1 al =7 @::1\nrename al to \xff\non: a b\nstop", uint32(0))
	f.Fuzz(func(t *testing.T, log string, read uint32) {
		lines := numbered(log)
		for i := 0; read > 0 && i < len(lines); i++ {
			lines[i].Read = time.Unix(int64(read), 0)
		}
		for name, parser := range presets {
			if err := checkInvariants(parser, lines); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		if err := checkInvariants(toyParser, lines); err != nil {
			t.Error(err)
		}
	})
}

func FuzzCompile(f *testing.F) {
	f.Add(`\Q[`, `(?P<name>.+)\Q joined`, "[al joined")
	f.Add(toy.Prefix, `(?i)(?P<slot>a)|(?P<name>\C*)`, "10:00:00 A")
	f.Fuzz(func(t *testing.T, prefix, match, log string) {
		parser, err := gamelog.Compile(gamelog.Template{Prefix: prefix, Rules: []gamelog.Rule{{Means: gamelog.Join, Match: match}}})
		if err == nil {
			if err := checkInvariants(parser, numbered(log)); err != nil {
				t.Error(err)
			}
		}
	})
}
