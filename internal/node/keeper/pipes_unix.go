//go:build unix

package keeper

import (
	"cmp"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// createPipes makes named pipes, and opens the server's ends for both reading and writing.
// So the server sees neither an end of input nor a broken pipe when its keeper dies.
func createPipes(dir string) (ours, theirs pipes, err error) {
	var inputErr, outputErr error
	theirs.input, inputErr = createPipe(filepath.Join(dir, "stdin"))
	theirs.output, outputErr = createPipe(filepath.Join(dir, "output"))
	if err = cmp.Or(inputErr, outputErr); err == nil {
		enlarge(theirs.output)
		ours, err = reopenPipes(dir)
	}
	if err != nil {
		theirs.close()
	}
	return ours, theirs, err
}

func createPipe(path string) (*os.File, error) {
	_ = os.Remove(path) // from a start that failed
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	// os.OpenFile would make it non-blocking, which programs do not expect of their standard streams.
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func reopenPipes(dir string) (ours pipes, err error) {
	var inputErr, outputErr error
	ours.input, inputErr = os.OpenFile(filepath.Join(dir, "stdin"), os.O_WRONLY|unix.O_NONBLOCK, 0)
	ours.output, outputErr = os.OpenFile(filepath.Join(dir, "output"), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if outputErr == nil {
		outputErr = prepareForReading(ours.output)
	}
	return ours, cmp.Or(inputErr, outputErr)
}
