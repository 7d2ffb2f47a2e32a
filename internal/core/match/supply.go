package match

import (
	"cmp"
	"slices"
)

// promising reports whether counting leaves hope for a match among the candidates. If so it sets the ceiling and puts them in order.
func (s *search) promising() bool {
	s.ceiling, s.centres = s.room, s.centres[:0]
	for i, spread := range s.plan.spreads {
		if !s.narrowTo(spread, s.windows[i]) {
			return false
		}
	}
	players, witnessed := 0, s.witnesses > 0
	for i := range s.candidates {
		players, witnessed = players+s.candidates[i].size, witnessed || s.candidates[i].witness
	}
	if s.ceiling = min(s.ceiling, players); s.ceiling < s.floor || !witnessed || !s.teamsCanFill() || !s.demandsAreMet() {
		return false
	}
	s.sortCandidates()
	return true
}

// sortCandidates needs an empty draft, and forgets the best one.
func (s *search) sortCandidates() {
	slices.SortFunc(s.candidates[s.pinned:], func(a, b candidate) int { return preferred(&a, &b) })
	s.work += 2 * sortCost(len(s.candidates))
	s.best, s.bestPlayers = s.best[:0], 0
}

type point struct {
	position float64
	players  int
}

// narrowTo slides the width of a spread over the candidates, and drops those who are never in it with enough others.
func (s *search) narrowTo(spread spread, window interval) bool {
	s.points = s.points[:0]
	for i := range s.candidates {
		s.points = append(s.points, point{s.candidates[i].numbers[spread.column], s.candidates[i].size})
	}
	slices.SortFunc(s.points, func(a, b point) int { return cmp.Compare(a.position, b.position) })
	s.work += sortCost(len(s.points))
	// The anchor's numbers are within the width of a candidate just if that is in the window.
	useful, most, centre, players, end := nowhere, 0, 0.0, 0, 0
	for _, first := range s.points {
		reach := min(window.high, spread.around(interval{first.position, first.position}).high)
		for ; end < len(s.points) && s.points[end].position <= reach; end++ {
			players += s.points[end].players
		}
		if players >= s.floor {
			useful = useful.with(first.position).with(s.points[end-1].position)
		}
		if players > most {
			most, centre = players, (first.position+s.points[end-1].position)/2
		}
		if players -= first.players; s.pinned > 0 && first.position >= s.anchor.numbers[spread.column] {
			break
		}
	}
	s.ceiling, s.centres = min(s.ceiling, most), append(s.centres, centre)
	if most < s.floor {
		return false
	}
	s.candidates = slices.DeleteFunc(s.candidates, func(c candidate) bool { return c.ticket != s.anchor && !useful.has(c.numbers[spread.column]) })
	return true
}

// teamsCanFill reports whether each team on its own can be given a size that it allows.
func (s *search) teamsCanFill() bool {
	for team, limit := range s.plan.limits {
		if s.twins[team] != team || limit.Min == 0 {
			continue
		}
		// Bit n of reachable says that some parties have n players together.
		reachable, players := uint64(1), 0
		for i := range s.candidates {
			if c := &s.candidates[i]; s.accepts(team, c) {
				reachable, players = reachable|reachable<<c.size, players+c.size
			}
		}
		s.work += 2 * len(s.candidates)
		if players < limit.Min || limit.Max < 63 && reachable&(1<<(limit.Max+1)-1)>>limit.Min == 0 {
			return false
		}
	}
	return true
}

func (s *search) demandsAreMet() bool {
	for _, d := range s.plan.demands {
		count := func(p *party) {
			for _, list := range p.lists(d.column) {
				if s.work += 2 + len(list); slices.Contains(list, d.text) {
					d.holders--
				} else {
					d.others--
				}
			}
		}
		for p := range s.lineup.parties {
			count(p)
		}
		for i := 0; i < len(s.candidates) && max(d.holders, d.others) > 0; i++ {
			count(&s.candidates[i].party)
		}
		if max(d.holders, d.others) > 0 {
			return false
		}
	}
	return true
}
