package gateway

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/testrig"
)

func TestStreamIsRelayedAndRecorded(t *testing.T) {
	w := newRig(t).world(Open)
	client, server := w.join()
	record := w.record(client, spliced)
	equal(t, "source", record.SourceIP, server.remote().Addr().String())
	equal(t, "backend", record.BackendAddress, server.LocalAddr().String())
	if !strings.HasPrefix(record.ID, "conn-") || record.Gateway != w.runs[0] || record.Port != "game" || record.ClientIP != "127.0.0.1" ||
		record.Query || record.ServerWasAsleep || record.Wait != 0 || strings.HasPrefix(record.SourceIP, "127.0.") {
		t.Fatalf("record: %+v", record)
	}

	check(client.Conn.(*net.TCPConn).CloseWrite())
	server.expectEnd()
	check(server.say("after the half-close").Close())
	client.expect("after the half-close")
	client.expectEnd()
	record = w.record(client, ended)
	equal(t, "end", fmt.Sprint(record.Reason, record.BytesIn, record.BytesOut), fmt.Sprint(reasonClientClosed, 4, 24))
	equal(t, "ended flows in the survey", len(w.survey().Flows), 1)
}

func TestDatagramsOfAnySizeAreRelayed(t *testing.T) {
	w := newRig(t).world(Open)
	first, second := w.dial("udp"), w.dial("udp")
	source := w.exchange(first, "", "empty")
	equal(t, "source", w.exchange(first, strings.Repeat("a", 65507), strings.Repeat("b", 65507)), source)
	equal(t, "recorded source", w.record(first, spliced).SourceIP, source.Addr().String())
	if other := w.exchange(second, "hello", "there"); other.Addr() == source.Addr() || source.Port() < 32768 || source.Port() > 60999 {
		t.Fatalf("two clients came from %s and %s", source, other)
	}
}

func needIPv6(t *testing.T) {
	conn, err := net.ListenPacket("udp", "[::1]:0")
	if err != nil {
		t.Skip("needs IPv6 on loopback")
	}
	check(conn.Close())
}

func TestIPv6(t *testing.T) {
	needIPv6(t)
	r := newRig(t)
	for _, bind := range []netip.Addr{loopback, netip.IPv4Unspecified(), netip.IPv6Loopback()} {
		w := r.world(Open, func(route *Route) { route.Bind = bind })
		client := w.dialFrom("tcp", "::1", "::1")
		converse(client, w.accept())
		equal(t, "client", w.record(client, opened).ClientIP, "::1")
		w.exchange(w.dialFrom("udp", "::1", "::1"), "ping", "pong")
	}
}

func TestWildcardRepliesFromTheAddressThatWasAsked(t *testing.T) {
	w := newRig(t).world(Open, func(route *Route) { route.Bind = netip.IPv6Unspecified() })
	// A connected socket takes datagrams from no other address.
	w.exchange(w.dialFrom("udp", "127.0.0.1", "127.0.0.7"), "ping", "pong")
	w.exchange(w.dialFrom("udp", "127.0.0.1", "127.0.0.8"), "ping", "pong")
}

func TestRefusedBackendClosesTheClient(t *testing.T) {
	w := newRig(t).world(Open)
	w.Gate.Backends["game"] = testrig.FreePort(t)
	w.gate(Open)
	client := w.dial("tcp")
	client.expectEnd()
	equal(t, "reason", w.record(client, ended).Reason, reasonGameRefused)
}

func TestResetClientEndsTheGamesConnection(t *testing.T) {
	w := newRig(t).world(Open)
	client, server := w.join()
	check(client.Conn.(*net.TCPConn).SetLinger(0))
	check(client.Close())
	server.expectEnd()
	equal(t, "reason", w.record(client, ended).Reason, reasonClientClosed)
}

// pour writes random bytes until stop is set, half-closes, and sends their digest.
func pour(to peer, stop *atomic.Bool, written *atomic.Int64) <-chan string {
	digest := make(chan string, 1)
	go func() {
		hash, random := sha256.New(), rand.NewChaCha8([32]byte{byte(rand.Int())})
		var err error
		for err == nil && !stop.Load() {
			var count int64
			count, err = io.CopyN(io.MultiWriter(to, hash), random, 1+rand.Int64N(50_000))
			written.Add(count)
		}
		digest <- fmt.Sprintf("%x %v %v", hash.Sum(nil), err, to.Conn.(*net.TCPConn).CloseWrite())
	}()
	return digest
}

