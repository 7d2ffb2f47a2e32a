package gamelift5

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/serversdk"
	"github.com/berth/berth/internal/serversdk/gameliftsdk"
)

// object is a flat message.
type object = gameliftsdk.Object

// request has the fields of all actions. RequestId is not unique, so nothing is cached by it.
type request struct {
	Action    string
	RequestID string `json:"RequestId"`
	gameliftsdk.Request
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
	case "AcceptPlayerSession", "RemovePlayerSession", "UpdatePlayerSessionCreationPolicy", "DescribePlayerSessions", "StartMatchBackfill", "StopMatchBackfill":
		return true
	default:
		return false
	}
}

func failure(r request, err error) object {
	return object{"Action": r.Action, "RequestId": r.RequestID, "StatusCode": gameliftsdk.Status(err), "ErrorMessage": err.Error()}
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
	switch r.Action {
	case "ActivateServerProcess":
		// An SDK drops a session that arrives before it has read this reply. Its first heartbeat shows that it has.
		return r.Ready(server, true)
	case "HeartbeatServerProcess":
		server.Health(r.HealthStatus)
	case "ActivateGameSession":
		return server.Finalize(r.Session(), nil)
	case "TerminateServerProcess":
		server.Ending()
	case "AcceptPlayerSession":
		return r.ChangeSeat(ctx, server, exchange.Accept)
	case "RemovePlayerSession":
		return r.ChangeSeat(ctx, server, exchange.Remove)
	case "UpdatePlayerSessionCreationPolicy":
		return r.UpdatePolicy(ctx, server)
	case "DescribePlayerSessions":
		reply["PlayerSessions"], reply["NextToken"], err = r.Describe(ctx, server)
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
	case "StartMatchBackfill":
		reply["TicketId"], err = r.StartBackfill(ctx, server)
	case "StopMatchBackfill":
		return r.StopBackfill(ctx, server)
	default:
		return fault.Unsupported.Errorf("there is no action %s", words.Quote(r.Action))
	}
	return err
}
