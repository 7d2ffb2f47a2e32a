// Package history keeps the last day of each project and region for the console's charts.
// It lives in memory, and begins when this control begins to lead.
package history

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

// maxSeries bounds the memory at 16 MiB. What happens in further places is not kept.
const maxSeries = 1024

type place struct{ project, region string }

// host counts the players of one server or world in both ways. The higher count holds, since both may see the same player.
type host struct {
	place
	seats, stays int
}

// History is an engine.Observer.
type History struct {
	// Since is when it began.
	Since time.Time

	mu     sync.Mutex
	series map[place]*series
	hosts  map[string]*host
	// pending is what the present commit adds. Its Players is a difference.
	pending map[place]Step
}

// New returns an empty history.
func New() *History {
	return &History{Since: time.Now(), series: map[place]*series{}, hosts: map[string]*host{}, pending: map[place]Step{}}
}

// Loaded implements engine.Observer.
func (h *History) Loaded(s *state.State) {
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.hosts)
	for where, past := range h.series {
		h.pending[where] = Step{Players: -past.players}
	}
	for seat := range s.Seats.Where(func(seat *session.Seat) bool { return seat.State == session.SeatActive }) {
		h.count(s, seat, +1)
	}
	for stay := range s.PlayerSessions.All() {
		h.count(s, stay, +1)
	}
	h.flush()
}

// Committed implements engine.Observer.
func (h *History) Committed(s *state.State, changes []state.Change) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, change := range changes {
		h.count(s, change.New, +1)
		h.count(s, change.Old, -1)
		h.note(s, change)
	}
	h.flush()
}

func (h *History) count(s *state.State, r record.Record, by int) {
	switch r := r.(type) {
	case session.Seat:
		if r.State == session.SeatActive {
			hosted, _ := s.Sessions.Get(r.Session)
			h.occupy(hosted.Server, place{r.Project, hosted.Endpoint.Region}, by, 0)
		}
	case presence.PlayerSession:
		if !r.Ended() && r.Counts() {
			h.occupy(r.Host.ID, place{r.Project, regionOf(s, r.Host)}, 0, by)
		}
	}
}

func regionOf(s *state.State, on presence.Host) string {
	node, _ := s.Nodes.Get(on.Node)
	return node.Offer.Region
}

func (h *History) occupy(id string, where place, seats, stays int) {
	on := h.hosts[id]
	if on == nil {
		on = &host{place: where}
		h.hosts[id] = on
	}
	before := max(on.seats, on.stays)
	on.seats, on.stays = on.seats+seats, on.stays+stays
	h.add(on.place, Step{Players: max(on.seats, on.stays) - before})
	if on.seats == 0 && on.stays == 0 {
		delete(h.hosts, id)
	}
}

func (h *History) note(s *state.State, change state.Change) {
	switch r := change.New.(type) {
	case session.Placement:
		switch where := (place{r.Project, r.Endpoint.Region}); {
		case !change.Ends() || r.State == session.Aborted:
		case r.State == session.Fulfilled:
			h.add(where, Step{Placements: oneWait(r.EndedAt.Sub(r.CreatedAt))})
		default:
			if len(r.Regions) > 0 {
				where.region = r.Regions[0]
			}
			h.add(where, Step{Unplaced: 1})
		}
	case ticket.Ticket:
		if r.State == ticket.Completed && r.Backfill == nil && change.Ends() {
			h.add(place{r.Project, r.Endpoint.Region}, Step{Tickets: oneWait(r.EndedAt.Sub(r.CreatedAt))})
		}
	case presence.Connection:
		if change.EndsWait() {
			h.add(place{r.Project, regionOf(s, r.Host)}, Step{Wakes: oneWait(r.Flow.Wait)})
		}
	case access.Project:
		if r.Ended() {
			maps.DeleteFunc(h.series, func(where place, _ *series) bool { return where.project == r.ID })
		}
	}
}

func (h *History) add(where place, event Step) { h.pending[where] = h.pending[where].Plus(event) }

func (h *History) flush() {
	for where, event := range h.pending {
		past := h.series[where]
		if past == nil {
			if len(h.series) >= maxSeries {
				continue
			}
			past = &series{}
			h.series[where] = past
		}
		past.advance(time.Now())
		past.players, event.Players = max(past.players+event.Players, 0), 0
		past.add(event)
	}
	clear(h.pending)
}

// Region is one region's past. Its name is empty for what had no region, such as a standalone matchmaker's tickets.
type Region struct {
	Name string
	// Players are on now.
	Players int
	// Steps end with the present one.
	Steps [Steps]Step
}

// Read returns a project's regions by name, over one of Periods.
func (h *History) Read(project string, period time.Duration) (regions []Region) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for where, past := range h.series {
		if where.project == project {
			past.advance(time.Now())
			regions = append(regions, Region{where.region, past.players, past.read(slices.Index(Periods[:], period))})
		}
	}
	slices.SortFunc(regions, func(a, b Region) int { return cmp.Compare(a.Name, b.Name) })
	return regions
}
