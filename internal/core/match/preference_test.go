package match_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth/berth/internal/core/match"
)

func TestLargestMatchIsFormedAtOnce(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(1, 3), rules: sameSize})
	r.addAll("abcdefghijk", who{})
	r.expect("a b c d e f", "g h i j")
	r.add("l", who{})
	r.expect("k l")
}

func TestMaxPlayersCapsANewMatch(t *testing.T) {
	r := newRigWith(t, ruleSet{teams: versus(1, 5)}, match.Options{MaxPlayers: 4})
	r.addAll("abcdef", who{})
	r.expect("a b c d", "e f")
}

func TestOlderCandidateWins(t *testing.T) {
	t.Run("over a nearer one", func(t *testing.T) {
		r := newRig(t, ruleSet{teams: versus(1, 1), rules: near})
		r.add("a", skill(0))
		r.add("b", skill(90))
		r.add("c", skill(1))
		r.expect("a b")
	})
	t.Run("in a slower region", func(t *testing.T) {
		r := newRig(t, ruleSet{teams: versus(1, 1), rules: fast})
		r.add("a", who{pings: numbers{"eu": 10, "us": 90}})
		r.add("b", who{pings: numbers{"us": 90}})
		r.add("c", who{pings: numbers{"eu": 10}})
		r.expect("a b")
	})
	t.Run("when added out of order", func(t *testing.T) {
		r := newRig(t, ruleSet{teams: versus(1, 1)})
		tickets := make([]match.Ticket, 3001)
		for i := range tickets {
			tickets[i] = r.ticket(fmt.Sprintf("%04d", i), who{})
		}
		var want []string
		for i := range 1500 {
			want = append(want, fmt.Sprintf("%04d %04d", 2*i, 2*i+1))
		}
		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(tickets)) {
			r.put(tickets[i])
		}
		r.expect(want...)
	})
}

func TestArrivalGoesToTheOldestWhoCanTakeIt(t *testing.T) {
	withAndWithoutReserve(t, ruleSet{teams: versus(1, 1), rules: near}, func(r *rig) {
		r.add("a", skill(0))
		r.add("b", skill(150))
		r.expect()
		r.add("c", skill(99))
		r.expect("a c")
		// The first of two arrivals could take the second, but so can b.
		r.add("d", skill(300))
		r.add("e", skill(240))
		r.expect("b e")
	})
}

func TestBurstFillsItsMatchesFromAllOfThePool(t *testing.T) {
	r := newRig(t, ruleSet{teams: team("all", 2, 3), rules: sameMode})
	r.addAll("ab", who{mode: "rare"})
	for i := range 3000 {
		r.add(fmt.Sprint(i), who{mode: fmt.Sprint(i)})
	}
	r.add("c", who{mode: "rare"})
	r.expect("a b c")
}

func TestHardTicketsGetTheirTurnInABusyPool(t *testing.T) {
	withAndWithoutReserve(t, ruleSet{teams: versus(5, 5), rules: fair}, func(r *rig) {
		dice := rand.New(rand.NewPCG(2, 2))
		hard := map[string][]who{"party": party(5, skill(1700)), "outlier": {skill(2700)}, "trio": party(3, skill(1100))}
		for i := range 1500 {
			r.add(fmt.Sprint(i), who{skill: 1500 + 300*dice.NormFloat64()})
			if i%500 == 0 {
				id := []string{"party", "outlier", "trio"}[i/500]
				r.add(id, hard[id]...)
			}
			if r.settle(); i%500 == 100 {
				for id := range hard {
					if _, waits := r.Explain(id, r.now); waits {
						r.t.Fatalf("the %s still waits after 100 arrivals", id)
					}
				}
			}
		}
	})
}

func TestSortRulesGiveTheAnchorItsBestCandidates(t *testing.T) {
	sorted := func(kind, attribute, direction, more string) ruleSet {
		return ruleSet{rules: fmt.Sprintf(`{"name": "sort", "type": %q, "sortAttribute": %q, "sortDirection": %q %s}`, kind, attribute, direction, more)}
	}
	for name, c := range map[string]struct {
		ruleSet
		best string
	}{
		"highest":  {sorted("absoluteSort", "skill", "descending", ""), "499"},
		"lowest":   {sorted("absoluteSort", "skill", "ascending", ""), "0"},
		"nearest":  {sorted("distanceSort", "skill", "ascending", ""), "300"},
		"furthest": {sorted("distanceSort", "skill", "descending", ""), "0"},
		"best map": {sorted("absoluteSort", "maps", "descending", `, "mapKey": "maxValue"`), "499"},
		"worst":    {sorted("absoluteSort", "maps", "descending", `, "mapKey": "minValue"`), "0"},
		"batching": {ruleSet{algorithm: `"batchingPreference": "sorted", "sortByAttributes": ["level", "skill"]`}, "300"},
	} {
		t.Run(name, func(t *testing.T) {
			c.teams = versus(1, 1)
			r := newRig(t, c.ruleSet)
			r.add("anchor", who{skill: 300.1, maps: numbers{"dune": 9, "reef": 1}})
			for _, i := range rand.New(rand.NewPCG(3, 3)).Perm(500) {
				r.add(fmt.Sprint(i), who{skill: float64(i), maps: numbers{"dune": float64(i), "reef": float64(-i)}})
			}
			if got := r.settle()[0].Entries; got[0].Ticket != "anchor" || got[1].Ticket != c.best {
				t.Errorf("the first match is %v, want the anchor and %s", got, c.best)
			}
		})
	}
}

