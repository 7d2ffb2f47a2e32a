package hosting

import (
	"cmp"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
)

// SeatOf returns the seat that a player holds in a session.
func SeatOf(s *state.State, sessionID, player string) (session.Seat, bool) {
	for seat := range s.TakenSeats.All(sessionID) {
		if seat.Player == player {
			return seat, true
		}
	}
	return session.Seat{}, false
}

// ReportPlayers takes in what a game says of its players, in order. It also returns the ids of the seats that it freed.
func ReportPlayers(tx state.Tx, s session.Session, reports []session.Report) (outcomes []session.Outcome, freed []string, err error) {
	if err := session.CheckReports(reports); err != nil {
		return nil, nil, err
	}
	for _, report := range reports {
		seat, isMember := SeatOf(tx.State, s.ID, report.Player)
		switch {
		case !isMember:
			outcomes = append(outcomes, session.NotAMember)
			continue
		case report.State == session.Connected:
			outcomes = append(outcomes, session.Recorded)
			_, err = Accept(tx, seat, s.ID, "")
		case report.State == session.NoShow && seat.State == session.SeatReserved:
			seat.AcceptBy = time.Time{}
			seat.Move(session.SeatTimedOut, tx.Now, "the game reported a no-show")
			tx.Seats.Put(seat)
		default:
			seat, err = Remove(tx, seat, s.ID, "the game reported that the player left")
		}
		if err != nil {
			return nil, nil, err
		}
		if seat.Ended() {
			outcomes, freed = append(outcomes, session.Removed), append(freed, seat.ID)
		}
	}
	return outcomes, freed, nil
}

// Kick frees a player's seat, and notes the kick for the game and for backfill.
func Kick(tx state.Tx, s session.Session, player, reason string) (session.Seat, error) {
	if err := cmp.Or(session.CheckPlayerID(player), words.CheckLine("the reason", reason, session.MaxKickReason)); err != nil {
		return session.Seat{}, err
	}
	seat, isMember := SeatOf(tx.State, s.ID, player)
	if !isMember {
		return seat, fault.NotFound.Errorf("player %s has no seat in session %s", words.Quote(player), s.ID)
	}
	s.Kicks = record.Remember(s.Kicks, session.Kick{Player: player, Seat: seat.ID, Reason: reason}, session.MaxSeats)
	tx.Sessions.Put(s)
	TellServer(tx, s)
	if reason != "" {
		reason = ": " + reason
	}
	return Remove(tx, seat, s.ID, "kicked"+reason)
}

// TellServer has the server of a session sent what control wants of it now.
func TellServer(tx state.Tx, s session.Session) {
	if server, ok := tx.Servers.Get(s.Server); ok && !server.Ended() {
		server.Generation++
		tx.Servers.Put(server)
	}
}
