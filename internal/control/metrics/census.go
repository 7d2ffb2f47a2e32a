package metrics

import (
	"iter"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth/berth/internal/control/notify"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/notice"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/world"
)

// population counts the records of one kind: the live ones by state, and the ends.
type population struct {
	owners *owners
	live   *prometheus.GaugeVec
	ended  *prometheus.CounterVec
	// final says of each state whether it is.
	final map[string]bool
}

func newPopulation[S ~string](m *Metrics, plural string, of *owners, lifecycle record.Lifecycle[S], further ...string) *population {
	p := &population{
		owners: of, final: map[string]bool{},
		live:  m.gauge("berth_"+plural, "The "+plural+" that have not ended.", append([]string{of.name, "state"}, further...)...),
		ended: m.counter("berth_"+plural+"_ended_total", "The "+plural+" that have ended.", of.name, "state"),
	}
	for name, next := range lifecycle {
		p.final[string(name)] = len(next) == 0
	}
	return p
}

// start shows an owner's series at zero, so that a rate sees the first event too.
func (p *population) start(o *owner, further ...string) {
	for name, final := range p.final {
		if final {
			p.ended.WithLabelValues(o.project, o.label, name)
		} else {
			p.live.WithLabelValues(append([]string{o.project, o.label, name}, further...)...)
		}
	}
}

// census counts what the commits show.
type census struct {
	projects                    map[string]bool
	fleets, matchmakers, worlds *owners
	regions                     regions
	// loose holds the owners that nothing held at some point of the present commit.
	loose []ownerID

	placements, servers, sessions, seats, tickets *population
	worldStates, notices                          *prometheus.GaugeVec
	wakes                                         *prometheus.CounterVec
	placementWaits, ticketWaits, wakeWaits        *prometheus.HistogramVec
}

type ownerID struct {
	of *owners
	id string
}

func (m *Metrics) newCensus() census {
	fleets, matchmakers := newOwners("fleet"), newOwners("matchmaker")
	return census{
		projects: map[string]bool{}, fleets: fleets, matchmakers: matchmakers, worlds: newOwners("world"), regions: regions{},
		placements:     newPopulation(m, "placements", fleets, session.PlacementLifecycle),
		servers:        newPopulation(m, "servers", fleets, fleet.ServerLifecycle, "region"),
		sessions:       newPopulation(m, "sessions", fleets, session.Lifecycle),
		seats:          newPopulation(m, "seats", fleets, session.SeatLifecycle),
		tickets:        newPopulation(m, "tickets", matchmakers, ticket.Lifecycle),
		worldStates:    m.gauge("berth_worlds", "The worlds in each state.", "world", "state"),
		notices:        m.gauge("berth_notifications_pending", "The notifications that have yet to be delivered."),
		wakes:          m.counter("berth_wakes_total", "The thaws and boots of worlds.", "world"),
		placementWaits: m.waits("berth_placement_wait_seconds", "The time from a placement's request until it was fulfilled.", "fleet"),
		ticketWaits:    m.waits("berth_ticket_wait_seconds", "The time from a ticket's creation until it was completed.", "matchmaker"),
		wakeWaits:      m.waits("berth_wake_wait_seconds", "The time for which a player was held while a world woke.", "world"),
	}
}

// Loaded implements engine.Observer. Counters go on through a reload.
func (m *Metrics) Loaded(s *state.State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, gauge := range []*prometheus.GaugeVec{m.placements.live, m.servers.live, m.sessions.live, m.seats.live, m.tickets.live, m.worldStates, m.notices} {
		gauge.Reset()
	}
	for _, of := range []*owners{m.fleets, m.matchmakers, m.worlds} {
		for id, o := range of.byID {
			m.hold(of, id, -o.holds)
			clear(o.regions)
		}
	}
	// Owners come before what is counted under them.
	enter(m, s.Projects.All())
	enter(m, s.Fleets.All())
	enter(m, s.Matchmakers.All())
	enter(m, s.Worlds.All())
	enter(m, s.Placements.All())
	enter(m, s.Servers.All())
	enter(m, s.Sessions.All())
	enter(m, s.Seats.All())
	enter(m, s.Tickets.All())
	enter(m, s.Notices.All())
	m.sweep()
	for w := range s.Worlds.All() {
		m.gateways[w.ID].inherited = true
	}
}

func enter[T record.Record](m *Metrics, records iter.Seq[T]) {
	for r := range records {
		m.count(r, +1)
	}
}

// Committed implements engine.Observer.
func (m *Metrics) Committed(_ *state.State, changes []state.Change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var deleted []string
	for _, change := range changes {
		// In this order, so that no scrape finds a record missing.
		m.count(change.New, +1)
		m.count(change.Old, -1)
		m.note(change)
		if p, ok := change.New.(access.Project); ok && p.Ended() {
			deleted = append(deleted, p.ID)
		}
	}
	m.sweep()
	for _, project := range deleted {
		delete(m.projects, project)
		m.drop(prometheus.Labels{"project": project})
	}
}

