package e2e

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
)

// guideReader follows a guide as a new user would, on a network of its own. Its machines have a home each, and share the working directory.
type guideReader struct {
	rig
	page     string
	steps    []guideStep
	machines []machine
	env      []string
	// running has the terminals whose command has not ended.
	running []*guideTerminal
}

type guideTerminal struct {
	step    guideStep
	command *exec.Cmd
	screen  *os.File
	ended   chan struct{}

	mu      sync.Mutex
	printed strings.Builder
}

func (g *guideTerminal) Write(data []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.printed.Write(data)
}

func (g *guideTerminal) output() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.printed.String()
}

func (g *guideTerminal) hasEnded() bool {
	select {
	case <-g.ended:
		return true
	default:
		return false
	}
}

// signal reaches the shell and its command, as a key in the terminal does.
func (g *guideTerminal) signal(signal syscall.Signal) {
	_ = syscall.Kill(-g.command.Process.Pid, signal)
}

func newGuideReader(t *testing.T, page string) *guideReader {
	steps, err := parseGuide(string(must(os.ReadFile(filepath.Join(testrig.Root, page)))))
	if err != nil {
		t.Fatalf("%s: %v", page, err)
	}
	g, machines := &guideReader{rig: newRig(t), page: page, steps: steps}, 1
	for _, step := range steps {
		machines = max(machines, step.machine+1)
	}
	g.machines = testrig.NewLAN(t, machines).Machines
	must(0, os.Mkdir(g.Path("work"), 0o755))
	must(0, os.Mkdir(g.Path("programs"), 0o755))
	must(0, os.Symlink(testrig.PlainBerth, g.Path("programs", "berth")))
	g.env = []string{"PATH=" + g.Path("programs") + ":" + os.Getenv("PATH"), "TMPDIR=" + g.Dir, "GORACE=atexit_sleep_ms=0", "AWS_EC2_METADATA_DISABLED=true"}
	return g
}

// inClone makes the working directory a copy of the source, without what a clone would not have. Go keeps its caches and settings.
func (g *guideReader) inClone() {
	must(0, fs.WalkDir(os.DirFS(testrig.Root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "bin", "dist"}, entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(g.Path("work", path), 0o755)
		case entry.Type().IsRegular():
			return os.WriteFile(g.Path("work", path), must(os.ReadFile(filepath.Join(testrig.Root, path))), 0o644)
		}
		return nil
	}))
	names := []string{"GOCACHE", "GOMODCACHE", "GOFLAGS", "CGO_ENABLED"}
	values := strings.Split(string(must(exec.Command("go", append([]string{"env"}, names...)...).Output())), "\n")
	for i, name := range names {
		g.env = append(g.env, name+"="+values[i])
	}
	g.env = append(g.env, "XDG_CONFIG_HOME="+must(os.UserConfigDir()))
}

