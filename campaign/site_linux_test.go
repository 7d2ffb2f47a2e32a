package campaign

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

func TestMain(m *testing.M) { os.Exit(testrig.Main(m)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const portsPerNode = 50

// The fleet none has no node, and the matchmaker lonely never finds a match: what waits there has to time out.
const manifest = `
{kind: Game, name: berth, command: [$GAME, -sdk=berth, '-bind={{bind}}', '-port={{port.game}}'], ports: {game: tcp}, ready: {sdk: berth}, logs: {size: 64KiB, files: 2}}
---
{kind: Game, name: gamelift, command: [$GAME, -sdk=gamelift, -light, '-bind={{bind}}', '-port={{port.game}}'], ports: {game: tcp}, ready: {sdk: gamelift}}
---
{kind: Fleet, name: berth, game: berth, warm: 2, max: 6, seats: 3, ackTimeout: 3s}
---
{kind: Fleet, name: gamelift, game: gamelift, warm: 2, max: 12, seats: 3, ackTimeout: 3s}
---
{kind: Fleet, name: duel, game: berth, warm: 1, max: 4, ackTimeout: 3s}
---
{kind: Fleet, name: resident, game: berth, seats: 200, seatTimeout: 1s, joinTimeout: 24h, timeLimit: 24h}
---
{kind: Fleet, name: none, game: berth, regions: [nowhere]}
---
{kind: Matchmaker, name: duel, fleet: duel, rules: ./duel.json, timeout: 5s}
---
{kind: Matchmaker, name: lonely, fleet: duel, rules: ./crowd.json, timeout: 1s}
---
{kind: Game, name: world, command: [$WORLD, '-listen={{bind}}:{{port.game}}'], ports: {game: both}, ready: {log: is up}, logs: {size: 64KiB, files: 2},
 save: {console: [save], done: ^saved$, failed: ^save failed$, timeout: 5s}, stop: {console: [quit]}}
---
{kind: World, name: freeze, game: world, ports: {game: %d}, sleep: {mode: freeze, after: 100ms, traffic: 1s}}
---
{kind: World, name: stop, game: world, ports: {game: %d}, sleep: {mode: stop, after: 100ms, traffic: 1s}}
`

const rules = `{"ruleLanguageVersion": "1.0", "teams": [{"name": "side", "minPlayers": %d, "maxPlayers": %[1]d, "quantity": 2}]}`

// warm is how many ready servers each fleet has at rest, at least.
var warm = map[string]int{"berth": 2, "gamelift": 2, "duel": 1}

// machine is a role with a disk, a clock and a wire of its own. Control's wire is the one that its clients use.
type machine struct {
	*testrig.Role
	name string
	wire *wire
}

func (m machine) setClock(offset time.Duration) {
	file := must(os.OpenFile(m.Data+".clock", os.O_WRONLY, 0))
	defer file.Close()
	must(0, binary.Write(file, binary.NativeEndian, int64(offset.Seconds())))
}

// site is one installation with its load's memory. The rig's client reaches control directly.
type site struct {
	*testrig.Rig
	t       *testing.T
	ctx     context.Context
	control machine
	agents  []machine
	// backend and operator go through control's wire.
	backend, operator *client.Client
	firstPort         int
	// patience is how long the checker waits for what has to come true.
	patience time.Duration
	names    atomic.Int64
	ledger
	chronicle

	violationsMu sync.Mutex
	violations   []string
}

// newSite starts control and two agents. With a size, each has a small disk.
func newSite(t *testing.T, diskMiB int, controlArgs ...string) *site {
	testrig.Need(t, "amd64, to step a process's clock", runtime.GOARCH == "amd64")
	s := &site{Rig: testrig.New(t), t: t, ctx: t.Context(), patience: *patience, firstPort: testrig.FreePorts(t, 2*portsPerNode)}
	s.Program = testrig.Build(t, "./campaign/subject")
	prepare := func(name string) {
		if s.Write(name+".clock", strings.Repeat("\x00", 8)); diskMiB > 0 {
			s.SmallDisk(name, diskMiB)
		}
	}
	prepare("control")
	s.control = machine{Role: s.Control(controlArgs...), name: "control"}
	direct := s.Env["BERTH_URL"]
	s.control.wire = newWire(t, direct)
	for i, name := range []string{"a", "b"} {
		prepare(name)
		w, first := newWire(t, direct), s.firstPort+i*portsPerNode
		s.Env["BERTH_URL"] = w.URL
		// Each node has its own address, so that no taken port keeps a world from running twice.
		role := s.Agent(name, "eu", "--address", fmt.Sprint("127.0.0.", 2+i), "--ports", fmt.Sprint(first, "-", first+portsPerNode-1))
		s.agents = append(s.agents, machine{Role: role, name: name, wire: w})
	}
	s.Env["BERTH_URL"] = direct
	s.Write("duel.json", fmt.Sprintf(rules, 1))
	s.Write("crowd.json", fmt.Sprintf(rules, 100))
	s.Apply(fmt.Sprintf(manifest, testrig.FreePort(t), testrig.FreePort(t)))
	s.operator = must(client.New(client.Config{URL: s.control.wire.URL, Token: s.Env["BERTH_TOKEN"]}))
	s.backend = must(client.New(client.Config{URL: s.control.wire.URL, Token: strings.TrimSpace(s.Must("token", "create", "--role", "backend"))}))
	s.ledger, s.chronicle = newLedger(), newChronicle()
	s.watchWorlds()
	return s
}

// name returns a key or a player that was never used.
func (s *site) name() string { return fmt.Sprint("n", s.names.Add(1)) }

var (
	live     = &berthv1.Filter{LiveOnly: true}
	fullPage = &berthv1.Page{Size: 1000}
)

func (s *site) liveServers() []*berthv1.Server {
	return must(s.Client.ListServers(s.ctx, &berthv1.ListServersRequest{Filter: live, Page: fullPage})).Servers
}

func (s *site) worlds() []*berthv1.World {
	return must(s.Client.ListWorlds(s.ctx, &berthv1.ListWorldsRequest{})).Worlds
}
