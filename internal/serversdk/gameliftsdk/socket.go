package gameliftsdk

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/serversdk"
)

const (
	// MaxMessageBytes bounds what a game sends at once.
	MaxMessageBytes = 1 << 20
	// These bound one socket's calls that wait for control. More are refused, so that heartbeats still get through.
	maxOpenCalls = 256
	maxOpenBytes = 4 * MaxMessageBytes
	writeTimeout = 20 * time.Second
)

// Protocol is one version's way to use a Socket. An error of Greet or Receive ends the connection.
// The game is told the text of a fault.Invalid, for which a close frame has 123 bytes.
type Protocol interface {
	// Greet comes before all else.
	Greet(ctx context.Context) error
	// Receive gets the game's frames in order.
	Receive(ctx context.Context, kind websocket.MessageType, frame []byte) error
	// Push gets each piece of news once: the SDKs would run the game's callback again for a repeat.
	Push(ctx context.Context, news News) error
}

// News is something that a game has a callback for.
type News struct {
	Kind NewsKind
	View serversdk.View
	// Update is set for BackfillEnded.
	Update ticket.Update
}

// NewsKind says which callback is meant.
type NewsKind int

// The kinds of news.
const (
	SessionStarted NewsKind = iota
	BackfillEnded
	StopAnnounced
)

// Socket is a game's WebSocket.
type Socket struct {
	conn *websocket.Conn
	// frameBytes is the size of the frame that Receive has.
	frameBytes           int64
	openCalls, openBytes atomic.Int64
	routines             sync.WaitGroup
}

// Serve speaks a protocol for an authenticated server, until the connection breaks or the request's context ends.
func Serve(w http.ResponseWriter, r *http.Request, server serversdk.Server, speak func(*Socket) Protocol) {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		w.Header().Set("Upgrade", "websocket")
		http.Error(w, "This endpoint takes only WebSockets.", http.StatusUpgradeRequired)
		return
	}
	// Before the handshake, so that no call of the game can overtake it.
	attachment := server.Attach()
	s := &Socket{}
	defer s.routines.Wait()
	defer attachment.Detach()
	// Some SDKs send an Origin header. Whoever authenticated the server has judged it.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	conn.SetReadLimit(MaxMessageBytes)
	s.conn = conn
	// Never a normal close frame: after code 1000 or 1001 the C++ and C# SDKs would not connect again.
	defer conn.CloseNow()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	protocol := speak(s)
	if protocol.Greet(ctx) != nil {
		return
	}
	s.routines.Go(func() { push(ctx, server, attachment, protocol) })
	for {
		kind, frame, err := conn.Read(ctx)
		if err == nil {
			s.frameBytes = int64(len(frame))
			err = protocol.Receive(ctx, kind, frame)
		}
		if fault.Invalid.Is(err) {
			_ = conn.Close(websocket.StatusProtocolError, err.Error()) // it ends either way
		}
		if err != nil {
			return
		}
	}
}

// Aside runs a call that waits for control, so that it holds up neither other calls nor pings. Only Receive may use it.
func (s *Socket) Aside(call func()) error {
	size := s.frameBytes
	if s.openCalls.Load() == maxOpenCalls || s.openBytes.Load()+size > maxOpenBytes {
		return fault.RateLimited.Errorf("at most %d calls with %d bytes together may wait for an answer", maxOpenCalls, maxOpenBytes)
	}
	s.openCalls.Add(1)
	s.openBytes.Add(size)
	s.routines.Go(func() {
		call()
		s.openCalls.Add(-1)
		s.openBytes.Add(-size)
	})
	return nil
}

// Send writes a text frame. A failure ends the connection.
func (s *Socket) Send(ctx context.Context, frame string) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := s.conn.Write(ctx, websocket.MessageText, []byte(frame))
	if err != nil {
		_ = s.conn.CloseNow() // err is the cause
	}
	return err
}

// push tells the game of its session, its backfill and its end.
func push(ctx context.Context, server serversdk.Server, attachment serversdk.Attachment, protocol Protocol) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-attachment.Changed():
		}
		if ctx.Err() != nil {
			return
		}
		view := server.View()
		tell := func(name string, kind NewsKind, update ticket.Update) {
			attachment.TellOnce(name, func() error { return protocol.Push(ctx, News{Kind: kind, View: view, Update: update}) })
		}
		if view.Session != nil {
			tell(view.Session.ID, SessionStarted, ticket.Update{})
		}
		for _, update := range view.Session.Updates() {
			tell(update.ID, BackfillEnded, update)
		}
		if view.Stop != nil {
			tell("stop at "+strconv.FormatInt(view.Stop.At.UnixMilli(), 10), StopAnnounced, ticket.Update{})
		}
	}
}
