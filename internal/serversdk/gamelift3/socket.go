// Package gamelift3 serves the Socket.IO protocol of the Amazon GameLift Server SDK 3.
package gamelift3

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/berth/berth/internal/serversdk"
	"github.com/berth/berth/internal/serversdk/auxproxy"
	"github.com/berth/berth/internal/serversdk/gameliftsdk"
)

// Port is the loopback port that is compiled into the SDKs.
const Port = 5757

const (
	pingInterval = 25 * time.Second
	// pingTimeout is so long that no pause of game or agent makes an SDK hang up. On loopback a dead peer closes the socket.
	pingTimeout = 24 * time.Hour
)

// Serve speaks the protocol for a server that is known to be the caller, until the connection breaks or the request's context ends.
func Serve(w http.ResponseWriter, r *http.Request, server serversdk.Server) {
	gameliftsdk.Serve(w, r, server, func(s *gameliftsdk.Socket) gameliftsdk.Protocol { return &protocol{socket: s, server: server} })
}

type protocol struct {
	socket *gameliftsdk.Socket
	server serversdk.Server
	// decoder belongs to Receive, and pushes to Push.
	decoder decoder
	pushes  int
}

// Greet opens the default namespace unasked, as Socket.IO 2 does.
func (p *protocol) Greet(ctx context.Context) error {
	open := gameliftsdk.Object{"sid": rand.Text(), "upgrades": []string{}, "pingInterval": pingInterval.Milliseconds(), "pingTimeout": pingTimeout.Milliseconds()}
	if err := p.socket.Send(ctx, "0"+open.JSON()); err != nil {
		return err
	}
	return p.socket.Send(ctx, "40")
}

func (p *protocol) Receive(ctx context.Context, kind websocket.MessageType, frame []byte) error {
	decode := p.decoder.text
	if kind == websocket.MessageBinary {
		decode = p.decoder.binary
	}
	packet, err := decode(frame)
	switch packet.kind {
	case ping:
		return p.socket.Send(ctx, "3"+string(packet.data))
	case goodbye:
		return io.EOF
	case event:
		if err := p.call(ctx, packet); err != nil {
			p.acknowledge(ctx, packet.id, nil, err)
		}
	case nothing:
	}
	return err
}

// call either sees to the event's answer or fails.
func (p *protocol) call(ctx context.Context, event packet) error {
	if event.refusal != nil {
		return event.refusal
	}
	call, err := auxproxy.Decode(strings.TrimPrefix(event.name, auxproxy.Prefix), event.data)
	if err != nil {
		return err
	}
	id := event.id
	perform := func() {
		answer, err := call.Perform(ctx, p.server)
		p.acknowledge(ctx, id, answer, err)
	}
	if call.ReachesControl {
		return p.socket.Aside(perform)
	}
	perform()
	return nil
}

func (p *protocol) acknowledge(ctx context.Context, id string, answer gameliftsdk.Object, err error) {
	if err != nil {
		answer = auxproxy.Failure(err)
	}
	if id != "" {
		_ = p.socket.Send(ctx, "43"+id+arguments(err == nil, answer)) // that ends the connection
	}
}

func (p *protocol) Push(ctx context.Context, news gameliftsdk.News) error {
	name, message := auxproxy.Push(news, time.Second)
	if news.Kind == gameliftsdk.StopAnnounced {
		return p.socket.Send(ctx, "42"+arguments(name, message))
	}
	if news.Kind == gameliftsdk.SessionStarted {
		name = "StartGameSession"
	}
	// The SDKs' handlers of these two events take an acknowledgement, which only an event with an id has.
	p.pushes++
	return p.socket.Send(ctx, "42"+strconv.Itoa(p.pushes)+arguments(name, message))
}

// arguments holds a name or a flag, and then any message as JSON within a string.
func arguments(first any, message gameliftsdk.Object) string {
	list := []any{first}
	if message != nil {
		list = append(list, message.JSON())
	}
	encoded, _ := json.Marshal(list) // strings and flags cannot fail
	return string(encoded)
}
