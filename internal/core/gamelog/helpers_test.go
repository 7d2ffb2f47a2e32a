package gamelog_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/manifest"
)

// To search beyond the fixed seed: go test -rapid.seed=0 -rapid.checks=100000.
func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "20261225") != nil || flag.Set("rapid.checks", "200") != nil {
		panic("rapid has lost a flag")
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var presets = func() map[string]*gamelog.Parser {
	parsers := map[string]*gamelog.Parser{}
	for name, template := range manifest.PresetTemplates() {
		parsers[name] = must(gamelog.Compile(template))
	}
	return parsers
}()

func moment(text string) time.Time { return must(time.Parse(time.RFC3339, text)) }

// reader keeps the latest version of each stay, as a store would.
type reader struct {
	parser *gamelog.Parser
	state  gamelog.State
	stays  []gamelog.Stay
	// endedAt has the position of the line that ended each stay.
	endedAt map[string]int64
}

func newReader(parser *gamelog.Parser) *reader {
	return &reader{parser: parser, endedAt: map[string]int64{}}
}

func (r *reader) feed(lines ...gamelog.Line) *reader {
	for _, line := range lines {
		for _, stay := range r.parser.Feed(&r.state, "srv-1", line) {
			if i := slices.IndexFunc(r.stays, func(known gamelog.Stay) bool { return known.ID == stay.ID }); i >= 0 {
				r.stays[i] = stay
			} else {
				r.stays = append(r.stays, stay)
			}
			if stay.Over {
				r.endedAt[stay.ID] = line.Position
			}
		}
	}
	return r
}

// summary has a row for each stay: its first and last line, and its player.
func (r *reader) summary() string {
	var rows []string
	for _, stay := range r.stays {
		var row strings.Builder
		fmt.Fprintf(&row, "%d-", stay.Source.Position)
		if stay.Over {
			fmt.Fprint(&row, r.endedAt[stay.ID])
		}
		for _, part := range [][2]string{{" ", stay.Player.Name}, {" was ", stay.JoinedAs}, {" ", stay.Player.Namespace}, {"=", stay.Player.ID}, {" @", stay.Player.Address}} {
			if part[1] != "" {
				row.WriteString(part[0] + part[1])
			}
		}
		rows = append(rows, row.String())
	}
	return strings.Join(rows, "; ")
}

func numbered(text string) []gamelog.Line {
	var lines []gamelog.Line
	for line := range strings.Lines(text) {
		lines = append(lines, gamelog.Line{Text: strings.TrimSuffix(line, "\n"), Position: int64(len(lines) + 1)})
	}
	return lines
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// toy is a game with every kind of line.
var toy = gamelog.Template{
	Namespace: "toy",
	Prefix:    `(?:(?:(?P<year>\d+)-(?P<month>\w+)-(?P<day>\d+) )?(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d) )?`,
	Rules: []gamelog.Rule{
		{Means: gamelog.Ignore, Match: `chat .*`},
		{Means: gamelog.Note, Match: `note` + toyWho + `(?: because (?P<reason>.+))?`},
		{Means: gamelog.Bot, Match: `bot` + toyWho},
		{Means: gamelog.Join, Match: `join` + toyWho},
		{Means: gamelog.Join, Match: `spawn` + toyWho, Repeats: true},
		{Means: gamelog.MaybeJoin, Match: `maybe` + toyWho},
		{Means: gamelog.Rename, Match: `rename` + toyWho + ` to (?P<newName>.+)`},
		{Means: gamelog.Leave, Match: `leave` + toyWho},
		{Means: gamelog.Leave, Match: `closed` + toyWho, Repeats: true},
		{Means: gamelog.Note, Match: `on: (?P<roster>.*)`},
		{Means: gamelog.Confirm, Match: `confirm`},
		{Means: gamelog.Stop, Match: `stop`},
		{Means: gamelog.Start, Match: `start`},
	},
}

const toyWho = `(?: #(?P<slot>\d+))?(?: (?P<name>[^\s#=@]+))?(?: =(?P<id>\S+))?(?: @(?P<address>\S+))?`

var toyParser = must(gamelog.Compile(toy))

// play feeds the toy game lines that are separated by "; ".
func play(script string) *reader {
	return newReader(toyParser).feed(numbered(strings.ReplaceAll(script, "; ", "\n"))...)
}
