package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/node/gateway/dialect"
)

const (
	// chunkBytes is what one socket relays in a round, and so all that is kept for a slow reader.
	chunkBytes = 32 << 10
	// maxHeldBytes is what is read from a held connection. The rest waits in the kernel.
	maxHeldBytes    = 16 << 10
	acceptsPerRound = 16
	acceptRest      = 100 * time.Millisecond
)

// pipe is one direction of a TCP flow.
type pipe struct {
	// Pending has been read and not yet written.
	Pending []byte `json:"pending,omitempty"`
	// Drained says that nothing more will be read, and Closed that nothing more will be written.
	Drained bool `json:"drained,omitempty"`
	Closed  bool `json:"closed,omitempty"`
}

func (p *pipe) abandon() { *p = pipe{Drained: true, Closed: true} }

// write passes on what is pending and then data, and keeps what fd does not take.
func (p *pipe) write(fd int, data []byte) error {
	queued := len(p.Pending) > 0
	if queued {
		data = append(p.Pending, data...)
	}
	if len(data) > 0 {
		count, err := transmit(fd, data)
		if err != nil && !errors.Is(err, unix.EAGAIN) {
			p.abandon()
			return err
		}
		if p.Pending = data[count:]; len(p.Pending) == 0 {
			p.Pending = nil
		} else if !queued {
			p.Pending = bytes.Clone(p.Pending)
		}
	}
	if p.Drained && !p.Closed && len(p.Pending) == 0 {
		p.Closed = true
		_ = unix.Shutdown(fd, unix.SHUT_WR) // a broken socket says so when it is read
	}
	return nil
}

