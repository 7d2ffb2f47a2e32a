package hosting

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/session"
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

// Settle gives waiting placements their servers, then brings the warm pools to size.
// Placements of all fleets go first, so that no warm server takes the slot that a player waits for.
func Settle(tx state.Tx) {
	var pools []pool
	for _, id := range tx.Unsettled() {
		if f, ok := tx.Fleets.Get(id); ok {
			pools = append(pools, newPool(tx, f))
		}
	}
	for _, p := range pools {
		p.serveQueue()
	}
	for _, p := range pools {
		for _, region := range p.regions {
			p.keepWarm(region)
		}
	}
	tx.MarkSettled()
}

// pool is one fleet together with the nodes that it can use right now.
type pool struct {
	tx      state.Tx
	fleet   fleet.Fleet
	regions []string
	// nodes holds the usable nodes by region, and all of them under anyRegion.
	nodes map[string][]fleet.Node
	// taken counts the servers given out in this round, by region. They are replaced in the next, which their
	// acknowledgement or a tick brings on, so that a boot does not compete with the requester's answer.
	taken map[string]int
}

const anyRegion = ""

func newPool(tx state.Tx, f fleet.Fleet) pool {
	p := pool{tx: tx, fleet: f, regions: knownRegions(tx.State, f), nodes: map[string][]fleet.Node{}, taken: map[string]int{}}
	for _, region := range p.regions {
		for node := range tx.NodesByRegion.All(region) {
			if tx.TakesWork(node) {
				p.nodes[region] = append(p.nodes[region], node)
				p.nodes[anyRegion] = append(p.nodes[anyRegion], node)
			}
		}
	}
	return p
}

func choices(placement session.Placement) []string {
	if len(placement.Regions) == 0 {
		return []string{anyRegion}
	}
	return placement.Regions
}

// serveQueue goes through the waiting placements, oldest first.
func (p pool) serveQueue() {
	type demand struct{ regions, variant string }
	blocked := map[demand]string{}
	for placement := range p.tx.Queue.All(p.fleet.ID) {
		options, variant := p.fleet.Launch(placement.Settings.Options)
		wants := demand{strings.Join(placement.Regions, ","), variant}
		if placement.State == session.Starting || blocked[wants] == "" {
			if p.serve(placement, options, variant) {
				continue
			}
			blocked[wants] = p.whyBlocked(placement)
		}
		evicted := p.makeRoom(placement)
		if placement.Reason != blocked[wants] || placement.Evicted != evicted {
			placement.Reason, placement.Evicted = blocked[wants], evicted
			p.tx.Placements.Put(placement)
		}
	}
}

// serve finds placement a server in the best region that has or can start one.
// A better region's cold start wins over a worse region's warm server: latency lasts the whole match.
func (p pool) serve(placement session.Placement, options map[string]string, variant string) bool {
	own, waits := p.tx.Servers.Get(placement.Server)
	if waits && own.State == fleet.Ready && isHeard(p.tx, own.Node) {
		p.offer(placement, own)
		return true
	}
	for _, region := range choices(placement) {
		if server, ok := p.oldestSpare(region, variant, fleet.Ready); ok {
			p.offer(placement, server)
			return true
		}
		if waits && (region == anyRegion || region == own.Region) && isHeard(p.tx, own.Node) {
			return true
		}
		server, ok := p.oldestSpare(region, variant, fleet.Starting)
		if !ok {
			server, ok = p.start(region, options, variant)
		}
		if ok {
			p.await(placement, server)
			return true
		}
	}
	// A server on a silent node is better than none.
	return waits
}

func (p pool) offer(placement session.Placement, server fleet.Server) {
	p.taken[server.Region]++
	offer(p.tx, p.fleet, placement, server)
}

func (p pool) await(placement session.Placement, server fleet.Server) {
	placement = detach(p.tx, placement, "")
	server.Placement, placement.Server = placement.ID, server.ID
	if server.Variant != "" {
		server.Player = placement.Player
	}
	p.tx.Servers.Put(server)
	reason := "waiting for a server to get ready in " + server.Region
	if placement.State == session.Pending {
		placement.Move(session.Starting, p.tx.Now, reason)
	}
	placement.Reason = reason
	p.tx.Placements.Put(placement)
}

func (p pool) shelf(node fleet.Node, variant string, at fleet.ServerState) state.Shelf {
	return state.Shelf{FleetID: p.fleet.ID, Node: node.ID, Variant: variant, State: at}
}

func (p pool) oldestSpare(region, variant string, at fleet.ServerState) (oldest fleet.Server, found bool) {
	for _, node := range p.nodes[region] {
		if server, ok := p.tx.Takeable.First(p.shelf(node, variant, at)); ok && (!found || server.ID < oldest.ID) {
			oldest, found = server, true
		}
	}
	return oldest, found
}

// freeSlots counts the further servers of this fleet that fit on node.
func (p pool) freeSlots(node fleet.Node) int {
	free := node.Offer.MaxServers - p.tx.ServersByNode.Count(node.ID)
	if ports := len(p.fleet.Game.Ports); ports > 0 {
		free = min(free, (node.Offer.LastPort-node.Offer.FirstPort+1-p.tx.PortsInUse(node.ID))/ports)
	}
	return free
}

func (p pool) backsOff(node fleet.Node) bool {
	loop, ok := p.fleet.Crashes[node.ID]
	return ok && p.tx.Now.Before(loop.RetryAt())
}

