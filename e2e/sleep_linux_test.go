package e2e

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/testrig"
)

func TestTwentyPlayersCauseOneWake(t *testing.T) {
	r := newRig(t)
	r.Up()
	h := r.settle(home{sleep: "{after: 300ms, mode: stop, traffic: 1h}", game: promoted})
	r.equal("the pid of a world that nobody ever joined", r.AwaitWorld(h.name, "asleep").Pid, 0)
	r.steer(h, "slow-to-boot", true)
	var players []player
	for i := range 20 {
		players = append(players, r.dial([]string{"tcp", "udp"}[i%2], h.address()))
		players[i].send("join p" + strconv.Itoa(i))
	}
	await(t, "all of them wait", func() bool { return r.presence(h.name).WaitingCount == 20 })
	r.AwaitWorld(h.name, "waking")
	for _, c := range r.connections(h.name) {
		r.equal("a waiting connection's backend", c.BackendAddress, "")
	}
	r.steer(h, "slow-to-boot", false)
	for _, p := range players {
		r.equal("the first answer", p.answer(), "ok")
	}
	seen := r.awaitPlayers(h.name, 20)
	r.equal("presence", fmt.Sprint(seen.ConnectionCount, seen.WaitingCount, seen.Provisional, len(seen.Players)), "20 0 false 20")
	for _, session := range r.playerSessions(h.name) {
		c, i := r.connection(session.Connection), must(strconv.Atoi(session.Player.Name[1:]))
		r.equal("the linked client", c.ClientAddress+c.Protocol, players[i].conn.LocalAddr().String()+players[i].conn.LocalAddr().Network())
		r.equal("the link back", c.PlayerSession, session.Id)
		r.equal("the logged address", session.Player.Address, c.SourceIp)
		r.equal("it found the world asleep, and waited", c.ServerWasAsleep && c.WaitDuration.AsDuration() > 0, true)
		r.contains(session.SourceLine, session.Player.Name+" joins from "+c.SourceIp)
	}
	use, _ := r.usage(h.name)
	r.equal("wakes with the first boot, joins and waits", fmt.Sprint(use.WakeCount, use.JoinCount, use.WaitCount), "2 20 20")
	r.equal("names in the fleet-wide list", strings.Contains(r.Must("get", "presence", "-o", "json"), "p19"), false)
	r.contains(r.Must("get", "presence", h.name), "p19")
	r.contains(r.Must("usage"), "date,world,fleet,awake_seconds,", ",home,,")
}

func TestAFrozenWorldKeepsItsMemoryAndGoesOnToStop(t *testing.T) {
	r := newRig(t)
	r.Up()
	h := r.settle(home{})
	frozen := r.onceAndAwaitSleep(h, "set frozen")
	r.equal("frozen", frozen.Frozen, true)
	r.fails(1, []string{"world", "console", h.name, "hello"}, "asleep; wake it first")
	_, port, _ := net.SplitHostPort(h.address())
	if conn, err := net.Dial("tcp", "[::1]:"+port); err == nil {
		conn.Close()
		r.equal("the pid over IPv6", r.dial("tcp", "[::1]:"+port).try("pid"), frozen.Pid)
		r.fails(1, []string{"world", "sleep", h.name}, "a world with a player never sleeps")
		r.Must("world", "stop", h.name)
		r.Must("world", "start", h.name)
	}
	h.sleep = "{after: 300ms, stopAfter: 300ms}"
	r.settle(h)
	await(t, "it has stopped", func() bool { w := r.World(h.name); return w.State == "asleep" && w.Pid == 0 })
	r.equal("processes", len(r.Processes()), 0)
	r.equal("the value", r.once(h, "get"), "frozen")
}

func TestAPlayerKeepsAWorldAwakeWhateverTheLogSays(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		template string
		lines    []string
		players  int32
	}{
		"no template":  {"", []string{"join alice"}, 0},
		"shadowed":     {shadowed, []string{"join alice"}, 1},
		"forged leave": {promoted, []string{"join alice", "print alice leaves"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Up()
			h := r.settle(home{sleep: "{after: 300ms, traffic: 1h}", game: c.template})
			p := r.dial("tcp", h.address())
			for _, line := range c.lines {
				p.try(line)
			}
			await(t, "the log is read", func() bool { return c.template == "" || len(r.playerSessions(h.name)) == 1 })
			r.equal("provisional", r.awaitPlayers(h.name, c.players).Provisional, name == "shadowed")
			r.assertStillAwake(r.AwaitWorld(h.name, "awake"))
			p.conn.Close()
			r.AwaitWorld(h.name, "asleep")
			r.awaitPlayers(h.name, 0)
			_, played := r.usage(h.name)
			r.equal("a provisional session counts in usage", name == "shadowed" && played > 0, false)
		})
	}
}

