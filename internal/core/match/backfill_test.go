package match_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth/berth/internal/core/match"
)

var red, blue = who{team: "red"}, who{team: "blue"}

func TestBackfillPriority(t *testing.T) {
	for _, c := range []struct{ priority, order, want string }{
		{"high", "ax", "x: a"},
		{"normal", "xa", "x: a"},
		{"normal", "ax", "a b"},
		{"low", "xa", "a b"},
	} {
		t.Run(c.priority+" "+c.order, func(t *testing.T) {
			r := newRig(t, ruleSet{teams: versus(1, 1), algorithm: fmt.Sprintf(`"backfillPriority": %q`, c.priority)})
			for _, id := range c.order {
				if id == 'a' {
					r.add("a", who{})
					continue
				}
				r.backfill("x", match.Backfill{Seats: 1}, red)
				if c.order == "xa" {
					r.expect()
				}
			}
			r.add("b", who{})
			r.expect(c.want)
		})
	}
}

func TestLowPriorityBackfillTakesWhoIsLeft(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(1, 1), algorithm: `"backfillPriority": "low"`})
	r.backfill("x", match.Backfill{Seats: 1}, red)
	r.expect()
	r.addAll("abc", who{})
	r.expect("a b", "x: c")
}

func TestBackfillTakesAllWhoFitAndEvensTheTeams(t *testing.T) {
	r := newRig(t, ruleSet{teams: versus(5, 5)})
	r.addAll("abcdef", who{})
	r.backfill("x", match.Backfill{Seats: 4, Barred: []string{"b/0"}}, red, red, red, blue)
	if sizes := r.sizesOf(r.expect("x: a c d e")[0]); !slices.Equal(sizes, []int{1, 3}) {
		t.Errorf("the teams get %v newcomers", sizes)
	}
}

func TestBackfillFillsATeamBelowItsMinimumFirst(t *testing.T) {
	r := newRig(t, ruleSet{teams: list(team("red", 0, 4), team("blue", 3, 4))})
	r.backfill("x", match.Backfill{Seats: 9}, blue, blue)
	r.add("a", who{})
	if entry := r.expect("x: a")[0].Entries[0]; entry.Team != 1 {
		t.Errorf("the newcomer joins team %d", entry.Team)
	}
}

func TestEveryBackfillIsServedInOrder(t *testing.T) {
	for _, priority := range []string{"high", "normal", "low"} {
		withAndWithoutReserve(t, ruleSet{teams: versus(100, 100), rules: sameMode, algorithm: fmt.Sprintf(`"backfillPriority": %q`, priority)}, func(r *rig) {
			var want []string
			for i := range 150 {
				r.backfill(fmt.Sprint("x", i), match.Backfill{Seats: 1}, red)
				want = append(want, fmt.Sprintf("x%d: %[1]d", i))
			}
			r.expect()
			for i := range 150 {
				r.add(fmt.Sprint(i), who{})
			}
			r.expect(want...)
		})
	}
}

func TestArrivalFindsTheOneBackfillThatFits(t *testing.T) {
	for name, rule := range map[string]string{"indexed": near, "by team means": fair} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutReserve(t, ruleSet{teams: versus(2, 2), rules: rule}, func(r *rig) {
				for i := range 2000 {
					skill := float64(i) * 1000
					r.backfill(fmt.Sprint("x", i), match.Backfill{Seats: 1}, who{team: "red", skill: skill}, who{team: "red", skill: skill}, who{team: "blue", skill: skill})
				}
				r.expect()
				r.add("a", skill(1_500_010))
				r.expect("x1500: a")
			})
		})
	}
}
