package bench

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/proto/berth/v1/berthv1connect"
	"github.com/berth/berth/sdk/client"
)

func fleetOf(sdk, fields string) string {
	ready := "{sdk: " + sdk + "}"
	if sdk == "" {
		ready = "{log: is up}"
	}
	return fmt.Sprintf("{kind: Game, name: g, command: [$GAME, -sdk=%s, '-port={{port.game}}', -match-time=200ms, -light], ports: {game: tcp}, ready: %s}\n---\n"+
		"{kind: Fleet, name: f, game: g, %s}", sdk, ready, fields)
}

// instantFleet has a fixed number of real servers, whose matches end at once.
func instantFleet(servers int) string {
	return strings.Replace(fleetOf("berth", fmt.Sprintf("warm: %d, max: %[1]d", servers)), "200ms", "1ms", 1)
}

// asBackend makes the rig's client what places sessions in production. An operator's calls also write the audit trail.
func asBackend(r *testrig.Rig) { r.Client = r.As(r.Must("token", "create", "--role", "backend")) }

// awaitFleet waits until fleet f is as wanted.
func awaitFleet(r *testrig.Rig, wanted func(*berthv1.Fleet) bool) {
	if !testrig.Within(5*testrig.Patience, func() bool {
		return wanted(must(r.Client.GetFleet(context.Background(), &berthv1.GetFleetRequest{Name: "f"})).Fleet)
	}) {
		r.T.Fatal("the fleet has not settled")
	}
}

func awaitReady(r *testrig.Rig, count int) {
	awaitFleet(r, func(f *berthv1.Fleet) bool { return int(f.GetServers()["ready"]) >= count })
}

// floor is the least that any durable, acknowledged placement costs on this machine:
// one Connect call whose handler makes two writes durable, the request and the acknowledgement.
func floor(r *testrig.Rig) *client.Client {
	journal, page := must(os.Create(r.Path("journal"))), make([]byte, 4096)
	server := httptest.NewServer(connect.NewUnaryHandlerSimple(berthv1connect.PlacementServiceCreatePlacementProcedure,
		func(context.Context, *berthv1.CreatePlacementRequest) (*berthv1.CreatePlacementResponse, error) {
			for range 2 {
				must(journal.Write(page))
				must(0, journal.Sync())
			}
			return &berthv1.CreatePlacementResponse{Placement: &berthv1.Placement{State: "fulfilled"}}, nil
		}))
	r.T.Cleanup(server.Close)
	return must(client.New(client.Config{URL: server.URL}))
}

func place(b *testing.B, c *client.Client, key string) *berthv1.Placement {
	response, err := c.CreatePlacement(b.Context(), &berthv1.CreatePlacementRequest{Fleet: "f", Key: key, Wait: true})
	if response.GetPlacement().GetState() != "fulfilled" {
		b.Errorf("got %v, %v", response, err)
	}
	return response.GetPlacement()
}

// BenchmarkWarmPlacement sends placements at a steady rate to real processes. Every match lasts 200 ms. A Berth SDK server
// then becomes ready again; a GameLift server exits and is replaced, so that run also starts a process for each placement.
func BenchmarkWarmPlacement(b *testing.B) {
	const seconds = 20
	for _, run := range []struct {
		sdk              string
		rate, warm, most int
	}{{"berth", 200, 80, 80}, {"berth", 50, 30, 30}, {"gamelift", 50, 20, 200}} {
		b.Run(fmt.Sprint(run.sdk, "/", run.rate), func(b *testing.B) {
			r := testrig.New(b)
			r.Up()
			asBackend(r)
			r.Apply(fleetOf(run.sdk, fmt.Sprintf("warm: %d, max: %d", run.warm, run.most)))
			awaitReady(r, run.warm)
			peer := floor(r)
			own := func(int) { place(b, r.Client, rand.Text()) }
			paced(run.rate, 3*run.rate, own) // each server has had a session
			samples, peers := pacedInTurns(run.rate, seconds*run.rate, own, func(int) { place(b, peer, "") })
			reportAgainstFloor(b, samples, peers)
		})
	}
}

