package keeper

import (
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

// stillUnread reports whether the pipe holds bytes. A closed one does not.
func stillUnread(pipe *os.File) bool {
	unread := 0
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	return unread > 0
}
