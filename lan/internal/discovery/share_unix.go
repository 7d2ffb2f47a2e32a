//go:build unix

package discovery

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// sharePort lets several sockets have a port, each of which gets every broadcast.
func sharePort(socket uintptr) error {
	if runtime.GOOS == "linux" {
		// Here SO_REUSEPORT would share only among one user's programs.
		return unix.SetsockoptInt(int(socket), unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	}
	return unix.SetsockoptInt(int(socket), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)
}
