// Package state holds control's live records in memory, with their indexes and an undo journal.
package state

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
)

// Pair is an index key of two parts.
type Pair [2]string

// Link is what control knows of an agent's connection. It is neither stored nor undone.
type Link struct {
	// ID differs for each connection, so that an old one cannot speak after a new one. Zero means none.
	ID       uint64
	Instance string
	HeardAt  time.Time
	Closing  bool
	// Strays are servers that run on the node although control has ended them, each with the stop that was asked for, if any.
	Strays map[string]*fleet.Stop
}

// State is every live record. It has no lock: any number of goroutines may read it while none writes.
type State struct {
	Projects   *Table[access.Project]
	Tokens     *Table[access.Token]
	Audit      *Table[access.AuditEntry]
	Nodes      *Table[fleet.Node]
	Games      *Table[game.Game]
	Fleets     *Table[fleet.Fleet]
	Servers    *Table[fleet.Server]
	Placements *Table[session.Placement]
	Sessions   *Table[session.Session]
	Seats      *Table[session.Seat]

	TokensByHash    *Index[string, access.Token]
	TokensByProject *Index[string, access.Token]
	NodesByRegion   *Index[string, fleet.Node]
	// AllNodes has one group, which spares each round of settling a sort.
	AllNodes *Index[struct{}, fleet.Node]
	// FleetsByName is keyed by project and name.
	FleetsByName   *Index[Pair, fleet.Fleet]
	ServersByFleet *Index[string, fleet.Server]
	ServersByNode  *Index[string, fleet.Server]
	// Occupied holds the servers with a session, by node.
	Occupied *Index[string, fleet.Server]
	// ServersByRegion and Leaving, which holds the stopping ones, are keyed by fleet id and region.
	ServersByRegion, Leaving *Index[Pair, fleet.Server]
	// Spares are starting or ready, and no placement waits for them. The key is fleet id and region.
	Spares *Index[Pair, fleet.Server]
	// Takeable holds the spares again, by what a placement needs to know of them.
	Takeable *Index[Shelf, fleet.Server]
	// Abandoned holds the servers that stop because of a player's placement, by fleet id and player.
	Abandoned *Index[Pair, fleet.Server]
	// Unserved holds the placements that have no session yet, by fleet id. Those that go through a queue are under Routed.
	Unserved        *Index[string, session.Placement]
	PlacementsByKey *Index[string, session.Placement]
	// PlacementsByPlayer and SessionsByPlayer are keyed by fleet id and the player who asked.
	PlacementsByPlayer *Index[Pair, session.Placement]
	SessionsByPlayer   *Index[Pair, session.Session]
	// ActiveSessions is keyed by fleet id.
	ActiveSessions *Index[string, session.Session]
	// TimedSessions and ReservedSeats hold the records that have a deadline, by node.
	TimedSessions *Index[string, session.Session]
	ReservedSeats *Index[string, session.Seat]
	// TakenSeats holds the reserved and active seats, by session.
	TakenSeats *Index[string, session.Seat]
	SeatsByKey *Index[string, session.Seat]
	// SeatsByPlayer holds the same seats as TakenSeats, by project and player.
	SeatsByPlayer *Index[Pair, session.Seat]

	worldTables
	matchTables
	catalogTables

	// Links is keyed by node.
	Links map[string]Link
	// TickedAt is when control last looked at its deadlines. Like Links, it is neither stored nor undone.
	TickedAt time.Time

	portsInUse map[string]int
	unsettled  map[string]bool
	journal    []Change
}

// Shelf is a group of spare servers that can stand in for each other.
type Shelf struct {
	FleetID, Node, Revision, Variant string
	State                            fleet.ServerState
}

