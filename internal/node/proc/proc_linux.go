package proc

import (
	"bytes"
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it the start time has to do
	return strings.TrimSpace(string(id))
})

func (id Identity) sameBoot() bool { return strings.HasPrefix(id.Birth, bootID()+"/") }

type stat struct {
	running, paused bool
	parent, session int
	startTime       string
}

func readStat(pid int) (stat, error) {
	content, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return stat{}, err
	}
	// The fields follow the program's name, which may itself hold spaces and brackets.
	fields := strings.Fields(string(content[bytes.LastIndexByte(content, ')')+1:]))
	const state, parent, session, threads, startTime = 0, 1, 3, 17, 19
	if len(fields) <= startTime {
		return stat{}, fmt.Errorf("the status of process %d is too short", pid)
	}
	// A process whose first thread has ended shows as a zombie while its other threads run.
	dead := (fields[state] == "Z" || fields[state] == "X") && (fields[threads] == "1" || fields[threads] == "0")
	s := stat{running: !dead, paused: fields[state] == "T", startTime: fields[startTime]}
	s.parent, _ = strconv.Atoi(fields[parent]) // zero is nobody
	s.session, _ = strconv.Atoi(fields[session])
	return s, nil
}

func inspect(pid int) (birth string, running bool, err error) {
	s, err := readStat(pid)
	return bootID() + "/" + s.startTime, s.running, err
}

// AwaitExit returns when the process has ended. It reaps nothing, and holds no thread while it waits.
func (id Identity) AwaitExit() {
	defer id.pollUntilExit()
	fd, err := unix.PidfdOpen(id.PID, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	handle := os.NewFile(uintptr(fd), "pidfd")
	defer handle.Close()
	if raw, err := handle.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool { return !id.Alive() }) // polling takes over
	}
}

// sessions yields each process with the session that it is in.
func sessions() iter.Seq2[int, int] {
	return func(yield func(pid, session int) bool) {
		entries, _ := os.ReadDir("/proc") // then there is nothing to find
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil {
				continue
			}
			if session, err := unix.Getsid(pid); err == nil && !yield(pid, session) {
				return
			}
		}
	}
}

// FindByEnv finds the session leader that was started with the environment entry "NAME=value".
func FindByEnv(entry string) (Identity, bool) {
	for pid, session := range sessions() {
		if pid != session {
			continue
		}
		environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // not ours, or gone
		if bytes.Contains(append([]byte{0}, environment...), []byte("\x00"+entry+"\x00")) {
			id, err := Identify(pid)
			return id, err == nil
		}
	}
	return Identity{}, false
}
