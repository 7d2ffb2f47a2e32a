package hosting

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/berth/berth/internal/core/difference"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
)

func applyRouting(tx state.Tx, project string, set manifest.Set) (results []Applied, problems manifest.Errors) {
	for _, document := range set.Aliases {
		a, existed := tx.AliasesByName.First(state.Pair{project, document.Name})
		if !existed {
			a = routing.Alias{Header: tx.Header(tx.NewID("alias"), project), Name: document.Name}
		}
		applied := Applied{record.Alias, a.Name, Outcome(existed, reflect.DeepEqual(a.Spec, document.Spec)), difference.Dropped(a.Spec, document.Spec)}
		if _, hidden := tx.FleetsByName.First(state.Pair{project, a.Name}); hidden {
			applied.Warnings = append(applied.Warnings, "a fleet has the same name, and goes first")
		}
		a.Spec = document.Spec
		results, problems = append(results, applied), append(problems, document.Source.Errors(PutAlias(tx, a))...)
	}
	if len(problems) > 0 {
		return results, problems
	}
	for _, document := range set.Queues {
		q, existed := tx.QueuesByName.First(state.Pair{project, document.Name})
		if !existed {
			q = routing.Queue{Header: tx.Header(tx.NewID("queue"), project), Name: document.Name}
		}
		results = append(results, Applied{record.Queue, q.Name, Outcome(existed, reflect.DeepEqual(q.Spec, document.Spec)), difference.Dropped(q.Spec, document.Spec)})
		q.Spec = document.Spec
		problems = append(problems, document.Source.Errors(PutQueue(tx, q))...)
	}
	return results, problems
}

// PutAlias creates or replaces an alias. Placements that were made through it stay where they are.
func PutAlias(tx state.Tx, a routing.Alias) fault.Problems {
	stored, _ := tx.Aliases.Get(a.ID)
	problems := a.Spec.Validate()
	if a.Spec.Fleet != "" && a.Spec.Fleet != stored.Spec.Fleet {
		_, err := FindFleet(tx.State, a.Project, a.Spec.Fleet)
		problems.Check("fleet", err)
	}
	if len(problems) == 0 && !reflect.DeepEqual(stored, a) {
		a.UpdatedAt = tx.Now
		tx.Aliases.Put(a)
	}
	return problems
}

// PutQueue creates or replaces a queue. Placements that already wait keep their choices.
func PutQueue(tx state.Tx, q routing.Queue) fault.Problems {
	stored, _ := tx.Queues.Get(q.ID)
	problems := q.Spec.Validate()
	for i, name := range q.Spec.Destinations {
		if !slices.Contains(stored.Spec.Destinations, name) {
			_, _, err := findFleetOrAlias(tx.State, q.Project, name)
			problems.Check(fmt.Sprintf("destinations[%d]", i), err)
		}
	}
	if len(problems) == 0 && !reflect.DeepEqual(stored, q) {
		tx.Queues.Put(q)
	}
	return problems
}

// Resolve returns the fleet that a name or id stands for: its own, or an alias's.
func Resolve(s *state.State, project, name string) (fleet.Fleet, error) {
	f, a, err := findFleetOrAlias(s, project, name)
	if a.ID != "" {
		return ResolveAlias(s, a)
	}
	return f, err
}

// findFleetOrAlias returns one of the two, and prefers the fleet.
func findFleetOrAlias(s *state.State, project, name string) (fleet.Fleet, routing.Alias, error) {
	if f, ok := state.Lookup(s.FleetsByName, project, name); ok {
		return f, routing.Alias{}, nil
	}
	if a, ok := state.Lookup(s.AliasesByName, project, name); ok {
		return fleet.Fleet{}, a, nil
	}
	var names []string
	for _, entry := range s.Catalog(project) {
		if entry.Kind == record.Fleet || entry.Kind == record.Alias {
			names = append(names, entry.Name)
		}
	}
	return fleet.Fleet{}, routing.Alias{}, fault.NotFound.Errorf("no fleet or alias is called %s; %s", words.Quote(name), words.Hint(name, names))
}

// ResolveAlias returns an alias's fleet, or refuses with its message.
func ResolveAlias(s *state.State, a routing.Alias) (fleet.Fleet, error) {
	if a.Spec.Fleet == "" {
		return fleet.Fleet{}, fault.AliasTerminal.Errorf("%s", a.Spec.Message)
	}
	f, err := FindFleet(s, a.Project, a.Spec.Fleet)
	if err != nil {
		return f, fault.NotFound.Errorf("alias %s leads to fleet %s, which was deleted", a.Name, a.Spec.Fleet)
	}
	return f, nil
}

// Destinations returns a queue's fleets in order, without those that are gone or behind a terminal alias.
func Destinations(s *state.State, q routing.Queue) (fleets []fleet.Fleet) {
	for _, name := range q.Spec.Destinations {
		f, err := Resolve(s, q.Project, name)
		if err == nil && !slices.ContainsFunc(fleets, func(other fleet.Fleet) bool { return other.ID == f.ID }) {
			fleets = append(fleets, f)
		}
	}
	return fleets
}

// Sites lists the regions of fleets. A fleet that has none yet stands for any.
func Sites(s *state.State, fleets []fleet.Fleet) (sites []routing.Site) {
	for _, f := range fleets {
		regions := KnownRegions(s, f)
		if len(regions) == 0 {
			regions = []string{anyRegion}
		}
		for _, region := range regions {
			sites = append(sites, routing.Site{FleetID: f.ID, Region: region, Cost: f.Spec.Cost})
		}
	}
	return sites
}
