package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/berth/berth/internal/control/store"
)

const (
	eventRetention = 24 * time.Hour
	maxEvents      = 1_000_000
)

// Prune deletes, once a minute until ctx ends, the records that ended more than retention ago and old events.
// It works in small steps, between which the loop can commit.
func (e *Engine) Prune(ctx context.Context, retention time.Duration) {
	for pause := time.Second; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		last, _ := e.LastEvent()
		now := time.Now()
		more, err := e.store.Prune(ctx, store.Horizon{
			EndedBefore: now.Add(-retention), EventsBefore: now.Add(-eventRetention), EventsUpTo: last - maxEvents,
		})
		if err != nil && ctx.Err() == nil {
			slog.Warn("old records could not be deleted", "error", err)
		}
		if pause = min(time.Minute, retention); more {
			pause = 10 * time.Millisecond
		}
	}
}
