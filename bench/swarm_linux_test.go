package bench

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// nodesPerSwarm keeps each process within the usual limit on open files.
const nodesPerSwarm = 25

// startSwarm joins nodes with simulated servers to the rig's control, and returns the pids of their processes.
func startSwarm(r *testrig.Rig, nodes, serversEach int) (pids []int) {
	program := testrig.Build(r.T, "./bench/swarm")
	token := must(r.Client.CreateToken(r.T.Context(), &berthv1.CreateTokenRequest{Role: "node"})).Secret
	for first := 0; first < nodes; first += nodesPerSwarm {
		command := exec.Command(program, "-join", r.Env["BERTH_URL"], "-data", r.Path(fmt.Sprint("swarm", first)),
			"-nodes", fmt.Sprint(min(nodes-first, nodesPerSwarm)), "-max-servers", fmt.Sprint(serversEach))
		command.Env = append(os.Environ(), "SWARM_TOKEN="+token)
		testrig.Background(r.T, command, syscall.SIGKILL)
		pids = append(pids, command.Process.Pid)
	}
	testrig.Await(r.T, "the nodes have joined", func() bool {
		return len(must(r.Client.ListNodes(r.T.Context(), &berthv1.ListNodesRequest{})).Nodes) >= nodes
	})
	return pids
}

// simulatedFleet is fleet f. Its servers report their health about once a minute, as GameLift's do.
func simulatedFleet(warm, most int, matchTime time.Duration) string {
	return fmt.Sprintf("{kind: Game, name: g, command: [simulated, %s], ports: {game: tcp}, ready: {sdk: berth, timeout: 10m}, health: {timeout: 210s}}\n---\n"+
		"{kind: Fleet, name: f, game: g, warm: %d, max: %d, seatTimeout: 1h, joinTimeout: 1h}", matchTime, warm, most)
}

// reservation has a random key and random players, as a backend's would. Those in order are easier on an index.
func reservation(session string, count int) *berthv1.ReserveSeatsRequest {
	request := &berthv1.ReserveSeatsRequest{Session: session, Key: rand.Text()}
	for range count {
		request.Players = append(request.Players, &berthv1.Player{Id: rand.Text()})
	}
	return request
}

// fill places sessions in fleet f, each with ten active seats and room for ten more, and returns them.
func fill(b *testing.B, r *testrig.Rig, count int) []*berthv1.Placement {
	const seats = 10
	placed := make([]*berthv1.Placement, count)
	inParallel(64, count, func(i int) {
		placed[i] = must(r.Client.Spawn(b.Context(), &berthv1.CreatePlacementRequest{Fleet: "f", Seats: 2 * seats}, nil))
		for _, seat := range must(r.Client.ReserveSeats(b.Context(), reservation(placed[i].GetSession(), seats))).Seats {
			must(r.Client.AcceptSeat(b.Context(), &berthv1.AcceptSeatRequest{Id: seat.Id}))
		}
	})
	return placed
}
