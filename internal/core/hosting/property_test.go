package hosting_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

// The seed is fixed, so that a run can be repeated. To search further: go test -rapid.seed=0 -rapid.checks=100000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "20261225", "rapid.checks": "300", "rapid.steps": "80"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, from []T) T {
	if len(from) == 0 {
		t.Skip("nothing to choose from")
	}
	return from[rapid.IntRange(0, len(from)-1).Draw(t, "index")]
}

// modelSeat is the ledger as the manual describes it, written without the real one.
type modelSeat struct {
	id, player string
	state      session.SeatState
	expiresAt  time.Time
}

func (s *modelSeat) taken() bool { return s.state == "reserved" || s.state == "active" }

func TestTheSeatLedgerAgreesWithAModel(t *testing.T) {
	const timeout = 4 * time.Second
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.addNode("n", "eu", 10)
		capacity, closed := rapid.IntRange(1, 5).Draw(t, "seats"), false
		_ = w.apply("reportsJoins: false", fmt.Sprintf("seats: %d\nseatTimeout: %s", capacity, timeout))
		own, other := w.host().ID, w.host().ID
		var model []*modelSeat
		holders := func() map[string]*modelSeat {
			held := map[string]*modelSeat{}
			for _, s := range model {
				if s.taken() {
					held[s.player] = s
				}
			}
			return held
		}
		expect := func(err error, want fault.Code) {
			if want == "" && err != nil || want != "" && !want.Is(err) {
				t.Fatalf("got %v, want %q", err, want)
			}
		}
		refusals := map[session.SeatState]fault.Code{"completed": fault.SeatCompleted, "timed_out": fault.SeatExpired}
		afterOutage := func() {
			w.now = w.now.Add(time.Hour)
			w.connect("n")
			for _, s := range model {
				s.expiresAt = w.now.Add(timeout)
			}
		}

		t.Repeat(map[string]func(*rapid.T){
			"reserve": func(t *rapid.T) {
				party := rapid.SliceOfNDistinct(rapid.StringMatching("[a-h]"), 1, 3, rapid.ID).Draw(t, "party")
				held := holders()
				newcomers := slices.DeleteFunc(slices.Clone(party), func(p string) bool { return held[p] != nil })
				seats, err := w.reserve(own, party...)
				switch {
				case len(newcomers) > 0 && closed:
					expect(err, fault.SessionClosed)
				case len(held)+len(newcomers) > capacity:
					expect(err, fault.SessionFull)
				default:
					expect(err, "")
					for i, player := range party {
						if held[player] == nil {
							model = append(model, &modelSeat{seats[i].ID, player, "reserved", w.now.Add(timeout)})
						} else if held[player].id != seats[i].ID {
							t.Fatalf("%s has two seats", player)
						}
					}
				}
			},
			"reserve in vain": func(*rapid.T) {
				w.failCommit = true
				if _, err := w.reserve(own, "z"); err == nil {
					t.Fatalf("a seat was given without a commit")
				}
				w.failCommit = false
			},
			"accept": func(t *rapid.T) {
				s, in := pick(t, model), pick(t, []string{own, own, other})
				err := w.do(func(tx state.Tx) error { _, err := hosting.Accept(tx, find[session.Seat](w, s.id), in, ""); return err })
				if in == other {
					expect(err, fault.SeatForeign)
				} else if expect(err, refusals[s.state]); s.taken() {
					s.state = "active"
				}
			},
			"remove": func(t *rapid.T) {
				s := pick(t, model)
				err := w.do(func(tx state.Tx) error {
					_, err := hosting.Remove(tx, find[session.Seat](w, s.id), own, "left")
					return err
				})
				if s.state == "timed_out" {
					expect(err, fault.SeatExpired)
				} else {
					expect(err, "")
					s.state = "completed"
				}
			},
			"update": func(t *rapid.T) {
				update := hosting.Update{Seats: new(rapid.IntRange(1, 5).Draw(t, "seats")), Closed: new(rapid.IntRange(0, 3).Draw(t, "closed") == 0)}
				err := w.do(func(tx state.Tx) error {
					_, err := hosting.UpdateSession(tx, find[session.Session](w, own), update)
					return err
				})
				if *update.Seats < len(holders()) {
					expect(err, fault.Invalid)
				} else {
					expect(err, "")
					capacity, closed = *update.Seats, *update.Closed
				}
			},
			"wait": func(t *rapid.T) {
				w.pass(time.Duration(rapid.IntRange(1, 3).Draw(t, "seconds"))*time.Second, nil)
				for _, s := range model {
					if s.state == "reserved" && !w.now.Before(s.expiresAt) {
						s.state = "timed_out"
					}
				}
			},
			"control is away": func(*rapid.T) { w.restartControl(); afterOutage() },
			"agent is away":   func(*rapid.T) { w.disconnect("n"); w.pass(2*timeout, nil); afterOutage() },
			"": func(t *rapid.T) {
				stored := all[session.Seat](w)
				if len(stored) != len(model) || w.state.TakenSeats.Count(own) != len(holders()) {
					t.Fatalf("%d seats are stored and %d taken, want %d and %d", len(stored), w.state.TakenSeats.Count(own), len(model), len(holders()))
				}
				for i, s := range model {
					if stored[i].State != s.state || stored[i].Player != s.player {
						t.Fatalf("got %+v, want %+v", stored[i], s)
					}
				}
			},
		})
	})
}

