package matchmaking

import (
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
)

// This file holds what a game or a backend may say about a session's backfill.

// hostOf returns the match of a session that may still take players, and its matchmaker.
func hostOf(tx state.Tx, s session.Session) (host ticket.Match, m ticket.Matchmaker, err error) {
	if s.Match == "" {
		return host, m, fault.BackfillNotEnabled.Errorf("session %s was not made by a matchmaker", s.ID)
	}
	settle(tx, s.Match)
	host, ok := tx.Matches.Get(s.Match)
	if !ok || host.Ended() || s.Ended() {
		return host, m, s.NotActive()
	}
	if m, ok = tx.Matchmakers.Get(host.MatchmakerID); !ok {
		return host, m, fault.BackfillNotEnabled.Errorf("matchmaker %s was deleted", host.Matchmaker)
	}
	return host, m, nil
}

// refillOf returns a session's automatic backfill as it is now.
func refillOf(tx state.Tx, s session.Session) (ticket.Refill, error) {
	host, m, err := hostOf(tx, s)
	if err != nil {
		return ticket.Refill{}, err
	}
	if !m.Spec.Backfill || host.Refill == nil {
		return ticket.Refill{}, fault.BackfillNotEnabled.Errorf(`session %s has no automatic backfill; that takes "backfill: true" in matchmaker %s when the match is formed`, s.ID, m.Name)
	}
	return *host.Lineup().Refill, nil
}

// setRefill closes or opens a session's automatic backfill. Closing turns back nobody who has been offered a seat.
func setRefill(tx state.Tx, s session.Session, refill ticket.Refill) error {
	if _, err := refillOf(tx, s); err != nil {
		return err
	}
	switch {
	case refill.Seats == nil:
	case !refill.Open:
		return fault.Invalid.Errorf("a number of seats goes with an open backfill only")
	case *refill.Seats < 0 || *refill.Seats > session.MaxSeats:
		return fault.Invalid.Errorf("seats must be between 0 and %d, not %d", session.MaxSeats, *refill.Seats)
	}
	host, _ := tx.Matches.Get(s.Match)
	put(tx, withRefill(host, refill))
	return nil
}

// StartBackfill asks for newcomers to a session whose players its game lists. The ticket replaces the session's present one.
// matchmaker, if not empty, is the one that must have made the session.
func StartBackfill(tx state.Tx, s session.Session, matchmaker string, seated []flexmatch.Player, origin ticket.Origin) (t ticket.Ticket, err error) {
	host, m, err := hostOf(tx, s)
	switch {
	case err != nil:
		return t, err
	case matchmaker != "" && matchmaker != m.Name && matchmaker != m.ID:
		return t, fault.Invalid.Errorf("session %s was made by matchmaker %s, not %s", s.ID, m.Name, words.Quote(matchmaker))
	case origin.Name == ticket.AutomaticName(host.ID):
		// Games often pass on the last id that they were given.
		origin.Name, origin.Key = "", ""
	}
	if seated, err = m.Rules.AdmitSeated(withRegionNames(seated)); err != nil {
		return t, err
	}
	if old, ok := tx.BackfillByHost.First(host.ID); ok {
		// The game is not told, or it might answer the cancellation with yet another request.
		drop(tx, old, ticket.Cancelled, "a newer backfill ticket has replaced it")
	}
	t = newTicket(tx, m, seated, origin)
	t.Backfill = &ticket.Backfill{Host: host.ID}
	tx.Tickets.Put(t)
	settle(tx, host.ID)
	t, _ = tx.Tickets.Get(t.ID)
	return t, nil
}

// StartStandaloneBackfill asks for newcomers to a match that is hosted elsewhere.
func StartStandaloneBackfill(tx state.Tx, project, matchmaker string, seated []flexmatch.Player, origin ticket.Origin) (t ticket.Ticket, err error) {
	m, err := Find(tx.State, project, matchmaker)
	if err != nil {
		return t, err
	}
	if !m.Spec.Standalone {
		return t, fault.Invalid.Errorf("matchmaker %s hosts its matches, so a backfill ticket needs a session", m.Name)
	}
	if seated, err = m.Rules.AdmitSeated(withRegionNames(seated)); err != nil {
		return t, err
	}
	if len(seated) >= m.Rules.Capacity() {
		return t, fault.Invalid.Errorf("%d players leave no seat in a match of at most %d", len(seated), m.Rules.Capacity())
	}
	if err := checkRoom(tx, m); err != nil {
		return t, err
	}
	t = newTicket(tx, m, seated, origin)
	t.Backfill = &ticket.Backfill{Seats: m.Rules.Capacity() - len(seated)}
	tx.Tickets.Put(t)
	return t, nil
}

// StopBackfill cancels a session's backfill ticket by what its game knows it as. It reports false if that is not the live one.
// The name of the automatic tickets closes automatic backfill, also while there is no such ticket.
func StopBackfill(tx state.Tx, s session.Session, name string) (stopped bool, err error) {
	host, _, err := hostOf(tx, s)
	if err != nil {
		return false, err
	}
	if t, ok := tx.BackfillByHost.First(host.ID); ok && (t.KnownAs() == name || t.ID == name) {
		_, err := Cancel(tx, t)
		return true, err
	}
	if host.Refill != nil && name == ticket.AutomaticName(host.ID) {
		put(tx, withRefill(host, ticket.Refill{}))
		return true, nil
	}
	return false, nil
}
