package match

import "slices"

// draft is the match that a search is working on.
type draft struct {
	lineup *lineup
	// candidates are in order of preference. The first pinned ones are in every match.
	candidates []candidate
	pinned     int
	// members are the candidates who are in a team.
	members []int
	// joined counts their players, which must be from floor to room. Seated players do not count.
	joined, floor, room int
	// witnesses counts the tickets whose age gives the match its stage. A match needs one.
	witnesses int
	// overfull is set if more players are seated in a team than it takes.
	overfull bool

	// best is the largest valid draft so far.
	best        []placement
	bestPlayers int
}

type candidate struct {
	*ticket
	team    int
	closed  uint64
	witness bool
	scores  []float64
}

type placement struct{ candidate, team int }

func (d *draft) clearDraft() {
	clear(d.candidates)
	d.lineup.reset(nil, nil)
	*d = draft{lineup: d.lineup, candidates: d.candidates[:0], members: d.members[:0], best: d.best[:0]}
}

// place puts a candidate in a team, or in none.
func (s *search) place(i, team int) {
	c := &s.candidates[i]
	if c.team == team {
		return
	}
	s.work += costMove
	change := 0
	if c.team == none {
		s.members, change = append(s.members, i), 1
	} else {
		s.lineup.remove(&c.party, c.team)
	}
	if c.team = team; team != none {
		s.lineup.add(&c.party, team)
	} else {
		last := len(s.members) - 1
		if s.members[last] != i {
			s.members[slices.Index(s.members, i)] = s.members[last]
			s.work += last / 4
		}
		s.members, change = s.members[:last], -1
	}
	if s.joined += change * c.size; c.witness {
		s.witnesses += change
	}
}

func (s *search) emptyDraft() {
	for len(s.members) > 0 {
		s.place(s.members[len(s.members)-1], none)
	}
}

// accepts reports whether a team is open to a candidate and has room for them.
func (s *search) accepts(team int, c *candidate) bool {
	return s.lineup.free(team) >= c.size && !s.isClosed(c.closed, team)
}

// misfit counts the players by whom the draft misses its team sizes and a target, and one for a missing witness.
func (s *search) misfit(target int) int {
	short, over := 0, 0
	for team, size := range s.lineup.sizes {
		limit := &s.plan.limits[team]
		short += max(0, limit.Min-size)
		// Seated parties stand first in a team, so this finds a newcomer if there is one.
		if parties := s.lineup.teams[team]; size > limit.Max && !parties[len(parties)-1].seated {
			over += size - limit.Max
		}
	}
	s.work += costCall + len(s.twins)
	return max(short, target-s.joined) + max(over, s.joined-s.room) + max(0, 1-s.witnesses)
}

func (s *search) valid() bool {
	return s.misfit(s.floor) == 0 && s.holds(s.lineup, s.plan.rules, finished)
}

// hopeful reports whether more players could make some rules hold.
func (s *search) hopeful(rules []*rule) bool {
	return len(rules) == 0 || s.holds(s.lineup, rules, partial)
}

// withinSpreads reports whether a candidate is near enough to all members.
func (s *search) withinSpreads(c *candidate) bool {
	for _, spread := range s.plan.spreads {
		window := spread.around(c.span(spread.column))
		s.work += costCall + len(s.members)
		for _, member := range s.members {
			if !window.has(s.candidates[member].numbers[spread.column]) {
				return false
			}
		}
	}
	return true
}

// keepIfValid makes the draft the best one if it is a larger match.
func (s *search) keepIfValid() bool {
	if s.joined <= s.bestPlayers || !s.valid() {
		return false
	}
	s.keep()
	return true
}

func (s *search) keep() {
	s.best, s.bestPlayers = s.best[:0], s.joined
	for _, member := range s.members {
		s.best = append(s.best, placement{member, s.candidates[member].team})
	}
	s.work += len(s.best)
}

func (s *search) restoreBest() {
	if len(s.best) == len(s.members) && !slices.ContainsFunc(s.best, func(p placement) bool { return s.candidates[p.candidate].team != p.team }) {
		return
	}
	s.emptyDraft()
	for _, p := range s.best {
		s.place(p.candidate, p.team)
	}
}
