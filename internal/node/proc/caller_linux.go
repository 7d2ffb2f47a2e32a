package proc

import (
	"errors"
	"io/fs"
	"iter"
	"net/netip"
	"slices"
)

// SeesCallers says whether Caller works on this system.
const SeesCallers = true

// Caller returns the one of leaders whose family holds the calling end of a TCP connection on this machine, or zero.
// A family is a leader's session, and all that descends from that. With zero comes an error if a member could not be looked into.
func Caller(leaders []int, from, to netip.AddrPort, likelyPID int) (leader int, err error) {
	inode := connectionInode(from, to)
	if inode == "" {
		return 0, nil
	}
	for pid := range suspects(likelyPID) {
		family := familyOf(pid, leaders)
		if family == 0 {
			continue
		}
		held, lookErr := socketsOf(pid)
		if held[inode] {
			return family, nil
		}
		if errors.Is(lookErr, fs.ErrPermission) {
			err = lookErr
		}
	}
	return 0, err
}

func connectionInode(from, to netip.AddrPort) string {
	same := func(a, b netip.AddrPort) bool { return a.Addr().Unmap() == b.Addr().Unmap() && a.Port() == b.Port() }
	for _, t := range connected {
		for inode, socket := range t.bound(int(from.Port())) {
			if same(socket.local, from) && same(socket.peer, to) {
				return inode
			}
		}
	}
	return ""
}

// suspects yields likelyPID, and then every process from the highest pid down, because a caller has mostly just started.
func suspects(likelyPID int) iter.Seq[int] {
	return func(yield func(int) bool) {
		if likelyPID > 0 && !yield(likelyPID) {
			return
		}
		var pids []int
		for pid := range sessions() {
			pids = append(pids, pid)
		}
		slices.Sort(pids)
		for _, pid := range slices.Backward(pids) {
			if !yield(pid) {
				return
			}
		}
	}
}

func familyOf(pid int, leaders []int) (leader int) {
	// The bound is against a loop, which pids that are used again during the walk could make.
	const maxDepth = 64
	for depth := 0; pid > 1 && depth < maxDepth; depth++ {
		s, err := readStat(pid)
		if err != nil {
			break
		}
		if slices.Contains(leaders, s.session) {
			return s.session
		}
		pid = s.parent
	}
	return 0
}
