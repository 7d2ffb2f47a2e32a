package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

var fixedAddresses = map[string][]string{"gamelift3": {"127.0.0.1:5757"}, "gamelift4": {"127.0.0.1:5758", "127.0.0.1:5759"}}

// forEachOldSDK gives each test a network of its own, because the ports are fixed.
func forEachOldSDK(t *testing.T, test func(r rig, sdk string)) {
	t.Parallel()
	for sdk := range fixedAddresses {
		t.Run(sdk, func(t *testing.T) {
			testrig.NeedNodeModule(t, "socket.io-client")
			testrig.InOwnNetwork(t, func() { test(newRig(t), sdk) })
		})
	}
}

// applyOld applies the arena on the Node test game. wrapper is the start of its command, and env has further variables.
func (r rig) applyOld(sdk, wrapper, env, fleet string) {
	r.t.Helper()
	r.Apply(fmt.Sprintf("kind: Game\nname: arena\ncommand: [%s node, %q, %s, '{{port.game}}']\nports: {game: tcp}\nready: {sdk: %[3]s}\nenv: {NODE_PATH: %q, %s}\n---\nkind: Fleet\nname: arena\ngame: arena\nseatTimeout: 1h\n%s",
		wrapper, filepath.Join(testrig.Root, "internal", "testrig", "testgame", "oldgamelift.cjs"), sdk, testrig.NeedNodeModule(r.t, "socket.io-client"), env, fleet))
}

// openFixedPorts returns the addresses of all SDKs at which something listens.
func openFixedPorts() (open []string) {
	for _, address := range slices.Concat(fixedAddresses["gamelift3"], fixedAddresses["gamelift4"]) {
		if conn, err := net.Dial("tcp", address); err == nil && conn.Close() == nil {
			open = append(open, address)
		}
	}
	return open
}

func (p player) awaitHeard(want ...string) {
	p.r.t.Helper()
	var heard []string
	await(p.r.t, fmt.Sprint("the game has heard ", want), func() bool {
		p.do("heard", &heard)
		return len(heard) >= len(want)
	})
	p.r.equal("what the game has heard", heard, want)
}

func (p player) awaitAccept(seat string) {
	p.r.t.Helper()
	await(p.r.t, "the game's calls get through again", func() bool { return strings.HasPrefix(p.try("join "+seat), "ok") })
	p.r.equal("the seat", p.r.seat(seat).State, "active")
}

func TestAnOldGameLiftServerMakesEveryCall(t *testing.T) {
	forEachOldSDK(t, func(r rig, sdk string) {
		ctx := r.t.Context()
		r.Control()
		r.Agent("paris", "local", "--dns-name", "paris.games.test")
		r.equal("the ports before a game asks", openFixedPorts(), []string{})
		r.applyOld(sdk, "", "SECOND_SOCKET: 'yes'", "max: 1\nseats: 4")

		p := r.spawn(&berthv1.CreatePlacementRequest{Name: "final", Data: "round 2", Properties: map[string]string{"mode": "ctf"}})
		r.equal("the ports of a running game", openFixedPorts(), fixedAddresses[sdk])
		game := r.connect(p)
		var told struct {
			GameSessionID, Name, GameSessionData, IPAddress, DNSName string
			Port, MaxPlayers                                         int
			GameProperties                                           []struct{ Key, Value string }
		}
		game.do("session", &told)
		r.equal("the game's session", told, fmt.Sprintf("{%s final round 2 %s paris.games.test %d 4 [{mode ctf}]}", p.Session, p.Host, p.Ports["game"]))
		game.do("health")

		seats := must(r.Client.ReserveSeats(ctx, reservation(p.Session, "alice", "bob", "carol"))).Seats
		game.do("join " + seats[0].Id)
		game.do("join " + seats[1].Id)
		game.do("leave " + seats[1].Id)
		r.contains(game.try("join "+seats[1].Id), "error", "ERROR_400", "is completed")
		game.says("seats", `ok "alice=ACTIVE,bob=COMPLETED|carol=RESERVED"`)
		game.says("seats status RESERVED", `ok "carol=RESERVED"`)
		game.says("seats player bob", `ok "bob=COMPLETED"`)
		game.says("seats seat "+seats[0].Id, `ok "alice=ACTIVE"`)
		game.do("close")
		r.refused(second(r.Client.ReserveSeats(ctx, reservation(p.Session, "dave"))), "session_closed")
		game.do("open")
		r.reserve(p.Session, "dave")

		var secure struct {
			Port       int
			Name, Root string
		}
		game.do("tls", &secure)
		authority, roots := must(os.ReadFile(r.Path("control", "games-ca.pem"))), x509.NewCertPool()
		roots.AppendCertsFromPEM(authority)
		r.equal("the host name and the root", []string{secure.Name, secure.Root}, []string{"paris.games.test", string(authority)})
		conn := must(tls.Dial("tcp", fmt.Sprint("127.0.0.1:", secure.Port), &tls.Config{RootCAs: roots, ServerName: secure.Name}))
		defer conn.Close()
		r.equal("the greeting over TLS", string(must(io.ReadAll(conn))), "hello")

		r.contains(game.try("ready"), "error", "end that first")
		game.do("end")
		awaitState(r, r.session, p.Session, "ended")
		r.equal("alice's seat", r.seat(seats[0].Id).State, "completed")
		game.do("ready")

		r.matchmaker(teamsOf(1, 2, ""), "fleet: arena\ntimeout: 1h")
		_, first := r.hostMatch("erin", "frank")
		r.equal("the server of the second session", r.session(first[0].Session).Server, p.Server)
		game.says("start-backfill one", `ok "one"`)
		grace := r.awaitTicket(r.queue("grace"), "completed")
		game.awaitLineup("erin", "frank", "grace")
		game.do("join " + grace.Players[0].Seat)
		game.says("start-backfill two", `ok "two"`)
		game.do("stop-backfill two")
		heard := []string{"session", "session", "MATCHMAKING_DATA_UPDATED one", "BACKFILL_CANCELLED two"}
		game.awaitHeard(heard...)

		earliest := time.Now().Add(time.Hour - 2*time.Second)
		r.Must("drain", "paris", "--deadline", "1h")
		if at := game.awaitTermination().Time; at.Before(earliest) || time.Until(at) > time.Hour {
			r.t.Fatalf("the game was told to stop at %s", at)
		}
		game.awaitHeard(append(heard, "termination")...)
		game.send("quit")
		r.contains(awaitState(r, r.server, p.Server, "stopped").Reason, "exit status 0")
		await(r.t, "the ports are free again", func() bool { return len(openFixedPorts()) == 0 })
		r.assertNoLeaks()
	})
}

