package bench

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/bench/relaybench"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/node/gateway"
	"github.com/berth/berth/internal/testrig"
)

const nginxStream = "/usr/lib/nginx/modules/ngx_stream_module.so"

// relayProcess is a running relay in front of the echo server.
type relayProcess struct {
	address netip.AddrPort
	pid     int
}

func startNginx(b *testing.B, backend netip.AddrPort) relayProcess {
	testrig.NeedProgram(b, "/usr/sbin/nginx", "nginx")
	_, err := os.Stat(nginxStream)
	testrig.Need(b, nginxStream+" (package libnginx-mod-stream)", err == nil)
	dir, address := b.TempDir(), netip.MustParseAddrPort(testrig.FreeAddress(b))
	config := fmt.Sprintf(`load_module %s; daemon off; master_process off; pid nginx.pid; error_log stderr crit;
		events { worker_connections 16000; multi_accept on; }
		stream {
			server { listen %[2]s udp reuseport rcvbuf=4m; proxy_pass %[3]s; proxy_timeout 1m; }
			server { listen %[2]s backlog=4096; proxy_pass %[3]s; }
		}`, nginxStream, address, backend)
	must(0, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600))
	nginx := exec.Command("/usr/sbin/nginx", "-p", dir, "-e", "stderr", "-c", "nginx.conf")
	nginx.Stderr = os.Stderr
	must(0, nginx.Start())
	b.Cleanup(func() { _, _ = nginx.Process.Kill(), nginx.Wait() })
	testrig.Await(b, "nginx listens", func() bool {
		conn, err := net.Dial("tcp", address.String())
		return err == nil && conn.Close() == nil
	})
	return relayProcess{address, nginx.Process.Pid}
}

func startGateway(b *testing.B, backend netip.AddrPort) relayProcess {
	dir, address := b.TempDir(), netip.MustParseAddrPort(testrig.FreeAddress(b))
	client := gateway.NewClient(gateway.Config{Dir: dir, Command: []string{testrig.Berth, "gateway"}})
	b.Cleanup(func() {
		client.Close()
		if pid := disk.Holder(dir); pid > 0 {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	})
	must(0, client.Set(b.Context(), gateway.Route{
		World: "echo", Bind: address.Addr(), Window: time.Minute, Patience: time.Minute,
		Ports: []gateway.Port{{Name: "game", Number: int(address.Port()), Protocol: game.Both}},
		Gate:  gateway.Gate{State: gateway.Open, Backends: map[string]int{"game": int(backend.Port())}},
	}))
	return relayProcess{address, disk.Holder(dir)}
}

// separate gives the relays the first processor, and this process the others.
func separate(b *testing.B, relays []relayProcess) {
	var all, first unix.CPUSet
	must(0, unix.SchedGetaffinity(0, &all))
	testrig.Need(b, "two processors", all.Count() >= 2)
	processor, rest := 0, all
	for !all.IsSet(processor) {
		processor++
	}
	first.Set(processor)
	rest.Clear(processor)
	for _, relay := range relays {
		must(0, relaybench.Pin(relay.pid, &first))
	}
	must(0, relaybench.Pin(os.Getpid(), &rest))
	b.Cleanup(func() { must(0, relaybench.Pin(os.Getpid(), &all)) })
}

// BenchmarkRelay compares the CPU time, kernel included, that the gateway and nginx stream spend on a 100-byte packet.
// Light is 500 flows and 10,000 packets a second; saturated is 1,000 flows with one packet in flight each.
// The two take turns, and the figures are medians of the turns.
func BenchmarkRelay(b *testing.B) {
	for _, protocol := range []game.Protocol{game.UDP, game.TCP} {
		b.Run(string(protocol)+"/light", func(b *testing.B) { compareRelays(b, protocol, 500, 5000) })
		b.Run(string(protocol)+"/saturated", func(b *testing.B) { compareRelays(b, protocol, 1000, 0) })
	}
}

func compareRelays(b *testing.B, protocol game.Protocol, flows, rate int) {
	const turns, turnLength = 7, 500 * time.Millisecond
	backend := netip.MustParseAddrPort(testrig.FreeAddress(b))
	b.Cleanup(must(relaybench.NewEcho(backend)).Close)
	relays := []relayProcess{startGateway(b, backend), startNginx(b, backend)}
	separate(b, relays)
	var loads [2]*relaybench.Load
	for i, relay := range relays {
		loads[i] = must(relaybench.Dial(relay.address, protocol == game.TCP, flows))
		defer loads[i].Close()
	}
	var costs, trips [2][]float64
	var ratios []float64
	for b.Loop() {
		for range turns {
			for i, relay := range relays {
				before := must(relaybench.CPUTime(relay.pid))
				packets := must(loads[i].Run(rate, turnLength))
				used := must(relaybench.CPUTime(relay.pid)) - before
				costs[i] = append(costs[i], float64(used)/float64(time.Microsecond)/float64(packets))
				if trip, known := loads[i].RoundTrip(); known {
					trips[i] = append(trips[i], float64(trip)/float64(time.Microsecond))
				}
			}
			ratios = append(ratios, costs[0][len(ratios)]/costs[1][len(ratios)])
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(costs[0]), "gateway-µs/packet")
	b.ReportMetric(median(costs[1]), "nginx-µs/packet")
	b.ReportMetric(median(ratios), "ratio")
	if rate > 0 && len(trips[0]) > 0 && len(trips[1]) > 0 {
		b.ReportMetric(median(trips[0]), "gateway-rtt-µs")
		b.ReportMetric(median(trips[1]), "nginx-rtt-µs")
	}
}
