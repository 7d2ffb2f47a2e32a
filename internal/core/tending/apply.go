// Package tending makes control's decisions about worlds and their backups. Its functions follow the contract of package hosting.
// Whether a world is awake is not among them: its agent decides that, also while control is away.
package tending

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
)

const noWorldsOnKubernetes = "node %s runs its servers on Kubernetes, and so can hold no world"

// New returns a world that has yet to be Put.
func New(tx state.Tx, project, name string) world.World {
	return world.World{Header: tx.Header(tx.NewID(world.IDPrefix), project), Name: name, Status: world.Status{State: world.Stopped}}
}

// Put stores w together with the present form of its game, and finds it a node if it has none.
func Put(tx state.Tx, w world.World) fault.Problems {
	var problems fault.Problems
	if w.Deleting() {
		problems.Addf("name", "world %s is being deleted; wait until its node has stopped it", w.Name)
		return problems
	}
	var err error
	if w.Game, err = tx.FindGame(w.Project, w.Spec.Game); err != nil {
		problems.Check("game", err)
		return problems
	}
	if problems = w.Spec.ValidateWith(w.Game); len(problems) > 0 {
		return problems
	}
	if node, ok := tx.Nodes.Get(w.Spec.Node); ok && !node.Offer.Runs(w.Game) {
		problems.Addf("node", noWorldsOnKubernetes, node.ID)
	} else if w.Node == "" {
		w, problems = place(tx, w)
	} else {
		problems = checkHome(tx, w)
	}
	if stored, _ := tx.Worlds.Get(w.ID); len(problems) == 0 && !reflect.DeepEqual(stored, w) {
		want(tx, w)
	}
	return problems
}

// want stores w as a new wish for its agent.
func want(tx state.Tx, w world.World) world.World {
	w.Generation++
	tx.Worlds.Put(w)
	return w
}

// home is the node that w is on, or is moving to.
func home(w world.World) string {
	if w.Departure != nil {
		return cmp.Or(w.Departure.To, w.Node)
	}
	return w.Node
}

func checkHome(tx state.Tx, w world.World) (problems fault.Problems) {
	const howToMove = `a world keeps its node; move it with "berth world restore --node"`
	node, exists := tx.Nodes.Get(home(w))
	if w.Spec.Node != "" && w.Spec.Node != home(w) {
		problems.Addf("node", "world %s is on node %s, and %s", w.Name, home(w), howToMove)
	}
	if stored, _ := tx.Worlds.Get(w.ID); exists && w.Spec.Region != stored.Spec.Region && w.Spec.Region != "" && w.Spec.Region != node.Offer.Region {
		problems.Addf("region", "world %s is in region %s, and %s", w.Name, node.Offer.Region, howToMove)
	}
	return append(problems, clashes(tx, w, home(w))...)
}

// place gives w the fitting node with the fewest worlds. Without one it waits, and the problems say if its ports were in the way.
func place(tx state.Tx, w world.World) (_ world.World, problems fault.Problems) {
	for node := range tx.Nodes.All() {
		if !fits(tx, w.Spec, node) || !node.Offer.Runs(w.Game) {
			continue
		}
		if taken := clashes(tx, w, node.ID); len(taken) > 0 {
			problems = taken
		} else if w.Node == "" || tx.WorldsByNode.Count(node.ID) < tx.WorldsByNode.Count(w.Node) {
			w.Node = node.ID
		}
	}
	switch {
	case w.Node != "":
		w.Status.Reason = "its node has yet to start it"
		return w, nil
	case len(problems) > 0:
		w.Status.Reason = "waiting for a node: " + problems[0].Message
	case w.Spec.Node != "":
		w.Status.Reason = fmt.Sprintf("waiting for node %s", w.Spec.Node)
	case w.Spec.Region != "":
		w.Status.Reason = "waiting for a node in region " + w.Spec.Region
	default:
		w.Status.Reason = "waiting for a node"
	}
	return w, problems
}

func fits(tx state.Tx, spec world.Spec, node fleet.Node) bool {
	return tx.TakesWork(node) && (spec.Node == "" || spec.Node == node.ID) && (spec.Region == "" || spec.Region == node.Offer.Region)
}

// PlaceWaiting finds nodes for the worlds that have none.
func PlaceWaiting(tx state.Tx) {
	for w := range tx.WorldsByNode.All("") {
		if placed, _ := place(tx, w); placed.Node != "" || placed.Status.Reason != w.Status.Reason {
			want(tx, placed)
		}
	}
}

// Find returns a project's world by its name or id.
func Find(s *state.State, project, name string) (world.World, error) {
	if w, ok := s.WorldsByName.First(state.Pair{project, name}); ok {
		return w, nil
	}
	if w, ok := s.Worlds.Get(name); ok && w.Project == project && !w.Ended() {
		return w, nil
	}
	var names []string
	for w := range s.WorldsOf(project) {
		names = append(names, w.Name)
	}
	return world.World{}, fault.NotFound.Errorf("no world is called %s; %s", words.Quote(name), words.Hint(name, names))
}
