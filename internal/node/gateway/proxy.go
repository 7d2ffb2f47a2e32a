package gateway

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"

	"github.com/berth/berth/internal/core/world"
)

const proxySignature = "\r\n\r\n\x00\r\nQUIT\n"

// LocalHeader is the PROXY header that starts a connection of Berth's own to a game. It is nil for NoProxy.
func LocalHeader(version world.Proxy) []byte {
	switch version {
	case world.ProxyV1:
		return []byte("PROXY UNKNOWN\r\n")
	case world.ProxyV2:
		return []byte(proxySignature + "\x20\x00\x00\x00")
	default:
		return nil
	}
}

// proxyHeader announces a TCP connection between two addresses of one family.
func proxyHeader(version world.Proxy, from, to netip.AddrPort) []byte {
	name, family := "TCP4", byte(0x11)
	if from.Addr().Is6() {
		name, family = "TCP6", 0x21
	}
	switch version {
	case world.ProxyV1:
		return fmt.Appendf(nil, "PROXY %s %s %s %d %d\r\n", name, from.Addr(), to.Addr(), from.Port(), to.Port())
	case world.ProxyV2:
		body := slices.Concat(from.Addr().AsSlice(), to.Addr().AsSlice())
		body = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(body, from.Port()), to.Port())
		return slices.Concat([]byte(proxySignature), []byte{0x21, family, 0, byte(len(body))}, body)
	default:
		return nil
	}
}
