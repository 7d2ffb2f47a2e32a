//go:build !linux

package keeper

import (
	"os"
	"time"
)

// stillUnread cannot look into the pipe here, so it gives the reader a moment instead.
func stillUnread(*os.File) bool {
	time.Sleep(200 * time.Millisecond)
	return false
}
