package proc

import (
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// PortHeldByOthers returns a port among tcp and udp that a process outside leader's session has bound.
// It reports none if that session has bound nothing: its game then runs elsewhere, such as in a container.
func PortHeldByOthers(leader int, tcp, udp []int) (port int, held bool) {
	wanted := socketsOn(tcp, udp)
	// This comes second, so that it includes any socket that the game bound meanwhile.
	own := socketsOfSession(leader)
	for inode, bound := range wanted {
		if !own[inode] {
			return int(bound.Port()), slices.ContainsFunc(tables, func(t table) bool {
				return slices.ContainsFunc(slices.Collect(maps.Keys(t.bound(0))), func(inode string) bool { return own[inode] })
			})
		}
	}
	return 0, false
}

// Listeners returns the addresses at which any process waits on one of the ports.
func Listeners(tcp, udp []int) []netip.AddrPort {
	return slices.Collect(maps.Values(socketsOn(tcp, udp)))
}

func socketsOn(tcp, udp []int) map[string]netip.AddrPort {
	sockets := map[string]netip.AddrPort{}
	for _, t := range tables {
		for _, port := range map[uint8][]int{unix.IPPROTO_TCP: tcp, unix.IPPROTO_UDP: udp}[t.protocol] {
			maps.Copy(sockets, t.bound(port))
		}
	}
	return sockets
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
