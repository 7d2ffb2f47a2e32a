package discovery

import (
	"bytes"
	"math/rand/v2"
	"net"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/berth/berth/lan/internal/param"
)

// largest has every field at its limit.
func largest(t testing.TB) (query, Listing) {
	name, address := strings.Repeat("n", MaxName), netip.MustParseAddrPort("[2001:db8::1]:65535")
	params, err := param.Encode(param.Set{"k": strings.Repeat("v", param.MaxBytes-6)})
	filters, filterErr := param.EncodeFilters([]param.Filter{{Key: "k", Operator: "<", Value: strings.Repeat("w", param.MaxBytes-7)}})
	if err != nil || filterErr != nil {
		t.Fatal(err, filterErr)
	}
	return query{search: 1, attempt: 2, direct: true, replyTo: address, responder: 3, after: name, protocol: name, filters: filters},
		Listing{ID: name, Title: name, Host: name, Term: 1, Address: address, Password: true, PublicSlots: 2, PrivateSlots: 3, PublicUsed: 4, PrivateUsed: 5, Params: params}
}

func TestTheLargestDatagramsFit(t *testing.T) {
	q, l := largest(t)
	if got, ok := parseQuery(q.encode()); !ok || !reflect.DeepEqual(got, q) {
		t.Errorf("the query came back as %+v", got)
	}
	want := reply{search: 1, responder: 2, more: true, listings: []Listing{l}}
	if got, ok := parseReply(reply{search: 1, responder: 2, listings: []Listing{l, l}}.encode()); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("the reply came back as %+v", got)
	}
}

func FuzzDatagram(f *testing.F) {
	q, l := largest(f)
	params, _ := param.Encode(param.Set{"b": true, "i": 1, "f": 0.5, "s": "x"})
	filters, _ := param.EncodeFilters([]param.Filter{{Key: "i", Operator: ">=", Value: 1}, {Key: "b", Operator: "=", Value: true}})
	small := Listing{ID: "i", Title: "t", Address: netip.MustParseAddrPort("0.0.0.0:1"), Params: params}
	for _, seed := range [][]byte{q.encode(), query{filters: filters}.encode()[:100], reply{listings: []Listing{l}}.encode(), reply{listings: []Listing{small, small}}.encode()} {
		f.Add(seed)
	}
	responder := &Responder{list: func() []Listing { return []Listing{l, small, l} }}
	f.Fuzz(func(t *testing.T, datagram []byte) {
		if p, ok := parseReply(datagram); ok {
			if again, ok := parseReply(p.encode()); !ok || !reflect.DeepEqual(again, p) {
				t.Fatalf("%+v came back as %+v", p, again)
			}
		}
		// The fuzzer would seldom find the one size that a query has.
		padded := append(bytes.Clone(datagram), make([]byte, max(0, size-len(datagram)))...)
		if q, ok := parseQuery(padded); ok {
			if again, ok := parseQuery(q.encode()); !ok || !reflect.DeepEqual(again, q) {
				t.Fatalf("%+v came back as %+v", q, again)
			}
			if answer := (reply{listings: responder.matching(q, netip.Addr{})}).encode(); len(answer) > len(padded) {
				t.Fatalf("the reply has %d bytes", len(answer))
			}
		}
	})
}

func TestJunkAndShortQueriesGetNoReply(t *testing.T) {
	_, l := largest(t)
	r, err := Respond(0, "", func() []Listing { return []Listing{l} })
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	conn, err := net.DialUDP("udp4", nil, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: r.conn.LocalAddr().(*net.UDPAddr).Port})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	random, buffer := rand.NewChaCha8([32]byte{}), make([]byte, 2*size)
	for round := range uint64(20) {
		_, _ = random.Read(buffer)
		wrong := query{search: 1000 + round}.encode()
		for _, datagram := range [][]byte{
			nil, buffer[:size], append([]byte(queryPrefix), buffer[:size-len(queryPrefix)]...), wrong[:size-1], append(bytes.Clone(wrong), 0),
			bytes.Replace(wrong, []byte("?\x01"), []byte("?\x02"), 1), query{search: round}.encode(),
		} {
			_, _ = conn.Write(datagram)
		}
		_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
		n, err := conn.Read(buffer)
		if p, ok := parseReply(buffer[:n]); !ok || p.search != round {
			t.Fatalf("the first reply is to search %d (%v)", p.search, err)
		}
	}
}

func TestRepliesAreLimitedForEachAddressAndForAll(t *testing.T) {
	allowed := func(source func(int) netip.Addr) (count int, refilled float64) {
		r, err := Respond(0, "", nil)
		if err != nil || r.Close() != nil {
			t.Fatal(err)
		}
		start := time.Now()
		for i := range 5 * totalRate {
			if r.allow(source(i)) {
				count++
			}
		}
		return count, time.Since(start).Seconds()
	}
	for limit, source := range map[rate.Limit]func(int) netip.Addr{
		sourceRate: func(int) netip.Addr { return netip.AddrFrom4([4]byte{10}) },
		totalRate:  func(i int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)}) },
	} {
		if count, seconds := allowed(source); count < 2*int(limit) || float64(count) > float64(limit)*(2+seconds) {
			t.Errorf("%d queries were allowed in %g s, at a rate of %g", count, seconds, limit)
		}
	}
}
