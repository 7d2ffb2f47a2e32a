package gateway

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/world"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestJournalKeepsWhatIsToldAfterAnOffer(t *testing.T) {
	var j journal
	j.tell(presence.Flow{ID: "a"}, false)
	j.tell(presence.Flow{ID: "b"}, false)
	_, through, _ := j.offer()
	j.tell(presence.Flow{ID: "a", End: epoch}, false)
	j.confirm(through)
	flows, through, more := j.offer()
	if len(flows) != 1 || flows[0].End != epoch || more {
		t.Fatalf("offered %+v", flows)
	}
	if j.confirm(through); len(j.entries) != 1 || j.unconfirmed.Len() != 0 {
		t.Fatalf("%d entries are left, %d unconfirmed", len(j.entries), j.unconfirmed.Len())
	}
}

func TestJournalDropsMinorRecordsFirstAndNoOwedEnd(t *testing.T) {
	var j journal
	end := func(name string, minor bool) string {
		return j.tell(presence.Flow{ID: name, World: name, End: epoch}, minor)
	}
	j.tell(presence.Flow{ID: "owed"}, true)
	j.offer()
	end("owed", true)
	end("player", false)
	end("query", true)
	var dropped []string
	for i := range maxEndedRecords {
		if name := end(fmt.Sprint(i), false); name != "" {
			dropped = append(dropped, name)
		}
	}
	flows, _, more := j.offer()
	if fmt.Sprint(dropped) != "[query player]" || flows[0].ID != "owed" || len(flows) != recordsPerBatch || !more {
		t.Fatalf("dropped %v, and offered %d from %s on", dropped, len(flows), flows[0].ID)
	}
}

func TestSourceAddressRestsBeforeAnotherClientGetsIt(t *testing.T) {
	var s sources
	acquire := func(port uint16, after time.Duration) byte {
		candidate := func(attempt int) netip.Addr { return netip.AddrFrom4([4]byte{127, 1, 1, byte(1 + attempt)}) }
		return s.acquire(netip.AddrPortFrom(loopback, port), epoch.Add(after), candidate).As4()[3]
	}
	first := acquire(1, 0)
	s.retire(netip.AddrFrom4([4]byte{127, 1, 1, first}), epoch)
	got := []byte{first, acquire(2, memory), acquire(2, memory), acquire(3, memory+time.Second)}
	if string(got) != "\x01\x02\x02\x01" {
		t.Fatalf("addresses end in %v", got)
	}
}

func TestBucketRefills(t *testing.T) {
	var b bucket
	var got []bool
	for _, minutes := range []time.Duration{0, 0, 0, 29, 30, 30, 500, 500, 500} {
		got = append(got, b.take(wakeRate(world.Gateway{WakesPerHour: 2}), epoch.Add(minutes*time.Minute)))
	}
	if fmt.Sprint(got) != "[true true false false true false true true false]" {
		t.Fatal(got)
	}
}

func TestIPv6NetworkCountsAsOneAddress(t *testing.T) {
	holder := func(text string) netip.Addr { return holderOf(netip.MustParseAddr(text)) }
	if holder("2001:db8::1") != holder("2001:db8::ffff:2") || holder("2001:db8::1") == holder("2001:db8:0:1::1") || holder("192.0.2.1") == holder("192.0.2.2") {
		t.Fatal("addresses are grouped wrongly")
	}
}

func TestProxyHeaders(t *testing.T) {
	header := func(version world.Proxy, from, to string) []byte {
		return proxyHeader(version, netip.MustParseAddrPort(from), netip.MustParseAddrPort(to))
	}
	const signature = "\x0d\x0a\x0d\x0a\x00\x0d\x0a\x51\x55\x49\x54\x0a"
	zeros := string(make([]byte, 15))
	for want, got := range map[string][]byte{
		"PROXY TCP4 192.0.2.1 192.0.2.2 256 2\r\n":                                       header(world.ProxyV1, "192.0.2.1:256", "192.0.2.2:2"),
		"PROXY TCP6 ::1 ::2 256 2\r\n":                                                   header(world.ProxyV1, "[::1]:256", "[::2]:2"),
		signature + "\x21\x11\x00\x0c\xc0\x00\x02\x01\xc0\x00\x02\x02\x01\x00\x00\x02":   header(world.ProxyV2, "192.0.2.1:256", "192.0.2.2:2"),
		signature + "\x21\x21\x00\x24" + zeros + "\x01" + zeros + "\x02\x01\x00\x00\x02": header(world.ProxyV2, "[::1]:256", "[::2]:2"),
		signature + "\x20\x00\x00\x00":                                                   LocalHeader(world.ProxyV2),
		"":                                                                               LocalHeader(world.NoProxy),
	} {
		if string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
