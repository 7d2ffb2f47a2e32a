package bench

import (
	"encoding/binary"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
	"github.com/berth/berth/lan"
)

const meshMembers, meshRate, meshMessageSize = 16, 60, 100

// meshLoad drives a mesh, and keeps its figures over all turns.
type meshLoad struct {
	// sends has each member's way to send to all others.
	sends   []func(message []byte)
	due     int
	seconds float64
	length  time.Duration

	mu        sync.Mutex
	latencies []time.Duration
}

var meshEpoch = time.Now()

func (l *meshLoad) arrived(message []byte) {
	latency := time.Since(meshEpoch) - time.Duration(binary.BigEndian.Uint64(message))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latencies = append(l.latencies, latency)
}

func (l *meshLoad) delivered() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.latencies)
}

// turn spreads the members evenly over a frame. A message is timed from when it was due, so a sender that falls behind hides nothing.
func (l *meshLoad) turn(frames int) {
	const frame = time.Second / meshRate
	l.due += frames * meshMembers * (meshMembers - 1)
	l.seconds += cpuSeconds(func() {
		var senders sync.WaitGroup
		start := time.Now()
		for i, send := range l.sends {
			senders.Go(func() {
				message := make([]byte, meshMessageSize)
				for n := range frames {
					due := start.Add(frame*time.Duration(n) + frame*time.Duration(i)/meshMembers)
					time.Sleep(time.Until(due))
					binary.BigEndian.PutUint64(message, uint64(due.Sub(meshEpoch)))
					send(message)
				}
			})
		}
		senders.Wait()
		testrig.Within(time.Second, func() bool { return l.delivered() == l.due })
		l.length += time.Since(start)
	})
}

func (l *meshLoad) report(b *testing.B, prefix string) (p50, cost float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p50, cost = quantile(l.latencies, 0.5), l.seconds*1e6/float64(len(l.latencies))
	b.ReportMetric(100*float64(len(l.latencies))/float64(l.due), prefix+"delivered-%")
	b.ReportMetric(p50, prefix+"p50-ms")
	b.ReportMetric(quantile(l.latencies, 0.99), prefix+"p99-ms")
	b.ReportMetric(cost, prefix+"cpu-µs/delivery")
	b.ReportMetric(100*l.seconds/l.length.Seconds()/meshMembers, prefix+"core-%/member")
	return p50, cost
}

func sessionLoad(b *testing.B, machines []*testrig.Machine, delivery lan.Delivery) (load *meshLoad, leave func()) {
	load, sessions := &meshLoad{}, lanMesh(b, machines)
	var readers sync.WaitGroup
	for _, s := range sessions {
		load.sends = append(load.sends, func(message []byte) { must(0, s.Send(lan.Everyone, message, delivery)) })
		readers.Go(func() {
			for event := range s.Events(b.Context()) {
				if event.Kind == lan.Message {
					load.arrived(event.Data)
				}
			}
		})
	}
	return load, func() { must(0, sessions[0].End()); readers.Wait() }
}

func socketLoad(b *testing.B, machines []*testrig.Machine) *meshLoad {
	const port = 9000
	load := &meshLoad{}
	for _, m := range machines {
		conn := udpOn(b, m, port)
		load.sends = append(load.sends, func(message []byte) {
			for _, other := range machines {
				if other != m {
					must(conn.WriteToUDPAddrPort(message, netip.AddrPortFrom(other.IP, port)))
				}
			}
		})
		go func() {
			message := make([]byte, meshMessageSize)
			for _, err := conn.Read(message); err == nil; _, err = conn.Read(message) {
				load.arrived(message)
			}
		}()
	}
	return load
}

// BenchmarkLANMesh has 16 members, each on a machine of its own but all in this process, send 60 messages of 100 bytes a second
// to all others. The peer is bare UDP sockets on the same machines. It runs before and after the session, whose heartbeats it would otherwise pay for.
func BenchmarkLANMesh(b *testing.B) {
	const seconds = 10
	for _, c := range []struct {
		name     string
		delivery lan.Delivery
	}{{"reliable", lan.Reliable}, {"unreliable", lan.Unreliable}} {
		b.Run(c.name, func(b *testing.B) {
			machines := testrig.NewLAN(b, meshMembers).Machines
			bare := socketLoad(b, machines)
			bare.turn(seconds * meshRate / 2)
			session, leave := sessionLoad(b, machines, c.delivery)
			for b.Loop() {
				session.turn(seconds * meshRate)
			}
			leave()
			bare.turn(seconds * meshRate / 2)
			latency, cost := session.report(b, "")
			bareLatency, bareCost := bare.report(b, "udp-")
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(latency/bareLatency, "p50/udp")
			b.ReportMetric(cost/bareCost, "cpu/udp")
		})
	}
}
