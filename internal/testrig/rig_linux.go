package testrig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/sdk/client"
)

const maxLogShown = 32 << 10

var sourcesTouched sync.Once

// Rig is one installation in a directory of its own. It leaves no process behind.
type Rig struct {
	T   testing.TB
	Dir string
	// Env and Client are the operator's, once control has started.
	Env    map[string]string
	Client *client.Client
	// Program is what roles are started from.
	Program string
	roles   []*Role
	mounts  []string
}

// New returns a rig in which nothing runs yet.
func New(t testing.TB) *Rig {
	t.Helper()
	sourcesTouched.Do(touchSources)
	// Unlike t.TempDir, another user can pass through this one.
	dir, err := os.MkdirTemp("", "berth-rig-")
	if err = errors.Join(err, os.Chmod(dir, 0o711)); err != nil {
		t.Fatal(err)
	}
	r := &Rig{T: t, Dir: dir, Program: Berth}
	t.Cleanup(r.cleanUp)
	return r
}

// Path returns a path in the rig's directory.
func (r *Rig) Path(parts ...string) string {
	return filepath.Join(append([]string{r.Dir}, parts...)...)
}

// Write creates a file in the rig's directory and returns its path.
func (r *Rig) Write(name, content string) string {
	r.T.Helper()
	if err := os.WriteFile(r.Path(name), []byte(content), 0o600); err != nil {
		r.T.Fatal(err)
	}
	return r.Path(name)
}

// Role is a process of Berth that can be killed and started again.
type Role struct {
	rig  *Rig
	Data string
	Args []string
	// Log is the file that has the output of all its runs.
	Log     string
	process *exec.Cmd
	exited  chan struct{}
}

// Up starts "berth up" in the directory "up".
func (r *Rig) Up(args ...string) *Role {
	r.T.Helper()
	return r.start("up", append([]string{"up", "--listen", FreeAddress(r.T)}, args...))
}

// Control starts "berth control" in the directory "control".
func (r *Rig) Control(args ...string) *Role {
	r.T.Helper()
	return r.start("control", append([]string{"control", "--listen", FreeAddress(r.T)}, args...))
}

// NamedControl is Control in the directory name, for a test that has several.
func (r *Rig) NamedControl(name string, args ...string) *Role {
	r.T.Helper()
	return r.start(name, append([]string{"control", "--listen", FreeAddress(r.T)}, args...))
}

// Agent starts an agent for the node name, in a directory of that name.
func (r *Rig) Agent(name, region string, args ...string) *Role {
	r.T.Helper()
	token := r.Write(name+".token", r.Must("token", "create", "--role", "node", "--name", name))
	return r.start(name, append([]string{"agent", "--join", r.Env[envfile.URL], "--token-file", token, "--name", name, "--region", region}, args...))
}

func (r *Rig) start(name string, args []string) *Role {
	r.T.Helper()
	role := &Role{rig: r, Data: r.Path(name), Args: append(args, "--data", r.Path(name)), Log: r.Path(name + ".log")}
	r.roles = append(r.roles, role)
	role.Start()
	return role
}

// Start starts the role and waits until it serves.
func (role *Role) Start() {
	r, sign := role.rig, "Berth is ready"
	r.T.Helper()
	if role.Args[0] == "agent" {
		sign = `msg="connected to control"`
	}
	before := strings.Count(role.Output(), sign)
	role.Launch()
	Await(r.T, role.Args[0]+" has started", func() bool {
		if !role.Running() {
			r.T.Fatalf("%s has exited:\n%s", role.Args[0], role.Output())
		}
		return strings.Count(role.Output(), sign) > before
	})
	if role.Args[0] == "agent" || r.Client != nil {
		return
	}
	var err error
	if r.Env, err = envfile.Read(filepath.Join(role.Data, envfile.Name)); err != nil {
		r.T.Fatal(err)
	}
	r.Client = r.As(r.Env[envfile.Token])
}

// Launch starts the role without waiting for anything.
func (role *Role) Launch() {
	role.rig.T.Helper()
	log, err := os.OpenFile(role.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		role.rig.T.Fatal(err)
	}
	defer log.Close()
	process, exited := exec.Command(role.rig.Program, role.Args...), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	process.Env = append(os.Environ(), "AGENT_ONLY=private", "GORACE=atexit_sleep_ms=0")
	if err := process.Start(); err != nil {
		role.rig.T.Fatal(err)
	}
	role.process, role.exited = process, exited
	go func() {
		_ = process.Wait() // ProcessState has the result
		close(exited)
	}()
}

// PID is that of the role's latest run.
func (role *Role) PID() int { return role.process.Process.Pid }

// Running reports whether the role's latest run goes on.
func (role *Role) Running() bool {
	select {
	case <-role.exited:
		return false
	default:
		return true
	}
}

// Output returns what the role has logged.
func (role *Role) Output() string {
	content, _ := os.ReadFile(role.Log)
	return string(content)
}

// Signal sends a signal without waiting for its effect.
func (role *Role) Signal(signal syscall.Signal) { _ = role.process.Process.Signal(signal) }

// Stop sends a signal, waits for the role's end and returns its exit status.
func (role *Role) Stop(signal syscall.Signal) int {
	role.rig.T.Helper()
	role.Signal(signal)
	Await(role.rig.T, role.Args[0]+" has ended", func() bool { return !role.Running() })
	return role.process.ProcessState.ExitCode()
}

// KeeperPID returns the pid of the node's keeper, or zero if none runs.
func (role *Role) KeeperPID() int { return role.helperPID("keeper") }

