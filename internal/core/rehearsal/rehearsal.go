// Package rehearsal finds out what applying manifests would do, by doing it and undoing it.
package rehearsal

import (
	"github.com/berth/berth/internal/core/difference"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/world"
)

// Plan is what an apply would do.
type Plan struct {
	// Results has one for each document, and then one with the outcome "affected" for each other user of a changed game.
	Results []Result
	// Claims are the ports that would have to be free.
	Claims []tending.Claim
}

// Result is what an apply would do to one resource.
type Result struct {
	hosting.Applied
	Changes []difference.Change
	Effects []string
}

// Apply returns what matchmaking.Apply would do, or its refusal. It leaves the state as it was.
func Apply(tx state.Tx, project string, set manifest.Set) (Plan, error) {
	defer restore(tx, tx.Mark(), tx.Unsettled())
	// What earlier operations have left to do is no effect of this one.
	hosting.Settle(tx)
	mark := tx.Mark()
	applied, err := matchmaking.Apply(tx, project, set)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Claims: tending.Claims(tx, tx.Changes()[mark:])}
	written := netChanges(tx.Changes()[mark:])
	hosting.Settle(tx)
	effects := effectsOf(tx, netChanges(tx.Changes()[mark:]))

	byName, declared := map[state.Pair]state.Change{}, map[state.Pair]bool{}
	for _, a := range applied {
		declared[state.Pair{string(a.Kind), a.Name}] = true
	}
	for _, change := range written {
		kind, name := change.Record().Meta().Kind, declarationOf(change.New).name
		key := state.Pair{string(kind), name}
		if byName[key] = change; !declared[key] && (kind == record.Fleet || kind == record.World) {
			applied = append(applied, hosting.Applied{Kind: kind, Name: name, Outcome: "affected"})
		}
	}
	for _, a := range applied {
		key := state.Pair{string(a.Kind), a.Name}
		before, after := declarationOf(byName[key].Old), declarationOf(byName[key].New)
		result := Result{Applied: a, Changes: difference.Between(before.spec, after.spec), Effects: effects[key]}
		// A copy changes without its game after an undone rollout, and with the preset of a newer Berth.
		if _, shown := byName[state.Pair{string(record.Game), after.gameName}]; !shown && before.gameName == after.gameName {
			for _, change := range difference.Between(before.game, after.game) {
				change.Field = "game." + change.Field
				result.Changes = append(result.Changes, change)
			}
		}
		plan.Results = append(plan.Results, result)
	}
	return plan, nil
}

// restore also puts back what the journal does not hold.
func restore(tx state.Tx, mark int, unsettled []string) {
	tx.Undo(mark)
	tx.MarkSettled()
	for _, id := range unsettled {
		tx.Unsettle(id)
	}
}

// netChanges has one change for each record, from its first form to its last.
func netChanges(journal []state.Change) (changes []state.Change) {
	places := map[state.Pair]int{}
	for _, change := range journal {
		meta := change.Record().Meta()
		key := state.Pair{string(meta.Kind), meta.ID}
		if place, seen := places[key]; seen {
			changes[place].New = change.New
		} else {
			places[key], changes = len(changes), append(changes, change)
		}
	}
	return changes
}

// declaration is what a manifest decides of a record. It is empty for a kind that no manifest declares.
type declaration struct {
	name string
	spec any
	// game is the copy that a fleet or a world has of the game called gameName.
	gameName string
	game     game.Spec
}

func declarationOf(r record.Record) declaration {
	switch r := r.(type) {
	case game.Game:
		return declaration{name: r.Name, spec: r.Spec}
	case fleet.Fleet:
		if r.Spec.Anywhere {
			return declaration{name: r.Name, spec: r.Spec}
		}
		return declaration{r.Name, r.Spec, r.Spec.Game, r.Game}
	case world.World:
		return declaration{r.Name, r.Spec, r.Spec.Game, r.Game}
	case routing.Alias:
		return declaration{name: r.Name, spec: r.Spec}
	case routing.Queue:
		return declaration{name: r.Name, spec: r.Spec}
	case ticket.Matchmaker:
		return declaration{name: r.Name, spec: r.Spec}
	default:
		return declaration{}
	}
}