// standIn writes a script in place of a program that the reader has.
func (g *guideReader) standIn(path, script string) {
	must(0, os.MkdirAll(filepath.Dir(g.Path(path)), 0o755))
	// A child that was forked meanwhile would hold the file open for writing, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(0, os.WriteFile(g.Path(path), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

// open starts a step's commands in its machine's terminal, which has the directory, variables and functions of the steps before.
func (g *guideReader) open(step guideStep) *guideTerminal {
	home := g.Path(fmt.Sprint("home", step.machine))
	must(0, os.MkdirAll(home, 0o755))
	const remembering = `set -ae -o pipefail; . "$1"; cd "$PWD"; eval "$2"; { export -p; declare -f; } >"$1"`
	state := filepath.Join(home, "terminal")
	must(0, must(os.OpenFile(state, os.O_CREATE, 0o600)).Close())
	if step.keepsRunning {
		// The reader goes on in a new terminal.
		taken := fmt.Sprint(state, step.line)
		must(0, os.Rename(state, taken))
		state = taken
	}
	command := exec.Command("bash", "-c", remembering, "bash", state, step.text)
	command.Dir, command.Env, command.SysProcAttr = g.Path("work"), append(slices.Clone(g.env), "HOME="+home), &syscall.SysProcAttr{Setpgid: true}
	screen, screenEnd, err := os.Pipe()
	must(0, err)
	defer screenEnd.Close()
	command.Stdout, command.Stderr = screenEnd, screenEnd
	keyboard := must(command.StdinPipe())
	g.machines[step.machine].Do(func() { must(0, command.Start()) })
	if _, _ = io.WriteString(keyboard, step.typed); !step.keepsRunning {
		keyboard.Close()
	}
	terminal := &guideTerminal{step: step, command: command, screen: screen, ended: make(chan struct{})}
	go func() {
		defer close(terminal.ended)
		defer screen.Close()
		_, _ = io.Copy(terminal, screen)
		_ = command.Wait() // ProcessState has the result
	}()
	g.t.Cleanup(func() {
		if !terminal.hasEnded() {
			terminal.signal(syscall.SIGKILL)
		}
		if step.keepsRunning {
			g.t.Logf("%s:%d printed:\n%s", g.page, step.line, terminal.output())
		}
	})
	return terminal
}

// stepLimit is long enough for a build that starts from an empty cache.
const stepLimit = 5 * testrig.Patience

// run takes one step that ends by itself.
func (g *guideReader) run(step guideStep) (output string, status int) {
	ctx, cancel := context.WithTimeout(g.t.Context(), stepLimit)
	defer cancel()
	terminal := g.open(step)
	select {
	case <-terminal.ended:
	case <-ctx.Done():
		g.t.Fatalf("%s:%d does not end:\n%s%s", g.page, step.line, step.text, terminal.output())
	}
	return terminal.output(), terminal.command.ProcessState.ExitCode()
}

func (g *guideReader) take(step guideStep) {
	var output string
	var status int
	switch {
	case step.notRun != "":
		return
	case step.file != "":
		g.Write(filepath.Join("work", step.file), step.text)
		return
	case step.keepsRunning:
		terminal := g.open(step)
		g.running = append(g.running, terminal)
		testrig.Within(stepLimit, func() bool { return terminal.hasEnded() || step.isShownIn(terminal.output()) })
		if output = terminal.output(); terminal.hasEnded() {
			g.t.Fatalf("%s:%d has ended:\n%s%s", g.page, step.line, step.text, output)
		}
	default:
		for deadline := time.Now().Add(testrig.Patience); ; time.Sleep(300 * time.Millisecond) {
			if output, status = g.run(step); !step.repeat || status == step.status && step.isShownIn(output) || time.Now().After(deadline) {
				break
			}
		}
		g.t.Logf("%s:%d printed:\n%s", g.page, step.line, output)
	}
	if status != step.status || !step.isShownIn(output) {
		g.t.Fatalf("%s:%d:\n%sended with status %d, and printed:\n%s\nThe guide has status %d, and shows:\n%s", g.page, step.line, step.text, status, output, step.status, step.shown)
	}
}

func (g *guideReader) follow() {
	for _, step := range g.steps {
		g.take(step)
	}
}

var lastCommandIsBerth = regexp.MustCompile(`(?m)(^|bin/)berth (.*\\\n)*.*\n\z`)

// finish presses Ctrl-C in each terminal in which Berth runs, the newest first. That has to end it well, and leave no server.
func (g *guideReader) finish() {
	for _, terminal := range slices.Backward(g.running) {
		if !lastCommandIsBerth.MatchString(terminal.step.text) {
			terminal.signal(syscall.SIGKILL)
			continue
		}
		terminal.signal(syscall.SIGINT)
		await(g.t, "Ctrl-C has ended "+terminal.step.text, terminal.hasEnded)
		g.equal("after Ctrl-C, the exit status of "+terminal.step.text, terminal.command.ProcessState.ExitCode(), 0)
	}
	g.equal("servers after Ctrl-C", g.Processes(), map[string][]int{})
}
