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
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/ticket"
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

// Outcome words what Apply did with a document.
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

// PutFleet creates or replaces a fleet that no manifest has declared.
func PutFleet(tx state.Tx, f fleet.Fleet) error {
	if err := f.Spec.Validate().Err(); err != nil {
		return err
	}
	return putFleet(tx, f).Err()
}

// gameOf returns the present form of a fleet's game, with the fleet's own command if it has one.
func gameOf(s *state.State, f fleet.Fleet) (spec game.Spec, problems fault.Problems) {
	if stored, ok := s.Fleets.Get(f.ID); ok && stored.Spec.Anywhere != f.Spec.Anywhere {
		problems.Addf("anywhere", "cannot be changed; make another fleet")
	}
	if f.Spec.Anywhere {
		return anywhereGame, problems
	}
	spec, err := s.FindGame(f.Project, f.Spec.Game)
	if f.Pinned {
		spec, err = f.Game, nil
	}
	if problems.Check("game", err); err == nil && (f.Pinned || len(f.Spec.Command) > 0) {
		if len(f.Spec.Command) > 0 {
			spec.Command = f.Spec.Command
		}
		problems = append(problems, spec.Validate()...)
	}
	return spec, problems
}

// putFleet stores f together with the present form of its game.
func putFleet(tx state.Tx, f fleet.Fleet) fault.Problems {
	spec, problems := gameOf(tx.State, f)
	if len(problems) > 0 {
		return problems
	}
	if problems := f.Spec.ValidateWith(spec); len(problems) > 0 {
		return problems
	}
	f = f.WithGame(spec)
	stored, existed := tx.Fleets.Get(f.ID)
	if reflect.DeepEqual(stored, f) {
		return nil
	}
	if existed && stored.Revision != f.Revision && !f.Spec.Anywhere {
		f.Rollout = beginRollout(tx, stored, f)
	}
	tx.Fleets.Put(f)
	tx.Unsettle(f.ID)
	recheckQueue(tx, f)
	for c := range tx.ComputesByFleet.All(f.ID) {
		if !f.Serves(c.Region) {
			DeregisterCompute(tx, c)
		}
	}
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
	for p := range tx.Unserved.All(f.ID) {
		if err := checkSettings(f, p.Player, p.Settings); err != nil {
			giveUp(tx, p, session.Unplaceable, "the fleet has changed: "+err.Error())
		} else if len(p.Regions) > 0 && !slices.ContainsFunc(p.Regions, f.Serves) {
			giveUp(tx, p, session.Unplaceable, "the fleet no longer runs in the region that was asked for")
		}
	}
}

// FindFleet returns a project's fleet by its name or id.
func FindFleet(s *state.State, project, name string) (fleet.Fleet, error) {
	return state.Named(s.FleetsByName, project, name)
}

// DeleteFleet stops a fleet's servers and fails its placements, but for those of queues. Without force it refuses while a session runs.
func DeleteFleet(tx state.Tx, project, name string, force bool) error {
	f, err := FindFleet(tx.State, project, name)
	if err != nil {
		return err
	}
	for m := range tx.Matchmakers.Where(func(m *ticket.Matchmaker) bool {
		return m.Project == project && (m.Spec.Fleet == f.Name || m.Spec.Fleet == f.ID)
	}) {
		return fault.InUse.Errorf("fleet %s is used by matchmaker %s", f.Name, m.Name)
	}
	const reason = "the fleet was deleted"
	for p := range tx.Placements.All() {
		if p.FleetID == f.ID && !p.Ended() && p.Route == nil {
			giveUp(tx, p, session.Unplaceable, reason)
		}
	}
	for server := range tx.ServersByFleet.All(f.ID) {
		if server.Session != "" && server.Placement == "" && !force {
			return fault.InUse.Errorf("fleet %s has running sessions; wait for them, or force the deletion (--force) to end them", f.Name)
		}
		stopServer(tx, server.ID, fleet.StopRequested, reason)
	}
	for c := range tx.ComputesByFleet.All(f.ID) {
		DeregisterCompute(tx, c)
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
