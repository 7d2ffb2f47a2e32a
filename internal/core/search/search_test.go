package search_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/search"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

func TestMain(m *testing.M) { coretest.Main(m) }

const fleetID = "fleet-1"

// hosted is a session with its number of taken seats.
type hosted struct {
	session.Session
	taken int
}

func active(id string, millis int64, region string, taken int, settings session.Settings) hosted {
	s := session.Session{State: session.Active, FleetID: fleetID, Settings: settings, Endpoint: session.Endpoint{Region: region}}
	s.ID, s.CreatedAt = "gsess-"+id, time.UnixMilli(millis)
	return hosted{s, taken}
}

func stateOf(sessions []hosted) *state.State {
	var records []record.Record
	for _, h := range sessions {
		records = append(records, h.Session)
		for i := range h.taken {
			seat := session.Seat{Session: h.ID, State: []session.SeatState{session.SeatReserved, session.SeatActive}[i%2]}
			seat.ID = fmt.Sprint(h.ID, "-seat-", i)
			records = append(records, seat)
		}
	}
	s, _ := state.New(records)
	return s
}

func sample() []hosted {
	ending, foreign := active("x", 1, "eu", 0, session.Settings{Seats: 1}), active("y", 1, "eu", 0, session.Settings{Seats: 1})
	ending.State, foreign.FleetID = session.Ending, "fleet-2"
	return []hosted{
		active("a", 1000, "eu", 2, session.Settings{Name: "Matt's Game", Seats: 2, Properties: map[string]string{"map": "dm1", "level": "10"}}),
		active("b", 2000, "us", 1, session.Settings{Name: `a\b`, Seats: 10, Properties: map[string]string{"map": "DM1", "level": "9", "game mode": "ctf"}}),
		active("c/own", 3000, "eu", 0, session.Settings{Seats: 10, Properties: map[string]string{"map": ""}}),
		active("d", 1_700_000_000_001, "eu", 3, session.Settings{Name: "größe AND", Seats: 4, Properties: map[string]string{"a.b": "c"}}),
		ending, foreign,
	}
}

// allPages returns the ids of what a query finds, in pages of size.
func allPages(t coretest.Failer, q *search.Query, s *state.State, region string, size int) (ids []string) {
	for token := ""; ; {
		page, next, err := q.Page(s, fleetID, region, token, size)
		if err != nil || len(page) > size || next != "" && len(page) < size || token != "" && len(page) == 0 || len(ids) > s.Sessions.Len() {
			t.Fatalf("after %v: a page of %d for size %d, then %q, %v", ids, len(page), size, next, err)
		}
		for _, found := range page {
			ids = append(ids, found.ID)
		}
		if token = next; token == "" {
			return ids
		}
	}
}

func letters(ids []string) (text string) {
	for _, id := range ids {
		text += id[len("gsess-"):][:1]
	}
	return text
}

func compile(t coretest.Failer, filter, sort string) *search.Query {
	q, err := search.Compile(filter, sort)
	if err != nil {
		t.Fatalf("%q, %q: %v", filter, sort, err)
	}
	return q
}

