package control

import (
	"log/slog"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/state"
)

// failureLog is the engine.Observer that puts each failed server into control's log.
type failureLog struct{}

func (failureLog) Loaded(*state.State) {}

func (failureLog) Committed(_ *state.State, changes []state.Change) {
	for _, change := range changes {
		if server, ok := change.New.(fleet.Server); ok && server.State == fleet.Failed {
			slog.Warn("a server failed", "fleet", server.Fleet, "node", server.Node, "server", server.ID, "reason", server.Reason)
		}
	}
}
