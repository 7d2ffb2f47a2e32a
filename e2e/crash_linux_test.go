package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// forEachVictim runs test with each SDK, once for control and once for the agent.
func forEachVictim(t *testing.T, test func(r rig, sdk string, victim *testrig.Role)) {
	t.Parallel()
	for _, name := range []string{"control", "agent"} {
		t.Run(name, func(t *testing.T) {
			forEachSDK(t, func(r rig, sdk string) {
				roles := map[string]*testrig.Role{"control": r.Control(), "agent": r.Agent("paris", "eu")}
				test(r, sdk, roles[name])
			})
		})
	}
}

func (r rig) awaitNode(state string) {
	r.t.Helper()
	await(r.t, "the node is "+state, func() bool {
		nodes := must(r.Client.ListNodes(r.t.Context(), &berthv1.ListNodesRequest{})).Nodes
		return nodes[0].State == state
	})
}

func TestAKillLosesNothingAtAnyStageOfAPlacement(t *testing.T) {
	forEachVictim(t, func(r rig, sdk string, victim *testrig.Role) {
		crash := func() {
			victim.Stop(syscall.SIGKILL)
			victim.Start()
			r.awaitNode("ready")
		}
		// The deadlines are long: this is about what survives, not about time.
		r.apply(arena{sdk: sdk, flags: "-boot-gate=$DIR/boot -ack-gate=$DIR/ack", fleet: "seatTimeout: 1h\nackTimeout: 1h"})
		gates := []string{r.Write("boot", ""), r.Write("ack", "")}
		first := r.spawn(nil)
		alice, seat := r.connect(first), r.reserve(first.Session, "alice")
		alice.do("join " + seat)

		for _, gate := range gates {
			must(0, os.Remove(gate))
		}
		request := &berthv1.CreatePlacementRequest{Fleet: "arena", Key: "the second"}
		spawned := make(chan *berthv1.Placement)
		started := make(chan string, 100)
		go func() {
			p, err := r.Client.Spawn(r.t.Context(), request, func(p *berthv1.Placement) { started <- p.Id })
			if err != nil && r.t.Context().Err() == nil {
				r.t.Error(err)
			}
			spawned <- p
		}()
		id := <-started
		server := r.placement(id).Server
		await(r.t, "the process runs", func() bool { return len(r.Processes()[server]) == 1 })
		crash()
		r.equal("while the server boots", r.placement(id).State, "starting")

		r.Write("boot", "")
		r.awaitLog(server, "got a session")
		crash()
		r.equal("before the game acknowledges", r.placement(id).State, "activating")

		victim.Stop(syscall.SIGKILL)
		r.Write("ack", "")
		victim.Start()
		p := <-spawned
		r.equal("the placement", []string{p.Id, p.State, p.Server}, []string{id, "fulfilled", server})
		r.equal("the same key", r.spawn(request).Session, p.Session)

		crash()
		alice.do("ping")
		r.equal("alice's seat", r.seat(seat).State, "active")
		r.equal("the same player again", r.reserve(first.Session, "alice"), seat)
		r.connect(p).do("join " + r.reserve(p.Session, "bob"))
		r.equal("servers ever started", len(r.servers(nil)), 2)
		r.assertNoLeaks()
	})
}

func TestAnOutageLongerThanEveryDeadlineEndsNothing(t *testing.T) {
	const deadline = 8 * time.Second
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "paused": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			forEachVictim(t, func(r rig, sdk string, victim *testrig.Role) {
				r.apply(arena{
					sdk:   sdk,
					game:  fmt.Sprintf("health: {timeout: %s}\nready: {sdk: %s, timeout: %[1]s}", deadline, sdk),
					fleet: fmt.Sprintf("warm: 3\nmax: 3\nseatTimeout: %s\njoinTimeout: %[1]s\nackTimeout: %[1]s\ntimeLimit: %s", deadline, 2*deadline),
				})
				r.awaitReady(3)
				played, unjoined := r.spawn(nil), r.spawn(nil)
				alice, active, reserved := r.connect(played), r.reserve(played.Session, "alice"), r.reserve(played.Session, "bob")
				alice.do("join " + active)

				victim.Signal(signal)
				time.Sleep(2*deadline + time.Second)
				alice.do("ping")
				if signal == syscall.SIGSTOP {
					victim.Signal(syscall.SIGCONT)
				} else {
					victim.Start()
				}
				r.awaitNode("ready")
				// Deadlines fall due on a heartbeat, of which there are two a second.
				time.Sleep(time.Second)

				r.equal("seats", []string{r.seat(active).State, r.seat(reserved).State}, []string{"active", "reserved"})
				r.equal("sessions", []string{r.session(played.Session).State, r.session(unjoined.Session).State}, []string{"active", "active"})
				r.equal("servers, live and ever", []int{len(r.Processes()), len(r.servers(nil))}, []int{3, 3})
				alice.do("join " + reserved)

				// The deadlines were put off, not dropped.
				r.contains(awaitState(r, r.session, unjoined.Session, "ended").Reason, "nobody joined")
				r.contains(awaitState(r, r.session, played.Session, "ended").Reason, "time limit")
			})
		})
	}
}

