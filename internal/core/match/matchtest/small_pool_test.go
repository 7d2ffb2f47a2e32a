package matchtest_test

import (
	"testing"
	"time"

	"github.com/berth/berth/internal/core/match"
)

// few is the most matches of a pool that counts as hard. Three like teams make six of each, as they can swap sides.
const few = 6

// drawPool draws a pool that brute force can search. Its last event only lets time pass.
func drawPool(t *testing.T, d dice, size scale, parties int) scenario {
	ruleSet := encode(randomRuleSet(d, size))
	people := newCrowd(d, parseRuleSet(t, ruleSet))
	events := arrivals(people.tickets(parties, pick(d, 0, 0, 0, 0, 0, 0, 1, 1, 2)))
	events = append(events, event{At: epoch.Add(pick[time.Duration](d, 60, 60, 70, 80, 120) * time.Second)})
	return scenario{RuleSet: ruleSet, Options: people.options(), Budget: pick(d, 30, match.Slice, match.Slice), Events: events}
}

func smallPool(t *testing.T) func(dice) scenario {
	return func(d dice) scenario { return drawPool(t, d, pick(d, small, snug), d.between(3, 7)) }
}

// rarePool draws until a pool holds only a few matches, each of three tickets or more.
func rarePool(t *testing.T) func(dice) scenario {
	return func(d dice) scenario {
		for {
			s := drawPool(t, d, snug, d.between(5, 7))
			found := firstMatches(t, s)
			isRare := len(found) > 0 && len(found) <= few
			for _, m := range found {
				isRare = isRare && len(m.Entries) >= 3
			}
			if isRare {
				return s
			}
		}
	}
}

// firstMatches returns the matches that a scenario's tickets hold at its end, but stops at one more than a few.
func firstMatches(t *testing.T, s scenario) (found []match.Match) {
	_, err := run(s, func(tr *trial) error {
		now, err := tr.applyAll()
		for m := range tr.checker.Matches(tr.waitingTickets(), tr.Options, now) {
			if found = append(found, m); len(found) > few {
				break
			}
		}
		return err
	})
	if err != nil {
		t.Fatalf("%v\n%s", err, s)
	}
	return found
}

// TestSmallPoolsAreHard keeps the share of found matches meaningful.
func TestSmallPoolsAreHard(t *testing.T) {
	var pools, holding, holdingFew int
	forEachScenario(t, 200, smallPool(t), func(_ int, s scenario) {
		pools++
		if found := len(firstMatches(t, s)); found > 0 {
			holding++
			if found <= few {
				holdingFew++
			}
		}
	})
	t.Logf("of %d pools, %d hold a match, and %d of those at most %d", pools, holding, holdingFew, few)
	if (holding*3 < pools || holdingFew*3 < holding) && !replaying() {
		t.Error("a third of the pools should hold a match, and a third of those only a few")
	}
}
