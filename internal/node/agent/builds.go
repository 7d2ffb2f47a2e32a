package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/driver"
)

const buildSweepInterval = time.Minute

func (a *Agent) readBuild(ctx context.Context, id string, offset int64) ([]byte, error) {
	return a.uplink.transfer(ctx, exchange.Transfer{Build: id, Offset: offset, Fetch: true})
}

func (a *Agent) sweepBuilds() {
	for link.Pause(a.running, buildSweepInterval) {
		a.builds.Sweep(func() (used []string) {
			for _, s := range a.allServers() {
				used = append(used, s.snapshot().Launch.Build.SHA256)
			}
			return used
		})
	}
}

// fetchBuild points launch at the server's build. A stop ends the wait, and the time to get ready starts after it.
func (s *server) fetchBuild(launch *driver.Launch) error {
	ctx, cancel := context.WithCancelCause(s.agent.running)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel(nil)
	watcher.Go(func() {
		for s.snapshot().Stop == nil {
			select {
			case <-s.wake: // supervise does not listen yet
			case <-ctx.Done():
				return
			}
		}
		cancel(errors.New("it was stopped during the fetch"))
	})
	dir, err := s.agent.builds.Get(ctx, launch.Game.Build, s.snapshot().Launch.Build)
	if err != nil {
		return fmt.Errorf("build %s: %w", launch.Game.Build, err)
	}
	s.note(func(r *record) { r.WaitingSince = time.Now() })
	launch.Values[game.VarBuild] = dir
	if program := launch.Game.Command[0]; filepath.Base(program) == program {
		if info, err := os.Stat(filepath.Join(dir, program)); err == nil && !info.IsDir() {
			launch.Game.Command = slices.Concat([]string{game.InBuild + "/" + program}, launch.Game.Command[1:])
		}
	}
	return nil
}
