package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/sidecar"
)

// retryPause is the time before the client tries again what has failed.
const retryPause = time.Second

var (
	errAbsent = errors.New("no gateway runs, because the node has no world")
	errLost   = errors.New("the connection to the gateway was lost")
	errClosed = errors.New("the gateway's client is closed")
)

// connection is the client's tie to one gateway process.
type connection struct {
	*sidecar.Connection[answer]
	// unconfirmed rings when the gateway has records.
	unconfirmed link.Bell
	// deliveries takes channels to close once all records have been offered.
	deliveries chan chan struct{}
	// unset holds the worlds whose routes this gateway has yet to be given. The client's turn guards it.
	unset map[string]bool
}

// call sends one request. Its error is errLost if no answer came.
func (c *connection) call(ctx context.Context, r request) (answer, error) {
	a, err := c.Ask(ctx, r.numbered)
	switch {
	case err != nil:
		return a, errLost
	case a.Error != "":
		return a, errors.New(a.Error)
	}
	return a, nil
}

// supervise keeps a connection to the gateway for as long as one runs or is wanted.
func (c *Client) supervise(ctx context.Context) {
	for ctx.Err() == nil {
		conn, err := c.process.Dial(ctx)
		if err != nil && c.wanted() {
			if err = os.MkdirAll(c.process.Dir, 0o700); err == nil {
				conn, err = c.process.Reach(ctx)
			}
			if err != nil && ctx.Err() == nil {
				slog.Error("no gateway could be started; worlds cannot be reached", "error", err)
				c.announce(func() { c.failure = err })
				link.Pause(ctx, retryPause)
			}
			c.needed.Ring()
		}
		if err == nil {
			c.announce(func() { c.absent, c.failure = false, nil })
			c.serve(ctx, conn)
			continue
		}
		c.announce(func() { c.absent = true })
		select {
		case <-c.needed:
		case <-ctx.Done():
		}
	}
}

func (c *Client) wanted() (wanted bool) {
	c.locked(func() { wanted = c.setting > 0 || len(c.routes) > 0 })
	return wanted
}

func (c *Client) announce(change func()) {
	c.locked(func() {
		change()
		close(c.changed)
		c.changed = make(chan struct{})
	})
}

// serve returns when the connection has broken and no handler runs any more.
func (c *Client) serve(ctx context.Context, conn *link.Conn) {
	current := &connection{
		Connection:  sidecar.NewConnection[answer](c.process, conn),
		unconfirmed: link.NewBell(), deliveries: make(chan chan struct{}), unset: map[string]bool{},
	}
	connected, disconnect := context.WithCancel(ctx)
	var routines sync.WaitGroup
	routines.Go(func() {
		if !c.greet(connected, current) {
			current.Close()
			return
		}
		routines.Go(func() { c.deliver(connected, current) })
		for !c.replay(connected, current) && connected.Err() == nil {
			link.Pause(connected, retryPause)
		}
	})
	err := current.Read(ctx, func(a answer) uint64 { return c.hear(current, a) })
	disconnect()
	routines.Wait()
	c.announce(func() { c.current = nil })
	if ctx.Err() == nil && c.wanted() {
		slog.Info("the connection to the gateway has ended; making another", "cause", err)
	}
}

func (c *Client) hear(current *connection, a answer) uint64 {
	if a.Number == 0 && a.Unconfirmed {
		current.unconfirmed.Ring()
	}
	for _, world := range a.Wake {
		if c.handlers.Wake != nil {
			c.handlers.Wake(world)
		}
	}
	return a.Number
}

// greet reports whether the connection is one to stay with.
func (c *Client) greet(ctx context.Context, current *connection) bool {
	hello, err := current.call(ctx, request{Verb: verbHello, Command: c.process.Command, Env: c.process.Env})
	if err != nil {
		return false
	}
	// Once for each build, so that a command which is only a wrapper causes no endless restarts.
	if build := buildOf(c.process.Command[0]); build != "" && build != hello.Build && build != c.upgradedTo {
		c.upgradedTo = build
		if _, err = current.call(ctx, request{Verb: verbRestart}); err == nil || errors.Is(err, errLost) {
			return false
		}
		slog.Error("the gateway goes on with its earlier build", "error", err)
	}
	if c.handlers.Started != nil {
		c.handlers.Started(hello.Run)
	}
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.announce(func() {
		for world := range c.routes {
			current.unset[world] = true
		}
		c.current = current
	})
	return true
}

// replay gives the gateway the routes that it may lack, and reports whether it took them all.
func (c *Client) replay(ctx context.Context, current *connection) (complete bool) {
	c.turn <- struct{}{}
	worlds := slices.Sorted(maps.Keys(current.unset))
	<-c.turn
	complete = true
	for _, world := range worlds {
		c.turn <- struct{}{}
		err := c.ensureSet(ctx, current, world)
		<-c.turn
		if errors.Is(err, errLost) {
			return false
		}
		if err != nil {
			slog.Error("the gateway cannot serve a world; trying again", "world", world, "error", err)
			complete = false
		}
	}
	return complete
}

// ensureSet needs the turn.
func (c *Client) ensureSet(ctx context.Context, current *connection, world string) error {
	if route, known := c.route(world); known && current.unset[world] {
		if _, err := current.call(ctx, request{Verb: verbSet, Route: &route}); err != nil {
			return err
		}
	}
	delete(current.unset, world)
	return nil
}

// await returns a connection other than broken.
func (c *Client) await(ctx context.Context, broken *connection) (*connection, error) {
	for {
		c.mu.Lock()
		current, failure, changed := c.current, c.failure, c.changed
		absent := c.absent && c.setting == 0 && len(c.routes) == 0
		c.mu.Unlock()
		switch {
		case ctx.Err() != nil:
			return nil, fmt.Errorf("the gateway did not answer: %w", errors.Join(ctx.Err(), failure))
		case current != nil && current != broken:
			return current, nil
		case absent:
			return nil, errAbsent
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-c.closed:
			return nil, errClosed
		}
	}
}

// ask repeats a request with each new gateway until one answers. If it succeeds, then runs with mu and the turn held.
func (c *Client) ask(ctx context.Context, r request, then func(answer)) (a answer, err error) {
	var current *connection
	for err = errLost; errors.Is(err, errLost); {
		if current, err = c.await(ctx, current); err == nil {
			a, err = c.askOnce(ctx, current, r, then)
		}
	}
	return a, err
}

func (c *Client) askOnce(ctx context.Context, current *connection, r request, then func(answer)) (a answer, err error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return a, errLost
	}
	if err = c.ensureSet(ctx, current, r.World); err == nil {
		a, err = current.call(ctx, r)
	}
	if errors.Is(err, errLost) {
		// The request may or may not have had its effect. The next connection's replay settles that.
		current.Close()
	}
	if err == nil {
		c.locked(func() { then(a) })
	}
	return a, err
}
