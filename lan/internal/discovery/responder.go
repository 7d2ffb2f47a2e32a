package discovery

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/time/rate"

	"github.com/berth/berth/lan/internal/param"
)

// How many queries a second are answered, for one address and for all. Twice as many may come at once.
const (
	sourceRate = 50
	totalRate  = 500
)

var loopbackBroadcast = netip.AddrFrom4([4]byte{127, 255, 255, 255})

// Responder answers the searches on one port, which it shares with others on the machine.
type Responder struct {
	conn     *net.UDPConn
	id       uint64
	port     uint16
	protocol string
	list     func() []Listing
	done     chan struct{}

	// These have a fixed size, whatever arrives. Addresses share the limiters by a hash.
	total   *rate.Limiter
	sources [256]*rate.Limiter
	seed    maphash.Seed
	recent  [32][2]uint64
	taken   int
}

// Respond answers the searches for protocol with the valid listings that list returns at the time.
func Respond(port uint16, protocol string, list func() []Listing) (*Responder, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		return errors.Join(raw.Control(func(socket uintptr) { err = sharePort(socket) }), err)
	}}
	conn, err := config.ListenPacket(context.Background(), "udp4", fmt.Sprintf(":%d", port))
	if err != nil {
		return nil, fmt.Errorf("open the search port: %w", err)
	}
	r := &Responder{
		conn: conn.(*net.UDPConn), id: rand.Uint64() | 1, port: port, protocol: protocol, list: list, done: make(chan struct{}),
		total: rate.NewLimiter(totalRate, 2*totalRate), seed: maphash.MakeSeed(),
	}
	go r.serve()
	return r, nil
}

// Close returns once list is no longer called.
func (r *Responder) Close() error {
	err := r.conn.Close()
	<-r.done
	return err
}

func (r *Responder) serve() {
	defer close(r.done)
	buffer := make([]byte, size+1)
	for {
		n, from, err := r.conn.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if q, ok := parseQuery(buffer[:max(n, 0)]); ok && err == nil {
			r.take(q, from)
		}
	}
}

// take drops what it cannot send: a search asks again.
func (r *Responder) take(q query, from netip.AddrPort) {
	if q.replyTo.IsValid() {
		if !from.Addr().IsLoopback() {
			return
		}
		from = q.replyTo
	}
	key := [2]uint64{q.search, uint64(q.attempt)}
	if slices.Contains(r.recent[:min(r.taken, len(r.recent))], key) || !r.allow(from.Addr()) {
		return
	}
	r.recent[r.taken%len(r.recent)] = key
	r.taken++
	if q.direct && !q.replyTo.IsValid() && q.responder != r.id {
		q.replyTo = from
		_, _ = r.conn.WriteToUDPAddrPort(q.encode(), netip.AddrPortFrom(loopbackBroadcast, r.port))
	}
	if q.protocol != r.protocol || q.responder != 0 && q.responder != r.id {
		return
	}
	if found := r.matching(q, from.Addr()); len(found) > 0 {
		_, _ = r.conn.WriteToUDPAddrPort(reply{search: q.search, responder: r.id, listings: found}.encode(), from)
	}
}

func (r *Responder) allow(source netip.Addr) bool {
	limiter := &r.sources[maphash.Comparable(r.seed, source)%uint64(len(r.sources))]
	if *limiter == nil {
		*limiter = rate.NewLimiter(sourceRate, 2*sourceRate)
	}
	return (*limiter).Allow() && r.total.Allow()
}

func (r *Responder) matching(q query, asker netip.Addr) (found []Listing) {
	filters, ok := param.DecodeFilters(q.filters)
	if !ok {
		return nil
	}
	for _, l := range r.list() {
		if l.ID <= q.after || l.Address.Addr().IsLoopback() && !asker.IsLoopback() {
			continue
		}
		params, _ := param.Decode(l.Params)
		if !slices.ContainsFunc(filters, func(f param.Filter) bool { return !f.Holds(params) }) {
			found = append(found, l)
		}
	}
	slices.SortFunc(found, func(a, b Listing) int { return strings.Compare(a.ID, b.ID) })
	return found
}
