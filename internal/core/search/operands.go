package search

import (
	"strings"

	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

// row is the session that a query is looking at.
type row struct {
	*session.Session
	state *state.State
	// taken is -1 until somebody asks.
	taken int
	// key is the property that was read last, because a long filter tests one against many values.
	key      string
	property value
}

func (r *row) takenSeats() int {
	if r.taken < 0 {
		r.taken = r.state.TakenSeats.Count(r.ID)
	}
	return r.taken
}

// value is what an operand yields. Only the field of the operand's kind is set, and a boolean is 0 or 1.
type value struct {
	missing bool
	number  int64
	text    string
}

type kind int

const (
	textual kind = iota
	numeric
	boolean
)

// operand is something of a session that an expression can name. A server browser shows every
// one of them to any player, so none may read what that hides.
type operand struct {
	kind kind
	read func(*row) value
}

const (
	idOperand      = "gameSessionId"
	timeOperand    = "creationTimeMillis"
	propertyPrefix = "gameSessionProperties."
)

var operands = map[string]operand{
	// The sessions of one fleet share the start of their full ids, so the short ones sort alike.
	idOperand:            {textual, func(r *row) value { return value{text: r.ID} }},
	"gameSessionName":    {textual, func(r *row) value { return value{text: r.Settings.Name, missing: r.Settings.Name == ""} }},
	"maximumSessions":    {numeric, func(r *row) value { return value{number: int64(r.Settings.Seats)} }},
	"playerSessionCount": {numeric, func(r *row) value { return value{number: int64(r.takenSeats())} }},
	timeOperand:          {numeric, func(r *row) value { return value{number: r.CreatedAt.UnixMilli()} }},
	"hasAvailablePlayerSessions": {boolean, func(r *row) value {
		if r.takenSeats() < r.Settings.Seats {
			return value{number: 1}
		}
		return value{}
	}},
}

func property(key string) operand {
	return operand{textual, func(r *row) value {
		if r.key != key {
			text, ok := r.Settings.Properties[key]
			r.key, r.property = key, value{text: text, missing: !ok}
		}
		return r.property
	}}
}

// hasFullID tests for a full id without building one for each session.
func hasFullID(id string) test {
	rest, ok := strings.CutPrefix(id, strings.TrimSuffix(session.FullID("", ""), "/"))
	fleetID, shortID, _ := strings.Cut(rest, "/")
	return func(r *row) bool { return ok && r.ID == shortID && r.FleetID == fleetID }
}
