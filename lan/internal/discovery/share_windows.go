package discovery

import "syscall"

// sharePort lets several sockets have a port, each of which gets every broadcast.
func sharePort(socket uintptr) error {
	return syscall.SetsockoptInt(syscall.Handle(socket), syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
}
