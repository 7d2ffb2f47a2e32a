package keeper

import (
	"os"

	"golang.org/x/sys/unix"
)

// enlarge does nothing: macOS has no way to size a pipe.
func enlarge(*os.File) {}

// prepareForReading makes the pipe block, because Go cannot poll a named pipe on macOS.
func prepareForReading(pipe *os.File) error { return unix.SetNonblock(int(pipe.Fd()), false) }
