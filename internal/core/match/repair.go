package match

import (
	"math"
	"math/bits"
	"slices"
)

// roll returns a number below n.
func (s *search) roll(n int) int {
	high, _ := bits.Mul64(s.dice.Uint64(), uint64(n))
	return int(high)
}

// badness is zero for a match of at least target players. Once it is above limit, it may be too low.
func (s *search) badness(target int, limit float64) float64 {
	misfit := float64(s.misfit(target))
	if misfit > limit {
		return misfit
	}
	return misfit + s.violation(s.lineup, s.plan.rules, finished, limit-misfit)
}

// rearrange tries to make the draft a match without changing who is in it.
func (s *search) rearrange(steps int) bool {
	return len(s.twins) > 1 && s.joined >= s.floor && s.witnesses > 0 && s.holds(s.lineup, s.plan.blind, finished) &&
		s.descend(s.floor, steps, s.betweenTeams)
}

// repair tries to make the draft a match of at least target players.
func (s *search) repair(target, steps int) bool { return s.descend(target, steps, s.anyChange) }

// change is up to two placements.
type change [2]placement

var noPlacement = placement{none, none}

// apply makes a change and returns the one that undoes it.
func (s *search) apply(c change) (undo change) {
	undo = change{noPlacement, noPlacement}
	for i, p := range c {
		if p.candidate != none {
			undo[1-i] = placement{p.candidate, s.candidates[p.candidate].team}
			s.place(p.candidate, p.team)
		}
	}
	return undo
}

// descend makes random changes and keeps those that are no worse. Now and then it keeps a worse one, to leave a dead end.
func (s *search) descend(target, steps int, propose func() (change, bool)) bool {
	if len(s.members) < s.pinned || s.pinned > 0 && s.candidates[0].team == none {
		return false
	}
	current, stuck := s.badness(target, math.Inf(1)), 0
	for misses := 4 * steps; current > 0 && steps > 0 && misses > 0 && s.inTime(); {
		s.work += costMove
		c, ok := propose()
		if !ok {
			misses--
			continue
		}
		limit, before := current, s.joined
		if stuck > 8+2*len(s.members) {
			limit += 1 + current/2
		}
		undo := s.apply(c)
		steps, stuck = steps-1, stuck+1
		// A ticket is dropped only for a gain.
		next := s.badness(target, limit)
		if next > limit || next == current && s.joined < before && c[1] == noPlacement {
			s.apply(undo)
			continue
		}
		if next != current {
			stuck = 0
		}
		current = next
	}
	if current == 0 {
		s.keep()
	}
	return current == 0
}

// betweenTeams proposes that a member changes teams, or that two swap.
func (s *search) betweenTeams() (change, bool) {
	if len(s.members) == 0 {
		return change{}, false
	}
	a, b := s.anyMember(), s.anyMember()
	first, second := &s.candidates[a], &s.candidates[b]
	if s.roll(4) == 0 {
		team := s.anyTeam(first)
		return change{{a, team}, noPlacement}, team != first.team && s.lineup.free(team) > 0 && !s.isClosed(first.closed, team)
	}
	return change{{a, second.team}, {b, first.team}}, first.team != second.team && !s.isClosed(first.closed, second.team) && !s.isClosed(second.closed, first.team)
}

// anyChange also proposes that a member leaves, that another candidate joins, or both.
func (s *search) anyChange() (change, bool) {
	kind := s.roll(10)
	if kind < 3 && len(s.twins) > 1 {
		return s.betweenTeams()
	}
	// The lower of two rolls favours the preferred candidates.
	in := min(s.roll(len(s.candidates)), s.roll(len(s.candidates)))
	joiner := &s.candidates[in]
	if len(s.members) == s.pinned || kind < 5 && s.joined < s.room {
		team := s.anyTeam(joiner)
		return change{{in, team}, noPlacement}, joiner.team == none && s.lineup.free(team) > 0 && !s.isClosed(joiner.closed, team)
	}
	out := s.anyMember()
	if kind == 9 {
		return change{{out, none}, noPlacement}, out >= s.pinned && s.joined-s.candidates[out].size >= s.floor-1
	}
	team := s.candidates[out].team
	return change{{out, none}, {in, team}}, out >= s.pinned && joiner.team == none && !s.isClosed(joiner.closed, team)
}

func (s *search) anyMember() int { return s.members[s.roll(len(s.members))] }

// anyTeam returns the neediest team as often as a random one.
func (s *search) anyTeam(c *candidate) int {
	if s.roll(2) == 0 {
		if team := s.neediest(c, &teamSet{}); team != none {
			return team
		}
	}
	return s.roll(len(s.twins))
}

// improve makes the best match larger, then trades its members for preferred candidates.
func (s *search) improve() {
	if s.bestPlayers == 0 {
		return
	}
	s.deadline = max(s.deadline, s.work+polishWork/2)
	s.restoreBest()
	for grown := true; grown; {
		grown = s.bestPlayers < s.ceiling && s.grow()
	}
	s.restoreBest()
	s.favourPreferred()
}

func (s *search) grow() bool {
	for i := 0; i < len(s.candidates) && s.bestPlayers < s.ceiling && s.inTime(); i++ {
		if s.candidates[i].team == none {
			s.addValidly(i)
		}
	}
	if s.bestPlayers >= s.ceiling {
		return false
	}
	if s.anchor.lead() != nil && len(s.plan.spreads) > 0 {
		order := s.inOrder()
		s.sortForPacking(order)
		if s.fill(order); s.keepIfValid() {
			return true
		}
		s.restoreBest()
	}
	// Rules on team sizes may take more players only if each team gets one.
	for i, wanted := 0, len(s.twins); i < len(s.candidates) && wanted > 0; i++ {
		if s.candidates[i].team == none && s.inTime() && s.seat(i) {
			wanted--
		}
	}
	return s.repair(s.bestPlayers+1, s.quickSteps())
}

// favourPreferred undoes the replacements that a repair made without need.
func (s *search) favourPreferred() {
	steps := 2 * s.quickSteps()
	slices.Sort(s.members)
	s.order = append(s.order[:0], s.members...)
	for in := s.pinned; in < len(s.candidates) && steps > 0 && s.inTime(); in++ {
		joiner := &s.candidates[in]
		for k := len(s.order) - 1; k >= 0 && s.order[k] > in && joiner.team == none; k-- {
			out := s.order[k]
			team := s.candidates[out].team
			if s.work++; team == none || s.candidates[out].size > joiner.size || s.isClosed(joiner.closed, team) || !s.inTime() {
				continue
			}
			steps--
			if undo := s.apply(change{{out, none}, {in, team}}); !s.valid() {
				s.apply(undo)
			}
		}
	}
	s.keep()
}
