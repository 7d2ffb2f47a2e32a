package cli

import (
	"net"
	"net/netip"
)

var loopbackIP = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// ownAddress returns the address by which the local network most likely reaches this machine, or loopback if it has no other.
func ownAddress() netip.Addr {
	best, bestRank, routed := loopbackIP, -1, defaultRouteAddress()
	devices, _ := net.Interfaces() // then loopback has to do
	for _, device := range devices {
		networks, _ := device.Addrs()
		for _, network := range networks {
			prefix, err := netip.ParsePrefix(network.String())
			ip := prefix.Addr()
			if err != nil || device.Flags&net.FlagUp == 0 || ip.IsLoopback() || ip.Is6() && !ip.IsGlobalUnicast() {
				continue
			}
			// The weightiest first. A tunnel has no broadcast, and an unused bridge of containers is not running.
			rank := 0
			for _, merit := range []bool{ip.Is4(), device.Flags&net.FlagRunning != 0, device.Flags&net.FlagBroadcast != 0, ip == routed, ip.IsGlobalUnicast()} {
				if rank *= 2; merit {
					rank++
				}
			}
			if rank > bestRank {
				best, bestRank = ip, rank
			}
		}
	}
	return best
}

// defaultRouteAddress returns the address that a broadcast would leave from, if any. It sends nothing.
func defaultRouteAddress() netip.Addr {
	conn, err := net.DialUDP("udp4", nil, &net.UDPAddr{IP: net.IPv4bcast, Port: defaultSearchPort})
	if err != nil {
		return netip.Addr{}
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
}
