// Package sidecar starts and reaches the processes that work beside an agent and outlive it: the keeper and the gateway.
package sidecar

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/proc"
)

// SocketName is the Unix socket in a sidecar's directory.
const SocketName = "socket"

// FirstContact is how long an agent and the sidecar that it has started wait for each other.
const FirstContact = 10 * time.Second

// Process says how to run a sidecar.
type Process struct {
	// Name is what messages and the log file call it.
	Name string
	// Dir holds its socket, lock and log.
	Dir     string
	Command []string
	Env     []string
}

// Dial connects to the sidecar if it runs.
func (p Process) Dial(ctx context.Context) (*link.Conn, error) {
	conn, err := dial(ctx, p.Dir)
	if err != nil {
		return nil, err
	}
	return link.NewConn(conn, 0), nil
}

// Reach connects to the sidecar, and starts it if need be.
func (p Process) Reach(ctx context.Context) (*link.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, FirstContact)
	defer cancel()
	var startedAt time.Time
	var err error
	for ctx.Err() == nil {
		conn, dialErr := p.Dial(ctx)
		if dialErr == nil {
			return conn, nil
		}
		// A second one finds the first one's lock and leaves, so trying again is harmless.
		if time.Since(startedAt) > 500*time.Millisecond && ctx.Err() == nil {
			_, startErr := p.Start()
			startedAt, err = time.Now(), errors.Join(dialErr, startErr)
		}
		time.Sleep(5 * time.Millisecond)
	}
	return nil, fmt.Errorf("reach the %s, whose log is in %s: %w", p.Name, p.Dir, errors.Join(err, ctx.Err()))
}

// Start runs the sidecar in a session of its own. It inherits files as descriptors 3 and up.
func (p Process) Start(files ...*os.File) (*os.Process, error) {
	log, err := os.OpenFile(filepath.Join(p.Dir, p.Name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if info, err := log.Stat(); err == nil && info.Size() > 1<<20 {
		_ = log.Truncate(0) // it only grows a little more
	}
	command := &exec.Cmd{Path: p.Command[0], Args: p.Command, Env: p.Env, Stderr: log, ExtraFiles: files, SysProcAttr: proc.Detached(nil)}
	if err := command.Start(); err != nil {
		return nil, err
	}
	// Nobody waits for this goroutine: a sidecar is meant to outlive its parent.
	go func() { _ = command.Wait() }()
	return command.Process, nil
}
