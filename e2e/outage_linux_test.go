package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func TestWorldsWakeAndKeepTheirPlayersWithoutControlOrAgent(t *testing.T) {
	r := newRig(t)
	control := r.Control()
	agent := r.Agent("paris", "eu")
	const sleep = "{after: 300ms, traffic: 1h, mode: %s}"
	frozen := r.settle(home{sleep: fmt.Sprintf(sleep, "freeze"), game: promoted})
	cold := r.settle(home{name: "cold", sleep: fmt.Sprintf(sleep, "stop"), game: promoted})
	r.AwaitWorld(frozen.name, "asleep")
	r.AwaitWorld(cold.name, "asleep")

	control.Stop(syscall.SIGKILL)
	alice, bob := r.dial("tcp", frozen.address()), r.dial("udp", cold.address())
	r.equal("alice", alice.try("join alice"), "ok")
	r.equal("bob", bob.try("join bob"), "ok")

	agent.Stop(syscall.SIGKILL)
	carol := r.dial("tcp", frozen.address())
	carol.try("join carol")
	carol.try("leave carol")
	carol.conn.Close()
	r.equal("alice without an agent", alice.try("ping"), "ok")
	r.equal("bob without an agent", bob.try("ping"), "ok")

	agent.Launch()
	must(0, syscall.Kill(agent.AwaitKeeper(), syscall.SIGKILL))
	r.equal("alice without a keeper", alice.try("ping"), "ok")
	control.Start()
	await(t, "the records have arrived", func() bool {
		sessions := r.playerSessions("")
		return len(sessions) == 3 && sessions[2].EndTime != nil && len(r.connections("")) == 3 && r.connection(sessions[2].Connection).EndTime != nil
	})
	for i, session := range r.playerSessions("") {
		c := r.connection(session.Connection)
		r.equal("the linked client", c.ClientAddress, []player{alice, bob, carol}[i].conn.LocalAddr())
		r.equal("it found the world asleep", c.ServerWasAsleep, i < 2)
	}

	// Reading the logs again changes nothing.
	before := r.Must("get", "player-sessions", "--state", "ended", "-o", "json")
	agent.Stop(syscall.SIGKILL)
	for _, file := range must(filepath.Glob(filepath.Join(agent.Data, "node", "worlds", "*", "roster.json"))) {
		must(0, os.Remove(file))
	}
	agent.Start()
	alice.try("leave alice")
	r.awaitPlayers(frozen.name, 0)
	r.equal("sessions", len(r.playerSessions("")), 3)
	r.contains(r.Must("get", "player-sessions", "--state", "ended", "-o", "json"), strings.Trim(before, "[]\n"))
	r.equal("bob", bob.try("ping"), "ok")
	r.equal("processes", len(r.Processes()), 2)
}

func TestAPlayerWhoComesWhileTheAgentIsAwayIsHeld(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	h := r.settle(home{})
	pid := r.AwaitWorld(h.name, "asleep").Pid
	up.Stop(syscall.SIGKILL)
	p := r.dial("tcp", h.address())
	p.send("pid")
	up.Start()
	r.equal("the pid", p.answer(), pid)
}

func TestGatewayRestarts(t *testing.T) {
	r := newRig(t)
	up := r.Up("--name", "here")
	h := r.settle(home{sleep: "{after: 300ms, traffic: 1h}", game: promoted})
	alice, bob := r.dial("tcp", h.address()), r.dial("udp", h.address())
	alice.try("join alice")
	bob.try("join bob")
	seenAs, first := bob.try("peer"), up.AwaitGateway()
	r.awaitPlayers(h.name, 2)
	awake := r.AwaitWorld(h.name, "awake")

	r.Must("restart", "gateway", "here")
	r.equal("the gateway is another", up.AwaitGateway() != first, true)
	r.equal("alice", alice.try("ping"), "ok")
	r.equal("bob's address", bob.try("peer"), seenAs)
	r.equal("connections", fmt.Sprint(len(r.connections(h.name)), r.presence(h.name).ConnectionCount), "2 2")

	must(0, syscall.Kill(up.AwaitGateway(), syscall.SIGKILL))
	alice.awaitClosed()
	r.assertStillAwake(awake)
	r.equal("bob's address", bob.insist("peer"), seenAs)
	await(t, "only bob's new connection is open", func() bool {
		return len(r.connections(h.name)) == 3 && r.presence(h.name).ConnectionCount == 1
	})
	r.contains(r.connections(h.name)[0].Reason, "its gateway was killed")
}

