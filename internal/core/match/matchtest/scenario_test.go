package matchtest_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailscale/hujson"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
)

var (
	times  = flag.Int("times", 1, "try this many times the usual number of seeds")
	only   = flag.Int("seed", 0, "try only this seed")
	replay = flag.String("replay", "", "try only the scenario in this file, as a failure printed it")
)

func replaying() bool { return *only != 0 || *replay != "" }

// reported is how many failures a test shrinks and prints.
const reported = 3

// scenario is all that happens to one pool.
type scenario struct {
	RuleSet json.RawMessage
	Options match.Options
	Budget  int
	Events  []event
}

// event adds a ticket, removes one, or only lets time pass. The tickets' players have not been admitted yet.
type event struct {
	At     time.Time
	Add    *match.Ticket `json:",omitempty"`
	Remove string        `json:",omitempty"`
	// Calls is how often Match is called afterwards, at most. Only the tests of soundness heed it.
	Calls int `json:",omitempty"`
}

func arrivals(tickets []match.Ticket) []event {
	events := make([]event, len(tickets))
	for i := range tickets {
		events[i] = event{At: tickets[i].CreatedAt, Add: &tickets[i]}
	}
	return events
}

func parseRuleSet(t *testing.T, text []byte) *flexmatch.RuleSet {
	t.Helper()
	rules, findings := flexmatch.Parse("rules.json", text)
	if err := findings.Err(); err != nil {
		t.Fatalf("a valid rule set was refused: %v\n%s", err, text)
	}
	return rules
}

// forEachScenario draws a scenario from each of the seeds 1 to count, unless the flags ask for others.
func forEachScenario(t *testing.T, count int, draw func(dice) scenario, try func(seed int, s scenario)) {
	t.Helper()
	switch {
	case *replay != "":
		var s scenario
		text, err := os.ReadFile(*replay)
		if err == nil {
			err = json.Unmarshal(text, &s)
		}
		if err != nil {
			t.Fatal(err)
		}
		try(0, s)
	case *only != 0:
		try(*only, draw(newDice(*only)))
	default:
		for seed := 1; seed <= count**times; seed++ {
			try(seed, draw(newDice(seed)))
		}
	}
}

// property returns what went wrong in a scenario.
type property func(*trial) error

// failure is a scenario in which a property does not hold.
type failure struct {
	seed     int
	scenario scenario
}

// describe lists the seeds of the failures, and shows the first few, shrunk.
func describe(t *testing.T, failures []failure, p property) string {
	var text strings.Builder
	text.WriteString("seeds:")
	for _, f := range failures[:min(len(failures), 50)] {
		fmt.Fprint(&text, " ", f.seed)
	}
	for _, f := range failures[:min(len(failures), reported)] {
		shrunk := shrink(f.scenario, p)
		_, err := run(shrunk, p)
		fmt.Fprintf(&text, "\n\n%v\nReplay with -run '^%s$' and -seed %d, or -replay and a file that holds:\n%s", err, t.Name(), f.seed, shrunk)
	}
	return text.String()
}

// shrink drops events, expansions and rules for as long as the rule set and tickets stay valid and the property fails.
func shrink(s scenario, p property) scenario {
	fails := func(s scenario) bool {
		tried, err := run(s, p)
		return tried != nil && err != nil && !errors.Is(err, errRefused)
	}
	s.Events = dropWhile(s.Events, func(events []event) bool { return fails(scenario{s.RuleSet, s.Options, s.Budget, events}) })
	var document object
	standard, _ := hujson.Standardize(slices.Clone(s.RuleSet))
	if json.Unmarshal(standard, &document) != nil {
		return s
	}
	for _, key := range []string{"expansions", "rules", "playerAttributes"} {
		parts, _ := document[key].([]any)
		document[key] = dropWhile(append([]any{}, parts...), func(kept []any) bool {
			document[key] = kept
			return fails(scenario{encode(document), s.Options, s.Budget, s.Events})
		})
	}
	s.RuleSet = encode(document)
	return s
}

// dropWhile takes runs of items, ever shorter, out of a list as long as the rest passes a test.
func dropWhile[T any](list []T, passes func([]T) bool) []T {
	const mostTries = 200
	tries := 0
	for length := (len(list) + 1) / 2; length > 0; length /= 2 {
		for start := len(list) - length; start >= 0 && tries < mostTries; start -= length {
			tries++
			if rest := slices.Delete(slices.Clone(list), start, start+length); passes(rest) {
				list = rest
			}
		}
	}
	return list
}

// String returns JSON with a line for each event.
func (s scenario) String() string {
	lines := make([]string, len(s.Events))
	for i, e := range s.Events {
		lines[i] = string(encode(e))
	}
	return fmt.Sprintf("{\"RuleSet\": %s,\n\"Options\": %s, \"Budget\": %d, \"Events\": [\n%s]}", s.RuleSet, encode(s.Options), s.Budget, strings.Join(lines, ",\n"))
}

func encode(value any) []byte {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return []byte(strings.TrimSpace(text.String()))
}
