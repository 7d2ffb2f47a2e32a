package discovery

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"
)

// askEvery is how often a search repeats its query, which may have been lost.
const askEvery = 250 * time.Millisecond

// Search says what to look for, and where.
type Search struct {
	// To has no IP address for a broadcast on every interface.
	To       netip.AddrPort
	Protocol string
	// Filters is encoded.
	Filters []byte
	Limit   int
}

type seeker struct {
	Search
	conn  *net.UDPConn
	query query
	found []Listing
	// reached is how far each responder with more than one reply's listings has been read.
	reached map[uint64]string
}

// Run returns what it has found, in the order of arrival, once that is Limit or ctx has ended. It fails only if it can send nothing.
func (s Search) Run(ctx context.Context) ([]Listing, error) {
	conn, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	k := &seeker{Search: s, conn: conn, reached: map[uint64]string{}, query: query{search: rand.Uint64(), protocol: s.Protocol, filters: s.Filters}}
	if err := k.askAll(); err != nil && ctx.Err() == nil {
		return nil, err
	}
	buffer := make([]byte, size+1)
	for len(k.found) < s.Limit && ctx.Err() == nil {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			_ = k.askAll() // an interface may come and go
		} else if p, ok := parseReply(buffer[:max(n, 0)]); ok && p.search == k.query.search {
			k.take(p, from)
		}
	}
	return k.found, nil
}

func (k *seeker) ask(q query, to netip.Addr) error {
	k.query.attempt++
	q.attempt = k.query.attempt
	_, err := k.conn.WriteToUDPAddrPort(q.encode(), netip.AddrPortFrom(to, k.To.Port()))
	return err
}

// askAll fails if no query could be sent.
func (k *seeker) askAll() (err error) {
	_ = k.conn.SetReadDeadline(time.Now().Add(askEvery)) // it fails only once the search has ended
	q, targets := k.query, []netip.Addr{k.To.Addr()}
	if q.direct = k.To.Addr().IsValid(); !q.direct {
		targets = broadcastAddresses()
	}
	sent := false
	for _, target := range targets {
		if err = k.ask(q, target); err == nil {
			sent = true
		}
	}
	if sent {
		return nil
	}
	return err
}

func (k *seeker) take(p reply, from netip.AddrPort) {
	for _, l := range p.listings {
		if !l.Address.Addr().IsValid() || l.Address.Addr().IsUnspecified() {
			l.Address = netip.AddrPortFrom(from.Addr(), l.Address.Port())
		}
		switch i := slices.IndexFunc(k.found, func(other Listing) bool { return other.ID == l.ID }); {
		case i < 0 && len(k.found) < k.Limit:
			k.found = append(k.found, l)
		case i >= 0 && (k.found[i].Address == l.Address || k.found[i].Address.Addr().IsLoopback()):
			k.found[i] = l
		}
	}
	reached, known := k.reached[p.responder]
	switch last := p.listings[len(p.listings)-1].ID; {
	case !p.more && known:
		k.reached[p.responder] = finished
	case p.more && reached != finished && (known || len(k.reached) < k.Limit):
		// The first page comes again with each repeat of the query, and so makes up for a later one that was lost.
		q := k.query
		q.direct, q.responder, q.after = true, p.responder, max(last, reached)
		k.reached[p.responder] = q.after
		_ = k.ask(q, from.Addr())
	}
}

// finished is no id, which is UTF-8.
const finished = "\xff"

// broadcastAddresses puts loopback last, so that a session on this machine is found first under an address that others can use too.
func broadcastAddresses() (addresses []netip.Addr) {
	interfaces, _ := net.Interfaces() // without them the last two addresses have to do
	for _, device := range interfaces {
		networks, _ := device.Addrs()
		for _, network := range networks {
			prefix, err := netip.ParsePrefix(network.String())
			if err != nil || !prefix.Addr().Is4() || prefix.Bits() > 30 || device.Flags&net.FlagUp == 0 || device.Flags&net.FlagBroadcast == 0 {
				continue
			}
			ip := prefix.Addr().As4()
			binary.BigEndian.PutUint32(ip[:], binary.BigEndian.Uint32(ip[:])|math.MaxUint32>>prefix.Bits())
			if address := netip.AddrFrom4(ip); !slices.Contains(addresses, address) {
				addresses = append(addresses, address)
			}
		}
	}
	return append(addresses, netip.AddrFrom4([4]byte{255, 255, 255, 255}), loopbackBroadcast)
}
