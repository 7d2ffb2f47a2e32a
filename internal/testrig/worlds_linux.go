package testrig

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// NeedNodeModule is Need for Node and a package from npm. It returns the node_modules directory, which BERTH_TEST_NODE_MODULES names.
func NeedNodeModule(t testing.TB, name string) string {
	t.Helper()
	NeedProgram(t, "node", "nodejs")
	dir := os.Getenv("BERTH_TEST_NODE_MODULES")
	_, err := os.Stat(filepath.Join(dir, name))
	Need(t, "npm's "+name+" in the directory that BERTH_TEST_NODE_MODULES names", dir != "" && err == nil)
	return dir
}

// NeedSwap is Need for swap, which only the machine's owner can add, and for root, who may make control groups.
func NeedSwap(t testing.TB) {
	t.Helper()
	var info syscall.Sysinfo_t
	Need(t, "root, and 256 MiB of free swap", os.Geteuid() == 0 && syscall.Sysinfo(&info) == nil && info.Freeswap*uint64(info.Unit) >= 256<<20)
}

// Background starts a program that ends with the test at the latest, and returns what ends it sooner.
func Background(t testing.TB, command *exec.Cmd, signal os.Signal) (stop func()) {
	t.Helper()
	var output strings.Builder
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = command.Wait() // it is ended by a signal
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill()
		if <-ended; t.Failed() {
			t.Logf("the output of %s:\n%s", command.Path, output.String())
		}
	})
	return func() {
		_ = command.Process.Signal(signal)
		// Minetest's client now and then fails to act on SIGTERM, and stays connected.
		time.AfterFunc(3*time.Second, func() { _ = command.Process.Kill() })
	}
}

// World returns a world as control knows it.
func (r *Rig) World(name string) *berthv1.World {
	r.T.Helper()
	response, err := r.Client.GetWorld(context.Background(), &berthv1.GetWorldRequest{Name: name})
	if err != nil {
		r.T.Fatal(err)
	}
	return response.GetWorld()
}

// AwaitWorld waits until a world is in state, with nothing pending.
func (r *Rig) AwaitWorld(name, state string) (w *berthv1.World) {
	r.T.Helper()
	if !Within(Patience, func() bool {
		w = r.World(name)
		return w.GetState() == state && !w.GetPending() && w.GetNodeConnected()
	}) {
		log, _, _ := r.Run("logs", "--world", name, "--tail", "20")
		r.T.Fatalf("waited in vain until world %s is %s: %v\n%s", name, state, w, log)
	}
	return w
}