// drink reads to the end, and sends the digest as pour does.
func drink(from peer) <-chan string {
	digest := make(chan string, 1)
	go func() {
		hash := sha256.New()
		_, err := io.Copy(hash, from)
		digest <- fmt.Sprintf("%x %v <nil>", hash.Sum(nil), err)
	}()
	return digest
}

// awaitStall returns once nothing more has been written over many of another flow's round trips.
func awaitStall(w *testWorld, written *atomic.Int64) {
	client, server := w.join()
	testrig.Await(w.t, "the writer stalls", func() bool {
		before := written.Load()
		for range 100 {
			converse(client, server)
		}
		return before > 0 && written.Load() == before
	})
}

func TestSlowReaderStallsOnlyItself(t *testing.T) {
	w := newRig(t).world(Open)
	client, server := w.join()
	var stop atomic.Bool
	var written atomic.Int64
	poured := pour(server, &stop, &written)
	awaitStall(w, &written)
	if written.Load() > 32<<20 {
		t.Fatalf("%d bytes were taken for a client that reads nothing", written.Load())
	}
	stop.Store(true)
	equal(t, "stream", <-drink(client), <-poured)
}

func TestFloodHarmsNoOtherWorld(t *testing.T) {
	r := newRig(t)
	flooded := r.world(Asleep, func(route *Route) { route.Policy.Flows = 50 })
	calm := r.world(Open)
	var stop atomic.Bool
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for i := 0; !stop.Load(); i++ {
			conn := must(net.DialUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 3, byte(1+i%250))}, &net.UDPAddr{IP: loopback.AsSlice(), Port: flooded.Ports[0].Number}))
			for range 1 + i%100 {
				_, _ = conn.Write(make([]byte, 1000))
			}
			check(conn.Close())
		}
	}()
	defer func() {
		stop.Store(true)
		<-stopped
	}()
	flooded.awaitRefused(refusedByQueue, 1)
	client, server := calm.join()
	player := calm.dial("udp")
	for range 50 {
		converse(client, server)
		calm.exchange(player, "ping", "pong")
	}
	flooded.awaitRefused(refusedByRecordRate, 100)
	equal(t, "wakes", flooded.wakesSoFar(), 1)
	if flows := len(flooded.survey().Flows); flows > 50+maxEndedFlows {
		t.Fatalf("the survey has %d flows", flows)
	}
}

func TestThousandFlowsAtOnce(t *testing.T) {
	w := newRig(t).world(Open)
	sources := map[netip.Addr]bool{}
	for range 500 {
		_, server := w.join()
		sources[server.remote().Addr()] = true
	}
	for range 500 {
		// Another address, because a UDP client that has the port number of a TCP client is the same client.
		sources[w.exchange(w.dialFrom("udp", "127.0.0.2", "127.0.0.1"), "ping", "pong").Addr()] = true
	}
	equal(t, "source addresses", len(sources), 1000)
	equal(t, "records", len(w.records()), 1000)
	equal(t, "refusals", len(w.survey().Refused), 0)
}

func TestSourceOfAPlayerIsStable(t *testing.T) {
	w := newRig(t).world(Open, func(route *Route) { route.Policy.Source = world.PerPlayer })
	_, server := w.join()
	source := server.remote().Addr()
	equal(t, "source over UDP", w.exchange(w.dial("udp"), "ping", "pong").Addr(), source)
	if w.exchange(w.dialFrom("udp", "127.0.0.2", "127.0.0.1"), "ping", "pong").Addr() == source {
		t.Fatal("two players have one source")
	}
}

func TestSourcePortThatIsTakenIsPassedOver(t *testing.T) {
	w := newRig(t).world(Open)
	client := w.dial("udp")
	key, address := sourceKey(must(os.ReadFile(w.dir+"/key"))), netip.MustParseAddrPort(client.LocalAddr().String())
	first := netip.AddrPortFrom(key.address(w.World, address, 0), key.port(w.World, "game", address, 0))
	// If this fails, another program has taken it.
	if squatter, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(first)); err == nil {
		defer squatter.Close()
	}
	if source := w.exchange(client, "ping", "pong"); source == first || source.Addr() != first.Addr() {
		t.Fatalf("the flow came from %s, with %s taken", source, first)
	}
}

