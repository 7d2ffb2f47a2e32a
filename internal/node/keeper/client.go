package keeper

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/sidecar"
)

// Client is an agent's side of the keeper. It starts a keeper whenever there is none, and hands it the servers again.
type Client struct {
	process  sidecar.Process
	printed  func(id string)
	stop     context.CancelFunc
	routines sync.WaitGroup

	mu       sync.Mutex
	watchers map[string]func(Status)
	current  *connection
	// connected is closed when current is next set.
	connected chan struct{}
}

type connection = sidecar.Connection[answer]

// Connect reaches the node's keeper, or starts one with command and env. printed hears of each followed server whose log has grown.
func Connect(ctx context.Context, layout Layout, command, env []string, printed func(id string)) (*Client, error) {
	if err := os.MkdirAll(layout.keeperDir(), 0o700); err != nil {
		return nil, err
	}
	process := sidecar.Process{Name: "keeper", Dir: layout.keeperDir(), Command: slices.Concat(command, []string{string(layout)}), Env: env}
	c := &Client{process: process, printed: printed, watchers: map[string]func(Status){}, connected: make(chan struct{})}
	conn, err := process.Reach(ctx)
	if err != nil {
		return nil, err
	}
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.routines.Go(func() {
		for ctx.Err() == nil {
			if err == nil {
				c.serve(ctx, conn)
			}
			if conn, err = process.Reach(ctx); err != nil && ctx.Err() == nil {
				slog.Error("no keeper could be started; servers' output waits", "error", err)
			}
		}
	})
	return c, nil
}

// Close leaves the keeper to itself. It exits once no server runs.
func (c *Client) Close() {
	c.stop()
	c.routines.Wait()
}

// serve reads one connection until it breaks or ctx ends.
func (c *Client) serve(ctx context.Context, conn *link.Conn) {
	current := sidecar.NewConnection[answer](c.process, conn)
	c.routines.Go(func() { c.handOver(ctx, current) })
	if err := current.Read(ctx, c.hear); ctx.Err() == nil {
		slog.Warn("the keeper has gone; starting another", "cause", err)
	}
}

func (c *Client) hear(a answer) uint64 {
	if a.Status != nil {
		c.mu.Lock()
		watch := c.watchers[a.Status.ID]
		c.mu.Unlock()
		if watch != nil {
			watch(*a.Status)
		}
	}
	for _, id := range a.Printed {
		c.printed(id)
	}
	return a.Number
}

// handOver tells a keeper of every watched server, and only then lets other requests through.
func (c *Client) handOver(ctx context.Context, current *connection) {
	c.mu.Lock()
	ids := slices.Collect(maps.Keys(c.watchers))
	c.mu.Unlock()
	for _, id := range ids {
		if _, err := current.Ask(ctx, request{Verb: verbKeep, ID: id}.numbered); err != nil {
			return
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.connected)
	c.current, c.connected = current, make(chan struct{})
}

func (r request) numbered(number uint64) any {
	r.Number = number
	return r
}

// ask repeats a request with each new keeper until one answers.
func (c *Client) ask(ctx context.Context, r request) (*Status, error) {
	for {
		c.mu.Lock()
		current, connected := c.current, c.connected
		c.mu.Unlock()
		if current != nil {
			if a, err := current.Ask(ctx, r.numbered); err == nil && a.Error != "" {
				return nil, errors.New(a.Error)
			} else if err == nil {
				return a.Status, nil
			}
		}
		select {
		case <-connected:
		case <-ctx.Done():
			return nil, fmt.Errorf("the keeper did not answer: %w", ctx.Err())
		}
	}
}

// Keep puts a server in the keeper's care, and starts command, if there is one, unless the server has been started before.
// watch gets its status before Keep returns, and on each change. found is false if there is no such server.
func (c *Client) Keep(ctx context.Context, id string, command *Command, watch func(Status)) (found bool, err error) {
	c.mu.Lock()
	c.watchers[id] = watch
	c.mu.Unlock()
	status, err := c.ask(ctx, request{Verb: verbKeep, ID: id, Command: command})
	return status != nil, err
}

// Signal sends the named signal to a server's process group.
func (c *Client) Signal(ctx context.Context, id, name string) error {
	_, err := c.ask(ctx, request{Verb: verbSignal, ID: id, Text: name})
	return err
}

// Console writes a line to a server's standard input.
func (c *Client) Console(ctx context.Context, id, line string) error {
	_, err := c.ask(ctx, request{Verb: verbConsole, ID: id, Text: line})
	return err
}

// Release forgets a server.
func (c *Client) Release(ctx context.Context, id string) {
	c.mu.Lock()
	delete(c.watchers, id)
	c.mu.Unlock()
	_, _ = c.ask(ctx, request{Verb: verbRelease, ID: id}) // at worst the keeper holds a few bytes longer
}