func TestTheFixedPortsServeOnlyTheAgentsOwnProcessesAlsoAfterItsRestart(t *testing.T) {
	forEachOldSDK(t, func(r rig, sdk string) {
		addresses := fixedAddresses[sdk]
		last := addresses[len(addresses)-1]
		up := r.Up()

		// Another program has a port.
		holder := must(net.Listen("tcp", last))
		r.applyOld(sdk, "", "", "warm: 1")
		await(r.t, "a server has failed", func() bool { return len(r.servers(&berthv1.Filter{State: "failed"})) > 0 })
		r.contains(r.servers(&berthv1.Filter{State: "failed"})[0].Reason, "works only on "+last, "another program holds it")

		// The game is now the child of a shell, and both servers claim the same pid.
		r.applyOld(sdk, `sh, -c, '"$@"; exit', sh,`, "CLAIM: '1'", "warm: 1\nmax: 2")
		// Any earlier, and a server of the first version could get the session.
		r.equal("closing", holder.Close(), nil)
		p := r.spawn(nil)
		idle, game, seat := r.awaitReady(1)[0], r.connect(p), r.reserve(p.Session, "alice")
		for _, address := range addresses {
			for origin, want := range map[string]string{"": "only the processes that Berth started", "http://page.test": "not for browsers"} {
				pid := fmt.Sprint(r.server(p.Server).Pid)
				request := must(http.NewRequest(http.MethodPost, "http://"+address+"/socket.io/?pID="+pid, nil))
				request.Header = http.Header{"Gamelift-Target": {"ProcessEnding"}, "Gamelift-Server-Pid": {pid}, "Origin": {origin}}
				response := must(http.DefaultClient.Do(request))
				r.contains(response.Status+string(must(io.ReadAll(response.Body))), "403", want)
				response.Body.Close()
			}
		}

		// The port is taken while the agent is away, and comes free later.
		up.Stop(syscall.SIGKILL)
		holder = must(net.Listen("tcp", last))
		go func() { _ = http.Serve(holder, http.NotFoundHandler()) }() // it ends with the listener
		up.Start()
		r.awaitOutput(up, "cannot reach the agent until its port is free")
		r.equal("closing", holder.Close(), nil)
		game.awaitAccept(seat)

		// Neither process would hear of another session.
		r.contains(awaitState(r, r.server, idle.Id, "stopped").Reason, "lost its connection")
		game.do("end")
		awaitState(r, r.session, p.Session, "ended")
		game.do("health")
		game.send("ready")
		r.contains(awaitState(r, r.server, p.Server, "stopped").Reason, "lost its connection")
	})
}

func TestAnOldGameLiftServerThatIsSickOrHasLostItsSocketIsReplaced(t *testing.T) {
	forEachOldSDK(t, func(r rig, sdk string) {
		r.Up()
		r.applyOld(sdk, "", "", "")
		sick, dropped := r.spawn(nil), r.spawn(nil)
		game := r.connect(sick)
		game.do("sick")
		game.do("health")
		game.do("health")
		game.awaitHeard("session", "termination")
		game.send("quit")
		r.contains(awaitState(r, r.server, sick.Server, "failed").Reason, "poor health 3 times")

		game = r.connect(dropped)
		game.do("drop")
		game.awaitAccept(r.reserve(dropped.Session, "alice"))
		game.do("end")
		game.send("ready")
		await(r.t, "the server has failed", func() bool {
			game.send("health")
			return r.server(dropped.Server).State == "failed"
		})
		r.contains(r.server(dropped.Server).Reason, "lost its connection")
	})
}
