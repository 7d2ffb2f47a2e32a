// Package auxproxy holds the messages that the Amazon GameLift Server SDKs 3 and 4 share: protobuf from the game, and JSON to it.
// AuxProxy is their name for the agent.
package auxproxy

import (
	"context"
	"net/http"
	"strconv"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/gamelift"
	"github.com/berth/berth/internal/serversdk"
	"github.com/berth/berth/internal/serversdk/gameliftsdk"
)

// Prefix starts the full name of every message.
const Prefix = "com.amazon.whitewater.auxproxy.pbuffer."

// Call is a decoded request.
type Call struct {
	name    string
	request gameliftsdk.Request
	// ReachesControl says that performing the call may take a while.
	ReachesControl bool
}

// Decode reads the message with the given short name.
func Decode(name string, message []byte) (Call, error) {
	call := Call{name: name, ReachesControl: true}
	var fields layout
	switch r := &call.request; name {
	case "ProcessReady":
		fields, call.ReachesControl = layout{2: &r.Port}, false
	case "ReportHealth":
		fields, call.ReachesControl = layout{1: &r.HealthStatus}, false
	case "GameSessionActivate", "GameSessionTerminate":
		fields, call.ReachesControl = layout{1: &r.GameSessionID}, false
	case "ProcessEnding", "GetInstanceCertificate":
		call.ReachesControl = false
	case "AcceptPlayerSession", "RemovePlayerSession":
		fields = layout{1: &r.GameSessionID, 2: &r.PlayerSessionID}
	case "UpdatePlayerSessionCreationPolicy":
		fields = layout{1: &r.GameSessionID, 2: &r.PlayerSessionPolicy}
	case "DescribePlayerSessionsRequest":
		fields = layout{1: &r.GameSessionID, 2: &r.PlayerID, 3: &r.PlayerSessionID, 4: &r.PlayerSessionStatusFilter, 5: &r.NextToken, 6: &r.Limit}
	case "StopMatchmakingRequest":
		fields = layout{1: &r.TicketID, 2: &r.GameSessionArn, 3: &r.MatchmakingConfigurationArn}
	case "BackfillMatchmakingRequest":
		fields = layout{1: &r.TicketID, 2: &r.GameSessionArn, 3: &r.MatchmakingConfigurationArn, 4: func(message []byte) error {
			player, err := decodePlayer(message)
			r.Players = append(r.Players, player)
			return err
		}}
	default:
		return Call{}, fault.Unsupported.Errorf("there is no message %s", words.Quote(name))
	}
	if err := fields.decode(message); err != nil {
		return Call{}, fault.Invalid.Errorf("the message is not a valid %s: %v", name, err)
	}
	return call, nil
}

func decodePlayer(message []byte) (gameliftsdk.Player, error) {
	player := gameliftsdk.Player{PlayerAttributes: map[string]gameliftsdk.Attribute{}, LatencyInMs: map[string]float64{}}
	latencies := map[string]int{}
	err := layout{1: &player.PlayerID, 2: entries(player.PlayerAttributes, attribute), 3: &player.Team, 4: entries(latencies, plain)}.decode(message)
	for region, latency := range latencies {
		player.LatencyInMs[region] = float64(latency)
	}
	return player, err
}

var attributeTypes = map[int]flexmatch.Type{1: flexmatch.String, 2: flexmatch.Number, 3: flexmatch.StringList, 4: flexmatch.StringNumberMap}

func attribute(a *gameliftsdk.Attribute) any {
	return func(message []byte) error {
		var number int
		a.SDM = map[string]float64{}
		err := layout{1: &number, 2: &a.S, 3: &a.N, 4: &a.SL, 5: entries(a.SDM, plain)}.decode(message)
		a.AttrType = strconv.Itoa(number)
		if kind, known := attributeTypes[number]; known {
			a.AttrType = gamelift.AttributeTypes[kind]
		}
		return err
	}
}

// Perform returns the answer, which is nil for most calls.
func (c Call) Perform(ctx context.Context, server serversdk.Server) (answer gameliftsdk.Object, err error) {
	switch r := c.request; c.name {
	case "ProcessReady":
		// These SDKs listen from before this call, and Node's first health report comes a minute after it.
		err = r.Ready(server, false)
	case "ReportHealth":
		server.Health(r.HealthStatus)
	case "GameSessionActivate":
		err = server.Finalize(r.Session(), nil)
	case "GameSessionTerminate":
		_, err = server.EndSession(r.Session())
	case "ProcessEnding":
		server.Ending()
	case "GetInstanceCertificate":
		files, err := server.Certificate()
		return gameliftsdk.Object{
			"certificatePath": files.File, "certificateChainPath": files.ChainFile, "privateKeyPath": files.KeyFile,
			"hostName": files.HostName, "rootCertificatePath": files.RootFile,
		}, err
	case "AcceptPlayerSession":
		err = r.ChangeSeat(ctx, server, exchange.Accept)
	case "RemovePlayerSession":
		err = r.ChangeSeat(ctx, server, exchange.Remove)
	case "UpdatePlayerSessionCreationPolicy":
		err = r.UpdatePolicy(ctx, server)
	case "DescribePlayerSessionsRequest":
		page, next, err := r.Describe(ctx, server)
		for i := range page {
			page[i] = fromSDK5(page[i])
		}
		return gameliftsdk.Object{"playerSessions": page, "nextToken": next}, err
	case "StopMatchmakingRequest":
		err = r.StopBackfill(ctx, server)
	case "BackfillMatchmakingRequest":
		ticket, err := r.StartBackfill(ctx, server)
		return gameliftsdk.Object{"ticketId": ticket}, err
	}
	return nil, err
}

// Failure is the answer to a call that failed.
func Failure(err error) gameliftsdk.Object {
	status := "ERROR_400"
	if gameliftsdk.Status(err) == http.StatusInternalServerError {
		status = "ERROR_500"
	}
	return gameliftsdk.Object{"status": status, "errorMessage": err.Error()}
}
