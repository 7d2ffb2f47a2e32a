package match

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match/agetree"
)

// search looks for the best match around one ticket, its anchor. It keeps its memory from one anchor to the next.
type search struct {
	*model
	now time.Duration

	anchor *ticket
	// hint is a ticket to consider even if no sample holds it.
	hint  *ticket
	views []viewpoint
	lanes []lane
	found proposal

	lane *lane
	plan *plan
	draft
	// windows has one for each spread of the plan, and centres has where most candidates are in it.
	windows []interval
	centres []float64
	// ceiling is the most players that the candidates can give a match.
	ceiling int
	// thorough is set while the reserve pays for a longer search, and choosy while it pays for a larger sample to sort.
	thorough, choosy bool
	// deadline is the count of work at which the search of the lane gives up.
	deadline int

	gathering uint64
	cursor    agetree.Cursor[*ticket]
	dice      rand.PCG
	tickets   []*ticket
	scores    []float64
	order     []int
	points    []point
	region    [1]*symbol
	direct    lane
}

// proposal is a valid match.
type proposal struct {
	stage  *stage
	region *symbol
	// members are in order of preference, after the anchor unless that is a backfill ticket.
	members []candidate
	players int
	// full is set if no more players fit.
	full bool
}

func newSearch(m *model) *search {
	return &search{model: m, draft: draft{lineup: newLineup(len(m.twins))}}
}

// start forgets the last anchor.
func (s *search) start(anchor *ticket, now time.Duration) {
	s.finish()
	s.anchor, s.now = anchor, now
	s.views = s.viewpoints(s.views[:0], anchor)
	s.dice.Seed(anchor.age.Serial, uint64(now))
}

// finish lets go of all tickets, so that those who leave the pool are not kept alive.
func (s *search) finish() {
	s.clearDraft()
	clear(s.found.members)
	clear(s.lanes)
	s.cursor.Reset(0, 0)
	s.found, s.lanes, s.scores = proposal{members: s.found.members[:0]}, s.lanes[:0], s.scores[:0]
	s.anchor, s.hint, s.choosy = nil, nil, false
}

// layLanes lists the lanes of the anchor at some stages.
func (s *search) layLanes(stages []*stage) {
	deadline := s.work + quickWork/2
	for _, stage := range stages {
		for _, p := range stage.plansFor(s.anchor) {
			if s.work < deadline && (p.fewest <= p.most || s.anchor.backfill != nil) {
				s.lanes = s.appendLanes(s.lanes, s.anchor, p)
			}
		}
	}
	if s.byHome && len(s.lanes) > 1 {
		sortByLatency(s.lanes, s.anchor)
	}
}

// sweep searches each lane within a share of some work, and keeps only the lanes that may hold more than it found.
func (s *search) sweep(work int, thorough bool) {
	end, open := s.work+work, s.lanes[:0]
	s.thorough = thorough
	for i := range s.lanes {
		l := &s.lanes[i]
		if s.outdone(l) {
			continue
		}
		// A quick search ends by itself, so it may take all that is left.
		if s.deadline = end; thorough {
			s.deadline = s.work + (end-s.work)/min(len(s.lanes)-i, 8)
		}
		if s.work >= end || !s.searchLane(l) {
			open = append(open, *l)
		}
	}
	clear(s.lanes[len(open):])
	s.lanes = open
}

// outdone reports whether a lane cannot improve on the match that was found.
func (s *search) outdone(l *lane) bool {
	found := &s.found
	switch {
	case found.players == 0:
		return false
	case l.weight < found.players, s.anchor.backfill == nil && l.plan.most < found.players:
		return true
	case s.byHome && l.region != found.region:
		return s.anchor.backfill == nil
	case s.sorts() || !found.full || l.plan.most > found.stage.plans[0].most:
		return false
	}
	partners := found.partners(s.anchor)
	if len(partners) == 0 {
		return true
	}
	l.open(&s.cursor)
	oldest, ok := s.next()
	if ok && oldest == s.anchor {
		oldest, ok = s.next()
	}
	return !ok || !oldest.age.Before(partners[0].age)
}

func (p *proposal) partners(anchor *ticket) []candidate {
	if anchor.backfill != nil {
		return p.members
	}
	return p.members[1:]
}

func (s *search) next() (*ticket, bool) {
	s.work += costTree
	return s.cursor.Next()
}

// searchLane reports whether more work in the lane would be in vain.
func (s *search) searchLane(l *lane) (settled bool) {
	if !s.enter(l) || !s.anchorFits() {
		return true
	}
	if !s.thorough && !s.sorts() && l.weight > s.sampleSize() && s.takeOldest() {
		s.propose()
		return true
	}
	complete := s.gather()
	if !s.promising() {
		return complete
	}
	exhausted := s.solve()
	s.propose()
	return s.bestPlayers == s.room || exhausted && complete
}

// enter starts an empty draft in a lane, and reports whether that has room for anybody.
func (s *search) enter(l *lane) bool {
	s.clearDraft()
	s.lane, s.plan = l, l.plan
	s.gathering++
	s.anchor.seen = s.gathering
	s.work += costTicket + len(s.twins)
	s.windows = s.windows[:0]
	for _, spread := range s.plan.spreads {
		s.windows = append(s.windows, s.anchor.window(spread))
	}
	b := s.anchor.backfill
	if b == nil {
		var regions []*symbol
		if s.region[0] = l.region; l.region != nil {
			regions = s.region[:]
		}
		s.lineup.reset(s.plan.limits, regions)
		s.room, s.floor, s.pinned = s.plan.most, max(s.plan.fewest, s.found.players), 1
		s.addCandidate(s.anchor)
		return s.anchor.size <= s.room
	}
	s.lineup.reset(s.plan.limits, b.regions)
	for i := range b.seated {
		p := &b.seated[i]
		s.lineup.add(p, p.team)
		s.overfull = s.overfull || s.lineup.sizes[p.team] > s.plan.limits[p.team].Max
	}
	s.work += costMove * len(b.seated)
	for team := range s.twins {
		s.room += s.lineup.free(team)
	}
	s.room, s.floor = min(s.room, b.seats, flexmatch.MaxMatchPlayers-len(s.anchor.players)), max(1, s.found.players)
	if s.source.Algorithm.AgeByOldest && s.isWitness(s.anchor) {
		s.witnesses = 1
	}
	return s.room > 0
}

// anchorFits reports whether the anchor's own players leave hope for a match.
func (s *search) anchorFits() bool {
	if s.pinned == 0 {
		return s.hopeful(s.plan.rules)
	}
	fits := s.seat(0)
	s.place(0, none)
	return fits
}

// propose makes the best draft of the lane the match that was found, if it is better than that.
func (s *search) propose() {
	if s.bestPlayers == 0 {
		return
	}
	s.restoreBest()
	slices.Sort(s.members)
	if s.bestPlayers == s.found.players && !s.preferable() {
		return
	}
	s.level()
	clear(s.found.members)
	s.found = proposal{s.plan.stage, s.lane.region, s.found.members[:0], s.bestPlayers, s.bestPlayers == s.room}
	for _, member := range s.members {
		s.found.members = append(s.found.members, s.candidates[member])
	}
}

// preferable compares the sorted members of the draft with those of the match that was found.
func (s *search) preferable() bool {
	for i := s.pinned; i < min(len(s.members), len(s.found.members)); i++ {
		if order := preferred(&s.candidates[s.members[i]], &s.found.members[i]); order != 0 {
			return order < 0
		}
	}
	return false
}
