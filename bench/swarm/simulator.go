package main

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/sdk/gameserver"
)

const firstPort = 20000

var errSimulated = fault.Unsupported.Errorf("a simulated server has no process, port, console or log")

// simulator is a driver.Runtime. The last word of a game's command is how long its matches last, unless a session's data says so.
type simulator struct {
	// stops holds a context.CancelFunc for each server.
	stops sync.Map
}

func (s *simulator) Start(ctx context.Context, launch driver.Launch, watch func(driver.Status)) error {
	matchTime, err := time.ParseDuration(launch.Game.Command[len(launch.Game.Command)-1])
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	s.stops.Store(launch.ID, stop)
	status := driver.Status{PID: os.Getpid(), Ports: map[string]int{"game": firstPort}}
	watch(status)
	go func() {
		status.Exit = &fleet.Exit{}
		if err := host(ctx, launch.Env, matchTime); ctx.Err() == nil && !errors.Is(err, gameserver.ErrTerminating) {
			status.Exit = &fleet.Exit{Code: 1, Error: err.Error()}
		}
		status.EndedAt = time.Now()
		watch(status)
	}()
	return nil
}

// environment is held while the process's variables are those of one server.
var environment sync.Mutex

func connect(ctx context.Context, env map[string]string) (*gameserver.Server, error) {
	environment.Lock()
	defer environment.Unlock()
	for name, value := range env {
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	return gameserver.Connect(ctx, gameserver.Options{})
}

// host plays one match after another, and returns why it has stopped.
func host(ctx context.Context, env map[string]string, matchTime time.Duration) error {
	server, err := connect(ctx, env)
	if err != nil {
		return err
	}
	defer server.Close()
	for {
		if err := server.Ready(ctx); err != nil {
			return err
		}
		session, err := server.NextSession(ctx)
		if err == nil {
			err = session.Finalize(ctx, nil)
		}
		if err != nil {
			return err
		}
		lasts, err := time.ParseDuration(session.Settings().Data)
		if err != nil {
			lasts = matchTime
		}
		select {
		case <-time.After(lasts):
		case <-server.Terminating():
			return gameserver.ErrTerminating
		case <-ctx.Done():
		}
		if _, err := session.End(ctx); err != nil {
			return err
		}
	}
}

func (s *simulator) Signal(_ context.Context, id string, _ game.Signal) error {
	if stop, ok := s.stops.Load(id); ok {
		stop.(context.CancelFunc)()
	}
	return nil
}

func (s *simulator) Release(_ context.Context, id string) { s.stops.Delete(id) }

func (*simulator) Adopt(context.Context, string, func(driver.Status)) error {
	return driver.ErrNeverStarted
}

func (*simulator) Caller([]string, netip.AddrPort, netip.AddrPort, int) (string, error) {
	return "", errSimulated
}

func (*simulator) ReadLog(link.LogRequest) (link.LogChunk, error) {
	return link.LogChunk{}, errSimulated
}
func (*simulator) Console(context.Context, string, string) error   { return errSimulated }
func (*simulator) CheckPorts(string) error                         { return errSimulated }
func (*simulator) CanFindCallers() error                           { return errSimulated }
func (*simulator) CertificateFiles(string) driver.CertificateFiles { return driver.CertificateFiles{} }
func (*simulator) Printed(string) <-chan struct{}                  { return nil }
func (*simulator) Sweep()                                          {}
