package e2e

import (
	"bufio"
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const (
	promoted  = "players: {promoted: true, " + testRules + "}"
	shadowed  = "players: {" + testRules + "}"
	testRules = `rules: [{means: join, match: '(?P<name>\w+) joins from (?P<address>\S+)'}, {means: leave, match: '(?P<name>\w+) leaves'}]`

	soon     = "{after: 300ms}"
	onlyTold = "{after: 1h}"
)

// home describes a game and a world of that name on the test world. game and world are further fields.
type home struct {
	name, sleep, game, world string
	port                     int
}

func (h home) manifest() string {
	ready := `ready: {log: "^testworld is up$"}`
	if strings.Contains(h.game, "ready:") {
		ready = ""
	}
	return fmt.Sprintf(`kind: Game
name: %[1]s
command: [$WORLD, "-listen={{bind}}:{{port.game}}"]
ports: {game: both}
save: {console: [save], done: ^saved$, failed: ^save failed$}
stop: {console: [quit]}
%s
%s
---
kind: World
name: %[1]s
game: %[1]s
ports: {game: %[4]d}
sleep: %s
%s
`, h.name, ready, h.game, h.port, h.sleep, h.world)
}

func (h home) address() string { return "127.0.0.1:" + strconv.Itoa(h.port) }

// settle applies h, and waits until it has booted once.
func (r rig) settle(h home) home {
	r.t.Helper()
	h.name, h.sleep = cmp.Or(h.name, "home"), cmp.Or(h.sleep, soon)
	if h.port == 0 {
		h.port = testrig.FreePort(r.t)
	}
	r.Apply(h.manifest())
	await(r.t, h.name+" has booted", func() bool {
		w := r.World(h.name)
		return !w.Pending && (w.State == "awake" || w.State == "asleep")
	})
	return h
}

// steer creates, or with set false removes, one of the files that steer the test world.
func (r rig) steer(h home, name string, set bool) {
	path := filepath.Join(r.World(h.name).Directory, name)
	if set {
		must(0, os.WriteFile(path, nil, 0o600))
	} else {
		must(0, os.Remove(path))
	}
}

func (r rig) dial(network, address string) player {
	conn := must(net.Dial(network, address))
	r.t.Cleanup(func() { conn.Close() })
	return player{r, conn, bufio.NewReader(conn)}
}

// once asks over a connection of its own.
func (r rig) once(h home, line string) string {
	r.t.Helper()
	p := r.dial("tcp", h.address())
	defer p.conn.Close()
	return p.try(line)
}

// onceAndAwaitSleep returns the world as it is in the sleep that follows. Control may at first still show the one before.
func (r rig) onceAndAwaitSleep(h home, line string) (w *berthv1.World) {
	r.t.Helper()
	p := r.dial("tcp", h.address())
	p.try(line)
	left := time.Now()
	p.conn.Close()
	await(r.t, h.name+" is asleep again", func() bool {
		w = r.World(h.name)
		return w.State == "asleep" && w.StateTime.AsTime().After(left)
	})
	return w
}

// insist repeats a datagram until it is answered, as a game's client does.
func (p player) insist(line string) (answer string) {
	p.r.t.Helper()
	await(p.r.t, "the game answers "+line, func() bool {
		p.send(line)
		_ = p.conn.SetReadDeadline(time.Now().Add(time.Second))
		text, err := p.lines.ReadString('\n')
		answer = strings.TrimSpace(text)
		return err == nil
	})
	return answer
}

func (p player) awaitClosed() {
	p.r.t.Helper()
	_ = p.conn.SetReadDeadline(time.Now().Add(testrig.Patience))
	if text, err := p.lines.ReadString('\n'); err == nil || os.IsTimeout(err) {
		p.r.t.Fatalf("the connection was not closed: %q, %v", text, err)
	}
}

func (r rig) presence(world string) *berthv1.Presence {
	return must(r.Client.GetPresence(r.t.Context(), &berthv1.GetPresenceRequest{World: world})).Presence
}

func (r rig) awaitPlayers(world string, count int32) (p *berthv1.Presence) {
	r.t.Helper()
	await(r.t, fmt.Sprintf("%d players are on %s", count, world), func() bool {
		p = r.presence(world)
		return p.PlayerCount == count
	})
	return p
}

func (r rig) connections(world string) []*berthv1.Connection {
	return must(r.Client.ListConnections(r.t.Context(), &berthv1.ListConnectionsRequest{World: world, Page: &berthv1.Page{Size: 1000}})).Connections
}

func (r rig) connection(id string) *berthv1.Connection {
	return must(r.Client.GetConnection(r.t.Context(), &berthv1.GetConnectionRequest{Id: id})).Connection
}

func (r rig) playerSessions(world string) []*berthv1.PlayerSession {
	return must(r.Client.ListPlayerSessions(r.t.Context(), &berthv1.ListPlayerSessionsRequest{World: world})).PlayerSessions
}

func (r rig) playerSession(id string) *berthv1.PlayerSession {
	return must(r.Client.GetPlayerSession(r.t.Context(), &berthv1.GetPlayerSessionRequest{Id: id})).PlayerSession
}

func (r rig) usage(world string) (sum *berthv1.Usage, played time.Duration) {
	sum = &berthv1.Usage{}
	for _, use := range must(r.Client.GetUsage(r.t.Context(), &berthv1.GetUsageRequest{World: world, StartTime: r.World(world).CreateTime})).Usage {
		sum.WakeCount, sum.JoinCount, sum.WaitCount = sum.WakeCount+use.WakeCount, sum.JoinCount+use.JoinCount, sum.WaitCount+use.WaitCount
		played += use.PlayerDuration.AsDuration()
	}
	return sum, played
}

// outlastIdleness lets a world that nobody is on wake and fall asleep twice. Another with the same sleep.after has had its chance by then.
func (r rig) outlastIdleness() {
	r.t.Helper()
	idle := r.settle(home{name: "idle"})
	for range 2 {
		r.Must("world", "wake", idle.name)
		r.AwaitWorld(idle.name, "asleep")
	}
}

// assertStillAwake fails if the world has changed its state since before.
func (r rig) assertStillAwake(before *berthv1.World) {
	r.t.Helper()
	r.outlastIdleness()
	now := r.World(before.Name)
	r.equal("state and its time", fmt.Sprint(now.State, now.StateTime.AsTime()), fmt.Sprint("awake", before.StateTime.AsTime()))
}
