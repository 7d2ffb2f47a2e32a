// Package engine is control's one decision loop. It runs operations on the state in memory,
// commits them in groups, and lets nothing be seen or answered before its commit.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tenancy"
)

const (
	queueLength  = 4096
	maxGroup     = 256
	tickInterval = 250 * time.Millisecond
	// maxClientWrites ends the clients' part of a group, so that running games never wait behind a long commit.
	maxClientWrites = 512
	// A loop that is behind lets as many clients wait as it serves in longestWait, and at least leastRoom.
	longestWait = 500 * time.Millisecond
	leastRoom   = 128
)

// Observer follows the committed state. Its methods run in the loop, so they must not block or call the engine.
type Observer interface {
	// Loaded replaces all that the observer knows.
	Loaded(s *state.State)
	// Committed runs before any caller of the group is answered. Ended records are still in s.
	Committed(s *state.State, changes []state.Change)
}

// Operation is one decision. If it returns an error, its writes are undone.
type Operation func(tx state.Tx) error

type job struct {
	run  Operation
	done func(error)
	err  error
}

// Engine owns the state.
type Engine struct {
	store     store.Store
	finishers []func(state.Tx)
	observers []Observer
	// Running games come before new requests, so each has a queue of its own.
	fromNodes, fromClients chan job
	stopped                chan struct{}
	// room is how many clients may wait while the loop is behind, and zero while it is not.
	room atomic.Int64

	// mu is held from a group's first operation until its commit or undo.
	mu       sync.RWMutex
	state    *state.State
	position store.Position
	// grown is closed and replaced when events are committed.
	grown chan struct{}

	// These belong to the loop.
	ids       ids
	recovered bool
	failing   bool
}

// New returns an engine that has yet to be loaded. Each finisher runs last in every group,
// when all is settled, so that it can add what follows from tx.Changes to the same commit.
func New(s store.Store, finishers ...func(state.Tx)) *Engine {
	return &Engine{
		store: s, finishers: finishers, stopped: make(chan struct{}), grown: make(chan struct{}),
		fromNodes: make(chan job, queueLength), fromClients: make(chan job, queueLength),
	}
}

// Load reads the state from the store and shows it to observers. It must be called once, before Run.
func (e *Engine) Load(ctx context.Context, observers ...Observer) error {
	e.observers = observers
	return e.load(ctx)
}

func (e *Engine) load(ctx context.Context) error {
	snapshot, err := e.store.Load(ctx)
	if err != nil {
		return fmt.Errorf("load the store: %w", err)
	}
	loaded, err := state.New(snapshot.Records)
	if err != nil {
		return err
	}
	e.ids.follow(snapshot.Records)
	e.state, e.position, e.recovered = loaded, snapshot.Position, false
	for _, observer := range e.observers {
		observer.Loaded(loaded)
	}
	return nil
}

// Run is the loop. A group is whatever is waiting when the last commit ends; it never waits to fill one.
func (e *Engine) Run(ctx context.Context) {
	defer close(e.stopped)
	tick := time.NewTicker(tickInterval)
	defer tick.Stop()
	sweep := time.NewTicker(time.Minute)
	defer sweep.Stop()
	chore := func(do func(state.Tx)) job {
		return job{run: func(tx state.Tx) error { do(tx); return nil }, done: func(error) {}}
	}
	for {
		var first job
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			first = chore(func(tx state.Tx) { matchmaking.Tick(tx); hosting.Tick(tx) })
		case <-sweep.C:
			first = chore(tenancy.ExpireTokens)
		case first = <-e.fromNodes:
		case first = <-e.fromClients:
		}
		for _, j := range e.runGroup(ctx, first) {
			j.done(j.err)
		}
	}
}

// take runs first, the waiting operations of nodes, and then a bounded share of the clients'. It is behind if it has left some of those waiting.
func (e *Engine) take(tx state.Tx, first job) (group []job, clients int, behind bool) {
	run := func(j job) {
		j.err = attempt(tx, j.run)
		group = append(group, j)
	}
	run(first)
	for range min(len(e.fromNodes), maxGroup) {
		run(<-e.fromNodes)
	}
	waiting, mark := len(e.fromClients), tx.Mark()
	for ; clients < min(waiting, maxGroup) && tx.Mark()-mark < maxClientWrites; clients++ {
		run(<-e.fromClients)
	}
	return group, clients, clients < waiting
}

func (e *Engine) runGroup(ctx context.Context, first job) []job {
	e.mu.Lock()
	defer e.mu.Unlock()
	tx := state.Tx{State: e.state, Now: time.Now(), NewID: e.ids.next}
	if !e.recovered {
		_ = attempt(tx, func(tx state.Tx) error {
			hosting.Recover(tx)
			matchmaking.Recover(tx)
			tenancy.EnsureDefaultProject(tx)
			return nil
		})
	}
	group, clients, behind := e.take(tx, first)
	_ = attempt(tx, func(tx state.Tx) error { hosting.Settle(tx); return nil })
	_ = attempt(tx, func(tx state.Tx) error { matchmaking.Settle(tx); return nil })
	for _, finish := range e.finishers {
		_ = attempt(tx, func(tx state.Tx) error { finish(tx); return nil })
	}
	err := e.commitGroup(ctx, tx.Now, len(group))
	var room int64
	if behind {
		room = max(leastRoom, int64(clients)*int64(longestWait)/int64(time.Since(tx.Now)+1))
	}
	e.room.Store(room)
	if err != nil {
		// Even a refusal may rest on another operation's write, which is now undone.
		for i := range group {
			group[i].err = fault.StoreFailed.Errorf("the change could not be saved: %v", err)
		}
		return group
	}
	e.recovered = true
	return group
}

// attempt runs one operation. A panic is a bug, but one that must not take the other players down.
func attempt(tx state.Tx, run Operation) (err error) {
	mark := tx.Mark()
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("an operation panicked", "cause", cause, "stack", string(debug.Stack()))
			err = fault.Internal.Errorf("control failed on this request; its log has the cause")
		}
		if err != nil {
			tx.Undo(mark)
		}
	}()
	return run(tx)
}

func (e *Engine) commit(ctx context.Context, now time.Time) error {
	changes := e.state.Changes()
	if len(changes) == 0 {
		// A refusal, or a repeat that changes nothing, is right only if memory is still the truth.
		return e.store.Holds()
	}
	batch := newBatch(e.position, changes, now)
	err := e.store.Commit(ctx, batch)
	e.logHealth(err)
	if err != nil {
		e.state.Undo(0)
		if errors.Is(err, store.ErrStale) {
			// An earlier commit reported a failure, yet went through.
			err = errors.Join(err, e.load(ctx))
		}
		return err
	}
	e.position = batch.Next()
	for _, observer := range e.observers {
		observer.Committed(e.state, changes)
	}
	e.state.Committed()
	if len(batch.Events) > 0 {
		close(e.grown)
		e.grown = make(chan struct{})
	}
	return nil
}

// logHealth says once that the store fails, and once that it works again.
func (e *Engine) logHealth(err error) {
	if err != nil && !e.failing {
		slog.Error("the store refuses writes; running games are not affected", "error", err)
	} else if err == nil && e.failing {
		slog.Info("the store takes writes again")
	}
	e.failing = err != nil
}

// View lets read look at the committed state. It must not write, or call the engine.
func (e *Engine) View(read func(s *state.State)) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	read(e.state)
}

// LastEvent returns the number of the latest event, and a channel that is closed when there is a later one.
func (e *Engine) LastEvent() (seq int64, grown <-chan struct{}) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.position.LastEvent, e.grown
}
