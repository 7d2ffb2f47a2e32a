package gateway

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/testrig"
)

// TestMain lets the test binary be the gateway too.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "gateway" {
		if err := Run(context.Background(), os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	// The long tests wait for the gateway's timers, not for a processor.
	check(flag.Set("test.parallel", "12"))
	os.Exit(m.Run())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

// rig is a gateway with an agent that notes what it hears.
type rig struct {
	*Client
	t       *testing.T
	ctx     context.Context
	dir     string
	program string

	mu      sync.Mutex
	wakes   map[string]int
	told    []presence.Flow
	runs    []string
	refusal error
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), 2*testrig.Patience)
	// The path is longer than a socket's may be.
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 30))
	r := &rig{t: t, ctx: ctx, dir: dir, program: must(os.Executable()), wakes: map[string]int{}}
	r.attach()
	t.Cleanup(func() {
		cancel()
		r.Close()
		if pid := r.pid(); isRunning(pid) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
			r.awaitExit(pid)
		}
		log, _ := os.ReadFile(filepath.Join(dir, "gateway.log"))
		if strings.Contains(string(log), "DATA RACE") || strings.Contains(string(log), "panic") || t.Failed() {
			t.Errorf("the gateway's log:\n%s", log)
		}
	})
	return r
}

func (r *rig) noting(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// attach starts a new agent.
func (r *rig) attach() {
	r.Client = NewClient(Config{Dir: r.dir, Command: []string{r.program, "gateway"}, Env: []string{"GORACE=atexit_sleep_ms=0"}, Handlers: Handlers{
		Wake:    func(world string) { r.noting(func() { r.wakes[world]++ }) },
		Started: func(run string) { r.noting(func() { r.runs = append(r.runs, run) }) },
		Flows: func(flows []presence.Flow) (err error) {
			r.noting(func() {
				if err = r.refusal; err == nil {
					r.told = append(r.told, flows...)
				}
			})
			return err
		},
	}})
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	testrig.Await(r.t, what, func() (ok bool) {
		r.noting(func() { ok = done() })
		return ok
	})
}

func (r *rig) pid() int { return disk.Holder(r.dir) }

func isRunning(pid int) bool {
	// Not every container has a process that reaps orphans.
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && (!strings.Contains(string(status), "State:\tZ") || !strings.Contains(string(status), "Threads:\t1\n"))
}

func (r *rig) awaitExit(pid int) {
	r.t.Helper()
	testrig.Await(r.t, "the gateway has exited", func() bool { return !isRunning(pid) })
}

// kill returns once another gateway has taken the place of the present one.
func (r *rig) kill(signal syscall.Signal) {
	r.t.Helper()
	var before int
	r.noting(func() { before = len(r.runs) })
	check(syscall.Kill(r.pid(), signal))
	r.await("another gateway runs", func() bool { return len(r.runs) > before })
}

func (r *rig) distinctRuns() (count int) {
	r.noting(func() { count = len(slices.Compact(slices.Clone(r.runs))) })
	return count
}

// testWorld is a route with one port, and the sockets of its game, which the test plays.
type testWorld struct {
	Route
	*rig
	streams   *net.TCPListener
	datagrams *net.UDPConn
}

func (r *rig) world(state GateState, changes ...func(*Route)) *testWorld {
	port := testrig.FreePort(r.t)
	w := &testWorld{rig: r, Route: Route{
		World: fmt.Sprint("world-", port), Bind: loopback, Window: time.Hour, Patience: time.Hour, Gate: Gate{State: Waking},
		Ports: []Port{{Name: "game", Number: port, Protocol: game.Both, Wakes: true}},
	}}
	for _, change := range changes {
		change(&w.Route)
	}
	w.bootGame()
	w.set()
	w.gate(state)
	return w
}

func speaking(spoken game.Dialect) func(*Route) {
	return func(route *Route) { route.Ports[0].Dialect = spoken }
}

// bootGame makes a new run, which the next gate leads to.
func (w *testWorld) bootGame() {
	address := netip.AddrPortFrom(loopback, uint16(testrig.FreePort(w.t)))
	streams, datagrams := must(net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))), must(net.ListenUDP("udp", net.UDPAddrFromAddrPort(address)))
	deadline, _ := w.ctx.Deadline()
	check(errors.Join(streams.SetDeadline(deadline), datagrams.SetDeadline(deadline), datagrams.SetReadBuffer(4<<20)))
	w.t.Cleanup(func() { _, _ = streams.Close(), datagrams.Close() })
	w.streams, w.datagrams = streams, datagrams
	w.Gate.Run, w.Gate.Backends = address.String(), map[string]int{"game": int(address.Port())}
}

func (w *testWorld) set() { check(w.Set(w.ctx, w.Route)) }

func (w *testWorld) gate(state GateState) {
	w.Gate.State = state
	check(w.SetGate(w.ctx, w.World, w.Gate))
}

