package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/node/gateway/dialect"
)

const refreshPatience = time.Second

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// Refresh asks the game for the status replies of its dialect, and stores them. It does nothing unless the gate is open.
// If the game does not answer within a second, the earlier replies stay and the error says so.
func (c *Client) Refresh(ctx context.Context, world string) error {
	route, known := c.route(world)
	if !known {
		return noRoute(world)
	}
	if route.Gate.State != Open {
		return nil
	}
	replies, failure := probeAll(ctx, route)
	if len(replies) == 0 {
		return failure
	}
	_, err := c.ask(ctx, request{Verb: verbStore, World: world, Replies: replies}, func(answer) {})
	return err
}

func probeAll(ctx context.Context, route Route) (replies map[string][]byte, failure error) {
	ctx, cancel := context.WithTimeout(ctx, refreshPatience)
	defer cancel()
	replies = map[string][]byte{}
	var mu sync.Mutex
	var probes sync.WaitGroup
	for _, port := range route.Ports {
		backend := netip.AddrPortFrom(loopback, uint16(route.Gate.Backends[port.Name]))
		for _, probe := range dialect.Probes(port.Dialect) {
			if !slices.Contains(port.transports(), probe.Protocol) {
				continue
			}
			probes.Go(func() {
				reply, err := send(ctx, probe, port.Dialect, backend, route.Policy.Proxy)
				mu.Lock()
				defer mu.Unlock()
				if err != nil {
					failure = fmt.Errorf("ask port %s for its status: %w", port.Name, err)
					return
				}
				replies[replyKey(port.Name, reply.Name)] = reply.Content
			})
		}
	}
	probes.Wait()
	return replies, failure
}

func send(ctx context.Context, probe dialect.Probe, spoken game.Dialect, backend netip.AddrPort, proxy world.Proxy) (dialect.Reply, error) {
	conn, err := (&net.Dialer{}).DialContext(ctx, string(probe.Protocol), backend.String())
	if err != nil {
		return dialect.Reply{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	if probe.Protocol == game.TCP {
		probe.Request = slices.Concat(LocalHeader(proxy), probe.Request)
	}
	_, err = conn.Write(probe.Request)
	heard := make([]byte, 0, dialect.MaxReplyBytes)
	for err == nil && len(heard) < cap(heard) {
		var count int
		count, err = conn.Read(heard[len(heard):cap(heard)])
		heard = heard[:len(heard)+count]
		if reply, found := dialect.ReadReply(spoken, probe.Protocol, heard); found {
			return reply, nil
		}
	}
	return dialect.Reply{}, errors.Join(errors.New("the game gave no status reply"), err)
}
