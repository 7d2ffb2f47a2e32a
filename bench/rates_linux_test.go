package bench

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/proto/berth/v1/berthv1connect"
	"github.com/berth/berth/sdk/client"
)

const (
	rateTurns = 5
	rateSpan  = 3 * time.Second
)

// kubeUpdates starts an API server. The result measures its plain updates of a small custom resource, of which Agones needs at least one to allocate a server.
func kubeUpdates(b *testing.B) (measure func() (rate float64, serverAndClient []float64)) {
	const callers, path = 32, "/apis/bench.test/v1/namespaces/default/servers"
	type object = map[string]any
	testrig.NeedKubernetes(b)
	k := testrig.New(b).StartKubernetes()
	k.Do("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json.RawMessage(`{"metadata": {"name": "servers.bench.test"},
		"spec": {"group": "bench.test", "scope": "Namespaced", "names": {"plural": "servers", "kind": "Server"}, "versions": [{"name": "v1", "served": true, "storage": true,
		"schema": {"openAPIV3Schema": {"type": "object", "properties": {"session": {"type": "string"}}}}}]}}`))
	servers := make([]object, callers)
	for i := range servers {
		testrig.Await(b, "the resource is served", func() bool {
			status, reply := k.Try(testrig.KubeAdmin, "POST", path, object{"apiVersion": "bench.test/v1", "kind": "Server", "metadata": object{"name": fmt.Sprint("s", i)}})
			return status == http.StatusCreated && json.Unmarshal(reply, &servers[i]) == nil
		})
	}
	return func() (float64, []float64) {
		return costs(func() int {
			return flatOut(callers, rateSpan, func(i int) {
				servers[i]["session"] = rand.Text()
				k.Do("PUT", fmt.Sprint(path, "/s", i), servers[i], &servers[i])
			})
		}, k.PIDs, []int{os.Getpid()})
	}
}

// BenchmarkPlacementRate has 256 callers place sessions as fast as they are answered, in turns with the updates of a Kubernetes API server.
// In "sustained", matches end at once, so each placement also pays for its session's end and its server's next ready.
// In "burst", 2,000 warm servers are taken and stay busy, which is all that an allocation does. Only "processes" has real ones.
func BenchmarkPlacementRate(b *testing.B) {
	const callers, nodes = 256, 4
	peer := kubeUpdates(b)
	compare := func(b *testing.B, control *testrig.Role, swarm []int, prepare func(), work func() int) {
		reportTurns(b, rateTurns, func() figures {
			prepare()
			peerRate, peerCosts := peer()
			rate, spent := costs(work, []int{control.PID()}, []int{os.Getpid()}, swarm)
			return figures{
				"placements/s": rate, "control-µs": spent[0], "load-µs": spent[1], "nodes-µs": spent[2],
				"kube-updates/s": peerRate, "kube-µs": peerCosts[0], "kube-load-µs": peerCosts[1], "rate/kube": rate / peerRate,
			}
		})
	}
	sustain := func(b *testing.B, r *testrig.Rig, control *testrig.Role, swarm []int, servers int) {
		asBackend(r)
		compare(b, control, swarm, func() { awaitReady(r, servers) }, func() int {
			return flatOut(callers, rateSpan, func(int) { place(b, r.Client, rand.Text()) })
		})
	}
	b.Run("sustained", func(b *testing.B) {
		const servers = 400
		r := testrig.New(b)
		control := r.Control()
		swarm := startSwarm(r, nodes, servers/nodes)
		r.Apply(simulatedFleet(servers, servers, 0))
		sustain(b, r, control, swarm, servers)
	})
	b.Run("processes", func(b *testing.B) {
		const servers = 64
		r := testrig.New(b)
		control := r.Control()
		r.Agent("node", "eu")
		r.Apply(instantFleet(servers))
		sustain(b, r, control, nil, servers)
	})
	b.Run("burst", func(b *testing.B) {
		const servers = 2000
		r := testrig.New(b)
		control := r.Control()
		swarm := startSwarm(r, nodes, servers/nodes)
		r.Apply(simulatedFleet(servers, servers, rateSpan))
		asBackend(r)
		compare(b, control, swarm, func() { awaitReady(r, servers) }, func() int {
			inParallel(callers, servers, func(int) { place(b, r.Client, rand.Text()) })
			return servers
		})
	})
}

// noOp is a Connect handler that answers each reservation with nothing.
func noOp(b *testing.B) *client.Client {
	server := httptest.NewServer(connect.NewUnaryHandlerSimple(berthv1connect.SessionServiceReserveSeatsProcedure,
		func(context.Context, *berthv1.ReserveSeatsRequest) (*berthv1.ReserveSeatsResponse, error) {
			return &berthv1.ReserveSeatsResponse{}, nil
		}))
	b.Cleanup(server.Close)
	return must(client.New(client.Config{URL: server.URL}))
}

// BenchmarkSeatRate has 128 callers reserve one seat a call, each with a key, in 2,000 sessions on simulated servers.
// The peer gets the same calls, and runs in the load generator's own process.
func BenchmarkSeatRate(b *testing.B) {
	const callers, sessions, seats = 128, 2000, 200
	r := testrig.New(b)
	control := r.Control()
	startSwarm(r, 4, sessions/4)
	r.Apply(simulatedFleet(0, sessions, time.Hour))
	asBackend(r)
	ids := make([]string, sessions)
	inParallel(callers, sessions, func(i int) {
		ids[i] = must(r.Client.Spawn(b.Context(), &berthv1.CreatePlacementRequest{Fleet: "f", Seats: seats}, nil)).Session
	})
	reserve := func(c *client.Client) func() int {
		var next atomic.Int64
		return func() int {
			return flatOut(callers, rateSpan, func(int) { must(c.ReserveSeats(b.Context(), reservation(ids[next.Add(1)%sessions], 1))) })
		}
	}
	own, peer := reserve(r.Client), reserve(noOp(b))
	reportTurns(b, rateTurns, func() figures {
		peerRate, _ := cost(peer, os.Getpid())
		rate, micros := cost(own, control.PID())
		return figures{"seats/s": rate, "control-µs": micros, "no-op/s": peerRate, "rate/no-op": rate / peerRate}
	})
}

// BenchmarkTicketRate keeps 1,000 players in a queue. Each waits in one call for its seat, and another then takes its place.
// Skills are from normal(1500, 300) and matched within 100. The servers are simulated, and their matches last half a second. The peer is that of BenchmarkSeatRate.
func BenchmarkTicketRate(b *testing.B) {
	const players, servers = 1000, 1000
	for _, size := range []int{1, 5} {
		b.Run(fmt.Sprintf("%dv%[1]d", size), func(b *testing.B) {
			r := testrig.New(b)
			control := r.Control()
			startSwarm(r, 4, servers/4)
			r.Write("rules.json", closeSkills(size))
			r.Apply(simulatedFleet(servers, servers, 500*time.Millisecond) + "\n---\n{kind: Matchmaker, name: m, fleet: f, rules: ./rules.json, timeout: 1h}")
			asBackend(r)
			awaitReady(r, servers)
			peer := noOp(b)
			reportTurns(b, rateTurns, func() figures {
				peerRate, _ := cost(func() int {
					return flatOut(128, rateSpan, func(int) { must(peer.ReserveSeats(b.Context(), reservation("s", 1))) })
				})
				seated, stop := keepQueueing(b, r.Client, players)
				defer stop()
				time.Sleep(time.Second)
				rate, micros := cost(func() int { seated.Store(0); time.Sleep(2 * rateSpan); return int(seated.Load()) }, control.PID())
				return figures{"seated/s": rate, "control-µs": micros, "no-op/s": peerRate, "rate/no-op": rate / peerRate}
			})
		})
	}
}

// keepQueueing counts the players who are seated until stop, which cancels the tickets that still wait.
func keepQueueing(b *testing.B, c *client.Client, players int) (seated *atomic.Int64, stop func()) {
	seated = &atomic.Int64{}
	ctx, cancel := context.WithCancel(b.Context())
	queue := func() {
		request := withSkill(rand.Text(), 1500+300*mathrand.NormFloat64())
		request.Key, request.Wait = rand.Text(), true
		switch t, err := c.Queue(ctx, request, nil); {
		case err == nil && t.GetPlayers()[0].GetSeat() != "":
			seated.Add(1)
		case ctx.Err() == nil:
			b.Errorf("got %v, %v", t, err)
		default:
			_, _ = c.CancelTicket(b.Context(), &berthv1.CancelTicketRequest{Id: request.Key}) // it may have its match by now
		}
	}
	var queueing sync.WaitGroup
	for range players {
		queueing.Go(func() {
			for ctx.Err() == nil {
				queue()
			}
		})
	}
	return seated, func() { cancel(); queueing.Wait() }
}

func withSkill(player string, skill float64) *berthv1.CreateTicketRequest {
	attributes := &structpb.Struct{Fields: map[string]*structpb.Value{"skill": structpb.NewNumberValue(skill)}}
	return &berthv1.CreateTicketRequest{Matchmaker: "m", Players: []*berthv1.TicketPlayer{{Id: player, Attributes: attributes}}}
}

// closeSkills is a rule set for two teams whose skills lie within 100.
func closeSkills(teamSize int) string {
	return fmt.Sprintf(`{"ruleLanguageVersion": "1.0", "playerAttributes": [{"name": "skill", "type": "number"}],
		"teams": [{"name": "side", "minPlayers": %d, "maxPlayers": %[1]d, "quantity": 2}],
		"rules": [{"name": "Close", "type": "batchDistance", "batchAttribute": "skill", "maxDistance": 100}]}`, teamSize)
}
