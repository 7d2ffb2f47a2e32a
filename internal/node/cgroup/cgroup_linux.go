package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const cpuPeriod = 100_000 // microseconds

// Plan names the groups for a server. They lie below this process's own, so its limits bind them too.
func Plan(id string, needs Needs) Group {
	below := func(controller string) string {
		if own := ownGroup(controller); own != "" {
			return filepath.Join(own, "berth-"+id)
		}
		return ""
	}
	writable := func(controller string) bool { return unix.Access(ownGroup(controller), unix.W_OK) == nil }
	g := Group{Unified: below("")}
	if needs.Memory > 0 || needs.Sleeps && writable("memory") {
		g.MemoryV1 = below("memory")
	}
	if needs.CPU > 0 {
		g.CPUV1 = below("cpu")
	}
	if needs.Sleeps && !writable("") && writable("freezer") {
		g.FreezerV1 = below("freezer")
	}
	return g
}

func present(dirs ...string) []string {
	return slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" })
}

func (g Group) v1Dirs() []string { return present(g.FreezerV1, g.MemoryV1, g.CPUV1) }

func (g Group) dirs() []string { return append(present(g.Unified), g.v1Dirs()...) }

// Start creates the groups and starts a command in them from its first instruction on. Without limits
// it does without groups where the host refuses them; command is then called a second time.
func (g Group) Start(command func() *exec.Cmd, needs Needs) (*exec.Cmd, error) {
	limitedV2 := needs.Memory > 0 && g.MemoryV1 == "" || needs.CPU > 0 && g.CPUV1 == ""
	unified, unifiedErr := g.createUnified()
	if unified != nil {
		defer unified.Close()
	}
	if needs.Sleeps && g.MemoryV1 == "" && unified != nil {
		_ = enable(filepath.Dir(g.Unified), "memory") // without it the world keeps its memory while it sleeps
	}
	err := g.limit(needs)
	if limitedV2 {
		err = cmp.Or(unifiedErr, err)
	}
	if err != nil {
		return nil, fmt.Errorf("this node cannot enforce memory or CPU limits (run the agent in Berth's systemd unit with its delegate.conf, or as root on cgroup v1): %w", err)
	}
	if unified != nil {
		inside := command()
		inside.SysProcAttr.UseCgroupFD, inside.SysProcAttr.CgroupFD = true, int(unified.Fd())
		if err := g.startFromV1(inside); err == nil || limitedV2 {
			return inside, err
		}
	}
	outside := command()
	return outside, g.startFromV1(outside)
}

func (g Group) createUnified() (*os.File, error) {
	if g.Unified == "" {
		return nil, errors.New("no cgroup file system is mounted")
	}
	if err := os.MkdirAll(g.Unified, 0o755); err != nil {
		return nil, err
	}
	return os.Open(g.Unified)
}

func (g Group) limit(limits Needs) error {
	memory, quota := strconv.FormatInt(int64(limits.Memory), 10), strconv.Itoa(int(limits.CPU*cpuPeriod))
	swap := "0"
	if limits.Sleeps {
		swap = memory
	}
	var err error
	for _, dir := range g.v1Dirs() {
		err = cmp.Or(err, os.MkdirAll(dir, 0o755))
	}
	switch {
	case err != nil || limits.Memory == 0:
	case g.MemoryV1 != "":
		err = set(g.MemoryV1, "memory.limit_in_bytes", memory)
		_ = set(g.MemoryV1, "memory.memsw.limit_in_bytes", memory) // absent without swap accounting
	default:
		err = cmp.Or(enable(filepath.Dir(g.Unified), "memory"), set(g.Unified, "memory.max", memory))
		_ = set(g.Unified, "memory.swap.max", swap) // likewise
	}
	switch {
	case err != nil:
	case g.CPUV1 != "":
		err = cmp.Or(set(g.CPUV1, "cpu.cfs_period_us", strconv.Itoa(cpuPeriod)), set(g.CPUV1, "cpu.cfs_quota_us", quota))
	case limits.CPU > 0:
		err = cmp.Or(enable(filepath.Dir(g.Unified), "cpu"), set(g.Unified, "cpu.max", quota+" "+strconv.Itoa(cpuPeriod)))
	}
	return err
}

// startFromV1 forks from a thread that has itself joined the v1 groups, because v1 has no other way to start a child in one.
func (g Group) startFromV1(command *exec.Cmd) error {
	if len(g.v1Dirs()) == 0 {
		return command.Start()
	}
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		if unix.Gettid() == unix.Getpid() {
			// The first thread's group is charged for the whole process's memory. Holding it forces another.
			defer runtime.UnlockOSThread()
			result <- g.startFromV1(command)
			return
		}
		var err error
		for _, dir := range g.v1Dirs() {
			err = cmp.Or(err, set(dir, "tasks", "0"))
		}
		if err == nil {
			err = command.Start()
		}
		for _, dir := range g.v1Dirs() {
			_ = set(filepath.Dir(dir), "tasks", "0") // the thread's end takes it out too, a little later
		}
		result <- err
	}()
	return <-result
}

// OutOfMemory reports whether the kernel has killed a process for exceeding the group's limit.
func (g Group) OutOfMemory() bool {
	counters := read(g.MemoryV1, "memory.oom_control") + read(g.Unified, "memory.events")
	return strings.Contains(counters, "oom_kill ") && !strings.Contains(counters, "oom_kill 0\n")
}

// Destroy kills whatever is left in the groups and removes them.
func (g Group) Destroy() error {
	var failures []error
	if g.FreezerV1 != "" {
		_ = set(g.FreezerV1, "freezer.state", "THAWED") // what it holds cannot die before that
	}
	for _, dir := range g.dirs() {
		failures = append(failures, destroy(dir))
	}
	return errors.Join(failures...)
}

func destroy(dir string) error {
	deadline := time.Now().Add(5 * time.Second)
	for {
		err := unix.Rmdir(dir)
		if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EROFS) {
			return nil
		}
		if !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return fmt.Errorf("remove %s: %w", dir, err)
		}
		if set(dir, "cgroup.kill", "1") != nil {
			for _, pid := range members(dir) {
				if pid != os.Getpid() {
					_ = unix.Kill(pid, unix.SIGKILL) // it has gone by itself
				}
			}
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func members(dir string) (pids []int) {
	for field := range strings.FieldsSeq(read(dir, "cgroup.procs")) {
		if pid, err := strconv.Atoi(field); err == nil && pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

// read returns the content of a group's file, or nothing if it has no such file.
func read(dir, name string) string {
	if dir == "" {
		return ""
	}
	content, _ := os.ReadFile(filepath.Join(dir, name))
	return string(content)
}

func set(dir, name, value string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}
