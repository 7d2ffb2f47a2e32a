package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/serversdk"
	"github.com/berth/berth/internal/serversdk/gamelift3"
	"github.com/berth/berth/internal/serversdk/gamelift4"
)

// adapter serves a request whose caller is known.
type adapter func(http.ResponseWriter, *http.Request, serversdk.Server)

type fixedPort struct {
	number int
	serve  adapter
}

// compiledIn lists the loopback ports of the SDKs that cannot be pointed at another.
var compiledIn = map[game.SDK][]fixedPort{
	game.GameLift3: {{gamelift3.Port, gamelift3.Serve}},
	game.GameLift4: {{gamelift4.CallPort, gamelift4.ServeCall}, {gamelift4.PushPort, gamelift4.ServePushes}},
}

// fixedPorts holds each SDK's ports for as long as a live server needs them, and so leaves them to other programs otherwise.
type fixedPorts struct {
	agent    *Agent
	refusals rate.Sometimes

	mu sync.Mutex
	// users has the ids of those servers, and closers what closes the ports that are open.
	users   map[game.SDK]map[string]bool
	closers map[game.SDK]func()
}

func newFixedPorts(a *Agent) *fixedPorts {
	f := &fixedPorts{agent: a, users: map[game.SDK]map[string]bool{}, closers: map[game.SDK]func(){}}
	f.refusals.First, f.refusals.Interval = 10, 10*time.Second
	for sdk := range compiledIn {
		f.users[sdk] = map[string]bool{}
	}
	return f
}

// hold opens the ports that sdk needs, if any. Even if that fails, the server counts as their user until release.
func (f *fixedPorts) hold(sdk game.SDK, id string) error {
	if compiledIn[sdk] == nil {
		return nil
	}
	if err := f.agent.config.Runtime.CanFindCallers(); err != nil {
		return fmt.Errorf("the %s SDK has no secret to know its server by, and %w", sdk, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.users[sdk][id] = true
	return f.openLocked(sdk)
}

// holdForAdopted lets no taken port keep the agent from its other servers.
func (f *fixedPorts) holdForAdopted() {
	for _, s := range f.agent.allServers() {
		if r := s.snapshot(); r.Exit == nil {
			if err := f.hold(r.sdk(), r.ID); err != nil {
				slog.Error("an adopted server cannot reach the agent until its port is free", "server", r.ID, "error", err)
			}
		}
	}
}

func (f *fixedPorts) retry() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for sdk, users := range f.users {
		if len(users) > 0 {
			_ = f.openLocked(sdk) // whoever called hold has the cause
		}
	}
}

func (f *fixedPorts) release(sdk game.SDK, id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if delete(f.users[sdk], id); len(f.users[sdk]) == 0 && f.closers[sdk] != nil {
		f.closers[sdk]()
		delete(f.closers, sdk)
	}
}

func (f *fixedPorts) openLocked(sdk game.SDK) error {
	if f.closers[sdk] != nil {
		return nil
	}
	var listeners []net.Listener
	ctx, cancel := context.WithCancel(f.agent.running)
	// The ports are free when this returns, so that the next server can have them at once.
	closeAll := func() {
		cancel()
		for _, listener := range listeners {
			_ = listener.Close() // its server may have done so
		}
	}
	for _, port := range compiledIn[sdk] {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port.number})
		if errors.Is(err, syscall.EADDRINUSE) {
			err = errors.New("another program holds it, such as GameLift Local or a second agent on this machine")
		}
		if err != nil {
			closeAll()
			return fmt.Errorf("the %s SDK works only on 127.0.0.1:%d: %w", sdk, port.number, err)
		}
		listeners = append(listeners, listener)
	}
	for i, port := range compiledIn[sdk] {
		server := &http.Server{
			Handler:     f.admit(sdk, port.serve),
			BaseContext: func(net.Listener) context.Context { return ctx },
			ConnContext: withCaller,
			ReadTimeout: 30 * time.Second,
			// SDK 4 would not repeat a call that met the closing of an idle connection.
			IdleTimeout:    -1,
			MaxHeaderBytes: 16 << 10,
			ErrorLog:       slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		}
		context.AfterFunc(ctx, func() { _ = server.Close() })
		f.agent.routines.Go(func() { _ = server.Serve(listeners[i]) }) // it ends only with ctx
	}
	f.closers[sdk] = closeAll
	return nil
}
