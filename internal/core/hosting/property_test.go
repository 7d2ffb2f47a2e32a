package hosting_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

func TestMain(m *testing.M) { coretest.Main(m) }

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
		w.AddNode("n", "eu", 10)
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
			w.Now = w.Now.Add(time.Hour)
			w.Connect("n")
			for _, s := range model {
				s.expiresAt = w.Now.Add(timeout)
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
							model = append(model, &modelSeat{seats[i].ID, player, "reserved", w.Now.Add(timeout)})
						} else if held[player].id != seats[i].ID {
							t.Fatalf("%s has two seats", player)
						}
					}
				}
			},
			"reserve in vain": func(*rapid.T) {
				w.FailCommit = true
				if _, err := w.reserve(own, "z"); err == nil {
					t.Fatalf("a seat was given without a commit")
				}
				w.FailCommit = false
			},
			"accept": func(t *rapid.T) {
				s, in := coretest.Pick(t, model), coretest.Pick(t, []string{own, own, other})
				err := w.Do(func(tx state.Tx) error {
					_, err := hosting.Accept(tx, coretest.Find[session.Seat](w.Control, s.id), in, "")
					return err
				})
				if in == other {
					expect(err, fault.SeatForeign)
				} else if expect(err, refusals[s.state]); s.taken() {
					s.state = "active"
				}
			},
			"remove": func(t *rapid.T) {
				s := coretest.Pick(t, model)
				err := w.Do(func(tx state.Tx) error {
					_, err := hosting.Remove(tx, coretest.Find[session.Seat](w.Control, s.id), own, "left")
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
				err := w.Do(func(tx state.Tx) error {
					_, err := hosting.UpdateSession(tx, coretest.Find[session.Session](w.Control, own), update)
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
				w.Pass(time.Duration(rapid.IntRange(1, 3).Draw(t, "seconds"))*time.Second, nil)
				for _, s := range model {
					if s.state == "reserved" && !w.Now.Before(s.expiresAt) {
						s.state = "timed_out"
					}
				}
			},
			"control is away": func(*rapid.T) { w.RestartControl(); afterOutage() },
			"agent is away":   func(*rapid.T) { w.Disconnect("n"); w.Pass(2*timeout, nil); afterOutage() },
			"": func(t *rapid.T) {
				stored := coretest.All[session.Seat](w.Control)
				if len(stored) != len(model) || w.State.TakenSeats.Count(own) != len(holders()) {
					t.Fatalf("%d seats are stored and %d taken, want %d and %d", len(stored), w.State.TakenSeats.Count(own), len(model), len(holders()))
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
			w.AddNode(name, []string{"eu", "eu", "us"}[i], rapid.IntRange(1, 4).Draw(t, "slots"))
		}
		reapply := func(t *rapid.T) {
			limit := rapid.IntRange(1, 8).Draw(t, "max")
			_ = w.apply("env: {V: '"+rapid.StringMatching("[12]").Draw(t, "version")+"'}",
				fmt.Sprintf("max: %d\nwarm: %d\nackTimeout: 3s\njoinTimeout: 20s", limit, rapid.IntRange(0, min(2, limit)).Draw(t, "warm")))
		}
		reapply(t)
		w.mustDeclare("{kind: Queue, name: q, destinations: [f], timeout: 1m, latencyLimits: [{max: 50, for: 2s}]}")
		anyGame := func(t *rapid.T) *exchange.Observed {
			servers := w.Agents[coretest.Pick(t, names)].Servers
			return servers[coretest.Pick(t, slices.Sorted(maps.Keys(servers)))]
		}
		place := func(t *rapid.T) {
			caller := backend
			caller.Player = coretest.Pick(t, []string{"", "", "alice"})
			request := hosting.Request{
				Fleet: "f", Region: coretest.Pick(t, []string{"", "eu", "us"}), Timeout: coretest.Pick(t, []time.Duration{0, 5 * time.Second}),
				Settings: session.Settings{Options: map[string]string{"map": coretest.Pick(t, []string{"a", "a", "b"})}},
			}
			if caller.Player == "" && rapid.Bool().Draw(t, "queued") {
				request.Fleet, request.Queue, request.Latencies = "", "q", latencies("x:eu=90 x:us=20")
			}
			_, _ = w.request(caller, request)
		}
		known := map[string]bool{}
		t.Repeat(map[string]func(*rapid.T){
			"place": place, "place again": place, "apply": reapply,
			"abort": func(t *rapid.T) {
				p := coretest.Pick(t, coretest.All[session.Placement](w.Control))
				_ = w.Do(func(tx state.Tx) error { _, err := hosting.Abort(tx, p); return err })
			},
			"reserve": func(t *rapid.T) { _, _ = w.reserve(coretest.Pick(t, coretest.All[session.Session](w.Control)).ID, "p") },
			"end": func(t *rapid.T) {
				s := coretest.Pick(t, coretest.All[session.Session](w.Control))
				_ = w.Do(func(tx state.Tx) error { _, err := hosting.EndSession(tx, s, false); return err })
			},
			"drain": func(t *rapid.T) {
				name, deadline := coretest.Pick(t, names), coretest.Pick(t, []*time.Duration{nil, new(time.Minute)})
				_ = w.Do(func(tx state.Tx) error { return hosting.Drain(tx, name, deadline, "") })
				_ = w.Do(func(tx state.Tx) error { return hosting.Undrain(tx, coretest.Pick(t, names)) })
			},
			"one game goes on": func(t *rapid.T) { coretest.Behave(anyGame(t)) },
			"all games go on":  func(*rapid.T) { w.Pass(time.Second, coretest.Behave) },
			"all games go far": func(*rapid.T) { w.Pass(3*time.Second, coretest.Behave) },
			"games hang":       func(*rapid.T) { w.Pass(4*time.Second, nil) },
			"a game crashes": func(t *rapid.T) {
				seen := anyGame(t)
				seen.Exit, seen.Crashed, seen.Ready = &fleet.Exit{Code: 1}, true, false
			},
			"a game ends":       func(t *rapid.T) { seen := anyGame(t); seen.SessionOver = seen.Session != "" },
			"a report":          func(t *rapid.T) { w.Sync(coretest.Pick(t, names)) },
			"an agent leaves":   func(t *rapid.T) { w.Disconnect(coretest.Pick(t, names)) },
			"an agent connects": func(t *rapid.T) { w.Connect(coretest.Pick(t, names)) },
			"a node is wiped": func(t *rapid.T) {
				name := coretest.Pick(t, names)
				clear(w.Agents[name].Servers)
				w.Disconnect(name)
				w.Connect(name)
			},
			"control restarts": func(t *rapid.T) { w.RestartControl(); w.Connect(coretest.Pick(t, names)) },
			"a commit fails":   func(*rapid.T) { w.FailCommit = true },
			"":                 func(*rapid.T) { w.checkInvariants(known) },
		})
		w.heal()
		w.checkInvariants(known)
		w.checkAtRest()
	})
}

// checkInvariants holds after every step. known has the servers that it has seen before.
func (w *world) checkInvariants(known map[string]bool) {
	coretest.CheckMirrored(w.Control, w.State.Fleets)
	coretest.CheckMirrored(w.Control, w.State.Servers)
	coretest.CheckMirrored(w.Control, w.State.Placements)
	coretest.CheckMirrored(w.Control, w.State.Sessions)
	coretest.CheckMirrored(w.Control, w.State.Seats)
	f := coretest.All[fleet.Fleet](w.Control)[0]
	onNode := map[string]int{}
	for _, server := range coretest.All[fleet.Server](w.Control) {
		w.Require(!server.Ended() || server.Reason != "", "%s ended without a reason", server.ID)
		if server.Ended() {
			continue
		}
		onNode[server.Node]++
		w.Require(onNode[server.Node] <= w.Agents[server.Node].Offer.MaxServers, "node %s is over its limit", server.Node)
		w.Require(known[server.ID] || w.State.Servers.Len() <= f.Spec.Max, "%s was started beyond max", server.ID)
		known[server.ID] = true
		w.Require(server.Placement == "" || coretest.Find[session.Placement](w.Control, server.Placement).Server == server.ID, "%s is held for nobody", server.ID)
		w.Require(server.Session == "" || !coretest.Find[session.Session](w.Control, server.Session).Ended(), "%s is held for an ended session", server.ID)
		w.Require(server.State != fleet.Hosting || server.Session != "", "%s hosts nothing", server.ID)
		if server.Stop != nil && server.Session != "" {
			w.Require(server.Stop.Cause != fleet.StopScaleDown && server.Stop.Cause != fleet.StopOutdated, "%s was taken from its players: %+v", server.ID, server.Stop)
		}
	}
	for _, s := range coretest.All[session.Session](w.Control) {
		server, p := coretest.Find[fleet.Server](w.Control, s.Server), coretest.Find[session.Placement](w.Control, s.Placement)
		w.Require(s.Ended() || server.Session == s.ID && !server.Ended(), "%s has lost its server", s.ID)
		w.Require(s.State == session.Failed || p.Session == s.ID, "placement %s has two sessions", p.ID)
		w.Require((s.State != session.Failed && s.State != session.Activating) == (p.State == session.Fulfilled && p.Session == s.ID), "%+v belongs to %+v", s, p)
		w.Require(len(p.Regions) == 0 || slices.Contains(p.Regions, server.Region), "%s is in the wrong region", s.ID)
		w.Require(p.Route == nil || slices.ContainsFunc(p.Route.Choices, func(c session.Choice) bool {
			return c.Region == server.Region && s.CreatedAt.Sub(p.CreatedAt) >= c.After
		}), "%s is where its queue does not allow it yet", s.ID)
		w.Require(server.Options["map"] == p.Settings.Options["map"], "%s runs with the wrong options", s.ID)
		if seen := w.Agents[s.Node].Servers[s.Server]; s.State == session.Active && seen != nil && seen.Session == s.ID {
			w.Require(seen.Acknowledged, "%s is active without an acknowledgement", s.ID)
		}
	}
	players := 0
	for _, p := range coretest.All[session.Placement](w.Control) {
		w.Require(p.Ended() || p.Server == "" || coretest.Find[fleet.Server](w.Control, p.Server).Placement == p.ID, "%s waits for another's server", p.ID)
		w.Require(p.State == session.Fulfilled || p.Reason != "", "%s is %s without a reason", p.ID, p.State)
		if p.Player != "" && (!p.Ended() || p.State == session.Fulfilled && !coretest.Find[session.Session](w.Control, p.Session).Ended()) {
			players++
		}
	}
	w.Require(players <= f.Spec.PlayerQuota, "a player is over the quota")
	for _, seat := range coretest.All[session.Seat](w.Control) {
		w.Require(seat.Ended() || !coretest.Find[session.Session](w.Control, seat.Session).Ended(), "%s outlives its session", seat.ID)
	}
}

// heal ends every fault, and lets all waits run out.
func (w *world) heal() {
	w.FailCommit = false
	for _, name := range slices.Sorted(maps.Keys(w.Agents)) {
		w.Connect(name)
		w.Must(func(tx state.Tx) error { return hosting.Undrain(tx, name) })
	}
	w.Pass(5*time.Minute, coretest.Behave)
}

// checkAtRest holds once nobody has asked for anything for long: only the warm pool is left, and it stays as it is.
func (w *world) checkAtRest() {
	w.Require(w.State.Placements.Len()+w.State.Sessions.Len()+w.State.Seats.Len() == 0, "something still waits")
	f := coretest.All[fleet.Fleet](w.Control)[0]
	want, running := 0, 0
	for _, slots := range []int{w.Agents["a"].Offer.MaxServers + w.Agents["b"].Offer.MaxServers, w.Agents["c"].Offer.MaxServers} {
		want += min(f.Spec.Warm, slots)
	}
	for server := range w.State.Servers.All() {
		w.Require(server.State == fleet.Ready && server.Variant == "" && server.Revision == f.Goal().Revision, "%+v is no warm server", server)
	}
	for _, a := range w.Agents {
		running += len(a.Servers)
	}
	w.Require(w.State.Servers.Len() == min(want, f.Spec.Max) && running == w.State.Servers.Len(),
		"%d servers and %d processes, want %d", w.State.Servers.Len(), running, min(want, f.Spec.Max))
	before := w.IDs
	w.Pass(10*time.Second, coretest.Behave)
	w.Require(w.IDs == before, "servers keep being started")
}
