package match

import (
	"cmp"
	"slices"
)

// A rival is a ticket that goes before all tickets of a match, and has not searched since one of them came within its reach.
// Rivals get their turns first, so an arrival goes to the oldest who can take it, however hard that one is to place.

// How many tickets are looked at for rivals, and how many of them get a turn at once.
const (
	quickScan, ampleScan     = 16, 256
	quickRivals, ampleRivals = 3, 8
)

// yieldToRivals gives turns to the rivals of the match that was found, and reports whether there are any.
func (p *Pool) yieldToRivals(anchor *ticket) (yielded bool) {
	members, first := p.search.found.members, anchor
	for _, c := range members {
		if p.precedes(c.ticket, first) {
			first = c.ticket
		}
	}
	// With sort rules, it is for the first ticket to say who its best partners are.
	if len(p.criteria) > 0 && first != anchor && first.searched < anchor.event {
		p.wake(first, anchor, false)
		return true
	}
	deadline := p.work + offerWork
	for _, c := range members {
		if !c.contested || p.work > deadline {
			continue
		}
		byTickets, byBackfills := p.offerToTickets(c.ticket, first), p.offerToBackfills(c.ticket, first)
		// While the reserve pays, the ticket is offered until no rival is left.
		c.contested = (byTickets || byBackfills) && p.reserve.ample()
		yielded = yielded || byTickets || byBackfills
	}
	return yielded
}

func (p *Pool) wake(rival, hint *ticket, funded bool) {
	if rival.hint, rival.funded = hint, funded; hint.backfill != nil {
		rival.hint = nil
	}
	p.enqueue(rival, toSearch)
}

func (p *Pool) scanLimit() int {
	if p.reserve.ample() {
		return ampleScan
	}
	return quickScan
}

// offerToTickets gives turns to waiting tickets that go before first and might take t.
func (p *Pool) offerToTickets(t, first *ticket) bool {
	s, start := p.search, p.work
	clear(s.lanes)
	anchor := s.anchor
	s.anchor, s.lanes = t, s.lanes[:0]
	s.layLanes(p.stagesAround(t))
	for i := range s.lanes {
		if p.work-start > offerWork || !s.enter(&s.lanes[i]) {
			continue
		}
		s.lanes[i].open(&s.cursor)
		for range p.scanLimit() {
			rival, ok := s.next()
			if !ok || !p.precedes(rival, first) {
				break
			}
			if rival.searched < t.event && rival.errand != toSearch && s.admits(rival) {
				p.rivals = append(p.rivals, rival)
			}
		}
	}
	s.anchor = anchor
	return p.wakeRivals(t, start)
}

// wakeRivals gives turns to some of the rivals that were found, and forgets the rest.
func (p *Pool) wakeRivals(t *ticket, start int) bool {
	if len(p.rivals) == 0 {
		return false
	}
	found := p.rivals
	slices.SortFunc(found, byAge)
	rivals, count, ample := slices.Compact(found), ampleRivals, p.reserve.ample()
	if ample {
		p.reserve.spend(p.work - start)
	} else {
		// There is no second round, so all but the oldest take it in turns.
		count = quickRivals
		slices.SortStableFunc(rivals[1:], func(a, b *ticket) int { return cmp.Compare(a.searched, b.searched) })
	}
	for _, rival := range rivals[:min(count, len(rivals))] {
		p.wake(rival, t, ample)
	}
	clear(found)
	p.rivals = found[:0]
	return true
}
