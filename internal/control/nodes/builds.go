package nodes

import (
	"context"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
)

// readBuild serves a node only the builds of its own servers.
func (h *Hub) readBuild(ctx context.Context, node string, part exchange.Transfer) ([]byte, error) {
	needed := false
	h.engine.View(func(s *state.State) {
		for server := range s.ServersByNode.Scan(node) {
			needed = needed || server.Build == part.Build
		}
	})
	if !needed {
		return nil, store.NotFound(record.Build, part.Build)
	}
	return h.depot.Read(ctx, part.Build, part.Offset)
}
