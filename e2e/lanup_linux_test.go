package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/testrig"
)

const lanFleets = `kind: Game
name: plain
command: [$WORLD, "-listen={{bind}}:{{port.game}}"]
ports: {game: both}
ready: {log: "^testworld is up$"}
---
{kind: Fleet, name: public, game: plain, warm: 0, seats: 4}
---
{kind: Fleet, name: secret, game: plain, warm: 0, browser: "off"}
---
{kind: World, name: family, game: plain, ports: {game: 4001}, gateway: {allow: [127.0.0.1]}}
`

func (p lanRig) ask(from machine, address, line string) string {
	p.t.Helper()
	var visitor player
	from.Do(func() { visitor = p.dial("tcp", address) })
	return visitor.try(line)
}

func TestALANPartyFindsSessionsAndWorlds(t *testing.T) {
	p := newLANRig(t, 2)
	server, guest := p.Machines[0], p.Machines[1]
	var up *testrig.Role
	var placement struct{ Session string }
	server.Do(func() {
		up = p.Up("--lan")
		p.Apply(lanFleets + "---\n" + home{name: "home", port: 4000, sleep: soon, game: promoted}.manifest())
		p.Must("spawn", "secret")
		must(0, json.Unmarshal([]byte(p.Must("spawn", "public", "-o", "json", "--name", "Friday", "--data", "private",
			"--property=map=dm1", "--property=level=3", "--property=build=1.10", "--property=kind=forged")), &placement))
		p.Must("reserve", placement.Session, "alice")
	})
	p.equal("a warning", strings.Contains(up.Output(), "loopback"), false)
	p.find(guest, 1, "--where=state=asleep")
	await(t, "the seat is counted", func() bool { return p.find(guest, 1, "--where=level>2")[0].Players == 1 })
	found := p.findOnly(guest, []string{"Friday", "home"})
	session, world := found[0], found[1]
	p.equal("the session", fmt.Sprintln(session.Slots, session.OpenSlots, string(session.Params)),
		`4 3 {"build":"1.10","closed":false,"fleet":"public","game":"plain","kind":"session","level":3,"map":"dm1","state":"active"}`+"\n")
	p.equal("the world, which no search has woken", world.Address+string(world.Params), server.IP.String()+`:4000{"game":"home","kind":"world","state":"asleep","world":"home"}`)
	server.Do(func() { p.equal("the world's connections", p.Must("get", "connections", "-o", "json"), "[]\n") })

	p.contains(p.ask(guest, session.Address, "peer"), guest.IP.String())
	p.equal("the world's answer", p.ask(guest, world.Address, "join bob"), "ok")
	await(t, "the player is counted", func() bool { return p.find(guest, 1, "--where=state=awake", "--where=world=home")[0].Players == 1 })
	p.exits(guest.Lobby("bob", "join", server.IP.String()), 1, "connect with the game")
	server.Do(func() { p.Must("end", session.ID) })
	await(t, "the ended session is gone", func() bool {
		found := p.search(guest, "--timeout=300ms")
		return len(found) == 1 && found[0].Name == "home"
	})
	p.equal("the exit status", up.Stop(syscall.SIGTERM), 0)
}

func TestALANPartyOnLoopbackSaysSoAndCanBeOpened(t *testing.T) {
	p := newLANRig(t, 2)
	server, guest := p.Machines[0], p.Machines[1]
	var up *testrig.Role
	server.Do(func() {
		up = p.Up("--lan", "--lan-port=9000", "--bind=127.0.0.1")
		p.contains(up.Output(), "listen on loopback only")
		p.Apply(home{name: "home", port: 4000, sleep: soon}.manifest())
	})
	p.equal("the address on its own machine", p.find(server, 1, "--port=9000")[0].Address, "127.0.0.1:4000")
	hostLobby(server, "lobby", "--port=9000")
	p.findOnly(guest, []string{"lobby"}, "--port=9000")

	restartWithout := func(flags ...string) {
		up.Stop(syscall.SIGTERM)
		up.Args = slices.DeleteFunc(up.Args, func(arg string) bool { return slices.Contains(flags, arg) })
		server.Do(up.Start)
	}
	isReached := func() (reached bool) {
		guest.Do(func() {
			conn, err := net.DialTimeout("tcp", server.IP.String()+":4000", testrig.Patience)
			reached = err == nil && conn.Close() == nil
		})
		return reached
	}
	restartWithout("--bind=127.0.0.1")
	p.equal("the address on the network", p.find(guest, 1, "--port=9000", "--where=kind=world")[0].Address, server.IP.String()+":4000")
	await(t, "the world is open to the network", isReached)
	restartWithout("--lan", "--lan-port=9000")
	await(t, "the party is over", func() bool { return !isReached() })
}
