package match

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match/agetree"
)

// Options are what a pool needs to know beside its rule set.
type Options struct {
	// Regions are those that can host a match. Empty means any that players name.
	Regions []string
	// MaxPlayers caps the players of a new match below the rule set's. Zero is no cap.
	MaxPlayers int
}

// Pool holds the tickets that wait under one rule set. It is for one goroutine.
//
// A match can become possible only through an event: a ticket arrives, or reaches a stage. Each event gives its
// ticket a turn, which searches for a match with that ticket in it. Nothing else is ever searched.
type Pool struct {
	*model
	search *search
	byID   table[string, *ticket]
	// tickets and players count those who wait, without backfill tickets.
	tickets, players int

	// epoch is the first time that the pool was given.
	epoch    time.Time
	hasEpoch bool
	// clock counts events and searches, and so tells which came first.
	clock uint64
	// cohorts holds, for each stage, the tickets whose own age gives it.
	cohorts []agetree.Tree[*ticket]
	// queue holds the tickets that are due a turn, and unsearched counts those of them that are due a search.
	queue      agetree.Tree[*ticket]
	unsearched int
	backlog    backlog
	reserve    reserve

	reachable []*stage
	rivals    []*ticket
}

// NewPool returns an empty pool.
func NewPool(rules *flexmatch.RuleSet, options Options) *Pool {
	m := newModel(rules, options)
	return &Pool{model: m, search: newSearch(m), cohorts: make([]agetree.Tree[*ticket], len(m.stages)), reserve: reserve{work: fullReserve}}
}

// Len returns the number of tickets, backfill tickets included.
func (p *Pool) Len() int { return len(p.byID.entries) }

// Add puts a ticket in the pool, in place of any with the same id. Tickets may come in any order of age.
// A player must be in one ticket at most, backfill tickets aside.
func (p *Pool) Add(added Ticket) {
	p.Remove(added.ID)
	p.clock++
	t := &ticket{id: added.ID, players: added.Players, age: agetree.Age{Created: int64(p.since(added.CreatedAt)), Serial: p.clock}}
	if added.Backfill != nil {
		t.backfill = p.newBackfill(added, p.stages[0].teams)
	} else {
		t.party = p.newParty(t.players, t.players)
		t.kind = p.kindOf(t)
		p.tickets, p.players = p.tickets+1, p.players+t.size
	}
	p.byID.put(t.id, t)
	p.receive(t)
}

// Remove takes a ticket out of the pool, if it is there.
func (p *Pool) Remove(id string) {
	if t := p.byID.entries[id]; t != nil {
		p.remove(t)
	}
}

func (p *Pool) remove(t *ticket) {
	p.withdraw(t)
	p.releaseTicket(t)
	p.byID.drop(t.id)
	if t.backfill == nil {
		p.tickets, p.players = p.tickets-1, p.players-t.size
	}
	p.work += 2 * costTree
	// Another ticket's hint may still point here.
	*t = ticket{}
}

// Match forms matches and takes their tickets out of the pool. It stops once its work exceeds the budget, which
// it does by one ticket's turn at most: a few Slices under the hardest rules. If more is set, call it again.
func (p *Pool) Match(now time.Time, budget int) (matches []Match, more bool) {
	at, start := p.since(now), p.work
	p.reserve.refill(at)
	for first := true; ; first = false {
		t, due := p.nextToAge()
		aging, entering := t != nil && due <= at, p.nextToAdmit()
		switch {
		case !aging && entering == nil && p.queue.Empty():
			return matches, false
		case !first && p.work-start >= budget:
			return matches, true
		case aging:
			p.updateStage(t, at)
		case entering != nil:
			p.admit(entering)
		default:
			t, _ = p.queue.First()
			if match, ok := p.turn(t, at); ok {
				matches = append(matches, match)
			}
		}
	}
}

// NextDue returns the earliest time at which an expansion may allow a new match.
func (p *Pool) NextDue() (time.Time, bool) {
	t, due := p.nextToAge()
	if t == nil {
		return time.Time{}, false
	}
	return p.epoch.Add(due), true
}

// century keeps the sum of two times and a wait within a Duration.
const century = 100 * 365 * 24 * time.Hour

func (p *Pool) since(at time.Time) time.Duration {
	if !p.hasEpoch {
		// Stored tickets have no monotonic reading, so none is used.
		p.epoch, p.hasEpoch = at.Round(0), true
	}
	return max(-century, min(century, at.Sub(p.epoch)))
}

// ages reports whether a ticket's age can decide the stage of a match.
func (p *Pool) ages(t *ticket) bool {
	return len(p.stages) > 1 && (t.backfill == nil || p.source.Algorithm.AgeByOldest)
}

// nextToAge returns the ticket that reaches another stage first, and when.
func (p *Pool) nextToAge() (next *ticket, due time.Duration) {
	for stage, cohort := range p.cohorts[:len(p.cohorts)-1] {
		if t, ok := cohort.First(); ok {
			p.work += costTicket
			if at := t.created() + p.source.Stages[stage+1].After; next == nil || at < due {
				next, due = t, at
			}
		}
	}
	return next, due
}

func (p *Pool) updateStage(t *ticket, now time.Duration) {
	if !p.ages(t) {
		return
	}
	if stage := p.source.StageAt(now - t.created()); stage != t.stage {
		p.cohorts[t.stage].Delete(agetree.Key{Age: t.age})
		p.cohorts[stage].Insert(agetree.Key{Age: t.age}, 0, t)
		p.work += 2 * costTree
		t.stage = stage
		p.announce(t)
	}
}

// stagesAllowed lists the stages that a match can have with a ticket whose own age gives one, those of older matches first.
// The list lasts until the next call.
func (p *Pool) stagesAllowed(t *ticket, own int) []*stage {
	lowest, highest := 0, own
	if p.source.Algorithm.AgeByOldest {
		lowest, highest = own, len(p.stages)-1
	} else if t.backfill != nil {
		highest = len(p.stages) - 1
	}
	p.reachable = append(p.reachable[:0], p.stages[lowest:highest+1]...)
	slices.Reverse(p.reachable)
	return p.reachable
}

// stagesAround keeps those of the allowed stages that the age of some ticket gives.
func (p *Pool) stagesAround(t *ticket) []*stage {
	if len(p.stages) == 1 {
		return p.stages
	}
	p.work += len(p.stages)
	return slices.DeleteFunc(p.stagesAllowed(t, t.stage), func(s *stage) bool { return p.cohorts[s.number].Empty() })
}
