package exchange

import (
	"cmp"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
)

// Action is something that a game asks of the seat ledger.
type Action string

// The actions.
const (
	Accept Action = "accept"
	// Retract undoes an Accept whose answer never reached the game.
	Retract    Action = "retract"
	Remove     Action = "remove"
	SetJoining Action = "setJoining"
	ListSeats  Action = "listSeats"

	// These take a Room.
	Report        Action = "report"
	Kick          Action = "kick"
	Roster        Action = "roster"
	SetBackfill   Action = "setBackfill"
	StartBackfill Action = "startBackfill"
	StopBackfill  Action = "stopBackfill"
)

// Call is a game's request, passed on by its agent. Each is safe to repeat.
type Call struct {
	Action Action `json:"action"`
	Server string `json:"server"`
	// Session is the short id.
	Session string `json:"session"`
	Seat    string `json:"seat,omitempty"`
	// Attempt ties a Retract to its Accept.
	Attempt string `json:"attempt,omitempty"`
	Closed  bool   `json:"closed,omitempty"`

	// The filters and the page of ListSeats, beside Seat.
	Player string            `json:"player,omitempty"`
	State  session.SeatState `json:"state,omitempty"`
	After  string            `json:"after,omitempty"`
	Limit  int               `json:"limit,omitempty"`

	// Room is a pointer so that calls stay comparable.
	Room *Room `json:"room,omitempty"`
}

const (
	maxFieldBytes = 1024
	maxKeyBytes   = 128
)

// Validate refuses a call outside the limits.
func (call Call) Validate() error {
	if call.Seat == "" && (call.Action == Accept || call.Action == Remove) {
		return fault.Invalid.Errorf("a seat id is required")
	}
	if _, known := session.SeatLifecycle[call.State]; call.State != "" && !known {
		return fault.Invalid.Errorf("there is no seat state %s; %s", words.Quote(string(call.State)), words.Hint(string(call.State), session.SeatLifecycle.States()))
	}
	if call.Limit < 0 || call.Limit > session.MaxSeats {
		return fault.Invalid.Errorf("the page size must be between 1 and %d", session.MaxSeats)
	}
	return cmp.Or(
		call.checkRoom(),
		words.CheckSize("the seat id", call.Seat, maxFieldBytes),
		words.CheckSize("the player id", call.Player, maxFieldBytes),
		words.CheckSize("the page token", call.After, maxFieldBytes),
	)
}

func (call Call) checkRoom() error {
	switch {
	case call.Room == nil:
		return nil
	case call.Action == Report:
		return cmp.Or(session.CheckReports(call.Room.Reports), words.CheckLine("the key", call.Room.Key, maxKeyBytes))
	case call.Action == StopBackfill && call.Room.Ticket == "":
		return fault.Invalid.Errorf("a ticket id is required")
	}
	return cmp.Or(
		words.CheckLine("the key", call.Room.Key, maxKeyBytes),
		words.CheckLine("the ticket id", call.Room.Ticket, maxKeyBytes),
		words.CheckSize("the matchmaker", call.Room.Matchmaker, maxFieldBytes),
	)
}

// Room holds the arguments of the calls about a session's players and its backfill.
type Room struct {
	// Key makes a repeat of the call give the first answer, and change nothing.
	Key     string           `json:"key,omitempty"`
	Reports []session.Report `json:"reports,omitempty"`
	Kick    session.Kick     `json:"kick,omitzero"`
	Refill  ticket.Refill    `json:"refill,omitzero"`
	// Ticket is what the game calls a backfill ticket. Matchmaker and Players are for starting one.
	Ticket     string             `json:"ticket,omitempty"`
	Matchmaker string             `json:"matchmaker,omitempty"`
	Players    []flexmatch.Player `json:"players,omitempty"`
}

// Result is the answer to a Call.
type Result struct {
	Seats []session.Seat `json:"seats,omitempty"`
	// Next continues a list. It is empty on the last page.
	Next string `json:"next,omitempty"`

	Answer session.Answer `json:"answer,omitzero"`
	Refill ticket.Refill  `json:"refill,omitzero"`
	// Members holds the matched players of a Roster, with their attributes.
	Members []flexmatch.Player `json:"members,omitempty"`
}