func TestWaitingAnchorChoosesAmongArrivals(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(1, 1), rules: `{"name": "sort", "type": "distanceSort", "sortAttribute": "skill", "sortDirection": "ascending"}`})
	r.add("a", skill(0))
	r.expect()
	r.add("b", skill(50))
	r.add("c", skill(51))
	r.add("d", skill(5))
	r.expect("a d", "b c")
}

func TestTeamsAreAsEvenAsPartiesAllow(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(1, 8)})
	r.addAll("abcd", who{})
	r.add("e", party(4, who{})...)
	if sizes := r.sizesOf(r.expect("a b c d e")[0]); !slices.Equal(sizes, []int{4, 4}) {
		t.Errorf("the teams have %v players", sizes)
	}
}

func TestBalancedLevelsTheTeams(t *testing.T) {
	r := newRig(t, ruleSet{
		teams: `{"name": "squad", "minPlayers": 15, "maxPlayers": 15, "quantity": 10}`, rules: contains("medic", "TAGS", `"maxCount": 2`),
		algorithm: `"strategy": "balanced", "balancedAttribute": "skill"`,
	})
	dice := rand.New(rand.NewPCG(4, 4))
	for i := range 150 {
		player := who{skill: 1500 + 300*dice.NormFloat64()}
		if i%8 == 0 {
			player.tags = []string{"medic"}
		}
		r.add(fmt.Sprint(i), player)
	}
	lowest, highest := math.Inf(1), 0.0
	for _, players := range r.teamsOf(r.settle()[0]) {
		mean := 0.0
		for _, p := range players {
			mean += p.Attributes["skill"].Number / 15
		}
		lowest, highest = min(lowest, mean), max(highest, mean)
	}
	if highest-lowest > 5 {
		t.Errorf("the teams' means range from %.1f to %.1f", lowest, highest)
	}
}

func TestRegionPreferences(t *testing.T) {
	for batching, want := range map[string][]string{"fastestRegion": {"a c", "b d"}, "largestPopulation": {"a b", "c d"}} {
		t.Run(batching, func(t *testing.T) {
			r := newRig(t, ruleSet{teams: versus(1, 1), rules: fast, algorithm: `"strategy": "balanced", "balancedAttribute": "skill", "batchingPreference": "` + batching + `"`})
			east, west := who{pings: numbers{"east": 10, "west": 80}}, who{pings: numbers{"east": 90, "west": 10}}
			r.add("a", east)
			r.add("b", west)
			r.add("c", east)
			r.add("d", west)
			r.expect(want...)
			r.add("e", east)
			r.add("f", who{pings: numbers{"west": 10}})
			r.expect("e f")
		})
	}
}

func TestRegionsOfAMatch(t *testing.T) {
	a, b := numbers{"asia": 10, "eu": 50, "us": 10, "za": 1}, numbers{"asia": 101, "eu": 10, "us": 20, "za": 1}
	for name, c := range map[string]struct {
		rules string
		b     numbers
		want  []string
	}{
		"allowed by the rule": {fast, b, []string{"us", "eu"}},
		"in common":           {"", b, []string{"us", "eu", "asia"}},
		"of those who report": {"", nil, []string{"asia", "us", "eu"}},
		"none in common":      {"", numbers{"moon": 1}, nil},
	} {
		r := newRigWith(t, ruleSet{teams: versus(1, 1), rules: c.rules}, match.Options{Regions: []string{"eu", "us", "asia"}})
		r.add("a", who{pings: a})
		r.add("b", who{pings: c.b})
		if got := r.expect("a b")[0].Regions; !slices.Equal(got, c.want) {
			t.Errorf("%s: the regions are %v, want %v", name, got, c.want)
		}
	}
}
