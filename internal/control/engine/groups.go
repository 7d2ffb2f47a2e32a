package engine

import (
	"context"
	"time"

	"github.com/berth/berth/internal/core/state"
)

// Group is how one turn of the loop went.
type Group struct {
	Operations int
	// Writes is zero for a group that had nothing to commit.
	Writes     int
	CommitTime time.Duration
	Failed     bool
}

// GroupObserver is an Observer that also hears of every group, whether or not it changed anything.
type GroupObserver interface {
	Observer
	Grouped(s *state.State, group Group)
}

// commitGroup is commit, told to the GroupObservers.
func (e *Engine) commitGroup(ctx context.Context, now time.Time, operations int) error {
	group, start := Group{Operations: operations, Writes: len(e.state.Changes())}, time.Now()
	err := e.commit(ctx, now)
	group.CommitTime, group.Failed = time.Since(start), err != nil
	for _, observer := range e.observers {
		if o, ok := observer.(GroupObserver); ok {
			o.Grouped(e.state, group)
		}
	}
	return err
}

// Queued counts the operations that wait for the loop. It does not wait itself.
func (e *Engine) Queued() (fromNodes, fromClients int) { return len(e.fromNodes), len(e.fromClients) }
