package notify

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/core/notice"
	"github.com/berth/berth/internal/core/state"
)

// maxSweep bounds the deletions of one commit.
const maxSweep = 2000

// Policy is how hard a courier tries.
type Policy struct {
	// Timeout bounds one attempt.
	Timeout time.Duration
	// The pause for an unavailable target doubles from FirstPause to LastPause, and that for a notice which it has refused to LastRetryPause.
	FirstPause, LastPause, LastRetryPause time.Duration
	// MaxAge is the age from which a failed attempt is the last. It starts afresh with the courier.
	MaxAge time.Duration
	// Past MaxNotices or MaxBytes, a target's refused notices are dropped, and then its oldest.
	MaxNotices, MaxBytes int
	// SweepPause is how long spent notices gather before one commit deletes them.
	SweepPause time.Duration
}

// Usual is the policy that docs/reference/notifications.md states.
var Usual = Policy{
	Timeout: 10 * time.Second, FirstPause: 250 * time.Millisecond, LastPause: 30 * time.Second, LastRetryPause: 5 * time.Minute,
	MaxAge: time.Hour, MaxNotices: 50_000, MaxBytes: 64 << 20, SweepPause: 250 * time.Millisecond,
}

// Result is the end of an attempt, or the loss of a notice.
type Result string

// The results.
const (
	Delivered  Result = "delivered"
	Failed     Result = "failed"
	Overflowed Result = "overflowed"
	Expired    Result = "expired"
)

// Courier is the engine.Observer that delivers notices. So only the control that runs the engine delivers any.
type Courier struct {
	// Count hears what becomes of each attempt and each notice. It must not block, and may be replaced before the engine is loaded.
	Count func(project string, result Result)

	engine  *engine.Engine
	keyOf   func(project string) []byte
	policy  Policy
	client  *http.Client
	started time.Time

	ctx      context.Context
	stop     context.CancelFunc
	routines sync.WaitGroup

	mu sync.Mutex
	// lanes is keyed by project and URL.
	lanes map[state.Pair]*lane
	// spent holds the notices that are delivered or dropped, until their deletion is committed.
	spent    map[string]bool
	sweeping bool
}

// NewCourier returns a courier that starts when the engine is loaded. keyOf gives a project's signing key.
func NewCourier(e *engine.Engine, keyOf func(project string) []byte, policy Policy) *Courier {
	c := &Courier{
		engine: e, keyOf: keyOf, policy: policy, client: newClient(policy.Timeout), started: time.Now(),
		lanes: map[state.Pair]*lane{}, spent: map[string]bool{}, Count: func(string, Result) {},
	}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// Loaded implements engine.Observer.
func (c *Courier) Loaded(s *state.State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.lanes {
		l.backlog = backlog{}
	}
	for n := range s.Notices.All() {
		if !c.spent[n.ID] {
			c.add(n)
		}
	}
}

// Committed implements engine.Observer.
func (c *Courier) Committed(_ *state.State, changes []state.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, change := range changes {
		if n, ok := change.New.(notice.Notice); ok {
			c.add(n)
		}
	}
}

// add needs mu. A closed courier leaves the notice to its successor.
func (c *Courier) add(n notice.Notice) {
	if c.ctx.Err() != nil {
		return
	}
	key := state.Pair{n.Project, n.URL}
	l := c.lanes[key]
	if l == nil {
		l = newLane(c, key)
		c.lanes[key] = l
		c.routines.Go(l.run)
	}
	l.push(n)
}

// spend has a notice deleted soon. It needs mu.
func (c *Courier) spend(id string) {
	c.spent[id] = true
	if !c.sweeping {
		c.sweeping = true
		c.routines.Go(func() {
			for more := true; more && c.pause(c.policy.SweepPause, nil); {
				more = c.sweep()
			}
		})
	}
}

// sweep deletes the notices that are spent by now, and reports whether any are left: newer ones, or all after a failure.
func (c *Courier) sweep() (more bool) {
	c.mu.Lock()
	ids := slices.Collect(maps.Keys(c.spent))
	c.mu.Unlock()
	slices.Sort(ids) // so that a crash repeats the latest ones only
	for batch := range slices.Chunk(ids, maxSweep) {
		err := c.engine.Await(func(tx state.Tx) error {
			for _, id := range batch {
				if _, ok := tx.Notices.Get(id); ok {
					tx.Notices.Delete(id)
				}
			}
			return nil
		})
		if err != nil {
			return true // the engine has logged a failing store
		}
		c.mu.Lock()
		for _, id := range batch {
			delete(c.spent, id)
		}
		c.mu.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sweeping = len(c.spent) > 0
	return c.sweeping
}

// pause ends early on a signal from wake, and reports false if the courier is closed meanwhile.
func (c *Courier) pause(d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-wake:
		return true
	case <-time.After(d):
		return true
	case <-c.ctx.Done():
		return false
	}
}

// Close breaks off the attempts under way and deletes what was delivered. The engine must still run.
func (c *Courier) Close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.routines.Wait()
	c.sweep()
	c.client.CloseIdleConnections()
}
