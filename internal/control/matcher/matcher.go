// Package matcher runs each matchmaker's pool beside the decision loop, and proposes its matches to the loop.
package matcher

import (
	"context"
	"reflect"
	"runtime"
	"sync"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

// Pools is the engine.Observer that keeps a runner for each matchmaker.
type Pools struct {
	engine *engine.Engine
	// turns bounds how many pools work at once, so that a core stays free for the loop. Runners get their turns in order.
	turns    chan struct{}
	routines sync.WaitGroup

	mu      sync.Mutex
	runners map[string]*runner
}

// New returns pools that start when the engine is loaded.
func New(e *engine.Engine) *Pools {
	return &Pools{engine: e, turns: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)-1)), runners: map[string]*runner{}}
}

// Loaded implements engine.Observer.
func (p *Pools) Loaded(s *state.State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopAll()
	p.follow(s)
}

// Committed implements engine.Observer.
func (p *Pools) Committed(s *state.State, changes []state.Change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	reconfigured := false
	for _, change := range changes {
		switch r := change.Record().(type) {
		case ticket.Ticket:
			if runner := p.runners[r.MatchmakerID]; runner != nil {
				runner.post(r)
			}
		case ticket.Matchmaker, fleet.Fleet, fleet.Node, fleet.Compute, routing.Alias, routing.Queue:
			reconfigured = true
		}
	}
	if reconfigured {
		p.follow(s)
	}
}

// follow gives each matchmaker a runner with its present rules and regions.
func (p *Pools) follow(s *state.State) {
	for id, r := range p.runners {
		if m, ok := s.Matchmakers.Get(id); !ok || m.Rules != r.rules || !reflect.DeepEqual(matchmaking.PoolOptions(s, m), r.options) {
			r.stop()
			delete(p.runners, id)
		}
	}
	for m := range s.Matchmakers.All() {
		if p.runners[m.ID] != nil {
			continue
		}
		r := newRunner(p, m, matchmaking.PoolOptions(s, m))
		for t := range matchmaking.Waiting(s, m) {
			r.post(t)
		}
		p.runners[m.ID] = r
		p.routines.Go(r.run)
	}
}

func (p *Pools) stopAll() {
	for _, r := range p.runners {
		r.stop()
	}
	clear(p.runners)
}

// Close returns when every runner has ended. The engine must have stopped.
func (p *Pools) Close() {
	p.mu.Lock()
	p.stopAll()
	p.mu.Unlock()
	p.routines.Wait()
}

// Explain says why a pooled ticket waits, or why one that has lately timed out had no match. It reports false for any other.
func (p *Pools) Explain(ctx context.Context, t ticket.Ticket) (match.Explanation, bool, error) {
	p.mu.Lock()
	r := p.runners[t.MatchmakerID]
	p.mu.Unlock()
	if r == nil {
		return match.Explanation{}, false, nil
	}
	q := question{ticket: t.ID, answer: make(chan match.Explanation, 1)}
	select {
	case r.questions <- q:
	case <-r.ctx.Done():
		return match.Explanation{}, false, fault.Unavailable.Errorf("the matchmaker has just changed; try again")
	case <-ctx.Done():
		return match.Explanation{}, false, ctx.Err()
	}
	explanation, found := <-q.answer
	return explanation, found, nil
}
