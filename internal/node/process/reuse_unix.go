//go:build unix

package process

import (
	"cmp"
	"syscall"
)

// forbidReuse undoes the SO_REUSEADDR that Go gives to every listener.
func forbidReuse(_, _ string, socket syscall.RawConn) error {
	var refused error
	err := socket.Control(func(fd uintptr) {
		refused = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 0)
	})
	return cmp.Or(err, refused)
}
