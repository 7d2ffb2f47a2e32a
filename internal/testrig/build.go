// Package testrig runs the built binary, with real games, for the end-to-end tests and the benchmarks. It needs Linux.
package testrig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The built programs, and the repository that they were built from. Main sets them.
var (
	Berth string
	// PlainBerth never has the race detector, with which each start of a command costs four times as much.
	PlainBerth string
	TestGame   string
	TestWorld  string
	Root       string
)

// Main builds the programs, runs the tests and returns the exit status. With BERTH_TEST_RACE set, Berth is built with the race detector.
func Main(m *testing.M) int {
	if dir := os.Getenv(programsVariable); dir != "" {
		locate(dir)
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "berth-bin-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = build(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

// programsVariable tells a test that was started again by another where the built programs are.
const programsVariable = "BERTH_TEST_PROGRAMS"

// locate relies on "go test" to run each test in its package's directory.
func locate(dir string) {
	for Root, _ = os.Getwd(); Root != filepath.Dir(Root); Root = filepath.Dir(Root) {
		if _, err := os.Stat(filepath.Join(Root, "go.mod")); err == nil {
			break
		}
	}
	Berth, TestGame, TestWorld = filepath.Join(dir, "berth"), filepath.Join(dir, "testgame"), filepath.Join(dir, "testworld")
	if PlainBerth = Berth; withRace() {
		Berth = filepath.Join(dir, "race", "berth")
	}
}

func withRace() bool {
	info, _ := debug.ReadBuildInfo()
	return os.Getenv("BERTH_TEST_RACE") != "" || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func build(dir string) error {
	locate(dir)
	commands := []*exec.Cmd{exec.Command("go", "build", "-o", dir, "./cmd/berth", "./internal/testrig/testgame", "./internal/testrig/testworld")}
	if withRace() {
		commands = append(commands, exec.Command("bash", ".ci/race", "build", "-o", Berth, "./cmd/berth"))
	}
	for _, command := range commands {
		command.Dir = Root
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, output)
		}
	}
	// Servers that run as another user have to reach the game.
	return os.Chmod(dir, 0o755)
}

// Build compiles a further program of the repository once, and returns its path.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	program := filepath.Join(filepath.Dir(PlainBerth), filepath.Base(pkg))
	if _, err := os.Stat(program); err == nil {
		return program
	}
	command := exec.Command("go", "build", "-o", program, pkg)
	if withRace() {
		command = exec.Command("bash", ".ci/race", "build", "-o", program, pkg)
	}
	command.Dir = Root
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return program
}

var building sync.Mutex

// touchSources looks at every source file from within a test, so that "go test" does not reuse its result after one changes.
func touchSources() {
	_ = filepath.WalkDir(Root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") && path != Root {
			return fs.SkipDir
		}
		_, _ = os.Stat(path)
		return nil
	})
}

// Need skips the test on a machine that lacks something, and fails it in CI.
func Need(t testing.TB, what string, have bool) {
	t.Helper()
	if have {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// NeedProgram is Need for the program at path, from the named Debian package.
func NeedProgram(t testing.TB, path, debianPackage string) {
	t.Helper()
	_, err := exec.LookPath(path)
	Need(t, fmt.Sprintf("%s (package %s)", path, debianPackage), err == nil)
}

// Patience bounds every wait. It is far above what anything needs, so that a busy machine fails no test.
const Patience = time.Minute

// Within polls until done is true, and reports whether that happened in time.
func Within(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Await fails the test unless done becomes true within Patience.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !Within(Patience, done) {
		t.Fatalf("waited in vain until %s", what)
	}
}