func TestProxyHeaderComesFirst(t *testing.T) {
	r := newRig(t)
	for _, version := range []world.Proxy{world.ProxyV1, world.ProxyV2} {
		w := r.world(Waking, func(route *Route) { route.Policy.Proxy = version })
		client := w.dialFrom("tcp", "127.0.0.9", "127.0.0.1").say("early")
		w.record(client, opened)
		w.gate(Open)
		w.accept().expect(string(proxyHeader(version, netip.MustParseAddrPort(client.LocalAddr().String()), client.remote())) + "early")
	}
}

func TestSuppressedAddressesStayInTheGateway(t *testing.T) {
	w := newRig(t).world(Open, func(route *Route) { route.SuppressAddresses, route.Policy.Proxy = true, world.ProxyV1 })
	w.exchange(w.dialFrom("udp", "127.0.0.77", "127.0.0.1"), "ping", "pong")
	check(w.dialFrom("tcp", "127.0.0.77", "127.0.0.1").Close())
	header := string(must(io.ReadAll(w.accept())))
	all := fmt.Sprint(header, w.survey(), w.records())
	if strings.Contains(all, "127.0.0.77") || !strings.HasPrefix(header, "PROXY TCP4 127.") || len(w.records()) != 2 {
		t.Fatal(all)
	}
}

func TestSilentDatagramFlowEndsAtItsLastDatagram(t *testing.T) {
	w := newRig(t).world(Open)
	client := w.dial("udp")
	w.exchange(client, "ping", "pong")
	after := time.Now()
	w.Window = 50 * time.Millisecond
	w.set()
	if record := w.record(client, ended); record.Reason != reasonSilent || record.End.After(after) {
		t.Fatalf("record: %+v", record)
	}
}

func TestUnansweredFlowsEnd(t *testing.T) {
	w := newRig(t).world(Open, func(route *Route) { route.Window, route.Patience = time.Second, time.Second })
	for _, client := range []peer{w.dial("tcp").say("hello"), w.dial("udp").say("hello")} {
		equal(t, "reason", w.record(client, ended).Reason, reasonUnanswered)
	}
	equal(t, "last traffic", w.survey().LastTraffic.IsZero(), true)
}

func TestTakenPortIsrefusedByName(t *testing.T) {
	w := newRig(t).world(Open)
	client, server := w.join()
	free, taken := testrig.FreePort(t), w.Gate.Backends["game"]
	for _, protocol := range []game.Protocol{game.TCP, game.UDP} {
		next, port := w.Route, Port{Name: "rcon", Number: taken, Protocol: protocol}
		next.Bind, next.Ports = netip.IPv4Unspecified(), []Port{w.Ports[0], {Name: "query", Number: free, Protocol: game.Both}, port}
		want := fmt.Sprintf("port rcon (%d/%s) is taken by another program", taken, protocol)
		equal(t, "Set", fmt.Sprint(w.Set(w.ctx, next)), want)
		equal(t, "CheckPort", fmt.Sprint(CheckPort(loopback, port)), want)
	}
	check(CheckPort(loopback, Port{Number: free, Protocol: game.Both}))
	converse(client, server)
	w.join()
}

func TestChangedRouteKeepsThePortsThatStay(t *testing.T) {
	w := newRig(t).world(Open)
	client, server := w.join()
	player := w.dial("udp")
	w.exchange(player, "ping", "pong")
	w.Ports[0].Protocol = game.TCP
	w.set()
	equal(t, "reason", w.record(player, ended).Reason, reasonPortClosed)
	check(CheckPort(loopback, Port{Number: w.Ports[0].Number, Protocol: game.UDP}))
	converse(client, server)

	w.Bind = netip.IPv4Unspecified()
	w.set()
	converse(w.dialFrom("tcp", "127.0.0.1", "127.0.0.5"), w.accept())
}

func TestBadRoutesAreRefused(t *testing.T) {
	w := newRig(t).world(Open)
	for want, change := range map[string]func(*Route){
		"is taken by port game":  func(route *Route) { route.Ports = []Port{route.Ports[0], route.Ports[0]} },
		"is not a port":          func(route *Route) { route.Ports = []Port{{Name: "game", Number: 70000, Protocol: game.TCP}} },
		"is not an address":      func(route *Route) { route.Policy.Deny = []string{"everyone"} },
		"does not know the gate": func(route *Route) { route.Gate.State = "ajar" },
		"needs a world":          func(route *Route) { route.Window = 0 },
	} {
		next := w.Route
		change(&next)
		if err := w.Set(w.ctx, next); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	equal(t, "unknown world", fmt.Sprint(w.SetGate(w.ctx, "other", w.Gate)), noRoute("other").Error())
	w.join()
}
