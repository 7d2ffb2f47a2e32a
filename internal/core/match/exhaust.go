package match

import "slices"

// backtracking tries every set of candidates, preferred ones first, and for each set every way to put it in teams.
// While a set is being chosen its members all stand in the first team, and only the team-blind rules are asked.
type backtracking struct {
	*search
	// visits is how many more steps it may take.
	visits int
	// chosen is the set that is being put in teams, large parties first.
	chosen []int
}

// exhaust reports whether it has tried everything that could give a larger match than the best.
func (s *search) exhaust(visits int) bool {
	b := backtracking{search: s, visits: visits, chosen: s.order}
	s.emptyDraft()
	left := 0
	for i := s.pinned; i < len(s.candidates); i++ {
		left += s.candidates[i].size
	}
	if s.pinned > 0 {
		s.place(0, 0)
	}
	b.choose(s.pinned, left)
	s.order = b.chosen
	return s.bestPlayers >= s.ceiling || b.visits > 0
}

func (b *backtracking) visit() bool {
	if b.visits--; !b.inTime() {
		b.visits = 0
	}
	return b.visits > 0
}

func (b *backtracking) wanted() int { return max(b.floor, b.bestPlayers+1) }

// choose extends the set with candidates from next on, who have left players in all.
func (b *backtracking) choose(next, left int) {
	for i := next; i < len(b.candidates) && b.joined < b.ceiling && b.wanted() <= min(b.joined+left, b.ceiling) && b.visits > 0; i++ {
		c := &b.candidates[i]
		left -= c.size
		if b.work++; b.joined+c.size > b.room || !b.withinSpreads(c) || !b.visit() {
			continue
		}
		if b.place(i, 0); b.hopeful(b.plan.blind) {
			b.choose(i+1, left)
		}
		b.place(i, none)
	}
	if b.joined < b.wanted() || b.witnesses == 0 || b.visits <= 0 || !b.holds(b.lineup, b.plan.blind, finished) {
		return
	}
	players := b.joined
	b.chosen = append(b.chosen[:0], b.members...)
	slices.SortStableFunc(b.chosen, func(x, y int) int { return b.candidates[y].size - b.candidates[x].size })
	b.emptyDraft()
	b.assign(0, players)
	slices.Sort(b.chosen)
	b.work += sortCost(len(b.chosen))
	for _, i := range b.chosen {
		b.place(i, 0)
	}
}

// assign puts the chosen from next on, who have left players in all, in teams. It takes them out again before it returns.
func (b *backtracking) assign(next, left int) (found bool) {
	if next == len(b.chosen) {
		return b.keepIfValid()
	}
	i := b.chosen[next]
	c := &b.candidates[i]
	var tried, emptyTwins teamSet
	for team := b.neediest(c, &tried); team != none && !found; team = b.neediest(c, &tried) {
		tried.add(team)
		if b.lineup.sizes[team] == 0 {
			if emptyTwins.has(b.twins[team]) {
				continue
			}
			emptyTwins.add(b.twins[team])
		}
		if !b.visit() {
			break
		}
		b.place(i, team)
		found = b.shortage() <= left-c.size && (left == c.size || b.hopeful(b.plan.byTeam)) && b.assign(next+1, left-c.size)
		b.place(i, none)
	}
	return found
}

// shortage returns how many players the teams lack for their minimums.
func (s *search) shortage() (players int) {
	for team, size := range s.lineup.sizes {
		players += max(0, s.plan.limits[team].Min-size)
	}
	s.work += len(s.twins)
	return players
}
