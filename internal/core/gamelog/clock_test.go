package gamelog_test

import (
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/gamelog"
)

func TestALineIsTimedByWhenItWasPrinted(t *testing.T) {
	// A row is "stamp | read | want", and days are in March 2026 unless given.
	for name, rows := range map[string][]string{
		"no stamp":               {"| 01T10:00:00.5 | 01T10:00:00.5", "| |"},
		"read at once":           {"2026-3-1 10:00:00 | 01T10:00:00.9 | 01T10:00:00.9", "2026-Mar-1 10:00:01 | 01T10:00:02.1 | 01T10:00:02.1"},
		"read at once in Nepal":  {"2026-3-1 15:45:00 | 01T10:00:00.2 | 01T10:00:00.2"},
		"read late":              {"2026-3-1 10:00:00 | 01T10:15:00.2 | 01T10:00:00", "2026-3-1 10:00:00 | 01T10:40:00 | 01T10:00:00"},
		"read late in New York":  {"2026-3-1 05:00:00 | 01T10:07:00 | 01T10:00:00"},
		"read days late":         {"2026-3-1 10:00:00 | 09T10:00:00 | 01T10:00:00"},
		"a known zone":           {"2026-3-1 15:30:00 | 01T10:00:00 | 01T10:00:00", "2026-3-1 15:40:00 | 01T13:10:00 | 01T10:10:00"},
		"summer time ends":       {"2026-3-1 02:59:00 | 01T00:59:00 | 01T00:59:00", "2026-3-1 09:00:00 | 01T08:00:00.3 | 01T08:00:00.3"},
		"a move to another zone": {"2026-3-1 19:00:00 | 01T10:00:00 | 01T10:00:00", "2026-3-1 05:10:00 | 01T10:10:00.3 | 01T10:10:00.3"},
		"a clock that is ahead":  {"2026-3-1 10:00:20 | 01T10:00:00 | 01T10:00:00", "2031-3-1 10:00:00 | 01T10:00:01 | 01T10:00:01"},
		"a stamp from the past":  {"2026-3-1 10:00:00 | 01T10:00:00 | 01T10:00:00", "1999-1-1 00:00:00 | 01T10:00:07 | 01T10:00:00"},
		"no such day":            {"2026-2-30 10:00:00 | 01T12:34:56 | 01T12:34:56", "25:00:00 | |"},
		"no date":                {"23:58:00 | 02T00:03:00 | 01T23:58:00"},
		"no date, a day ahead":   {"08:00:00 | 01T23:00:00.4 | 01T23:00:00.4", "08:10:00 | 02T01:30:00 | 01T23:10:00"},
		"no reading":             {"26-03-01 23:59:00 | | 01T23:59:00", "00:01:00 | | 02T00:01:00", "20:00:00 | | 02T20:00:00"},
		"no date and no reading": {"10:00:00 | |"},
	} {
		var state gamelog.State
		for _, row := range rows {
			cells := strings.Split(row, "|")
			line := gamelog.Line{Text: strings.TrimLeft(cells[0], " ") + "join al", Read: inMarch(cells[1])}
			changed := toyParser.Feed(&state, "srv-1", line)
			equal(t, name+": "+row, changed[len(changed)-1].Start, inMarch(cells[2]))
		}
	}
}

func inMarch(text string) time.Time {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}
	}
	return moment("2026-03-" + text + "Z")
}

func TestALogWithoutDatesCanBeToldItsFirstDay(t *testing.T) {
	for _, clock := range []string{"00:00:00", "23:59:59"} {
		state := gamelog.StateOn(inMarch("05T00:00:00"))
		equal(t, clock, toyParser.Feed(&state, "srv-1", gamelog.Line{Text: clock + " join al"})[0].Start, inMarch("05T"+clock))
	}
}
