package match

import (
	"math"
	"slices"
)

// offer is the search for the backfill tickets that might take one waiting ticket.
type offer struct {
	*Pool
	ticket *ticket
	// last is the ticket before which a backfill must go, if there is one.
	last *ticket
	// taker is the first backfill that can take the ticket by itself.
	taker *ticket
	// evenSearched includes backfills that have searched since the ticket's event. Their samples may have missed it.
	evenSearched   bool
	scan, deadline int
	// truncated is set if a section had more backfills than the scan takes.
	truncated bool
}

// offerToBackfills gives turns to backfill tickets that might take t, and that go before first if that is set.
// It reports whether t should wait for those turns.
func (p *Pool) offerToBackfills(t, first *ticket) bool {
	if p.Len() == p.tickets {
		return false
	}
	o := offer{Pool: p, ticket: t, last: first, evenSearched: first == nil && !t.offered, scan: quickScan, deadline: p.work + offerWork}
	t.offered = t.offered || first == nil
	anchor := p.search.anchor
	o.visitAll()
	if start := p.work; o.taker == nil && o.truncated && (p.reserve.ample() || first == nil && p.reserve.funded()) {
		o.scan = thoroughSample
		o.visitAll()
		p.reserve.spend(p.work - start)
	}
	p.search.anchor = anchor
	if o.taker != nil {
		p.rivals = slices.DeleteFunc(p.rivals, func(b *ticket) bool { return p.precedes(o.taker, b) })
		p.wake(o.taker, t, false)
	}
	woke := p.wakeRivals(t, p.work)
	return o.taker != nil || woke && (first != nil || p.reserve.ample())
}

func (o *offer) visitAll() {
	vacant := section{index: o.indexes[0], shelves: o.indexes[0].backfills.entries[vacantKey], window: everywhere}
	var room [8]*symbol
	for _, stage := range o.stagesAround(o.ticket) {
		for _, plan := range stage.backfillPlans {
			if o.work > o.deadline {
				return
			}
			o.visit(vacant, plan)
			x := o.narrowest(plan)
			for _, facet := range o.backfillFacets(room[:0], x) {
				o.visit(o.section(x, &x.backfills, o.ticket, plan, facet), plan)
			}
		}
	}
}

// backfillFacets appends the regions or strings under which the backfills for the ticket are filed.
func (o *offer) backfillFacets(list []*symbol, x *index) []*symbol {
	if x.byRegion {
		list = append(list, nil)
	}
	return o.facets(list, x, o.ticket)
}

// narrowest returns the index of a plan that has the fewest backfills for the ticket.
func (o *offer) narrowest(p *plan) *index {
	best, fewest := p.indexes[0], math.MaxInt
	if len(p.indexes) == 1 {
		return best
	}
	var room [8]*symbol
	for _, x := range p.indexes {
		backfills := 0
		for _, facet := range o.backfillFacets(room[:0], x) {
			backfills += o.section(x, &x.backfills, o.ticket, p, facet).weight
		}
		if backfills < fewest {
			best, fewest = x, backfills
		}
	}
	return best
}

// visit tries the oldest backfills of a section, and if there are more, the ticket's neighbours among them.
func (o *offer) visit(section section, p *plan) {
	s := o.search
	if len(section.shelves) == 0 {
		return
	}
	section.open(&s.cursor)
	for range o.scan {
		b, ok := s.next()
		if !ok || !o.try(b, p) {
			return
		}
	}
	o.truncated = true
	s.tickets = section.appendNeighbours(s.tickets[:0], section.shelves[0], o.ticket, o.scan/4)
	for _, b := range s.tickets {
		o.try(b, p)
	}
	clear(s.tickets)
}

// try reports whether later backfills are still worth trying.
func (o *offer) try(b *ticket, p *plan) bool {
	if o.work > o.deadline || o.last != nil && !o.precedes(b, o.last) {
		return false
	}
	stale := b.searched < o.ticket.event
	if !stale && !o.evenSearched {
		return true
	}
	if surely, maybe := o.search.takes(b, o.ticket, p); surely {
		o.taker, o.last = b, b
	} else if maybe && stale {
		o.rivals = append(o.rivals, b)
	}
	return true
}

// takes reports whether a backfill can take a ticket by itself, or else perhaps with others.
func (s *search) takes(b, t *ticket, p *plan) (surely, maybe bool) {
	s.anchor, s.deadline, s.direct = b, s.work+offerWork, lane{plan: p}
	if !s.enter(&s.direct) || s.source.Algorithm.AgeByOldest && s.shiftsStage(b) || !s.consider(t) {
		return false, false
	}
	if s.floor = 1; s.addValidly(0) {
		return true, true
	}
	return false, t.size < s.room && s.seat(0)
}
