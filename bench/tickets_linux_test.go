package bench

import (
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// BenchmarkTicketToSeat sends 20 tickets a second whose partners already wait, and times each from when it was due
// until its client has been pushed its seat. Servers are as in BenchmarkWarmPlacement, and so is the floor.
func BenchmarkTicketToSeat(b *testing.B) {
	const interval, count, warm = 50 * time.Millisecond, 600, 20
	for _, sdk := range []string{"berth", "gamelift"} {
		b.Run(sdk, func(b *testing.B) {
			r := testrig.New(b)
			r.Up()
			asBackend(r)
			r.Write("duel.json", `{"ruleLanguageVersion": "1.0", "playerAttributes": [{"name": "skill", "type": "number"}],
				"teams": [{"name": "side", "minPlayers": 1, "maxPlayers": 1, "quantity": 2}],
				"rules": [{"name": "Close", "type": "batchDistance", "batchAttribute": "skill", "maxDistance": 100}]}`)
			r.Apply(fleetOf(sdk, "warm: "+strconv.Itoa(warm)) + "\n---\n{kind: Matchmaker, name: m, fleet: f, rules: ./duel.json, backfill: true, timeout: 1h}")
			awaitServers(r, &berthv1.Filter{State: "ready"}, warm)
			ticket := func(side string, pair int) *berthv1.CreateTicketRequest {
				skill := must(structpb.NewStruct(map[string]any{"skill": 1000 * pair}))
				return &berthv1.CreateTicketRequest{Matchmaker: "m", Players: []*berthv1.TicketPlayer{{Id: side + strconv.Itoa(pair), Attributes: skill}}}
			}
			for pair := range count {
				must(r.Client.CreateTicket(b.Context(), ticket("waiting", pair)))
			}
			peer, seated, floored := floor(r), make([]time.Duration, count), make([]time.Duration, count)
			var calls sync.WaitGroup
			syscall.Sync()
			start := time.Now()
			for step := range 2 * count {
				due := start.Add(time.Duration(step) * interval / 2)
				time.Sleep(time.Until(due))
				calls.Go(func() {
					if step%2 == 1 {
						place(b, peer, "")
						floored[step/2] = time.Since(due)
					} else if t, err := r.Client.Queue(b.Context(), ticket("arriving", step/2), nil); err != nil || t.GetPlayers()[0].GetSeat() == "" {
						b.Errorf("got %v, %v", t, err)
					} else {
						seated[step/2] = time.Since(due)
					}
				})
			}
			calls.Wait()
			reportAgainstFloor(b, seated, floored)
		})
	}
}
