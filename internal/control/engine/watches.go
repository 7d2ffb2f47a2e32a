package engine

import (
	"slices"
	"sync"

	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

// watchBacklog is how many states a slow watcher may fall behind before it misses the oldest. It never misses the last.
const watchBacklog = 16

// Watches is the Observer that passes changes to those who wait for them. Its zero value is ready for use.
type Watches struct {
	Placements Watchers[session.Placement]
	// Tickets brings all that their answers need. If each took the engine's lock for that, the loop would wait until the last had been served.
	Tickets Watchers[matchmaking.Standing]
}

// Loaded implements Observer.
func (w *Watches) Loaded(*state.State) {}

// Committed implements Observer.
func (w *Watches) Committed(s *state.State, changes []state.Change) {
	for _, change := range changes {
		switch r := change.New.(type) {
		case session.Placement:
			w.Placements.tell(r.ID, func() session.Placement { return r })
		case ticket.Ticket:
			w.Tickets.tell(r.ID, func() matchmaking.Standing { return matchmaking.StandingOf(s, r) })
		}
	}
}

// Watchers holds those who wait for records of one kind.
type Watchers[T record.Record] struct {
	mu   sync.Mutex
	byID map[string][]chan *T
}

func (w *Watchers[T]) tell(id string, value func() T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, updates := range w.byID[id] {
		if len(updates) == watchBacklog {
			select {
			case <-updates:
			default:
			}
		}
		updates <- new(value())
	}
}

// Watch must be called inside an operation or a view, so that no commit falls between a read and the watch.
func (w *Watchers[T]) Watch(id string) (updates chan *T, stop func()) {
	updates = make(chan *T, watchBacklog)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byID == nil {
		w.byID = map[string][]chan *T{}
	}
	w.byID[id] = append(w.byID[id], updates)
	return updates, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.byID[id] = slices.DeleteFunc(w.byID[id], func(other chan *T) bool { return other == updates })
		if len(w.byID[id]) == 0 {
			delete(w.byID, id)
		}
	}
}
