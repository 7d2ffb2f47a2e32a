package matchmaking

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

// keptUpdates is how far a game that was out of reach can catch up.
const keptUpdates = 16

// vacancy is what a hosted match can offer newcomers now.
type vacancy struct {
	ticket.Backfill
	fleetID string
	// over says why it will never take any again, and closed why it takes none as its game has set it.
	over, closed string
	// paused says why it takes none for the moment.
	paused string
}

func vacancyOf(tx state.Tx, host ticket.Match) vacancy {
	v := vacancy{Backfill: ticket.Backfill{Host: host.ID}}
	s, hasSession := sessionOf(tx.State, host)
	p, _ := tx.Placements.Get(host.Placement)
	server, hasServer := tx.Servers.Get(p.Server)
	v.fleetID = cmp.Or(s.FleetID, p.FleetID)
	switch {
	case host.Ended() || s.State == session.Ending:
		v.over = "the session is over"
	case host.State == ticket.MatchRunning:
		v.Seats, v.Regions = s.Settings.Seats-tx.TakenSeats.Count(s.ID), []string{s.Endpoint.Region}
	case hasServer:
		v.Seats, v.Regions = p.Settings.Seats-len(host.Members), []string{server.Region}
	default:
		v.Seats, v.Regions = p.Settings.Seats-len(host.Members), p.Regions
	}
	if hasSession {
		node := tx.Machine(s.Node)
		works := tx.TakesWork(node)
		if !works {
			v.paused = "its node is silent or draining"
		}
		// By the next tick the node may be as it was at the last.
		if works != tx.Working[node.ID] {
			delete(tx.Working, node.ID)
		}
	}
	if s.Closed {
		v.closed = "the session is closed to new players"
	}
	for _, kick := range s.Kicks {
		v.Barred = append(v.Barred, kick.Player)
	}
	for seat := range tx.TakenSeats.All(s.ID) {
		v.Barred = append(v.Barred, seat.Player)
	}
	return v
}

// keepBackfill creates, changes or ends a hosted match's one backfill ticket, so that it asks for what the match can take.
func keepBackfill(tx state.Tx, host ticket.Match) {
	v := vacancyOf(tx, host)
	t, exists := tx.BackfillByHost.First(host.ID)
	switch {
	case exists && v.over != "" && t.IsAutomatic():
		drop(tx, t, ticket.Cancelled, v.over)
	case exists && v.over != "":
		end(tx, t, ticket.Failed, v.over)
	case v.over != "" || t.State == ticket.Offered:
	case !exists || t.IsAutomatic():
		keepAutomatic(tx, host, v)
	case v.closed != "":
		end(tx, t, ticket.Failed, v.closed)
		host, _ = tx.Matches.Get(host.ID)
		keepAutomatic(tx, host, v)
	default:
		if host.State == ticket.MatchPlacing {
			v.paused = "the session is not active yet"
		}
		renew(tx, t, t.Players, v)
	}
}

func keepAutomatic(tx state.Tx, host ticket.Match, v vacancy) {
	if host.Refill == nil {
		return
	}
	m, _ := tx.Matchmakers.Get(host.MatchmakerID)
	fleets := FleetsOf(tx.State, m)
	t, exists := tx.BackfillByHost.First(host.ID)
	seated, hindrance := seatedForAutomatic(m, fleets, host, v)
	if hindrance != host.Hindrance {
		host.Hindrance = hindrance
		put(tx, host)
	}
	whyNot := hindrance
	if whyNot == "" {
		v.Seats, whyNot = wanted(*host.Refill, min(v.Seats, mostPlayers(m, fleets...)-len(host.Members)))
	}
	if (whyNot == "") == host.VacantSince.IsZero() {
		if host.VacantSince = (time.Time{}); whyNot == "" {
			host.VacantSince = tx.Now
		}
		tx.Matches.Put(host)
	}
	switch {
	case whyNot != "" && exists:
		drop(tx, t, ticket.Cancelled, whyNot)
	case whyNot == "":
		if !exists {
			name := ticket.AutomaticName(host.ID)
			t = newTicket(tx, m, nil, ticket.Origin{Name: name, Key: access.Caller{Project: m.Project}.ScopedKey(name)})
		}
		v.Automatic, v.Since = true, host.VacantSince
		renew(tx, t, seated, v)
	}
}

// seatedForAutomatic returns the players of a match's automatic backfill ticket, or why it can have none.
func seatedForAutomatic(m ticket.Matchmaker, fleets []fleet.Fleet, host ticket.Match, v vacancy) (seated []flexmatch.Player, hindrance string) {
	switch {
	case m.ID == "":
		return nil, "its matchmaker was deleted"
	case !m.Spec.Backfill:
		return nil, "its matchmaker has no backfill any more"
	case v.fleetID != "" && !slices.ContainsFunc(fleets, func(f fleet.Fleet) bool { return f.ID == v.fleetID }):
		return nil, "its matchmaker has moved to another fleet"
	case v.closed != "":
		return nil, v.closed
	}
	seated, err := m.Rules.AdmitSeated(host.Players())
	if err != nil {
		return nil, "the rule set has changed: " + err.Error()
	}
	return seated, ""
}

