package matchtest_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/core/match"
)

const (
	duos     = `"teams": [{"name": "duo", "minPlayers": "2", "maxPlayers": 2, "quantity": 2}], // a comment` + "\n"
	near     = `"rules": [{"name": "Near", "type": "latency", "maxLatency": 50}],`
	similar  = `"rules": [{"name": "Similar", "type": "batchDistance", "batchAttribute": "n", "maxDistance": 1}],`
	byOldest = `"algorithm": {"expansionAgeSelection": "oldest"},`
	// wavering loosens the rule of similar at 10 seconds, and tightens it at 20.
	wavering = `"expansions": [{"target": "rules[Similar].maxDistance", "steps": [{"waitTimeSeconds": 10, "value": 5}, {"waitTimeSeconds": 20, "value": 0}]}],`
	// eitherWay wants a near region, or players who are alike.
	eitherWay = `"rules": [{"name": "Near", "type": "latency", "maxLatency": 50},
		{"name": "Alike", "type": "comparison", "operation": "=", "measurements": "teams[red].players.n"},
		{"name": "Either", "type": "compound", "statement": "or(Near, Alike)"}],`
)

func expansion(target string, seconds int, value any) string {
	return fmt.Sprintf(`"expansions": [{"target": %q, "steps": [{"waitTimeSeconds": %d, "value": %#v}]}],`, target, seconds, value)
}

func TestSizesAndStages(t *testing.T) {
	const sameSize = `"rules": [{"name": "R", "type": "comparison", "operation": "=", "measurements": "count(teams[%s].players)", "referenceValue": 2}],`
	for _, c := range []struct {
		keys, lineup string
		stage        int
		complaint    string
	}{
		{"", "", 0, "no entries"},
		{"", "n=1 | n=1 | n=1", 0, "unknown team"},
		{"", "id=ann | id=ann", 0, "twice"},
		{duos, "n=1 + n=1 | n=1; n=1", 0, ""},
		{duos, "n=1 + n=1 | n=1", 0, "duo_2 has 1"},
		{duos, "n=1 + n=1 |", 0, "duo_2 has 0"},
		{duos, "n=1 + n=1; n=1 | n=1; n=1", 0, "duo_1 has 3"},
		{duos + expansion("teams[duo].minPlayers", 10, 1), "age=10 | age=10", 1, ""},
		{duos + expansion("teams[duo].minPlayers", 0, 1), "age=0 | age=0", 0, ""},
		{duos + expansion("teams[*].minPlayers", 10, 0), "age=10", 1, ""},
		{duos + expansion("teams[duo_2].minPlayers", 10, 1), "age=10 | age=10", 1, "duo_1 has 1"},
		{duos + expansion("teams[duo_1, duo_2].maxPlayers", 10, 3), "age=10 + n=1 | age=10 + n=1 + n=1", 1, ""},
		{duos + fmt.Sprintf(sameSize, "duo") + expansion("teams[*].minPlayers", 0, 1), "n=1; n=1 | n=1", 0, "rule R"},
		{duos + fmt.Sprintf(sameSize, "duo_1") + expansion("teams[*].minPlayers", 0, 1), "n=1; n=1 | n=1", 0, ""},
		{fmt.Sprintf(sameSize, "red") + expansion("rules[R].referenceValue", 10, "1"), "age=10", 1, ""},
		{similar + wavering, "n=0 age=10 | n=5 age=99", 1, ""},
		{similar + wavering, "n=0 age=9.9 | n=5 age=15", 0, "rule Similar"},
		{similar + wavering, "n=0 age=9.9 | n=5 age=15", 1, "gives stage 0"},
		{similar + wavering, "n=0 age=20 | n=1 age=20", 2, "rule Similar"},
		{similar + wavering + byOldest, "n=0 age=0 | n=5 age=15", 1, ""},
	} {
		m, tickets := readLineup(c.lineup)
		m.Stage = c.stage
		expect(t, c.keys+c.lineup, newChecker(t, c.keys).Check(m, tickets, match.Options{}, epoch), c.complaint)
	}
}

func TestRegionsAndOptions(t *testing.T) {
	onlyUS := match.Options{Regions: []string{"us"}}
	for _, c := range []struct {
		keys, lineup, regions string
		options               match.Options
		complaint             string
	}{
		{"", "n=1 | n=1", "", match.Options{MaxPlayers: 2}, ""},
		{"", "n=1 | n=1 + n=1", "", match.Options{MaxPlayers: 2}, "cap"},
		{"", "eu=999 | us=1", "us eu", match.Options{}, ""},
		{"", "eu=1", "", onlyUS, ""},
		{"", "eu=1", "us", onlyUS, ""},
		{"", "eu=1", "eu", onlyUS, "cannot host"},
		{"", "eu=1", "us", match.Options{}, "cannot host"},
		{"", "eu=1", "eu eu", match.Options{}, "twice"},
		{near, "eu=10 us=30 | eu=40 us=30", "eu us", match.Options{}, ""},
		{near, "eu=10 us=30 | eu=40 us=30", "us eu", match.Options{}, "order"},
		{near, "eu=10 us=30 | eu=40 us=60", "eu us", match.Options{}, "in us"},
		{near, "eu=10", "", match.Options{}, "rule Near"},
		{eitherWay, "n=1 eu=99; n=1", "", match.Options{}, ""},
		{eitherWay, "n=1 eu=9; n=2 eu=9", "", match.Options{}, "rule Either"},
		{eitherWay, "n=1 eu=9; n=2 eu=9", "eu", match.Options{}, ""},
	} {
		m, tickets := readLineup(c.lineup)
		m.Regions = strings.Fields(c.regions)
		expect(t, c.keys+c.lineup, newChecker(t, c.keys).Check(m, tickets, c.options, epoch), c.complaint)
	}
}