// New returns a state that holds records.
func New(records []record.Record) (*State, error) {
	s := &State{Links: map[string]Link{}, portsInUse: map[string]int{}, unsettled: map[string]bool{}}
	s.Projects = newTable[access.Project](&s.journal)
	s.Tokens = newTable[access.Token](&s.journal)
	s.Audit = newTable[access.AuditEntry](&s.journal)
	s.Nodes = newTable[fleet.Node](&s.journal)
	s.Games = newTable[game.Game](&s.journal)
	s.Fleets = newTable[fleet.Fleet](&s.journal)
	s.Servers = newTable[fleet.Server](&s.journal)
	s.Placements = newTable[session.Placement](&s.journal)
	s.Sessions = newTable[session.Session](&s.journal)
	s.Seats = newTable[session.Seat](&s.journal)
	s.worldTables = newWorldTables(&s.journal)
	s.indexTokens()
	s.indexServers()
	s.indexSessions()
	s.indexMatches()
	s.indexCatalog()
	tables := map[record.Kind]anyTable{
		record.Project: s.Projects, record.Token: s.Tokens, record.Node: s.Nodes,
		record.Game: s.Games, record.Fleet: s.Fleets, record.Server: s.Servers,
		record.Placement: s.Placements, record.Session: s.Sessions, record.Seat: s.Seats,
		record.Matchmaker: s.Matchmakers, record.Ticket: s.Tickets, record.Match: s.Matches,
		record.Alias: s.Aliases, record.Queue: s.Queues, record.RuleSet: s.RuleSets,
		record.Location: s.Locations, record.Compute: s.Computes, record.Notice: s.Notices, record.Build: s.Builds,
		record.World: s.Worlds, record.Backup: s.Backups, record.Connection: s.Connections,
		record.PlayerSession: s.PlayerSessions, record.Span: s.Spans, record.Activity: s.Activities,
	}
	for _, r := range records {
		meta := r.Meta()
		table, ok := tables[meta.Kind]
		if !ok {
			return nil, fmt.Errorf("record %s has the unknown kind %q", meta.ID, meta.Kind)
		}
		table.set(meta.ID, r)
	}
	return s, nil
}

func (s *State) indexTokens() {
	s.TokensByHash = newIndex(s.Tokens, func(t *access.Token) (string, bool) { return t.Hash, true })
	s.TokensByProject = newIndex(s.Tokens, func(t *access.Token) (string, bool) {
		return t.Project, t.State == access.TokenActive
	})
}

func (s *State) indexServers() {
	isSpare := func(v *fleet.Server) bool {
		return (v.State == fleet.Starting || v.State == fleet.Ready) && v.Placement == ""
	}
	s.NodesByRegion = newIndex(s.Nodes, func(n *fleet.Node) (string, bool) { return n.Offer.Region, true })
	s.AllNodes = newIndex(s.Nodes, func(*fleet.Node) (struct{}, bool) { return struct{}{}, true })
	s.FleetsByName = newIndex(s.Fleets, func(f *fleet.Fleet) (Pair, bool) { return Pair{f.Project, f.Name}, true })
	s.ServersByFleet = newIndex(s.Servers, func(v *fleet.Server) (string, bool) { return v.FleetID, !v.Ended() })
	s.ServersByNode = newIndex(s.Servers, func(v *fleet.Server) (string, bool) { return v.Node, !v.Ended() })
	s.Occupied = newIndex(s.Servers, func(v *fleet.Server) (string, bool) { return v.Node, v.Session != "" && !v.Ended() })
	s.ServersByRegion = newIndex(s.Servers, func(v *fleet.Server) (Pair, bool) { return Pair{v.FleetID, v.Region}, !v.Ended() })
	s.Leaving = newIndex(s.Servers, func(v *fleet.Server) (Pair, bool) { return Pair{v.FleetID, v.Region}, v.State == fleet.Stopping })
	s.Spares = newIndex(s.Servers, func(v *fleet.Server) (Pair, bool) { return Pair{v.FleetID, v.Region}, isSpare(v) })
	s.Abandoned = newIndex(s.Servers, func(v *fleet.Server) (Pair, bool) {
		return Pair{v.FleetID, v.Player}, v.Player != "" && v.State == fleet.Stopping
	})
	s.Takeable = newIndex(s.Servers, func(v *fleet.Server) (Shelf, bool) {
		return Shelf{FleetID: v.FleetID, Node: v.Node, Revision: v.Revision, Variant: v.Variant, State: v.State}, isSpare(v)
	})
	s.Servers.watchers = append(s.Servers.watchers, func(before, after *fleet.Server) {
		if before != nil && !before.Ended() {
			s.portsInUse[before.Node] -= before.PortCount
		}
		if after != nil && !after.Ended() {
			s.portsInUse[after.Node] += after.PortCount
		}
		if after != nil {
			s.Unsettle(after.FleetID)
		}
	})
}

