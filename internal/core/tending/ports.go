package tending

import (
	"slices"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
)

// clashes lists the ports of w that another world has on node, or is moving there with.
func clashes(tx state.Tx, w world.World, node string) (problems fault.Problems) {
	for _, name := range words.Keys(w.Spec.Ports) {
		number := w.Spec.Ports[name].Number
		for other := range tx.Worlds.Where(func(o *world.World) bool {
			return o.ID != w.ID && !o.Ended() && (o.Node == node || home(*o) == node) && usesPort(o, number, w.Game.Ports[name])
		}) {
			holder := "world " + other.Name
			if other.Project != w.Project {
				holder = "a world of another project"
			}
			problems.Addf("ports."+name, "port %d on node %s is taken by %s", number, node, holder)
		}
	}
	return problems
}

func usesPort(w *world.World, number int, protocol game.Protocol) bool {
	for name, port := range w.Spec.Ports {
		if port.Number == number && w.Game.Ports[name].Overlaps(protocol) {
			return true
		}
	}
	return false
}

// Claim is the ports that a world is about to get on a node.
type Claim struct {
	World, Node string
	Ports       []exchange.PublicPort
}

// Claims lists the ports that changes give to worlds on connected nodes, and that no changed world had there before.
func Claims(tx state.Tx, changes []state.Change) (claims []Claim) {
	var before []world.World
	var changed []string
	for _, change := range changes {
		if w, ok := change.New.(world.World); ok && !slices.Contains(changed, w.ID) {
			changed = append(changed, w.ID)
			if old, existed := change.Old.(world.World); existed {
				before = append(before, old)
			}
		}
	}
	for _, id := range changed {
		w, _ := tx.Worlds.Get(id)
		claim := Claim{World: w.Name, Node: home(w)}
		for _, name := range words.Keys(w.Spec.Ports) {
			port := exchange.PublicPort{Name: name, Number: w.Spec.Ports[name].Number, Protocol: w.Game.Ports[name]}
			// Nodes that share a machine also share its ports, so a world that moves may meet itself.
			if !slices.ContainsFunc(before, func(old world.World) bool {
				return usesPort(&old, port.Number, port.Protocol) && sameHost(tx, old.Node, claim.Node)
			}) {
				claim.Ports = append(claim.Ports, port)
			}
		}
		if len(claim.Ports) > 0 && tx.IsHeard(claim.Node, tx.Now) {
			claims = append(claims, claim)
		}
	}
	return claims
}

func sameHost(tx state.Tx, a, b string) bool {
	first, _ := tx.Nodes.Get(a)
	second, _ := tx.Nodes.Get(b)
	return first.Offer.Address == second.Offer.Address
}
