package hosting

import (
	"slices"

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
	for _, id := range waiting {
		if placement, _ := tx.Placements.Get(id); placement.Route != nil {
			r.serveRouted(placement)
		} else {
			r.pool(placement.FleetID).serveDirect(placement)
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
