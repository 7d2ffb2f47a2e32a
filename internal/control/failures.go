package control

import (
	"log/slog"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/world"
)

// failureLog is the engine.Observer that puts each failed server and backup into control's log.
type failureLog struct{}

func (failureLog) Loaded(*state.State) {}

func (failureLog) Committed(_ *state.State, changes []state.Change) {
	for _, change := range changes {
		if server, ok := change.New.(fleet.Server); ok && server.State == fleet.Failed {
			slog.Warn("a server failed", "fleet", server.Fleet, "node", server.Node, "server", server.ID, "reason", server.Reason)
		}
		if b, ok := change.New.(world.Backup); ok && b.State == world.BackupFailed {
			slog.Warn("a backup failed", "world", b.World, "backup", b.ID, "reason", b.Reason)
		}
	}
}
