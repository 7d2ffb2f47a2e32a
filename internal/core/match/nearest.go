package match

import (
	"cmp"
	"math"
)

// lenientPlan has the limits and rules of a stage and no needs, so that it turns no candidate away.
func (s *search) lenientPlan(stage *stage) *plan {
	strict := stage.plansFor(s.anchor)[0]
	p := newPlan(stage, strict.limits, stage.binding)
	p.most, p.solitary = strict.most, nil
	return p
}

// judgeAt puts the draft under the limits of another stage.
func (s *search) judgeAt(stage *stage) {
	s.plan = s.lenientPlan(stage)
	s.lineup.limits, s.lineup.changed = s.plan.limits, true
	if s.pinned > 0 {
		s.floor, s.room = s.plan.fewest, s.plan.most
	}
}

// approach makes the draft as near to a match as it can: first in its sizes, then in its rules. It disregards ages.
func (s *search) approach(stage *stage) {
	s.direct, s.deadline = lane{plan: s.lenientPlan(stage)}, s.work+quickWork/4
	s.enter(&s.direct)
	s.witnesses = 1
	s.gatherLeniently(stage)
	if s.pinned > 0 && !s.seat(0) && !s.deal(0) {
		s.place(0, 0)
		return
	}
	for _, add := range [...]func(int) bool{s.seat, s.deal} {
		halfway := s.work + (s.deadline-s.work)/2
		for i := 0; i < len(s.candidates) && s.misfit(s.floor) > 0 && s.work < halfway; i++ {
			if s.candidates[i].team == none {
				add(i)
			}
		}
	}
	for i := 0; i < len(s.candidates) && s.joined < s.floor; i++ {
		if s.candidates[i].team == none {
			s.deal(i)
		}
	}
	if len(s.candidates) > 0 {
		s.climb(40 * min(len(s.candidates), 25))
	}
}

// gatherLeniently takes the anchor's neighbours from every index, however far they are.
func (s *search) gatherLeniently(stage *stage) {
	var indexes []*index
	if s.anchor.lead() != nil {
		for _, p := range stage.plansFor(s.anchor) {
			for _, x := range p.indexes {
				indexes = appendNew(indexes, x)
			}
		}
	}
	each := s.room + 4
	for _, x := range appendNew(indexes, s.indexes[0]) {
		facets := []*symbol{nil}
		if x.faceted() {
			facets = s.facets(nil, x, s.anchor)
		}
		for _, facet := range facets[:min(len(facets), 4)] {
			section := s.section(x, &x.waiting, s.anchor, s.plan, facet)
			for _, shelf := range section.shelves {
				share := max(1, min(each, 3*each/len(section.shelves)))
				s.tickets = section.appendLowest(section.appendNeighbours(s.tickets[:0], shelf, s.anchor, share), shelf, share/2)
				s.takeLeniently(s.tickets)
				clear(s.tickets)
			}
		}
	}
}

func (s *search) takeLeniently(tickets []*ticket) {
	for _, t := range tickets {
		if b := s.anchor.backfill; t.seen != s.gathering && (b == nil || b.welcomes(t)) {
			t.seen, s.candidates = s.gathering, append(s.candidates, candidate{ticket: t, team: none})
		}
	}
}

// climb makes random changes and keeps those that are no worse.
func (s *search) climb(steps int) {
	measure := func(worstMisfit int) (int, float64) {
		misfit := s.misfit(s.floor)
		if misfit > worstMisfit {
			return misfit, 0
		}
		return misfit, s.violation(s.lineup, s.plan.rules, extent(misfit > 0), math.Inf(1))
	}
	misfit, violation := measure(math.MaxInt)
	s.keep()
	// The first of equally near drafts is described, so that the answer does not vary by chance.
	defer s.restoreBest()
	for ; steps > 0 && s.inTime() && (misfit > 0 || violation > 0); steps-- {
		c, ok := s.anyChange()
		if !ok {
			continue
		}
		undo := s.apply(c)
		nextMisfit, nextViolation := measure(misfit)
		switch order := cmp.Or(nextMisfit-misfit, compareNumber(nextViolation, violation)); {
		case order > 0:
			s.apply(undo)
		case order < 0:
			misfit, violation = nextMisfit, nextViolation
			s.keep()
		}
	}
}
