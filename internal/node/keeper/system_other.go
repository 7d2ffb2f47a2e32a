//go:build !linux

package keeper

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"time"
)

func dial(ctx context.Context, dir string) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "unix", filepath.Join(dir, socketName))
}

// stillUnread cannot look into the pipe here, so it gives the reader a moment instead.
func stillUnread(*os.File) bool {
	time.Sleep(200 * time.Millisecond)
	return false
}