func TestBackfill(t *testing.T) {
	open := match.Backfill{Seats: 9}
	inEU := match.Backfill{Seats: 9, Regions: []string{"eu"}}
	for _, c := range []struct {
		keys, seated, newcomers string
		backfill                match.Backfill
		stage                   int
		complaint               string
	}{
		{duos, "team=duo_1", "n=1", open, 0, ""},
		{duos, "team=duo_1", "n=1; n=1", open, 0, "duo_1 has 3"},
		{duos, "team=duo_1 + team=duo_1 + team=duo_1", "| n=1", open, 0, ""},
		{"", "team=red", "n=1 + n=1", match.Backfill{Seats: 2}, 0, ""},
		{"", "team=red", "n=1 + n=1", match.Backfill{Seats: 1}, 0, "seats"},
		{"", "team=red", "id=ann", match.Backfill{Seats: 1, Barred: []string{"ann"}}, 0, "barred"},
		{"", "team=red id=ann", "id=bo", match.Backfill{Seats: 1, Barred: []string{"ann"}}, 0, ""},
		{"", "team=red id=ann", "| id=ann", open, 0, "twice"},
		{similar, "team=red n=0 + team=red n=4", "n=2", open, 0, "rule Similar"},
		{similar, "team=red n=0 party=x + team=red n=4 party=x", "n=2", open, 0, ""},
		{similar + wavering, "team=red n=0 age=0", "n=5 age=10", open, 1, ""},
		{similar + wavering + byOldest, "team=red n=0 age=10", "n=5 age=0", open, 1, ""},
		{near, "team=red", "eu=1", inEU, 0, ""},
		{near, "team=red eu=99", "eu=1", inEU, 0, "rule Near"},
		{near, "team=red eu=999 party=x + team=red party=x", "eu=1", inEU, 0, ""},
		{near, "team=red eu=1", "us=1", inEU, 0, "rule Near"},
		{near, "team=red", "eu=1 us=99", match.Backfill{Seats: 1, Regions: []string{"eu", "us"}}, 0, "in us"},
	} {
		m, tickets := readLineup(c.newcomers)
		running := readTicket("running", c.seated)
		running.Backfill = &c.backfill
		tickets[running.ID], m.Backfill, m.Stage = running, running.ID, c.stage
		err := newChecker(t, c.keys).Check(m, tickets, match.Options{MaxPlayers: 1}, epoch)
		expect(t, c.keys+c.seated+" and "+c.newcomers, err, c.complaint)
	}
}

func TestTicketsInTheWrongRole(t *testing.T) {
	checker := newChecker(t, "")
	_, tickets := readLineup("n=1; n=1")
	running := readTicket("running", "team=red")
	running.Backfill = &match.Backfill{Seats: 1}
	tickets[running.ID] = running
	for complaint, m := range map[string]match.Match{
		"t1 is no backfill":     {Backfill: "t1", Entries: []match.Entry{{Ticket: "t0"}}},
		"running is no waiting": {Entries: []match.Entry{{Ticket: "running"}}},
		"gone is no waiting":    {Entries: []match.Entry{{Ticket: "gone"}}},
		"twice":                 {Entries: []match.Entry{{Ticket: "t0"}, {Ticket: "t0", Team: 1}}},
	} {
		expect(t, complaint, checker.Check(m, tickets, match.Options{}, epoch), complaint)
	}
}

func TestBruteForceCountsEveryWay(t *testing.T) {
	const duel = `"teams": [{"name": "side", "minPlayers": 1, "maxPlayers": 1, "quantity": 2}],`
	for _, c := range []struct {
		keys, pool, seated string
		options            match.Options
		want               int
	}{
		{"", "n=1; n=1; n=1", "", match.Options{}, 26},
		{"", "n=1; n=1; n=1", "", match.Options{MaxPlayers: 1}, 6},
		{duos, "n=1; n=1; n=1; n=1", "", match.Options{}, 6},
		{duos, "n=1 + n=1; n=1", "", match.Options{}, 0},
		{duos, "n=1 + n=1; n=1", "team=duo_1", match.Options{}, 4},
		{duel + similar, "n=1; n=5; n=9; n=6", "", match.Options{}, 2},
		{duel + similar + wavering, "n=1 age=10; n=5 age=15; n=9 age=0", "", match.Options{}, 2},
		{duel + near, "eu=1; us=1; eu=1 us=99", "", match.Options{}, 2},
		{duel + near, "eu=1; us=1; eu=1 us=99", "", match.Options{Regions: []string{"us"}}, 0},
	} {
		checker := newChecker(t, c.keys)
		_, tickets := readLineup(c.pool)
		if c.seated != "" {
			running := readTicket("running", c.seated)
			running.Backfill = &match.Backfill{Seats: 9}
			tickets[running.ID] = running
		}
		pool := slices.Collect(maps.Values(tickets))
		found := slices.Collect(checker.Matches(pool, c.options, epoch))
		if len(found) != c.want || checker.Exists(pool, c.options, epoch) != (c.want > 0) {
			t.Errorf("%s%s: found %v, want %d matches", c.keys, c.pool, found, c.want)
		}
		for _, m := range found {
			expect(t, c.keys+c.pool, checker.Check(m, tickets, c.options, epoch), "")
		}
	}
}
