package sidecar

import (
	"errors"
	"io/fs"
	"net"
	"os"

	"github.com/berth/berth/internal/link"
)

// Listen opens a sidecar's socket in the working directory, which the caller has locked. An absolute path may be too long for a socket.
func Listen() (*net.UnixListener, error) {
	if err := os.Remove(SocketName); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return net.ListenUnix("unix", &net.UnixAddr{Name: SocketName})
}

// Requests yields what an agent sends, and is closed when conn ends. The caller has to read it until then.
func Requests[R any](conn *link.Conn) <-chan R {
	requests := make(chan R)
	go func() {
		defer close(requests)
		for {
			var r R
			if conn.Receive(&r) != nil {
				return
			}
			requests <- r
		}
	}()
	return requests
}
