package simulation

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
)

const duel = `{
	"ruleLanguageVersion": "1.0",
	"playerAttributes": [{"name": "skill", "type": "number"}],
	"teams": [{"name": "side", "minPlayers": 1, "maxPlayers": 1, "quantity": 2}],
	"rules": [{"name": "Close", "type": "batchDistance", "batchAttribute": "skill", "maxDistance": 10}],
	"expansions": [{"target": "rules[Close].maxDistance", "steps": [{"waitTimeSeconds": 30, "value": 100}]}]
}`

func parse(t *testing.T, text string) *flexmatch.RuleSet {
	t.Helper()
	rules, findings := flexmatch.Parse("rules.json", []byte(text))
	if rules == nil {
		t.Fatal(findings.Err())
	}
	return rules
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// solo returns a ticket whose player is called by the first letter of its id.
func solo(id string, seconds int, skill float64) Ticket {
	return Ticket{ID: id, At: time.Duration(seconds) * time.Second, Players: []flexmatch.Player{
		{ID: id[:1], Attributes: map[string]flexmatch.Value{"skill": {Type: flexmatch.Number, Number: skill}}},
	}}
}

// outline has the time and number of each match's tickets, then each unmatched ticket.
func outline(result Result) string {
	var parts []string
	for _, m := range result.Matches {
		parts = append(parts, fmt.Sprintf("%v %s+%s", m.At, min(m.Tickets[0].ID, m.Tickets[1].ID), max(m.Tickets[0].ID, m.Tickets[1].ID)))
	}
	for _, unmatched := range result.Unmatched {
		parts = append(parts, fmt.Sprint(unmatched.Ticket, " ", unmatched.Outcome))
	}
	return strings.Join(parts, ", ")
}

func TestRun(t *testing.T) {
	for name, c := range map[string]struct {
		timeout time.Duration
		tickets []Ticket
		want    string
	}{
		"no tickets":                 {0, nil, ""},
		"on arrival, in any order":   {0, []Ticket{solo("b", 7, 5), solo("a", 2, 0)}, "7s a+b"},
		"when an expansion is due":   {0, []Ticket{solo("a", 0, 0), solo("b", 1000, 50), solo("c", 0, 500)}, "17m10s a+b, c timed out"},
		"at the moment of a timeout": {30 * time.Second, []Ticket{solo("a", 0, 0), solo("b", 0, 50)}, "30s a+b"},
		"not after a timeout":        {30 * time.Second, []Ticket{solo("a", 0, 0), solo("b", 31, 0)}, "a timed out, b timed out"},
		"one live ticket":            {0, []Ticket{solo("a1", 0, 0), solo("a2", 1, 0), solo("b", 2, 0)}, "2s a2+b, a1 cancelled"},
		"arrivals before matching":   {0, []Ticket{solo("a1", 0, 0), solo("b", 0, 0), solo("a2", 0, 900)}, "a1 cancelled, b timed out, a2 timed out"},
		"again after a match":        {0, []Ticket{solo("a1", 0, 0), solo("b1", 0, 0), solo("a2", 1, 0), solo("b2", 1, 0)}, "0s a1+b1, 1s a2+b2"},
		"a refusal cancels nothing":  {0, []Ticket{solo("a1", 0, 0), {ID: "a2", Players: []flexmatch.Player{{ID: "a"}}}, solo("b", 1, 0)}, "1s a1+b, a2 refused"},
	} {
		equal(t, name, outline(Run(parse(t, duel), c.tickets, Options{Timeout: c.timeout})), c.want)
	}
}

func TestSummaryAndBlockingRules(t *testing.T) {
	rules := parse(t, duel)
	result := Run(rules, []Ticket{solo("a", 0, 0), solo("b", 1, 4), solo("c", 2, 500), solo("d", 2, 560), solo("e", 3, 2000), solo("f", 3, 3000)}, Options{})
	summary := Summarize(rules, result.Matches)
	equal(t, "waits", summary.Waits, Quantiles{Count: 4, P50: 1, P90: 30, P99: 30, Max: 30})
	equal(t, "first bucket", summary.Histogram[0], Bucket{0, 0.05, 1})
	equal(t, "last bucket", summary.Histogram[len(summary.Histogram)-1], Bucket{20, 50, 2})
	equal(t, "sizes", summary.Sizes, []Size{{Players: 2, Matches: 2}})
	equal(t, "stages", summary.Stages, []Stage{{0, 1}, {30, 1}})
	equal(t, "balance", summary.Balance, &Balance{"skill", Quantiles{Count: 2, P50: 4, P90: 60, P99: 60, Max: 60}})
	blocking := result.Blocking
	equal(t, "explained", []int{blocking.Waiting, blocking.TimedOut}, []int{4, 2})
	if top := blocking.Rules[0]; top.Rule != "Close" || top.Waiting != 4 || top.TimedOut != 2 || top.Example == "" {
		t.Errorf("blocking rules: %+v", blocking.Rules)
	}
}

func TestExplanationsAreBounded(t *testing.T) {
	var tickets []Ticket
	for i := range 10 * sampleSize {
		tickets = append(tickets, solo(fmt.Sprint(i), i, float64(1000*i)))
		tickets[i].Players[0].ID = tickets[i].ID
	}
	result := Run(parse(t, duel), tickets, Options{Timeout: time.Minute})
	if b := result.Blocking; len(result.Unmatched) != len(tickets) || b.Waiting != sampleSize || b.TimedOut < sampleSize || b.TimedOut > 2*sampleSize {
		t.Errorf("%d unmatched, %+v", len(result.Unmatched), b)
	}
}