func TestPlacementHoldsThroughAnyMixOfFaults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		names := []string{"a", "b", "c"}
		for i, name := range names {
			w.addNode(name, []string{"eu", "eu", "us"}[i], rapid.IntRange(1, 4).Draw(t, "slots"))
		}
		reapply := func(t *rapid.T) {
			limit := rapid.IntRange(1, 8).Draw(t, "max")
			_ = w.apply("env: {V: '"+rapid.StringMatching("[12]").Draw(t, "version")+"'}",
				fmt.Sprintf("max: %d\nwarm: %d\nackTimeout: 3s\njoinTimeout: 20s", limit, rapid.IntRange(0, min(2, limit)).Draw(t, "warm")))
		}
		reapply(t)
		anyGame := func(t *rapid.T) *exchange.Observed {
			servers := w.agents[pick(t, names)].servers
			return servers[pick(t, slices.Sorted(maps.Keys(servers)))]
		}
		place := func(t *rapid.T) {
			caller := backend
			caller.Player = pick(t, []string{"", "", "alice"})
			_, _ = w.place(caller, hosting.Request{
				Region: pick(t, []string{"", "eu", "us"}), Timeout: pick(t, []time.Duration{0, 5 * time.Second}),
				Settings: session.Settings{Options: map[string]string{"map": pick(t, []string{"a", "a", "b"})}},
			})
		}
		known := map[string]bool{}
		t.Repeat(map[string]func(*rapid.T){
			"place": place, "place again": place, "apply": reapply,
			"abort": func(t *rapid.T) {
				p := pick(t, all[session.Placement](w))
				_ = w.do(func(tx state.Tx) error { _, err := hosting.Abort(tx, p); return err })
			},
			"reserve": func(t *rapid.T) { _, _ = w.reserve(pick(t, all[session.Session](w)).ID, "p") },
			"end": func(t *rapid.T) {
				s := pick(t, all[session.Session](w))
				_ = w.do(func(tx state.Tx) error { _, err := hosting.EndSession(tx, s, false); return err })
			},
			"drain": func(t *rapid.T) {
				name, deadline := pick(t, names), pick(t, []*time.Duration{nil, new(time.Minute)})
				_ = w.do(func(tx state.Tx) error { return hosting.Drain(tx, name, deadline, "") })
				_ = w.do(func(tx state.Tx) error { return hosting.Undrain(tx, pick(t, names)) })
			},
			"one game goes on": func(t *rapid.T) { behave(anyGame(t)) },
			"all games go on":  func(*rapid.T) { w.pass(time.Second, behave) },
			"all games go far": func(*rapid.T) { w.pass(3*time.Second, behave) },
			"games hang":       func(*rapid.T) { w.pass(4*time.Second, nil) },
			"a game crashes": func(t *rapid.T) {
				seen := anyGame(t)
				seen.Exit, seen.Crashed, seen.Ready = &fleet.Exit{Code: 1}, true, false
			},
			"a game ends":       func(t *rapid.T) { seen := anyGame(t); seen.SessionOver = seen.Session != "" },
			"a report":          func(t *rapid.T) { w.sync(pick(t, names)) },
			"an agent leaves":   func(t *rapid.T) { w.disconnect(pick(t, names)) },
			"an agent connects": func(t *rapid.T) { w.connect(pick(t, names)) },
			"a node is wiped": func(t *rapid.T) {
				name := pick(t, names)
				clear(w.agents[name].servers)
				w.disconnect(name)
				w.connect(name)
			},
			"control restarts": func(t *rapid.T) { w.restartControl(); w.connect(pick(t, names)) },
			"a commit fails":   func(*rapid.T) { w.failCommit = true },
			"":                 func(*rapid.T) { w.checkInvariants(known) },
		})
		w.heal()
		w.checkInvariants(known)
		w.checkAtRest()
	})
}

func (w *world) require(ok bool, format string, args ...any) {
	w.t.Helper()
	if !ok {
		w.t.Fatalf(format, args...)
	}
}

func checkMirrored[T record.Record](w *world, table *state.Table[T]) {
	live := slices.DeleteFunc(all[T](w), func(r T) bool { return r.Meta().Ended() })
	inMemory := slices.Collect(table.All())
	w.require(len(live)+len(inMemory) == 0 || reflect.DeepEqual(live, inMemory), "memory has %+v, but the store %+v", inMemory, live)
}