func (l *listener) accept() {
	w, r := l.route, l.route.relay
	for range acceptsPerRound {
		fd, peer, err := unix.Accept4(l.Socket, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		switch client := fromSockaddr(peer); {
		case errors.Is(err, unix.EAGAIN):
			return
		case errors.Is(err, unix.ECONNABORTED):
		case err != nil:
			// The connection stays in the backlog, so the socket would be ready again at once.
			w.Refused[refusedByDescriptors]++
			r.poller.change(l.Socket, quiet)
			r.resting, r.restUntil = append(r.resting, l), cmp.Or(r.restUntil, r.now.Add(acceptRest))
			return
		case fd >= r.descriptorLimit:
			w.Refused[refusedByDescriptors]++
			_ = unix.Close(fd)
		case !w.admit(client.Addr(), !l.Port.OnlyQueries):
			_ = unix.Close(fd)
		default:
			l.welcome(fd, client)
		}
	}
}

func (l *listener) welcome(fd int, client netip.AddrPort) {
	stream := dialect.NewStream(l.Port.Dialect)
	f := l.newFlow(client, stream != nil || l.Port.OnlyQueries)
	f.Stream, f.Listening = stream, stream != nil
	var err error
	if f.Front, err = l.route.relay.poller.adopt(fd, f); err != nil {
		f.end("the gateway could not take the connection: " + err.Error())
		return
	}
	f.start()
	f.settle()
}

// announce puts the PROXY header before all that the client has sent.
func (f *flow) announce(backend netip.AddrPort) {
	if f.route.Policy.Proxy == world.NoProxy {
		return
	}
	from, to := netip.AddrPortFrom(f.Source, firstSourcePort), backend
	if public, err := unix.Getsockname(f.Front); err == nil && !f.route.SuppressAddresses {
		from, to = f.Client, fromSockaddr(public)
	}
	f.Up.Pending = slices.Concat(proxyHeader(f.route.Policy.Proxy, from, to), f.Up.Pending)
}

func (f *flow) streamReady(fd int, events uint32) {
	const broken = unix.EPOLLERR | unix.EPOLLHUP
	switch input := events&(readable|broken) != 0; {
	case fd == f.Back && input && f.wantsDown():
		f.pumpDown()
	case fd == f.Front && input && f.wantsUp():
		f.pumpUp()
	case fd == f.Front && events&unix.EPOLLERR != 0 && !f.passes():
		f.end(reasonClientClosed)
	case fd == f.Front && events&unix.EPOLLERR != 0:
		f.closedBy(reasonClientClosed)
		f.Down.abandon()
	}
	f.settle()
}

func (f *flow) wantsUp() bool {
	return !f.Up.Drained && (len(f.Up.Pending) == 0 || !f.passes() && len(f.Up.Pending) < maxHeldBytes)
}

func (f *flow) wantsDown() bool { return !f.Down.Drained && len(f.Down.Pending) == 0 }

// closedBy notes the reason of the side that closed first.
func (f *flow) closedBy(reason string) {
	f.Record.Reason = cmp.Or(f.Record.Reason, reason)
	f.schedule()
}

// gameFailed notes an error on the game's socket.
func (f *flow) gameFailed(err error) {
	if errors.Is(err, unix.ECONNREFUSED) {
		f.closedBy(reasonGameRefused)
	} else {
		f.closedBy(reasonGameClosed)
	}
	f.Up.abandon()
}

func (f *flow) writeUp(data []byte) {
	if err := f.Up.write(f.Back, data); err != nil {
		f.gameFailed(err)
	}
}

func (f *flow) writeDown(data []byte) {
	f.Record.BytesOut += int64(len(data))
	if f.Down.write(f.Front, data) != nil {
		f.closedBy(reasonClientClosed)
	}
}

func (f *flow) pumpUp() {
	buffer := f.route.relay.chunk
	if !f.passes() {
		buffer = buffer[:maxHeldBytes-len(f.Up.Pending)]
	}
	count, err := receive(f.Front, buffer)
	if count == 0 {
		if !errors.Is(err, unix.EAGAIN) {
			f.clientClosed(err)
		}
		return
	}
	data := buffer[:count]
	f.route.relay.moderator.sawStream(count)
	f.Heard, f.FromClient = f.route.relay.now, f.route.relay.now
	f.Record.BytesIn += int64(count)
	var questions []dialect.Question
	if f.Record.Query && f.Stream != nil {
		questions = f.Stream.Feed(data)
		f.learn(f.Stream.Kind)
	}
	if f.passes() {
		f.writeUp(data)
		return
	}
	f.Up.Pending = append(f.Up.Pending, data...)
	f.Local = f.Local && f.Record.Query
	if f.route.Gate.State == Open && !f.Local {
		f.release()
		return
	}
	if f.hold(); !f.ended() && f.Record.Query {
		f.answerLocally(questions)
	}
}

func (f *flow) clientClosed(err error) {
	// A client that has been held may only have finished sending. Not so if it has said nothing, or its game never does that.
	if !f.spliced() && (err != nil || len(f.Up.Pending) == 0 || f.Stream != nil) && len(f.Down.Pending) == 0 {
		f.end(reasonClientClosed)
		return
	}
	f.closedBy(reasonClientClosed)
	if f.Up.Drained = true; err != nil {
		f.Down.abandon()
	}
}

func (f *flow) answerLocally(questions []dialect.Question) {
	for _, question := range questions {
		if len(f.Down.Pending) > dialect.MaxReplyBytes || f.Down.Drained {
			return
		}
		answer := f.storedAnswer(question)
		if answer == nil {
			return
		}
		// What has been answered is not for the game.
		f.Up.Pending, f.Local = bytes.Clone(f.Stream.Unread), !f.spliced()
		if question.Last {
			f.Down.Drained = true
			f.closedBy(reasonAnswered)
		}
		f.writeDown(answer)
	}
}

func (f *flow) pumpDown() {
	if !f.wantsDown() {
		return
	}
	count, err := receive(f.Back, f.route.relay.chunk)
	if count == 0 {
		if !errors.Is(err, unix.EAGAIN) {
			f.gameClosed(err)
		}
		return
	}
	data := f.route.relay.chunk[:count]
	f.route.relay.moderator.sawStream(count)
	f.writeDown(data)
	f.gameSpoke(true)
	if f.Listening {
		if f.Reply = append(f.Reply, data...); f.storeReply(f.Reply) || len(f.Reply) >= dialect.MaxReplyBytes {
			f.Reply, f.Listening = nil, false
		}
	}
}

func (f *flow) gameClosed(err error) {
	if f.Down.Drained = true; err != nil {
		f.gameFailed(err)
	}
	f.closedBy(reasonGameClosed)
}

// settle writes what can be written, ends a flow that is done, and else watches for what it waits for.
func (f *flow) settle() {
	if f.ended() {
		return
	}
	if f.Front == noSocket {
		f.schedule()
		return
	}
	// The end of the client's bytes needs no wake: the game finds it when it next runs.
	if f.passes() || f.spliced() && len(f.Up.Pending) == 0 {
		f.writeUp(nil)
	}
	f.writeDown(nil)
	if f.Down.Closed && (f.Up.Closed || f.Up.Drained && !f.passes()) {
		f.end(f.Record.Reason)
		return
	}
	f.expect(f.Front, &f.frontEvents, f.wantsUp(), len(f.Down.Pending) > 0)
	if f.spliced() {
		f.expect(f.Back, &f.backEvents, f.wantsDown(), len(f.Up.Pending) > 0 && f.passes())
	}
}

func (f *flow) expect(fd int, current *uint32, input, room bool) {
	var events uint32
	if input {
		events |= readable
	}
	if room {
		events |= writable
	}
	if events = cmp.Or(events, quiet); events != *current {
		*current = events
		f.route.relay.poller.change(fd, events)
	}
}

func (f *flow) sayFarewell() {
	// Closing with bytes unread would reset the connection, and the client might not see the farewell.
	count, _ := receive(f.Front, f.route.relay.chunk)
	if f.Stream != nil && !f.spliced() {
		f.Stream.Feed(f.route.relay.chunk[:count])
		f.learn(f.Stream.Kind)
		f.writeDown(f.Stream.Farewell())
	}
}
