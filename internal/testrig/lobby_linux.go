package testrig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Lobby is a running "berth lan host" or "berth lan join".
type Lobby struct {
	Name string
	// Input is its standard input.
	Input io.WriteCloser

	t              testing.TB
	process        *exec.Cmd
	exited         chan struct{}
	stdout, stderr transcript
}

// LobbyEvent is a line of a lobby's JSON output.
type LobbyEvent struct {
	Event, Session, Member, Address, Reason, Text string
	Term                                          int
	Private                                       bool
	Params                                        json.RawMessage
	Members                                       []struct{ Member string }
	// At is when the test got the line.
	At time.Time `json:"-"`
}

// transcript is a process's output, with the time at which each line was complete.
type transcript struct {
	mu    sync.Mutex
	text  []byte
	times []time.Time
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text, t.times = append(t.text, data...), append(t.times, slices.Repeat([]time.Time{time.Now()}, bytes.Count(data, []byte("\n")))...)
	return len(data), nil
}

func (t *transcript) read() (string, []time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text), t.times
}

// Lobby starts "berth lan" with args for the member name, and does not wait. It prints JSON unless args say otherwise.
func (m *Machine) Lobby(name, command string, args ...string) *Lobby {
	t := m.t
	t.Helper()
	sourcesTouched.Do(touchSources)
	l := &Lobby{Name: name, t: t, exited: make(chan struct{}), process: exec.Command(Berth, append([]string{"lan", command, "--name", name, "-o", "json"}, args...)...)}
	l.process.Stdout, l.process.Stderr, l.process.Env = &l.stdout, &l.stderr, []string{"GORACE=atexit_sleep_ms=0"}
	var err error
	if l.Input, err = l.process.StdinPipe(); err == nil {
		m.Do(func() { err = l.process.Start() })
	}
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = l.process.Wait() // ProcessState has the result
		close(l.exited)
	}()
	t.Cleanup(func() {
		l.Signal(os.Kill)
		<-l.exited
		if strings.Contains(l.Errors(), "DATA RACE") || strings.Contains(l.Errors(), "panic") {
			t.Errorf("%s had a data race or a panic", name)
		}
		if t.Failed() {
			t.Logf("%s printed:\n%s%s", name, l.Output(), l.Errors())
		}
	})
	return l
}

// Output returns its standard output so far.
func (l *Lobby) Output() string { text, _ := l.stdout.read(); return text }

// Errors returns its standard error so far.
func (l *Lobby) Errors() string { text, _ := l.stderr.read(); return text }

// Type enters a line.
func (l *Lobby) Type(line string) { fmt.Fprintln(l.Input, line) }

// Signal sends a signal without waiting for its effect.
func (l *Lobby) Signal(signal os.Signal) { _ = l.process.Process.Signal(signal) }

func (l *Lobby) hasExited() bool {
	select {
	case <-l.exited:
		return true
	default:
		return false
	}
}

// AwaitExit returns its exit status.
func (l *Lobby) AwaitExit() int {
	l.t.Helper()
	Await(l.t, l.Name+" has exited", l.hasExited)
	return l.process.ProcessState.ExitCode()
}

// Events returns those so far.
func (l *Lobby) Events() []LobbyEvent {
	l.t.Helper()
	text, times := l.stdout.read()
	events := make([]LobbyEvent, len(times))
	for i, line := range strings.Split(text, "\n")[:len(times)] {
		if events[i].At = times[i]; json.Unmarshal([]byte(line), &events[i]) != nil {
			l.t.Fatalf("%s printed a line that is no event: %s", l.Name, line)
		}
	}
	return events
}

// AwaitEvent returns the first event of a kind, after the first skipped events, that is about member, or about anybody if that is empty.
func (l *Lobby) AwaitEvent(skipped int, kind, member string) (found LobbyEvent) {
	l.t.Helper()
	what := fmt.Sprintf("%s has %s %s", l.Name, kind, member)
	Await(l.t, what, func() bool {
		over := l.hasExited()
		for _, found = range l.Events()[skipped:] {
			if found.Event == kind && (member == "" || found.Member == member) {
				return true
			}
		}
		if over {
			l.t.Fatalf("it exited before %s", what)
		}
		return false
	})
	return found
}

// Await is AwaitEvent among all events.
func (l *Lobby) Await(kind, member string) LobbyEvent {
	l.t.Helper()
	return l.AwaitEvent(0, kind, member)
}

// Ask enters a line and returns the next event of a kind.
func (l *Lobby) Ask(line, kind string) LobbyEvent {
	l.t.Helper()
	before := len(l.Events())
	l.Type(line)
	return l.AwaitEvent(before, kind, "")
}
