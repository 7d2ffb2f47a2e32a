package bench

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/proto/berth/v1/berthv1connect"
	"github.com/berth/berth/sdk/client"
)

func TestMain(m *testing.M) { os.Exit(testrig.Main(m)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func quantile(samples []time.Duration, q float64) float64 {
	slices.Sort(samples)
	return float64(samples[int(q*float64(len(samples)-1)+0.5)]) / float64(time.Millisecond)
}

func fleetOf(sdk, fields string) string {
	ready := "{sdk: " + sdk + "}"
	if sdk == "" {
		ready = "{log: is up}"
	}
	return fmt.Sprintf("{kind: Game, name: g, command: [$GAME, -sdk=%s, '-port={{port.game}}', -match-time=200ms, -light], ports: {game: tcp}, ready: %s}\n---\n"+
		"{kind: Fleet, name: f, game: g, max: 200, %s}", sdk, ready, fields)
}

// asBackend makes the rig's client what places sessions in production. An operator's calls also write the audit trail.
func asBackend(r *testrig.Rig) { r.Client = r.As(r.Must("token", "create", "--role", "backend")) }

func awaitServers(r *testrig.Rig, filter *berthv1.Filter, count int) {
	testrig.Await(r.T, "the servers have settled", func() bool {
		return len(must(r.Client.ListServers(context.Background(), &berthv1.ListServersRequest{Filter: filter})).Servers) == count
	})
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

// BenchmarkWarmPlacement sends 50 placements a second whether or not earlier ones have been answered, and times
// each from when it was due. Every match lasts 200 ms. A Berth SDK server then becomes ready again; a GameLift
// server exits and is replaced, so that run also starts 50 processes a second.
func BenchmarkWarmPlacement(b *testing.B) {
	const interval, count, warm = 20 * time.Millisecond, 1500, 20
	for _, sdk := range []string{"berth", "gamelift"} {
		b.Run(sdk, func(b *testing.B) {
			r := testrig.New(b)
			r.Up()
			asBackend(r)
			r.Apply(fleetOf(sdk, "warm: "+strconv.Itoa(warm)))
			awaitServers(r, &berthv1.Filter{State: "ready"}, warm)
			clients := []*client.Client{r.Client, floor(r)}
			samples := [][]time.Duration{make([]time.Duration, count), make([]time.Duration, count)}
			var calls sync.WaitGroup
			// Writing back the programs that were just built would otherwise stall the disk during the run.
			syscall.Sync()
			start := time.Now()
			for step := range 2 * count {
				due := start.Add(time.Duration(step) * interval / 2)
				time.Sleep(time.Until(due))
				calls.Go(func() {
					place(b, clients[step%2], strconv.Itoa(step))
					samples[step%2][step/2] = time.Since(due)
				})
			}
			calls.Wait()
			reportAgainstFloor(b, samples[0], samples[1])
		})
	}
}

func reportAgainstFloor(b *testing.B, samples, floor []time.Duration) {
	b.ReportMetric(0, "ns/op")
	for name, q := range map[string]float64{"p50": 0.5, "p99": 0.99} {
		b.ReportMetric(quantile(samples, q), name+"-ms")
		b.ReportMetric(quantile(floor, q), "floor-"+name+"-ms")
		b.ReportMetric(quantile(samples, q)/quantile(floor, q), name+"/floor")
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
			asBackend(r)
			r.Apply(game.manifest)
			var placed, alone []time.Duration
			for i := range count {
				alone = append(alone, game.boot(r))
				start := time.Now()
				p := place(b, r.Client, strconv.Itoa(i))
				placed = append(placed, time.Since(start))
				must(r.Client.StopServer(b.Context(), &berthv1.StopServerRequest{Id: p.GetServer(), Force: true}))
				awaitServers(r, &berthv1.Filter{LiveOnly: true}, 0)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(quantile(alone, 0.5), "boot-ms")
			b.ReportMetric(quantile(placed, 0.5)-quantile(alone, 0.5), "added-p50-ms")
			b.ReportMetric(quantile(placed, 0.99)-quantile(alone, 0.5), "added-p99-ms")
			b.ReportMetric(quantile(placed, 0.5)/quantile(alone, 0.5), "p50/boot")
		})
	}
}

func residentMiB(pid int) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	return must(strconv.ParseFloat(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]), 64)) / 1024
}

// BenchmarkIdleMemory adds up the resident memory of "berth up" and its keeper, with one warm server, after
// ten quiet seconds. Pages that the two share count twice. The peer is that server: a small Go program with TLS.
func BenchmarkIdleMemory(b *testing.B) {
	r := testrig.New(b)
	up := r.Up()
	r.Apply(fleetOf("berth", "warm: 1"))
	awaitServers(r, &berthv1.Filter{State: "ready"}, 1)
	time.Sleep(10 * time.Second)
	total, peer := residentMiB(up.PID())+residentMiB(up.KeeperPID()), 0.0
	for _, pids := range r.Processes() {
		peer += residentMiB(pids[0])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total, "MiB")
	b.ReportMetric(residentMiB(up.KeeperPID()), "keeper-MiB")
	b.ReportMetric(total/peer, "total/peer")
}
