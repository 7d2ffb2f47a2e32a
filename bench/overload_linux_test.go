package bench

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const overloadSeconds = 20

// BenchmarkOverload offers ten times what can be served, whether or not earlier calls have been answered. Beside that, a real game accepts ten players a second.
// In "control", the calls are reservations of 50 seats, of which control can commit the fewest. In "fleet", they are placements on a fleet that is too small.
func BenchmarkOverload(b *testing.B) {
	b.Run("control", func(b *testing.B) {
		const sessions, party = 1000, 50
		r, control, accept := withRunningGame(b, sessions, strings.Replace(simulatedFleet(0, sessions, time.Hour), "seatTimeout: 1h", "seatTimeout: 1s", 1))
		ids := make([]string, sessions)
		inParallel(64, sessions, func(i int) {
			ids[i] = must(r.Client.Spawn(b.Context(), &berthv1.CreatePlacementRequest{Fleet: "f", Seats: 200}, nil)).Session
		})
		reserve := func(i int) error {
			_, err := r.Client.ReserveSeats(b.Context(), reservation(ids[i%sessions], party))
			return err
		}
		capacity, _ := cost(func() int {
			return flatOut(20, 2*rateSpan, func(caller int) { _ = reserve(caller + 20*int(time.Now().UnixMicro()%50)) })
		})
		overload(b, control, int(capacity), accept, reserve)
	})
	b.Run("fleet", func(b *testing.B) {
		const servers = 150
		r, control, accept := withRunningGame(b, servers, simulatedFleet(servers, servers, time.Second))
		awaitReady(r, servers)
		overload(b, control, servers, accept, func(int) error {
			_, err := r.Client.CreatePlacement(b.Context(), &berthv1.CreatePlacementRequest{Fleet: "f", Key: rand.Text()})
			return err
		})
	})
}

// withRunningGame starts simulated servers for fleet f, and one real game. accept has that game accept the next of its players, and times it.
func withRunningGame(b *testing.B, servers int, manifest string) (r *testrig.Rig, control *testrig.Role, accept func() time.Duration) {
	r = testrig.New(b)
	control = r.Control()
	startSwarm(r, 2, servers/2)
	r.Agent("real", "us", "--max-servers", "1")
	r.Apply(strings.Replace(manifest, "name: f,", "name: f, regions: [eu],", 1) + "\n---\n" +
		"{kind: Game, name: real, command: [$GAME, -sdk=berth, '-port={{port.game}}'], ports: {game: tcp}, ready: {sdk: berth}}\n---\n" +
		"{kind: Fleet, name: real, game: real, regions: [us], seats: 200, seatTimeout: 1h}")
	asBackend(r)
	p := must(r.Client.Spawn(b.Context(), &berthv1.CreatePlacementRequest{Fleet: "real"}, nil))
	seats := must(r.Client.ReserveSeats(b.Context(), reservation(p.Session, 200))).Seats
	conn := must(net.Dial("tcp", net.JoinHostPort(p.Host, fmt.Sprint(p.Ports["game"]))))
	b.Cleanup(func() { _ = conn.Close() })
	answers, next := bufio.NewReader(conn), 0
	return r, control, func() time.Duration {
		start := time.Now()
		fmt.Fprintln(conn, "join", seats[next%len(seats)].Id)
		if answer, err := answers.ReadString('\n'); !strings.HasPrefix(answer, "ok") {
			b.Errorf("the game answered %q, %v", answer, err)
		}
		next++
		return time.Since(start)
	}
}

func overload(b *testing.B, control *testrig.Role, capacity int, accept func() time.Duration, call func(i int) error) {
	var quiet, loaded, served, refused []time.Duration
	for range 20 {
		quiet = append(quiet, accept())
	}
	before := residentMiB(control.PID())
	ctx, stop := context.WithCancel(b.Context())
	var game sync.WaitGroup
	game.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			loaded = append(loaded, accept())
		}
	})
	failures := make([]error, 10*capacity*overloadSeconds)
	times := paced(10*capacity, len(failures), func(i int) { failures[i] = call(i) })
	stop()
	game.Wait()
	for i, err := range failures {
		refusal, _ := errors.AsType[*connect.Error](err)
		switch {
		case err == nil:
			served = append(served, times[i])
		case refusal != nil && refusal.Meta().Get("Retry-After") != "":
			refused = append(refused, times[i])
		default:
			b.Fatalf("a call failed without a hint to retry: %v", err)
		}
	}
	report(b, figures{
		"capacity/s": float64(capacity), "served/s": float64(len(served)) / overloadSeconds, "served-p99-ms": quantile(served, 0.99),
		"refused-p50-ms": quantile(refused, 0.5), "refused-p99-ms": quantile(refused, 0.99),
		"game-quiet-p50-ms": quantile(quiet, 0.5), "game-p50-ms": quantile(loaded, 0.5), "game-p99-ms": quantile(loaded, 0.99),
		"before-MiB": before, "peak-MiB": must(testrig.StatusOf(control.PID(), "VmHWM")) / 1024,
	})
}
