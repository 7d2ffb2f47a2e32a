package matchtest_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
)

// onlyValidMatches plays the events. The trial checks each match.
func onlyValidMatches(tr *trial) error {
	for _, e := range tr.Events {
		if err := cmp.Or(tr.apply(e), tr.match(e.At, e.Calls)); err != nil {
			return err
		}
	}
	return nil
}

// churn lets tickets arrive, leave, return and be replaced, also while a search is unfinished.
// Match is called after about matchPercent of these events.
func (c *crowd) churn(ruleSet []byte, tickets []match.Ticket, matchPercent int) scenario {
	events := arrivals(tickets)
	for _, ticket := range some(c.dice, 20, tickets...) {
		later := event{At: ticket.CreatedAt.Add(time.Duration(c.IntN(20)) * time.Second)}
		if c.chance(50) {
			later.Remove = ticket.ID
		} else {
			ticket.Players = slices.Clone(ticket.Players)
			for i := range ticket.Players {
				ticket.Players[i].Attributes = c.attributes()
			}
			ticket.CreatedAt = pick(c.dice, ticket.CreatedAt, later.At)
			later.Add = &ticket
		}
		events = append(events, later)
	}
	for i := range events {
		if c.chance(matchPercent) {
			events[i].Calls = pick(c.dice, 1, 2, 5, 50)
		}
	}
	for _, seconds := range []time.Duration{65, 80, 200} {
		events = append(events, event{At: epoch.Add(seconds * time.Second), Calls: 50})
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.At.Compare(b.At) })
	return scenario{RuleSet: ruleSet, Options: c.options(), Budget: pick(c.dice, 1, 30, 1000, match.Slice, match.Slice), Events: events}
}

// expectSoundness returns the newcomers of the largest match.
func expectSoundness(t *testing.T, count int, draw func(dice) scenario) (largest int) {
	t.Helper()
	var failures []failure
	var matches, backfills int
	forEachScenario(t, count, draw, func(seed int, s scenario) {
		tr, err := run(s, onlyValidMatches)
		if tr == nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, s.RuleSet)
		}
		if err != nil {
			failures = append(failures, failure{seed, s})
		}
		for _, m := range tr.matches {
			matches++
			if m.Backfill != "" {
				backfills++
			}
		}
		largest = max(largest, tr.largest)
	})
	t.Logf("%d matches, %d of them backfills; the largest took %d players", matches, backfills, largest)
	if len(failures) > 0 {
		t.Errorf("%d scenarios fail; %s", len(failures), describe(t, failures, onlyValidMatches))
	}
	return largest
}

func TestEveryMatchIsValid(t *testing.T) {
	for _, c := range []struct {
		name                                    string
		size                                    scale
		scenarios, parties, alike, matchPercent int
		wantPlayers                             int
	}{
		{"small", small, 400, 14, 0, 50, 6},
		{"crowded", small, 12, 150, 0, 5, 6},
		{"medium", medium, 20, 50, 40, 15, 16},
		{"large", large, 10, 250, 85, 1, 100},
	} {
		t.Run(c.name, func(t *testing.T) {
			largest := expectSoundness(t, c.scenarios, func(d dice) scenario {
				ruleSet := encode(randomRuleSet(d, c.size))
				people := newCrowd(d, parseRuleSet(t, ruleSet))
				people.alike = c.alike
				return people.churn(ruleSet, people.tickets(c.parties, d.IntN(4)), c.matchPercent)
			})
			if largest < c.wantPlayers && !replaying() {
				t.Errorf("no match had %d players, so too little was checked", c.wantPlayers)
			}
		})
	}
}

// TestEveryMatchOfPublicRuleSetsIsValid reads rule sets that the repository may not hold, if they lie beside it.
// Their SOURCES.tsv says which are valid.
func TestEveryMatchOfPublicRuleSetsIsValid(t *testing.T) {
	const directory = "../../../../../shared/data/rulesets"
	sources, err := os.ReadFile(filepath.Join(directory, "SOURCES.tsv"))
	if err != nil {
		t.Skip("no public rule sets:", err)
	}
	for line := range strings.Lines(string(sources)) {
		if !strings.Contains(line, "\tyes\t") && !strings.Contains(line, "\tdoubtful\t") {
			continue
		}
		name, _, _ := strings.Cut(line, "\t")
		t.Run(name, func(t *testing.T) {
			ruleSet, err := os.ReadFile(filepath.Join(directory, name))
			if err != nil {
				t.Fatal(err)
			}
			rules := parseRuleSet(t, ruleSet)
			largest := expectSoundness(t, 2, func(d dice) scenario {
				people := newCrowd(d, rules)
				people.attributes, people.alike = declaredAttributes(d, rules, ruleSet), pick(d, 20, 80)
				return people.churn(ruleSet, people.tickets(20+2*rules.Capacity(), 2), 100/rules.Capacity())
			})
			if largest == 0 && !replaying() {
				t.Error("no match was formed, so nothing was checked")
			}
		})
	}
}

var literalReference = regexp.MustCompile(`"referenceValue"\s*:\s*"([\w-]+)"`)

// declaredAttributes draws values for any rule set: few numbers, and the strings that its rules ask for.
func declaredAttributes(d dice, rules *flexmatch.RuleSet, ruleSet []byte) func() map[string]flexmatch.Value {
	words := []string{"p1", "other"}
	for _, found := range literalReference.FindAllSubmatch(ruleSet, -1) {
		words = append(words, string(found[1]))
	}
	return func() map[string]flexmatch.Value {
		attributes := map[string]flexmatch.Value{}
		for _, a := range rules.Attributes {
			attributes[a.Name] = map[flexmatch.Type]flexmatch.Value{
				flexmatch.Number:          numberValue(pick(d, 0, 0, 0, 0, 1, 1, 25, 600.0)),
				flexmatch.String:          stringValue(pick(d, words...)),
				flexmatch.StringList:      listValue(some(d, 70, words...)),
				flexmatch.StringNumberMap: {Type: flexmatch.StringNumberMap, Map: map[string]float64{pick(d, words...): d.Float64()}},
			}[a.Type]
		}
		return attributes
	}
}
