// Package demo is what "berth demo" puts on a running Berth: manifests, bots, a page to play on, and an account
// of what happens. It reaches the platform only through the public API, as any backend would.
package demo

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

// callTimeout bounds a call that must go through although the demo is ending.
const callTimeout = 10 * time.Second

// Demo goes through Connect, Run and Finish, in that order.
type Demo struct {
	// Launched is when the command began.
	Launched time.Time
	// Narrate gets one line at a time, which may hold a player's own text.
	Narrate func(line string)

	operator *client.Client
	// backend queues the players, so that their tickets do not fill the operators' audit trail.
	backend      *client.Client
	backendToken string
	chronicle    *chronicle
	// crowd is set while Run runs.
	crowd atomic.Pointer[crowd]
}

// Connect takes an operator's token. Call it when Manifest is applied and before the nodes join, so that no event is missed.
func (d *Demo) Connect(ctx context.Context, config client.Config) (err error) {
	if d.operator, err = client.New(config); err != nil {
		return err
	}
	created, err := d.operator.CreateToken(ctx, &berthv1.CreateTokenRequest{Role: "backend", Name: "the demo's matchmaking"})
	if err != nil {
		return err
	}
	d.backendToken, config.Token = created.GetToken().GetId(), created.GetSecret()
	if d.backend, err = client.New(config); err != nil {
		return err
	}
	d.chronicle, err = beginChronicle(ctx, d.operator, d.Launched, d.Narrate)
	return err
}

// WorldAddress is where players reach the world. It is empty on a system that has none.
func (d *Demo) WorldAddress() string { return d.chronicle.worldAddress }

// Run lets the bots play, and narrates, until ctx ends or the events can no longer be read.
func (d *Demo) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	c := &crowd{berth: d.backend, running: ctx, summons: make(chan struct{})}
	var bots sync.WaitGroup
	defer bots.Wait()
	defer cancel()
	bots.Go(c.run)
	if hasWorld {
		bots.Go(func() { keepVisiting(ctx, d.operator) })
	}
	d.crowd.Store(c)
	defer d.crowd.Store(nil)
	return d.chronicle.follow(ctx)
}

// Finish counts what has happened up to now, and takes back the token that Connect made.
func (d *Demo) Finish(ctx context.Context) (Summary, error) {
	defer d.operator.Close()
	defer d.backend.Close()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := d.chronicle.catchUp(ctx)
	_, revokeErr := d.operator.RevokeToken(ctx, &berthv1.RevokeTokenRequest{Id: d.backendToken})
	return d.chronicle.summary, errors.Join(err, revokeErr)
}

// Page serves /play/. It relies on the console to let in only browsers that are signed in.
func (d *Demo) Page() http.Handler { return newPage(d.crowd.Load) }
