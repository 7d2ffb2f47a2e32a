package bench

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"testing"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/berth/berth/internal/testrig"
	"github.com/berth/berth/lan"
)

const searchPort = 7700

func udpOn(b *testing.B, m *testrig.Machine, port int) (conn *net.UDPConn) {
	m.Do(func() { conn = must(net.ListenUDP("udp4", &net.UDPAddr{Port: port})) })
	b.Cleanup(func() { conn.Close() })
	return conn
}

// bareHost echoes datagrams on one port and completes QUIC handshakes on the next. It returns the least that a search and a join could do.
func bareHost(b *testing.B, m *testrig.Machine) (findAndDial func() (hangUp func())) {
	const echoPort, quicPort, querySize = 9000, 9001, 1200
	echo := udpOn(b, m, echoPort)
	go func() {
		buffer := make([]byte, querySize)
		for n, from, err := echo.ReadFromUDP(buffer); err == nil; n, from, err = echo.ReadFromUDP(buffer) {
			must(echo.WriteToUDP(buffer[:n], from))
		}
	}()
	public, private, _ := ed25519.GenerateKey(nil)
	certificate := must(x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private))
	security := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}, NextProtos: []string{"bare"}, InsecureSkipVerify: true}
	listener := must(quic.Listen(udpOn(b, m, quicPort), security, nil))
	b.Cleanup(func() { listener.Close() })
	broadcast := m.IP.As4()
	broadcast[3] = 255
	return func() func() {
		socket, buffer := must(net.ListenUDP("udp4", nil)), make([]byte, querySize)
		must(0, socket.SetReadDeadline(time.Now().Add(testrig.Patience)))
		must(socket.WriteToUDP(buffer, &net.UDPAddr{IP: broadcast[:], Port: echoPort}))
		_, host, err := socket.ReadFromUDP(buffer)
		must(0, err)
		conn := must(quic.Dial(b.Context(), socket, &net.UDPAddr{IP: host.IP, Port: quicPort}, security, nil))
		return func() {
			must(listener.Accept(b.Context()))
			_, _ = conn.CloseWithError(0, ""), socket.Close()
		}
	}
}

// BenchmarkLANJoin times a broadcast search for one result and the join that follows. In between, the peer
// makes a bare broadcast round trip and a bare QUIC handshake between the same two machines.
func BenchmarkLANJoin(b *testing.B) {
	// The pause lets both sides go idle, and keeps within the host's limit on queries.
	const joins, pause = 200, 30 * time.Millisecond
	machines := testrig.NewLAN(b, 2).Machines
	var host *lan.Session
	machines[0].Do(func() { host = must(lan.Host(lan.HostConfig{Name: "host", PublicSlots: 8, SearchPort: searchPort})) })
	defer host.Leave()
	findAndDial := bareHost(b, machines[0])
	var samples, floor []time.Duration
	timed := func(into *[]time.Duration, enter func() (leave func())) {
		time.Sleep(pause)
		machines[1].Do(func() {
			start := time.Now()
			defer enter()()
			*into = append(*into, time.Since(start))
		})
	}
	for b.Loop() {
		for range joins {
			timed(&floor, findAndDial)
			timed(&samples, func() func() {
				found := must(lan.Search(b.Context(), lan.SearchConfig{Port: searchPort, Limit: 1}))
				return must(found[0].Join(b.Context(), lan.JoinConfig{Name: "guest"})).Leave
			})
		}
	}
	reportAgainstFloor(b, samples, floor)
}

// BenchmarkLANMigration kills the host of five "berth lan" processes, and times until the last of the others has
// the new one. The peer is the time-out, which counts from the host's last word, so the figure can be below it.
func BenchmarkLANMigration(b *testing.B) {
	const members, kills, timeout = 5, 10, 2 * time.Second
	for _, topology := range []string{"peer-to-peer", "client-server"} {
		b.Run(topology, func(b *testing.B) {
			machines := testrig.NewLAN(b, members).Machines
			var samples []time.Duration
			for b.Loop() {
				for kill := range kills {
					host := machines[0].Lobby("host", "host", "--port=0", "--topology", topology, "--peer-timeout", timeout.String())
					address := host.Await("session_created", "").Address
					var rest []*testrig.Lobby
					for i, m := range machines[1:] {
						rest = append(rest, m.Lobby(fmt.Sprint("m", i), "join", address))
						rest[i].Await("member_joined", rest[i].Name)
					}
					// Each kill falls at another point between two heartbeats.
					time.Sleep(time.Second + time.Duration(kill)*57*time.Millisecond)
					killedAt, slowest := time.Now(), time.Duration(0)
					host.Signal(os.Kill)
					for _, l := range rest {
						slowest = max(slowest, l.Await("host_changed", "").At.Sub(killedAt))
					}
					samples = append(samples, slowest)
					for _, l := range rest {
						l.Signal(os.Kill)
					}
				}
			}
			limit := float64(timeout.Milliseconds())
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(quantile(samples, 0.5)-limit, "p50-ms-after-timeout")
			b.ReportMetric(quantile(samples, 1)-limit, "worst-ms-after-timeout")
			b.ReportMetric(quantile(samples, 1)/limit, "worst/timeout")
		})
	}
}

// lanMesh returns a session's members once each has heard all others.
func lanMesh(b *testing.B, machines []*testrig.Machine) (sessions []*lan.Session) {
	ctx, cancel := context.WithTimeout(b.Context(), testrig.Patience)
	defer cancel()
	for i, m := range machines {
		m.Do(func() {
			if i == 0 {
				sessions = append(sessions, must(lan.Host(lan.HostConfig{Name: "host", PublicSlots: len(machines)})))
				return
			}
			address := fmt.Sprint(machines[0].IP, ":", sessions[0].Info().Self.Address.Port())
			sessions = append(sessions, must(lan.Join(ctx, address, lan.JoinConfig{Name: "guest"})))
		})
		b.Cleanup(sessions[i].Leave)
	}
	for _, s := range sessions {
		testrig.Await(b, "the roster is whole", func() bool { return len(s.Info().Members) == len(machines) })
		must(0, s.Send(lan.Everyone, nil, lan.Reliable))
	}
	for _, s := range sessions {
		unheard := len(machines) - 1
		for event := range s.Events(ctx) {
			if event.Kind == lan.Message {
				unheard--
			}
			if unheard == 0 {
				break
			}
		}
		if unheard > 0 {
			b.Fatalf("a member has not heard %d others", unheard)
		}
	}
	return sessions
}
