package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// spares is how many servers of an installation are ready beside its busy ones.
const spares = 100

// installation is a control whose simulated servers host sessions of ten active seats.
type installation struct {
	*testrig.Rig
	control  *testrig.Role
	sessions []*berthv1.Placement
}

// populate makes the nodes and sessions of a control that has started.
func populate(b *testing.B, r *testrig.Rig, control *testrig.Role, nodes, sessions int) installation {
	startSwarm(r, nodes, (sessions+spares)/nodes)
	r.Apply(simulatedFleet(spares, sessions+spares, time.Hour))
	asBackend(r)
	in := installation{Rig: r, control: control, sessions: fill(b, r, sessions)}
	awaitReady(r, spares)
	return in
}

// operation makes one call, or the few that undo each other.
type operation func(b *testing.B, in installation, i int)

// placeBriefly asks for a match that ends at once.
func placeBriefly(b *testing.B, in installation, _ int) {
	must(in.Client.Spawn(b.Context(), &berthv1.CreatePlacementRequest{Fleet: "f", Data: "0s"}, nil))
}

func reserveAndRemove(b *testing.B, in installation, i int) {
	seats := must(in.Client.ReserveSeats(b.Context(), reservation(in.sessions[i%len(in.sessions)].GetSession(), 1))).Seats
	must(in.Client.RemoveSeat(b.Context(), &berthv1.RemoveSeatRequest{Id: seats[0].Id}))
}

// compare has 64 callers run an operation on two installations in turns, and reports control's processor time for one, idle work included.
// Only one control runs at a time, but for the other's heartbeats.
func compare(b *testing.B, name string, own, peer installation, run operation) {
	const callers, span = 64, 2 * time.Second
	var next atomic.Int64
	measure := func(b *testing.B, in installation) (rate, micros float64) {
		return cost(func() int { return flatOut(callers, span, func(int) { run(b, in, int(next.Add(1))) }) }, in.control.PID())
	}
	b.Run(name, func(b *testing.B) {
		reportTurns(b, rateTurns, func() figures {
			peerRate, peerMicros := measure(b, peer)
			rate, micros := measure(b, own)
			return figures{"ops/s": rate, "control-µs": micros, "peer-ops/s": peerRate, "peer-µs": peerMicros, "µs/peer": micros / peerMicros}
		})
	})
}

// BenchmarkScale has 10,000 simulated servers with 100,000 seats on 100 nodes. The peer is an installation of a tenth of that size.
func BenchmarkScale(b *testing.B) {
	const nodes, sessions = 100, 10_000
	sized := func(divisor int) installation {
		r := testrig.New(b)
		return populate(b, r, r.Control(), nodes/divisor, sessions/divisor)
	}
	large, small := sized(1), sized(10)
	compare(b, "placement", large, small, placeBriefly)
	compare(b, "seat", large, small, reserveAndRemove)
	b.Run("memory", func(b *testing.B) {
		peak := func(in installation) float64 { return must(testrig.StatusOf(in.control.PID(), "VmHWM")) / 1024 }
		report(b, figures{"peak-MiB": peak(large), "peer-MiB": peak(small)})
	})
	b.Run("restart", func(b *testing.B) {
		reportTurns(b, 3, func() figures {
			_, peer := restart(b, small, nodes/10)
			first, all := restart(b, large, nodes)
			return figures{"placed-s": first, "all-nodes-s": all, "peer-s": peer, "peak-MiB": must(testrig.StatusOf(large.control.PID(), "VmHWM")) / 1024}
		})
	})
}

// restart kills control, and returns the seconds from its launch until a placement is fulfilled, and until all nodes are back.
func restart(b *testing.B, in installation, nodes int) (placed, joined float64) {
	in.control.Stop(syscall.SIGKILL)
	start, key := time.Now(), rand.Text()
	in.control.Launch()
	testrig.Await(b, "a placement is fulfilled", func() bool {
		response, _ := in.Client.CreatePlacement(b.Context(), &berthv1.CreatePlacementRequest{Fleet: "f", Data: "0s", Key: key, Wait: true})
		return response.GetPlacement().GetState() == "fulfilled"
	})
	placed = time.Since(start).Seconds()
	testrig.Await(b, fmt.Sprint(nodes, " nodes are ready"), func() bool { return readyNodes(in.Rig) == nodes })
	return placed, time.Since(start).Seconds()
}

func readyNodes(r *testrig.Rig) (count int) {
	for _, node := range must(r.Client.ListNodes(context.Background(), &berthv1.ListNodesRequest{})).Nodes {
		if node.GetState() == "ready" {
			count++
		}
	}
	return count
}
