package proc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// table is the kernel's list of one kind of socket.
type table struct {
	name             string
	family, protocol uint8
	state            int
}

// ends are the addresses of a socket.
type ends struct {
	local, peer netip.AddrPort
}

// tables holds the sockets that wait for anybody: listening, or unconnected.
var tables = []table{
	{"tcp", unix.AF_INET, unix.IPPROTO_TCP, unix.BPF_TCP_LISTEN}, {"tcp6", unix.AF_INET6, unix.IPPROTO_TCP, unix.BPF_TCP_LISTEN},
	{"udp", unix.AF_INET, unix.IPPROTO_UDP, unix.BPF_TCP_CLOSE}, {"udp6", unix.AF_INET6, unix.IPPROTO_UDP, unix.BPF_TCP_CLOSE},
}

// connected holds the TCP connections. One to an IPv4 address may be made by a socket of either family.
var connected = []table{
	{"tcp", unix.AF_INET, unix.IPPROTO_TCP, unix.BPF_TCP_ESTABLISHED}, {"tcp6", unix.AF_INET6, unix.IPPROTO_TCP, unix.BPF_TCP_ESTABLISHED},
}

// bound maps the inodes of the sockets on port, or on any if it is zero, to their addresses.
func (t table) bound(port int) map[string]ends {
	if sockets, err := t.ask(port); err == nil {
		return sockets
	}
	return t.read(port)
}

// ask uses sock_diag, which takes microseconds. Not every kernel has it.
func (t table) ask(port int) (map[string]ends, error) {
	// The sizes and offsets are those of inet_diag_req_v2 and inet_diag_msg.
	const requestBytes, statesAt, askedPortAt, portAt, peerPortAt, addressAt, peerAddressAt, inodeAt = 56, 4, 8, 4, 6, 8, 24, 68
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	request := make([]byte, requestBytes)
	request[0], request[1] = t.family, t.protocol
	binary.NativeEndian.PutUint32(request[statesAt:], 1<<t.state)
	binary.BigEndian.PutUint16(request[askedPortAt:], uint16(port))
	header, _ := binary.Append(nil, binary.NativeEndian, unix.NlMsghdr{ // it has a fixed size
		Len: unix.SizeofNlMsghdr + requestBytes, Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP,
	})
	_, err = unix.Write(fd, append(header, request...))
	sockets := map[string]ends{}
	for buffer := make([]byte, 32<<10); err == nil; {
		var size int
		var messages []syscall.NetlinkMessage
		if size, err = unix.Read(fd, buffer); err == nil {
			messages, err = syscall.ParseNetlinkMessage(buffer[:size])
		}
		for _, message := range messages {
			if message.Header.Type == unix.NLMSG_DONE && len(message.Data) >= 4 && binary.NativeEndian.Uint32(message.Data) == 0 {
				return sockets, nil
			}
			if message.Header.Type != unix.SOCK_DIAG_BY_FAMILY || len(message.Data) < inodeAt+4 {
				return nil, errors.ErrUnsupported
			}
			end := func(addressAt, portAt int) netip.AddrPort {
				address, _ := netip.AddrFromSlice(message.Data[addressAt:][:map[uint8]int{unix.AF_INET: 4, unix.AF_INET6: 16}[t.family]])
				return netip.AddrPortFrom(address, binary.BigEndian.Uint16(message.Data[portAt:]))
			}
			sockets[fmt.Sprint(binary.NativeEndian.Uint32(message.Data[inodeAt:]))] = ends{end(addressAt, portAt), end(peerAddressAt, peerPortAt)}
		}
	}
	return nil, err
}

// read uses /proc, which takes milliseconds even on an idle machine.
func (t table) read(port int) map[string]ends {
	const local, peer, state, inode = 1, 2, 3, 9
	sockets, wanted := map[string]ends{}, fmt.Sprintf("%02X", t.state)
	content, _ := os.ReadFile("/proc/net/" + t.name) // IPv6 may be switched off
	for line := range strings.Lines(string(content)) {
		fields := strings.Fields(line)
		if len(fields) <= inode || fields[state] != wanted {
			continue
		}
		if address := parseAddress(fields[local]); port == 0 || port == int(address.Port()) {
			sockets[fields[inode]] = ends{address, parseAddress(fields[peer])}
		}
	}
	return sockets
}

func parseAddress(text string) netip.AddrPort {
	hexAddress, hexPort, _ := strings.Cut(text, ":")
	port, _ := strconv.ParseUint(hexPort, 16, 16)
	// The address is printed as words in the machine's own byte order.
	var raw []byte
	for word := range slices.Chunk([]byte(hexAddress), 8) {
		number, _ := strconv.ParseUint(string(word), 16, 32)
		raw = binary.NativeEndian.AppendUint32(raw, uint32(number))
	}
	address, _ := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(address, uint16(port))
}
