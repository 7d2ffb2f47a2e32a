package cgroup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const freezeTimeout = 10 * time.Second

// freezer is a group's freezer in either version of the interface.
type freezer struct {
	dir, control, frozen, thawed string
	// The file state holds done once every task has stopped.
	state, done string
}

// freezerOf finds the freezer that holds pid. A group can be planned and yet empty, where the host refused it.
func (g Group) freezerOf(pid int) (freezer, bool) {
	for _, f := range []freezer{
		{g.Unified, "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1"},
		{g.FreezerV1, "freezer.state", "FROZEN", "THAWED", "freezer.state", "FROZEN"},
	} {
		if read(f.dir, f.control) != "" && slices.Contains(members(f.dir), pid) {
			return f, true
		}
	}
	return freezer{}, false
}

// Freeze stops every process of the group that holds pid, and returns once they have stopped.
func (g Group) Freeze(pid int) error {
	f, ok := g.freezerOf(pid)
	if !ok {
		return errors.ErrUnsupported
	}
	for deadline := time.Now().Add(freezeTimeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		// Version 1 may have to be told more than once.
		if err := set(f.dir, f.control, f.frozen); err != nil || strings.Contains(read(f.dir, f.state), f.done) {
			return err
		}
	}
	return errors.Join(fmt.Errorf("its processes did not stop within %s", freezeTimeout), set(f.dir, f.control, f.thawed))
}

// Thaw undoes Freeze, and is harmless without it.
func (g Group) Thaw(pid int) error {
	f, ok := g.freezerOf(pid)
	if !ok {
		return errors.ErrUnsupported
	}
	return set(f.dir, f.control, f.thawed)
}

// Frozen reports whether the group that holds pid has been frozen.
func (g Group) Frozen(pid int) bool {
	f, ok := g.freezerOf(pid)
	return ok && strings.TrimSpace(read(f.dir, f.control)) != f.thawed
}

// Memory returns what the group is charged for, or zero if that is not known. Unlike resident size, it includes the swap cache.
func (g Group) Memory() int64 {
	bytes, _ := strconv.ParseInt(strings.TrimSpace(read(g.MemoryV1, "memory.usage_in_bytes")+read(g.Unified, "memory.current")), 10, 64)
	return bytes
}

// Reclaim pushes a frozen group's memory out to swap, and stops as soon as ctx ends.
// Without swap it would only drop the game's cached files, and make the wake slower for next to nothing.
func (g Group) Reclaim(ctx context.Context) error {
	if FreeSwap() == 0 || g.Memory() == 0 {
		return errors.ErrUnsupported
	}
	// Pages that are still being written when one round ends are freed by the next.
	for round, before := 0, int64(0); round < 4 && g.Memory() != before && ctx.Err() == nil; round++ {
		before = g.Memory()
		path, value := filepath.Join(g.Unified, "memory.reclaim"), strconv.FormatInt(before, 10)
		if g.MemoryV1 != "" {
			path, value = filepath.Join(g.MemoryV1, "memory.force_empty"), "0"
		}
		// EAGAIN says that less was reclaimed than asked for, which is expected.
		if err := writeUntil(ctx, path, value); err != nil && !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	return nil
}

// writeUntil is a write that may take long, and that the kernel gives up at a signal.
func writeUntil(ctx context.Context, path, value string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	thread, written := unix.Gettid(), make(chan struct{})
	defer close(written)
	defer context.AfterFunc(ctx, func() {
		for {
			// The runtime uses this signal itself, and ignores one too many.
			_ = unix.Tgkill(unix.Getpid(), thread, unix.SIGURG)
			select {
			case <-written:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})()
	for err = unix.EINTR; errors.Is(err, unix.EINTR) && ctx.Err() == nil; {
		_, err = unix.Write(fd, []byte(value))
	}
	return err
}

// FreeSwap returns the machine's unused swap in bytes.
func FreeSwap() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // it fails only for a bad address
	return int64(info.Freeswap) * int64(info.Unit)
}

// Examine finds out what this process could do for a world, by making a group and removing it again.
func Examine() (a Abilities) {
	g := Plan("doctor-"+strconv.Itoa(os.Getpid()), Needs{Sleeps: true})
	defer func() { _ = g.Destroy() }() // it is empty
	for _, dir := range g.dirs() {
		_ = os.Mkdir(dir, 0o755) // then its files are missing below
	}
	switch {
	case read(g.Unified, "cgroup.freeze") != "":
		a.Freezer = "v2"
	case read(g.FreezerV1, "freezer.state") != "":
		a.Freezer = "v1"
	}
	parent := filepath.Dir(g.Unified)
	foreign := slices.ContainsFunc(members(parent), func(pid int) bool { return !isBerth(pid) })
	isRoot := read(parent, "cgroup.type") == ""
	switch {
	case read(g.MemoryV1, "memory.usage_in_bytes") != "":
		a.Memory, a.Reclaim = "v1", true
	case a.Freezer == "v2" && strings.Contains(read(parent, "cgroup.controllers"), "memory") && (isRoot || !foreign):
		_, err := os.Stat(filepath.Join(parent, "memory.reclaim"))
		a.Memory, a.Reclaim = "v2", err == nil
	}
	return a
}
