package match_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A needle is a few tickets that match each other, among a crowd of which none matches anybody.
var needles = map[string]struct {
	ruleSet
	crowd  func(i int) []who
	needle [][]who
}{
	"far apart": {ruleSet{teams: versus(1, 1), rules: fair}, func(i int) []who { return []who{skill(i * 1000)} }, [][]who{{skill(700_500)}, {skill(700_510)}}},
	"own modes": {ruleSet{teams: versus(1, 1), rules: sameMode}, func(i int) []who { return []who{{mode: fmt.Sprint(i)}} }, [][]who{{{}}, {{}}}},
	"own regions": {
		ruleSet{teams: versus(1, 1), rules: fast},
		func(i int) []who { return []who{{pings: numbers{fmt.Sprint("r", i): 1, "eu": 101}}} },
		[][]who{{{pings: numbers{"eu": 100}}}, {{pings: numbers{"eu": 100}}}},
	},
	"slow until an expansion": {
		ruleSet{teams: versus(1, 1), rules: fast, expansions: expansion("rules[fast].maxLatency", 60, 500)},
		func(int) []who { return []who{{pings: numbers{"eu": 101}}} },
		[][]who{{{pings: numbers{"eu": 100}}}, {{pings: numbers{"eu": 100}}}},
	},
	"demanding hunters": {
		ruleSet{teams: huntersAndMonster, rules: list(monsterRoles, `{"name": "worthy", "type": "comparison", "operation": ">=",
			"measurements": "avg(teams[monster].players.attributes[skill])", "referenceValue": "max(teams[hunters].players.attributes[skill])"}`)},
		func(i int) []who { return []who{skill(100 + i%50)} },
		append(slices.Repeat([][]who{{skill(1)}}, 5), []who{{level: 1, skill: 1}}),
	},
	"own tags": {ruleSet{teams: versus(1, 1), rules: sharedTag}, func(i int) []who { return []who{tagged(fmt.Sprint(i))} }, [][]who{{tagged("x", "y")}, {tagged("y")}}},
	"either of two rules": {
		ruleSet{teams: versus(1, 1), rules: list(near, sameMode, `{"name": "either", "type": "compound", "statement": "or(near, mode)"}`)},
		func(i int) []who { return []who{{skill: float64(i) * 1000, mode: fmt.Sprint(i)}} },
		[][]who{{skill(-5000)}, {skill(9_000_000)}},
	},
	"hardly any healers": {
		ruleSet{teams: versus(2, 2), rules: contains("healer", "TAGS", `"minCount": 2`)},
		func(int) []who { return []who{tagged("tank")} },
		slices.Repeat([][]who{{tagged("healer")}}, 4),
	},
	"all monsters": {
		ruleSet{teams: huntersAndMonster, rules: monsterRoles},
		func(int) []who { return []who{{level: 1}} },
		slices.Repeat([][]who{{{}}}, 5),
	},
	"all hunters":  {ruleSet{teams: huntersAndMonster, rules: monsterRoles}, func(int) []who { return []who{{}} }, [][]who{{{level: 1}}}},
	"only trios":   {ruleSet{teams: versus(5, 5)}, func(int) []who { return party(3, who{}) }, [][]who{party(2, who{}), party(2, who{})}},
	"all the same": {ruleSet{teams: team("all", 3, 3), rules: `{"name": "differ", "type": "comparison", "operation": "!=", "measurements": "SKILLS"}`}, func(int) []who { return []who{{}} }, [][]who{{skill(1)}, {skill(2)}}},
}

// inBurstAndStream gives a test a pool without reserve, and a function to call after each ticket that counts the matches.
func inBurstAndStream(t *testing.T, name string, s ruleSet, test func(r *rig, arrived func(last bool) int)) {
	for _, manner := range []string{"burst", "stream"} {
		t.Run(name+"/"+manner, func(t *testing.T) {
			r, matches := newRig(t, s), 0
			r.EmptyReserve()
			test(r, func(last bool) int {
				if last || manner == "stream" {
					matches += len(r.settle())
				}
				return matches
			})
		})
	}
}

func TestCrowdHidesNoMatch(t *testing.T) {
	const crowd = 3000
	for name, c := range needles {
		inBurstAndStream(t, name, c.ruleSet, func(r *rig, arrived func(bool) int) {
			for i := range crowd {
				r.add(fmt.Sprint(i), c.crowd(i)...)
				if step := crowd / len(c.needle); i%step == step/2 {
					r.add(fmt.Sprint("needle", i), c.needle[i/step]...)
				}
				arrived(false)
			}
			if matches := arrived(true); matches != 1 {
				r.t.Errorf("there are %d matches, want 1", matches)
			}
		})
	}
}