func (p pool) atMax() bool { return p.tx.ServersByFleet.Count(p.fleet.ID) >= p.fleet.Spec.Max }

// start creates a server on the region's node with the most room, preferring one where the game has not crashed.
func (p pool) start(region string, options map[string]string, variant string) (fleet.Server, bool) {
	if p.atMax() {
		return fleet.Server{}, false
	}
	var best fleet.Node
	bestScore := []int{}
	for _, node := range p.nodes[region] {
		free := p.freeSlots(node)
		score := []int{-p.fleet.Crashes[node.ID].Count, free}
		if free > 0 && !p.backsOff(node) && slices.Compare(score, bestScore) > 0 {
			best, bestScore = node, score
		}
	}
	if best.ID == "" {
		return fleet.Server{}, false
	}
	server := fleet.Server{
		Header: p.tx.Header(p.tx.NewID("srv"), p.fleet.Project),
		State:  fleet.Starting, FleetID: p.fleet.ID, Fleet: p.fleet.Name, Game: p.fleet.Spec.Game, Revision: p.fleet.Revision,
		Node: best.ID, Region: best.Offer.Region, Options: options, Variant: variant,
		PortCount: len(p.fleet.Game.Ports), StopTimeout: p.fleet.Game.StopTimeout(), Generation: 1,
	}
	p.tx.Servers.Put(server)
	return server, true
}

func (p pool) nodesFor(placement session.Placement) []fleet.Node {
	var nodes []fleet.Node
	for _, region := range choices(placement) {
		nodes = append(nodes, p.nodes[region]...)
	}
	return nodes
}

func (p pool) whyBlocked(placement session.Placement) string {
	where := "any region"
	if len(placement.Regions) > 0 {
		where = strings.Join(placement.Regions, " or ")
	} else if len(p.regions) > 0 {
		where = strings.Join(p.regions, " or ")
	}
	nodes := p.nodesFor(placement)
	if len(nodes) == 0 {
		return "waiting for capacity: no node in " + where + " is connected and in use"
	}
	if p.atMax() {
		return fmt.Sprintf("waiting for capacity: the fleet is at its max of %d servers", p.fleet.Spec.Max)
	}
	if i := slices.IndexFunc(nodes, p.backsOff); i >= 0 {
		return "waiting to retry after a crash: " + p.fleet.Crashes[nodes[i].ID].Reason
	}
	return "waiting for capacity: every node in " + where + " is at its limit of servers or ports"
}

// makeRoom stops one of the fleet's spares if that lets placement start a server of its own:
// the spare is in the wrong region or has the wrong options. It returns the server that is making room.
func (p pool) makeRoom(placement session.Placement) string {
	if evicted, ok := p.tx.Servers.Get(placement.Evicted); ok && !evicted.Ended() {
		return evicted.ID
	}
	for _, region := range p.regions {
		if p.tx.Spares.Count(state.Pair{p.fleet.ID, region}) == 0 {
			continue
		}
		nodes := slices.DeleteFunc(p.nodesFor(placement), p.backsOff)
		for spare := range p.tx.Spares.All(state.Pair{p.fleet.ID, region}) {
			helps := slices.ContainsFunc(nodes, func(node fleet.Node) bool { return node.ID == spare.Node || p.freeSlots(node) > 0 })
			if helps && isHeard(p.tx, spare.Node) {
				stopServer(p.tx, spare.ID, fleet.StopScaleDown, "a waiting placement needs its slot")
				return spare.ID
			}
		}
	}
	return placement.Evicted
}

// keepWarm starts or stops spares until the region has its warm count. It touches no server with a session.
func (p pool) keepWarm(region string) {
	ready, booting := 0, 0
	for node := range p.tx.NodesByRegion.All(region) {
		if p.tx.Now.Sub(p.tx.Links[node.ID].HeardAt) < awayGrace {
			ready += p.tx.Takeable.Count(p.shelf(node, "", fleet.Ready))
			booting += p.tx.Takeable.Count(p.shelf(node, "", fleet.Starting))
		}
	}
	if spares := p.tx.Spares.Count(state.Pair{p.fleet.ID, region}); spares > min(ready+booting, p.fleet.Spec.Warm) {
		p.scaleDown(region)
	}
	options, _ := p.fleet.Launch(nil)
	for ; ready+booting+p.taken[region] < p.fleet.Spec.Warm && booting < maxWarmStarts; booting++ {
		if _, ok := p.start(region, options, ""); !ok {
			return
		}
	}
}

// scaleDown keeps the oldest ready spares, then the oldest that are starting.
func (p pool) scaleDown(region string) {
	kept := 0
	for _, at := range []fleet.ServerState{fleet.Ready, fleet.Starting} {
		for spare := range p.tx.Spares.All(state.Pair{p.fleet.ID, region}) {
			lingers := spare.Hosted > 0 && p.tx.Now.Sub(spare.ReadyAt) < reuseLinger
			switch {
			case spare.State != at || lingers || !isHeard(p.tx, spare.Node):
			case spare.Variant != "":
				stopServer(p.tx, spare.ID, fleet.StopScaleDown, "no placement wants its options")
			case kept < p.fleet.Spec.Warm:
				kept++
			default:
				stopServer(p.tx, spare.ID, fleet.StopScaleDown, fmt.Sprintf("the fleet keeps %d warm in a region", p.fleet.Spec.Warm))
			}
		}
	}
}
