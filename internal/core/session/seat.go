package session

import (
	"cmp"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxPlayerID   = 1024
	maxPlayerData = 2048
)

// SeatState is the state of a seat.
type SeatState string

// The states of a seat.
const (
	SeatReserved  SeatState = "reserved"
	SeatActive    SeatState = "active"
	SeatCompleted SeatState = "completed"
	SeatTimedOut  SeatState = "timed_out"
)

// SeatLifecycle is the transition table of a seat. An active seat goes back to
// reserved only when the game never learned that its accept had succeeded.
var SeatLifecycle = record.Lifecycle[SeatState]{
	SeatReserved:  {SeatActive, SeatCompleted, SeatTimedOut},
	SeatActive:    {SeatReserved, SeatCompleted},
	SeatCompleted: nil,
	SeatTimedOut:  nil,
}

// Seat is a player's place in a session.
type Seat struct {
	record.Header
	State SeatState `json:"state"`
	// Session is the session's short id.
	Session string `json:"session"`
	FleetID string `json:"fleetId"`
	Node    string `json:"node"`
	Player  string `json:"player"`
	Data    string `json:"data,omitempty"`
	Key     string `json:"key,omitempty"`
	// Team and Ticket are set if a matchmaker gave the seat.
	Team   string `json:"team,omitempty"`
	Ticket string `json:"ticket,omitempty"`
	// AcceptBy is when a reserved seat times out.
	AcceptBy time.Time `json:"acceptBy,omitzero"`
	// AcceptedBy identifies the SDK call that made the seat active, until the seat is accepted again.
	AcceptedBy string `json:"acceptedBy,omitempty"`
}

// Meta implements record.Record.
func (s Seat) Meta() record.Meta {
	return record.Meta{Header: s.Header, Kind: record.Seat, State: string(s.State), Parent: s.Session, Player: s.Player, Key: s.Key}
}

// Move follows SeatLifecycle to the state to.
func (s *Seat) Move(to SeatState, now time.Time, reason string) {
	SeatLifecycle.Move(&s.Header, &s.State, to, now, reason)
}

// CheckUsable refuses a seat that is not in the session with the given short id, or is over.
// An empty id stands for the seat's own session.
func (s Seat) CheckUsable(sessionID string) error {
	switch {
	case sessionID != "" && s.Session != sessionID:
		return fault.SeatForeign.Errorf("seat %s belongs to another session", s.ID)
	case s.State == SeatCompleted:
		return fault.SeatCompleted.Errorf("seat %s is completed (%s); reserve a new one", s.ID, s.Reason)
	case s.State == SeatTimedOut:
		return fault.SeatExpired.Errorf("seat %s has expired (%s); reserve a new one", s.ID, s.Reason)
	}
	return nil
}

// Guest is a player who wants a seat.
type Guest struct {
	Player string `json:"player"`
	Data   string `json:"data,omitempty"`
	// Team and Ticket are set by a matchmaker.
	Team   string `json:"team,omitempty"`
	Ticket string `json:"ticket,omitempty"`
}

// CheckPlayerID refuses an id that is empty, too long or not plain text.
func CheckPlayerID(id string) error {
	if id == "" {
		return fault.Invalid.Errorf("a player id is required")
	}
	return words.CheckLine("the player id", id, maxPlayerID)
}

// CheckParty refuses a party that is empty, too large, or has a player twice.
func CheckParty(party []Guest) error {
	if len(party) < 1 || len(party) > MaxSeats {
		return fault.Invalid.Errorf("a party must have 1 to %d players, not %d", MaxSeats, len(party))
	}
	seen := make(map[string]bool, len(party))
	for _, guest := range party {
		if err := cmp.Or(CheckPlayerID(guest.Player), words.CheckSize("the player data", guest.Data, maxPlayerData)); err != nil {
			return err
		}
		if seen[guest.Player] {
			return fault.Invalid.Errorf("player %s is in the party twice", words.Quote(guest.Player))
		}
		seen[guest.Player] = true
	}
	return nil
}
