package match

import (
	"slices"

	"github.com/berth/berth/internal/core/flexmatch"
)

// stage is a compiled stage.
type stage struct {
	number  int
	teams   []flexmatch.Team
	binding []*rule
	// plans are for new matches. A match is valid if and only if it satisfies one of them. So it is with backfillPlans.
	plans, backfillPlans []*plan
}

// plan is one way to satisfy a stage: each "or" of its compounds is settled for one operand, as far as there are few enough ways.
type plan struct {
	stage *stage
	// limits are the team sizes. A backfill has no minimum.
	limits []flexmatch.Team
	// fewest and most bound the players of a new match.
	fewest, most int

	rules []*rule
	// blind and byTeam divide the rules by whether it matters who is in which team.
	blind, byTeam []*rule
	// solitary are those that can close a team to a ticket whoever else plays.
	solitary []*rule

	needs
	// indexes are those in which all partners of a ticket lie together.
	indexes []*index
}

// maxPlans bounds the plans of a stage.
const maxPlans = 8

func newStage(number int, teams []flexmatch.Team, rules []*rule, maxPlayers int) *stage {
	s := &stage{number: number, teams: teams}
	for _, r := range rules {
		if r.Binding {
			s.binding = append(s.binding, r)
		}
	}
	open := slices.Clone(teams)
	for i := range open {
		open[i].Min = 0
	}
	for _, way := range waysToHold(s.binding) {
		p := newPlan(s, teams, way)
		if p.needs = deriveNeeds(p, false); maxPlayers > 0 {
			p.most = min(p.most, maxPlayers)
		}
		s.plans = append(s.plans, p)
		p = newPlan(s, open, way)
		p.needs = deriveNeeds(p, true)
		s.backfillPlans = append(s.backfillPlans, p)
	}
	return s
}

func (s *stage) plansFor(t *ticket) []*plan {
	if t.backfill != nil {
		return s.backfillPlans
	}
	return s.plans
}

// waysToHold returns lists of rules such that all the given rules hold just if those of one list do.
func waysToHold(rules []*rule) [][]*rule {
	ways := [][]*rule{conjuncts(nil, rules, map[*rule]bool{})}
	for w := 0; w < len(ways); {
		way := ways[w]
		at := slices.IndexFunc(way, func(r *rule) bool { return r.logic == flexmatch.Or && len(ways)+len(r.operands)-1 <= maxPlans })
		if at < 0 {
			w++
			continue
		}
		var branches [][]*rule
		for _, operand := range way[at].operands {
			branches = append(branches, conjuncts(nil, slices.Concat(way[:at], []*rule{operand}, way[at+1:]), map[*rule]bool{}))
		}
		ways = slices.Replace(ways, w, w+1, branches...)
	}
	return ways
}

// conjuncts appends some rules once each, with every "and" replaced by its operands.
func conjuncts(list, rules []*rule, seen map[*rule]bool) []*rule {
	for _, r := range rules {
		if seen[r] {
			continue
		}
		if seen[r] = true; r.logic == flexmatch.And {
			list = conjuncts(list, r.operands, seen)
		} else {
			list = append(list, r)
		}
	}
	return list
}

func newPlan(s *stage, limits []flexmatch.Team, rules []*rule) *plan {
	p := &plan{stage: s, limits: limits, rules: rules}
	for _, team := range limits {
		p.fewest, p.most = p.fewest+team.Min, p.most+team.Max
	}
	p.fewest = max(1, p.fewest)
	for _, r := range rules {
		if r.teamBlind {
			p.blind = append(p.blind, r)
		} else {
			p.byTeam = append(p.byTeam, r)
		}
		if r.isSolitary() {
			p.solitary = append(p.solitary, r)
		}
	}
	return p
}

// isSolitary reports whether one ticket alone is likely to be able to break a rule beyond repair.
func (r *rule) isSolitary() bool {
	if r.logic == flexmatch.Or {
		return !r.regional
	}
	if r.Min > 0 && (r.Operation == flexmatch.Intersection || r.Operation == flexmatch.ReferenceIntersectionCount) {
		return true
	}
	return r.reference != nil && r.reference.path == nil &&
		slices.ContainsFunc(r.measurements, func(m *expr) bool { return !m.mayRise || !m.mayFall })
}
