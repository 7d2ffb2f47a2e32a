// Package probe asks a game whether it answers.
package probe

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/game"
)

// The pauses before the next probe of a game that is starting. A refusal costs the game nothing, so it is tried
// again soon. Silence may be a game that has bound its port and is still loading; it answers what has queued up.
const (
	RetryAfterRefusal = 10 * time.Millisecond
	RetryAfterReply   = 100 * time.Millisecond
)

const (
	maxReplyBytes = 64 << 10
	udpPatience   = 500 * time.Millisecond
	tcpPatience   = 5 * time.Second
)

// Ask sends one probe, over TCP unless the port is UDP only. header goes first on a TCP connection.
func Ask(ctx context.Context, probe game.Probe, protocol game.Protocol, address string, header []byte) (answered bool, reply []byte) {
	network, patience := "tcp", tcpPatience
	if protocol == game.UDP {
		network, patience, header = "udp", udpPatience, nil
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
	if request := slices.Concat(header, probe.Request()); len(request) > 0 {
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
