package gamelog_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/core/gamelog"
)

func TestLinesAddUpToStays(t *testing.T) {
	for script, want := range map[string]string{
		"note #1 @192.0.2.1:80; note #1 al; join #1; leave #1; join #1 bo":  "3-4 al @192.0.2.1; 5- bo",
		"join al; note al =7; note al @[::ffff:192.0.2.1]:80; leave =7":     "1-4 al toy=7 @192.0.2.1",
		"note al =7 @192.0.2.1; note al @192.0.2.2; join al":                "3- al toy=7 @192.0.2.2",
		"note #1 al =7; leave #1; join #1 bo":                               "3- bo",
		"join #1 al; rename al to bo; rename bo to cy; leave cy":            "1-4 cy was al",
		"join al =7; rename al to bo; rename bo to al":                      "1- al toy=7",
		"join al @192.0.2.1; rename al to bo; leave bo":                     "1-2 al @192.0.2.1; 2-3 bo @192.0.2.1",
		"note #1 al; rename al to bo; join #1":                              "3- bo",
		"join #1 al; join #2 al; leave #2":                                  "1- al; 2-3 al",
		"join al; join al":                                                  "1-2 al; 2- al",
		"spawn #1 al; spawn #1; spawn #1 al":                                "1- al",
		"spawn #1 al =7; note #1 bo =8; spawn #1":                           "1-3 al toy=7; 3- bo toy=8",
		"bot #1; spawn #1; spawn #1; note #1 al; spawn #1":                  "5- al",
		"spawn #1 al; bot #1; spawn #1":                                     "1-3 al",
		"note #1 @192.0.2.1; join #1":                                       "2- @192.0.2.1",
		"join al; join bo; on: bo, cy cy; on: ":                             "1-3 al; 2-4 bo; 3-4 cy",
		"join al; note #1 bo =8; stop; join #1 cy; start":                   "1-3 al; 4-5 cy",
		"maybe al; maybe bo; confirm; confirm":                              "2- bo",
		"join al; maybe eve; confirm":                                       "1- al",
		"2026-1-1 10:00:00 maybe eve; 10:00:30 confirm":                     "",
		"2026-1-1 10:00:00 join al; 10:00:30 maybe bo; 10:00:30 confirm":    "1- al; 2- bo",
		"\x1b[1G\u200ejoin \x1b[31mal\x1b[0m \r; chat \b\b\b\b\b\rjoin eve": "1- al",
		"join a\xffl": "1- a\ufffdl",
	} {
		r := play(script)
		equal(t, script, r.summary(), want)
		equal(t, script+": skips", len(r.state.Skipped()), 0)
	}
}

func TestEveryEndHasItsReason(t *testing.T) {
	for script, want := range map[string]string{
		"join al; leave al":                                     "the player left",
		"join al; note al because lag; leave al":                "the player left (lag)",
		"join #1 al; join #2 al; note al because lag; leave #1": "the player left",
		"join al; rename al to bo":                              "the player took another name",
		"join al; stop":                                         "the server stopped",
	} {
		equal(t, script, play(script).stays[0].Reason, want)
	}
}

func TestWhatCannotBeUsedIsCounted(t *testing.T) {
	r := play("leave al; leave bo; closed al; rename al to bo; join #4; join " + strings.Repeat("x", gamelog.MaxLineBytes-5) + " [cut]")
	equal(t, "stays", r.summary(), "")
	equal(t, "skips", fmt.Sprint(r.state.Skipped()), "map[join without a name or id:1 leave of nobody:2 overlong line:1 rename of nobody:1]")
}

func TestAFloodMeetsABound(t *testing.T) {
	var state gamelog.State
	for i := range 1200 {
		for _, kind := range []string{"note #%d1 ", "join #%d2 "} {
			toyParser.Feed(&state, "srv-1", gamelog.Line{Text: fmt.Sprintf(kind, i) + strings.Repeat("雪", 400), Position: int64(i)})
		}
	}
	open := state.Open()
	equal(t, "open stays", len(open), 1000)
	equal(t, "skips", state.Skipped()[gamelog.SkipTooMany], 200)
	equal(t, "name", open[0].Player.Name, strings.Repeat("雪", 85))
	equal(t, "the source is bounded", len(open[0].Source.Text) <= 1024, true)
	equal(t, "the state is bounded", len(must(json.Marshal(state))) < 2<<20, true)
}

