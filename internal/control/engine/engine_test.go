package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/engine/enginetest"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// faultyStore is the real store, with commits that a test can hold up or fail.
type faultyStore struct {
	store.Store
	commits   atomic.Int32
	intercept func(commit func() error) error
}

func (f *faultyStore) Commit(ctx context.Context, batch store.Batch) error {
	f.commits.Add(1)
	commit := func() error { return f.Store.Commit(ctx, batch) }
	if intercept := f.intercept; intercept != nil {
		f.intercept = nil
		return intercept(commit)
	}
	return commit()
}

func withEngine(t *testing.T, test func(t *testing.T, e *engine.Engine, s *faultyStore)) {
	synctest.Test(t, func(t *testing.T) {
		s := &faultyStore{Store: enginetest.Store(t)}
		e := engine.New(s)
		enginetest.Run(t, e)
		if err := e.Do(t.Context(), create("first")); err != nil {
			t.Fatal(err)
		}
		test(t, e, s)
	})
}

func create(name string) engine.Operation {
	return func(tx state.Tx) error {
		tx.Projects.Put(access.Project{Header: tx.Header(name, "")})
		return nil
	}
}

// requireProjects checks that memory and the store both hold exactly these.
func requireProjects(t *testing.T, e *engine.Engine, s store.Store, want ...string) {
	t.Helper()
	var inMemory, stored []string
	e.View(func(s *state.State) {
		for p := range s.Projects.All() {
			inMemory = append(inMemory, p.ID)
		}
	})
	page, _, err := store.Page[access.Project](t.Context(), s, store.Query{Limit: 100})
	for _, p := range page {
		stored = append(stored, p.ID)
	}
	if err != nil || !slices.Equal(inMemory, want) || !slices.Equal(stored, want) {
		t.Fatalf("memory has %v and the store %v (%v), want %v", inMemory, stored, err, want)
	}
}

func TestAFailedOperationOrCommitLeavesNoTrace(t *testing.T) {
	withEngine(t, func(t *testing.T, e *engine.Engine, s *faultyStore) {
		refused := e.Do(t.Context(), func(tx state.Tx) error { _ = create("refused")(tx); return fault.Invalid.Errorf("no") })
		panicked := e.Do(t.Context(), func(tx state.Tx) error { _ = create("panicked")(tx); panic("on purpose") })
		s.intercept = func(func() error) error { return errors.New("disk full") }
		unsaved := e.Do(t.Context(), create("unsaved"))
		if !fault.Invalid.Is(refused) || !fault.Internal.Is(panicked) || !fault.StoreFailed.Is(unsaved) {
			t.Errorf("got %v, %v and %v", refused, panicked, unsaved)
		}
		requireProjects(t, e, s, "default", "first")
	})
}

func TestACommitThatOnlySeemedToFailIsFound(t *testing.T) {
	withEngine(t, func(t *testing.T, e *engine.Engine, s *faultyStore) {
		s.intercept = func(commit func() error) error { return errors.Join(commit(), errors.New("the reply was lost")) }
		results := []error{e.Do(t.Context(), create("hidden")), e.Do(t.Context(), create("stale")), e.Do(t.Context(), create("later"))}
		if results[0] == nil || results[1] == nil || results[2] != nil {
			t.Errorf("got %v", results)
		}
		requireProjects(t, e, s, "default", "first", "hidden", "later")
	})
}

func TestWaitingOperationsShareCommitsAndAFullQueueRefuses(t *testing.T) {
	withEngine(t, func(t *testing.T, e *engine.Engine, s *faultyStore) {
		release := make(chan struct{})
		s.intercept = func(commit func() error) error { <-release; return commit() }
		var callers sync.WaitGroup
		var done, refused atomic.Int32
		call := func(i int) {
			callers.Go(func() {
				if err := e.Do(t.Context(), create(fmt.Sprint(i))); fault.Overloaded.Is(err) {
					refused.Add(1)
				} else if err == nil {
					done.Add(1)
				}
			})
		}
		before := s.commits.Load()
		call(0)
		synctest.Wait()
		for i := range 4100 {
			call(i + 1)
		}
		synctest.Wait()
		if done.Load() != 0 || refused.Load() != 4 {
			t.Errorf("before the commit, %d were answered and %d refused", done.Load(), refused.Load())
		}
		close(release)
		callers.Wait()
		if commits := s.commits.Load() - before; done.Load() != 4097 || commits > 20 {
			t.Errorf("%d were done in %d commits", done.Load(), commits)
		}
	})
}

func TestUnderOverloadGamesGoFirstAndClientsAreRefusedEarly(t *testing.T) {
	withEngine(t, func(t *testing.T, e *engine.Engine, s *faultyStore) {
		const heavy, writesEach = 300, 128
		var slow func(commit func() error) error
		slow = func(commit func() error) error {
			time.Sleep(100 * time.Millisecond)
			s.intercept = slow
			return commit()
		}
		s.intercept = slow
		var callers sync.WaitGroup
		for i := range heavy {
			callers.Go(func() {
				_ = e.Do(t.Context(), func(tx state.Tx) error {
					for range writesEach {
						_ = create(fmt.Sprint(i))(tx)
					}
					return nil
				})
			})
		}
		time.Sleep(time.Second)
		start := time.Now()
		if err := e.Do(t.Context(), create("late")); !fault.Overloaded.Is(err) || time.Since(start) > 0 {
			t.Errorf("a further client got %v after %s", err, time.Since(start))
		}
		err := e.Await(create("game"))
		if _, clients := e.Queued(); err != nil || time.Since(start) > 200*time.Millisecond || clients < heavy/2 {
			t.Errorf("a game got %v after %s, with %d clients still waiting", err, time.Since(start), clients)
		}
		callers.Wait()
		if err := e.Do(t.Context(), create("later")); err != nil {
			t.Errorf("when the loop has caught up, a client got %v", err)
		}
	})
}

func TestIDsKeepTheirOrderWhenTheClockIsSetBack(t *testing.T) {
	withEngine(t, func(t *testing.T, e *engine.Engine, s *faultyStore) {
		const fromTheFuture = "tkt-7fffffff-ffff-7fff-8000-000000000000"
		if err := e.Do(t.Context(), func(tx state.Tx) error {
			tx.Tickets.Put(ticket.Ticket{Header: tx.Header(fromTheFuture, "p"), State: ticket.Searching})
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		next := engine.New(s)
		if err := next.Load(t.Context()); err != nil {
			t.Fatal(err)
		}
		go next.Run(t.Context())
		ids := []string{fromTheFuture}
		_ = next.Do(t.Context(), func(tx state.Tx) error { ids = append(ids, tx.NewID("tkt"), tx.NewID("tkt")); return nil })
		if !slices.IsSorted(ids) || !strings.HasPrefix(ids[2], "tkt-80000000-0000-7001-") {
			t.Errorf("got %v", ids)
		}
	})
}
