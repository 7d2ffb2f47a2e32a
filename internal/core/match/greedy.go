package match

import (
	"cmp"
	"math"
	"slices"
)

// takeOldest draws tickets from the lane, oldest first, only until the draft is full. It reports whether that gave a full match.
// In a crowded pool it nearly always does, and spares the search its sample.
func (s *search) takeOldest() bool {
	if s.pinned > 0 {
		s.seat(0)
	}
	s.lane.open(&s.cursor)
	for left := 2 * s.sampleSize(); left > 0 && s.joined < s.room && s.inTime(); left-- {
		t, ok := s.next()
		if !ok {
			break
		}
		if s.consider(t) {
			s.seat(len(s.candidates) - 1)
		}
	}
	return s.joined == s.room && (s.keepIfValid() || s.rearrange(s.quickSteps()))
}

// fill makes a new draft of the candidates, in an order, leaving out each who would break a rule beyond repair.
func (s *search) fill(order []int) {
	s.emptyDraft()
	if s.pinned > 0 {
		s.seat(0)
	}
	for _, i := range order {
		if s.witnesses > 0 || !s.inTime() {
			break
		}
		if s.candidates[i].witness {
			s.seat(i)
		}
	}
	// If the rules are too costly to ask after each ticket, the rest are dealt unasked.
	halfway := s.work + (s.deadline-s.work)/2
	for _, i := range order {
		switch {
		case s.joined >= s.room:
			return
		case s.candidates[i].team != none:
		case s.work < halfway:
			s.seat(i)
		default:
			s.deal(i)
		}
	}
}

// seat puts a candidate in the neediest team in which they break no rule beyond repair, if there is one.
func (s *search) seat(i int) bool {
	c := &s.candidates[i]
	if s.joined+c.size > s.room || !s.withinSpreads(c) {
		return false
	}
	var refused teamSet
	for team := s.neediest(c, &refused); team != none; team = s.neediest(c, &refused) {
		wasEmpty := s.lineup.sizes[team] == 0
		s.place(i, team)
		anywhere := s.hopeful(s.plan.blind)
		if anywhere && s.hopeful(s.plan.byTeam) {
			return true
		}
		if s.place(i, none); !anywhere || !s.inTime() {
			break
		}
		for other, twin := range s.twins {
			if other == team || wasEmpty && twin == s.twins[team] && s.lineup.sizes[other] == 0 {
				refused.add(other)
			}
		}
	}
	return false
}

// deal puts a candidate in the neediest team that has room, without asking the rules.
func (s *search) deal(i int) bool {
	c := &s.candidates[i]
	if s.joined+c.size <= s.room {
		s.place(i, s.neediest(c, &teamSet{}))
	}
	return c.team != none
}

// neediest returns the smallest team that accepts a candidate, first among those below their minimum.
func (s *search) neediest(c *candidate, refused *teamSet) int {
	best, lowest := none, math.MaxInt
	for team, size := range s.lineup.sizes {
		if size >= s.plan.stage.teams[team].Min {
			size += math.MaxInt16
		}
		if size < lowest && s.accepts(team, c) && !refused.has(team) {
			best, lowest = team, size
		}
	}
	s.work += costCall + len(s.twins)
	return best
}

// inOrder lists the candidates who are not pinned. The list lasts until the next call.
func (s *search) inOrder() []int {
	s.order = s.order[:0]
	for i := s.pinned; i < len(s.candidates); i++ {
		s.order = append(s.order, i)
	}
	return s.order
}

// attempt fills a draft and repairs it. The first goes by preference, the second by what packs best, and the others by chance.
func (s *search) attempt(number, steps int) {
	order := s.inOrder()
	switch number {
	case 0:
	case 1:
		s.sortForPacking(order)
	default:
		for i := range order {
			other := s.roll(i + 1)
			order[i], order[other] = order[other], order[i]
		}
	}
	s.fill(order)
	if found := s.keepIfValid() || s.rearrange(steps/2) || s.repair(s.floor, steps); !found && number == 0 && s.pinned == 0 {
		s.joinAlone()
	}
}

// sortForPacking puts first those who are where most candidates are, or if no spread says where that is, the large parties.
func (s *search) sortForPacking(order []int) {
	offCentre := func(i int) (distance float64) {
		for k, spread := range s.plan.spreads {
			distance = max(distance, math.Abs(s.candidates[i].numbers[spread.column]-s.centres[k])/(spread.width+1))
		}
		return distance
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(offCentre(a), offCentre(b)), s.candidates[b].size-s.candidates[a].size, a-b)
	})
	s.work += (1 + 2*len(s.plan.spreads)) * sortCost(len(order))
}

// joinAlone looks for one ticket that a backfill can take by itself.
func (s *search) joinAlone() {
	s.emptyDraft()
	for i := 0; i < len(s.candidates) && s.bestPlayers == 0; i++ {
		s.addValidly(i)
	}
}

// addValidly adds a candidate if that gives a larger match.
func (s *search) addValidly(i int) bool {
	c := &s.candidates[i]
	if s.joined+c.size > s.room || !s.withinSpreads(c) {
		return false
	}
	var refused teamSet
	for team := s.neediest(c, &refused); team != none && s.inTime(); team = s.neediest(c, &refused) {
		if s.place(i, team); s.keepIfValid() {
			return true
		}
		s.place(i, none)
		refused.add(team)
	}
	return false
}
