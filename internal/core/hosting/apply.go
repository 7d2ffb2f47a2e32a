// Package hosting makes control's decisions about fleets, servers, placements, sessions and seats.
//
// Each exported function is one operation on a state.Tx. If it returns an error, the caller undoes
// its writes. After any group of operations the caller runs Settle, and commits all of it together.
package hosting

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/berth/berth/internal/core/difference"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
)

// Applied says what Apply did with one document.
type Applied struct {
	Kind    record.Kind
	Name    string
	Outcome string
	// Warnings are about what is allowed, but often a mistake.
	Warnings []string
}

// Outcome returns "created", "updated" or "unchanged", for Applied.
func Outcome(existed, same bool) string {
	switch {
	case !existed:
		return "created"
	case same:
		return "unchanged"
	default:
		return "updated"
	}
}

// Apply creates or replaces the games, fleets, aliases, queues and worlds of set. Idle servers that no longer fit
// their fleet are replaced; running sessions finish as they are.
func Apply(tx state.Tx, project string, set manifest.Set) ([]Applied, error) {
	var results []Applied
	gameSources := map[string]manifest.Source{}
	var problems manifest.Errors
	for _, document := range set.Games {
		var unknown fault.Problems
		document.Spec, unknown = withBuildID(tx.State, project, document.Spec)
		problems = append(problems, document.Source.Errors(unknown)...)
		g, existed := tx.Games.Get(game.ID(project, document.Name))
		if !existed {
			g = game.Game{Header: tx.Header(game.ID(project, document.Name), project), Name: document.Name}
		}
		same := reflect.DeepEqual(g.Spec, document.Spec)
		if !same {
			g.Spec = document.Spec
			tx.Games.Put(g)
			gameSources[g.Name] = document.Source
		}
		results = append(results, Applied{record.Game, g.Name, Outcome(existed, same), g.Spec.Warnings()})
	}
	if len(problems) > 0 {
		return nil, problems.Err()
	}

	declared := map[string]bool{}
	for _, document := range set.Fleets {
		declared[document.Name] = true
		f, existed := tx.FleetsByName.First(state.Pair{project, document.Name})
		if !existed {
			f = fleet.Fleet{Header: tx.Header(tx.NewID("fleet"), project), Name: document.Name}
		}
		same := reflect.DeepEqual(f.Spec, document.Spec) && !f.Pinned
		dropped := difference.Dropped(f.Spec, document.Spec)
		f.Spec, f.Frozen, f.Pinned = document.Spec, nil, false
		if f.Rollout.State == fleet.Halted {
			f.Rollout.Move(fleet.Trying, tx.Now, "")
			f.Crashes, f.Reason, same = nil, "", false
		}
		problems = append(problems, document.Source.Errors(putFleet(tx, f))...)
		f, _ = tx.Fleets.Get(f.ID)
		results = append(results, Applied{record.Fleet, document.Name, Outcome(existed, same), append(dropped, fleetWarnings(tx, f)...)})
	}
	for f := range tx.Fleets.All() {
		source, changed := gameSources[f.Spec.Game]
		if f.Project != project || declared[f.Name] || !changed {
			continue
		}
		f.Pinned = false
		problems = append(problems, blameGame(source, "fleet "+f.Name, putFleet(tx, f))...)
	}
	// A refused fleet would be reported again, as missing, by whatever leads to it.
	if len(problems) == 0 {
		var routed []Applied
		routed, problems = applyRouting(tx, project, set)
		results = append(results, routed...)
	}
	worldResults, worldProblems := applyWorlds(tx, project, set.Worlds, gameSources)
	return append(results, worldResults...), append(problems, worldProblems...).Err()
}

// blameGame reports at a changed game's document why user, which the manifest does not declare, could not run it.
func blameGame(source manifest.Source, user string, problems fault.Problems) (located manifest.Errors) {
	for _, problem := range problems {
		message := fmt.Sprintf("%s could not run this game: %s: %s", user, problem.Field, problem.Message)
		located = append(located, source.Errors(fault.Problems{{Field: "name", Message: message}})...)
	}
	return located
}

func applyWorlds(tx state.Tx, project string, documents []manifest.Document[world.Spec], gameSources map[string]manifest.Source) (results []Applied, problems manifest.Errors) {
	declared := map[string]bool{}
	for _, document := range documents {
		declared[document.Name] = true
		w, existed := tx.WorldsByName.First(state.Pair{project, document.Name})
		if !existed {
			w = tending.New(tx, project, document.Name)
		}
		same := reflect.DeepEqual(w.Spec, document.Spec)
		w.Spec = document.Spec
		problems = append(problems, document.Source.Errors(tending.Put(tx, w))...)
		w, _ = tx.Worlds.Get(w.ID)
		results = append(results, Applied{record.World, document.Name, Outcome(existed, same), worldWarnings(tx, w)})
	}
	for w := range tx.Worlds.Where(func(w *world.World) bool {
		return w.Project == project && !declared[w.Name] && w.Departure == nil && !w.Ended()
	}) {
		if source, changed := gameSources[w.Spec.Game]; changed {
			problems = append(problems, blameGame(source, "world "+w.Name, tending.Put(tx, w))...)
		}
	}
	return results, problems
}

func worldWarnings(tx state.Tx, w world.World) (warnings []string) {
	if w.Node == "" && tx.Nodes.Len() > 0 && (w.Spec.Node != "" || w.Spec.Region != "") {
		warnings = append(warnings, "it is "+w.Status.Reason)
	}
	if !w.Game.Uses(game.VarBind) {
		warnings = append(warnings, "game "+w.Spec.Game+" does not use {{bind}}; unless it listens on 127.0.0.1 alone, players can get past the gateway")
	}
	return warnings
}

func fleetWarnings(tx state.Tx, f fleet.Fleet) (warnings []string) {
	for _, name := range words.Keys(f.Spec.Options) {
		if f.Game.Ready.SDK == game.NoSDK && !slices.Contains(f.LaunchOptions, name) {
			warnings = append(warnings, fmt.Sprintf("option %s has no effect: game %s has no SDK and does not use {{option.%[1]s}}", name, f.Spec.Game))
		}
	}
	if !f.Spec.Anywhere && tx.Nodes.Len() > 0 && !slices.ContainsFunc(machinesOf(tx.State, f), func(node *fleet.Node) bool { return node.Offer.Runs(f.Game) }) {
		warnings = append(warnings, "no node can run game "+f.Spec.Game+": one with an image needs a Kubernetes node, and one without needs another")
	}
	regions, scaling := f.Spec.Regions, f.Spec.Scaling
	if len(regions) == 0 {
		regions = words.Keys(scaling.Regions)
	}
	for _, region := range regions {
		if !f.Spec.Anywhere && tx.Nodes.Len() > 0 && tx.NodesByRegion.Count(region) == 0 {
			warnings = append(warnings, "no node is in region "+region)
		}
		if most := scaling.Regions[region].Max * scaling.BlockSize(); most > f.Spec.Max {
			warnings = append(warnings, fmt.Sprintf("region %s cannot reach %d servers: the fleet's max is %d", region, most, f.Spec.Max))
		}
	}
	return warnings
}