var examples = []struct{ filter, sort, want string }{
	{"", "", "abcd"},
	{" \t\n", " ", "abcd"},
	{"maximumSessions>=10 AND hasAvailablePlayerSessions=true", "", "bc"},
	{"hasAvailablePlayerSessions <> TRUE", "", "a"},
	{"hasAvailablePlayerSessions = false", "", "a"},
	{"playerSessionCount < 2", "", "bc"},
	{"playerSessionCount <= 2", "", "abc"},
	{"playerSessionCount > 1.5", "", "ad"},
	{"playerSessionCount <> 2 and playerSessionCount>-1", "", "bcd"},
	{"creationTimeMillis > 1700000000000", "", "d"},
	{"creationTimeMillis = 2e3", "", "b"},
	{`gameSessionName = 'Matt\'s Game'`, "", "a"},
	{`gameSessionName = "Matt's Game"`, "", "a"},
	{`gameSessionName = 'a\\b'`, "", "b"},
	{"gameSessionName = 'größe AND'", "", "d"},
	{"gameSessionName = ''", "", ""},
	{"gameSessionProperties.map = 'dm1'", "", "a"},
	{"gameSessionProperties.map = ''", "", "c"},
	{"gameSessionProperties.map <> 'dm1'", "", "bcd"},
	{"gameSessionProperties.'game mode' = 'ctf'", "", "b"},
	{"gameSessionProperties.a.b = 'c'", "", "d"},
	{"gameSessionId = '" + session.FullID(fleetID, "gsess-c/own") + "'", "", "c"},
	{"gameSessionId = '" + session.FullID("fleet-2", "gsess-a") + "'", "", ""},
	{"playerSessionCount = 2 OR playerSessionCount = 1 AND maximumSessions = 10", "", "ab"},
	{"(playerSessionCount = 2 OR playerSessionCount = 1) AND maximumSessions = 10", "", "b"},
	{"NOT playerSessionCount = 0 AND maximumSessions = 10", "", "b"},
	{"NOT(playerSessionCount = 0 AND maximumSessions = 10)", "", "abd"},
	{strings.Repeat("NOT (", 16) + "maximumSessions = 4" + strings.Repeat(")", 16), "", "d"},
	{"gameSessionName <> '" + strings.Repeat("ö", 1003) + "'", "", "abcd"},
	{"", "playerSessionCount ASC", "cbad"},
	{"", "playerSessionCount", "cbad"},
	{"", "maximumSessions desc", "bcda"},
	{"", "creationTimeMillis DESC", "dcba"},
	{"", "gameSessionId DESC", "dcba"},
	{"", "hasAvailablePlayerSessions DESC", "bcda"},
	{"", "gameSessionName ASC", "abdc"},
	{"", "gameSessionName DESC", "dbac"},
	{"", "gameSessionProperties.level ASC", "abcd"},
	{"maximumSessions > 2", "gameSessionProperties.map ASC", "cbd"},
}

func TestExpressionsFindAndOrderSessions(t *testing.T) {
	s := stateOf(sample())
	for _, c := range examples {
		for _, size := range []int{1, 3, 20} {
			if got := letters(allPages(t, compile(t, c.filter, c.sort), s, "", size)); got != c.want {
				t.Errorf("%.80q by %q in pages of %d: got %q, want %q", c.filter, c.sort, size, got, c.want)
			}
		}
	}
}

var mistakes = []struct{ filter, sort, want string }{
	{"playerCount > 1", "", `the filter expression, at character 1: "playerCount" is no operand`},
	{"MaximumSessions > 1", "", `did you mean "maximumSessions"?`},
	{"gameSessionProperties = 'a'", "", "name the property"},
	{"gameSessionProperties.'' = 'a'", "", "name the property"},
	{"maximumSessions == 1", "", `character 17: expected one of = <> < <= > >=, found "=="`},
	{"maximumSessions != 1", "", "expected one of = <>"},
	{"maximumSessions '=' 1", "", "expected one of = <>"},
	{"maximumSessions", "", "character 16: expected one of = <> < <= > >=, found the end"},
	{"maximumSessions = '1'", "", `expected a number, found the string "1"`},
	{"maximumSessions = NaN", "", "expected a number"},
	{"maximumSessions = 1,000", "", "expected a number"},
	{"maximumSessions = 1e999", "", "is too large"},
	{"gameSessionName > 'a'", "", "takes only = and <>"},
	{"gameSessionProperties.level >= 5", "", "takes only = and <>"},
	{"gameSessionProperties.map = dm1", "", "expected a string in single quotes"},
	{"gameSessionName = ‘a’", "", "expected a string in single quotes"},
	{"hasAvailablePlayerSessions = 'true'", "", "expected true or false"},
	{"hasAvailablePlayerSessions < true", "", "takes only = and <>"},
	{`gameSessionName = 'ö' OR gameSessionName = 'a\'`, "", "character 44: the string has no closing '"},
	{"maximumSessions = 1 && maximumSessions = 2", "", `expected AND, OR or the end, found "&&"`},
	{"maximumSessions = 1 'OR' maximumSessions = 2", "", "expected AND, OR or the end"},
	{"maximumSessions = 1 AND", "", "expected an operand"},
	{"NOT (maximumSessions = 1", "", `the ")" for character 5, found the end`},
	{"maximumSessions = 1)", "", `found ")"`},
	{"()", "", "expected an operand"},
	{strings.Repeat("(", 33), "", "nested more than 32 deep"},
	{strings.Repeat(" ", 1025), "", "has 1025 characters; the limit is 1024"},
	{"gameSessionName = '\xff'", "", "must be UTF-8"},
	{"", "players DESC", `the sort expression, at character 1: "players" is no operand`},
	{"", "maximumSessions DOWN", "expected ASC or DESC"},
	{"", "maximumSessions ASC gameSessionName DESC", "there is one sort operand"},
}

