package gateway

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	batchSize = 64
	// slotBytes holds any datagram. The excess keeps the slots' starts out of each other's cache sets.
	slotBytes = 64<<10 + 192
)

// message is the kernel's struct mmsghdr.
type message struct {
	header unix.Msghdr
	length uint32
}

// returnPath is how a reply reaches a client, in the kernel's forms.
type returnPath struct {
	// Peer is a socket address.
	Peer [unix.SizeofSockaddrInet6]byte `json:"peer"`
	// Control names the address that the client wrote to. Only a wildcard socket needs it.
	Control       [40]byte `json:"control"`
	ControlLength int      `json:"controlLength,omitempty"`
}

func (p *returnPath) isIPv4() bool { return binary.NativeEndian.Uint16(p.Peer[:]) == unix.AF_INET }

func (p *returnPath) client() netip.AddrPort {
	port := binary.BigEndian.Uint16(p.Peer[2:])
	if p.isIPv4() {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(p.Peer[4:])), port)
	}
	return netip.AddrPortFrom(netip.AddrFrom16([16]byte(p.Peer[8:])), port)
}

// freeInterface leaves the way out to the routing table, which need not be the way in.
func (p *returnPath) freeInterface() {
	index := p.Control[unix.CmsgLen(0):]
	if !p.isIPv4() {
		index = index[16:]
	}
	clear(index[:4])
}

// batch is the argument of one recvmmsg or sendmmsg. Only the pages of its buffer that datagrams have touched take memory.
type batch struct {
	messages [batchSize]message
	vectors  [batchSize]unix.Iovec
	paths    [batchSize]returnPath
	buffer   []byte
}

func (b *batch) prepare(bufferBytes int) {
	b.buffer = make([]byte, bufferBytes)
	for i := range b.messages {
		header := &b.messages[i].header
		header.Name, header.Namelen, header.Iov = &b.paths[i].Peer[0], unix.SizeofSockaddrInet6, &b.vectors[i]
		header.Control = &b.paths[i].Control[0]
		header.SetIovlen(1)
	}
}

// inbox receives datagrams. They are valid until the next receive.
type inbox struct {
	batch
	used int
}

func newInbox() *inbox {
	in := &inbox{used: batchSize}
	in.prepare(batchSize * slotBytes)
	for i := range in.vectors {
		in.vectors[i].Base = &in.buffer[i*slotBytes]
		in.vectors[i].SetLen(slotBytes)
	}
	return in
}

// receive returns how many datagrams it took. An error, which is the echo of an earlier send, counts as none.
func (in *inbox) receive(fd, limit int) int {
	for i := range in.used {
		in.messages[i].header.Namelen = unix.SizeofSockaddrInet6
		in.messages[i].header.SetControllen(len(in.paths[i].Control))
	}
	in.used, _ = rawCall(unix.SYS_RECVMMSG, fd, unsafe.Pointer(&in.messages), limit, 0)
	return in.used
}

// receiveOne is the cheaper way to take a datagram that is likely to be alone. It cannot tell where that was sent to.
func (in *inbox) receiveOne(fd int) int {
	first := &in.messages[0]
	in.used, first.header.Namelen, first.header.Controllen = max(in.used, 1), unix.SizeofSockaddrInet6, 0
	length, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&in.buffer[0])), slotBytes, 0,
		uintptr(unsafe.Pointer(&in.paths[0].Peer)), uintptr(unsafe.Pointer(&first.header.Namelen)))
	if errno != 0 {
		return 0
	}
	first.length = uint32(length)
	return 1
}

func (in *inbox) datagram(i int) []byte { return in.buffer[i*slotBytes:][:in.messages[i].length] }

func (in *inbox) path(i int) *returnPath {
	path := &in.paths[i]
	path.ControlLength = int(in.messages[i].header.Controllen)
	path.freeInterface()
	return path
}

// outbox collects datagrams for the clients of one public socket at a time.
type outbox struct {
	batch
	fd, count, filled int
}

func newOutbox() *outbox {
	out := &outbox{}
	out.prepare(4 * slotBytes)
	return out
}

func (out *outbox) add(fd int, path *returnPath, datagram []byte) {
	if fd != out.fd || out.count == batchSize || out.filled+len(datagram) >= len(out.buffer) {
		out.flush()
	}
	i := out.count
	out.fd, out.paths[i], out.vectors[i].Base = fd, *path, &out.buffer[out.filled]
	out.vectors[i].SetLen(len(datagram))
	out.messages[i].header.SetControllen(path.ControlLength)
	out.filled += copy(out.buffer[out.filled:], datagram)
	out.count++
}

// flush drops what the kernel does not take, as the network might. A lone datagram goes by the cheaper call.
func (out *outbox) flush() {
	if out.count == 1 && out.paths[0].ControlLength == 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(out.fd), uintptr(unsafe.Pointer(&out.buffer[0])), uintptr(out.filled), 0,
			uintptr(unsafe.Pointer(&out.paths[0].Peer)), unix.SizeofSockaddrInet6)
		out.count = 0
	}
	for next := 0; next < out.count; {
		sent, err := rawCall(unix.SYS_SENDMMSG, out.fd, unsafe.Pointer(&out.messages[next]), out.count-next, 0)
		if errors.Is(err, unix.EAGAIN) {
			break
		}
		next += max(sent, 1)
	}
	out.count, out.filled = 0, 0
}
