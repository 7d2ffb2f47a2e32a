package record_test

import (
	"testing"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
)

func TestEveryLifecycle(t *testing.T) {
	checkLifecycle(t, fleet.ServerLifecycle, fleet.Starting)
	checkLifecycle(t, session.PlacementLifecycle, session.Pending)
	checkLifecycle(t, session.Lifecycle, session.Activating)
	checkLifecycle(t, session.SeatLifecycle, session.SeatReserved)
	checkLifecycle(t, access.TokenLifecycle, access.TokenActive)
}

// checkLifecycle tries every move, and checks that each state can be reached and can reach an end.
func checkLifecycle[S ~string](t *testing.T, table record.Lifecycle[S], first S) {
	if got := len(reachable(table, first, map[S]bool{})); got != len(table) {
		t.Errorf("%d states are reachable from %s, and the table has %d", got, first, len(table))
	}
	for from := range table {
		canEnd := false
		for state := range reachable(table, from, map[S]bool{}) {
			canEnd = canEnd || len(table[state]) == 0
		}
		if !canEnd {
			t.Errorf("%s can never end", from)
		}
		for to := range table {
			header, state := record.Header{}, from
			func() {
				defer func() { _ = recover() }()
				table.Move(&header, &state, to, time.Now(), "why")
			}()
			moved := header.Reason == "why" && state == to
			if moved != table.Allows(from, to) || header.Ended() != (moved && len(table[to]) == 0) {
				t.Errorf("from %s to %s gave %s and %+v", from, to, state, header)
			}
		}
	}
}

func reachable[S ~string](table record.Lifecycle[S], from S, seen map[S]bool) map[S]bool {
	if !seen[from] {
		seen[from] = true
		for _, next := range table[from] {
			reachable(table, next, seen)
		}
	}
	return seen
}
