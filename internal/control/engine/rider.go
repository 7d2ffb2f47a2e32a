package engine

import (
	"context"

	"github.com/berth/berth/internal/core/state"
)

// Rider adds writes of its own to the operations of one request, so that both are committed or neither is.
type Rider interface {
	// Ride runs in the loop, after an operation that has succeeded with the given changes.
	Ride(tx state.Tx, changes []state.Change)
	// Arrived runs on the caller's goroutine, once that operation is committed.
	Arrived()
}

type riderKey struct{}

// WithRider returns a context whose calls of Do take r along.
func WithRider(ctx context.Context, r Rider) context.Context {
	return context.WithValue(ctx, riderKey{}, r)
}

// Do runs a client's operation and returns once it is committed or refused. Under overload it refuses at once.
func (e *Engine) Do(ctx context.Context, run Operation) error {
	rider, ok := ctx.Value(riderKey{}).(Rider)
	if !ok {
		return e.do(ctx, run)
	}
	err := e.do(ctx, func(tx state.Tx) error {
		mark := tx.Mark()
		err := run(tx)
		if err == nil {
			rider.Ride(tx, tx.Changes()[mark:])
		}
		return err
	})
	if err == nil {
		rider.Arrived()
	}
	return err
}
