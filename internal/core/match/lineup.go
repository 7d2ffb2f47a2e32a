package match

import (
	"math/bits"
	"slices"

	"github.com/berth/berth/internal/core/flexmatch"
)

// teamSet is a set of team indexes.
type teamSet [(flexmatch.MaxMatchPlayers + 63) / 64]uint64

func setOfTeams(teams []int) (set teamSet) {
	for _, team := range teams {
		set.add(team)
	}
	return set
}

func (s *teamSet) add(team int)      { s[team/64] |= 1 << (team % 64) }
func (s *teamSet) has(team int) bool { return s[team/64]&(1<<(team%64)) != 0 }

func (s *teamSet) addAll(other teamSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

func (s *teamSet) len() (teams int) {
	for _, word := range s {
		teams += bits.OnesCount64(word)
	}
	return teams
}

// lineup is parties in teams: a match, or a part of one. It may break any rule.
type lineup struct {
	limits []flexmatch.Team
	teams  [][]*party
	sizes  []int
	// regions are those in all of which the latency rules must hold. If there are none, any one region will do.
	regions []*symbol
	// changed tells the judge that what it has worked out is stale.
	changed bool
}

func newLineup(teams int) *lineup {
	return &lineup{teams: make([][]*party, teams), sizes: make([]int, teams)}
}

func (l *lineup) reset(limits []flexmatch.Team, regions []*symbol) {
	for team, parties := range l.teams {
		clear(parties)
		l.teams[team], l.sizes[team] = parties[:0], 0
	}
	l.limits, l.regions, l.changed = limits, regions, true
}

func (l *lineup) add(p *party, team int) {
	l.teams[team] = append(l.teams[team], p)
	l.sizes[team] += p.size
	l.changed = true
}

func (l *lineup) remove(p *party, team int) {
	parties := l.teams[team]
	last := len(parties) - 1
	if parties[last] != p {
		parties[slices.Index(parties, p)] = parties[last]
	}
	parties[last] = nil
	l.teams[team] = parties[:last]
	l.sizes[team] -= p.size
	l.changed = true
}

func (l *lineup) free(team int) int { return max(0, l.limits[team].Max-l.sizes[team]) }

func (l *lineup) freeIn(teams []int) (seats int) {
	for _, team := range teams {
		seats += l.free(team)
	}
	return seats
}

// parties yields every party of every team.
func (l *lineup) parties(yield func(*party) bool) {
	for _, parties := range l.teams {
		for _, p := range parties {
			if !yield(p) {
				return
			}
		}
	}
}