func TestWorldsReturnAfterAReboot(t *testing.T) {
	r := newRig(t)
	control := r.Control()
	agent := r.Agent("paris", "eu")
	busy, quiet, off := r.settle(home{sleep: onlyTold, game: promoted}), r.settle(home{name: "quiet"}), r.settle(home{name: "off"})
	unvisited := r.settle(home{name: "unvisited"})
	r.dial("tcp", busy.address()).try("join alice")
	r.awaitPlayers(busy.name, 1)
	r.onceAndAwaitSleep(quiet, "set kept")
	r.Must("world", "stop", off.name)
	r.AwaitWorld(unvisited.name, "asleep")

	// While a game's output is held open, the next keeper is late to tell of its end.
	outputs := must(filepath.Glob(filepath.Join(agent.Data, "node", "servers", "*", "output")))
	r.equal("outputs", len(outputs), 3)
	for _, output := range outputs {
		defer must(os.OpenFile(output, os.O_RDWR, 0)).Close()
	}
	control.Stop(syscall.SIGKILL)
	agent.Stop(syscall.SIGKILL)
	for _, pid := range []int{agent.AwaitKeeper(), agent.AwaitGateway()} {
		must(0, syscall.Kill(pid, syscall.SIGKILL))
	}
	for _, pids := range r.Processes() {
		must(0, syscall.Kill(pids[0], syscall.SIGKILL))
	}
	await(t, "nothing runs", func() bool { return len(r.Processes())+agent.KeeperPID()+agent.GatewayPID() == 0 })

	agent.Launch()
	var first net.Conn
	await(t, "the port is open", func() bool {
		first, _ = net.Dial("tcp", busy.address())
		return first != nil
	})
	r.equal("the first player's answer", player{r, first, bufio.NewReader(first)}.try("ping"), "ok")
	must(0, first.Close())
	r.equal("the value, with control away", r.dial("udp", quiet.address()).insist("get"), "kept")
	control.Start()
	r.AwaitWorld(busy.name, "awake")
	r.AwaitWorld(off.name, "stopped")
	await(t, "the unvisited world sleeps on", func() bool { return strings.Contains(r.World(unvisited.name).Reason, "its frozen process is gone") })
	r.equal("games that run", len(r.Processes()), 2)
	await(t, "alice has gone", func() bool { p := r.presence(busy.name); return p.PlayerCount+p.ConnectionCount == 0 })
}

func TestInterruptSavesAndStopsTheWorlds(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	awake, frozen := r.settle(home{sleep: onlyTold}), r.settle(home{name: "frozen"})
	r.once(awake, "set unsaved")
	r.steer(r.settle(home{name: "broken", sleep: onlyTold}), "fail-to-save", true)
	r.AwaitWorld(frozen.name, "asleep")
	r.equal("exit status", up.Stop(syscall.SIGINT), 0)
	r.contains(up.Output(), `loses what happened since its last save" world=broken`)
	r.equal("processes", len(r.Processes()), 0)
	must(net.Listen("tcp", awake.address())).Close()
	await(t, "the helpers have gone", func() bool { return up.KeeperPID()+up.GatewayPID() == 0 })

	up.Start()
	r.AwaitWorld(awake.name, "awake")
	r.equal("the pid of the one that slept", r.AwaitWorld(frozen.name, "asleep").Pid, 0)
	r.equal("the value", r.once(awake, "get"), "unsaved")
}

func TestSuppressedAddressesAreStoredNowhere(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	r.Must("project", "update", "default", "--addresses", "suppress")
	h := r.settle(home{game: promoted})
	const client = "127.0.3.77"
	conn := must((&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(client)}}).Dial("tcp", h.address()))
	defer conn.Close()
	fmt.Fprintln(conn, "join alice")
	r.awaitPlayers(h.name, 1)
	session := r.playerSessions(h.name)[0]
	c := r.connection(session.Connection)
	r.equal("addresses", session.Player.Address+c.ClientAddress+c.ClientIp, "")
	r.equal("the source line has an address", strings.Contains(session.SourceLine, "127."), false)
	up.Stop(syscall.SIGINT)
	must(0, filepath.WalkDir(up.Data, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			r.equal(path+" has the address", bytes.Contains(content, []byte(client)), false)
		}
		return nil
	}))
}

func TestAFleetServerEndsWhenItsPromotedTemplateSaysThatItIsEmpty(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	r.fails(1, []string{"apply", "-f", r.Write("shadowed.yaml", arena{game: shadowed, fleet: "emptyTimeout: 1s"}.manifest())}, "emptyTimeout", "promoted")
	// The game prints a join as it starts, so that the test need not race the time-out.
	r.apply(arena{game: "players: {promoted: true, rules: [{means: join, match: '(?P<name>\\w+) (?:joins|is up)'}, {means: leave, match: '(?P<name>\\w+) leaves'}]}", fleet: "emptyTimeout: 300ms"})
	placed := r.spawn(nil)
	p := r.connect(placed)
	p.do(`print "alice joins\n"`)
	players := func() int32 {
		return must(r.Client.GetPresence(t.Context(), &berthv1.GetPresenceRequest{Server: placed.Server})).Presence.PlayerCount
	}
	await(t, "both are on", func() bool { return players() == 2 })
	up.Stop(syscall.SIGKILL)
	p.do(`print "testgame leaves\n"`)
	up.Start()
	await(t, "one has left", func() bool { return players() == 1 })
	r.outlastIdleness()
	r.equal("the server", r.server(placed.Server).State, "hosting")
	r.contains(r.Must("get", "player-sessions", "--fleet", "arena", "--live"), "alice")
	r.contains(r.Must("get", "presence", "--fleet", "arena"), placed.Server)

	p.do(`print "alice leaves\n"`)
	r.equal("the cause", awaitState(r, r.server, placed.Server, "stopped").Termination.Cause, "empty")
	r.equal("sessions", strings.Count(r.Must("get", "player-sessions", placed.Server), "ended"), 2)
}

func TestAWorldThatWasThawedWithoutARecordIsSavedAgain(t *testing.T) {
	r := newRig(t)
	r.Control()
	agent := r.Agent("paris", "eu")
	h := r.settle(home{sleep: onlyTold})
	r.Must("world", "sleep", h.name)
	record := filepath.Join(r.AwaitWorld(h.name, "asleep").Directory, "..", "record.json")
	asleep := must(os.ReadFile(record))
	r.once(h, "set unsaved")
	// As if the agent had died between opening the gate and writing that down.
	agent.Stop(syscall.SIGKILL)
	must(0, os.WriteFile(record, asleep, 0o600))
	agent.Start()
	r.Must("world", "backup", h.name)
	r.Must("world", "restore", h.name)
	r.equal("the value in the backup", r.once(h, "get"), "unsaved")
}
