package gamelift

import (
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/ticket"
)

// SeatStatuses names the states of a seat.
var SeatStatuses = map[session.SeatState]string{
	session.SeatReserved: "RESERVED", session.SeatActive: "ACTIVE", session.SeatCompleted: "COMPLETED", session.SeatTimedOut: "TIMEDOUT",
}

// AttributeTypes names the types of a player's attributes.
var AttributeTypes = map[flexmatch.Type]string{
	flexmatch.Number: "DOUBLE", flexmatch.String: "STRING", flexmatch.StringList: "STRING_LIST", flexmatch.StringNumberMap: "STRING_DOUBLE_MAP",
}

// UpdateReasons names the ends of a backfill ticket for its game.
var UpdateReasons = map[ticket.State]string{
	ticket.Completed: "MATCHMAKING_DATA_UPDATED", ticket.Failed: "BACKFILL_FAILED", ticket.TimedOut: "BACKFILL_TIMED_OUT", ticket.Cancelled: "BACKFILL_CANCELLED",
}

// Port is the one port of an endpoint that GameLift has a place for.
func Port(endpoint session.Endpoint) int { return endpoint.Ports[game.MainPort(endpoint.Ports)] }
