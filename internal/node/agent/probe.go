package agent

import (
	"context"
	"net"
	"strconv"

	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/probe"
)

// probe asks the game until it answers, and then goes on at intervals if the game has a health deadline.
func (s *server) probe(ctx context.Context) {
	spec := s.game()
	name := spec.Ready.Probe.PortName(spec.Ports)
	for r := s.snapshot(); !r.windingDown(); r = s.snapshot() {
		starting := !r.WaitingSince.IsZero()
		if !starting && spec.HealthTimeout() == 0 {
			return
		}
		s.mu.Lock()
		host := s.status.LocalHost
		s.mu.Unlock()
		answered, reply := false, []byte(nil)
		if host != "" {
			answered, reply = probe.Ask(ctx, *spec.Ready.Probe, spec.Ports[name], net.JoinHostPort(host, strconv.Itoa(r.Ports[name])), nil)
		}
		wait := spec.HealthTimeout() / 4
		switch {
		case answered && starting:
			s.becomeReady()
		case answered:
			s.Health(true)
		case starting && len(reply) > 0:
			wait = probe.RetryAfterReply
			s.mu.Lock()
			s.probeReply = reply
			s.mu.Unlock()
			s.wake.Ring()
		case starting:
			wait = probe.RetryAfterRefusal
		}
		if !link.Pause(ctx, wait) {
			return
		}
	}
}
