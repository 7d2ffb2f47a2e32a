package hosting

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

// Settle gives waiting placements their servers, oldest first, then brings the warm pools to size.
// Placements of all fleets go first, so that no warm server takes the slot that a player waits for.
func Settle(tx state.Tx) {
	unsettled := tx.Unsettled()
	if len(unsettled) == 0 {
		return
	}
	r := round{tx: tx, pools: map[string]pool{}}
	// A queue's placements may want a server of any fleet.
	waiting := tx.Unserved.IDs(state.Routed)
	for _, id := range unsettled {
		if id != state.Routed {
			r.pool(id).try()
			waiting = append(waiting, tx.Unserved.IDs(id)...)
		}
	}
	slices.Sort(waiting)
	var stuck session.Placement
	for _, id := range waiting {
		// What stops one placement stops the next that wants the same, and a long line must not cost a search for each.
		if stuck.ID != "" && tx.Placements.Has(id, func(p *session.Placement) bool { return waitsAlike(p, &stuck) }) {
			continue
		}
		mark := tx.Mark()
		if placement, _ := tx.Placements.Get(id); placement.Route != nil {
			r.serveRouted(placement)
		} else {
			r.pool(placement.FleetID).serveDirect(placement)
		}
		if stuck, _ = tx.Placements.Get(id); tx.Mark() > mark || stuck.Route != nil && slices.ContainsFunc(stuck.Route.Choices, isDelayed) {
			stuck.ID = ""
		}
	}
	for _, id := range unsettled {
		if p := r.pool(id); !p.fleet.Spec.Anywhere {
			for _, region := range p.regions {
				p.keepWarm(region)
			}
			p.finishRollout()
		}
	}
	tx.MarkSettled()
}

func isDelayed(choice session.Choice) bool { return choice.After > 0 }

// waitsAlike reports whether two placements are pending for the same reason, and want the same servers.
func waitsAlike(a, b *session.Placement) bool {
	sameRoute := a.Route == b.Route || a.Route != nil && b.Route != nil && a.Route.QueueID == b.Route.QueueID && slices.Equal(a.Route.Choices, b.Route.Choices) &&
		a.Settings.Seats == b.Settings.Seats
	return sameRoute && a.State == session.Pending && b.State == session.Pending && a.Reason == b.Reason && a.Evicted == b.Evicted && a.OneSession == b.OneSession &&
		a.FleetID == b.FleetID && slices.Equal(a.Regions, b.Regions) && maps.Equal(a.Settings.Options, b.Settings.Options)
}

// round is one run of Settle.
type round struct {
	tx    state.Tx
	pools map[string]pool
}

// pool is empty for a fleet that does not exist.
func (r round) pool(fleetID string) pool {
	p, made := r.pools[fleetID]
	if f, ok := r.tx.Fleets.Get(fleetID); ok && !made {
		p = newPool(r.tx, f)
		r.pools[fleetID] = p
	}
	return p
}
