package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Pause stops, or with resume continues, the process with all its descendants and the rest of its group.
// It is the freezer of a host without control groups.
func (id Identity) Pause(resume bool) error {
	signal := unix.SIGSTOP
	if resume {
		signal = unix.SIGCONT
	}
	if err := id.SignalGroup(unix.SignalName(signal)); err != nil || !id.Alive() {
		return err
	}
	// A parent is stopped before its children are listed, so that it can start no other meanwhile.
	for family := children(id.PID); len(family) > 0; family = append(family[1:], children(family[0])...) {
		_ = unix.Kill(family[0], signal) // it has gone by itself
	}
	return nil
}

// Paused reports whether a signal has stopped the process.
func (id Identity) Paused() bool {
	s, err := readStat(id.PID)
	return err == nil && s.paused
}

func children(pid int) (pids []int) {
	lists, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/children") // the pattern is valid
	for _, list := range lists {
		content, _ := os.ReadFile(list) // the thread has gone
		for field := range strings.FieldsSeq(string(content)) {
			if child, err := strconv.Atoi(field); err == nil && child > 1 {
				pids = append(pids, child)
			}
		}
	}
	return pids
}

// Doomed reports whether the process has ended or has been killed. Under the v1 freezer a killed process lingers until its thaw.
func (id Identity) Doomed() bool {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(id.PID) + "/status") // then it is not alive
	_, rest, _ := strings.Cut(string(status), "\nShdPnd:\t")
	mask, _, _ := strings.Cut(rest, "\n")
	pending, _ := strconv.ParseUint(mask, 16, 64)
	return pending&(1<<(unix.SIGKILL-1)) != 0 || !id.Alive()
}
