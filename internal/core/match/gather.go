package match

import "slices"

// The tickets that a search takes from the old end of a section, beyond two matches' worth.
const (
	quickSample    = 4
	sortedSample   = 48
	thoroughSample = 1000
)

func (s *search) sampleSize() int {
	switch {
	case s.thorough || s.choosy:
		return 2*s.room + thoroughSample
	case s.sortsBlindly():
		return 2*s.room + sortedSample
	}
	return 2*s.room + quickSample
}

// isWitness reports whether a ticket's own age gives the stage of the lane.
func (s *search) isWitness(t *ticket) bool { return s.stageOrder(t, s.plan.stage.number) == 0 }

// stageOrder compares the stage of a ticket's own age with another.
func (s *search) stageOrder(t *ticket, stage int) int {
	age, stages := s.now-t.created(), s.source.Stages
	switch {
	case stage > 0 && age < stages[stage].After:
		return -1
	case stage+1 < len(stages) && age >= stages[stage+1].After:
		return 1
	}
	return 0
}

// shiftsStage reports whether a ticket would take a match out of the stage of the lane.
func (s *search) shiftsStage(t *ticket) bool {
	order := s.stageOrder(t, s.plan.stage.number)
	return order != 0 && order > 0 == s.source.Algorithm.AgeByOldest
}

// admits reports whether a ticket can be in the lane together with the anchor, as far as a glance tells.
func (s *search) admits(t *ticket) bool {
	s.work += costTicket
	if t.size+s.anchor.size > s.room || s.shiftsStage(t) {
		return false
	}
	for i, spread := range s.plan.spreads {
		if !s.windows[i].has(t.numbers[spread.column]) {
			return false
		}
	}
	for _, region := range s.lineup.regions {
		if !s.plan.reaches(&t.party, region) {
			return false
		}
	}
	if text := s.lane.text; text != nil && !slices.Contains(t.lists(s.lane.textColumn)[0], text) {
		return false
	}
	return s.anchor.backfill == nil || s.anchor.backfill.welcomes(t)
}

// consider makes a ticket a candidate if it is new to the lane and is admitted.
func (s *search) consider(t *ticket) bool {
	if t.seen == s.gathering {
		return false
	}
	if t.seen = s.gathering; !s.admits(t) {
		return false
	}
	s.addCandidate(t)
	if c := &s.candidates[len(s.candidates)-1]; c.closed != 0 && !s.hasOpenTeam(c) {
		*c, s.candidates = candidate{}, s.candidates[:len(s.candidates)-1]
		return false
	}
	return true
}

func (s *search) hasOpenTeam(c *candidate) bool {
	for team, limit := range s.plan.limits {
		if limit.Max >= c.size && !s.isClosed(c.closed, team) {
			return true
		}
	}
	return false
}

func (s *search) addCandidate(t *ticket) {
	c := candidate{ticket: t, team: none, witness: s.isWitness(t)}
	if !s.overfull {
		c.closed = s.closedTeams(t, s.plan)
	}
	if s.sorts() {
		start := len(s.scores)
		s.scores = s.appendScores(s.scores, t)
		c.scores = s.scores[start:]
	}
	s.candidates = append(s.candidates, c)
}

// gather takes candidates from the lane, and reports whether it has seen all. Of a large section it takes, from
// each shelf, the oldest, the anchor's neighbours, and the most likely.
func (s *search) gather() (complete bool) {
	s.emptyDraft()
	section, sample := &s.lane.section, s.sampleSize()
	complete = section.weight <= 2*sample
	share := max(2, min(sample, 3*sample/max(1, len(section.shelves))))
	s.tickets = s.tickets[:0]
	for _, shelf := range section.shelves {
		if complete {
			s.tickets = section.appendLowest(s.tickets, shelf, section.weight)
			continue
		}
		s.appendOldest(shelf, share)
		s.tickets = section.appendNeighbours(s.tickets, shelf, s.anchor, share/2)
	}
	if !complete && s.anchor.lead() != nil {
		s.appendLikely(share / 2)
	}
	if s.hint != nil {
		s.tickets = append(s.tickets, s.hint)
	}
	for _, t := range s.tickets {
		if !s.inTime() {
			complete = false
			break
		}
		s.consider(t)
	}
	s.work += costTree*len(section.shelves) + costCall*len(s.tickets)
	clear(s.tickets)
	return complete
}

func (s *search) appendOldest(shelf shelf, count int) {
	if s.lane.axis() == none {
		s.tickets = s.lane.appendLowest(s.tickets, shelf, count)
		return
	}
	s.cursor.Reset(s.lane.window.low, s.lane.window.high)
	s.cursor.Add(shelf.Tree)
	for range count {
		t, ok := s.next()
		if !ok {
			return
		}
		s.tickets = append(s.tickets, t)
	}
}

// sectionAlong returns the lane's section if that is ordered by a column, or else one of the plan that is.
func (s *search) sectionAlong(column int) section {
	for _, x := range s.plan.indexes {
		if s.lane.axis() != column && x.axis == column && !x.faceted() {
			return s.section(x, &x.waiting, s.anchor, s.plan, nil)
		}
	}
	return s.lane.section
}

func (s *search) appendEnd(end lean, count int) {
	section := s.sectionAlong(end.column)
	for _, shelf := range section.shelves {
		if end.high {
			s.tickets = section.appendHighest(s.tickets, shelf, count)
		} else {
			s.tickets = section.appendLowest(s.tickets, shelf, count)
		}
	}
}

// appendLikely appends the tickets that the rules lean towards, and those that the first sort criterion likes best.
func (s *search) appendLikely(count int) {
	for _, end := range s.plan.leans {
		s.appendEnd(end, count)
	}
	if len(s.criteria) == 0 || !s.criteria[0].numeric() {
		return
	}
	switch by := &s.criteria[0]; {
	case !by.byDistance:
		s.appendEnd(lean{by.column, by.descending}, count)
	case by.descending:
		s.appendEnd(lean{by.column, true}, count)
		s.appendEnd(lean{by.column, false}, count)
	case s.lane.axis() != by.column:
		section := s.sectionAlong(by.column)
		for _, shelf := range section.shelves {
			s.tickets = section.appendNeighbours(s.tickets, shelf, s.anchor, count)
		}
	}
}
