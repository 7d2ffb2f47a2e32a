package e2e

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them than there are cores can run at once. -parallel still overrides this.
	must(0, flag.Set("test.parallel", "6"))
	os.Exit(testrig.Main(m))
}

var await = testrig.Await

type rig struct {
	*testrig.Rig
	t *testing.T
}

func newRig(t *testing.T) rig {
	t.Parallel()
	return rig{testrig.New(t), t}
}

// arena describes a game and a fleet of that name on the test game. game and fleet are further fields.
type arena struct {
	sdk, flags, game, fleet string
}

func (a arena) manifest() string {
	ready := "ready: {sdk: " + a.sdk + "}"
	if a.sdk == "" {
		ready = `ready: {log: "^testgame is up$"}`
	}
	if strings.Contains(a.game, "ready:") {
		ready = ""
	}
	command := []string{"$GAME", "-sdk=" + a.sdk, "-port={{port.game}}"}
	encoded, _ := json.Marshal(append(command, strings.Fields(a.flags)...))
	return fmt.Sprintf("kind: Game\nname: arena\ncommand: %s\nports: {game: tcp}\n%s\n%s\n---\nkind: Fleet\nname: arena\ngame: arena\n%s\n",
		encoded, ready, a.game, a.fleet)
}

func (r rig) apply(a arena) { r.t.Helper(); r.Apply(a.manifest()) }

func forEachSDK(t *testing.T, test func(r rig, sdk string)) {
	t.Parallel()
	for _, sdk := range []string{"berth", "gamelift"} {
		t.Run(sdk, func(t *testing.T) { test(newRig(t), sdk) })
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r rig) equal(what string, got, want any) {
	r.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (r rig) contains(text string, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// fails runs a command line that has to end with status, and to say each of parts.
func (r rig) fails(status int, args []string, parts ...string) {
	r.t.Helper()
	_, stderr, got := r.Run(args...)
	r.equal("exit status of "+strings.Join(args, " ")+", which said "+stderr, got, status)
	r.contains(stderr, parts...)
}

func (r rig) refused(err error, reason string) {
	r.t.Helper()
	r.equal(fmt.Sprintf("the reason of %v", err), client.Reason(err), reason)
}

func second[T any](_ T, err error) error { return err }

func (r rig) spawn(request *berthv1.CreatePlacementRequest) *berthv1.Placement {
	r.t.Helper()
	if request == nil {
		request = &berthv1.CreatePlacementRequest{}
	}
	if request.Fleet == "" {
		request.Fleet = "arena"
	}
	p, err := r.Client.Spawn(r.t.Context(), request, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	return p
}

func (r rig) place(request *berthv1.CreatePlacementRequest) string {
	request.Fleet = "arena"
	return must(r.Client.CreatePlacement(r.t.Context(), request)).Placement.Id
}

func reservation(session string, players ...string) *berthv1.ReserveSeatsRequest {
	request := &berthv1.ReserveSeatsRequest{Session: session}
	for _, player := range players {
		request.Players = append(request.Players, &berthv1.Player{Id: player})
	}
	return request
}

func (r rig) reserve(session, player string) string {
	return must(r.Client.ReserveSeats(r.t.Context(), reservation(session, player))).Seats[0].Id
}

func (r rig) placement(id string) *berthv1.Placement {
	return must(r.Client.GetPlacement(r.t.Context(), &berthv1.GetPlacementRequest{Id: id})).Placement
}

func (r rig) session(id string) *berthv1.Session {
	return must(r.Client.GetSession(r.t.Context(), &berthv1.GetSessionRequest{Id: id})).Session
}

func (r rig) seat(id string) *berthv1.Seat {
	return must(r.Client.GetSeat(r.t.Context(), &berthv1.GetSeatRequest{Id: id})).Seat
}

func (r rig) server(id string) *berthv1.Server {
	return must(r.Client.GetServer(r.t.Context(), &berthv1.GetServerRequest{Id: id})).Server
}

func (r rig) servers(filter *berthv1.Filter) []*berthv1.Server {
	return must(r.Client.ListServers(r.t.Context(), &berthv1.ListServersRequest{Filter: filter, Page: &berthv1.Page{Size: 1000}})).Servers
}

func (r rig) awaitReady(count int) []*berthv1.Server {
	r.t.Helper()
	var ready []*berthv1.Server
	await(r.t, fmt.Sprintf("%d servers are ready", count), func() bool {
		ready = r.servers(&berthv1.Filter{State: "ready"})
		return len(ready) == count
	})
	return ready
}

func awaitState[M interface{ GetState() string }](r rig, get func(string) M, id, state string) M {
	r.t.Helper()
	var record M
	defer func() {
		if record.GetState() != state {
			r.t.Logf("it is: %v", record)
		}
	}()
	await(r.t, id+" is "+state, func() bool {
		record = get(id)
		return record.GetState() == state
	})
	return record
}

// awaitOutput waits for parts of a role's own log, which may be written after their effect is seen.
func (r rig) awaitOutput(role *testrig.Role, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		await(r.t, "the log has "+part, func() bool { return strings.Contains(role.Output(), part) })
	}
}

func (r rig) awaitLog(server, text string) {
	r.t.Helper()
	await(r.t, "the log has "+text, func() bool {
		stdout, _, _ := r.Run("logs", server)
		return strings.Contains(stdout, text)
	})
}

// assertNoLeaks waits until the live servers are exactly the running processes, each with a port of its own,
// and no ended server has left a process or a control group.
func (r rig) assertNoLeaks() {
	r.t.Helper()
	var problem string
	defer func() {
		if problem != "" {
			r.t.Log(problem)
		}
	}()
	await(r.t, "nothing is leaked", func() bool {
		problem = r.FindLeak(r.servers(nil))
		return problem == ""
	})
}

func addressOf(p *berthv1.Placement) string {
	return net.JoinHostPort(p.Host, strconv.Itoa(int(p.Ports["game"])))
}

// player is one connection to the test game.
type player struct {
	r     rig
	conn  net.Conn
	lines *bufio.Reader
}

func (r rig) connect(p *berthv1.Placement) player {
	conn := must(net.Dial("tcp", addressOf(p)))
	r.t.Cleanup(func() { conn.Close() })
	return player{r, conn, bufio.NewReader(conn)}
}

func (p player) send(line string) { fmt.Fprintln(p.conn, line) }

// try returns the game's answer, which starts with "ok" or "error".
func (p player) try(line string) string {
	p.r.t.Helper()
	p.send(line)
	return p.answer()
}

func (p player) answer() string {
	p.r.t.Helper()
	_ = p.conn.SetReadDeadline(time.Now().Add(testrig.Patience))
	answer, err := p.lines.ReadString('\n')
	if err != nil {
		p.r.t.Fatalf("the player lost the game: %v", err)
	}
	return strings.TrimSpace(answer)
}

// do sends a line that has to succeed, and decodes its result into into, if given.
func (p player) do(line string, into ...any) {
	p.r.t.Helper()
	answer := p.try(line)
	result, ok := strings.CutPrefix(answer, "ok ")
	if !ok {
		p.r.t.Fatalf("%s: %s", line, answer)
	}
	for _, target := range into {
		if err := json.Unmarshal([]byte(result), target); err != nil {
			p.r.t.Fatal(err)
		}
	}
}

func fileHas(path, text string) bool {
	content, _ := os.ReadFile(path)
	return strings.Contains(string(content), text)
}
