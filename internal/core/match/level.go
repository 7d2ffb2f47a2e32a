package match

import "github.com/berth/berth/internal/core/flexmatch"

// levelling moves and swaps the members of a match for as long as that makes its teams more even and keeps it valid.
type levelling struct {
	*search
	// sums holds each team's total of the balanced attribute, and mean is that of all players.
	sums [flexmatch.MaxMatchPlayers]float64
	mean float64
}

// unevenness is lower for better teams. Its sizes count before its balance.
type unevenness struct {
	sizes   int
	balance float64
}

func (u unevenness) plus(other unevenness) unevenness {
	return unevenness{u.sizes + other.sizes, u.balance + other.balance}
}

func (u unevenness) below(other unevenness) bool {
	return u.sizes < other.sizes || u.sizes == other.sizes && u.balance < other.balance*(1-1e-6)-flexmatch.Tolerance
}

func (s *search) level() {
	if len(s.twins) == 1 || s.balance == none && s.isEven() {
		return
	}
	l, players := levelling{search: s}, 0
	for team, parties := range s.lineup.teams {
		for _, p := range parties {
			l.sums[team] += l.weigh(p)
		}
		l.mean, players = l.mean+l.sums[team], players+s.lineup.sizes[team]
	}
	l.mean /= float64(players)
	s.deadline = s.work + polishWork/2
	for improved := true; improved; {
		improved = false
		for _, member := range s.members {
			improved = s.inTime() && l.improveWith(member) || improved
		}
	}
}

// isEven reports whether no move can make the sizes of the teams more even.
func (s *search) isEven() bool {
	largest, smallestOpen := 0, flexmatch.MaxMatchPlayers
	for team, size := range s.lineup.sizes {
		if size < s.plan.stage.teams[team].Min {
			return false
		}
		if largest = max(largest, size); s.lineup.free(team) > 0 {
			smallestOpen = min(smallestOpen, size)
		}
	}
	return largest <= smallestOpen+1
}

func (l *levelling) weigh(p *party) float64 {
	if l.balance == none {
		return 0
	}
	return p.numbers[l.balance] * float64(p.size)
}

// ofTeam returns the unevenness that a team would have with some more players, whose attribute adds up to sum.
func (l *levelling) ofTeam(team, players int, sum float64) unevenness {
	size := l.lineup.sizes[team] + players
	short := max(0, l.plan.stage.teams[team].Min-size)
	u := unevenness{sizes: size*size + short*flexmatch.MaxMatchPlayers*flexmatch.MaxMatchPlayers}
	if size > 0 {
		off := (l.sums[team]+sum)/float64(size) - l.mean
		u.balance = off * off
	}
	return u
}

// improveWith makes the first move or swap of a member that helps.
func (l *levelling) improveWith(i int) bool {
	c := &l.candidates[i]
	for team := range l.twins {
		if l.try(change{{i, team}, noPlacement}, c.size, l.weigh(&c.party)) {
			return true
		}
	}
	for _, k := range l.members {
		other := &l.candidates[k]
		if !l.isClosed(other.closed, c.team) && l.try(change{{i, other.team}, {k, c.team}}, c.size-other.size, l.weigh(&c.party)-l.weigh(&other.party)) {
			return true
		}
	}
	return false
}

// try takes a change that on balance brings some players, and a sum of the attribute, to the team of its first placement.
func (l *levelling) try(c change, players int, sum float64) bool {
	mover := &l.candidates[c[0].candidate]
	from, to := mover.team, c[0].team
	l.work += costCall
	if from == to || players > l.lineup.free(to) || -players > l.lineup.free(from) || l.isClosed(mover.closed, to) {
		return false
	}
	before, after := l.ofTeam(from, 0, 0).plus(l.ofTeam(to, 0, 0)), l.ofTeam(from, -players, -sum).plus(l.ofTeam(to, players, sum))
	if !after.below(before) || !l.inTime() {
		return false
	}
	if undo := l.apply(c); !l.valid() {
		l.apply(undo)
		return false
	}
	l.sums[from], l.sums[to] = l.sums[from]-sum, l.sums[to]+sum
	return true
}
