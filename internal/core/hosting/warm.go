package hosting

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/state"
)

const (
	// maxWarmStarts bounds how many of a fleet's warm servers boot at once in a region.
	maxWarmStarts = 32
	// reuseLinger is how long a server that became ready again is kept beyond the warm count.
	reuseLinger = 30 * time.Second
	// awayGrace is how long the spares on a silent node still count as warm.
	awayGrace = 30 * time.Second
)

// keepWarm starts or stops spares until the region has as many as it should. It touches no server with a session.
func (p pool) keepWarm(region string) {
	here, version := state.Pair{p.fleet.ID, region}, p.versions(false)[0]
	wanted, _ := p.fleet.Spec.Wanted(region, p.tx.Busy(p.fleet.ID, region))
	ready, booting := 0, 0
	for node := range p.tx.NodesByRegion.Scan(region) {
		if p.tx.Now.Sub(p.tx.Links[node.ID].HeardAt) < awayGrace {
			ready += p.tx.Takeable.Count(p.shelf(node, version.Revision, "", fleet.Ready))
			booting += p.tx.Takeable.Count(p.shelf(node, version.Revision, "", fleet.Starting))
		}
	}
	if p.fleet.Rollout.Open() && p.tx.Spares.Count(here) > ready+booting {
		p.retireReplaced(region, version.Revision, wanted)
	}
	if p.tx.Spares.Count(here) > min(ready+booting, wanted) {
		p.scaleDown(region, version.Revision, wanted)
	}
	for ; ready+booting+p.taken[region] < wanted && booting < maxWarmStarts; booting++ {
		if _, ok := p.start(region, version, nil); ok {
			continue
		}
		if r := p.fleet.Rollout; r.Open() && r.State != fleet.Trying && p.isFull(region, version) {
			// Without room to spare, a quarter of the warm servers is replaced at a time.
			p.vacate(region, min(max(wanted/4, 1), wanted-ready)-booting-p.vacating(region))
		}
		return
	}
}

func (p pool) isFull(region string, version fleet.Fleet) bool {
	p.fleet = version
	return p.atMax() || !slices.ContainsFunc(p.nodes[region], p.hasRoom)
}

// scaleDown keeps the oldest ready spares of a revision, then the oldest that are starting. A packed fleet keeps those beside the most sessions.
func (p pool) scaleDown(region, revision string, wanted int) {
	mayGo := func(spare *fleet.Server) bool {
		lingers := spare.Hosted > 0 && moment.Within(spare.ReadyAt, p.tx.Now, reuseLinger)
		return !lingers && spare.Revision == revision && !p.isTrial(*spare) && isHeard(p.tx, spare.Node)
	}
	spares, kept := slices.Collect(p.tx.Spares.Where(state.Pair{p.fleet.ID, region}, mayGo)), 0
	if p.fleet.Spec.Scheduling == fleet.Packed {
		slices.SortStableFunc(spares, func(a, b fleet.Server) int { return p.compareNodes(a.Node, b.Node) })
	}
	for _, at := range []fleet.ServerState{fleet.Ready, fleet.Starting} {
		for _, spare := range spares {
			switch {
			case spare.State != at:
			case spare.Variant != "":
				stopServer(p.tx, spare.ID, fleet.StopScaleDown, "no placement wants its options")
			case kept < wanted:
				kept++
			default:
				stopServer(p.tx, spare.ID, fleet.StopScaleDown, fmt.Sprintf("the fleet keeps %d warm in its region", wanted))
			}
		}
	}
}
