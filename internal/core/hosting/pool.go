package hosting

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

// pool is one fleet together with the nodes that it can use right now.
type pool struct {
	tx      state.Tx
	fleet   fleet.Fleet
	regions []string
	// nodes holds the usable nodes by region, and all of them under anyRegion.
	nodes map[string][]*fleet.Node
	// taken counts the servers given out in this round, by region. They are replaced in the next, which their
	// acknowledgement or a tick brings on, so that a boot does not compete with the requester's answer.
	taken map[string]int
	// blocked says why a demand could not be met in this round.
	blocked map[demand]string
}

type demand struct{ regions, variant string }

const anyRegion = ""

func newPool(tx state.Tx, f fleet.Fleet) pool {
	machines := machinesOf(tx.State, f)
	p := pool{tx: tx, fleet: f, regions: regionsOf(f, machines), nodes: map[string][]*fleet.Node{}, taken: map[string]int{}, blocked: map[demand]string{}}
	for _, node := range machines {
		if region := node.Offer.Region; f.Serves(region) && tx.TakesWork(*node) {
			p.nodes[region] = append(p.nodes[region], node)
			p.nodes[anyRegion] = append(p.nodes[anyRegion], node)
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

func (p pool) serveDirect(placement session.Placement) {
	regions := choices(placement)
	if placement.State == session.Starting {
		// Even a server on a silent node is better than none.
		p.serve(placement, regions)
	} else if p.blockedBy(placement, regions) != "" || !p.serve(placement, regions) {
		noteBlocked(p.tx, placement, p.blockedBy(placement, regions), p.makeRoom(placement, regions))
	}
}

func noteBlocked(tx state.Tx, placement session.Placement, why, evicted string) {
	if making, ok := tx.Servers.Get(evicted); placement.OneSession && (!ok || making.Ended()) {
		giveUp(tx, placement, session.Unplaceable, strings.TrimPrefix(strings.TrimPrefix(why, "waiting for capacity: "), "waiting to retry "))
	} else if placement.Reason != why || placement.Evicted != evicted {
		placement.Reason, placement.Evicted = why, evicted
		tx.Placements.Put(placement)
	}
}

// blockedBy says why an earlier placement of this round that wanted the same got no server.
func (p pool) blockedBy(placement session.Placement, regions []string) string {
	_, variant := p.fleet.Launch(placement.Settings.Options)
	return p.blocked[demand{strings.Join(regions, ","), variant}]
}

// serve finds placement a server in the best of regions that has or can start one.
// A better region's cold start wins over a worse region's warm server: latency lasts the whole match.
func (p pool) serve(placement session.Placement, regions []string) bool {
	own, waits := p.tx.Servers.Get(placement.Server)
	waits = waits && isHeard(p.tx, own.Node)
	if waits && own.State == fleet.Ready {
		p.offer(placement, own)
		return true
	}
	versions := p.versionsFor(placement)
	for _, region := range regions {
		for _, version := range versions {
			if server, ok := p.bestSpare(region, version, placement, fleet.Ready); ok {
				p.offer(placement, server)
				return true
			}
		}
		here := waits && (region == anyRegion || region == own.Region)
		if here && (p.fleet.Rollout.State != fleet.Trying || own.Revision != p.fleet.Revision || own.Revision == versions[0].Revision) {
			return true
		}
		server, ok := p.booting(region, versions[0], placement)
		if !ok && !here && p.fleet.Rollout.State == fleet.Trying {
			// An untried server is better than none.
			server, ok = p.bestSpare(region, p.fleet, placement, fleet.Starting)
		}
		if ok {
			p.await(placement, server)
		}
		if ok || here {
			return true
		}
	}
	_, variant := p.fleet.Launch(placement.Settings.Options)
	p.blocked[demand{strings.Join(regions, ","), variant}] = p.whyBlocked(regions)
	return false
}

// booting finds or starts a server for placement to wait for.
func (p pool) booting(region string, version fleet.Fleet, placement session.Placement) (fleet.Server, bool) {
	// A process that somebody else started, and that is not ready, may have gone for good.
	if server, ok := p.bestSpare(region, version, placement, fleet.Starting); ok && !p.fleet.Spec.Anywhere {
		return server, true
	}
	return p.start(region, version, placement.Settings.Options)
}

func (p pool) offer(placement session.Placement, server fleet.Server) {
	p.taken[server.Region]++
	version, _ := p.fleet.At(server.Revision)
	offer(p.tx, version, placement, server)
}

func (p pool) await(placement session.Placement, server fleet.Server) {
	placement = detach(p.tx, placement, "")
	server.Placement, placement.Server, placement.FleetID, placement.Fleet = placement.ID, server.ID, p.fleet.ID, p.fleet.Name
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

func (p pool) shelf(node *fleet.Node, revision, variant string, at fleet.ServerState) state.Shelf {
	return state.Shelf{FleetID: p.fleet.ID, Node: node.ID, Revision: revision, Variant: variant, State: at}
}

// bestSpare takes a ready server from the node with the fewest sessions, or in a packed fleet the most. Then the oldest goes first.
func (p pool) bestSpare(region string, version fleet.Fleet, placement session.Placement, at fleet.ServerState) (fleet.Server, bool) {
	_, variant := version.Launch(placement.Settings.Options)
	var best, bestNode string
	for _, node := range p.nodes[region] {
		id := p.tx.Takeable.FirstID(p.shelf(node, version.Revision, variant, at))
		if id == "" {
			continue
		}
		order := 0
		if at == fleet.Ready {
			order = p.compareNodes(node.ID, bestNode)
		}
		if best == "" || cmp.Or(order, strings.Compare(id, best)) < 0 {
			best, bestNode = id, node.ID
		}
	}
	return p.tx.Servers.Get(best)
}

// compareNodes sorts first the node that should get the next session.
func (p pool) compareNodes(a, b string) int {
	if p.fleet.Spec.Scheduling == fleet.Packed {
		a, b = b, a
	}
	return cmp.Compare(p.tx.Occupied.Count(a), p.tx.Occupied.Count(b))
}

// freeSlots counts the further servers of this fleet that fit on node.
func (p pool) freeSlots(node *fleet.Node) int {
	free := node.Offer.MaxServers - p.tx.ServersByNode.Count(node.ID)
	if ports := len(p.fleet.Game.Ports); ports > 0 {
		free = min(free, (node.Offer.LastPort-node.Offer.FirstPort+1-p.tx.PortsInUse(node.ID))/ports)
	}
	return free
}

func (p pool) backsOff(node *fleet.Node) bool {
	loop, ok := p.fleet.Crashes[node.ID]
	return ok && moment.Within(loop.At, p.tx.Now, loop.RetryAt().Sub(loop.At))
}

func (p pool) atMax() bool { return p.tx.ServersByFleet.Count(p.fleet.ID) >= p.fleet.Spec.Max }

// isAtSize reports whether a region has all the servers that the fleet's scaling allows it.
func (p pool) isAtSize(region string) bool {
	_, most := p.fleet.Spec.Wanted(region, 0)
	return p.tx.ServersByRegion.Count(state.Pair{p.fleet.ID, region}) >= most
}

func (p pool) hasRoom(node *fleet.Node) bool {
	return node.Offer.Runs(p.fleet.Game) && p.freeSlots(node) > 0 && !p.isAtSize(node.Offer.Region)
}

// start creates a server on the region's node with the most room, or in a packed fleet on that with the most servers.
// It prefers a node where the game has not crashed.
func (p pool) start(region string, version fleet.Fleet, chosen map[string]string) (fleet.Server, bool) {
	// The crash loops are those of the goal, and must not hold up the version that stands in for it.
	standsIn := version.Revision != p.fleet.Revision && p.fleet.Rollout.State != fleet.Halted
	p.fleet = version
	if p.atMax() {
		return fleet.Server{}, false
	}
	var best *fleet.Node
	bestScore := []int{}
	for _, node := range p.nodes[region] {
		free := p.freeSlots(node)
		score := []int{-p.fleet.Crashes[node.ID].Count, free}
		if p.fleet.Spec.Scheduling == fleet.Packed {
			score = []int{score[0], p.tx.ServersByNode.Count(node.ID), -free}
		}
		if p.hasRoom(node) && (standsIn || !p.backsOff(node)) && slices.Compare(score, bestScore) > 0 {
			best, bestScore = node, score
		}
	}
	if best == nil {
		return fleet.Server{}, false
	}
	options, variant := p.fleet.Launch(chosen)
	server := fleet.Server{
		Header: p.tx.Header(p.tx.NewID("srv"), p.fleet.Project),
		State:  fleet.Starting, FleetID: p.fleet.ID, Fleet: p.fleet.Name, Game: p.fleet.Spec.Game, Revision: p.fleet.Revision, Build: p.fleet.Game.Build,
		Node: best.ID, Region: best.Offer.Region, Options: options, Variant: variant,
		PortCount: len(p.fleet.Game.Ports), StopTimeout: p.fleet.Game.StopTimeout(), Generation: 1,
	}
	p.tx.Servers.Put(server)
	return server, true
}

func (p pool) nodesIn(regions []string) []*fleet.Node {
	var nodes []*fleet.Node
	for _, region := range regions {
		nodes = append(nodes, p.nodes[region]...)
	}
	return nodes
}

func (p pool) whyBlocked(regions []string) string {
	where := cmp.Or(strings.Join(regions, " or "), strings.Join(p.regions, " or "), "any region")
	if p.fleet.Spec.Anywhere {
		return "waiting for capacity: no server of fleet " + p.fleet.Name + " has registered as ready in " + where
	}
	nodes := p.nodesIn(regions)
	if len(nodes) == 0 && p.fleet.Game.InPod() {
		return "waiting for capacity: its game has an image, and no Kubernetes node in " + where + " is connected and in use"
	}
	if len(nodes) == 0 {
		return "waiting for capacity: no node in " + where + " is connected and in use"
	}
	if p.atMax() {
		return fmt.Sprintf("waiting for capacity: the fleet is at its max of %d servers", p.fleet.Spec.Max)
	}
	if !slices.ContainsFunc(nodes, func(node *fleet.Node) bool { return !p.isAtSize(node.Offer.Region) }) {
		return "waiting for capacity: the fleet has all the servers that its scaling allows in " + where + "; raise scaling.regions, or its GameLift capacity"
	}
	if i := slices.IndexFunc(nodes, p.backsOff); i >= 0 {
		return "waiting to retry after a crash: " + p.fleet.Crashes[nodes[i].ID].Reason
	}
	return "waiting for capacity: every node in " + where + " is at its limit of servers or ports"
}

// makeRoom stops one of the fleet's spares if that lets placement start a server of its own:
// the spare is in the wrong region or has the wrong options. It returns the server that is making room.
func (p pool) makeRoom(placement session.Placement, regions []string) string {
	if evicted, ok := p.tx.Servers.Get(placement.Evicted); ok && !evicted.Ended() {
		return evicted.ID
	}
	for _, region := range p.regions {
		if p.fleet.Spec.Anywhere || p.tx.Spares.Count(state.Pair{p.fleet.ID, region}) == 0 {
			continue
		}
		nodes := slices.DeleteFunc(p.nodesIn(regions), func(node *fleet.Node) bool {
			return p.backsOff(node) || node.Offer.Region != region && p.isAtSize(node.Offer.Region)
		})
		for spare := range p.tx.Spares.All(state.Pair{p.fleet.ID, region}) {
			helps := slices.ContainsFunc(nodes, func(node *fleet.Node) bool { return node.ID == spare.Node || p.freeSlots(node) > 0 })
			if helps && isHeard(p.tx, spare.Node) && !p.isTrial(spare) {
				stopServer(p.tx, spare.ID, fleet.StopScaleDown, "a waiting placement needs its slot")
				return spare.ID
			}
		}
	}
	return placement.Evicted
}
