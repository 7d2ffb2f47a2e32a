package keeper

import (
	"context"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// enlarge gives a server room to go on printing while no keeper reads.
func enlarge(pipe *os.File) {
	size := 1 << 20
	if os.Geteuid() != 0 {
		// An ordinary user's pipes share 64 MiB.
		size = 128 << 10
	}
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, size) // the default size works too
}

func prepareForReading(*os.File) error { return nil }

// dial reaches the socket through a descriptor of its directory, because a socket's path may have only 107 bytes.
func dial(ctx context.Context, dir string) (net.Conn, error) {
	handle, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	return (&net.Dialer{}).DialContext(ctx, "unix", fmt.Sprintf("/proc/self/fd/%d/%s", handle.Fd(), socketName))
}

// stillUnread reports whether the pipe holds bytes. A closed one does not.
func stillUnread(pipe *os.File) bool {
	unread := 0
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	return unread > 0
}
