package hosting

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

// Reserve gives each guest a seat, or none of them. A guest who already holds a seat
// in the session gets that seat again, with any new data. New seats are stored with key.
func Reserve(tx state.Tx, s session.Session, party []session.Guest, key string) ([]session.Seat, error) {
	if err := session.CheckParty(party); err != nil {
		return nil, err
	}
	if s.State != session.Active {
		return nil, s.NotActive()
	}
	held := map[string]session.Seat{}
	for _, guest := range party {
		for seat := range tx.SeatsByPlayer.Scan(state.Pair{s.Project, guest.Player}) {
			if seat.Session == s.ID {
				held[guest.Player] = *seat
			}
		}
	}
	newcomers := len(party) - len(held)
	if newcomers > 0 && s.Closed {
		return nil, fault.SessionClosed.Errorf("session %s is closed to new players", s.ID)
	}
	if free := s.Settings.Seats - tx.TakenSeats.Count(s.ID); newcomers > free {
		return nil, fault.SessionFull.Errorf("session %s is too full for %d more: %d of its %d seats are free", s.ID, newcomers, free, s.Settings.Seats)
	}
	seats := make([]session.Seat, len(party))
	for i, guest := range party {
		seat, ok := held[guest.Player]
		if !ok {
			seat = newSeat(tx, s, guest, key)
		} else if guest.Data != "" && guest.Data != seat.Data {
			seat.Data = guest.Data
			tx.Seats.Put(seat)
		}
		seats[i] = seat
	}
	return seats, nil
}

// RepeatReserve answers a Reserve whose key has already made the seats earlier. It reserves nothing.
func RepeatReserve(tx state.Tx, s session.Session, party []session.Guest, earlier []session.Seat) ([]session.Seat, error) {
	reused := fault.KeyReused.Errorf("this key was already used to reserve different seats")
	byPlayer := map[string]session.Seat{}
	// Guests who already held a seat got no new one, and so none with the key.
	for seat := range tx.TakenSeats.All(s.ID) {
		byPlayer[seat.Player] = seat
	}
	for _, seat := range earlier {
		if seat.Session != s.ID || !slices.Contains(party, session.Guest{Player: seat.Player, Data: seat.Data}) {
			return nil, reused
		}
		byPlayer[seat.Player] = seat
	}
	seats := make([]session.Seat, len(party))
	for i, guest := range party {
		var ok bool
		if seats[i], ok = byPlayer[guest.Player]; !ok {
			return nil, reused
		}
	}
	return seats, nil
}

// Accept makes a seat active, and accepts an active one again for a player who reconnects.
// sessionID, if not empty, is the session that the seat must be in. attempt, if not empty, allows a Retract.
func Accept(tx state.Tx, seat session.Seat, sessionID, attempt string) (session.Seat, error) {
	if err := seat.CheckUsable(sessionID); err != nil {
		return seat, err
	}
	if seat.State == session.SeatActive {
		if seat.AcceptedBy != attempt && seat.AcceptedBy != "" {
			seat.AcceptedBy = ""
			tx.Seats.Put(seat)
		}
		return seat, nil
	}
	seat.AcceptBy, seat.AcceptedBy = time.Time{}, attempt
	seat.Move(session.SeatActive, tx.Now, "")
	tx.Seats.Put(seat)
	if s, _ := tx.Sessions.Get(seat.Session); !s.JoinBy.IsZero() {
		s.JoinBy = time.Time{}
		tx.Sessions.Put(s)
	}
	return seat, nil
}

// Retract undoes an accept whose answer never reached the game. The game has turned that
// player away and will never remove the seat, so it has to be able to time out again.
func Retract(tx state.Tx, seat session.Seat, attempt string) {
	if seat.State != session.SeatActive || attempt == "" || seat.AcceptedBy != attempt {
		return
	}
	s, _ := tx.Sessions.Get(seat.Session)
	seat.AcceptBy, seat.AcceptedBy = tx.Now.Add(s.SeatTimeout), ""
	seat.Move(session.SeatReserved, tx.Now, "the game did not hear that it was accepted")
	tx.Seats.Put(seat)
	for other := range tx.TakenSeats.All(s.ID) {
		if other.State == session.SeatActive {
			return
		}
	}
	if s.JoinTimeout > 0 {
		s.JoinBy = tx.Now.Add(s.JoinTimeout)
		tx.Sessions.Put(s)
	}
}

// Remove completes a seat and so frees it. Removing it again changes nothing.
// sessionID, if not empty, is the session that the seat must be in.
func Remove(tx state.Tx, seat session.Seat, sessionID, reason string) (session.Seat, error) {
	err := seat.CheckUsable(sessionID)
	if fault.SeatCompleted.Is(err) {
		return seat, nil
	}
	if err != nil {
		return seat, err
	}
	seat.AcceptBy = time.Time{}
	seat.Move(session.SeatCompleted, tx.Now, reason)
	tx.Seats.Put(seat)
	return seat, nil
}

// seatParty gives a placement's party its seats, whatever has been done to the session while it was activating.
func seatParty(tx state.Tx, s session.Session, party []session.Guest) map[string]string {
	if len(party) == 0 {
		return nil
	}
	seats := map[string]string{}
	for _, guest := range party {
		seats[guest.Player] = newSeat(tx, s, guest, "").ID
	}
	return seats
}

func newSeat(tx state.Tx, s session.Session, guest session.Guest, key string) session.Seat {
	seat := session.Seat{
		Header: tx.Header(tx.NewID("psess"), s.Project),
		State:  session.SeatReserved, Session: s.ID, FleetID: s.FleetID, Node: s.Node,
		Player: guest.Player, Data: guest.Data, Team: guest.Team, Ticket: guest.Ticket, Key: key, AcceptBy: tx.Now.Add(s.SeatTimeout),
	}
	tx.Seats.Put(seat)
	return seat
}