func (s *State) indexSessions() {
	s.Unserved = newIndex(s.Placements, func(p *session.Placement) (string, bool) {
		return lineOf(p), p.State == session.Pending || p.State == session.Starting
	})
	s.ActiveSessions = newIndex(s.Sessions, func(v *session.Session) (string, bool) { return v.FleetID, v.State == session.Active })
	s.PlacementsByKey = newIndex(s.Placements, func(p *session.Placement) (string, bool) { return p.Key, p.Key != "" })
	s.PlacementsByPlayer = newIndex(s.Placements, func(p *session.Placement) (Pair, bool) {
		return Pair{p.FleetID, p.Player}, p.Player != "" && !p.Ended()
	})
	s.SessionsByPlayer = newIndex(s.Sessions, func(v *session.Session) (Pair, bool) {
		return Pair{v.FleetID, v.Player}, v.Player != "" && (v.State == session.Active || v.State == session.Ending)
	})
	s.TimedSessions = newIndex(s.Sessions, func(v *session.Session) (string, bool) {
		return v.Node, v.State == session.Activating || !v.Ended() && (!v.JoinBy.IsZero() || !v.EndBy.IsZero())
	})
	s.ReservedSeats = newIndex(s.Seats, func(v *session.Seat) (string, bool) { return v.Node, v.State == session.SeatReserved })
	s.TakenSeats = newIndex(s.Seats, func(v *session.Seat) (string, bool) { return v.Session, !v.Ended() })
	s.SeatsByKey = newIndex(s.Seats, func(v *session.Seat) (string, bool) { return v.Key, v.Key != "" })
	s.SeatsByPlayer = newIndex(s.Seats, func(v *session.Seat) (Pair, bool) { return Pair{v.Project, v.Player}, !v.Ended() })
	onWrite(s.Placements, func(p *session.Placement) {
		if !p.Ended() {
			s.Unsettle(lineOf(p))
		}
	})
}

// Routed stands in for the fleet id of the placements that go through a queue, whose fleet may still change.
const Routed = "routed"

func lineOf(p *session.Placement) string {
	if p.Route != nil {
		return Routed
	}
	return p.FleetID
}

// PortsInUse counts the ports of a node's live servers.
func (s *State) PortsInUse(node string) int { return s.portsInUse[node] }

// Unsettle notes that a fleet may have servers to start, stop or give out.
func (s *State) Unsettle(fleetID string) { s.unsettled[fleetID] = true }

// UnsettleAll notes the same of every fleet.
func (s *State) UnsettleAll() {
	for id := range s.Fleets.rows {
		s.unsettled[id] = true
	}
	s.Unsettle(Routed)
}

// Unsettled lists the fleets noted since MarkSettled.
func (s *State) Unsettled() []string { return slices.Sorted(maps.Keys(s.unsettled)) }

// MarkSettled empties that list.
func (s *State) MarkSettled() { clear(s.unsettled) }

// Tx is the state together with all that a decision takes from outside.
type Tx struct {
	*State
	Now time.Time
	// NewID returns a fresh id with the given prefix. Later ids sort after earlier ones.
	NewID func(prefix string) string
}

// Header returns the header of a record that is created now.
func (tx Tx) Header(id, project string) record.Header {
	return record.Header{ID: id, Project: project, CreatedAt: tx.Now}
}
