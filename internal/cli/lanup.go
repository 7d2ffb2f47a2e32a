package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/control"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/lan"
)

// The limits of a lan.Server.
const (
	maxLANTitle      = 64
	maxLANKey        = 32
	maxLANParams     = 32
	maxLANParamBytes = 800
)

// lanParty is what "berth up --lan" adds.
type lanParty struct {
	on   bool
	port int
	// ownHost is this node's address as control has it, and ownIP what searches get for that.
	ownHost string
	ownIP   netip.Addr
	lookups map[string]lookup
}

type lookup struct {
	ip netip.Addr
	at time.Time
}

func addLANPartyFlags(command *cobra.Command) *lanParty {
	p := &lanParty{lookups: map[string]lookup{}}
	command.Flags().BoolVar(&p.on, "lan", false, `answer "berth lan search" with the public sessions and the worlds; --address then defaults to this machine's on the network`)
	command.Flags().IntVar(&p.port, "lan-port", defaultSearchPort, "with --lan, the UDP search `PORT`")
	return p
}

// check comes after the node's own, and gives it an address on the network unless the user has chosen one.
func (p *lanParty) check(command *cobra.Command, node *nodeFlags) error {
	switch {
	case !p.on && command.Flags().Changed("lan-port"):
		return usagef("--lan-port needs --lan")
	case !p.on:
		return nil
	case p.port < 1 || p.port > math.MaxUint16:
		return usagef("--lan-port must be between 1 and %d", math.MaxUint16)
	}
	offer := &node.config.Offer
	chosen, _ := netip.ParseAddr(offer.Address)
	if offer.Address == "localhost" {
		chosen = loopbackIP
	}
	if offer.Address == "" {
		offer.Address = ownAddress().String()
		if offer.Address == loopbackIP.String() {
			chosen = loopbackIP
		}
	}
	// With the unspecified address, each searcher gets the one by which it has reached this machine.
	p.ownHost, p.ownIP = offer.Address, cmp.Or(chosen, netip.IPv4Unspecified())
	switch bind, _ := netip.ParseAddr(node.config.Bind); {
	case bind.IsUnspecified() && chosen.IsLoopback():
		p.ownIP = netip.IPv4Unspecified()
	case bind.IsLoopback(), bind.IsValid() && !bind.IsUnspecified() && !chosen.IsValid():
		p.ownIP = bind
	}
	return nil
}

// start answers searches until stop is called, which comes before control is closed.
func (p *lanParty) start(ctx context.Context, c *control.Control) (stop func(), err error) {
	if !p.on {
		return func() {}, nil
	}
	advertiser, err := lan.Advertise(p.port, "")
	if err != nil {
		return nil, fmt.Errorf("--lan: %s", lanCause(err))
	}
	slog.Info("answering LAN searches", "port", p.port, "address", p.ownHost)
	if p.ownIP.IsLoopback() {
		slog.Warn("games and worlds listen on loopback only, so no other machine finds or reaches them; connect a network, or change --address and --bind", "bind", p.ownIP)
	}
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		lastProblem := ""
		for listings := range c.Listings(ctx) {
			if err := advertiser.Set(p.servers(ctx, listings)); err != nil && err.Error() != lastProblem {
				lastProblem = err.Error()
				slog.Warn("LAN searches do not find everything", "cause", lanCause(err))
			}
		}
		_ = advertiser.Close() // nothing is lost with a socket
	})
	return func() { cancel(); following.Wait() }, nil
}

func (p *lanParty) servers(ctx context.Context, listings []control.Listing) (servers []lan.Server) {
	for _, l := range listings {
		ip := p.ipOf(ctx, l.Host)
		if !ip.IsValid() {
			continue
		}
		title := printable(strings.ReplaceAll(l.Name, "\t", " "))
		servers = append(servers, lan.Server{
			ID: l.ID, Title: strings.ToValidUTF8(title[:min(len(title), maxLANTitle)], ""), Address: netip.AddrPortFrom(ip, uint16(l.Port)),
			Slots: l.Seats, Players: l.Players, Params: paramsThatFit(l.Facts, l.Properties),
		})
	}
	return servers
}

// ipOf returns no address for a node whose name does not resolve.
func (p *lanParty) ipOf(ctx context.Context, host string) netip.Addr {
	if host == p.ownHost {
		return p.ownIP
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip
	}
	known := p.lookups[host]
	if time.Since(known.at) > time.Minute {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", host); err == nil {
			known.ip = ips[0].Unmap()
		} else if known.at.IsZero() {
			slog.Warn("LAN searches do not find what runs on a node, since its address has no IPv4 address", "address", host, "error", err)
		}
		known.at = time.Now()
		p.lookups[host] = known
	}
	return known.ip
}

// paramsThatFit adds to facts the properties for which there is room, in the order of their keys.
// A property gets the type that --where would give it, unless that changes how it is written.
func paramsThatFit(facts map[string]any, properties map[string]string) lan.Params {
	params, room := lan.Params{}, maxLANParamBytes
	add := func(key string, value any) {
		// Two lengths and a type come with a string. No other value takes more than 8 bytes and its type.
		size := len(key) + 11
		if text, isText := value.(string); isText {
			size = len(key) + len(text) + 5
		}
		isKey := len(key) <= maxLANKey && printable(key) == key && !strings.Contains(key, "\t")
		if _, taken := params[key]; isKey && !taken && size <= room && len(params) < maxLANParams {
			params[key], room = value, room-size
		}
	}
	for _, key := range words.Keys(facts) {
		add(key, facts[key])
	}
	for _, key := range words.Keys(properties) {
		value, err := parseValue(properties[key])
		if _, isText := value.(string); isText || err != nil || formatValue(value) != properties[key] {
			value = properties[key]
		}
		add(key, value)
	}
	return params
}
