// Package gamelift5 serves the WebSocket protocol of the Amazon GameLift Server SDK 5.
package gamelift5

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/serversdk"
)

const (
	maxFrameBytes = 1 << 20
	// maxOpenCalls bounds one socket's seat calls that wait for control. More are refused, so that heartbeats still get through.
	maxOpenCalls = 256
	writeTimeout = 20 * time.Second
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
		// The token is the only credential, so an Origin header, which C# sends, proves nothing either way.
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
		if err != nil {
			return // Accept has answered
		}
		conn.SetReadLimit(maxFrameBytes)
		(&socket{conn: conn, server: server}).serve(r.Context())
	})
}

type socket struct {
	conn   *websocket.Conn
	server serversdk.Server
}

func (s *socket) serve(ctx context.Context) {
	var routines sync.WaitGroup
	defer routines.Wait()
	// Never a close frame: after code 1000 or 1001 the C++ and C# SDKs would not connect again.
	defer s.conn.CloseNow()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	attachment := s.server.Attach()
	defer attachment.Detach()
	routines.Go(func() { s.push(ctx, attachment) })

	// Calls that wait for control hold up neither each other nor this loop, which also answers pings.
	open := make(chan struct{}, maxOpenCalls)
	for {
		_, frame, err := s.conn.Read(ctx)
		if err != nil {
			return
		}
		r, err := parseRequest(frame)
		switch {
		case err != nil:
			s.reply(ctx, failure(r, err))
		case !r.reachesControl():
			s.reply(ctx, answer(ctx, s.server, r))
		case len(open) == cap(open):
			s.reply(ctx, failure(r, errTooManyCalls))
		default:
			open <- struct{}{}
			routines.Go(func() {
				s.reply(ctx, answer(ctx, s.server, r))
				<-open
			})
		}
	}
}

func (s *socket) reply(ctx context.Context, message object) {
	_ = s.send(ctx, message) // the call fails in the game
}

func (s *socket) send(ctx context.Context, message object) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	frame, err := json.Marshal(message)
	if err == nil {
		err = s.conn.Write(ctx, websocket.MessageText, frame)
	}
	if err != nil {
		_ = s.conn.CloseNow() // the SDK connects again
	}
	return err
}

// push tells the game of its session and of its end. A push has neither RequestId nor StatusCode,
// and is sent once: the SDKs would run the game's callback again for a repeat.
func (s *socket) push(ctx context.Context, attachment serversdk.Attachment) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-attachment.Changed():
		}
		if ctx.Err() != nil {
			return
		}
		view := s.server.View()
		if view.Session != nil {
			attachment.TellOnce(view.Session.ID, func() error { return s.send(ctx, createGameSession(view)) })
		}
		if view.Stop != nil {
			at := view.Stop.At.UnixMilli()
			attachment.TellOnce("stop at "+strconv.FormatInt(at, 10), func() error {
				return s.send(ctx, object{"Action": "TerminateProcess", "TerminationTime": at})
			})
		}
	}
}

func createGameSession(view serversdk.View) object {
	settings := view.Session.Settings
	// The protocol has no place for options, so they travel as properties. Those are vetted, and so win.
	properties := map[string]string{}
	maps.Copy(properties, settings.Properties)
	maps.Copy(properties, settings.Options)
	return object{
		"Action":                    "CreateGameSession",
		"GameSessionId":             session.FullID(view.FleetID, view.Session.ID),
		"GameSessionName":           settings.Name,
		"GameSessionData":           settings.Data,
		"MatchmakerData":            "",
		"MaximumPlayerSessionCount": settings.Seats,
		"IpAddress":                 view.Endpoint.Host,
		"DnsName":                   view.Endpoint.DNSName,
		"Port":                      view.Endpoint.Ports[game.MainPort(view.Endpoint.Ports)],
		"GameProperties":            properties,
	}
}
