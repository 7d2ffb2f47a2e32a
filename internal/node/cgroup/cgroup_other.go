//go:build !linux

package cgroup

import (
	"errors"
	"os/exec"

	"github.com/berth/berth/internal/core/game"
)

// Plan returns no groups.
func Plan(string, game.Limits) Group { return Group{} }

// Start starts a command that has no limits.
func (Group) Start(command func() *exec.Cmd, limits game.Limits) (*exec.Cmd, error) {
	if limits != (game.Limits{}) {
		return nil, errors.New("memory and CPU limits need Linux")
	}
	started := command()
	return started, started.Start()
}

// OutOfMemory is always false.
func (Group) OutOfMemory() bool { return false }

// Destroy has nothing to do.
func (Group) Destroy() error { return nil }
