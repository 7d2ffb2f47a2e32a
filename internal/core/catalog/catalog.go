// Package catalog makes the decisions that are the same for all of a project's named resources: finding,
// tagging and deleting them. It also keeps rule sets and locations. Its functions follow the contract of package hosting.
package catalog

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
)

// Kinds lists the kinds of state.Entry.
var Kinds = []string{
	string(record.Alias), string(record.Build), string(record.Compute), string(record.Fleet), string(record.Location),
	string(record.Matchmaker), string(record.Queue), string(record.RuleSet),
}

// Find returns a project's resource by its name or id.
func Find(s *state.State, project string, kind record.Kind, name string) (state.Entry, error) {
	var found record.Record
	var err error
	switch kind {
	case record.Fleet:
		found, err = state.Named(s.FleetsByName, project, name)
	case record.Matchmaker:
		found, err = state.Named(s.MatchmakersByName, project, name)
	case record.Alias:
		found, err = state.Named(s.AliasesByName, project, name)
	case record.Queue:
		found, err = state.Named(s.QueuesByName, project, name)
	case record.RuleSet:
		found, err = state.Named(s.RuleSetsByName, project, name)
	case record.Location:
		found, err = state.Named(s.LocationsByName, project, fleet.RegionName(name))
	case record.Build:
		found, err = s.FindBuild(project, name)
	case record.Compute:
		found, err = findCompute(s, project, name)
	default:
		return state.Entry{}, fault.Invalid.Errorf("there is no kind %s; %s", words.Quote(string(kind)), words.Hint(string(kind), Kinds))
	}
	return state.EntryOf(found), err
}

// findCompute takes a name only if one fleet alone has it.
func findCompute(s *state.State, project, name string) (fleet.Compute, error) {
	found := slices.DeleteFunc(s.Computes.OfProject(project), func(c fleet.Compute) bool { return c.Name != name && c.ID != name })
	switch len(found) {
	case 0:
		return fleet.Compute{}, fault.NotFound.Errorf("no compute is called %s", words.Quote(name))
	case 1:
		return found[0], nil
	default:
		return fleet.Compute{}, fault.Invalid.Errorf("%d fleets have a compute called %s; give its id", len(found), name)
	}
}

// Tag adds or replaces some tags of a resource and removes others, and returns the resource as it is then.
func Tag(tx state.Tx, entry state.Entry, set map[string]string, remove []string) (state.Entry, error) {
	tags := map[string]string{}
	maps.Copy(tags, entry.Labels.Tags)
	maps.Copy(tags, set)
	maps.DeleteFunc(tags, func(key, _ string) bool { return slices.Contains(remove, key) })
	if entry.Labels.Tags = tags; len(tags) == 0 {
		entry.Labels.Tags = nil
	}
	if err := entry.Labels.Validate().Err(); err != nil {
		return entry, err
	}
	switch r := entry.Record.(type) {
	case fleet.Fleet:
		r.Spec.Labels = entry.Labels
		return put(tx.Fleets, r), nil
	case ticket.Matchmaker:
		r.Spec.Labels = entry.Labels
		return put(tx.Matchmakers, r), nil
	case routing.Alias:
		r.Spec.Labels = entry.Labels
		return put(tx.Aliases, r), nil
	case routing.Queue:
		r.Spec.Labels = entry.Labels
		return put(tx.Queues, r), nil
	case ticket.RuleSet:
		r.Labels = entry.Labels
		return put(tx.RuleSets, r), nil
	case build.Build:
		r.Labels = entry.Labels
		return put(tx.Builds, r), nil
	case fleet.Location:
		r.Labels = entry.Labels
		return put(tx.Locations, r), nil
	default:
		return entry, fault.Unsupported.Errorf("a %s has no tags", entry.Kind)
	}
}

func put[T record.Record](table *state.Table[T], r T) state.Entry {
	table.Put(r)
	return state.EntryOf(r)
}

// Delete removes a resource. If another needs it, it refuses after the fact, and relies on the caller's undo.
// An alias or a queue may outlive its fleet.
func Delete(tx state.Tx, entry state.Entry) error {
	project := entry.Record.Meta().Project
	switch r := entry.Record.(type) {
	case fleet.Fleet:
		return hosting.DeleteFleet(tx, project, r.ID, false)
	case ticket.Matchmaker:
		return matchmaking.Delete(tx, project, r.ID)
	case build.Build:
		return hosting.DeleteBuild(tx, r)
	case fleet.Compute:
		hosting.DeregisterCompute(tx, r)
	case routing.Alias:
		tx.Aliases.Delete(r.ID)
	case routing.Queue:
		hosting.DeleteQueue(tx, r)
	case ticket.RuleSet:
		tx.RuleSets.Delete(r.ID)
	case fleet.Location:
		tx.Locations.Delete(r.ID)
	}
	for _, other := range tx.Catalog(project) {
		if needs(other.Record, entry) {
			return fault.InUse.Errorf("%s %s is used by %s %s", entry.Kind, entry.Name, other.Kind, other.Name)
		}
	}
	return nil
}

func needs(user record.Record, entry state.Entry) bool {
	isEntry := func(kind record.Kind, name string) bool {
		return entry.Kind == kind && (name == entry.Name || name == entry.ID)
	}
	switch user := user.(type) {
	case ticket.Matchmaker:
		return isEntry(record.Queue, user.Spec.Queue) || isEntry(record.RuleSet, user.RuleSet)
	case fleet.Fleet:
		return entry.Kind == record.Location && slices.Contains(user.Spec.Regions, fleet.RegionName(entry.Name))
	default:
		return false
	}
}

// CreateRuleSet stores a rule set under a free name. The caller has made sure that text is valid.
func CreateRuleSet(tx state.Tx, project, name, text string, labels record.Labels) (ticket.RuleSet, error) {
	if _, taken := tx.RuleSetsByName.First(state.Pair{project, name}); taken {
		return ticket.RuleSet{}, fault.NameTaken.Errorf("rule set %s exists, and a rule set never changes; choose another name", name)
	}
	r := ticket.RuleSet{Header: tx.Header(tx.NewID("rules"), project), Name: name, Text: text, Labels: labels}
	tx.RuleSets.Put(r)
	return r, labels.Validate().Err()
}

// CreateLocation declares a region.
func CreateLocation(tx state.Tx, project, name string, labels record.Labels) (fleet.Location, error) {
	if _, taken := tx.LocationsByName.First(state.Pair{project, fleet.RegionName(name)}); taken {
		return fleet.Location{}, fault.NameTaken.Errorf("location %s exists", name)
	}
	l := fleet.Location{Header: tx.Header(tx.NewID("loc"), project), Name: name, Labels: labels}
	tx.Locations.Put(l)
	problems := labels.Validate()
	problems.Check("name", words.CheckName("the location", name))
	return l, problems.Err()
}
