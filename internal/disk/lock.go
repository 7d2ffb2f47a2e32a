package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// ErrLocked says that another process holds a directory.
var ErrLocked = errors.New("in use by another berth process")

// Lock holds dir for this process until the result is closed or the process dies.
func Lock(dir string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lockFile(file); err != nil {
		_ = file.Close()
		if holder := Holder(dir); errors.Is(err, ErrLocked) && holder > 0 {
			err = fmt.Errorf("%w (pid %d)", err, holder)
		}
		return nil, fmt.Errorf("data directory %s: %w", dir, err)
	}
	Sign(file)
	return file, nil
}

// Sign names this process as the Holder of a lock, such as one that it has inherited.
func Sign(lock *os.File) {
	// A full disk may refuse this only for a new file, which then names nobody.
	_, _ = lock.WriteAt(fmt.Appendf(nil, "%-10d\n", os.Getpid()), 0)
}

// Holder returns the pid of the process that locked dir last, or zero.
func Holder(dir string) int {
	content, _ := os.ReadFile(filepath.Join(dir, "lock"))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(content)))
	return pid
}
