package lan

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

const (
	loopback = "127.0.0.1:0"
	patience = time.Minute
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// player is a member whose events are read and kept.
type player struct {
	*Session
	t *testing.T

	mu   sync.Mutex
	seen []Event
}

func play(t *testing.T, s *Session, err error) *player {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Leave)
	return &player{Session: s, t: t}
}

func (p *player) reading() *player {
	go func() {
		for e := range p.Events(context.Background()) {
			p.mu.Lock()
			p.seen = append(p.seen, e)
			p.mu.Unlock()
		}
	}()
	return p
}

func host(t *testing.T, config HostConfig) *player {
	t.Helper()
	if config.Name, config.Listen = "host", loopback; config.PublicSlots+config.PrivateSlots == 0 {
		config.PublicSlots = 16
	}
	s, err := Host(config)
	return play(t, s, err).reading()
}

func (p *player) tryJoin(config JoinConfig) (*Session, error) {
	config.Listen = loopback
	return Join(p.t.Context(), p.Info().Self.Address.String(), config)
}

func (p *player) admit(config JoinConfig) *player {
	p.t.Helper()
	s, err := p.tryJoin(config)
	return play(p.t, s, err).reading()
}

func (p *player) refuses(config JoinConfig, want error) {
	p.t.Helper()
	if _, err := p.tryJoin(config); !errors.Is(err, want) {
		p.t.Fatalf("joining with %+v: got %v, want %v", config, err, want)
	}
}

func party(t *testing.T, config HostConfig, names ...string) []*player {
	all := []*player{host(t, config)}
	for _, name := range names {
		all = append(all, all[0].admit(JoinConfig{Name: name}))
	}
	for _, p := range all {
		p.await("member_joined " + names[len(names)-1])
	}
	return all
}

func describe(e Event) string {
	text := strings.Join(strings.Fields(fmt.Sprint(e.Kind, " ", e.Member.Name, " ", e.Reason, " ", e.Text, " ", string(e.Data[:min(len(e.Data), 20)]))), " ")
	if e.Kind == ParamsChanged {
		text += " " + fmt.Sprint(e.Params)
	}
	return text
}

func (p *player) lines() (lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.seen {
		lines = append(lines, describe(e))
	}
	return lines
}

func await(t *testing.T, done func() bool, what func() string) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for", what())
		}
	}
}

func (p *player) await(line string) {
	p.t.Helper()
	await(p.t, func() bool { return slices.Contains(p.lines(), line) }, func() string {
		lines := p.lines()
		return fmt.Sprintf("%q at %s, who has last seen %q", line, p.self.Name, lines[max(0, len(lines)-20):])
	})
}

// crash ends a member without a word to the others.
func (p *player) crash() {
	_ = p.endpoint.Close()
	p.Leave()
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func check(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func inBothTopologies(t *testing.T, test func(t *testing.T, config HostConfig)) {
	t.Parallel()
	for name, topology := range map[string]Topology{"mesh": PeerToPeer, "client-server": ClientServer} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, HostConfig{Topology: topology})
		})
	}
}

func freePort(t *testing.T) int {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err, nil)
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).Port
}
