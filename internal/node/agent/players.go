package agent

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/roster"
)

func (s *server) rosterFile() string { return filepath.Join(s.agent.recordsDir(), s.id+".roster") }

// followLog notes who joins and leaves until the server has exited, and stops it when it has been empty for its fleet's emptyTimeout.
func (s *server) followLog(ctx context.Context) {
	runtime, launch := s.agent.config.Runtime, s.snapshot().Launch
	players := roster.Open(roster.Config{
		Host: s.id, File: s.rosterFile(), Outbox: s.agent.outbox,
		Read: func(offset int64) (link.LogChunk, error) {
			return runtime.ReadLog(link.LogRequest{Server: s.id, Offset: offset})
		},
	})
	players.Use(launch.Game.Players, launch.SuppressAddresses)
	// The wait begins with the session, and afresh with each agent.
	var hostingSince time.Time
	for printed := runtime.Printed(s.id); ; link.Pause(ctx, roster.ReadingPause) {
		s.mu.Lock()
		r, endedAt := s.record, s.status.EndedAt
		s.mu.Unlock()
		if players.CatchUp(); r.Exit != nil {
			if endedAt.IsZero() {
				endedAt = players.State.Latest()
			}
			players.End(endedAt, "the server ended")
			return
		}
		if ctx.Err() != nil {
			return
		}
		wait := forever
		if hostingSince.IsZero() && r.hasPlayers() {
			hostingSince = time.Now()
		}
		if left, empty := players.EmptySince(); empty && launch.EmptyTimeout > 0 && r.hasPlayers() && r.Stop == nil {
			if wait = launch.EmptyTimeout - min(time.Since(hostingSince), time.Since(left)); wait <= 0 {
				s.stopFor(fleet.StopEmpty, fmt.Sprintf("its log showed no player for %s", launch.EmptyTimeout), forever)
			}
		}
		select {
		case <-printed:
		case <-s.changed:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}
