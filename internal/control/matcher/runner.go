package matcher

import (
	"context"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/link"
)

const (
	// These bound one turn's intake and one operation of the loop, so that a burst in one matchmaker holds up nothing else.
	ticketsPerTurn      = 1000
	matchesPerOperation = 64
	retryPause          = 250 * time.Millisecond
	panicPause          = 5 * time.Second
)

// runner owns one pool. The pool is a copy of the committed tickets, and may lag behind them.
type runner struct {
	pools      *Pools
	matchmaker string
	rules      *flexmatch.RuleSet
	options    match.Options
	ctx        context.Context
	stop       context.CancelFunc
	bell       link.Bell
	questions  chan question

	mu sync.Mutex
	// news holds the latest form of each ticket that has changed, and order their ids, oldest change first.
	news  map[string]change
	order []string

	// These belong to run.
	pool      *match.Pool
	versions  map[string]int
	farewells *farewells
}

// change has the version zero for a ticket that leaves the pool.
type change struct {
	ticket   match.Ticket
	version  int
	timedOut bool
}

// question is answered by a value, or by closing answer.
type question struct {
	ticket string
	answer chan match.Explanation
}

func newRunner(pools *Pools, m ticket.Matchmaker, options match.Options) *runner {
	r := &runner{
		pools: pools, matchmaker: m.ID, rules: m.Rules, options: options, bell: link.NewBell(), questions: make(chan question),
		news: map[string]change{}, pool: match.NewPool(m.Rules, options), versions: map[string]int{}, farewells: newFarewells(),
	}
	r.ctx, r.stop = context.WithCancel(context.Background())
	return r
}

// post must be called under the engine's lock, so that a ticket's forms arrive in order.
func (r *runner) post(t ticket.Ticket) {
	next := change{ticket: match.Ticket{ID: t.ID}, timedOut: t.State == ticket.TimedOut}
	if t.IsPooled() {
		next = change{ticket: t.ForPool(), version: t.Version}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, queued := r.news[t.ID]; !queued {
		r.order = append(r.order, t.ID)
	}
	r.news[t.ID] = next
	r.bell.Ring()
}

func (r *runner) takeNews() (taken []change, more bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := min(len(r.order), ticketsPerTurn)
	for _, id := range r.order[:count] {
		taken = append(taken, r.news[id])
		delete(r.news, id)
	}
	if r.order = r.order[count:]; len(r.order) == 0 && count == ticketsPerTurn {
		r.order, r.news = nil, map[string]change{} // a map keeps the size of its largest burst
	}
	return taken, len(r.order) > 0
}

func (r *runner) run() {
	expansion := time.NewTimer(0)
	defer expansion.Stop()
	for r.ctx.Err() == nil {
		select {
		case <-r.ctx.Done():
		case <-r.bell:
			r.work(expansion, nil)
		case <-expansion.C:
			r.work(expansion, nil)
		case q := <-r.questions:
			r.work(expansion, &q)
		}
	}
}

// work takes one turn, and proposes what it has found.
func (r *runner) work(expansion *time.Timer, q *question) {
	defer r.survive()
	if q != nil {
		defer close(q.answer)
	}
	for batch := range slices.Chunk(r.takeTurn(q), matchesPerOperation) {
		r.propose(batch)
	}
	if due, ok := r.pool.NextDue(); ok {
		expansion.Reset(time.Until(due))
	}
}

func (r *runner) takeTurn(q *question) (proposals []matchmaking.Proposal) {
	r.pools.turns <- struct{}{}
	defer func() { <-r.pools.turns }()
	news, behind := r.takeNews()
	for _, c := range news {
		if c.timedOut {
			r.farewells.note(r.pool, c.ticket.ID)
		}
		if c.version == 0 {
			r.pool.Remove(c.ticket.ID)
			delete(r.versions, c.ticket.ID)
		} else if c.version != r.versions[c.ticket.ID] {
			r.pool.Add(c.ticket)
			r.versions[c.ticket.ID] = c.version
		}
	}
	found, more := r.pool.Match(time.Now(), match.Slice)
	if more || behind {
		r.bell.Ring()
	}
	if q != nil {
		if explanation, ok := r.pool.Explain(q.ticket, time.Now()); ok {
			q.answer <- explanation
		} else if explanation, ok := r.farewells.byTicket[q.ticket]; ok {
			q.answer <- explanation
		}
	}
	for _, m := range found {
		p := matchmaking.NewProposal(r.matchmaker, r.rules, m, func(id string) int { return r.versions[id] })
		for id := range p.Versions {
			delete(r.versions, id)
		}
		proposals = append(proposals, p)
	}
	return proposals
}

// propose returns the tickets of each refused match to the pool, as they are by then.
func (r *runner) propose(proposals []matchmaking.Proposal) {
	var refused []matchmaking.Proposal
	err := r.pools.engine.Await(func(tx state.Tx) error {
		for _, p := range proposals {
			if !matchmaking.Propose(tx, p) {
				refused = append(refused, p)
			}
		}
		return nil
	})
	if err != nil {
		link.Pause(r.ctx, retryPause)
		refused = proposals
	}
	for _, p := range refused {
		r.reread(slices.Collect(maps.Keys(p.Versions)))
	}
}

func (r *runner) reread(ids []string) {
	r.pools.engine.View(func(s *state.State) {
		for _, id := range ids {
			if t, ok := s.Tickets.Get(id); ok {
				r.post(t)
			}
		}
	})
}

// survive starts the pool afresh after a panic. That is a bug, but one that must not take control down.
func (r *runner) survive() {
	cause := recover()
	if cause == nil {
		return
	}
	slog.Error("the matcher panicked", "matchmaker", r.matchmaker, "cause", cause, "stack", string(debug.Stack()))
	link.Pause(r.ctx, panicPause)
	r.pool, r.versions = match.NewPool(r.rules, r.options), map[string]int{}
	r.pools.engine.View(func(s *state.State) {
		m, _ := s.Matchmakers.Get(r.matchmaker)
		for t := range matchmaking.Waiting(s, m) {
			r.post(t)
		}
	})
}
