// Package coretest runs control's decisions on virtual time, for tests.
package coretest

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
)

// Failer is a test, or a case of a property test.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Control is control's decisions on virtual time, with a map for a store and simulated agents.
type Control struct {
	t     Failer
	State *state.State
	Now   time.Time
	// IDs counts the ids that were given out.
	IDs    int
	links  uint64
	stored map[string]record.Record
	Agents map[string]*Agent
	// FailCommit makes the next commit that has something to write fail.
	FailCommit bool
	// Finish, if set, runs last before each commit, like a finisher of the engine.
	Finish func(state.Tx)
}

// Agent is a simulated agent, with what it would report of its games.
type Agent struct {
	Offer   fleet.Offer
	link    uint64
	Servers map[string]*exchange.Observed
}

// New returns a control without nodes.
func New(t Failer) *Control {
	c := &Control{t: t, Now: time.Unix(1e9, 0), stored: map[string]record.Record{}, Agents: map[string]*Agent{}}
	c.RestartControl()
	return c
}

// RestartControl loads the state from the store. No agent is connected afterwards.
func (c *Control) RestartControl() {
	var live []record.Record
	for _, r := range c.stored {
		if !r.Meta().Ended() {
			live = append(live, r)
		}
	}
	c.State, _ = state.New(live)
	for _, a := range c.Agents {
		a.link = 0
	}
	c.FailCommit = false
	c.Must(func(tx state.Tx) error { hosting.Recover(tx); matchmaking.Recover(tx); return nil })
}

var errCommit = errors.New("the commit failed")

// Do runs one operation as the engine would.
func (c *Control) Do(operation func(state.Tx) error) error {
	tx := state.Tx{State: c.State, Now: c.Now, NewID: func(prefix string) string {
		c.IDs++
		return fmt.Sprintf("%s-%06d", prefix, c.IDs)
	}}
	err := operation(tx)
	if err != nil {
		tx.Undo(0)
	}
	hosting.Settle(tx)
	matchmaking.Settle(tx)
	if c.Finish != nil {
		c.Finish(tx)
	}
	if c.FailCommit && len(tx.Changes()) > 0 {
		c.FailCommit = false
		tx.Undo(0)
		return errCommit
	}
	for _, change := range tx.Changes() {
		meta := change.Record().Meta()
		if before, ok := c.stored[meta.ID]; ok && before.Meta().Ended() {
			c.t.Fatalf("%s changed after its end", meta.ID)
		}
		if c.stored[meta.ID] = change.New; change.New == nil {
			delete(c.stored, meta.ID)
		}
	}
	tx.Committed()
	return err
}

// Must is Do for an operation that has to succeed.
func (c *Control) Must(operation func(state.Tx) error) {
	c.t.Helper()
	if err := c.Do(operation); err != nil {
		c.t.Fatalf("%v", err)
	}
}

// AddNode connects a new agent.
func (c *Control) AddNode(name, region string, maxServers int) {
	c.Agents[name] = &Agent{
		Offer:   fleet.Offer{Name: name, Region: region, Address: "192.0.2.1", FirstPort: 1, LastPort: 100, MaxServers: maxServers},
		Servers: map[string]*exchange.Observed{},
	}
	c.Connect(name)
}

func (a *Agent) observations() []exchange.Observed {
	var all []exchange.Observed
	for _, id := range slices.Sorted(maps.Keys(a.Servers)) {
		all = append(all, *a.Servers[id])
	}
	return all
}

// Connect opens a new connection of a node.
func (c *Control) Connect(name string) {
	a := c.Agents[name]
	c.links++
	a.link = c.links
	hello := exchange.Hello{Instance: name, Offer: a.Offer, Servers: a.observations()}
	if c.Do(func(tx state.Tx) error { return hosting.Connect(tx, hello, name, a.link) }) != nil {
		c.Disconnect(name)
	}
}

// Disconnect closes it.
func (c *Control) Disconnect(name string) {
	hosting.Disconnect(state.Tx{State: c.State}, name, c.Agents[name].link)
	c.Agents[name].link = 0
}

// Sync is one exchange: the agent takes in what control wants, and reports with a heartbeat.
func (c *Control) Sync(name string) {
	a := c.Agents[name]
	if a.link == 0 {
		return
	}
	for server := range c.State.ServersByNode.All(name) {
		a.want(hosting.Desire(c.State, server, c.Now))
	}
	report := hosting.Report{Servers: a.observations(), Heartbeat: true}
	if c.Do(func(tx state.Tx) error { return hosting.Hear(tx, name, a.link, report) }) != nil {
		c.Disconnect(name)
		return
	}
	for id, seen := range a.Servers {
		if _, live := c.State.Servers.Get(id); !live && seen.Exit != nil {
			delete(a.Servers, id)
		}
	}
}

func (a *Agent) want(desired exchange.Desired) {
	seen := a.Servers[desired.ID]
	if seen == nil {
		seen = &exchange.Observed{ID: desired.ID, PID: 1}
		if a.Servers[desired.ID] = seen; desired.Launch == nil {
			seen.Exit = &fleet.Exit{Code: -1, Error: "never started"}
		}
	}
	seen.Generation = desired.Generation
	if desired.Session != nil && desired.Session.ID != seen.Session {
		seen.Session, seen.Acknowledged, seen.SessionOver, seen.Ready = desired.Session.ID, false, false, false
	}
	if desired.Stop != nil {
		seen.Stop, seen.Ready = desired.Stop, false
	}
}

// Behave takes a well-behaved game one step further.
func Behave(seen *exchange.Observed) {
	switch {
	case seen.Exit != nil:
	case seen.Stop != nil:
		seen.Exit = &fleet.Exit{}
	case seen.Session == "" || seen.SessionOver:
		seen.Ready = true
	default:
		seen.Acknowledged = true
	}
}

// Pass lets time go by, in heartbeats. each, if not nil, moves every game on.
func (c *Control) Pass(d time.Duration, each func(*exchange.Observed)) {
	for end := c.Now.Add(d); c.Now.Before(end); {
		c.Now = c.Now.Add(exchange.HeartbeatInterval)
		_ = c.Do(func(tx state.Tx) error { matchmaking.Tick(tx); hosting.Tick(tx); return nil })
		for _, name := range slices.Sorted(maps.Keys(c.Agents)) {
			for _, seen := range c.Agents[name].Servers {
				if each != nil {
					each(seen)
				}
			}
			c.Sync(name)
		}
	}
}

// Find returns a stored record, or the zero value.
func Find[T record.Record](c *Control, id string) T {
	value, _ := c.stored[id].(T)
	return value
}

// All returns the stored records of one type, oldest first.
func All[T record.Record](c *Control) []T {
	var found []T
	for _, id := range slices.Sorted(maps.Keys(c.stored)) {
		if value, ok := c.stored[id].(T); ok {
			found = append(found, value)
		}
	}
	return found
}

// Require fails the test unless ok.
func (c *Control) Require(ok bool, format string, args ...any) {
	c.t.Helper()
	if !ok {
		c.t.Fatalf(format, args...)
	}
}

// CheckMirrored fails the test unless a table holds exactly the live records of the store.
func CheckMirrored[T record.Record](c *Control, table *state.Table[T]) {
	live := slices.DeleteFunc(All[T](c), func(r T) bool { return r.Meta().Ended() })
	inMemory := slices.Collect(table.All())
	c.Require(len(live)+len(inMemory) == 0 || reflect.DeepEqual(live, inMemory), "memory has %+v, but the store %+v", inMemory, live)
}
