package matchmaking

import (
	"reflect"
	"slices"

	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

// Settle brings hosted matches in line with their placements, sessions and seats, in the commit that changed those.
func Settle(tx state.Tx) {
	for _, id := range tx.UnsettledMatches() {
		settle(tx, id)
	}
}

func settle(tx state.Tx, id string) {
	defer tx.MarkMatchSettled(id)
	if m, _ := tx.Matches.Get(id); m.State == ticket.MatchPlacing {
		followPlacement(tx, m)
	}
	if m, _ := tx.Matches.Get(id); m.State == ticket.MatchRunning {
		followSession(tx, m)
	}
	if m, ok := tx.Matches.Get(id); ok && m.Placement != "" {
		keepBackfill(tx, m)
	}
}

// sessionOf returns the session that a match has, or that a game is asked to acknowledge for it.
func sessionOf(s *state.State, m ticket.Match) (session.Session, bool) {
	if p, ok := s.Placements.Get(m.Placement); ok {
		return s.Sessions.Get(p.Session)
	}
	return s.Sessions.Get(session.ShortID(m.Session))
}

// put stores a hosted match, and has its game told if that has to know.
func put(tx state.Tx, m ticket.Match) {
	before, _ := tx.Matches.Get(m.ID)
	tx.Matches.Put(m)
	if s, ok := sessionOf(tx.State, m); ok && !m.Ended() && !reflect.DeepEqual(before.Lineup(), m.Lineup()) {
		hosting.TellServer(tx, s)
	}
}

func followPlacement(tx state.Tx, m ticket.Match) {
	p, ok := tx.Placements.Get(m.Placement)
	switch {
	case !ok:
		fail(tx, m, "its placement is gone")
	case p.State == session.Fulfilled:
		s, _ := tx.Sessions.Get(p.Session)
		seated, err := seatWaiting(tx, m, s)
		if err != nil {
			fail(tx, m, err.Error())
			return
		}
		seated.Session = s.FullID()
		seated.Move(ticket.MatchRunning, tx.Now, "")
		put(tx, seated)
	case p.Ended():
		fail(tx, m, p.Reason)
	}
}

// seatWaiting reserves seats for all waiting tickets of m and completes them, or changes nothing. It leaves storing m to the caller.
func seatWaiting(tx state.Tx, m ticket.Match, s session.Session) (ticket.Match, error) {
	var guests []session.Guest
	for _, member := range m.Members {
		if slices.Contains(m.Waiting, member.Ticket) {
			guests = append(guests, session.Guest{Player: member.ID, Team: member.Team, Ticket: member.Ticket})
		}
	}
	// Closing a session turns back nobody who is on the way.
	s.Closed = false
	seats, err := hosting.Reserve(tx, s, guests, "")
	if err != nil {
		return m, err
	}
	seatOf := map[string]string{}
	for _, seat := range seats {
		seatOf[seat.Player] = seat.ID
	}
	m.Members = slices.Clone(m.Members)
	for i, member := range m.Members {
		if seat, ok := seatOf[member.ID]; ok {
			m.Members[i].Seat = seat
		}
	}
	for _, t := range ticketsOf(tx, m) {
		t = inMatch(t, m)
		t.Session, t.Endpoint, t.Seats = s.FullID(), s.Endpoint, map[string]string{}
		for _, p := range t.Players {
			t.Seats[p.ID] = seatOf[p.ID]
		}
		t.Move(ticket.Completed, tx.Now, "")
		tx.Tickets.Put(t)
	}
	m.Waiting = nil
	return m, nil
}

// followSession takes the members out of a match whose seats have ended. An ended match keeps those who stayed to the end.
func followSession(tx state.Tx, m ticket.Match) {
	if s, ok := sessionOf(tx.State, m); !ok || s.Ended() {
		m.Move(ticket.MatchCompleted, tx.Now, s.Reason)
		tx.Matches.Put(m)
		return
	}
	var staying []ticket.Member
	for _, member := range m.Members {
		seat, ok := tx.Seats.Get(member.Seat)
		switch {
		case member.Seat == "" || ok && !seat.Ended():
			staying = append(staying, member)
		case member.Counted && seat.State == session.SeatTimedOut:
			m.Refill = &ticket.Refill{Open: true, Seats: new(*m.Refill.Seats + 1)}
		}
	}
	if len(staying) < len(m.Members) {
		m.Members = staying
		put(tx, m)
	}
}