// memberOf returns the population that a record belongs to, if any, and the id of its owner.
func (c *census) memberOf(r record.Record) (p *population, owner string) {
	switch r := r.(type) {
	case session.Placement:
		return c.placements, r.FleetID
	case fleet.Server:
		return c.servers, r.FleetID
	case session.Session:
		return c.sessions, r.FleetID
	case session.Seat:
		return c.seats, r.FleetID
	case ticket.Ticket:
		if r.Backfill == nil {
			return c.tickets, r.MatchmakerID
		}
	}
	return nil, ""
}

// count adds a live record to the gauges, or takes it out.
func (m *Metrics) count(r record.Record, by int) {
	if r == nil {
		return
	}
	meta := r.Meta()
	if meta.Ended() {
		return
	}
	if p, id := m.memberOf(r); p != nil {
		labels := []string{meta.Project, p.owners.label(id), meta.State}
		if server, ok := r.(fleet.Server); ok {
			region := m.regions.label(server.Region)
			labels = append(labels, region)
			if o := m.fleets.byID[id]; o != nil && !o.regions[region] {
				o.regions[region] = true
				p.start(o, region)
			}
		}
		p.live.WithLabelValues(labels...).Add(float64(by))
		m.hold(p.owners, id, by)
		return
	}
	switch r := r.(type) {
	case access.Project:
		m.projects[r.ID] = true
		m.notices.WithLabelValues(r.ID)
		for _, result := range []notify.Result{notify.Delivered, notify.Failed, notify.Overflowed, notify.Expired} {
			m.notifications.WithLabelValues(r.ID, string(result))
		}
	case notice.Notice:
		if m.projects[r.Project] {
			m.notices.WithLabelValues(r.Project).Add(float64(by))
		}
	case fleet.Fleet:
		m.own(m.fleets, meta, r.Name, by, func(o *owner) {
			m.placements.start(o)
			m.sessions.start(o)
			m.seats.start(o)
			m.placementWaits.WithLabelValues(o.project, o.label)
		})
	case ticket.Matchmaker:
		m.own(m.matchmakers, meta, r.Name, by, func(o *owner) {
			m.tickets.start(o)
			m.ticketWaits.WithLabelValues(o.project, o.label)
		})
	case world.World:
		m.own(m.worlds, meta, r.Name, by, func(o *owner) {
			for name := range world.Lifecycle {
				m.worldStates.WithLabelValues(o.project, o.label, string(name))
			}
			m.wakes.WithLabelValues(o.project, o.label)
			m.wakeWaits.WithLabelValues(o.project, o.label)
		})
		m.worldStates.WithLabelValues(r.Project, m.worlds.label(r.ID), meta.State).Add(float64(by))
		if by > 0 {
			m.locate(r)
		}
	}
}

// own counts an owner's own record. start runs when it appears, and after a reload.
func (m *Metrics) own(of *owners, meta record.Meta, name string, by int, start func(*owner)) {
	o := of.byID[meta.ID]
	if o == nil {
		o = of.admit(meta.ID, meta.Project, name)
	}
	if o.holds == 0 {
		start(o)
	}
	m.hold(of, meta.ID, by)
}

func (c *census) hold(of *owners, id string, by int) {
	if o := of.byID[id]; o != nil {
		if o.holds += by; o.holds == 0 {
			c.loose = append(c.loose, ownerID{of, id})
		}
	}
}

// sweep deletes the series of the owners that are gone with all their records.
func (m *Metrics) sweep() {
	for _, loose := range m.loose {
		last, unused := loose.of.release(loose.id)
		if last != nil {
			delete(m.gateways, loose.id)
		}
		if unused {
			m.drop(prometheus.Labels{"project": last.project, loose.of.name: last.label})
		}
	}
	m.loose = nil
}

// note counts what has happened in a change.
func (c *census) note(change state.Change) {
	switch r := change.New.(type) {
	case nil:
	case presence.Span:
		// A node may tell of an ended span again, which then looks new too.
		if w := c.worlds.byID[r.Host.ID]; w != nil && change.Old == nil && !r.Ended() {
			c.wakes.WithLabelValues(w.project, w.label).Inc()
		}
	case presence.Connection:
		if w := c.worlds.byID[r.Host.ID]; w != nil && change.EndsWait() {
			c.wakeWaits.WithLabelValues(w.project, w.label).Observe(r.Flow.Wait.Seconds())
		}
	default:
		if p, id := c.memberOf(r); p != nil && change.Ends() {
			c.noteEnd(p, p.owners.label(id), r.Meta())
		}
	}
}

func (c *census) noteEnd(p *population, label string, meta record.Meta) {
	p.ended.WithLabelValues(meta.Project, label, meta.State).Inc()
	wait := max(meta.EndedAt.Sub(meta.CreatedAt), 0).Seconds()
	switch {
	case p == c.placements && meta.State == string(session.Fulfilled):
		c.placementWaits.WithLabelValues(meta.Project, label).Observe(wait)
	case p == c.tickets && meta.State == string(ticket.Completed):
		c.ticketWaits.WithLabelValues(meta.Project, label).Observe(wait)
	}
}
