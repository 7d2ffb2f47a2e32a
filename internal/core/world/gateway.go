package world

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxListEntries = 1024
	maxFlows       = 50_000
)

// Gateway is what the gateway enforces for one world, and how it shows players to the game.
type Gateway struct {
	// Allow and Deny hold addresses and ranges. Deny wins, and an empty Allow allows all.
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// The limits are zero for their defaults.
	Flows           int        `json:"flows,omitempty"`
	FlowsPerAddress int        `json:"flowsPerAddress,omitempty"`
	WakesPerHour    int        `json:"wakesPerHour,omitempty"`
	Source          SourceMode `json:"source,omitempty"`
	Proxy           Proxy      `json:"proxy,omitempty"`
}

// SourceMode says what gets a loopback source address of its own. The default is PerFlow.
type SourceMode string

// The source modes.
const (
	PerFlow   SourceMode = "flow"
	PerPlayer SourceMode = "player"
)

// Choices lists the values that a manifest may use.
func (SourceMode) Choices() []string { return []string{string(PerFlow), string(PerPlayer)} }

// Proxy is the version of the PROXY protocol that starts each TCP connection to the game.
type Proxy string

// The versions.
const (
	NoProxy Proxy = ""
	ProxyV1 Proxy = "v1"
	ProxyV2 Proxy = "v2"
)

// Choices lists the values that a manifest may use.
func (Proxy) Choices() []string { return []string{string(ProxyV1), string(ProxyV2)} }

// FlowLimit is the most flows that the world has at once.
func (g Gateway) FlowLimit() int { return cmp.Or(g.Flows, 2048) }

// AddressLimit is the most flows that client may have at once.
// The default spares loopback, where a proxy on the same machine shows all its players as one.
func (g Gateway) AddressLimit(client netip.Addr) int {
	if g.FlowsPerAddress == 0 && client.IsLoopback() {
		return g.FlowLimit()
	}
	return cmp.Or(g.FlowsPerAddress, 64)
}

// WakeLimit is how often connections may wake the world in an hour, and also at one go.
func (g Gateway) WakeLimit() int { return cmp.Or(g.WakesPerHour, 120) }

// ParseRange reads an entry of Allow or Deny.
func ParseRange(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil || prefix.Addr().Is4In6() {
		return prefix, fmt.Errorf("%s is not an address or a range such as 203.0.113.0/24 or 2001:db8::/32", words.Quote(text))
	}
	return prefix.Masked(), nil
}

func (g Gateway) validate(problems *fault.Problems) {
	for _, list := range []struct {
		field   string
		entries []string
	}{{"gateway.allow", g.Allow}, {"gateway.deny", g.Deny}} {
		problems.CheckCount(list.field, len(list.entries), maxListEntries)
		for i, entry := range list.entries {
			_, err := ParseRange(entry)
			problems.Check(fmt.Sprintf("%s[%d]", list.field, i), err)
		}
	}
	limits := map[string]int{"gateway.flows": g.Flows, "gateway.flowsPerAddress": g.FlowsPerAddress, "gateway.wakesPerHour": g.WakesPerHour}
	for _, field := range words.Keys(limits) {
		if limits[field] < 0 || limits[field] > maxFlows {
			problems.Addf(field, "must be between 1 and %d, or 0 for its default", maxFlows)
		}
	}
}
