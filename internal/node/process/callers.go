package process

import (
	"fmt"
	"maps"
	"net/netip"
	"runtime"
	"slices"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/keeper"
	"github.com/berth/berth/internal/node/proc"
)

// CanFindCallers implements driver.Runtime.
func (r *Runtime) CanFindCallers() error {
	if !proc.SeesCallers {
		return fault.Unsupported.Errorf("finding the process behind a connection is unsupported on %s; it needs Linux", runtime.GOOS)
	}
	return nil
}

// Caller implements driver.Runtime.
func (r *Runtime) Caller(ids []string, from, to netip.AddrPort, likelyPID int) (string, error) {
	byLeader := map[int]keeper.Status{}
	for _, id := range ids {
		if status, _ := r.holding(id); status.Process.PID != 0 && status.Exit == nil {
			byLeader[status.Process.PID] = status
		}
	}
	// One search at a time, so that strangers can cost no more than a core.
	r.searching.Lock()
	defer r.searching.Unlock()
	leader, err := proc.Caller(slices.Collect(maps.Keys(byLeader)), from, to, likelyPID)
	switch found := byLeader[leader]; {
	case err != nil:
		return "", fmt.Errorf("%w that the agent may look into: %w", driver.ErrStranger, err)
	case leader == 0 || !found.Process.Alive():
		return "", driver.ErrStranger
	default:
		return found.ID, nil
	}
}
