package gateway

import (
	"context"
	"log/slog"
	"time"
)

// deliver carries one gateway's records to Handlers.Flows until ctx ends.
func (c *Client) deliver(ctx context.Context, current *connection) {
	var retry <-chan time.Time
	for {
		var done chan struct{}
		unconfirmed := current.unconfirmed
		if retry != nil {
			unconfirmed = nil
		}
		select {
		case <-unconfirmed:
		case <-retry:
		case done = <-current.deliveries:
		case <-ctx.Done():
			return
		}
		refusal, lost := c.offerAll(ctx, current)
		if lost != nil {
			return
		}
		if retry = nil; refusal != nil {
			slog.Warn("the gateway's records could not be taken; they will be offered again", "error", refusal)
			retry = time.After(retryPause)
		}
		if done != nil {
			close(done)
		}
	}
}

// offerAll stops at the first batch that the handler refuses, or when it has caught up with the gateway.
func (c *Client) offerAll(ctx context.Context, current *connection) (refusal, lost error) {
	var confirmed uint64
	for caughtUp := false; ; {
		batch, err := current.call(ctx, request{Verb: verbRecords, Confirmed: confirmed})
		if err != nil || len(batch.Flows) == 0 {
			return nil, err
		}
		if caughtUp {
			// These are newer than any survey that waits, so they can wait for the next round.
			current.unconfirmed.Ring()
			return nil, nil
		}
		if c.handlers.Flows != nil {
			if err := c.handlers.Flows(batch.Flows); err != nil {
				return err, nil
			}
		}
		confirmed, caughtUp = batch.Through, !batch.Unconfirmed
	}
}

// awaitDelivery reports whether the records that the gateway holds now have been offered.
func (c *connection) awaitDelivery(ctx context.Context) bool {
	done := make(chan struct{})
	for deliveries := c.deliveries; ; deliveries = nil {
		select {
		case deliveries <- done:
		case <-done:
			return true
		case <-c.Lost():
			return false
		case <-ctx.Done():
			return false
		}
	}
}
