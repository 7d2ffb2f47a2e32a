package engine

import (
	"context"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
)

var (
	errStopped    = fault.Unavailable.Errorf("control is stopping; try again")
	errOverloaded = fault.Overloaded.Errorf("control is overloaded; try again in a second")
)

// Do runs a client's operation and returns once it is committed or refused. Under overload it refuses at once.
func (e *Engine) Do(ctx context.Context, run Operation) error { return submit(ctx, run, e.offer) }

// Insist is Do for an operation that concludes work which a refusal would waste or leave half done. It waits among the nodes' operations.
func (e *Engine) Insist(ctx context.Context, run Operation) error { return submit(ctx, run, e.Await) }

// submit has queue run an operation with the Rider of ctx, unless ctx ends before its turn.
func submit(ctx context.Context, run Operation, queue func(Operation) error) error {
	rider, rides := ctx.Value(riderKey{}).(Rider)
	err := queue(func(tx state.Tx) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		mark := tx.Mark()
		err := run(tx)
		if err == nil && rides {
			rider.Ride(tx, tx.Changes()[mark:])
		}
		return err
	})
	if err == nil && rides {
		rider.Arrived()
	}
	return err
}

// offer is Await among the clients' operations, where it does not wait for room.
func (e *Engine) offer(run Operation) error {
	if room := e.room.Load(); room > 0 && int64(len(e.fromClients)) >= room {
		return errOverloaded
	}
	result := make(chan error, 1)
	select {
	case e.fromClients <- job{run: run, done: func(err error) { result <- err }}:
		return e.outcome(result)
	default:
		return errOverloaded
	}
}

// Enqueue adds a node's operation, waiting for room. Operations run in the order of the calls.
// done runs in the loop after the commit, under the rules of an Observer, unless the engine stops first.
func (e *Engine) Enqueue(run Operation, done func(error)) {
	select {
	case e.fromNodes <- job{run: run, done: done}:
	case <-e.stopped:
	}
}

// Await is Enqueue for a caller that waits for the outcome. It is also for control's own work, which overload must not refuse.
func (e *Engine) Await(run Operation) error {
	result := make(chan error, 1)
	e.Enqueue(run, func(err error) { result <- err })
	return e.outcome(result)
}

func (e *Engine) outcome(result <-chan error) error {
	select {
	case err := <-result:
		return err
	case <-e.stopped:
		return errStopped
	}
}
