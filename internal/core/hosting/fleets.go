package hosting

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
)

// FindFleet returns a project's fleet by its name or id.
func FindFleet(s *state.State, project, name string) (fleet.Fleet, error) {
	return state.Named(s.FleetsByName, project, name)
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