func TestIDsAreUniqueFixedAndSortedByTime(t *testing.T) {
	r := play("2026-1-1 10:00:00 join #1 al; 10:00:00 join #2 al; 10:00:00 leave #2; 10:00:00 join #2 al; 10:00:01 join bo; 10:00:02 note bo =7")
	equal(t, "stays", r.summary(), "1- al; 2-3 al; 4- al; 5- bo toy=7")
	equal(t, "the key follows a late id", r.stays[3].Key, "7")
	for _, stay := range r.stays {
		equal(t, stay.ID, regexp.MustCompile(fmt.Sprintf(`^play-%012x-[0-9a-f]{16}$`, stay.Start.UnixMilli())).MatchString(stay.ID), true)
	}
	alone := play("chat rotated away; 2026-1-1 10:00:01 join bo").stays[0]
	equal(t, "the id in a log that starts elsewhere", alone.ID, r.stays[3].ID)
	elsewhere := toyParser.Feed(&gamelog.State{}, "srv-2", alone.Source)
	equal(t, "another server has the id", elsewhere[0].ID == alone.ID, false)
}

func TestPromotionChangesOnlyLaterStays(t *testing.T) {
	r := play("join al")
	promoted := toy
	promoted.Promoted, promoted.Rules = true, slices.Clone(toy.Rules[3:])
	r.parser = must(gamelog.Compile(promoted))
	r.feed(gamelog.Line{Text: "join bo", Position: 2}, gamelog.Line{Text: "leave al", Position: 3})
	equal(t, "stays", r.summary(), "1-3 al; 2- bo")
	equal(t, "provisional", [2]bool{r.stays[0].Provisional, r.stays[1].Provisional}, [2]bool{true, false})
}

func TestClosingEndsEveryStayNoEarlierThanItsStart(t *testing.T) {
	r := play("2026-1-1 10:00:00 join al; 10:00:09 join bo; note #1 cy")
	closed := r.state.CloseAll(moment("2026-01-01T10:00:05Z"), "it fell asleep")
	equal(t, "ends", fmt.Sprint(closed[0].End.Second(), closed[1].End.Second(), closed[1].Over, len(r.state.Open())), "5 9 true 0")
	equal(t, "stays from a half-made join", len(toyParser.Feed(&r.state, "srv-1", gamelog.Line{Text: "join #1"})), 0)
}

func TestACrashEndsStaysAtTheLastLineBeforeTheNextStart(t *testing.T) {
	r := play("2026-1-1 10:00:00 join al; 10:05:00 chat hi; 18:00:00 start")
	equal(t, "end", r.stays[0].End, moment("2026-01-01T10:05:00Z"))
}

func TestAnAddressCanBeSuppressed(t *testing.T) {
	for text, want := range map[string]string{
		"10:00:00: al [192.0.2.1] joins":        "10:00:00: al [[address]] joins",
		"addr=192.0.2.1:4000 and 192.0.2.2":     "addr=[address] and [address]",
		"al[/[2001:db8::1]:4000] logged in":     "al[/[address]] logged in",
		"al[/2001:db8:0:0:0:0:0:1:4000] in":     "al[/[address]] in",
		"al (::ffff:192.0.2.1) (fe80::1%e0)":    "al ([address]) ([address])",
		strings.Repeat("x", 1015) + " 192.0.2.": strings.Repeat("x", 1015) + " ",
	} {
		hidden := gamelog.Stay{Player: gamelog.Player{Name: "al", Address: "192.0.2.1"}, Reason: text, Source: gamelog.Line{Text: text}}.WithoutAddress()
		equal(t, "the stay", hidden, gamelog.Stay{Player: gamelog.Player{Name: "al"}, Reason: want, Source: gamelog.Line{Text: want}})
	}
}
