package sidecar

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
)

// Connection carries numbered requests to a sidecar, and its messages of type A back.
type Connection[A any] struct {
	process Process
	conn    *link.Conn
	sending sync.Mutex
	pending link.Pending[A]
	lost    chan struct{}
	// asked and answered count requests.
	asked, answered atomic.Uint64
}

// NewConnection wraps a connection to process. Nothing is answered until Read runs.
func NewConnection[A any](process Process, conn *link.Conn) *Connection[A] {
	return &Connection[A]{process: process, conn: conn, lost: make(chan struct{})}
}

// Read passes each message to hear, which returns the number of the request that it answers, or zero.
// It returns when the connection breaks or ctx ends. Meanwhile it kills a sidecar that has stopped answering.
func (c *Connection[A]) Read(ctx context.Context, hear func(A) (number uint64)) error {
	var watchdog sync.WaitGroup
	defer watchdog.Wait()
	defer c.Close()
	defer context.AfterFunc(ctx, c.Close)()
	defer close(c.lost)
	watchdog.Go(c.killIfStuck)
	for {
		var message A
		if err := c.conn.Receive(&message); err != nil {
			return err
		}
		if number := hear(message); number != 0 {
			c.answered.Add(1)
			c.pending.Answer(number, message)
		}
	}
}

// Ask sends the request that numbered returns, and waits for its answer.
func (c *Connection[A]) Ask(ctx context.Context, numbered func(number uint64) any) (A, error) {
	return c.pending.Ask(ctx, c.lost, func(number uint64) {
		c.asked.Add(1)
		c.sending.Lock()
		defer c.sending.Unlock()
		if c.conn.Send(numbered(number)) != nil {
			c.Close()
		}
	})
}

// Lost is closed when Read ends.
func (c *Connection[A]) Lost() <-chan struct{} { return c.lost }

// Close breaks the connection.
func (c *Connection[A]) Close() { c.conn.Close() }

// killIfStuck counts ticks, not time, so that a pause of the agent itself is not held against the sidecar.
func (c *Connection[A]) killIfStuck() {
	const stuckTicks = 15
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for silent, before := 0, uint64(0); silent < stuckTicks; silent++ {
		select {
		case <-c.lost:
			return
		case <-ticker.C:
		}
		if answered := c.answered.Load(); answered != before || answered == c.asked.Load() {
			silent, before = 0, answered
		}
	}
	// The connection is open, so the lock's holder is that sidecar.
	slog.Error("the " + c.process.Name + " does not answer; replacing it")
	if pid := disk.Holder(c.process.Dir); pid > 0 {
		if stuck, err := os.FindProcess(pid); err == nil {
			_ = stuck.Kill() // it has gone by itself
		}
	}
}
