package gateway

import (
	"bytes"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/node/gateway/dialect"
)

// gameBatchSize is how many datagrams of the game one flow relays in a round.
const gameBatchSize = 16

// load is an amount of queued datagrams.
type load struct{ count, bytes int }

var (
	maxFlowQueue  = load{64, 64 << 10}
	maxWorldQueue = load{8192, 4 << 20}
)

func loadOf(datagrams ...[]byte) (l load) {
	for _, datagram := range datagrams {
		l.count, l.bytes = l.count+1, l.bytes+len(datagram)
	}
	return l
}

func (l load) plus(other load) load { return load{l.count + other.count, l.bytes + other.bytes} }

func (l load) exceeds(limit load) bool { return l.count > limit.count || l.bytes > limit.bytes }

func (l *load) remove(datagrams [][]byte) {
	gone := loadOf(datagrams...)
	l.count, l.bytes = l.count-gone.count, l.bytes-gone.bytes
}

// receive handles one batch from a public socket. Only one that had input in the last round too is likely to have much.
func (l *listener) receive() {
	in := l.route.relay.in
	var count int
	switch {
	case l.route.relay.poller.readyAgain(&l.lastRound):
		count = in.receive(l.Socket, batchSize)
	case l.At.Address.Addr().IsUnspecified():
		count = in.receive(l.Socket, 1)
	default:
		count = in.receiveOne(l.Socket)
	}
	l.route.relay.moderator.inRound += count
	for i := range count {
		path, datagram := in.path(i), in.datagram(i)
		client := path.client()
		kind, question := dialect.ReadDatagram(l.Port.Dialect, datagram)
		if l.Port.OnlyQueries {
			kind = dialect.Query
		}
		f := l.clients[client]
		fresh := f == nil
		if fresh {
			if !l.route.admit(client.Addr(), kind == dialect.Player || kind == dialect.Knock) {
				continue
			}
			f = l.newFlow(client, kind != dialect.Player)
		}
		f.Path, f.Heard = *path, l.route.relay.now
		f.Record.BytesIn += int64(len(datagram))
		if f.learn(kind); fresh {
			f.start()
		}
		if !f.ended() {
			f.take(datagram, kind, question)
		}
	}
}

// take relays, answers or queues a client's datagram.
func (f *flow) take(datagram []byte, kind dialect.Kind, question dialect.Question) {
	w := f.route
	if kind != dialect.Query {
		f.FromClient = f.Heard
	}
	if w.Gate.State == Open && !f.spliced() {
		if f.release(); f.ended() {
			return
		}
	}
	switch {
	case f.passes():
		f.forward(datagram)
	case kind == dialect.Query, !f.wakesWorld():
		// Nothing is queued, so an opening gate has nothing to do for it.
		f.Local = !f.spliced() && !f.wakesWorld()
		if answer := f.storedAnswer(question); answer != nil {
			f.reply(answer)
		}
	default:
		f.Local = false
		if f.hold(); f.ended() {
			return
		}
		more := loadOf(datagram)
		if loadOf(f.Queue...).plus(more).exceeds(maxFlowQueue) || w.queued.plus(more).exceeds(maxWorldQueue) {
			w.Refused[refusedByQueue]++
			return
		}
		f.Queue, w.queued = append(f.Queue, bytes.Clone(datagram)), w.queued.plus(more)
	}
}

func (f *flow) forward(datagram []byte) {
	// This error belongs to an earlier datagram, and has kept the present one from being sent.
	if _, err := transmit(f.Back, datagram); err != nil && errors.Is(err, unix.ECONNREFUSED) {
		_, _ = transmit(f.Back, datagram) // lost, as it might be on the network
	}
}

// receive handles one batch from the game.
func (f *flow) receive() {
	in, spoken := f.route.relay.in, f.listener.Port.Dialect
	var count int
	if f.route.relay.poller.readyAgain(&f.lastRound) {
		count = in.receive(f.Back, gameBatchSize)
	} else {
		count = in.receiveOne(f.Back)
	}
	f.route.relay.moderator.inRound += count
	for i := range count {
		datagram := in.datagram(i)
		status := dialect.AnswersQuery(spoken, datagram)
		if status {
			f.storeReply(datagram)
		}
		f.gameSpoke(!status)
		f.reply(datagram)
	}
}

func (f *flow) reply(datagram []byte) {
	f.Record.BytesOut += int64(len(datagram))
	f.route.relay.out.add(f.listener.Socket, &f.Path, datagram)
}
