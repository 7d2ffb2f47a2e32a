package hosting_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world is control's decisions on virtual time, with a map for a store and simulated agents.
type world struct {
	t      failer
	state  *state.State
	now    time.Time
	ids    int
	links  uint64
	stored map[string]record.Record
	agents map[string]*agent
	// failCommit makes the next commit that has something to write fail.
	failCommit bool
}

type agent struct {
	offer   fleet.Offer
	link    uint64
	servers map[string]*exchange.Observed
}

var backend = access.Caller{Role: access.Backend, Project: "default"}

func newWorld(t failer) *world {
	w := &world{t: t, now: time.Unix(1e9, 0), stored: map[string]record.Record{}, agents: map[string]*agent{}}
	w.restartControl()
	return w
}

func (w *world) restartControl() {
	var live []record.Record
	for _, r := range w.stored {
		if !r.Meta().Ended() {
			live = append(live, r)
		}
	}
	w.state, _ = state.New(live)
	for _, a := range w.agents {
		a.link = 0
	}
	w.failCommit = false
	w.must(func(tx state.Tx) error { hosting.Recover(tx); return nil })
}

var errCommit = fmt.Errorf("the commit failed")

// do runs one operation as the engine would.
func (w *world) do(operation func(state.Tx) error) error {
	tx := state.Tx{State: w.state, Now: w.now, NewID: func(prefix string) string {
		w.ids++
		return fmt.Sprintf("%s-%06d", prefix, w.ids)
	}}
	err := operation(tx)
	if err != nil {
		tx.Undo(0)
	}
	hosting.Settle(tx)
	if w.failCommit && len(tx.Changes()) > 0 {
		w.failCommit = false
		tx.Undo(0)
		return errCommit
	}
	for _, change := range tx.Changes() {
		meta := change.Record().Meta()
		if before, ok := w.stored[meta.ID]; ok && before.Meta().Ended() {
			w.t.Fatalf("%s changed after its end", meta.ID)
		}
		if w.stored[meta.ID] = change.New; change.New == nil {
			delete(w.stored, meta.ID)
		}
	}
	tx.Committed()
	return err
}

func (w *world) must(operation func(state.Tx) error) {
	w.t.Helper()
	if err := w.do(operation); err != nil {
		w.t.Fatalf("%v", err)
	}
}

func (w *world) apply(gameFields, fleetFields string) error {
	text := "kind: Game\nname: g\ncommand: [g, '{{option.map}}']\ndefaults: {map: a}\nports: {game: udp}\nready: {sdk: berth}\n" + gameFields +
		"\n---\nkind: Fleet\nname: f\ngame: g\noptions: {map: {values: [a, b]}, mode: {values: [x]}}\n" + fleetFields
	set, err := manifest.Parse(manifest.File{Name: "test", Content: []byte(text)})
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	return w.do(func(tx state.Tx) error { _, err := hosting.Apply(tx, "default", set); return err })
}

func (w *world) addNode(name, region string, maxServers int) {
	w.agents[name] = &agent{
		offer:   fleet.Offer{Name: name, Region: region, Address: "192.0.2.1", FirstPort: 1, LastPort: 100, MaxServers: maxServers},
		servers: map[string]*exchange.Observed{},
	}
	w.connect(name)
}

func (a *agent) observations() []exchange.Observed {
	var all []exchange.Observed
	for _, id := range slices.Sorted(maps.Keys(a.servers)) {
		all = append(all, *a.servers[id])
	}
	return all
}

func (w *world) connect(name string) {
	a := w.agents[name]
	w.links++
	a.link = w.links
	hello := exchange.Hello{Instance: name, Offer: a.offer, Servers: a.observations()}
	if w.do(func(tx state.Tx) error { return hosting.Connect(tx, hello, name, a.link) }) != nil {
		w.disconnect(name)
	}
}

func (w *world) disconnect(name string) {
	hosting.Disconnect(state.Tx{State: w.state}, name, w.agents[name].link)
	w.agents[name].link = 0
}

// sync is one exchange: the agent takes in what control wants, and reports with a heartbeat.
func (w *world) sync(name string) {
	a := w.agents[name]
	if a.link == 0 {
		return
	}
	for server := range w.state.ServersByNode.All(name) {
		a.want(hosting.Desire(w.state, server, w.now))
	}
	report := hosting.Report{Servers: a.observations(), Heartbeat: true}
	if w.do(func(tx state.Tx) error { return hosting.Hear(tx, name, a.link, report) }) != nil {
		w.disconnect(name)
		return
	}
	for id, seen := range a.servers {
		if _, live := w.state.Servers.Get(id); !live && seen.Exit != nil {
			delete(a.servers, id)
		}
	}
}

func (a *agent) want(desired exchange.Desired) {
	seen := a.servers[desired.ID]
	if seen == nil {
		seen = &exchange.Observed{ID: desired.ID, PID: 1}
		if a.servers[desired.ID] = seen; desired.Launch == nil {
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

// behave takes a well-behaved game one step further.
func behave(seen *exchange.Observed) {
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

// pass lets time go by, in heartbeats. each, if not nil, moves every game on.
func (w *world) pass(d time.Duration, each func(*exchange.Observed)) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.now = w.now.Add(exchange.HeartbeatInterval)
		_ = w.do(func(tx state.Tx) error { hosting.Tick(tx); return nil })
		for _, name := range slices.Sorted(maps.Keys(w.agents)) {
			for _, seen := range w.agents[name].servers {
				if each != nil {
					each(seen)
				}
			}
			w.sync(name)
		}
	}
}

func (w *world) place(caller access.Caller, request hosting.Request) (id string, err error) {
	request.Fleet = "f"
	err = w.do(func(tx state.Tx) error {
		p, err := hosting.Place(tx, caller, request, "", "")
		id = p.ID
		return err
	})
	return id, err
}

// host returns an active session.
func (w *world) host() session.Session {
	w.t.Helper()
	id, err := w.place(backend, hosting.Request{})
	w.pass(3*time.Second, behave)
	if p := find[session.Placement](w, id); err != nil || p.State != session.Fulfilled {
		w.t.Fatalf("no session: %v, %+v", err, p)
	}
	return find[session.Session](w, find[session.Placement](w, id).Session)
}

func (w *world) reserve(sessionID string, players ...string) (seats []session.Seat, err error) {
	var party []session.Guest
	for _, player := range players {
		party = append(party, session.Guest{Player: player})
	}
	err = w.do(func(tx state.Tx) (err error) {
		seats, err = hosting.Reserve(tx, find[session.Session](w, sessionID), party, "")
		return err
	})
	return seats, err
}

func find[T record.Record](w *world, id string) T {
	value, _ := w.stored[id].(T)
	return value
}

// all returns the stored records of one type, oldest first.
func all[T record.Record](w *world) []T {
	var found []T
	for _, id := range slices.Sorted(maps.Keys(w.stored)) {
		if value, ok := w.stored[id].(T); ok {
			found = append(found, value)
		}
	}
	return found
}
