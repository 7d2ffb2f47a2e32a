// Package enginetest runs an engine on a real store, for tests inside a synctest bubble.
package enginetest

import (
	"context"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/control/store/sqlite"
	"github.com/berth/berth/internal/core/state"
)

// Store returns an empty store that lasts as long as the test.
func Store(t *testing.T) store.Store {
	t.Helper()
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "berth.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Run loads e and runs it until the test ends. It returns after the first commit.
func Run(t *testing.T, e *engine.Engine, observers ...engine.Observer) {
	t.Helper()
	if err := e.Load(t.Context(), observers...); err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { e.Run(t.Context()) })
	t.Cleanup(running.Wait)
	Write(t, e, func(state.Tx) {})
}

// Write commits what write does.
func Write(t *testing.T, e *engine.Engine, write func(state.Tx)) {
	t.Helper()
	if err := e.Await(func(tx state.Tx) error { write(tx); return nil }); err != nil {
		t.Fatal(err)
	}
}

// Overload runs work while e refuses clients, and lets the loop go on once work has ended or waits for it. Until then work must not call View.
func Overload(e *engine.Engine, work func()) {
	release := make(chan struct{})
	e.Enqueue(func(state.Tx) error { <-release; return nil }, func(error) {})
	synctest.Wait()
	var callers sync.WaitGroup
	for queued := -1; ; {
		_, clients := e.Queued()
		if clients == queued {
			break
		}
		queued = clients
		callers.Go(func() { _ = e.Do(context.Background(), func(state.Tx) error { return nil }) })
		synctest.Wait()
	}
	callers.Go(work)
	synctest.Wait()
	close(release)
	callers.Wait()
}
