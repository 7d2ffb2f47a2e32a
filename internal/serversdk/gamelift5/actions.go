package gamelift5

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/serversdk"
)

// maxPageSize is all that the fixed-buffer build of the C++ SDK can hold.
const maxPageSize = 50

var errTooManyCalls = fault.RateLimited.Errorf("more than %d calls are waiting for an answer", maxOpenCalls)

// object is a flat message. The SDKs need its keys in exactly this letter case.
type object map[string]any

// request has the fields of all actions. RequestId is not unique, so nothing is cached by it.
type request struct {
	Action                    string
	RequestID                 string `json:"RequestId"`
	Port                      int
	HealthStatus              bool
	GameSessionID             string `json:"GameSessionId"`
	PlayerSessionID           string `json:"PlayerSessionId"`
	PlayerID                  string `json:"PlayerId"`
	PlayerSessionPolicy       string
	PlayerSessionStatusFilter string
	Limit                     int
	NextToken                 string
}

// parseRequest returns as much of a wrong request as it could read, so that the error can be addressed to it.
func parseRequest(frame []byte) (request, error) {
	var r request
	if err := json.Unmarshal(frame, &r); err != nil {
		return r, fault.Invalid.Errorf("the message is not a valid request: %v", err)
	}
	return r, nil
}

func (r request) reachesControl() bool {
	switch r.Action {
	case "AcceptPlayerSession", "RemovePlayerSession", "UpdatePlayerSessionCreationPolicy", "DescribePlayerSessions":
		return true
	default:
		return false
	}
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

func failure(r request, err error) object {
	return object{"Action": r.Action, "RequestId": r.RequestID, "StatusCode": statuses[fault.From(err).Code.Kind()], "ErrorMessage": err.Error()}
}

// answer always echoes the action, by which the C++ and C# SDKs choose their parser.
func answer(ctx context.Context, server serversdk.Server, r request) object {
	reply := object{"Action": r.Action, "RequestId": r.RequestID, "StatusCode": http.StatusOK}
	if err := perform(ctx, server, r, reply); err != nil {
		return failure(r, err)
	}
	return reply
}

func perform(ctx context.Context, server serversdk.Server, r request, reply object) (err error) {
	call := exchange.Call{Session: session.ShortID(r.GameSessionID), Seat: r.PlayerSessionID}
	switch r.Action {
	case "ActivateServerProcess":
		if r.Port < 1 || r.Port > fleet.HighestPort {
			return fault.Invalid.Errorf("Port must be between 1 and %d", fleet.HighestPort)
		}
		// An SDK drops a session that arrives before it has read this reply. Its first heartbeat shows that it has.
		return server.Ready(serversdk.Readiness{Port: r.Port, AtNextHealth: true})
	case "HeartbeatServerProcess":
		server.Health(r.HealthStatus)
	case "ActivateGameSession":
		return server.Finalize(call.Session, nil)
	case "TerminateServerProcess":
		server.Ending()
	case "AcceptPlayerSession":
		call.Action = exchange.Accept
		_, err = server.Call(ctx, call)
	case "RemovePlayerSession":
		call.Action = exchange.Remove
		_, err = server.Call(ctx, call)
	case "UpdatePlayerSessionCreationPolicy":
		if r.PlayerSessionPolicy != "ACCEPT_ALL" && r.PlayerSessionPolicy != "DENY_ALL" {
			return fault.Invalid.Errorf("PlayerSessionPolicy must be ACCEPT_ALL or DENY_ALL")
		}
		call.Action, call.Closed = exchange.SetJoining, r.PlayerSessionPolicy == "DENY_ALL"
		_, err = server.Call(ctx, call)
	case "DescribePlayerSessions":
		return describePlayerSessions(ctx, server, r, reply)
	case "GetComputeCertificate":
		var certificate serversdk.Certificate
		certificate, err = server.Certificate()
		reply["CertificatePath"], reply["ComputeName"] = certificate.File, certificate.HostName
	case "GetFleetRoleCredentials":
		// Empty credentials are the protocol's way to say that this is not a fleet managed by AWS.
		for _, key := range []string{"AssumedRoleUserArn", "AssumedRoleId", "AccessKeyId", "SecretAccessKey", "SessionToken"} {
			reply[key] = ""
		}
		reply["Expiration"] = 0
	case "StartMatchBackfill", "StopMatchBackfill":
		return fault.Unsupported.Errorf("%s is not supported: this Berth has no matchmaker", r.Action)
	default:
		return fault.Unsupported.Errorf("there is no action %s", words.Quote(r.Action))
	}
	return err
}

var statusNames = map[session.SeatState]string{
	session.SeatReserved: "RESERVED", session.SeatActive: "ACTIVE", session.SeatCompleted: "COMPLETED", session.SeatTimedOut: "TIMEDOUT",
}

func describePlayerSessions(ctx context.Context, server serversdk.Server, r request, reply object) error {
	view := server.View()
	call := exchange.Call{
		Action: exchange.ListSeats, Session: session.ShortID(r.GameSessionID), Seat: r.PlayerSessionID, Player: r.PlayerID,
		After: r.NextToken, Limit: min(cmp.Or(max(r.Limit, 0), maxPageSize), maxPageSize),
	}
	for state, name := range statusNames {
		if name == r.PlayerSessionStatusFilter {
			call.State = state
		}
	}
	switch {
	case r.GameSessionID+r.PlayerSessionID+r.PlayerID == "":
		return fault.Invalid.Errorf("one of GameSessionId, PlayerSessionId and PlayerId is required")
	case r.PlayerSessionStatusFilter != "" && call.State == "":
		return fault.Invalid.Errorf("PlayerSessionStatusFilter must be RESERVED, ACTIVE, COMPLETED or TIMEDOUT")
	case call.Session == "" && view.Session != nil:
		call.Session = view.Session.ID
	}
	var result exchange.Result
	if call.Session != "" {
		var err error
		if result, err = server.Call(ctx, call); err != nil {
			return err
		}
	}
	playerSessions := []object{}
	for _, seat := range result.Seats {
		playerSessions = append(playerSessions, playerSession(seat, view.Endpoint))
	}
	reply["PlayerSessions"], reply["NextToken"] = playerSessions, result.Next
	return nil
}

func playerSession(seat session.Seat, endpoint session.Endpoint) object {
	var ended int64
	if seat.Ended() {
		ended = seat.EndedAt.UnixMilli()
	}
	return object{
		"PlayerSessionId": seat.ID, "PlayerId": seat.Player, "PlayerData": seat.Data, "Status": statusNames[seat.State],
		"GameSessionId": session.FullID(seat.FleetID, seat.Session), "FleetId": seat.FleetID,
		"IpAddress": endpoint.Host, "DnsName": endpoint.DNSName, "Port": endpoint.Ports[game.MainPort(endpoint.Ports)],
		"CreationTime": seat.CreatedAt.UnixMilli(), "TerminationTime": ended,
	}
}
