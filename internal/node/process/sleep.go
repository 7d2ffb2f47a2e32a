package process

import (
	"context"
	"errors"
	"net/netip"

	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/proc"
)

// Freeze implements driver.WorldRuntime.
func (r *Runtime) Freeze(id string) error {
	status, _ := r.holding(id)
	err := status.Group.Freeze(status.Process.PID)
	if errors.Is(err, errors.ErrUnsupported) {
		return status.Process.Pause(false)
	}
	return err
}

// Thaw implements driver.WorldRuntime.
func (r *Runtime) Thaw(id string) error {
	status, _ := r.holding(id)
	doomed := status.Process.Doomed()
	err := status.Group.Thaw(status.Process.PID)
	if errors.Is(err, errors.ErrUnsupported) {
		err = status.Process.Pause(true)
	}
	if doomed {
		return driver.ErrDying
	}
	return err
}

// Running implements driver.WorldRuntime.
func (r *Runtime) Running(id string) bool {
	status, _ := r.holding(id)
	return !status.Group.Frozen(status.Process.PID) && !status.Process.Paused() && !status.Process.Doomed()
}

// Reclaim implements driver.WorldRuntime.
func (r *Runtime) Reclaim(ctx context.Context, id string) (before, after int64, err error) {
	select {
	case r.reclaims <- struct{}{}:
		defer func() { <-r.reclaims }()
	case <-ctx.Done():
		return 0, 0, ctx.Err()
	}
	status, _ := r.holding(id)
	before = status.Group.Memory()
	if err = status.Group.Reclaim(ctx); errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return before, status.Group.Memory(), err
}

// Reserve implements driver.WorldRuntime.
func (r *Runtime) Reserve(world string, ports []int) { r.ports.reserve(world, ports) }

// Listeners implements driver.WorldRuntime.
func (r *Runtime) Listeners(id, port string) []netip.AddrPort {
	status, _ := r.holding(id)
	return proc.Listeners(byTransport(status.Care.Ports[port]))
}