// wanted narrows the free seats to those that a server wants filled, or says why that is none.
func wanted(refill ticket.Refill, free int) (seats int, whyNot string) {
	if refill.Seats != nil {
		free = min(free, *refill.Seats)
	}
	switch {
	case !refill.Open:
		return 0, "backfill is closed"
	case free <= 0:
		return 0, "no more players are wanted"
	}
	return free, ""
}

// renew stores a searching backfill ticket if it would now ask for anything else.
func renew(tx state.Tx, t ticket.Ticket, seated []flexmatch.Player, v vacancy) {
	if v.Seats <= 0 {
		v.paused = "the session has no free seat"
	}
	if t.Reason = ""; v.paused != "" {
		v.Seats, t.Reason = 0, "paused: "+v.paused
	}
	t.Players, t.Backfill = seated, &v.Backfill
	if stored, _ := tx.Tickets.Get(t.ID); !reflect.DeepEqual(stored, t) {
		t.Version++
		tx.Tickets.Put(t)
	}
}

// keepRegion holds a match that is still being placed to the regions in which its newcomers' latencies were judged.
func keepRegion(tx state.Tx, m ticket.Matchmaker, backfill ticket.Ticket, judged []string) {
	host, _ := tx.Matches.Get(backfill.Backfill.Host)
	p, placing := tx.Placements.Get(host.Placement)
	if len(backfill.Backfill.Regions) > 0 {
		judged = backfill.Backfill.Regions
	}
	hasLatencyRule := slices.ContainsFunc(m.Rules.Stages[0].Rules, func(r flexmatch.Rule) bool { return r.Type == flexmatch.Latency })
	if placing && !p.Ended() && hasLatencyRule && len(judged) > 0 {
		p.Regions = judged
		tx.Placements.Put(p)
	}
}

// join adds the newcomers of formed to the hosted match that backfill speaks for.
func join(tx state.Tx, formed ticket.Match, backfill ticket.Ticket) {
	host, _ := tx.Matches.Get(backfill.Backfill.Host)
	if !backfill.IsAutomatic() {
		host.Members = asListed(tx.State, host, backfill.Players)
	}
	host = withNewcomers(host, formed, backfill.IsAutomatic())
	if host.State == ticket.MatchRunning {
		s, _ := sessionOf(tx.State, host)
		var err error
		if host, err = seatWaiting(tx, host, s); err != nil {
			dissolve(tx, formed, "the seats were taken meanwhile", nil)
			return
		}
	}
	awaitServer(tx, host)
	backfill.Match, backfill.Session = host.ID, host.Session
	backfill.Move(ticket.Completed, tx.Now, "")
	tx.Tickets.Put(backfill)
	// A game that has yet to hear of its session gets the newcomers with it.
	if _, told := sessionOf(tx.State, host); told {
		host = withUpdate(host, backfill, ticket.Completed)
	}
	put(tx, host)
	formed.Waiting = nil
	formed.Move(ticket.MatchCompleted, tx.Now, "its newcomers joined match "+host.ID)
	tx.Matches.Put(formed)
}

// asListed returns the members of a match as its game has listed them, with the seats that they hold.
func asListed(s *state.State, host ticket.Match, listed []flexmatch.Player) (members []ticket.Member) {
	for _, p := range listed {
		seat, holds := hosting.SeatOf(s, session.ShortID(host.Session), p.ID)
		members = append(members, ticket.Member{Player: p, Seat: seat.ID, Ticket: seat.Ticket})
		if holds && seat.Team != p.Team {
			seat.Team = p.Team
			s.Seats.Put(seat)
		}
	}
	return members
}

func withNewcomers(host, formed ticket.Match, automatic bool) ticket.Match {
	host.Members, host.Waiting = slices.Clone(host.Members), slices.Concat(host.Waiting, formed.Waiting)
	for _, member := range formed.Members {
		if member.Ticket == "" {
			continue
		}
		if automatic && host.Refill.Seats != nil && *host.Refill.Seats > 0 {
			member.Counted, host.Refill = true, &ticket.Refill{Open: true, Seats: new(*host.Refill.Seats - 1)}
		}
		host.Members = append(host.Members, member)
	}
	return host
}

func withUpdate(host ticket.Match, backfill ticket.Ticket, ended ticket.State) ticket.Match {
	host.Updates = record.Remember(host.Updates, ticket.Update{ID: backfill.ID, Ticket: backfill.KnownAs(), State: ended}, keptUpdates)
	return host
}

// withRefill starts the count of wanted players afresh: those who came before give no seat back to it.
func withRefill(host ticket.Match, refill ticket.Refill) ticket.Match {
	host.Refill, host.Members = &refill, slices.Clone(host.Members)
	for i := range host.Members {
		host.Members[i].Counted = false
	}
	return host
}