func TestWhatAGameDoesWhileControlIsAwayArrivesLater(t *testing.T) {
	forEachSDK(t, func(r rig, sdk string) {
		control, agent := r.Control(), r.Agent("paris", "eu")
		r.apply(arena{sdk: sdk})
		p, doomed := r.spawn(nil), r.spawn(nil)
		game, stays, leaves := r.connect(p), r.reserve(p.Session, "alice"), r.reserve(p.Session, "bob")
		game.do("join " + stays)
		game.do("join " + leaves)

		control.Stop(syscall.SIGKILL)
		game.do("leave " + leaves)
		game.do("close")
		game.do("join " + stays)
		agent.Stop(syscall.SIGKILL)
		r.connect(doomed).send("exit 7")
		await(r.t, "the other game has gone", func() bool { return len(r.Processes()) == 1 })
		control.Start()
		agent.Start()

		awaitState(r, r.seat, leaves, "completed")
		await(r.t, "joining is closed", func() bool { return r.session(p.Session).JoinPolicy == "deny_all" })
		r.equal("the seat that stays", r.seat(stays).State, "active")
		r.equal("the exit status", awaitState(r, r.server, doomed.Server, "failed").Exit.Code, 7)
		r.assertNoLeaks()
	})
}

// relay passes connections on to address, and loses the answers while dropping is set.
func relay(t *testing.T, address string, dropping *atomic.Bool) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", address)
			if err != nil {
				near.Close()
				continue
			}
			go func() {
				_, _ = io.Copy(far, near)
				far.Close()
			}()
			go func() {
				defer near.Close()
				buffer := make([]byte, 4096)
				for size, err := far.Read(buffer); err == nil; size, err = far.Read(buffer) {
					if !dropping.Load() {
						_, _ = near.Write(buffer[:size])
					}
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func TestAnAcceptThatTheGameNeverHeardOfIsTakenBack(t *testing.T) {
	r := newRig(t)
	r.Control()
	var dropping atomic.Bool
	r.Env["BERTH_URL"] = "http://" + relay(t, strings.TrimPrefix(r.Env["BERTH_URL"], "http://"), &dropping)
	agent := r.Agent("paris", "eu")
	r.apply(arena{sdk: "gamelift"})
	p := r.spawn(nil)
	seat := r.reserve(p.Session, "alice")

	dropping.Store(true)
	r.connect(p).send("join " + seat)
	awaitState(r, r.seat, seat, "active")
	agent.Stop(syscall.SIGKILL)
	dropping.Store(false)
	agent.Start()
	r.contains(awaitState(r, r.seat, seat, "reserved").Reason, "did not hear")
}

func TestTheKeepersDeathStopsNoServer(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	r.apply(arena{game: "stop: {console: [quit]}"})
	p := r.spawn(nil)
	game := r.connect(p)
	killKeeper := func() {
		pid := up.AwaitKeeper()
		_ = syscall.Kill(pid, syscall.SIGKILL)
		await(t, "it has gone", func() bool { return up.KeeperPID() != pid })
	}

	killKeeper()
	game.do(`print "the agent started another keeper\n"`)
	r.awaitLog(p.Server, "the agent started another keeper")

	up.Stop(syscall.SIGKILL)
	killKeeper()
	game.do(`print "nobody was reading\n"`)
	up.Start()
	r.awaitLog(p.Server, "nobody was reading")
	r.equal("session", r.session(p.Session).State, "active")

	r.Must("end", p.Session)
	awaitState(r, r.server, p.Server, "stopped")
	r.contains(r.Must("logs", p.Server), "console: quit")
	r.assertNoLeaks()
}

func TestAKeeperThatHangsIsReplaced(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	r.apply(arena{})
	game := r.connect(r.spawn(nil))
	hung := up.AwaitKeeper()
	_ = syscall.Kill(hung, syscall.SIGSTOP)
	await(t, "it has stopped", func() bool { return fileHas(fmt.Sprintf("/proc/%d/status", hung), "T (stopped)") })
	r.spawn(nil)
	game.do("ping")
	r.awaitOutput(up, "the keeper does not answer")
	r.assertNoLeaks()
}

func TestAStopOrderedWhileTheAgentIsAwayIsStillGraceful(t *testing.T) {
	r := newRig(t)
	r.Control()
	agent := r.Agent("paris", "eu")
	r.apply(arena{game: "stop: {console: [quit], timeout: 3s}"})
	p := r.spawn(nil)
	agent.Stop(syscall.SIGKILL)
	r.Must("end", p.Session)
	time.Sleep(4 * time.Second)
	agent.Start()
	r.contains(awaitState(r, r.server, p.Server, "stopped").Reason, "exit status 0")
}

func TestAfterARebootSessionsEndAndFleetsFillAgain(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	r.apply(arena{sdk: "berth", fleet: "warm: 1"})
	p := r.spawn(nil)
	seat, old := r.reserve(p.Session, "alice"), r.awaitReady(1)[0]
	keeper := up.AwaitKeeper()
	up.Stop(syscall.SIGKILL)
	_ = syscall.Kill(keeper, syscall.SIGKILL)
	for _, pids := range r.Processes() {
		_ = syscall.Kill(pids[0], syscall.SIGKILL)
	}
	r.Write("up/node/records/"+old.Id+".json", "") // as a power cut leaves it

	up.Start()
	r.contains(awaitState(r, r.session, p.Session, "ended").Reason, "restarted")
	r.equal("seat", r.seat(seat).State, "completed")
	await(t, "the old warm server has ended", func() bool { return r.server(old.Id).EndTime != nil })
	r.awaitReady(1)
	r.assertNoLeaks()
}

func TestOnlyAnInterruptStopsServers(t *testing.T) { forEachSDK(t, onlyAnInterruptStopsServers) }

func onlyAnInterruptStopsServers(r rig, sdk string) {
	t, up := r.t, r.Up()
	r.apply(arena{sdk: sdk, fleet: "warm: 8"})
	p := r.spawn(nil)
	game := r.connect(p)
	r.awaitReady(8)

	for range 3 {
		r.equal("exit status after SIGTERM", up.Stop(syscall.SIGTERM), 0)
		game.do("ping")
		up.Start()
		r.awaitReady(8)
	}
	game.do("join " + r.reserve(p.Session, "alice"))
	r.equal("servers ever started", len(r.servers(nil)), 9)

	r.equal("exit status after SIGINT", up.Stop(syscall.SIGINT), 0)
	r.equal("processes", len(r.Processes()), 0)
	await(t, "the keeper has left", func() bool { return up.KeeperPID() == 0 })
	up.Start()
	r.contains(r.server(p.Server).Reason, "shutting down", "exit status 0")
}

func TestADeletedNodeEndsItsSessions(t *testing.T) {
	r := newRig(t)
	r.Control()
	agent := r.Agent("paris", "eu")
	r.apply(arena{sdk: "berth", fleet: "warm: 1"})
	p := r.spawn(nil)
	stopped, drained := r.spawn(nil), r.spawn(nil)
	game, idle := r.connect(p), r.awaitReady(1)[0]
	r.fails(1, []string{"delete", "node", "paris"}, "is connected")

	agent.Stop(syscall.SIGKILL)
	r.awaitNode("unknown")
	r.equal("the session of a silent node", r.session(p.Session).State, "active")
	r.Must("delete", "node", "paris")
	r.contains(r.session(p.Session).Reason, "node was deleted")

	// It was not dead after all. Its players may finish, and nothing else is left.
	agent.Start()
	await(t, "the idle server has gone", func() bool { return len(r.Processes()[idle.Id]) == 0 })
	game.send("end")
	await(t, "the finished server has gone", func() bool { return len(r.Processes()[p.Server]) == 0 })
	r.contains(r.Must("describe", "node", "paris"), stopped.Server, drained.Server)
	r.Must("delete", "server", stopped.Server, "--force")
	await(t, "the stopped server has gone", func() bool { return len(r.Processes()[stopped.Server]) == 0 })
	r.connect(drained).do("ping")
	r.Must("drain", "paris", "--deadline", "1m", "--wait")
	r.equal("processes on a drained node", len(r.Processes()), 0)
}

func TestRandomKillsUnderLoadGiveNothingTwice(t *testing.T) {
	r := newRig(t)
	control, agent := r.Control(), r.Agent("paris", "eu")
	r.apply(arena{sdk: "berth", fleet: "warm: 2\nmax: 100\nackTimeout: 1h"})
	random := rand.New(rand.NewPCG(2, 7))

	var spawners sync.WaitGroup
	placements := make([]*berthv1.Placement, 36)
	for round := range 12 {
		for i := round * 3; i < round*3+3; i++ {
			spawners.Go(func() {
				request := &berthv1.CreatePlacementRequest{Fleet: "arena", Key: fmt.Sprint("key ", i)}
				testrig.Within(testrig.Patience, func() bool {
					placements[i], _ = r.Client.Spawn(t.Context(), request, nil)
					return placements[i] != nil
				})
			})
		}
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		switch victim := round % 3; victim {
		case 2:
			if pid := agent.KeeperPID(); pid != 0 {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		default:
			role := []*testrig.Role{control, agent}[victim]
			role.Stop(syscall.SIGKILL)
			role.Start()
			r.awaitNode("ready")
		}
	}
	spawners.Wait()

	servers := map[string]bool{}
	for _, p := range placements {
		r.equal("placement", p.GetState(), "fulfilled")
		var told struct{ ID string }
		r.connect(p).do("session", &told)
		r.equal("the session that the game hosts", told.ID, p.Session)
		servers[p.Server] = true
	}
	r.equal("distinct servers", len(servers), len(placements))
	r.equal("placements", len(must(r.Client.ListPlacements(t.Context(), &berthv1.ListPlacementsRequest{})).Placements), len(placements))
	r.awaitReady(2)
	r.assertNoLeaks()
}
