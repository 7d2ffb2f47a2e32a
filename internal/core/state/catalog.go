package state

import (
	"time"

	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/notice"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
)

// catalogTables is the part of State that holds what a project sets up around its fleets and matchmakers.
type catalogTables struct {
	Aliases   *Table[routing.Alias]
	Queues    *Table[routing.Queue]
	RuleSets  *Table[ticket.RuleSet]
	Locations *Table[fleet.Location]
	Computes  *Table[fleet.Compute]
	Notices   *Table[notice.Notice]
	Builds    *Table[build.Build]

	// These are keyed by project and name; a location by project and region.
	AliasesByName   *Index[Pair, routing.Alias]
	QueuesByName    *Index[Pair, routing.Queue]
	RuleSetsByName  *Index[Pair, ticket.RuleSet]
	LocationsByName *Index[Pair, fleet.Location]
	// ComputesByName is keyed by fleet id and name, and Processes by compute id and what the process calls itself.
	ComputesByName  *Index[Pair, fleet.Compute]
	ComputesByFleet *Index[string, fleet.Compute]
	Processes       *Index[Pair, fleet.Server]
	// Unmanaged holds the same servers as Processes, under true.
	Unmanaged *Index[bool, fleet.Server]
	// Sockets counts connections, under the keys of Processes. It is neither stored nor undone.
	Sockets map[Pair]int
}

func (s *State) indexCatalog() {
	s.Aliases, s.Queues, s.RuleSets = newTable[routing.Alias](&s.journal), newTable[routing.Queue](&s.journal), newTable[ticket.RuleSet](&s.journal)
	s.Locations, s.Computes, s.Notices = newTable[fleet.Location](&s.journal), newTable[fleet.Compute](&s.journal), newTable[notice.Notice](&s.journal)
	s.Builds = newTable[build.Build](&s.journal)

	s.AliasesByName = newIndex(s.Aliases, func(a *routing.Alias) (Pair, bool) { return Pair{a.Project, a.Name}, true })
	s.QueuesByName = newIndex(s.Queues, func(q *routing.Queue) (Pair, bool) { return Pair{q.Project, q.Name}, true })
	s.RuleSetsByName = newIndex(s.RuleSets, func(r *ticket.RuleSet) (Pair, bool) { return Pair{r.Project, r.Name}, true })
	s.LocationsByName = newIndex(s.Locations, func(l *fleet.Location) (Pair, bool) { return Pair{l.Project, fleet.RegionName(l.Name)}, true })
	s.ComputesByName = newIndex(s.Computes, func(c *fleet.Compute) (Pair, bool) { return Pair{c.FleetID, c.Name}, true })
	s.ComputesByFleet = newIndex(s.Computes, func(c *fleet.Compute) (string, bool) { return c.FleetID, true })
	s.Processes = newIndex(s.Servers, func(v *fleet.Server) (Pair, bool) {
		if v.Process == nil {
			return Pair{}, false
		}
		return Pair{v.Node, v.Process.ID}, !v.Ended()
	})
	s.Unmanaged = newIndex(s.Servers, func(v *fleet.Server) (bool, bool) { return true, v.Process != nil && !v.Ended() })
	s.Sockets = map[Pair]int{}
}

// Machine returns the node or the compute with the given id. It is the zero node if there is neither.
func (s *State) Machine(id string) fleet.Node {
	if c, ok := s.Computes.Get(id); ok {
		return c.AsNode()
	}
	node, _ := s.Nodes.Get(id)
	return node
}

// Entry is a named resource of a project, whatever its kind.
type Entry struct {
	Kind      record.Kind
	ID, Name  string
	CreatedAt time.Time
	Labels    record.Labels
	Record    record.Record
}

// EntryOf describes a fleet, matchmaker, alias, queue, rule set, location, compute or build.
func EntryOf(r record.Record) Entry {
	meta := r.Meta()
	entry := Entry{Kind: meta.Kind, ID: meta.ID, CreatedAt: meta.CreatedAt, Record: r}
	switch r := r.(type) {
	case fleet.Fleet:
		entry.Name, entry.Labels = r.Name, r.Spec.Labels
	case ticket.Matchmaker:
		entry.Name, entry.Labels = r.Name, r.Spec.Labels
	case routing.Alias:
		entry.Name, entry.Labels = r.Name, r.Spec.Labels
	case routing.Queue:
		entry.Name, entry.Labels = r.Name, r.Spec.Labels
	case ticket.RuleSet:
		entry.Name, entry.Labels = r.Name, r.Labels
	case fleet.Location:
		entry.Name, entry.Labels = r.Name, r.Labels
	case build.Build:
		entry.Name, entry.Labels = r.Name, r.Labels
	case fleet.Compute:
		entry.Name = r.Name
	}
	return entry
}

// Catalog lists all of a project's records that EntryOf describes, by kind and then oldest first.
func (s *State) Catalog(project string) (entries []Entry) {
	entries = appendEntries(entries, s.Fleets, project)
	entries = appendEntries(entries, s.Matchmakers, project)
	entries = appendEntries(entries, s.Aliases, project)
	entries = appendEntries(entries, s.Queues, project)
	entries = appendEntries(entries, s.RuleSets, project)
	entries = appendEntries(entries, s.Locations, project)
	entries = appendEntries(entries, s.Builds, project)
	return appendEntries(entries, s.Computes, project)
}

func appendEntries[T record.Record](entries []Entry, table *Table[T], project string) []Entry {
	for _, r := range table.OfProject(project) {
		entries = append(entries, EntryOf(r))
	}
	return entries
}

// Lookup returns a project's record by its name, which is what index holds it under, or by its id.
func Lookup[T record.Record](index *Index[Pair, T], project, name string) (found T, ok bool) {
	if r, ok := index.First(Pair{project, name}); ok {
		return r, true
	}
	if r, ok := index.table.Get(name); ok && r.Meta().Project == project {
		return r, true
	}
	return found, false
}

// Named is Lookup with an error that suggests a name.
func Named[T record.Record](index *Index[Pair, T], project, name string) (T, error) {
	found, ok := Lookup(index, project, name)
	if ok {
		return found, nil
	}
	var names []string
	for _, entry := range appendEntries(nil, index.table, project) {
		names = append(names, entry.Name)
	}
	return found, fault.NotFound.Errorf("no %s is called %s; %s", found.Meta().Kind, words.Quote(name), words.Hint(name, names))
}
