package api

import (
	"slices"
	"sync"

	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

// watchBacklog is how many states a slow watcher may fall behind before it misses the oldest. It never misses the last.
const watchBacklog = 16

// Watches is the engine.Observer that passes placements' changes to those who wait for them.
// Its zero value is ready for use.
type Watches struct {
	mu       sync.Mutex
	watchers map[string][]chan session.Placement
}

// Loaded implements engine.Observer.
func (w *Watches) Loaded(*state.State) {}

// Committed implements engine.Observer.
func (w *Watches) Committed(_ *state.State, changes []state.Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, change := range changes {
		p, ok := change.New.(session.Placement)
		if !ok {
			continue
		}
		for _, updates := range w.watchers[p.ID] {
			if len(updates) == watchBacklog {
				select {
				case <-updates:
				default:
				}
			}
			updates <- p
		}
	}
}

// watch must be called inside an operation or a view, so that no commit falls between a read and the watch.
func (w *Watches) watch(id string) (updates chan session.Placement, stop func()) {
	updates = make(chan session.Placement, watchBacklog)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watchers == nil {
		w.watchers = map[string][]chan session.Placement{}
	}
	w.watchers[id] = append(w.watchers[id], updates)
	return updates, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.watchers[id] = slices.DeleteFunc(w.watchers[id], func(other chan session.Placement) bool { return other == updates })
		if len(w.watchers[id]) == 0 {
			delete(w.watchers, id)
		}
	}
}
