// Package gamelift4 serves the protocol of the Amazon GameLift Server SDK 4 for C#: calls over HTTP, and pushes on a WebSocket.
package gamelift4

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/serversdk"
	"github.com/berth/berth/internal/serversdk/auxproxy"
	"github.com/berth/berth/internal/serversdk/gameliftsdk"
)

// The loopback ports that are compiled into the SDK.
const (
	CallPort = 5758
	PushPort = 5759
)

// PIDHeader is where a call says which process it comes from.
const PIDHeader = "Gamelift-Server-Pid"

const targetHeader = "Gamelift-Target"

// ServeCall answers one call of a server that is known to be the caller.
func ServeCall(w http.ResponseWriter, r *http.Request, server serversdk.Server) {
	answer, err := perform(w, r, server)
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		answer = auxproxy.Failure(err)
		w.WriteHeader(gameliftsdk.Status(err))
	} else if answer == nil {
		answer = gameliftsdk.Object{}
	}
	_, _ = io.WriteString(w, answer.JSON()) // the call fails in the game
}

func perform(w http.ResponseWriter, r *http.Request, server serversdk.Server) (gameliftsdk.Object, error) {
	name := r.Header.Get(targetHeader)
	if r.Method != http.MethodPost || name == "" {
		return nil, fault.Invalid.Errorf("a call is a POST with the name of its message in the header %s", targetHeader)
	}
	message, err := io.ReadAll(http.MaxBytesReader(w, r.Body, gameliftsdk.MaxMessageBytes))
	if err != nil {
		return nil, fault.Invalid.Errorf("read a message of at most %d bytes: %v", gameliftsdk.MaxMessageBytes, err)
	}
	call, err := auxproxy.Decode(name, message)
	if err != nil {
		return nil, err
	}
	return call.Perform(r.Context(), server)
}

// ServePushes tells a server that is known to be the caller its news, until the connection breaks or the request's context ends.
func ServePushes(w http.ResponseWriter, r *http.Request, server serversdk.Server) {
	gameliftsdk.Serve(w, r, server, func(s *gameliftsdk.Socket) gameliftsdk.Protocol { return protocol{s} })
}

type protocol struct {
	socket *gameliftsdk.Socket
}

func (protocol) Greet(context.Context) error { return nil }

// Receive drops the frame. The SDK sends none, and would not come back if it were hung up on.
func (protocol) Receive(context.Context, websocket.MessageType, []byte) error { return nil }

func (p protocol) Push(ctx context.Context, news gameliftsdk.News) error {
	name, message := auxproxy.Push(news, time.Millisecond)
	message["@type"] = "type.googleapis.com/" + auxproxy.Prefix + name
	return p.socket.Send(ctx, gameliftsdk.Object{"innerMessage": message}.JSON())
}
