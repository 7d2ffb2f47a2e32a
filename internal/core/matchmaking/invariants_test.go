package matchmaking_test

import (
	"slices"

	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/ticket"
)

func (l *lobby) checkTickets() {
	coretest.CheckMirrored(l.Control, l.State.Tickets)
	coretest.CheckMirrored(l.Control, l.State.Matches)
	queued, backfilled, seatsOf := map[string]string{}, map[string]bool{}, map[string]int{}
	for _, seat := range coretest.All[session.Seat](l.Control) {
		seatsOf[seat.Ticket]++
	}
	for _, t := range coretest.All[ticket.Ticket](l.Control) {
		m := coretest.Find[ticket.Match](l.Control, t.Match)
		l.Require(!t.Ended() || t.State == ticket.Completed || t.Reason != "", "%s ended without a reason", t.ID)
		l.Require(t.State != ticket.Offered || m.State == ticket.MatchAccepting, "%+v is offered %+v", t, m)
		l.Require(t.State != ticket.Placing || m.State == ticket.MatchPlacing && slices.Contains(m.Waiting, t.ID), "%+v waits for %+v", t, m)
		l.Require(t.State == ticket.Completed || seatsOf[t.ID] == 0, "%s is %s, yet was seated", t.ID, t.State)
		l.Require(seatsOf[t.ID] <= len(t.Players), "%s was seated twice", t.ID)
		l.Require(t.State != ticket.Offered || m.Fills == "" || !coretest.Find[ticket.Ticket](l.Control, m.Fills).Ended(), "%s is offered a seat that is gone", t.ID)
		if t.Backfill != nil {
			l.Require(t.Ended() || !backfilled[t.Backfill.Host] && !coretest.Find[ticket.Match](l.Control, t.Backfill.Host).Ended(), "%s is one backfill ticket too many", t.ID)
			backfilled[t.Backfill.Host] = backfilled[t.Backfill.Host] || !t.Ended()
			continue
		}
		for _, p := range t.Players {
			if indexed, _ := l.State.TicketOf("default", p.ID); !t.Ended() {
				l.Require(queued[p.ID] == "" && indexed.ID == t.ID, "%s has two live tickets", p.ID)
				queued[p.ID] = t.ID
			}
			if seat := coretest.Find[session.Seat](l.Control, t.Seats[p.ID]); t.State == ticket.Completed {
				l.Require(seat.Player == p.ID && seat.Session == session.ShortID(t.Session), "%s has the seat %+v", p.ID, seat)
				l.Require(p.Latencies[t.Endpoint.Region] <= 50, "%s was sent to %s", p.ID, t.Endpoint.Region)
			}
		}
	}
}

func (l *lobby) checkMatches() {
	for m := range l.State.Matches.All() {
		for _, team := range m.Teams {
			l.Require(len(m.Lineup().Team(team)) <= teamSize, "team %s of %+v is too large", team, m)
		}
		for i, member := range m.Members {
			l.Require(!slices.ContainsFunc(m.Members[:i], func(other ticket.Member) bool { return other.ID == member.ID }), "%s is twice in %s", member.ID, m.ID)
			l.Require(!coretest.Find[session.Seat](l.Control, member.Seat).Ended(), "%s has left, yet is in %s", member.ID, m.ID)
		}
		for _, id := range m.Waiting {
			l.Require(coretest.Find[ticket.Ticket](l.Control, id).Match == m.ID, "%s waits for the lost ticket %s", m.ID, id)
		}
		s := coretest.Find[session.Session](l.Control, session.ShortID(m.Session))
		l.Require(!s.Ended() && l.State.TakenSeats.Count(s.ID) <= s.Settings.Seats, "%s is over, or over its seats", s.ID)
		for _, kick := range s.Kicks {
			seat, _ := hosting.SeatOf(l.State, s.ID, kick.Player)
			l.Require(seat.Ticket == "", "backfill brought %s back", kick.Player)
		}
	}
}

// checkFreeSeatsAreOffered holds while all nodes work.
func (l *lobby) checkFreeSeatsAreOffered() {
	for m := range l.State.Matches.Where(func(m *ticket.Match) bool { return m.State == ticket.MatchRunning }) {
		s, _ := l.State.Sessions.Get(session.ShortID(m.Session))
		matchmaker, _ := l.State.Matchmakers.Get(m.MatchmakerID)
		t, exists := l.State.BackfillByHost.First(m.ID)
		if exists && (!t.IsAutomatic() || t.State == ticket.Offered) {
			continue
		}
		wanted := 0
		if matchmaker.Spec.Backfill && m.Refill != nil && m.Refill.Open && !s.Closed && s.State == session.Active {
			if wanted = min(s.Settings.Seats-l.State.TakenSeats.Count(s.ID), 2*teamSize-len(m.Members)); m.Refill.Seats != nil {
				wanted = min(wanted, *m.Refill.Seats)
			}
		}
		l.Require(exists == (wanted > 0) && (!exists || t.Backfill.Seats == wanted), "%+v wants %d, but has the ticket %+v", m, wanted, t)
	}
}
