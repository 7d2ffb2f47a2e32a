package cli

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/link"
)

// awaitNoReader reports true once output is a pipe that has lost its reader, and false when ctx ends.
func awaitNoReader(ctx context.Context, output *os.File) bool {
	if info, err := output.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return false
	}
	watched := []unix.PollFd{{Fd: int32(output.Fd())}}
	for link.Pause(ctx, 250*time.Millisecond) {
		if _, err := unix.Poll(watched, 0); err == nil && watched[0].Revents&unix.POLLERR != 0 {
			return true
		}
	}
	return false
}
