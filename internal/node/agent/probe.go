package agent

import (
	"context"
	"net"
	"strconv"
	"time"

	"github.com/berth/berth/internal/core/game"
)

const (
	maxReplyBytes = 64 << 10
	// A refusal costs the game nothing, so it is tried again soon. Silence may be a game
	// that has bound its port and is still loading; it answers what has queued up.
	retryAfterRefusal = 10 * time.Millisecond
	retryAfterReply   = 100 * time.Millisecond
	udpPatience       = 500 * time.Millisecond
	tcpPatience       = 5 * time.Second
)

// probe asks the game until it answers, and then goes on at intervals if the game has a health deadline.
func (s *server) probe(ctx context.Context) {
	s.mu.Lock()
	spec, host := s.record.Launch.Game, s.status.LocalHost
	name := spec.Ready.Probe.PortName(spec.Ports)
	address := net.JoinHostPort(host, strconv.Itoa(s.record.Ports[name]))
	s.mu.Unlock()

	for r := s.snapshot(); !r.windingDown(); r = s.snapshot() {
		starting := !r.WaitingSince.IsZero()
		if !starting && spec.HealthTimeout() == 0 {
			return
		}
		answered, reply := ask(ctx, *spec.Ready.Probe, spec.Ports[name], address)
		wait := spec.HealthTimeout() / 4
		switch {
		case answered && starting:
			s.becomeReady()
		case answered:
			s.Health(true)
		case starting && len(reply) > 0:
			wait = retryAfterReply
			s.mu.Lock()
			s.probeReply = reply
			s.mu.Unlock()
			s.wake.Ring()
		case starting:
			wait = retryAfterRefusal
		}
		if !pause(ctx, wait) {
			return
		}
	}
}

// ask sends one probe, over TCP unless the port is UDP only.
func ask(ctx context.Context, probe game.Probe, protocol game.Protocol, address string) (answered bool, reply []byte) {
	network, patience := "tcp", tcpPatience
	if protocol == game.UDP {
		network, patience = "udp", udpPatience
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := (&net.Dialer{}).DialContext(ctx, network, address)
	if err != nil {
		return false, nil
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	// Dialling a closed loopback port in the ephemeral range can connect a socket to itself.
	if conn.LocalAddr().String() == conn.RemoteAddr().String() {
		return false, nil
	}
	if request := probe.Request(); len(request) > 0 {
		if _, err := conn.Write(request); err != nil {
			return false, nil
		}
	}
	for part := make([]byte, 2048); err == nil && len(reply) < maxReplyBytes; {
		var size int
		size, err = conn.Read(part)
		if reply = append(reply, part[:size]...); probe.Accepts(reply) {
			return true, reply
		}
	}
	return false, reply
}
