package matcher

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/berth/berth/internal/core/match"
)

const (
	keptFarewells = 1000
	// farewellRate keeps a wave of time-outs from taking the time that matching needs.
	farewellRate = 20
)

// farewells holds why the latest tickets that timed out had no match. Afterwards the pool that they waited in is gone.
type farewells struct {
	limiter  *rate.Limiter
	byTicket map[string]match.Explanation
	order    []string
}

func newFarewells() *farewells {
	return &farewells{limiter: rate.NewLimiter(farewellRate, farewellRate), byTicket: map[string]match.Explanation{}}
}

// note must be called while the ticket is still in the pool.
func (f *farewells) note(pool *match.Pool, id string) {
	if !f.limiter.Allow() {
		return
	}
	explanation, ok := pool.Explain(id, time.Now())
	if !ok {
		return
	}
	if f.byTicket[id], f.order = explanation, append(f.order, id); len(f.order) > keptFarewells {
		delete(f.byTicket, f.order[0])
		f.order = f.order[1:]
	}
}
