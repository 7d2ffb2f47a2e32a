package nodes

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/link"
)

// serversPerMessage keeps a message small even if each server brings its game and session data.
const serversPerMessage = 16

// peer is the sending side of one agent's connection. Nothing in it blocks the engine: wishes for
// one server replace each other, and a peer that stops reading is dropped after link.Patience.
type peer struct {
	node string
	id   uint64
	lost <-chan struct{}
	drop context.CancelCauseFunc
	bell link.Bell
	logs link.Pending[link.LogChunk]

	mu      sync.Mutex
	next    link.Down
	desired map[string]exchange.Desired
}

func newPeer(node string, id uint64, lost <-chan struct{}, drop context.CancelCauseFunc) *peer {
	return &peer{node: node, id: id, lost: lost, drop: drop, bell: link.NewBell(), desired: map[string]exchange.Desired{}}
}

// post adds to the next message.
func (p *peer) post(add func(next *link.Down)) {
	p.mu.Lock()
	add(&p.next)
	p.mu.Unlock()
	p.bell.Ring()
}

func (p *peer) want(desired exchange.Desired) {
	p.post(func(*link.Down) { p.desired[desired.ID] = desired })
}

// disown tells the agent to forget the servers that it reported and that control does not hold for it.
func (p *peer) disown(s *state.State, reported []exchange.Observed) {
	for _, seen := range reported {
		if server, ok := s.Servers.Get(seen.ID); !ok || server.Node != p.node {
			p.want(exchange.Desired{ID: seen.ID, Forget: true})
		}
	}
}

// send writes message, and then whatever is posted, until the connection is lost.
func (p *peer) send(conn *link.Conn, message link.Down) error {
	for {
		if err := conn.Send(message); err != nil {
			return err
		}
		select {
		case <-p.lost:
			return nil
		case <-p.bell:
			message = p.take()
		}
	}
}

func (p *peer) take() link.Down {
	p.mu.Lock()
	defer p.mu.Unlock()
	message := p.next
	p.next = link.Down{}
	for _, id := range slices.Sorted(maps.Keys(p.desired)) {
		if len(message.Servers) == serversPerMessage {
			p.bell.Ring()
			break
		}
		message.Servers = append(message.Servers, p.desired[id])
		delete(p.desired, id)
	}
	return message
}
