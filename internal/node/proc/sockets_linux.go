package proc

import (
	"errors"
	"io/fs"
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
			return int(bound.local.Port()), slices.ContainsFunc(tables, func(t table) bool {
				return slices.ContainsFunc(slices.Collect(maps.Keys(t.bound(0))), func(inode string) bool { return own[inode] })
			})
		}
	}
	return 0, false
}

// Listeners returns the addresses at which any process waits on one of the ports.
func Listeners(tcp, udp []int) (addresses []netip.AddrPort) {
	for _, socket := range socketsOn(tcp, udp) {
		addresses = append(addresses, socket.local)
	}
	return addresses
}

func socketsOn(tcp, udp []int) map[string]ends {
	sockets := map[string]ends{}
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
		if session == leader {
			held, _ := socketsOf(pid) // the process has gone
			maps.Copy(inodes, held)
		}
	}
	return inodes
}

// socketsOf returns the inodes of a process's sockets. It fails if it may not see them.
func socketsOf(pid int) (map[string]bool, error) {
	inodes, dir := map[string]bool{}, "/proc/"+strconv.Itoa(pid)+"/fd"
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		target, linkErr := os.Readlink(filepath.Join(dir, entry.Name()))
		if inode, ok := strings.CutPrefix(target, "socket:["); ok {
			inodes[strings.TrimSuffix(inode, "]")] = true
		} else if errors.Is(linkErr, fs.ErrPermission) {
			err = linkErr
		}
	}
	return inodes, err
}
