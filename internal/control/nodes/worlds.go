package nodes

import (
	"context"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/link"
)

// tellOfWorld passes a committed change on to the world's node, if control now wants something else of it.
func (h *Hub) tellOfWorld(s *state.State, change state.Change) {
	w, ok := change.New.(world.World)
	if old, existed := change.Old.(world.World); !ok || existed && old.Generation == w.Generation {
		return
	}
	latest, _ := s.Worlds.Get(w.ID)
	if p := h.peer(latest.Node); p != nil && !latest.Ended() {
		p.wantWorlds(tending.Desire(s, latest))
	}
}

// Order has a node do something now. When it returns, what that changed of a world is committed.
func (h *Hub) Order(ctx context.Context, node string, order exchange.Order) (exchange.Outcome, error) {
	p := h.peer(node)
	if p == nil {
		return exchange.Outcome{}, fault.Unavailable.Errorf("node %s is not connected", node)
	}
	outcome, err := p.orders.Ask(ctx, p.lost, func(number uint64) {
		p.post(func(next *link.Down) { next.Orders = append(next.Orders, link.Order{Number: number, Order: order}) })
	})
	if outcome.Error != nil {
		err = outcome.Error
	}
	return outcome.Outcome, err
}

// transfer serves a node only the backup that control has asked it to make or to restore.
func (h *Hub) transfer(ctx context.Context, node string, part exchange.Transfer) (data []byte, err error) {
	if part.Build != "" {
		return h.readBuild(ctx, node, part)
	}
	var w world.World
	var b world.Backup
	h.engine.View(func(s *state.State) {
		w, _ = s.Worlds.Get(part.World)
		b, _ = s.Backups.Get(part.Backup)
	})
	switch {
	case w.Node != node || b.ID == "":
	case part.Fetch && w.Restore != nil && w.Restore.Backup == b.ID:
		return h.shelf.Read(ctx, b, part.Offset)
	case !part.Fetch && w.Backup == b.ID:
		_, err = h.shelf.Receive(ctx, b, part)
		return nil, err
	}
	return nil, store.NotFound(record.Backup, part.Backup)
}
