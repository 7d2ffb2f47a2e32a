package match

import (
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match/agetree"
)

// errand is what a ticket is in the queue for.
type errand uint8

const (
	notQueued errand = iota
	// toSearch is for a match with the ticket as the anchor.
	toSearch
	// toOffer shows a ticket that has found no new match to the backfill tickets. It comes after all searches.
	toOffer
)

// turnState is where a ticket stands in the taking of turns.
type turnState struct {
	// event and searched are the pool's clock at the ticket's last event, and at its last search.
	event, searched uint64
	// hint is the ticket for whose sake this one was given a turn.
	hint   *ticket
	errand errand
	// contested is set until those who waited before the event have had their chance at the ticket.
	contested bool
	// offered is set once the ticket has been shown to backfill tickets since the event, and refused once they are all done with it.
	offered, refused bool
	// funded is set if the reserve pays for the turn.
	funded bool
}

// rank returns a ticket's place in the order of turns.
func (p *Pool) rank(t *ticket) agetree.Key {
	key := agetree.Key{Age: t.age}
	switch priority := p.source.Algorithm.BackfillPriority; {
	case t.backfill != nil && priority == flexmatch.PriorityHigh:
		key.Position = -1
	case t.backfill != nil && priority == flexmatch.PriorityLow:
		key.Position = 1
	}
	return key
}

func (p *Pool) precedes(a, b *ticket) bool { return p.rank(a).Before(p.rank(b)) }

func (p *Pool) queueKey(t *ticket) agetree.Key {
	if t.errand == toOffer {
		return agetree.Key{Position: 2, Age: t.age}
	}
	return p.rank(t)
}

func (p *Pool) enqueue(t *ticket, e errand) {
	if t.errand == e {
		return
	}
	p.dequeue(t)
	if t.errand = e; e == toSearch {
		p.unsearched++
	}
	p.queue.Insert(p.queueKey(t), 0, t)
	p.work += costTree
}

func (p *Pool) dequeue(t *ticket) {
	if t.errand == notQueued {
		return
	}
	if p.queue.Delete(p.queueKey(t)); t.errand == toSearch {
		p.unsearched--
	}
	t.errand = notQueued
}

// announce gives a ticket the turn for an event.
func (p *Pool) announce(t *ticket) {
	p.enqueue(t, toSearch)
	p.clock++
	t.turnState = turnState{event: p.clock, searched: t.searched, errand: toSearch, contested: t.backfill == nil && p.unsearched < p.Len()-p.backlog.tickets}
	p.reserve.earn(reservePerEvent)
}

// turn runs the errand of the first ticket in the queue.
func (p *Pool) turn(t *ticket, now time.Duration) (match Match, ok bool) {
	p.work += costTree
	p.updateStage(t, now)
	s := p.search
	defer s.finish()
	if t.errand == toOffer {
		if s.start(t, now); !p.offerToBackfills(t, nil) {
			t.refused = true
			p.dequeue(t)
		}
		return match, false
	}
	p.find(t, now)
	if s.found.players == 0 {
		if t.hint, t.funded = nil, false; t.backfill == nil && p.Len() > p.tickets && !t.refused {
			p.enqueue(t, toOffer)
		} else {
			p.dequeue(t)
		}
		return match, false
	}
	// Either way the ticket stays in the queue, and searches again.
	if !s.found.full && p.lookFurther() || p.yieldToRivals(t) {
		return match, false
	}
	return p.form(t, &s.found), true
}

func (p *Pool) find(t *ticket, now time.Duration) {
	s, start := p.search, p.work
	p.clock++
	t.searched = p.clock
	s.start(t, now)
	if t.hint != nil && t.hint.size > 0 {
		s.hint = t.hint
	}
	s.layLanes(p.stagesAround(t))
	s.choosy = p.sortsBlindly() && p.reserve.ample()
	s.sweep(quickWork, false)
	if !t.funded && !s.choosy {
		start = p.work
	}
	switch {
	case len(s.lanes) == 0:
	case s.found.players == 0 && p.reserve.funded():
		s.sweep(thoroughWork, true)
	case !s.found.full && p.reserve.ample():
		s.sweep(thoroughWork/4, true)
	}
	p.reserve.spend(p.work - start)
}

func (p *Pool) form(anchor *ticket, found *proposal) Match {
	match := Match{Entries: make([]Entry, len(found.members)), Stage: found.stage.number, Regions: p.regionsOf(anchor, found)}
	if anchor.backfill != nil {
		match.Backfill = anchor.id
		p.remove(anchor)
	}
	for i, c := range found.members {
		match.Entries[i] = Entry{Ticket: c.id, Team: c.team}
		p.remove(c.ticket)
	}
	return match
}
