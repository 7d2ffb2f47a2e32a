// Package discovery finds sessions by UDP, and answers such searches.
package discovery

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/berth/berth/lan/internal/pack"
	"github.com/berth/berth/lan/internal/param"
)

const (
	// size is that of every query, which is padded, and the most that a reply may have. So no reply amplifies a forged query.
	size = 1200
	// The prefixes end with the version of this format.
	queryPrefix = "berth-lan?\x01"
	replyPrefix = "berth-lan!\x01"
	// MaxName bounds an id, a name and a protocol.
	MaxName = 64
)

// Listing is what a search learns of one session.
type Listing struct {
	ID, Title, Host string
	Term            int
	// Address has no IP address, or the unspecified one, if it is the one that the reply comes from.
	Address                   netip.AddrPort
	ClientServer, Password    bool
	PublicSlots, PrivateSlots int
	PublicUsed, PrivateUsed   int
	// Params is encoded.
	Params []byte
}

// Validate refuses a listing that would not be read back.
func (l Listing) Validate() error {
	_, paramsFit := param.Decode(l.Params)
	counts := []int{l.Term, l.PublicSlots, l.PrivateSlots, l.PublicUsed, l.PrivateUsed}
	switch {
	case !pack.IsName(l.ID, MaxName) || !pack.IsName(l.Title, MaxName) || l.Host != "" && !pack.IsName(l.Host, MaxName):
		return fmt.Errorf("its id and names must be 1 to %d bytes of text without control characters", MaxName)
	case l.Address.Port() == 0:
		return errors.New("it has no port")
	case !paramsFit || slices.Min(counts) < 0 || slices.Max(counts) > math.MaxInt32:
		return errors.New("its parameters or counts are out of range")
	}
	return nil
}

type query struct {
	// search is the same for all of a search's queries, and attempt differs for each.
	search  uint64
	attempt uint32
	// direct says that it went to one machine, where it reaches only one of the responders that share the port.
	// That one passes it on to the others, with the address to reply to.
	direct  bool
	replyTo netip.AddrPort
	// responder, if not zero, alone should answer, with the listings behind the id after.
	responder       uint64
	after, protocol string
	filters         []byte
}

type reply struct {
	search, responder uint64
	more              bool
	listings          []Listing
}

func appendFlags(b []byte, flags ...bool) []byte {
	var all byte
	for i, set := range flags {
		if set {
			all |= 1 << i
		}
	}
	return append(b, all)
}

func appendAddress(b []byte, address netip.AddrPort) []byte {
	return binary.BigEndian.AppendUint16(pack.AppendText(b, string(address.Addr().AsSlice())), address.Port())
}

func readAddress(r *pack.Reader) netip.AddrPort {
	ip, _ := netip.AddrFromSlice([]byte(r.Text()))
	return netip.AddrPortFrom(ip.Unmap(), uint16(r.Number(2)))
}

func (q query) encode() []byte {
	b := binary.BigEndian.AppendUint64(append(make([]byte, 0, size), queryPrefix...), q.search)
	b = appendAddress(appendFlags(binary.BigEndian.AppendUint32(b, q.attempt), q.direct), q.replyTo)
	b = pack.AppendText(binary.BigEndian.AppendUint64(b, q.responder), q.after)
	return pack.AppendText(pack.AppendText(b, q.protocol), string(q.filters))[:size]
}

func parseQuery(datagram []byte) (q query, ok bool) {
	rest, ok := bytes.CutPrefix(datagram, []byte(queryPrefix))
	if !ok || len(datagram) != size {
		return q, false
	}
	r := &pack.Reader{Rest: rest}
	q = query{
		search: r.Number(8), attempt: uint32(r.Number(4)), direct: r.Byte()&1 != 0, replyTo: readAddress(r),
		responder: r.Number(8), after: r.Text(), protocol: r.Text(), filters: []byte(r.Text()),
	}
	return q, !r.Failed && len(q.after) <= MaxName && len(q.protocol) <= MaxName && len(q.filters) <= param.MaxBytes
}

// encode takes as many of the valid listings as fit, which is at least one, and says whether it has left any.
func (p reply) encode() []byte {
	var body []byte
	const head = len(replyPrefix) + 8 + 8 + 1
	for _, l := range p.listings {
		b := pack.AppendText(pack.AppendText(pack.AppendText(body, l.ID), l.Title), l.Host)
		b = appendFlags(appendAddress(b, l.Address), l.ClientServer, l.Password)
		for _, count := range []int{l.Term, l.PublicSlots, l.PrivateSlots, l.PublicUsed, l.PrivateUsed} {
			b = binary.BigEndian.AppendUint32(b, uint32(count))
		}
		if b = pack.AppendText(b, string(l.Params)); head+len(b) > size {
			p.more = true
			break
		}
		body = b
	}
	b := binary.BigEndian.AppendUint64([]byte(replyPrefix), p.search)
	return append(appendFlags(binary.BigEndian.AppendUint64(b, p.responder), p.more), body...)
}

func parseReply(datagram []byte) (p reply, ok bool) {
	rest, ok := bytes.CutPrefix(datagram, []byte(replyPrefix))
	if !ok || len(datagram) > size {
		return p, false
	}
	r := &pack.Reader{Rest: rest}
	count := func() int { return int(r.Number(4)) }
	for p = (reply{search: r.Number(8), responder: r.Number(8), more: r.Byte()&1 != 0}); len(r.Rest) > 0; {
		l := Listing{ID: r.Text(), Title: r.Text(), Host: r.Text(), Address: readAddress(r)}
		flags := r.Byte()
		l.ClientServer, l.Password = flags&1 != 0, flags&2 != 0
		l.Term, l.PublicSlots, l.PrivateSlots, l.PublicUsed, l.PrivateUsed = count(), count(), count(), count(), count()
		if l.Params = []byte(r.Text()); l.Validate() != nil {
			return p, false
		}
		p.listings = append(p.listings, l)
	}
	return p, !r.Failed && len(p.listings) > 0
}
