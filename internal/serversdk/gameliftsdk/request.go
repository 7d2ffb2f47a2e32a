// Package gameliftsdk holds what every version of the Amazon GameLift Server SDK asks and hears, apart from its encoding.
package gameliftsdk

import (
	"cmp"
	"context"
	"net/http"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/gamelift"
	"github.com/berth/berth/internal/serversdk"
)

// maxPageSize is all that the fixed-buffer build of the C++ SDK can hold.
const maxPageSize = 50

// Request has the fields of all calls. Their JSON is that of SDK 5.
type Request struct {
	Port                      int
	HealthStatus              bool
	GameSessionID             string `json:"GameSessionId"`
	PlayerSessionID           string `json:"PlayerSessionId"`
	PlayerID                  string `json:"PlayerId"`
	PlayerSessionPolicy       string
	PlayerSessionStatusFilter string
	Limit                     int
	NextToken                 string

	GameSessionArn, MatchmakingConfigurationArn string
	TicketID                                    string `json:"TicketId"`
	Players                                     []Player
}

var statuses = map[fault.Kind]int{
	fault.KindInternal:        http.StatusInternalServerError,
	fault.KindInvalid:         http.StatusBadRequest,
	fault.KindNotFound:        http.StatusNotFound,
	fault.KindConflict:        http.StatusConflict,
	fault.KindWrongState:      http.StatusConflict,
	fault.KindExhausted:       http.StatusTooManyRequests,
	fault.KindUnauthenticated: http.StatusUnauthorized,
	fault.KindForbidden:       http.StatusForbidden,
	fault.KindUnavailable:     http.StatusInternalServerError,
	fault.KindUnsupported:     http.StatusBadRequest,
}

// Status is the HTTP status by which the SDKs tell one failure from another.
func Status(err error) int { return statuses[fault.From(err).Code.Kind()] }

// Session is the short id of the session that the request is about.
func (r Request) Session() string { return session.ShortID(r.GameSessionID) }

// Ready performs ProcessReady.
func (r Request) Ready(server serversdk.Server, atNextHealth bool) error {
	if r.Port < 1 || r.Port > fleet.HighestPort {
		return fault.Invalid.Errorf("Port must be between 1 and %d", fleet.HighestPort)
	}
	return server.Ready(serversdk.Readiness{Port: r.Port, AtNextHealth: atNextHealth})
}

// ChangeSeat performs AcceptPlayerSession or RemovePlayerSession.
func (r Request) ChangeSeat(ctx context.Context, server serversdk.Server, action exchange.Action) error {
	_, err := server.Call(ctx, exchange.Call{Action: action, Session: r.Session(), Seat: r.PlayerSessionID})
	return err
}

// UpdatePolicy performs UpdatePlayerSessionCreationPolicy.
func (r Request) UpdatePolicy(ctx context.Context, server serversdk.Server) error {
	if r.PlayerSessionPolicy != "ACCEPT_ALL" && r.PlayerSessionPolicy != "DENY_ALL" {
		return fault.Invalid.Errorf("PlayerSessionPolicy must be ACCEPT_ALL or DENY_ALL")
	}
	_, err := server.Call(ctx, exchange.Call{Action: exchange.SetJoining, Session: r.Session(), Closed: r.PlayerSessionPolicy == "DENY_ALL"})
	return err
}

// Describe performs DescribePlayerSessions. The page is never nil.
func (r Request) Describe(ctx context.Context, server serversdk.Server) (page []Object, nextToken string, err error) {
	view := server.View()
	call := exchange.Call{
		Action: exchange.ListSeats, Session: r.Session(), Seat: r.PlayerSessionID, Player: r.PlayerID,
		After: r.NextToken, Limit: min(cmp.Or(max(r.Limit, 0), maxPageSize), maxPageSize),
	}
	for state, name := range gamelift.SeatStatuses {
		if name == r.PlayerSessionStatusFilter {
			call.State = state
		}
	}
	switch {
	case r.GameSessionID+r.PlayerSessionID+r.PlayerID == "":
		return nil, "", fault.Invalid.Errorf("one of GameSessionId, PlayerSessionId and PlayerId is required")
	case r.PlayerSessionStatusFilter != "" && call.State == "":
		return nil, "", fault.Invalid.Errorf("PlayerSessionStatusFilter must be RESERVED, ACTIVE, COMPLETED or TIMEDOUT")
	case call.Session == "" && view.Session != nil:
		call.Session = view.Session.ID
	}
	var result exchange.Result
	if call.Session != "" {
		result, err = server.Call(ctx, call)
	}
	page = []Object{}
	for _, seat := range result.Seats {
		page = append(page, playerSession(seat, view.Endpoint))
	}
	return page, result.Next, err
}
