package cgroup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/node/proc"
	"github.com/berth/berth/internal/testrig"
)

// echo is a shell whose child, in a session of its own, answers each line. The shell holds the given number of megabytes.
type echo struct {
	proc.Identity
	input  io.Writer
	output *os.File
}

func startEcho(t *testing.T, g Group, megabytes int) echo {
	testrig.NeedProgram(t, "setsid", "util-linux")
	inputEnd, input, _ := os.Pipe()
	output, outputEnd, _ := os.Pipe()
	child, err := g.Start(func() *exec.Cmd {
		command := exec.Command("sh", "-c", fmt.Sprintf(`ballast=$(head -c %d000000 /dev/zero | tr '\0' x); setsid cat; echo ${#ballast}`, megabytes))
		command.Stdin, command.Stdout, command.SysProcAttr = inputEnd, outputEnd, proc.Detached(nil)
		return command
	}, Needs{Sleeps: true})
	if err != nil {
		t.Fatal(err)
	}
	id, _ := proc.Identify(child.Process.Pid)
	t.Cleanup(func() {
		if err := errors.Join(id.Pause(true), input.Close(), g.Destroy()); err != nil {
			t.Error(err)
		}
		_ = child.Wait()
	})
	e := echo{id, input, output}
	e.say()
	e.expect(t, true)
	return e
}

func (e echo) say() { fmt.Fprintln(e.input, "hello") }

func (e echo) expect(t *testing.T, answer bool) {
	t.Helper()
	_ = e.output.SetReadDeadline(time.Now().Add(map[bool]time.Duration{true: testrig.Patience, false: 200 * time.Millisecond}[answer]))
	if _, err := bufio.NewReader(e.output).ReadString('\n'); (err == nil) != answer {
		t.Fatalf("an answer was expected: %t; got %v", answer, err)
	}
}

func groupIn(t *testing.T, controller string) string {
	own := ownGroup(controller)
	if unix.Access(own, unix.W_OK) != nil {
		// A host has one version or the other, so not even CI can insist on both.
		t.Skipf("needs a writable %q cgroup hierarchy", controller)
	}
	return fmt.Sprintf("%s/berth-test-%d", own, os.Getpid())
}

func TestEachFreezerStopsTheWholeTree(t *testing.T) {
	for name, group := range map[string]func(*testing.T) Group{
		"v2":      func(t *testing.T) Group { return Group{Unified: groupIn(t, "")} },
		"v1":      func(t *testing.T) Group { return Group{FreezerV1: groupIn(t, "freezer")} },
		"signals": func(*testing.T) Group { return Group{} },
	} {
		t.Run(name, func(t *testing.T) {
			g := group(t)
			e := startEcho(t, g, 1)
			freeze, thaw := func() error { return g.Freeze(e.PID) }, func() error { return g.Thaw(e.PID) }
			if name == "signals" {
				if err := freeze(); !errors.Is(err, errors.ErrUnsupported) {
					t.Fatalf("without a group: %v", err)
				}
				freeze, thaw = func() error { return e.Pause(false) }, func() error { return e.Pause(true) }
			}
			if err := freeze(); err != nil {
				t.Fatal(err)
			}
			e.say()
			e.expect(t, false)
			if err := thaw(); err != nil {
				t.Fatal(err)
			}
			e.expect(t, true)
			if name == "signals" {
				return
			}
			if err := freeze(); err != nil || e.Doomed() {
				t.Fatalf("doomed while frozen, or %v", err)
			}
			if err := syscall.Kill(e.PID, syscall.SIGKILL); err != nil || !e.Doomed() {
				t.Errorf("not doomed after SIGKILL, or %v", err)
			}
		})
	}
}

func TestReclaimGivesMemoryBackAndYieldsToAWake(t *testing.T) {
	testrig.NeedSwap(t)
	testrig.Need(t, "a memory cgroup", Examine().Reclaim)
	g := Plan(fmt.Sprint("test-", os.Getpid()), Needs{Sleeps: true})
	e := startEcho(t, g, 40)
	before := g.Memory()
	woken, wake := context.WithCancel(t.Context())
	wake()
	if err := errors.Join(g.Freeze(e.PID), g.Reclaim(woken)); err != nil || before < 40e6 || g.Memory() < before/2 {
		t.Fatalf("a reclaim that was called off: %d of %d bytes are left, %v", g.Memory(), before, err)
	}
	if err := g.Reclaim(t.Context()); err != nil || g.Memory() > before/2 {
		t.Errorf("%d of %d bytes are left, %v", g.Memory(), before, err)
	}
	if err := g.Thaw(e.PID); err != nil {
		t.Fatal(err)
	}
	e.say()
	e.expect(t, true)
}
