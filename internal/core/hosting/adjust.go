package hosting

import (
	"fmt"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
)

// Scale sets those of a fleet's warm count and limit that are given.
func Scale(tx state.Tx, project, name string, warm, limit *int32) (warnings []string, err error) {
	f, err := FindFleet(tx.State, project, name)
	if err != nil {
		return nil, err
	}
	if warm == nil && limit == nil {
		return nil, fault.Invalid.Errorf("the request changes nothing; give warm, max or both")
	}
	if limit != nil {
		f.Spec.Max = int(*limit)
	}
	if warm != nil && int(*warm) != f.Spec.Warm {
		f.Spec.Warm = int(*warm)
		for _, region := range words.Keys(f.Spec.Scaling.Regions) {
			if f.Spec.Scaling.IdlePercent == nil || f.Spec.Scaling.Regions[region].Paused {
				warnings = append(warnings, fmt.Sprintf("warm has no effect in region %s, whose size is set by scaling.regions", region))
			}
		}
	}
	return warnings, PutFleet(tx, f)
}

// Promote promotes a game's log template, and passes the game on to its fleets and worlds. A preset becomes a game of the project.
func Promote(tx state.Tx, project, name string) (warnings []string, err error) {
	spec, err := tx.FindGame(project, name)
	switch {
	case err != nil || spec.Players.Promoted:
		return nil, err
	case spec.Players.Empty():
		return nil, fault.Invalid.Errorf("game %s has no log template to promote; give it players.rules", name)
	}
	g, exists := tx.Games.Get(game.ID(project, name))
	if !exists {
		g = game.Game{Header: tx.Header(game.ID(project, name), project), Name: name, Spec: spec}
	}
	g.Spec.Players.Promoted = true
	tx.Games.Put(g)

	var problems fault.Problems
	for f := range tx.Fleets.Where(func(f *fleet.Fleet) bool { return f.Project == project && f.Spec.Game == name }) {
		if f.Pinned {
			warnings = append(warnings, fmt.Sprintf("fleet %s was rolled back, and keeps its version until it is applied again", f.Name))
		} else {
			problems = append(problems, putFleet(tx, f)...)
		}
	}
	for w := range tx.Worlds.Where(func(w *world.World) bool {
		return w.Project == project && w.Spec.Game == name && w.Departure == nil && !w.Ended()
	}) {
		problems = append(problems, tending.Put(tx, w)...)
	}
	return warnings, problems.Err()
}
