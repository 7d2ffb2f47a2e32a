//go:build !linux

package cgroup

import (
	"context"
	"errors"
	"os/exec"

	"github.com/berth/berth/internal/core/game"
)

// Plan returns no groups.
func Plan(string, Needs) Group { return Group{} }

// Start starts a command that has no limits.
func (Group) Start(command func() *exec.Cmd, needs Needs) (*exec.Cmd, error) {
	if needs.Limits != (game.Limits{}) {
		return nil, errors.New("memory and CPU limits need Linux")
	}
	started := command()
	return started, started.Start()
}

// OutOfMemory is always false.
func (Group) OutOfMemory() bool { return false }

// Destroy has nothing to do.
func (Group) Destroy() error { return nil }

// Freeze is not supported.
func (Group) Freeze(int) error { return errors.ErrUnsupported }

// Frozen is never so.
func (Group) Frozen(int) bool { return false }

// Thaw is not supported.
func (Group) Thaw(int) error { return errors.ErrUnsupported }

// Memory is not known.
func (Group) Memory() int64 { return 0 }

// Reclaim is not supported.
func (Group) Reclaim(context.Context) error { return errors.ErrUnsupported }