func TestASilentPlayerStaysOnlyByAPromotedSession(t *testing.T) {
	r := newRig(t)
	r.Up()
	const sleep = "{after: 300ms, traffic: 1s}"
	trusted, watched := r.settle(home{sleep: sleep, game: promoted}), r.settle(home{name: "watched", sleep: sleep, game: shadowed})
	r.dial("tcp", trusted.address()).try("join alice")
	r.awaitPlayers(trusted.name, 1)
	awake := r.AwaitWorld(trusted.name, "awake")
	silent := r.dial("tcp", watched.address())
	silent.try("join bob")
	await(t, "its world has fallen asleep over bob", func() bool {
		all := r.playerSessions(watched.name)
		return len(all) == 1 && strings.Contains(all[0].Reason, "fell asleep")
	})
	r.assertStillAwake(awake)
	r.equal("the same connection wakes it again", silent.try("ping"), "ok")
}

func TestALineWithoutAConnectionKeepsNothingAwake(t *testing.T) {
	r := newRig(t)
	r.Up()
	h := r.settle(home{game: promoted})
	r.onceAndAwaitSleep(h, "print mallory joins from 127.9.9.9:1")
	await(t, "the line is read", func() bool { return len(r.playerSessions(h.name)) == 1 })
	forged := awaitState(r, r.playerSession, r.playerSessions(h.name)[0].Id, "ended")
	r.equal("unconfirmed and unlinked", fmt.Sprint(forged.Unconfirmed, forged.Connection == ""), "true true")
	use, played := r.usage(h.name)
	r.equal("usage", fmt.Sprint(use.JoinCount, played), "0 0s")
}

func TestAFailedSaveLeavesTheWorldRunning(t *testing.T) {
	r := newRig(t)
	r.Up()
	h := r.settle(home{sleep: onlyTold})
	r.steer(h, "fail-to-save", true)
	pid := r.World(h.name).Pid
	for _, verb := range []string{"sleep", "backup", "stop"} {
		r.fails(1, []string{"world", verb, h.name}, `its save failed: the game said "save failed"`)
		w := r.World(h.name)
		r.equal("the world after "+verb, fmt.Sprint(w.State, w.Pid), fmt.Sprint("awake", pid))
		r.contains(w.Reason, "its save failed")
	}
	r.contains(r.Must("world", "stop", h.name, "--force"), "stopped")
	r.dial("tcp", h.address()).awaitClosed()
	r.fails(1, []string{"world", "wake", h.name}, "start it instead")
	r.steer(h, "fail-to-save", false)
	r.Must("world", "start", h.name)
	r.Must("world", "console", h.name, "say", "hello; $(there)")
	r.awaitLog(h.name, "console: say hello; $(there)")
	r.fails(1, []string{"world", "console", h.name, "one\nquit"}, "control characters")
	r.contains(r.Must("world", "sleep", h.name), "asleep")
}

func TestAFailedWakeClosesItsConnectionsAndSaysWhy(t *testing.T) {
	r := newRig(t)
	r.Up()
	h := r.settle(home{sleep: "{after: 300ms, mode: stop}"})
	r.AwaitWorld(h.name, "asleep")
	r.steer(h, "fail-to-boot", true)
	r.dial("tcp", h.address()).awaitClosed()
	await(t, "the connection has ended", func() bool { return len(r.connections(h.name)) == 1 && r.connections(h.name)[0].EndTime != nil })
	r.contains(r.connections(h.name)[0].Reason, "it failed to wake: exit status 1")
	r.fails(1, []string{"world", "start", h.name}, "it failed to wake", "the map is broken")
	await(t, "the back-off has grown", func() bool { return strings.Contains(r.World(h.name).Reason, "again after 2s") })
	r.steer(h, "fail-to-boot", false)
	r.AwaitWorld(h.name, "asleep")

	r.steer(h, "slow-to-boot", true)
	h.game = `ready: {log: "^testworld is up$", timeout: 1s}`
	r.Apply(h.manifest())
	r.AwaitWorld(h.name, "asleep")
	r.dial("tcp", h.address()).awaitClosed()
	await(t, "it says why", func() bool { return strings.Contains(r.World(h.name).Reason, "not ready within 1s") })
}

func TestACrashedOrHungWorldIsRestarted(t *testing.T) {
	r := newRig(t)
	r.Up()
	h := r.settle(home{sleep: "{mode: never}", game: promoted + "\nready: {probe: {send: \"ping\\n\", expect: ok}}\nhealth: {timeout: 400ms}"})
	p := r.dial("tcp", h.address())
	p.try("join alice")
	r.awaitPlayers(h.name, 1)
	first := p.try("pid")
	p.send("crash")
	p.awaitClosed()
	r.awaitPlayers(h.name, 0)
	r.contains(r.playerSessions(h.name)[0].Reason, "the server ended")
	await(t, "another process runs", func() bool { w := r.World(h.name); return w.State == "awake" && fmt.Sprint(w.Pid) != first })
	second := r.World(h.name).Pid
	r.dial("udp", h.address()).insist("mute")
	await(t, "the hung one is replaced", func() bool { w := r.World(h.name); return w.State == "awake" && w.Pid != second })
	r.equal("processes", len(r.Processes()), 1)
}

