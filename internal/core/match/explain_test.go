package match_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/match"
)

func (r *rig) expectBlocks(id string, want ...string) {
	r.t.Helper()
	explanation, ok := r.Explain(id, r.now)
	var got []string
	for _, block := range explanation.Blocks {
		got = append(got, block.Rule+": "+block.Detail)
	}
	if !ok || !slices.Equal(got, want) {
		r.t.Errorf("%s is blocked by\n%#q, want\n%#q", id, got, want)
	}
}

func TestExplainNamesTheRulesWithTheirValues(t *testing.T) {
	duel := func(rules ...string) ruleSet { return ruleSet{teams: versus(1, 1), rules: list(rules...)} }
	for name, c := range map[string]struct {
		ruleSet
		players []who
		want    []string
	}{
		"nothing": {duel(near), []who{{}, {}}, nil},
		"too few": {ruleSet{teams: versus(2, 5), rules: list(fair, sameSize)}, []who{{}, skill(900), {}}, []string{"(team sizes): a match needs 4 players and has 3; 1 more must come"}},
		"nearest": {duel(near), []who{skill(1500), skill(100), skill(1900), skill(2500)}, []string{`near: "skill" ranges from 1500 to 1900, which is 400 apart; at most 100 is allowed`}},
		"two rules": {duel(fair, sameMode), []who{{mode: "duel"}, {mode: "raid", skill: 50}}, []string{
			`fair: the average "skill" of team "red" is 0, which is 25 from the average "skill" of the match, 25; the distance must be at most 10`,
			`mode: a player's "mode" is "duel" for one and "raid" for another; all must be alike`,
		}},
		"slow and alone": {duel(fast), []who{{pings: numbers{"eu": 180, "us": 140}}}, []string{
			"(team sizes): a match needs 2 players and has 1; 1 more must come",
			`fast: in the best region, "us", a latency is 140 ms; at most 100 is allowed`,
		}},
		"no common region": {duel(fast), []who{{pings: numbers{"eu": 1}}, {pings: numbers{"us": 1}}}, []string{`fast: in the best region, "eu", a player has no latency; all must have measured it`}},
		"no common tag":    {duel(sharedTag), []who{tagged("x"), tagged("y")}, []string{`shared: the lists of "tags" have 0 strings in common; the count must be at least 1`}},
		"no healer": {
			duel(contains("healer", "flatten(TAGS)", `"minCount": 1`)), []who{{}, {}},
			[]string{`healer: "healer" is in the "tags" of 0 players; the count must be at least 1`},
		},
		"no monster": {
			ruleSet{teams: huntersAndMonster, rules: monsterRoles}, party(6, who{}),
			[]string{`monster: a player's "level" in team "monster" is 0; it must equal 1`},
		},
		"blocked": {duel(blockList), []who{tagged("1/0"), {}}, []string{`blocks: a player's "tags" shares 1 string with a player's id; the count must be 0`}},
		"ids stay secret": {
			duel(`{"name": "foes", "type": "comparison", "operation": "!=", "measurements": "flatten(TAGS)", "referenceValue": "flatten(teams[*].players[playerId])"}`),
			[]who{tagged("1/0"), {}}, []string{`foes: a player's "tags" is some player's id; it must differ from a player's id`},
		},
		"compound": {
			duel(near, sameMode, `{"name": "either", "type": "compound", "statement": "or(near, not(mode))"}`), []who{{}, skill(101)},
			[]string{`either: the statement is false because "near" fails ("skill" ranges from 0 to 101, which is 101 apart; at most 100 is allowed), "mode" holds`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.ruleSet)
			for i, player := range c.players {
				r.add(fmt.Sprint(i), player)
			}
			r.expectBlocks("0", c.want...)
		})
	}
}

func TestExplainTellsOfPartiesThatDoNotPack(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(3, 3)})
	for _, id := range []string{"a", "b", "c"} {
		r.add(id, who{}, who{})
	}
	r.expectBlocks("a", `(team sizes): the waiting parties do not fit the teams: team "red" gets 2 players and must have 3`)
}

func TestExplainTellsOfAgesAndExpansions(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(1, 1), rules: near, expansions: expansion("rules[near].maxDistance", 10, 300, 60, 900)})
	r.add("a", skill(0))
	r.wait(12)
	r.add("b", skill(200))
	r.wait(3)
	r.expectBlocks("a", `near: "skill" ranges from 0 to 200, which is 200 apart; at most 100 is allowed; `+
		"an expansion does not apply yet, because the newest ticket of the match has waited only 3s")
	got, _ := r.Explain("a", r.tickets["a"].CreatedAt.Add(15*time.Second))
	got.Blocks = nil
	if want := (match.Explanation{Age: 15 * time.Second, Stage: 1, Tickets: 1, Players: 1, Next: &r.rules.Stages[2], NextIn: 45 * time.Second}); !reflect.DeepEqual(got, want) {
		t.Errorf("the explanation is %+v, want %+v", got, want)
	}
	if _, ok := r.Explain("unknown", r.now); ok {
		t.Error("an unknown ticket is explained")
	}
}

func TestExplainABackfill(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(2, 2), rules: fast})
	r.backfill("x", match.Backfill{Seats: 2, Regions: []string{"eu"}, Barred: []string{"a/0"}}, red, blue)
	r.expectBlocks("x", "(team sizes): nobody is waiting for the 2 free seats")
	r.add("a", who{pings: numbers{"eu": 1}})
	r.expectBlocks("x", "(team sizes): those who wait are barred from the match, or are seated in it already")
	r.add("b", party(2, who{pings: numbers{"eu": 1}})...)
	r.expectBlocks("x", "(team sizes): no waiting party is small enough for a team's part of the 2 free seats")
	r.add("c", who{pings: numbers{"eu": 130, "us": 1}})
	r.expectBlocks("x", `fast: in the match's region, "eu", a latency is 130 ms; at most 100 is allowed`)
}

func TestExplainChangesNothing(t *testing.T) {
	run := func(explain bool) (all []match.Match) {
		r, dice := newRig(t, ruleSet{teams: versus(3, 3), rules: list(fair, contains("tank", "TAGS", `"maxCount": 1`))}), rand.New(rand.NewPCG(8, 8))
		for i := range 200 {
			r.add(fmt.Sprint(i), who{skill: 2000 * dice.Float64(), tags: []string{"tank", "dps", "dps"}[i%3:][:1]})
			if explain {
				r.Explain(fmt.Sprint(i), r.now)
			}
			all = append(all, r.settle()...)
		}
		return all
	}
	if with, without := run(true), run(false); len(with) < 20 || !reflect.DeepEqual(with, without) {
		t.Errorf("with Explain the matches are %v, and without %v", with, without)
	}
}
