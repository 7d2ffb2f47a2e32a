package nodes

import (
	"context"
	"sync"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/link"
)

// wishesPerMessage keeps a message small even if each server brings its game and session data.
const wishesPerMessage = 16

// peer is the sending side of one agent's connection. Nothing in it blocks the engine: wishes for
// one server or world replace each other, and a peer that stops reading is dropped after link.Patience.
type peer struct {
	node   string
	id     uint64
	lost   <-chan struct{}
	drop   context.CancelCauseFunc
	bell   link.Bell
	logs   link.Pending[link.LogChunk]
	orders link.Pending[link.Outcome]
	// transfers are the parts of archives that are being written or read.
	transfers sync.WaitGroup

	mu            sync.Mutex
	next          link.Down
	desired       wishes[exchange.Desired]
	desiredWorlds wishes[exchange.DesiredWorld]
}

// wishes holds the latest wish for each id, in the order in which the ids came.
type wishes[D any] struct {
	latest map[string]D
	order  []string
}

func (w *wishes[D]) put(id string, wish D) {
	if w.latest == nil {
		w.latest = map[string]D{}
	}
	if _, waits := w.latest[id]; !waits {
		w.order = append(w.order, id)
	}
	w.latest[id] = wish
}

func (w *wishes[D]) takeSome() (taken []D) {
	for _, id := range w.order[:min(len(w.order), wishesPerMessage)] {
		taken = append(taken, w.latest[id])
		delete(w.latest, id)
	}
	w.order = w.order[len(taken):]
	return taken
}

func newPeer(node string, id uint64, lost <-chan struct{}, drop context.CancelCauseFunc) *peer {
	return &peer{node: node, id: id, lost: lost, drop: drop, bell: link.NewBell()}
}

// post adds to the next message.
func (p *peer) post(add func(next *link.Down)) {
	p.mu.Lock()
	add(&p.next)
	p.mu.Unlock()
	p.bell.Ring()
}

func (p *peer) want(desired exchange.Desired) {
	p.post(func(*link.Down) { p.desired.put(desired.ID, desired) })
}

func (p *peer) wantWorlds(worlds ...exchange.DesiredWorld) {
	for _, desired := range worlds {
		p.post(func(*link.Down) { p.desiredWorlds.put(desired.ID, desired) })
	}
}

// disown tells the agent to let go of the servers and worlds that it reported and that control does not hold for it.
func (p *peer) disown(s *state.State, reported []exchange.Observed, reportedWorlds []exchange.ObservedWorld) {
	p.wantWorlds(tending.Disown(s, p.node, reportedWorlds)...)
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
	message.Servers, message.Worlds = p.desired.takeSome(), p.desiredWorlds.takeSome()
	if len(p.desired.order)+len(p.desiredWorlds.order) > 0 {
		p.bell.Ring()
	}
	return message
}
