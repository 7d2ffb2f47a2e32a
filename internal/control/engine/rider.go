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

// WithRider returns a context whose calls of Do and Insist take r along.
func WithRider(ctx context.Context, r Rider) context.Context {
	return context.WithValue(ctx, riderKey{}, r)
}
