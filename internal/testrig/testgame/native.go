package main

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/berth/berth/sdk/gameserver"
)

type native struct {
	server  *gameserver.Server
	current atomic.Pointer[gameserver.Session]
	ended   chan struct{}
}

func connectNative() (*native, error) {
	server, err := gameserver.Connect(context.Background(), gameserver.Options{Health: func() bool {
		for mute.Load() {
			time.Sleep(time.Second)
		}
		return !sick.Load()
	}})
	return &native{server: server, ended: make(chan struct{}, 1)}, err
}

func (n *native) run() error {
	ctx := context.Background()
	err := n.host(ctx)
	for err == nil {
		err = n.host(ctx)
	}
	if !errors.Is(err, gameserver.ErrTerminating) {
		return err
	}
	for *stubborn {
		time.Sleep(time.Hour)
	}
	return n.server.End(ctx)
}

func (n *native) host(ctx context.Context) error {
	if err := n.server.Ready(ctx); err != nil {
		return err
	}
	session, err := n.server.NextSession(ctx)
	if err != nil {
		return err
	}
	n.current.Store(session)
	if mayAcknowledge() {
		if err := session.Finalize(ctx, map[string]string{"password": "for " + n.server.Info().Server}); err != nil {
			return err
		}
	}
	var timeUp <-chan time.Time
	if *matchTime > 0 {
		timeUp = time.After(*matchTime)
	}
	select {
	case <-n.ended:
		return nil
	case <-timeUp:
		_, err := session.End(ctx)
		return err
	case <-n.server.Terminating():
		return gameserver.ErrTerminating
	}
}

func withReason(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", gameserver.Reason(err), err)
}

func (n *native) join(seat string) (string, error) {
	accepted, err := n.current.Load().AcceptPlayer(context.Background(), seat)
	return accepted.Player, withReason(err)
}

func (n *native) leave(seat string) error {
	return withReason(n.current.Load().RemovePlayer(context.Background(), seat))
}

func (n *native) seats() (any, error) { return n.current.Load().Seats(context.Background()) }

func (n *native) setJoining(open bool) error {
	return n.current.Load().SetJoining(context.Background(), open)
}

func (n *native) endSession() (any, error) {
	outcome, err := n.current.Load().End(context.Background())
	if outcome == gameserver.OK {
		n.ended <- struct{}{}
	}
	return outcome, err
}

func (n *native) session() any {
	return struct {
		ID string
		gameserver.Settings
	}{n.current.Load().ID(), n.current.Load().Settings()}
}

func (n *native) termination() any {
	termination, _ := n.server.Termination()
	return termination
}

func (n *native) certificate() (any, error) {
	certificate, name, err := n.server.Certificate(context.Background())
	if err != nil {
		return nil, err
	}
	return map[string]string{"Name": name, "PEM": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Leaf.Raw}))}, nil
}
