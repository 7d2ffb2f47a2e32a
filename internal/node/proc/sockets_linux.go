package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// PortHeldByOthers returns a port among tcp and udp that a process outside leader's session has bound.
// It reports none if that session has bound nothing: its game then runs elsewhere, such as in a container.
func PortHeldByOthers(leader int, tcp, udp []int) (port int, held bool) {
	wanted := map[string]int{}
	var all []string
	for table, ports := range map[string][]int{"tcp": tcp, "tcp6": tcp, "udp": udp, "udp6": udp} {
		if len(ports) == 0 {
			continue
		}
		for inode, bound := range boundSockets(table) {
			if all = append(all, inode); slices.Contains(ports, bound) {
				wanted[inode] = bound
			}
		}
	}
	// This comes second, so that it includes any socket that the game bound meanwhile.
	own := socketsOfSession(leader)
	for inode, bound := range wanted {
		if !own[inode] {
			return bound, slices.ContainsFunc(all, func(inode string) bool { return own[inode] })
		}
	}
	return 0, false
}

func socketsOfSession(leader int) map[string]bool {
	inodes := map[string]bool{}
	for pid, session := range sessions() {
		if session != leader {
			continue
		}
		dir := "/proc/" + strconv.Itoa(pid) + "/fd"
		entries, _ := os.ReadDir(dir) // the process has gone
		for _, entry := range entries {
			target, _ := os.Readlink(filepath.Join(dir, entry.Name())) // the descriptor has gone
			if inode, ok := strings.CutPrefix(target, "socket:["); ok {
				inodes[strings.TrimSuffix(inode, "]")] = true
			}
		}
	}
	return inodes
}

// boundSockets maps the inodes of a table's listening or unconnected sockets to their ports.
func boundSockets(table string) map[string]int {
	const local, state, inode = 1, 3, 9
	const listening, unconnected = "0A", "07"
	sockets := map[string]int{}
	content, _ := os.ReadFile("/proc/net/" + table) // IPv6 may be switched off
	for line := range strings.Lines(string(content)) {
		fields := strings.Fields(line)
		if len(fields) <= inode || fields[state] != listening && (fields[state] != unconnected || table[0] != 'u') {
			continue
		}
		_, hexPort, _ := strings.Cut(fields[local], ":")
		if port, err := strconv.ParseInt(hexPort, 16, 32); err == nil {
			sockets[fields[inode]] = int(port)
		}
	}
	return sockets
}
