package bench

import (
	"strconv"
	"testing"

	"github.com/berth/berth/internal/testrig"
)

// BenchmarkTicketToSeat sends 20 tickets a second whose partners already wait, and times each from when it was due
// until its client has been pushed its seat. Servers are as in BenchmarkWarmPlacement, and so is the floor.
func BenchmarkTicketToSeat(b *testing.B) {
	const rate, count, warm = 20, 600, 20
	for _, sdk := range []string{"berth", "gamelift"} {
		b.Run(sdk, func(b *testing.B) {
			r := testrig.New(b)
			r.Up()
			asBackend(r)
			r.Write("duel.json", closeSkills(1))
			r.Apply(fleetOf(sdk, "max: 200, warm: "+strconv.Itoa(warm)) + "\n---\n{kind: Matchmaker, name: m, fleet: f, rules: ./duel.json, backfill: true, timeout: 1h}")
			awaitReady(r, warm)
			for pair := range count {
				must(r.Client.CreateTicket(b.Context(), withSkill("waiting"+strconv.Itoa(pair), float64(1000*pair))))
			}
			peer := floor(r)
			samples, peers := pacedInTurns(rate, count, func(pair int) {
				if t, err := r.Client.Queue(b.Context(), withSkill("arriving"+strconv.Itoa(pair), float64(1000*pair)), nil); err != nil || t.GetPlayers()[0].GetSeat() == "" {
					b.Errorf("got %v, %v", t, err)
				}
			}, func(int) { place(b, peer, "") })
			reportAgainstFloor(b, samples, peers)
		})
	}
}
