package gateway

import (
	"errors"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/core/game"
)

// noSocket stands where there is no descriptor.
const noSocket = -1

func supported() error { return nil }

// CheckPort binds a port for a moment, and fails as Set would.
func CheckPort(bind netip.Addr, port Port) error {
	// A child that was forked meanwhile would hold the port a little longer.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for _, at := range port.endpoints(bind) {
		fd, err := listen(at)
		if err == nil {
			_ = unix.Close(fd)
		}
		if err = port.bindError(at, err); err != nil {
			return err
		}
	}
	return nil
}

type option struct{ level, name, value int }

// streamOptions pass from a listening socket to those that it accepts.
var streamOptions = []option{
	{unix.IPPROTO_TCP, unix.TCP_NODELAY, 1},
	{unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1},
	{unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, 60},
	{unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, 15},
	{unix.IPPROTO_TCP, unix.TCP_KEEPCNT, 4},
	// Without it the kernel keeps megabytes for each slow reader.
	{unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 128 << 10},
}

func bound(protocol game.Protocol, address netip.AddrPort, options ...option) (int, error) {
	family, kind := unix.AF_INET, unix.SOCK_DGRAM
	if address.Addr().Is6() {
		family, options = unix.AF_INET6, append(options, option{unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 1})
	}
	if protocol == game.TCP {
		kind, options = unix.SOCK_STREAM, append(options, streamOptions...)
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return noSocket, err
	}
	for _, o := range options {
		_ = unix.SetsockoptInt(fd, o.level, o.name, o.value) // relaying works without any of them
	}
	return keepUnless(fd, unix.Bind(fd, toSockaddr(address)))
}

func keepUnless(fd int, err error) (int, error) {
	if err != nil {
		_ = unix.Close(fd)
		return noSocket, err
	}
	return fd, nil
}

func listen(at endpoint) (int, error) {
	if at.Protocol == game.TCP {
		fd, err := bound(game.TCP, at.Address, option{unix.SOL_SOCKET, unix.SO_REUSEADDR, 1})
		if err != nil {
			return noSocket, err
		}
		return keepUnless(fd, unix.Listen(fd, 4096))
	}
	// The second needs privilege, and then passes the machine's limit on the first.
	options := []option{{unix.SOL_SOCKET, unix.SO_RCVBUF, 2 << 20}, {unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 2 << 20}}
	switch at.Address.Addr() {
	case netip.IPv4Unspecified():
		options = append(options, option{unix.IPPROTO_IP, unix.IP_PKTINFO, 1})
	case netip.IPv6Unspecified():
		options = append(options, option{unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1})
	}
	return bound(game.UDP, at.Address, options...)
}

// connect does not wait: until a TCP connection stands, its socket merely takes no bytes.
func connect(protocol game.Protocol, from, to netip.AddrPort) (int, error) {
	fd, err := bound(protocol, from, option{unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1})
	if err != nil {
		return noSocket, err
	}
	if err = unix.Connect(fd, toSockaddr(to)); errors.Is(err, unix.EINPROGRESS) {
		err = nil
	}
	return keepUnless(fd, err)
}

func toSockaddr(address netip.AddrPort) unix.Sockaddr {
	if address.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	return &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
}

func fromSockaddr(address unix.Sockaddr) netip.AddrPort {
	switch a := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr), uint16(a.Port))
	default:
		return netip.AddrPort{}
	}
}
