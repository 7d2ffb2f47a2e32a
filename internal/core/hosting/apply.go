// Package hosting makes control's decisions about fleets, servers, placements, sessions and seats.
//
// Each exported function is one operation on a state.Tx. If it returns an error, the caller undoes
// its writes. After any group of operations the caller runs Settle, and commits all of it together.
package hosting

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
)

// Applied says what Apply did with one document: "created", "updated" or "unchanged".
type Applied struct {
	Kind    record.Kind
	Name    string
	Outcome string
	// Warnings are about what is allowed, but often a mistake.
	Warnings []string
}

func outcome(existed, same bool) string {
	switch {
	case !existed:
		return "created"
	case same:
		return "unchanged"
	default:
		return "updated"
	}
}

// Apply creates or replaces the games, fleets and worlds of set. Idle servers that no longer fit their
// fleet are replaced; running sessions finish as they are.
func Apply(tx state.Tx, project string, set manifest.Set) ([]Applied, error) {
	var results []Applied
	gameSources := map[string]manifest.Source{}
	for _, document := range set.Games {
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
		results = append(results, Applied{record.Game, g.Name, outcome(existed, same), g.Spec.Warnings()})
	}

	var problems manifest.Errors
	declared := map[string]bool{}
	for _, document := range set.Fleets {
		declared[document.Name] = true
		f, existed := tx.FleetsByName.First(state.Pair{project, document.Name})
		if !existed {
			f = fleet.Fleet{Header: tx.Header(tx.NewID("fleet"), project), Name: document.Name}
		}
		same := reflect.DeepEqual(f.Spec, document.Spec)
		f.Spec = document.Spec
		problems = append(problems, document.Source.Errors(putFleet(tx, f))...)
		f, _ = tx.Fleets.Get(f.ID)
		results = append(results, Applied{record.Fleet, document.Name, outcome(existed, same), fleetWarnings(tx, f)})
	}
	for f := range tx.Fleets.All() {
		source, changed := gameSources[f.Spec.Game]
		if f.Project != project || declared[f.Name] || !changed {
			continue
		}
		problems = append(problems, blameGame(source, "fleet "+f.Name, putFleet(tx, f))...)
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
		results = append(results, Applied{record.World, document.Name, outcome(existed, same), worldWarnings(tx, w)})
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
	for _, region := range f.Spec.Regions {
		if tx.Nodes.Len() > 0 && tx.NodesByRegion.Count(region) == 0 {
			warnings = append(warnings, "no node is in region "+region)
		}
	}
	return warnings
}

// putFleet stores f together with the present form of its game.
func putFleet(tx state.Tx, f fleet.Fleet) fault.Problems {
	spec, err := tx.FindGame(f.Project, f.Spec.Game)
	if err != nil {
		return fault.Problems{{Field: "game", Message: err.Error()}}
	}
	if problems := f.Spec.ValidateWith(spec); len(problems) > 0 {
		return problems
	}
	f = f.WithGame(spec)
	if stored, _ := tx.Fleets.Get(f.ID); reflect.DeepEqual(stored, f) {
		return nil
	}
	tx.Fleets.Put(f)
	tx.Unsettle(f.ID)
	recheckQueue(tx, f)
	excess := tx.ServersByFleet.Count(f.ID) - f.Spec.Max
	for _, server := range slices.Backward(slices.Collect(tx.ServersByFleet.All(f.ID))) {
		if server.State == fleet.Stopping || server.Idle() && retireIfUnwanted(tx, server) {
			excess--
		}
	}
	for _, server := range slices.Backward(slices.Collect(tx.ServersByFleet.All(f.ID))) {
		if excess > 0 && server.Idle() {
			stopServer(tx, server.ID, fleet.StopScaleDown, fmt.Sprintf("the fleet's max is now %d", f.Spec.Max))
			excess--
		}
	}
	return nil
}

// recheckQueue fails the waiting placements that the changed fleet would refuse.
func recheckQueue(tx state.Tx, f fleet.Fleet) {
	for p := range tx.Queue.All(f.ID) {
		if err := checkSettings(f, p.Player, p.Settings); err != nil {
			giveUp(tx, p, session.Unplaceable, "the fleet has changed: "+err.Error())
		} else if len(p.Regions) > 0 && !slices.ContainsFunc(p.Regions, f.Serves) {
			giveUp(tx, p, session.Unplaceable, "the fleet no longer runs in the region that was asked for")
		}
	}
}

// FindFleet returns a project's fleet by its name or id.
func FindFleet(s *state.State, project, name string) (fleet.Fleet, error) {
	if f, ok := s.FleetsByName.First(state.Pair{project, name}); ok {
		return f, nil
	}
	if f, ok := s.Fleets.Get(name); ok && f.Project == project {
		return f, nil
	}
	var names []string
	for f := range s.Fleets.All() {
		if f.Project == project {
			names = append(names, f.Name)
		}
	}
	return fleet.Fleet{}, fault.NotFound.Errorf("no fleet is called %s; %s", words.Quote(name), words.Hint(name, names))
}

// DeleteFleet stops a fleet's servers and fails its placements. Without force it refuses while a session runs.
func DeleteFleet(tx state.Tx, project, name string, force bool) error {
	f, err := FindFleet(tx.State, project, name)
	if err != nil {
		return err
	}
	const reason = "the fleet was deleted"
	for p := range tx.Placements.All() {
		if p.FleetID == f.ID && !p.Ended() {
			giveUp(tx, p, session.Unplaceable, reason)
		}
	}
	for server := range tx.ServersByFleet.All(f.ID) {
		if server.Session != "" && !force {
			return fault.InUse.Errorf("fleet %s has running sessions; wait for them, or force the deletion to end them", f.Name)
		}
		stopServer(tx, server.ID, fleet.StopRequested, reason)
	}
	tx.Fleets.Delete(f.ID)
	return nil
}

// DeleteGame refuses while a fleet or a world uses the game.
func DeleteGame(tx state.Tx, project, name string) error {
	if _, ok := tx.Games.Get(game.ID(project, name)); !ok {
		return fault.NotFound.Errorf("no game is called %s; a preset cannot be deleted", words.Quote(name))
	}
	for f := range tx.Fleets.All() {
		if f.Project == project && f.Spec.Game == name {
			return fault.InUse.Errorf("game %s is used by fleet %s", name, f.Name)
		}
	}
	for w := range tx.Worlds.Where(func(w *world.World) bool { return w.Project == project && w.Spec.Game == name && !w.Ended() }) {
		return fault.InUse.Errorf("game %s is used by world %s", name, w.Name)
	}
	tx.Games.Delete(game.ID(project, name))
	return nil
}