// GatewayPID is KeeperPID for the gateway.
func (role *Role) GatewayPID() int { return role.helperPID("gateway") }

func (role *Role) helperPID(name string) int {
	pid := disk.Holder(filepath.Join(role.Data, "node", name))
	if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); !bytes.Contains(command, []byte(role.Data)) {
		return 0
	}
	return pid
}

// AwaitKeeper returns the pid of the node's keeper once one runs. It is safe to signal: pid zero would mean the test's own process group.
func (role *Role) AwaitKeeper() int { return role.awaitHelper("keeper") }

// AwaitGateway is AwaitKeeper for the gateway.
func (role *Role) AwaitGateway() int { return role.awaitHelper("gateway") }

func (role *Role) awaitHelper(name string) (pid int) {
	role.rig.T.Helper()
	Await(role.rig.T, "a "+name+" runs", func() bool { pid = role.helperPID(name); return pid != 0 })
	return pid
}

// As returns a client with the given token.
func (r *Rig) As(token string) *client.Client {
	r.T.Helper()
	c, err := client.New(client.Config{URL: r.Env[envfile.URL], Token: token, CAFile: r.Env[envfile.CAFile]})
	if err != nil {
		r.T.Fatal(err)
	}
	r.T.Cleanup(c.Close)
	return c
}

// Command returns a berth command line that runs as the operator, in the rig's directory.
func (r *Rig) Command(ctx context.Context, args ...string) *exec.Cmd {
	program := PlainBerth
	if len(args) > 0 && slices.Contains([]string{"demo", "up", "control", "agent", "lan", "restore"}, args[0]) {
		program = Berth
	}
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env = r.Dir, []string{"HOME=" + r.Dir, "GORACE=atexit_sleep_ms=0"}
	for name, value := range r.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// Run runs a berth command line to its end.
func (r *Rig) Run(args ...string) (stdout, stderr string, status int) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var out, errOut strings.Builder
	command := r.Command(ctx, args...)
	command.Stdout, command.Stderr = &out, &errOut
	_ = command.Run() // the status says how it went
	return out.String(), errOut.String(), command.ProcessState.ExitCode()
}

// Must runs a berth command line that has to succeed, and returns its output.
func (r *Rig) Must(args ...string) string {
	r.T.Helper()
	stdout, stderr, status := r.Run(args...)
	if status != 0 {
		r.T.Fatalf("berth %s: exit status %d\n%s", strings.Join(args, " "), status, stderr)
	}
	return stdout
}

// Apply applies a manifest in which $GAME and $WORLD stand for the test games and $DIR for the rig's directory.
func (r *Rig) Apply(manifest string) {
	r.T.Helper()
	r.Must("apply", "-f", r.Write("berth.yaml", strings.NewReplacer("$GAME", TestGame, "$WORLD", TestWorld, "$DIR", r.Dir).Replace(manifest)))
}

// SmallDisk makes the directory name a file system of its own, which a test can fill.
func (r *Rig) SmallDisk(name string, mebibytes int) {
	r.T.Helper()
	if err := os.Mkdir(r.Path(name), 0o711); err != nil {
		r.T.Fatal(err)
	}
	Need(r.T, "the right to mount a tmpfs", syscall.Mount("tmpfs", r.Path(name), "tmpfs", 0, fmt.Sprintf("size=%dm,mode=711", mebibytes)) == nil)
	r.mounts = append(r.mounts, r.Path(name))
}

// LeaveFree resizes a SmallDisk so that it has this much room.
func (r *Rig) LeaveFree(name string, mebibytes int) {
	r.T.Helper()
	var disk syscall.Statfs_t
	err := syscall.Statfs(r.Path(name), &disk)
	if err == nil {
		err = syscall.Mount("", r.Path(name), "", syscall.MS_REMOUNT, fmt.Sprint("nr_blocks=", disk.Blocks-disk.Bfree+uint64(mebibytes<<20/os.Getpagesize())))
	}
	if err != nil {
		r.T.Fatal(err)
	}
}

func (r *Rig) cleanUp() {
	for _, role := range r.roles {
		role.Stop(syscall.SIGKILL)
	}
	// The keepers remove the control groups, and then leave by themselves.
	Await(r.T, "all servers, keepers and gateways have gone", func() bool {
		left := r.Processes()
		for _, pids := range left {
			for _, pid := range pids {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		for _, role := range r.roles {
			if gateway := role.GatewayPID(); gateway != 0 {
				_ = syscall.Kill(gateway, syscall.SIGKILL)
			}
			if role.KeeperPID()+role.GatewayPID() != 0 {
				return false
			}
		}
		return len(left) == 0
	})
	for _, role := range r.roles {
		keeperLog, _ := os.ReadFile(filepath.Join(role.Data, "node", "keeper", "keeper.log"))
		gatewayLog, _ := os.ReadFile(filepath.Join(role.Data, "node", "gateway", "gateway.log"))
		output := role.Output() + string(keeperLog) + string(gatewayLog)
		if strings.Contains(output, "DATA RACE") || strings.Contains(output, "panic") {
			r.T.Errorf("%s had a data race or a panic", role.Args[0])
		}
		if r.T.Failed() {
			r.T.Logf("the end of the log of %s:\n%s", filepath.Base(role.Data), output[max(0, len(output)-maxLogShown):])
		}
	}
	for _, mount := range r.mounts {
		_ = syscall.Unmount(mount, syscall.MNT_DETACH) // the removal below fails if this has
	}
	if err := os.RemoveAll(r.Dir); err != nil {
		r.T.Error(err)
	}
}
