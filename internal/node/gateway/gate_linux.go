package gateway

import (
	"cmp"
	"errors"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/node/gateway/dialect"
)

func (w *route) setGate(gate Gate) {
	earlier := w.Gate
	if w.Gate = gate; gate.State != earlier.State {
		w.WakeGranted = false
		delete(w.relay.wakes, w.World)
	}
	for _, f := range w.flows() {
		moved := gate.State == Open && f.Record.BackendAddress != w.backend(f.Record.Port).String()
		if f.spliced() && (gate.Run != earlier.Run || moved) {
			f.loseGame()
		}
		if !f.ended() {
			f.followGate()
		}
	}
}

func (w *route) backend(port string) netip.AddrPort {
	return netip.AddrPortFrom(loopback, uint16(w.Gate.Backends[port]))
}

// loseGame parts a flow from a game process that has gone. A UDP flow can go on with the next.
func (f *flow) loseGame() {
	if f.Record.Protocol == game.UDP {
		f.route.relay.poller.close(&f.Back)
		return
	}
	// The game's last words may still be in the socket.
	f.pumpDown()
	f.end(reasonGameEnded)
}

// followGate does with a flow what a new gate asks for.
func (f *flow) followGate() {
	switch state := f.route.Gate.State; {
	case state == Open && !f.Local:
		f.release()
	case state == Shut && !f.spliced(), f.held() && (state == Shut || f.wakesWorld()):
		f.hold()
	}
	f.settle()
}

// passes reports whether the client's bytes go straight to the game. A game that is being stopped keeps its players to the end.
func (f *flow) passes() bool {
	state := f.route.Gate.State
	return f.spliced() && (state == Open || state == Shut)
}

func (f *flow) held() bool { return !f.HeldSince.IsZero() }

func (f *flow) wakesWorld() bool { return !f.Record.Query || f.Knocked }

// hold makes a flow wait for the game and asks for a wake if it may. It ends a flow that would wait in vain.
func (f *flow) hold() {
	w := f.route
	// Only a client that has said what it wants can be told that the world is not running.
	if w.Gate.State == Shut && (f.Stream == nil || f.Stream.Kind != dialect.Undecided) {
		f.turnAway(cmp.Or(w.Gate.Reason, reasonShut))
		return
	}
	if !f.held() {
		f.HeldSince = w.relay.now
		f.schedule()
	}
	if w.Gate.State != Asleep || !f.wakesWorld() {
		return
	}
	if !f.listener.Port.Wakes {
		f.turnAway(reasonDoesNotWake)
		return
	}
	if !w.WakeGranted && !w.Wakes.take(wakeRate(w.Policy), w.relay.now) {
		w.Refused[refusedByWakeRate]++
		f.turnAway(reasonWakeRate)
		return
	}
	if !w.WakeGranted || w.demanding == 0 {
		w.relay.wakes[w.World] = true
		w.relay.news.Ring()
	}
	if w.WakeGranted = true; !f.Demanding {
		f.Demanding = true
		w.demanding++
	}
}

func (f *flow) stopWaiting() {
	if f.Demanding {
		f.route.demanding--
	}
	if f.held() && f.Record.ServerWasAsleep && !f.Waited && !f.Local {
		f.Record.Wait = f.route.relay.now.Sub(f.HeldSince)
	}
	f.route.queued.remove(f.Queue)
	f.HeldSince, f.Demanding, f.Queue = time.Time{}, false, nil
}

// release lets a flow through an open gate, with all that was held of it.
func (f *flow) release() {
	queue, changed := f.Queue, !f.spliced() || f.held() && !f.Waited
	f.stopWaiting()
	if !f.spliced() && !f.splice() {
		return
	}
	f.Waited = !f.Record.Query || f.Knocked
	for _, datagram := range queue {
		f.forward(datagram)
	}
	if changed {
		f.tell()
	}
	f.schedule()
}

func (f *flow) splice() bool {
	w := f.route
	backend := w.backend(f.Record.Port)
	fd, err := f.dial(backend)
	if err == nil && fd >= w.relay.descriptorLimit {
		fd, err = keepUnless(fd, unix.EMFILE)
	}
	if err == nil {
		f.Back, err = w.relay.poller.adopt(fd, f)
	}
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) {
		w.Refused[refusedByDescriptors]++
	}
	if err != nil {
		f.turnAway("the gateway could not reach the game: " + err.Error())
		return false
	}
	f.Record.BackendAddress, f.SplicedAt, f.backEvents, f.Local = backend.String(), w.relay.now, readable, false
	if f.Record.Protocol == game.TCP {
		f.announce(backend)
	}
	return true
}

func (f *flow) dial(backend netip.AddrPort) (fd int, err error) {
	const attempts = 32
	if backend.Port() == 0 {
		return noSocket, errors.New("it has no such port")
	}
	if f.Record.Protocol == game.TCP {
		return connect(game.TCP, netip.AddrPortFrom(f.Source, 0), backend)
	}
	for attempt := range attempts {
		port := f.route.relay.key.port(f.route.World, f.Record.Port, f.Client, attempt)
		if fd, err = connect(game.UDP, netip.AddrPortFrom(f.Source, port), backend); !errors.Is(err, unix.EADDRINUSE) {
			break
		}
	}
	return fd, err
}

// storedAnswer returns what the game would say to a question, or nil.
func (f *flow) storedAnswer(question dialect.Question) []byte {
	w, r := f.route, f.route.relay
	stored := r.replies.get(w.World, replyKey(f.Record.Port, question.Reply))
	if stored == nil {
		return nil
	}
	if !r.answered.of(w.World, f.Client.Addr()).take(answersPerAddress, r.now) || !w.Answers.take(answersPerWorld, r.now) {
		w.Refused[refusedByAnswerRate]++
		return nil
	}
	return question.Answer(stored)
}

// storeReply reports whether heard was a whole status reply.
func (f *flow) storeReply(heard []byte) bool {
	reply, found := dialect.ReadReply(f.listener.Port.Dialect, f.Record.Protocol, heard)
	if found {
		f.route.relay.replies.put(f.route.World, replyKey(f.Record.Port, reply.Name), reply.Content)
	}
	return found
}
