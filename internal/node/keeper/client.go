package keeper

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/proc"
)

// Client is an agent's side of the keeper. It starts a keeper whenever there is none, and hands it the servers again.
type Client struct {
	layout Layout
	// command runs a keeper, given its directory as a last argument.
	command  []string
	env      []string
	stop     context.CancelFunc
	routines sync.WaitGroup

	mu       sync.Mutex
	watchers map[string]func(Status)
	current  *connection
	// connected is closed when current is next set.
	connected chan struct{}
}

type connection struct {
	conn    *link.Conn
	sending sync.Mutex
	pending link.Pending[answer]
	lost    chan struct{}
	// asked and answered count requests.
	asked, answered atomic.Uint64
}

// Connect reaches the node's keeper, or starts one with command and env.
func Connect(ctx context.Context, layout Layout, command, env []string) (*Client, error) {
	if err := os.MkdirAll(layout.keeperDir(), 0o700); err != nil {
		return nil, err
	}
	c := &Client{layout: layout, command: command, env: env, watchers: map[string]func(Status){}, connected: make(chan struct{})}
	conn, err := c.reach(ctx)
	if err != nil {
		return nil, err
	}
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.routines.Go(func() {
		for ctx.Err() == nil {
			if err == nil {
				c.serve(ctx, conn)
			}
			if conn, err = c.reach(ctx); err != nil && ctx.Err() == nil {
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

func (c *Client) reach(ctx context.Context) (*link.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, firstContact)
	defer cancel()
	var spawnedAt time.Time
	var err error
	for ctx.Err() == nil {
		conn, dialErr := dial(ctx, c.layout.keeperDir())
		if dialErr == nil {
			return link.NewConn(conn, 0), nil
		}
		// A second keeper finds the first one's lock and leaves, so trying again is harmless.
		if time.Since(spawnedAt) > 500*time.Millisecond && ctx.Err() == nil {
			spawnedAt, err = time.Now(), errors.Join(dialErr, c.spawn())
		}
		time.Sleep(5 * time.Millisecond)
	}
	return nil, fmt.Errorf("reach the keeper, whose log is in %s: %w", c.layout.keeperDir(), errors.Join(err, ctx.Err()))
}

func (c *Client) spawn() error {
	log, err := os.OpenFile(filepath.Join(c.layout.keeperDir(), "keeper.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	if info, err := log.Stat(); err == nil && info.Size() > 1<<20 {
		_ = log.Truncate(0) // it only grows a little more
	}
	process := &exec.Cmd{Path: c.command[0], Args: slices.Concat(c.command, []string{string(c.layout)}), Env: c.env, Stderr: log, SysProcAttr: proc.Detached(nil)}
	if err := process.Start(); err != nil {
		return err
	}
	// Nobody waits for this goroutine: the keeper is meant to outlive the agent.
	go func() { _ = process.Wait() }()
	return nil
}

// serve reads one connection until it breaks or ctx ends.
func (c *Client) serve(ctx context.Context, conn *link.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	current := &connection{conn: conn, lost: make(chan struct{})}
	defer close(current.lost)
	c.routines.Go(func() { c.handOver(ctx, current) })
	c.routines.Go(func() { c.killIfStuck(current) })
	for {
		var a answer
		if err := conn.Receive(&a); err != nil {
			if ctx.Err() == nil {
				slog.Warn("the keeper has gone; starting another", "cause", err)
			}
			return
		}
		if a.Status != nil {
			c.mu.Lock()
			watch := c.watchers[a.Status.ID]
			c.mu.Unlock()
			if watch != nil {
				watch(*a.Status)
			}
		}
		if a.Number != 0 {
			current.answered.Add(1)
			current.pending.Answer(a.Number, a)
		}
	}
}

// killIfStuck ends a keeper that has stopped answering, which costs no server its life.
// It counts ticks, not time, so that a pause of the agent itself is not held against the keeper.
func (c *Client) killIfStuck(current *connection) {
	const stuckTicks = 15
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for silent, before := 0, uint64(0); silent < stuckTicks; silent++ {
		select {
		case <-current.lost:
			return
		case <-ticker.C:
		}
		if answered := current.answered.Load(); answered != before || answered == current.asked.Load() {
			silent, before = 0, answered
		}
	}
	// The connection is open, so the lock's holder is that keeper.
	slog.Error("the keeper does not answer; replacing it")
	if pid := disk.Holder(c.layout.keeperDir()); pid > 0 {
		if keeper, err := os.FindProcess(pid); err == nil {
			_ = keeper.Kill() // it has gone by itself
		}
	}
}

// handOver tells a keeper of every watched server, and only then lets other requests through.
func (c *Client) handOver(ctx context.Context, current *connection) {
	c.mu.Lock()
	ids := slices.Collect(maps.Keys(c.watchers))
	c.mu.Unlock()
	for _, id := range ids {
		if _, err := current.ask(ctx, request{Verb: verbKeep, ID: id}); err != nil {
			return
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.connected)
	c.current, c.connected = current, make(chan struct{})
}

func (c *connection) ask(ctx context.Context, r request) (answer, error) {
	return c.pending.Ask(ctx, c.lost, func(number uint64) {
		c.asked.Add(1)
		c.sending.Lock()
		defer c.sending.Unlock()
		if r.Number = number; c.conn.Send(r) != nil {
			c.conn.Close()
		}
	})
}

// ask repeats a request with each new keeper until one answers.
func (c *Client) ask(ctx context.Context, r request) (*Status, error) {
	for {
		c.mu.Lock()
		current, connected := c.current, c.connected
		c.mu.Unlock()
		if current != nil {
			if a, err := current.ask(ctx, r); err == nil && a.Error != "" {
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