func TestCrowdCostsLinearWork(t *testing.T) {
	for name, c := range needles {
		inBurstAndStream(t, name, c.ruleSet, func(r *rig, arrived func(bool) int) {
			small := 0
			for i := range 3000 {
				r.add(fmt.Sprint(i), c.crowd(i)...)
				if arrived(i == 299); i == 299 {
					small = r.Work()
				}
			}
			if arrived(true); r.Work() > 13*small {
				r.t.Errorf("300 tickets cost %d work, and 3,000 cost %d", small, r.Work())
			}
		})
	}
}

// Large matches are beyond brute force, so these pools are drawn such that nearly everybody can be matched.
func TestLargeMatchesTakeNearlyEverybody(t *testing.T) {
	normal := func(dice *rand.Rand) who { return who{skill: 1500 + 300*dice.NormFloat64()} }
	alone := func(draw func(*rand.Rand) who) func(*rand.Rand) []who {
		return func(dice *rand.Rand) []who { return []who{draw(dice)} }
	}
	parties := func(dice *rand.Rand) []who {
		return party([]int{1, 1, 1, 1, 2, 2, 3, 4, 5}[dice.IntN(9)], normal(dice))
	}
	oneOf := func(dice *rand.Rand, words string) string {
		all := strings.Fields(words)
		return all[dice.IntN(len(all))]
	}
	for name, c := range map[string]struct {
		ruleSet
		draw          func(*rand.Rand) []who
		tickets, left int
	}{
		"5v5 with close means":   {ruleSet{teams: versus(5, 5), rules: fair}, alone(normal), 500, 10},
		"5v5 of parties":         {ruleSet{teams: versus(5, 5), rules: fair}, parties, 500, 15},
		"10 squads of parties":   {ruleSet{teams: `{"name": "squad", "minPlayers": 15, "maxPlayers": 15, "quantity": 10}`}, parties, 500, 70},
		"3 teams of equal size":  {ruleSet{teams: `{"name": "t", "minPlayers": 4, "maxPlayers": 9, "quantity": 3}`, rules: list(fair, sameSize)}, alone(normal), 500, 20},
		"200 teams":              {ruleSet{teams: `{"name": "t", "minPlayers": 1, "maxPlayers": 1, "quantity": 200}`, rules: blockList}, alone(normal), 600, 0},
		"50v50 with close means": {ruleSet{teams: versus(50, 50), rules: fair}, parties, 500, 50},
		"roles": {
			ruleSet{teams: versus(5, 5), rules: list(fair, contains("tank", "TAGS", `"minCount": 1, "maxCount": 2`), contains("healer", "TAGS", `"minCount": 1, "maxCount": 1`))},
			alone(func(dice *rand.Rand) who {
				return who{skill: normal(dice).skill, tags: []string{oneOf(dice, "tank tank tank healer healer dps dps dps dps dps")}}
			}), 500, 30,
		},
		"block lists": {
			ruleSet{teams: versus(5, 5), rules: blockList},
			alone(func(dice *rand.Rand) who {
				return tagged(fmt.Sprint(dice.IntN(100), "/0"), fmt.Sprint(dice.IntN(100), "/0"), fmt.Sprint(dice.IntN(100), "/0"))
			}), 100, 20,
		},
		"8v8 with a compound": {
			ruleSet{teams: versus(8, 8), rules: list(fair, sharedTag, contains("duel", "flatten(TAGS)", `"minCount": 16`), contains("raid", "flatten(TAGS)", `"minCount": 8, "maxCount": 12`),
				`{"name": "either", "type": "compound", "statement": "or(and(duel, fair), and(raid, not(shared)))"}`)},
			alone(func(dice *rand.Rand) who {
				return who{skill: normal(dice).skill, tags: []string{oneOf(dice, "duel duel raid raid siege")}}
			}), 500, 40,
		},
		"100v100 in batches": {
			ruleSet{teams: versus(100, 100), rules: list(near, sameMode, `{"name": "league", "type": "batchDistance", "batchAttribute": "level", "maxDistance": 2}`)},
			alone(func(dice *rand.Rand) who {
				return who{skill: 200 * dice.Float64(), level: float64(dice.IntN(6)), mode: oneOf(dice, "duel raid")}
			}), 2000, 800,
		},
	} {
		inBurstAndStream(t, name, c.ruleSet, func(r *rig, arrived func(bool) int) {
			dice := rand.New(rand.NewPCG(5, 5))
			for i := range c.tickets {
				r.add(fmt.Sprint(i), c.draw(dice)...)
				arrived(i == c.tickets-1)
			}
			if r.Len() > c.left {
				r.t.Errorf("%d of %d tickets are left, want at most %d", r.Len(), c.tickets, c.left)
			}
		})
	}
}
