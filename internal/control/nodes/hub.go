// Package nodes serves the agents' connections: it passes their reports and their games' calls
// to the engine, and sends them what control wants once that is committed.
package nodes

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/berth/berth/internal/control/backups"
	"github.com/berth/berth/internal/control/builds"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/secret"
)

// Hub is the engine.Observer that holds every agent's connection.
type Hub struct {
	engine *engine.Engine
	store  store.Store
	shelf  *backups.Shelf
	depot  *builds.Depot
	// games signs the certificates of the nodes' games.
	games  *pki.Authority
	lastID atomic.Uint64

	mu    sync.Mutex
	peers map[string]*peer
}

// NewHub returns a hub without connections.
func NewHub(e *engine.Engine, s store.Store, shelf *backups.Shelf, depot *builds.Depot, games *pki.Authority) *Hub {
	return &Hub{engine: e, store: s, shelf: shelf, depot: depot, games: games, peers: map[string]*peer{}}
}

// Loaded implements engine.Observer. Each agent connects again and gets the new state whole.
func (h *Hub) Loaded(*state.State) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.peers {
		p.drop(errors.New("control reloaded its state"))
	}
}

// Committed implements engine.Observer.
func (h *Hub) Committed(s *state.State, changes []state.Change) {
	now := time.Now()
	for _, change := range changes {
		h.tellOfWorld(s, change)
		server, ok := change.New.(fleet.Server)
		if old, existed := change.Old.(fleet.Server); !ok || existed && old.Generation == server.Generation && !server.Ended() {
			continue
		}
		if p := h.peer(server.Node); p != nil {
			latest, _ := s.Servers.Get(server.ID)
			p.want(hosting.Desire(s, latest, now))
		}
	}
}

func (h *Hub) peer(node string) *peer {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.peers[node]
}

// ServeHTTP takes an authenticated agent's WebSocket.
func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	h.Serve(r.Context(), link.OverWebSocket(r.Context(), socket))
}

// Serve runs one agent's connection until it breaks or ctx ends.
func (h *Hub) Serve(ctx context.Context, stream net.Conn) {
	conn := link.NewConn(stream, link.Patience)
	defer conn.Close()
	ctx, drop := context.WithCancelCause(ctx)
	defer drop(nil)
	context.AfterFunc(ctx, conn.Close)

	var first link.Up
	if err := conn.Receive(&first); err != nil || first.Hello == nil {
		return
	}
	p := newPeer(first.Hello.Offer.Name, h.lastID.Add(1), ctx.Done(), drop)
	defer h.leave(p)
	welcome, err := h.admit(ctx, p, *first.Hello)
	if err != nil {
		slog.Warn("an agent was refused", "error", err)
		_ = conn.Send(link.Down{Refusal: fault.From(err)}) // it tries again in any case
		return
	}
	slog.Info("node connected", "node", p.node, "region", first.Hello.Offer.Region)

	var sender sync.WaitGroup
	sender.Go(func() { drop(p.send(conn, welcome)) })
	for ctx.Err() == nil {
		var message link.Up
		if err := conn.Receive(&message); err != nil {
			drop(err)
			break
		}
		h.receive(ctx, p, message)
	}
	sender.Wait()
	p.transfers.Wait()
	slog.Info("node disconnected", "node", p.node, "cause", context.Cause(ctx))
}

// admit registers the agent, and queues for it everything that control wants of its node.
func (h *Hub) admit(ctx context.Context, p *peer, hello exchange.Hello) (welcome link.Down, err error) {
	if err := hello.Offer.Validate(); err != nil {
		return welcome, err
	}
	if welcome.Certificate, err = h.sign(hello); err != nil {
		return welcome, err
	}
	admitted := make(chan error, 1)
	var s *state.State
	h.engine.Enqueue(func(tx state.Tx) error {
		s = tx.State
		return hosting.Connect(tx, hello, secret.Hash(hello.Identity), p.id)
	}, func(err error) {
		if admitted <- err; err != nil {
			return
		}
		// This runs in the loop, so no commit falls between this snapshot and the changes that follow it.
		h.join(p)
		for server := range s.ServersByNode.All(p.node) {
			p.want(hosting.Desire(s, server, time.Now()))
		}
		for w := range s.WorldsByNode.All(p.node) {
			p.wantWorlds(tending.Desire(s, w))
		}
		p.disown(s, hello.Servers, hello.Worlds)
	})
	select {
	case err = <-admitted:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	return welcome, err
}

func (h *Hub) sign(hello exchange.Hello) (string, error) {
	if len(hello.CertificateRequest) == 0 {
		return "", nil
	}
	request, err := x509.ParseCertificateRequest(hello.CertificateRequest)
	if err == nil {
		err = request.CheckSignature()
	}
	if err != nil {
		return "", fault.Invalid.Errorf("the node's certificate request: %v", err)
	}
	chain, err := h.games.Issue(request.PublicKey, []string{hello.Offer.DNSName, hello.Offer.Address})
	return string(chain), err
}

func (h *Hub) join(p *peer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if old := h.peers[p.node]; old != nil {
		old.drop(errors.New("the agent has connected anew"))
	}
	h.peers[p.node] = p
}

func (h *Hub) leave(p *peer) {
	h.engine.Enqueue(func(tx state.Tx) error {
		hosting.Disconnect(tx, p.node, p.id)
		return nil
	}, func(error) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.peers[p.node] == p {
			delete(h.peers, p.node)
		}
	})
}

func (h *Hub) receive(ctx context.Context, p *peer, message link.Up) {
	var s *state.State
	h.engine.Enqueue(func(tx state.Tx) error {
		s = tx.State
		if ctx.Err() != nil {
			// An earlier report was lost, so this one must not be taken for the whole truth.
			return context.Cause(ctx)
		}
		return hosting.Hear(tx, p.node, p.id, hosting.Report{Servers: message.Servers, Worlds: message.Worlds, Closing: message.Closing, Heartbeat: message.Heartbeat})
	}, func(err error) {
		if err != nil {
			// The agent reports everything again when it reconnects.
			p.drop(err)
			return
		}
		p.disown(s, message.Servers, message.Worlds)
		for _, outcome := range message.Outcomes {
			p.orders.Answer(outcome.Number, outcome)
		}
		if message.Heartbeat {
			for _, desired := range hosting.StrayStops(s, p.node, time.Now()) {
				p.want(desired)
			}
			p.bell.Ring()
		}
	})
	for _, call := range message.Calls {
		h.call(ctx, p, call)
	}
	for _, chunk := range message.Logs {
		p.logs.Answer(chunk.Number, chunk)
	}
}

// ReadLog fetches a part of a server's log from its node.
func (h *Hub) ReadLog(ctx context.Context, node string, request link.LogRequest) (link.LogChunk, error) {
	p := h.peer(node)
	if p == nil {
		return link.LogChunk{}, fault.Unavailable.Errorf("the log is on node %s, which is not connected", node)
	}
	chunk, err := p.logs.Ask(ctx, p.lost, func(number uint64) {
		request.Number = number
		p.post(func(next *link.Down) { next.LogRequests = append(next.LogRequests, request) })
	})
	if chunk.Error != nil {
		err = chunk.Error
	}
	return chunk, err
}
