package keeper

import (
	"cmp"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/node/cgroup"
	"github.com/berth/berth/internal/node/logfile"
	"github.com/berth/berth/internal/node/proc"
)

// outputGrace is how long output is still read from a process that escaped its server's end.
const outputGrace = 500 * time.Millisecond

// entry is a server's process.json.
type entry struct {
	Status
	StartedAt time.Time `json:"startedAt,omitzero"`
}

// server is one process in the keeper's care.
type server struct {
	layout   Layout
	id       string
	announce func()
	printed  func()
	pipes    pipes

	mu    sync.Mutex
	entry entry
	// typing holds the console lines that the server has yet to read.
	typing []string
}

func (s *server) entryFile() string { return filepath.Join(s.layout.ServerDir(s.id), "process.json") }

func (s *server) status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entry.Status
}

// update changes the entry and announces it. Memory stays right even if the disk is full.
func (s *server) update(change func(*entry)) {
	s.mu.Lock()
	change(&s.entry)
	err := disk.WriteJSON(s.entryFile(), s.entry)
	s.mu.Unlock()
	if err != nil {
		slog.Warn("a server's status could not be saved", "server", s.id, "error", err)
	}
	s.announce()
}

func (s *server) start(c Command) (err error) {
	needs := cgroup.Needs{Limits: c.Limits, Sleeps: c.Care.WorldLog != ""}
	s.entry = entry{Status: Status{ID: s.id, Care: c.Care, Group: cgroup.Plan(s.id, needs)}, StartedAt: time.Now()}
	// Written first, so that a successor knows what to look for if this keeper dies in the next lines.
	if err := disk.WriteJSON(s.entryFile(), s.entry); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			s.pipes.close()
			err = errors.Join(err, s.entry.Group.Destroy(), os.Remove(s.entryFile()))
		}
	}()
	var childEnds pipes
	if s.pipes, childEnds, err = createPipes(s.layout.ServerDir(s.id)); err != nil {
		return err
	}
	defer childEnds.close()
	child, err := s.entry.Group.Start(func() *exec.Cmd {
		return &exec.Cmd{
			Path: c.Path, Args: c.Args, Env: c.Env, Dir: c.Dir, SysProcAttr: proc.Detached(c.User),
			Stdin: childEnds.input, Stdout: childEnds.output, Stderr: childEnds.output,
		}
	}, needs)
	if err != nil {
		return err
	}
	if s.entry.Process, err = proc.Identify(child.Process.Pid); err == nil {
		err = disk.WriteJSON(s.entryFile(), s.entry)
	}
	if err != nil {
		_, _, _ = s.entry.Process.SignalGroup(string(game.Kill)), child.Process.Kill(), child.Wait() // err is the cause
		return err
	}
	go s.supervise(s.entry, child)
	return nil
}

// adopt takes over a server that an earlier keeper started, and reports whether there was one.
func (s *server) adopt() bool {
	err := disk.ReadJSON(s.entryFile(), &s.entry)
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	// A power cut can leave the file empty. Its process is gone then, which supervise finds out.
	s.entry.ID = s.id
	if s.entry.Exit != nil {
		return true
	}
	if s.entry.Process.PID == 0 {
		s.entry.Process, _ = proc.FindByEnv(ServerIDVariable + "=" + s.id)
	}
	if s.pipes, err = reopenPipes(s.layout.ServerDir(s.id)); err != nil && s.entry.Process.Alive() {
		slog.Warn("an adopted server's console is out of reach", "server", s.id, "error", err)
	}
	go s.supervise(s.entry, nil)
	return true
}

// supervise follows a server to its end and leaves nothing of it running. child is nil for an adopted one.
func (s *server) supervise(started entry, child *exec.Cmd) {
	logDir, seenAlive := cmp.Or(started.Care.WorldLog, s.layout.LogDir(s.id)), child != nil || started.Process.Alive()
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		if s.pipes.output != nil {
			copyOutput(s.pipes.output, logDir, started.Status, func() { s.update(func(e *entry) { e.LogMatched = true }) }, s.printed)
		}
	}()
	started.Process.AwaitExit()
	// A child that is not yet reaped keeps its pid from going to another process.
	cleanup := started.Process.SignalGroup(string(game.Kill))
	exit := fleet.Exit{Code: -1, Error: "the process is gone; its exit status is unknown because its keeper or machine was restarted"}
	if child != nil {
		_ = child.Wait() // the state says more than the error
		exit = fleet.Exit{Code: child.ProcessState.ExitCode(), Signal: proc.KilledBy(child.ProcessState)}
	}
	exit.OutOfMemory = exit.Code != 0 && started.Group.OutOfMemory()
	if err := errors.Join(cleanup, started.Group.Destroy()); err != nil {
		slog.Warn("a server may have left something behind", "server", s.id, "error", err)
	}
	select {
	case <-drained:
	case <-time.After(outputGrace):
	}
	s.pipes.close()
	exit.LastLines = logfile.LastLines(logDir, started.StartedAt)
	s.update(func(e *entry) {
		if e.Exit = &exit; seenAlive {
			e.EndedAt = time.Now()
		}
	})
}

func (s *server) signal(name string) error {
	if status := s.status(); status.Exit == nil {
		return status.Process.SignalGroup(name)
	}
	return nil
}

// pipes is one side of a server's standard input and of its merged output.
type pipes struct {
	input, output *os.File
}

func (p pipes) close() {
	_, _ = p.input.Close(), p.output.Close() // either may be nil
}
