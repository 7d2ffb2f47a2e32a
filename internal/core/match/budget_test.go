package match_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/match"
)

// impossible asks for means that are equal and apart at once, which no index or count can see.
var impossible = list(fair, `{"name": "apart", "type": "distance", "measurements": "max(avg(SKILLS))", "referenceValue": "min(avg(SKILLS))", "minDistance": 50}`)

func TestOneCallIsBoundedWhateverTheRules(t *testing.T) {
	var manyRules, manySteps []string
	for i := range 90 {
		manyRules = append(manyRules, fmt.Sprintf(`{"name": "r%d", "type": "distance", "measurements": "SKILLS", "referenceValue": "SKILLS", "maxDistance": 1e6}`, i))
		manySteps = append(manySteps, expansion(fmt.Sprintf("rules[r%d].maxDistance", i), i+1, 2e6))
	}
	for name, s := range map[string]ruleSet{
		"small teams": {teams: versus(3, 6), rules: impossible},
		"large teams": {teams: versus(50, 100), rules: list(impossible, blockList, sharedTag, fast)},
		"many teams":  {teams: `{"name": "t", "minPlayers": 0, "maxPlayers": 1, "quantity": 200}`, rules: impossible},
		"many stages": {teams: versus(10, 20), rules: list(impossible, list(manyRules...)), expansions: list(manySteps...)},
	} {
		t.Run(name, func(t *testing.T) {
			r, dice := newRig(t, s), rand.New(rand.NewPCG(6, 6))
			for i := range 300 {
				r.add(fmt.Sprint(i), who{skill: 1000 * dice.Float64(), tags: strings.Fields("a b c d e f g h"), pings: numbers{"eu": 1, "us": 2, "asia": 3}})
				r.now = r.now.Add(300 * time.Millisecond)
			}
			for call := range 10 {
				before := r.Work()
				r.Match(r.now, match.Slice)
				between := r.Work()
				r.Explain(fmt.Sprint(30*call), r.now)
				if matching, explaining := between-before, r.Work()-between; matching > 5*match.Slice || explaining > 3*match.Slice {
					t.Fatalf("Match did %d work and Explain %d, with a Slice of %d", matching, explaining, match.Slice)
				}
			}
		})
	}
}

func TestAnyBudgetGivesTheSameMatches(t *testing.T) {
	run := func(budget int) (all []match.Match) {
		r, dice := newRig(t, ruleSet{teams: versus(2, 4), rules: list(fair, fast), expansions: expansion("rules[fair].maxDistance", 5, 20)}), rand.New(rand.NewPCG(7, 7))
		for i := range 200 {
			r.add(fmt.Sprint(i), who{skill: 1000 * dice.Float64(), pings: numbers{"eu": 150 * dice.Float64(), "us": 150 * dice.Float64()}})
			r.now = r.now.Add(50 * time.Millisecond)
		}
		for more := true; more; {
			var matches []match.Match
			if matches, more = r.Match(r.now, budget); budget == 0 && len(matches) > 1 {
				t.Fatalf("no budget gave %d matches", len(matches))
			}
			all = append(all, matches...)
		}
		return all
	}
	if stepwise, atOnce := run(0), run(1000*match.Slice); len(atOnce) < 15 || !reflect.DeepEqual(stepwise, atOnce) {
		t.Errorf("step by step the matches are %v, and at once %v", stepwise, atOnce)
	}
}

func TestIdleMatchLooksAtNoTicketButTheNextDue(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(1, 1), rules: near, expansions: widening})
	for i := range 2000 {
		r.add(fmt.Sprint(i), skill(i*1000))
	}
	r.expect()
	r.wait(9)
	before := r.Work()
	if r.expect(); r.Work()-before > 50 {
		t.Errorf("an idle Match did %d work", r.Work()-before)
	}
}

func TestHopelessCrowdCostsLittleMoreThanItsQuickSearches(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(2, 2), rules: impossible})
	const tickets = 1000
	for i := range tickets {
		r.add(fmt.Sprint(i), skill(i))
	}
	if r.expect(); r.Work() > tickets*match.Slice/10 {
		t.Errorf("each ticket cost %d work, with a Slice of %d", r.Work()/tickets, match.Slice)
	}
}

func heapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryIsGivenBack(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(1, 1), rules: list(near, sameMode, fast, blockList, sharedTag), expansions: widening})
	const tickets = 10_000
	empty := heapBytes()
	for i := range tickets {
		own := fmt.Sprint("own", i/2)
		ticket := r.ticket(fmt.Sprint(i), who{skill: float64(i % 3 * 60), mode: own, tags: []string{own}, pings: numbers{own: 1}, team: "red"})
		if i%10 == 0 {
			ticket.Backfill = &match.Backfill{Seats: 1, Regions: []string{own}}
		}
		r.Add(ticket)
	}
	full := heapBytes()
	for more := true; more; {
		_, more = r.Match(r.now, match.Slice)
	}
	if r.Len() == 0 || r.Len() == tickets {
		t.Fatalf("%d tickets are left; some should be matched and some removed", r.Len())
	}
	for i := range tickets {
		r.Remove(fmt.Sprint(i))
	}
	if kept := heapBytes() - empty; kept > (full-empty)/100 {
		t.Errorf("an empty pool keeps %d of %d bytes", kept, full-empty)
	}
	runtime.KeepAlive(r)
}