func TestAnErrorNamesPlaceAndCause(t *testing.T) {
	for _, c := range mistakes {
		if _, err := search.Compile(c.filter, c.sort); !fault.Invalid.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q by %q: got %v, want %s", c.filter, c.sort, err, c.want)
		}
	}
}

func TestATokenWorksOnlyForItsOwnSearch(t *testing.T) {
	s, q := stateOf(sample()), compile(t, "", "maximumSessions")
	_, token, _ := q.Page(s, fleetID, "", "", 1)
	for name, c := range map[string]struct {
		q                    *search.Query
		fleet, region, token string
	}{
		"filter":   {compile(t, "maximumSessions > 0", "maximumSessions"), fleetID, "", token},
		"sort":     {compile(t, "", "maximumSessions DESC"), fleetID, "", token},
		"fleet":    {q, "fleet-2", "", token},
		"region":   {q, fleetID, "eu", token},
		"cut":      {q, fleetID, "", token[:len(token)-4]},
		"made up":  {q, fleetID, "", "next"},
		"too long": {q, fleetID, "", strings.Repeat("A", 1025)},
	} {
		if _, _, err := c.q.Page(s, c.fleet, c.region, c.token, 1); !fault.Invalid.Is(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPagingGoesOnWhenTheLastSessionOfAPageHasEnded(t *testing.T) {
	q := compile(t, "", "playerSessionCount DESC")
	_, token, _ := q.Page(stateOf(sample()), fleetID, "", "", 2)
	page, next, err := q.Page(stateOf(slices.Delete(sample(), 0, 1)), fleetID, "", token, 2)
	if len(page) != 2 || letters([]string{page[0].ID, page[1].ID}) != "bc" || next != "" || err != nil {
		t.Errorf("got %+v, %q, %v", page, next, err)
	}
}

func TestTheLongestNamesAndIDsFitIntoAToken(t *testing.T) {
	var sessions []hosted
	for _, id := range []string{"a", "b", "c"} {
		sessions = append(sessions, active(id+strings.Repeat("0", 35)+"/"+strings.Repeat("z", 1024), 0, "eu", 0, session.Settings{Name: strings.Repeat("€", 341)}))
	}
	if got := letters(allPages(t, compile(t, "", "gameSessionName DESC"), stateOf(sessions), "", 1)); got != "abc" {
		t.Errorf("got %q", got)
	}
}

func FuzzCompile(f *testing.F) {
	s := stateOf(sample())
	for _, c := range slices.Concat(examples, mistakes) {
		f.Add(c.filter, c.sort, "")
	}
	_, token, _ := compile(f, "", "gameSessionName").Page(s, fleetID, "", "", 1)
	f.Add("", "gameSessionName", token)
	f.Fuzz(func(t *testing.T, filter, sort, token string) {
		q, err := search.Compile(filter, sort)
		if err == nil {
			_, _, err = q.Page(s, fleetID, "", token, 2)
		}
		if err != nil {
			if !fault.Invalid.Is(err) {
				t.Fatalf("%v is no refusal", err)
			}
			return
		}
		found := allPages(t, q, s, "", 20)
		if paged := allPages(t, q, s, "", 1); !slices.Equal(paged, found) {
			t.Fatalf("one page has %v, and many have %v", found, paged)
		}
		// The negation may be empty, too long or too deep.
		if opposite, err := search.Compile("NOT ("+filter+")", sort); err == nil {
			both := slices.Concat(found, allPages(t, opposite, s, "", 20))
			if slices.Sort(both); letters(both) != "abcd" {
				t.Fatalf("the filter and its negation find %v", both)
			}
		}
	})
}