// checkInvariants holds after every step. known has the servers that it has seen before.
func (w *world) checkInvariants(known map[string]bool) {
	checkMirrored(w, w.state.Fleets)
	checkMirrored(w, w.state.Servers)
	checkMirrored(w, w.state.Placements)
	checkMirrored(w, w.state.Sessions)
	checkMirrored(w, w.state.Seats)
	f := all[fleet.Fleet](w)[0]
	onNode := map[string]int{}
	for _, server := range all[fleet.Server](w) {
		w.require(!server.Ended() || server.Reason != "", "%s ended without a reason", server.ID)
		if server.Ended() {
			continue
		}
		onNode[server.Node]++
		w.require(onNode[server.Node] <= w.agents[server.Node].offer.MaxServers, "node %s is over its limit", server.Node)
		w.require(known[server.ID] || w.state.Servers.Len() <= f.Spec.Max, "%s was started beyond max", server.ID)
		known[server.ID] = true
		w.require(server.Placement == "" || find[session.Placement](w, server.Placement).Server == server.ID, "%s is held for nobody", server.ID)
		w.require(server.Session == "" || !find[session.Session](w, server.Session).Ended(), "%s is held for an ended session", server.ID)
		w.require(server.State != fleet.Hosting || server.Session != "", "%s hosts nothing", server.ID)
		if server.Stop != nil && server.Session != "" {
			w.require(server.Stop.Cause != fleet.StopScaleDown && server.Stop.Cause != fleet.StopOutdated, "%s was taken from its players: %+v", server.ID, server.Stop)
		}
	}
	for _, s := range all[session.Session](w) {
		server, p := find[fleet.Server](w, s.Server), find[session.Placement](w, s.Placement)
		w.require(s.Ended() || server.Session == s.ID && !server.Ended(), "%s has lost its server", s.ID)
		w.require(s.State == session.Failed || p.Session == s.ID, "placement %s has two sessions", p.ID)
		w.require((s.State != session.Failed && s.State != session.Activating) == (p.State == session.Fulfilled && p.Session == s.ID), "%+v belongs to %+v", s, p)
		w.require(len(p.Regions) == 0 || slices.Contains(p.Regions, server.Region), "%s is in the wrong region", s.ID)
		w.require(server.Options["map"] == p.Settings.Options["map"], "%s runs with the wrong options", s.ID)
		if seen := w.agents[s.Node].servers[s.Server]; s.State == session.Active && seen != nil && seen.Session == s.ID {
			w.require(seen.Acknowledged, "%s is active without an acknowledgement", s.ID)
		}
	}
	players := 0
	for _, p := range all[session.Placement](w) {
		w.require(p.Ended() || p.Server == "" || find[fleet.Server](w, p.Server).Placement == p.ID, "%s waits for another's server", p.ID)
		w.require(p.State == session.Fulfilled || p.Reason != "", "%s is %s without a reason", p.ID, p.State)
		if p.Player != "" && (!p.Ended() || p.State == session.Fulfilled && !find[session.Session](w, p.Session).Ended()) {
			players++
		}
	}
	w.require(players <= f.Spec.PlayerQuota, "a player is over the quota")
	for _, seat := range all[session.Seat](w) {
		w.require(seat.Ended() || !find[session.Session](w, seat.Session).Ended(), "%s outlives its session", seat.ID)
	}
}

// heal ends every fault, and lets all waits run out.
func (w *world) heal() {
	w.failCommit = false
	for _, name := range slices.Sorted(maps.Keys(w.agents)) {
		w.connect(name)
		w.must(func(tx state.Tx) error { return hosting.Undrain(tx, name) })
	}
	w.pass(5*time.Minute, behave)
}

// checkAtRest holds once nobody has asked for anything for long: only the warm pool is left, and it stays as it is.
func (w *world) checkAtRest() {
	w.require(w.state.Placements.Len()+w.state.Sessions.Len()+w.state.Seats.Len() == 0, "something still waits")
	f := all[fleet.Fleet](w)[0]
	want, running := 0, 0
	for _, slots := range []int{w.agents["a"].offer.MaxServers + w.agents["b"].offer.MaxServers, w.agents["c"].offer.MaxServers} {
		want += min(f.Spec.Warm, slots)
	}
	for server := range w.state.Servers.All() {
		w.require(server.State == fleet.Ready && server.Variant == "" && server.Revision == f.Revision, "%+v is no warm server", server)
	}
	for _, a := range w.agents {
		running += len(a.servers)
	}
	w.require(w.state.Servers.Len() == min(want, f.Spec.Max) && running == w.state.Servers.Len(),
		"%d servers and %d processes, want %d", w.state.Servers.Len(), running, min(want, f.Spec.Max))
	before := w.ids
	w.pass(10*time.Second, behave)
	w.require(w.ids == before, "servers keep being started")
}
