package gateway

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"syscall"

	"github.com/berth/berth/internal/core/game"
)

// endpoint is what one public socket is bound to.
type endpoint struct {
	Protocol game.Protocol  `json:"protocol"`
	Address  netip.AddrPort `json:"address"`
	// Optional marks the IPv6 twin of an address, which a machine without IPv6 does without.
	Optional bool `json:"optional,omitempty"`
}

func (p Port) transports() []game.Protocol {
	if p.Protocol == game.Both {
		return []game.Protocol{game.TCP, game.UDP}
	}
	return []game.Protocol{p.Protocol}
}

func (p Port) endpoints(bind netip.Addr) (all []endpoint) {
	hosts := []netip.Addr{bind.Unmap()}
	switch {
	case !bind.IsValid() || hosts[0].IsUnspecified():
		hosts = []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}
	case hosts[0] == loopback:
		hosts = append(hosts, netip.IPv6Loopback())
	}
	for _, protocol := range p.transports() {
		for i, host := range hosts {
			all = append(all, endpoint{Protocol: protocol, Address: netip.AddrPortFrom(host, uint16(p.Number)), Optional: i > 0})
		}
	}
	return all
}

// bindError says why the port could not be bound at an endpoint. It is nil if the port can do without that one.
func (p Port) bindError(at endpoint, err error) error {
	name := fmt.Sprintf("port %s (%d/%s)", p.Name, p.Number, at.Protocol)
	switch {
	case err == nil, at.Optional && (errors.Is(err, syscall.EAFNOSUPPORT) || errors.Is(err, syscall.EADDRNOTAVAIL)):
		return nil
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("%s is taken by another program", name)
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%s needs a privilege that the agent lacks; use a number from 1024 up", name)
	default:
		return fmt.Errorf("%s cannot be bound on %s: %w", name, at.Address.Addr(), err)
	}
}