func (w *testWorld) survey() Survey { return must(w.Survey(w.ctx, w.World)) }

func (w *testWorld) awaitRefused(name string, count int64) {
	w.t.Helper()
	testrig.Await(w.t, fmt.Sprint(count, " have met the bound ", name), func() bool { return w.survey().Refused[name] >= count })
}

// records returns the last telling of each flow.
func (w *testWorld) records() []presence.Flow {
	w.survey()
	last := map[string]presence.Flow{}
	w.noting(func() {
		for _, flow := range w.told {
			if flow.World == w.World {
				last[flow.ID] = flow
			}
		}
	})
	return slices.Collect(maps.Values(last))
}

// record waits until the flow of a client has been told of as wanted.
func (w *testWorld) record(client peer, wanted func(presence.Flow) bool) (found presence.Flow) {
	w.t.Helper()
	address := client.LocalAddr()
	w.await("the flow has been told of", func() bool {
		for _, found = range slices.Backward(w.told) {
			if found.World == w.World && found.ClientAddress == address.String() && string(found.Protocol) == address.Network() && wanted(found) {
				return true
			}
		}
		return false
	})
	return found
}

func opened(presence.Flow) bool    { return true }
func spliced(f presence.Flow) bool { return f.BackendAddress != "" }
func playing(f presence.Flow) bool { return !f.Query }
func ended(f presence.Flow) bool   { return !f.End.IsZero() }

func (w *testWorld) awaitWakes(count int) {
	w.t.Helper()
	w.await("the wake is asked for", func() bool { return w.wakes[w.World] >= count })
}

// wakesSoFar wakes another world first, so that no earlier wake is still on its way.
func (w *testWorld) wakesSoFar() (count int) {
	marker := w.world(Asleep)
	marker.dial("udp").say("marker")
	marker.awaitWakes(1)
	check(w.Remove(w.ctx, marker.World))
	w.noting(func() { count = w.wakes[w.World] })
	return count
}

// peer is one end of a flow.
type peer struct {
	net.Conn
	t *testing.T
}

func (w *testWorld) adopt(conn net.Conn) peer {
	deadline, _ := w.ctx.Deadline()
	check(conn.SetDeadline(deadline))
	w.t.Cleanup(func() { _ = conn.Close() })
	return peer{conn, w.t}
}

func (w *testWorld) dial(network string) peer { return w.dialFrom(network, "127.0.0.1", "127.0.0.1") }

func (w *testWorld) dialFrom(network, from, to string) peer {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	if network == "udp" {
		dialer.LocalAddr = &net.UDPAddr{IP: net.ParseIP(from)}
	}
	return w.adopt(must(dialer.Dial(network, net.JoinHostPort(to, fmt.Sprint(w.Ports[0].Number)))))
}

func (w *testWorld) accept() peer { return w.adopt(must(w.streams.Accept())) }

// hear expects the game's next datagram, and returns its sender.
func (w *testWorld) hear(want string) netip.AddrPort {
	w.t.Helper()
	buffer := make([]byte, 1<<16)
	count, from, err := w.datagrams.ReadFromUDPAddrPort(buffer)
	check(err)
	equal(w.t, "the game's datagram", string(buffer[:count]), want)
	return from
}

// exchange passes a datagram to the game and its answer back.
func (w *testWorld) exchange(client peer, request, answer string) netip.AddrPort {
	w.t.Helper()
	client.say(request)
	from := w.hear(request)
	must(w.datagrams.WriteToUDPAddrPort([]byte(answer), from))
	client.expect(answer)
	return from
}

// join returns both ends of a TCP flow that has carried traffic both ways.
func (w *testWorld) join() (client, server peer) {
	w.t.Helper()
	client, server = w.dial("tcp"), w.accept()
	converse(client, server)
	return client, server
}

func converse(client, server peer) {
	client.t.Helper()
	client.say("ping")
	server.expect("ping")
	server.say("pong")
	client.expect("pong")
}

func (p peer) say(text string) peer {
	must(p.Write([]byte(text)))
	return p
}

func (p peer) expect(want string) {
	p.t.Helper()
	buffer := make([]byte, len(want))
	if p.LocalAddr().Network() == "udp" {
		buffer = make([]byte, 1<<16)
	}
	count, err := io.ReadAtLeast(p, buffer, len(want))
	if got := string(buffer[:count]); err != nil || got != want {
		p.t.Fatalf("read %.80q and %v, want %.80q", got, err, want)
	}
}

func (p peer) expectEnd() {
	p.t.Helper()
	if rest, err := io.ReadAll(p); len(rest) > 0 || err != nil && !errors.Is(err, syscall.ECONNRESET) {
		p.t.Fatalf("read %.80q and %v, want the end", rest, err)
	}
}

func (p peer) remote() netip.AddrPort { return netip.MustParseAddrPort(p.RemoteAddr().String()) }
