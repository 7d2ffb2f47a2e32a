//go:build !linux

package proc

import (
	"errors"
	"net/netip"
)

// AwaitExit returns when the process has ended. It reaps nothing.
func (id Identity) AwaitExit() { id.pollUntilExit() }

// FindByEnv finds nothing: only Linux shows a process's environment.
func FindByEnv(string) (Identity, bool) { return Identity{}, false }

// PortHeldByOthers reports nothing: only on Linux does Berth see who holds a port.
func PortHeldByOthers(int, []int, []int) (port int, held bool) { return 0, false }

// Pause fails: only Linux runs worlds.
func (Identity) Pause(bool) error { return errors.ErrUnsupported }

// Paused is never so.
func (Identity) Paused() bool { return false }

// Doomed reports whether the process has ended.
func (id Identity) Doomed() bool { return !id.Alive() }

// Listeners finds none: only Linux runs worlds.
func Listeners([]int, []int) []netip.AddrPort { return nil }

// SeesCallers says whether Caller works on this system.
const SeesCallers = false

// Caller finds nobody: only on Linux does Berth see who holds a socket.
func Caller(_ []int, _, _ netip.AddrPort, _ int) (leader int, err error) {
	return 0, errors.ErrUnsupported
}
