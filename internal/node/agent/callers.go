package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/serversdk/gamelift4"
)

// This file decides who may use the fixed ports. Their protocols carry no secret, and anybody can claim a pid:
// Node even gives its parent's, which is the keeper's for every server. So what counts is who holds the socket.

// caller is the other end of one connection, whose requests come one after another.
type caller struct {
	from, to netip.AddrPort
	server   *server
}

type callerKey struct{}

func withCaller(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, callerKey{}, &caller{from: conn.RemoteAddr().(*net.TCPAddr).AddrPort(), to: conn.LocalAddr().(*net.TCPAddr).AddrPort()})
}

func (f *fixedPorts) admit(sdk game.SDK, serve adapter) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(callerKey{}).(*caller)
		err := checkOrigin(r.Header.Get("Origin"), c.to)
		if err == nil && c.server == nil {
			claimed, _ := strconv.Atoi(cmp.Or(r.Header.Get(gamelift4.PIDHeader), r.URL.Query().Get("pID"))) // it is only a hint
			c.server, err = f.agent.findCaller(r.Context(), sdk, c, claimed)
		}
		if err != nil {
			// The SDKs do not show the answer.
			f.refusals.Do(func() { slog.Warn("a caller of a server SDK's port was refused", "port", c.to.Port(), "reason", err) })
			w.Header().Set("Connection", "close")
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		serve(w, r, c.server)
	}
}

// checkOrigin refuses web pages. Some WebSocket libraries name the address that they dial, from which no page can come.
func checkOrigin(origin string, to netip.AddrPort) error {
	if _, address, _ := strings.Cut(origin, "://"); origin == "" || origin == to.Addr().String() || address == to.String() {
		return nil
	}
	return fmt.Errorf("this port is for game servers, not for browsers, and the request has the Origin %s", words.Quote(origin))
}

func (a *Agent) findCaller(ctx context.Context, sdk game.SDK, c *caller, claimedPID int) (*server, error) {
	// A game may call before the runtime has reported its start.
	const startTime, pause = 10 * time.Second, 20 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	var ids []string
	var starting []*server
	for _, s := range a.allServers() {
		if r := s.snapshot(); r.sdk() == sdk && r.Exit == nil {
			if ids = append(ids, s.id); r.PID == 0 {
				starting = append(starting, s)
			}
		}
	}
	id, err := a.config.Runtime.Caller(ids, c.from, c.to, claimedPID)
	for err != nil && len(starting) > 0 && link.Pause(ctx, pause) {
		before := len(starting)
		if starting = slices.DeleteFunc(starting, (*server).started); len(starting) < before {
			id, err = a.config.Runtime.Caller(ids, c.from, c.to, claimedPID)
		}
	}
	if s := a.server(id); s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("this port serves only the processes that Berth started for a game with the SDK %s: %w", sdk, cmp.Or(err, driver.ErrStranger))
}

func (s *server) started() bool {
	r := s.snapshot()
	return r.PID != 0 || r.Exit != nil
}
