package sidecar

import (
	"context"
	"fmt"
	"net"
	"os"
)

// dial reaches the socket through a descriptor of its directory, because a socket's path may have only 107 bytes.
func dial(ctx context.Context, dir string) (net.Conn, error) {
	handle, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	return (&net.Dialer{}).DialContext(ctx, "unix", fmt.Sprintf("/proc/self/fd/%d/%s", handle.Fd(), SocketName))
}