func TestAWorldThatIsKilledWhileFrozenBootsForTheNextPlayer(t *testing.T) {
	r := newRig(t)
	r.Up()
	h := r.settle(home{})
	pid := int(r.onceAndAwaitSleep(h, "set saved before the freeze").Pid)
	r.equal("it has a pid", pid > 1, true)
	must(0, syscall.Kill(pid, syscall.SIGKILL))
	r.equal("the value", r.once(h, "get"), "saved before the freeze")
}

func TestAChangedGameReachesASleepingWorld(t *testing.T) {
	r := newRig(t)
	r.Up()
	h := r.settle(home{})
	r.AwaitWorld(h.name, "asleep")
	h.game = "files: {server.properties: {merge: true, text: 'seats={{seats}}'}}"
	settings := r.World(h.name).Directory + "/server.properties"
	must(0, os.WriteFile(settings, []byte("\ufeff# mine\r\nseats=1\r\nmotd=hello\r\n"), 0o600))
	r.Apply(h.manifest())
	await(t, "the outdated process has gone", func() bool { return r.World(h.name).Pid == 0 })
	r.once(h, "ping")
	r.equal("the settings", string(must(os.ReadFile(settings))), "# mine\nseats=16\nmotd=hello\n")
}

func TestATakenPortIsRefusedByName(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	h := r.settle(home{})
	apply := func(other home) []string {
		return []string{"apply", "-f", r.Write("other.yaml", strings.ReplaceAll(other.manifest(), "$WORLD", testrig.TestWorld))}
	}
	other := home{name: "other", sleep: soon, port: h.port}
	r.fails(1, apply(other), "ports.game", fmt.Sprintf("port %d", h.port), "taken by world home")

	other.port = testrig.FreePort(t)
	squatter := must(net.ListenPacket("udp", other.address()))
	defer squatter.Close()
	taken := fmt.Sprintf("port game (%d/udp) is taken by another program", other.port)
	r.fails(1, apply(other), "world other", taken)
	r.fails(1, []string{"get", "world", "other"}, "no world is called")

	// Before its agent runs, nobody can know.
	up.Stop(syscall.SIGTERM)
	up.Args = append(up.Args, apply(other)[1:]...)
	up.Start()
	r.contains(r.AwaitWorld(other.name, "failed").Reason, taken)
	squatter.Close()
	r.AwaitWorld(other.name, "asleep")
}

func TestListsAndAddressOptions(t *testing.T) {
	r := newRig(t)
	r.Up()
	h := r.settle(home{game: promoted, world: "gateway: {deny: [127.0.0.2], source: player}"})
	asleep := r.AwaitWorld(h.name, "asleep")
	denied := must((&net.Dialer{LocalAddr: &net.UDPAddr{IP: net.IPv4(127, 0, 0, 2)}}).Dial("udp", h.address()))
	defer denied.Close()
	fmt.Fprintln(denied, "ping")
	await(t, "the refusal is counted", func() bool { return len(r.World(h.name).Refused) == 1 })
	r.equal("the world", r.World(h.name).StateTime.AsTime(), asleep.StateTime.AsTime())
	first, _, _ := strings.Cut(r.once(h, "peer"), ":")
	r.contains(r.once(h, "peer"), first+":")

	h.world = "gateway: {proxy: v1}"
	r.settle(h)
	p := r.dial("tcp", h.address())
	r.equal("the address that the game sees", p.try("peer"), p.conn.LocalAddr())
	p.try("join alice")
	r.awaitPlayers(h.name, 1)
	r.equal("the linked client", r.connection(r.playerSessions(h.name)[0].Connection).ClientAddress, p.conn.LocalAddr())
}

func TestAGameThatMisbehavesIsNamedInItsReason(t *testing.T) {
	r := newRig(t)
	r.Up()
	h := home{name: "home", sleep: onlyTold, port: testrig.FreePort(t)}
	applyWith := func(from, to string) { r.Apply(strings.Replace(h.manifest(), from, to, 1)) }
	applyWith("{{bind}}:", "127.0.0.2:")
	await(t, "it says where it should listen", func() bool { return strings.Contains(r.World(h.name).Reason, "nothing listens on 127.0.0.1:") })
	r.equal("the state", r.World(h.name).State, "waking")

	applyWith("console: [quit]", "console: [linger], timeout: 200ms")
	r.AwaitWorld(h.name, "awake")
	r.contains(r.Must("world", "stop", h.name), "did not exit within its stop.timeout of 200ms, and was killed")

	applyWith("{{bind}}:", ":")
	r.contains(r.Must("world", "restart", h.name), "awake", "players can get past the gateway")
}
