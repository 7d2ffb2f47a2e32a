package match

import (
	"math/bits"
	"time"
)

// Slice is a budget for Match that costs a few milliseconds. A unit of work is about one look at one number.
const Slice = 1_200_000

// The work that the steps of a search count as.
const (
	costCall = 6
	// costMove is one change of a lineup.
	costMove = 12
	// costTicket is one look at a ticket of the pool.
	costTicket = 30
	// costTree is one way down a tree.
	costTree = 150
)

func sortCost(items int) int { return 3 * items * bits.Len(uint(items)) }

// The bounds of one ticket's turn. Match ends with the turn that uses up its budget.
const (
	quickWork    = Slice
	thoroughWork = Slice
	// polishWork is for improving a match that has been found.
	polishWork = Slice / 2
	// offerWork is for finding the tickets that should have a turn first.
	offerWork = Slice / 2
)

// reserve pays for all work beyond a ticket's quick search. It holds enough to search a small pool through, and
// refills slowly, so a crowd of hopeless tickets costs little more than their quick searches.
type reserve struct {
	work   int
	filled time.Duration
}

const (
	fullReserve      = 40 * Slice
	reservePerEvent  = 500
	reservePerSecond = 4 * Slice
)

func (r *reserve) earn(work int)  { r.work = min(fullReserve, r.work+work) }
func (r *reserve) spend(work int) { r.work -= work }

func (r *reserve) refill(now time.Duration) {
	if now > r.filled {
		r.earn(int(min(now-r.filled, time.Minute).Seconds() * reservePerSecond))
	}
	r.filled = now
}

// funded reports whether the reserve pays for finding a match that the quick search missed.
func (r *reserve) funded() bool { return r.work > 0 }

// ample reports whether it also pays for making matches larger and fairer.
func (r *reserve) ample() bool { return r.work > fullReserve*3/4 }
