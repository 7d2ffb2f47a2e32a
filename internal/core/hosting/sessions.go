package hosting

import (
	"maps"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

// Update changes a session. A nil field stays as it is; properties are added or replaced, never removed.
type Update struct {
	Name       *string
	Seats      *int
	Closed     *bool
	Expendable *bool
	Properties map[string]string
}

// UpdateSession changes a session that has not ended.
func UpdateSession(tx state.Tx, s session.Session, update Update) (session.Session, error) {
	if s.Ended() {
		return s, s.NotActive()
	}
	if update.Name != nil {
		s.Settings.Name = *update.Name
	}
	if update.Seats != nil {
		s.Settings.Seats = *update.Seats
	}
	if update.Closed != nil {
		s.Closed = *update.Closed
	}
	if update.Expendable != nil {
		s.Expendable = *update.Expendable
	}
	if len(update.Properties) > 0 {
		properties := map[string]string{}
		maps.Copy(properties, s.Settings.Properties)
		maps.Copy(properties, update.Properties)
		s.Settings.Properties = properties
	}
	if err := s.Settings.Validate(s.MaxSeats); err != nil {
		return s, err
	}
	taken := tx.TakenSeats.Count(s.ID)
	if p, ok := tx.Placements.Get(s.Placement); ok && !p.Ended() {
		taken = len(p.Party)
	}
	if s.Settings.Seats < taken {
		return s, fault.Invalid.Errorf("the session cannot have %d seats while %d are taken", s.Settings.Seats, taken)
	}
	tx.Sessions.Put(s)
	TellServer(tx, s)
	return s, nil
}

// EndSession stops a session's server. The session is ending until the game has gone. Ending it again is harmless.
func EndSession(tx state.Tx, s session.Session, force bool) (session.Session, error) {
	if s.State == session.Activating {
		return s, fault.SessionNotActive.Errorf("session %s is not active yet; abort placement %s instead", s.ID, s.Placement)
	}
	return WithdrawSession(tx, s, force)
}

// WithdrawSession is EndSession, but also takes a session that is activating, whose placement it aborts.
func WithdrawSession(tx state.Tx, s session.Session, force bool) (session.Session, error) {
	server, _ := tx.Servers.Get(s.Server)
	switch {
	case s.Ended():
		return s, nil
	case force && server.Process != nil:
		return s, fault.Unsupported.Errorf("Berth did not start the server of session %s, so it can ask it to stop but cannot kill it", s.ID)
	case force:
		s.EndRequest = session.Forcibly
	case s.State != session.Ending:
		s.EndRequest = session.Gracefully
	}
	tx.Sessions.Put(s)
	const reason = "the session was ended on request"
	if p, ok := tx.Placements.Get(s.Placement); ok && s.State == session.Activating {
		giveUp(tx, p, session.Aborted, reason)
	}
	StopServer(tx, server, reason, force)
	s, _ = tx.Sessions.Get(s.ID)
	return s, nil
}

// finishSession ends a session, if there is one, and completes its seats.
// One that was already ending keeps the reason that started it.
func finishSession(tx state.Tx, id, reason string) {
	s, ok := tx.Sessions.Get(id)
	if !ok {
		return
	}
	if s.State == session.Ending {
		reason = s.Reason
	}
	for seat := range tx.TakenSeats.All(id) {
		seat.Move(session.SeatCompleted, tx.Now, "the session ended")
		tx.Seats.Put(seat)
	}
	s.Move(session.Ended, tx.Now, reason)
	tx.Sessions.Put(s)
}