// bootAlone times a game that this process starts itself, until ready returns.
func bootAlone(command *exec.Cmd, ready func(output *bufio.Reader)) time.Duration {
	output := bufio.NewReader(must(command.StderrPipe()))
	start := time.Now()
	must(0, command.Start())
	ready(output)
	elapsed := time.Since(start)
	_, _ = command.Process.Kill(), command.Wait()
	return elapsed
}

func bootTestGame(*testrig.Rig) time.Duration {
	return bootAlone(exec.Command(testrig.TestGame), func(output *bufio.Reader) { must(output.ReadString('\n')) })
}

func bootTeeworlds(r *testrig.Rig) time.Duration {
	address, probe := testrig.FreeAddress(r.T), manifest.Presets()["teeworlds"].Ready.Probe
	command := exec.Command("/usr/games/teeworlds-server", "sv_register 0", "bindaddr 127.0.0.1", "sv_port "+address[strings.IndexByte(address, ':')+1:], "sv_map dm1")
	command.Dir, command.Env = r.Dir, []string{"HOME=" + r.Dir}
	return bootAlone(command, func(*bufio.Reader) {
		conn := must(net.Dial("udp", address))
		defer conn.Close()
		for size := 0; size == 0; time.Sleep(200 * time.Microsecond) {
			_ = conn.SetDeadline(time.Now().Add(time.Second))
			_, _ = conn.Write(probe.Request())
			size, _ = conn.Read(make([]byte, 64))
		}
	})
}

// BenchmarkColdPlacement alternates a placement on an empty fleet with a boot of the same program without Berth.
// The test game boots alone without its SDK, so the SDK's handshakes count as Berth's.
func BenchmarkColdPlacement(b *testing.B) {
	const count = 100
	for _, game := range []struct {
		name, manifest string
		boot           func(*testrig.Rig) time.Duration
	}{
		{"log", fleetOf("", ""), bootTestGame},
		{"berth", fleetOf("berth", ""), bootTestGame},
		{"gamelift", fleetOf("gamelift", ""), bootTestGame},
		{"teeworlds", "{kind: Fleet, name: f, game: teeworlds}", bootTeeworlds},
	} {
		b.Run(game.name, func(b *testing.B) {
			if game.name == "teeworlds" {
				testrig.NeedProgram(b, "/usr/games/teeworlds-server", "teeworlds-server")
			}
			r := testrig.New(b)
			r.Up()
			operator := r.Client
			asBackend(r)
			r.Apply(game.manifest)
			var placed, alone []time.Duration
			for i := range count {
				alone = append(alone, game.boot(r))
				start := time.Now()
				p := place(b, r.Client, strconv.Itoa(i))
				placed = append(placed, time.Since(start))
				must(operator.StopServer(b.Context(), &berthv1.StopServerRequest{Id: p.GetServer(), Force: true}))
				awaitFleet(r, func(f *berthv1.Fleet) bool { return len(f.GetServers()) == 0 })
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(quantile(alone, 0.5), "boot-ms")
			b.ReportMetric(quantile(placed, 0.5)-quantile(alone, 0.5), "added-p50-ms")
			b.ReportMetric(quantile(placed, 0.99)-quantile(alone, 0.5), "added-p99-ms")
			b.ReportMetric(quantile(placed, 0.5)/quantile(alone, 0.5), "p50/boot")
		})
	}
}

// BenchmarkIdleMemory adds up the resident memory of "berth up" and its keeper, with one warm server, after
// ten quiet seconds. Pages that the two share count twice in the sum. The peer is that server: a small Go program with TLS.
func BenchmarkIdleMemory(b *testing.B) {
	r := testrig.New(b)
	up := r.Up()
	r.Apply(fleetOf("berth", "warm: 1"))
	awaitReady(r, 1)
	time.Sleep(10 * time.Second)
	total, peer := residentMiB(up.PID())+residentMiB(up.KeeperPID()), 0.0
	for _, pids := range r.Processes() {
		peer += residentMiB(pids[0])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(togetherMiB(up.PID(), up.KeeperPID()), "MiB")
	b.ReportMetric(total, "sum-MiB")
	b.ReportMetric(residentMiB(up.KeeperPID()), "keeper-MiB")
	b.ReportMetric(total/peer, "total/peer")
}
