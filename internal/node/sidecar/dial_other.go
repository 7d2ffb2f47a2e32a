//go:build !linux

package sidecar

import (
	"context"
	"net"
	"path/filepath"
)

func dial(ctx context.Context, dir string) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "unix", filepath.Join(dir, SocketName))
}
