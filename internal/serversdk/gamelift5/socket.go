// Package gamelift5 serves the WebSocket protocol of the Amazon GameLift Server SDK 5.
package gamelift5

import (
	"context"
	"net/http"

	"github.com/coder/websocket"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/gamelift"
	"github.com/berth/berth/internal/serversdk"
	"github.com/berth/berth/internal/serversdk/gameliftsdk"
)

// Env returns the variables that point an SDK at url. The host id may hold only letters, digits and dashes.
func Env(url, token, serverID, fleetID, hostID string) map[string]string {
	return map[string]string{
		"GAMELIFT_SDK_WEBSOCKET_URL": url,
		"GAMELIFT_SDK_AUTH_TOKEN":    token,
		"GAMELIFT_SDK_PROCESS_ID":    serverID,
		"GAMELIFT_SDK_FLEET_ID":      fleetID,
		"GAMELIFT_SDK_HOST_ID":       hostID,
	}
}

// Handler serves the protocol on any path, because some SDKs add a slash to theirs.
func Handler(host serversdk.Host) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := r.URL.Query().Get("Authorization")
		if token == "SigV4" {
			http.Error(w, "This endpoint takes the token in GAMELIFT_SDK_AUTH_TOKEN, not SigV4.", http.StatusForbidden)
			return
		}
		// The token alone identifies the process, and lasts as long as it does. So it never needs a RefreshConnection.
		server, err := host.Authenticate(token, game.GameLift)
		if err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		Serve(w, r, server)
	})
}

// Serve speaks the protocol for an authenticated server, until the connection breaks or the request's context ends.
func Serve(w http.ResponseWriter, r *http.Request, server serversdk.Server) {
	gameliftsdk.Serve(w, r, server, func(s *gameliftsdk.Socket) gameliftsdk.Protocol { return protocol{s, server} })
}

type protocol struct {
	socket *gameliftsdk.Socket
	server serversdk.Server
}

func (p protocol) Greet(context.Context) error { return nil }

func (p protocol) Receive(ctx context.Context, _ websocket.MessageType, frame []byte) error {
	r, err := parseRequest(frame)
	reply := func() { _ = p.send(ctx, answer(ctx, p.server, r)) } // the call fails in the game
	switch {
	case err != nil:
	case r.reachesControl():
		err = p.socket.Aside(reply)
	default:
		reply()
	}
	if err != nil {
		return p.send(ctx, failure(r, err))
	}
	return nil
}

func (p protocol) send(ctx context.Context, message object) error {
	return p.socket.Send(ctx, message.JSON())
}

// Push sends a message that has neither RequestId nor StatusCode.
func (p protocol) Push(ctx context.Context, news gameliftsdk.News) error {
	switch news.Kind {
	case gameliftsdk.SessionStarted:
		return p.send(ctx, createGameSession(news.View))
	case gameliftsdk.BackfillEnded:
		return p.send(ctx, updateGameSession(news.View, news.Update))
	default:
		return p.send(ctx, object{"Action": "TerminateProcess", "TerminationTime": news.View.Stop.At.UnixMilli()})
	}
}

func createGameSession(view serversdk.View) object {
	push := gameSession(view)
	push["Action"], push["GameSessionName"] = "CreateGameSession", view.Session.Settings.Name
	return push
}

func updateGameSession(view serversdk.View, update ticket.Update) object {
	updated := gameSession(view)
	updated["Name"], updated["FleetId"] = view.Session.Settings.Name, view.FleetID
	return object{"Action": "UpdateGameSession", "UpdateReason": gamelift.UpdateReasons[update.State], "BackfillTicketId": update.Ticket, "GameSession": updated}
}

// gameSession holds the fields that both pushes of a session name alike.
func gameSession(view serversdk.View) object {
	fields := gameliftsdk.GameSession(view)
	fields["MaximumPlayerSessionCount"], fields["GameProperties"] = view.Session.Settings.Seats, gameliftsdk.Properties(view)
	return fields
}
