// Package process is the runtime in which a server is a process on the agent's own machine.
package process

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/keeper"
	"github.com/berth/berth/internal/node/proc"
)

// Config is what the operator chose.
type Config struct {
	// Dir is the node's directory, as an absolute path.
	Dir                 string
	FirstPort, LastPort int
	// User, if not empty, is the account that servers run as.
	User string
	// KeeperCommand runs keeper.Run, given the directory as a last argument.
	KeeperCommand []string
}

// Runtime implements driver.WorldRuntime.
type Runtime struct {
	layout  keeper.Layout
	user    *proc.User
	keeper  *keeper.Client
	ports   *portPool
	remains driver.Remains
	// reclaims bounds how many frozen servers are written to swap at once.
	reclaims chan struct{}
	// searching is held by Caller.
	searching sync.Mutex

	mu sync.Mutex
	// held has each server from Start or Adopt until Release.
	held    map[string]keeper.Status
	printed map[string]link.Bell
}

// Open connects to the node's keeper.
func Open(ctx context.Context, config Config) (*Runtime, error) {
	r := &Runtime{layout: keeper.Layout(config.Dir), ports: newPortPool(config.FirstPort, config.LastPort), held: map[string]keeper.Status{}}
	r.reclaims, r.printed = make(chan struct{}, 2), map[string]link.Bell{}
	r.remains.Dir = r.layout.ServersDir()
	var err error
	if config.User != "" {
		if r.user, err = proc.LookupUser(config.User); err != nil {
			return nil, err
		}
	}
	// Another user's servers pass through these directories, but cannot list them.
	if err := os.MkdirAll(r.layout.ServersDir(), 0o711); err != nil {
		return nil, err
	}
	if r.keeper, err = keeper.Connect(ctx, r.layout, config.KeeperCommand, Environment(), r.ringPrinted); err != nil {
		return nil, err
	}
	return r, nil
}

// Close leaves the servers running.
func (r *Runtime) Close() {
	r.keeper.Close()
	r.ports.close()
}

// Start implements driver.Runtime.
func (r *Runtime) Start(ctx context.Context, launch driver.Launch, watch func(driver.Status)) error {
	r.hold(keeper.Status{ID: launch.ID})
	ports, err := r.ports.take(launch.ID, launch.Game.Ports)
	if err != nil {
		return err
	}
	command, err := r.prepare(launch, ports)
	if err == nil {
		if _, err = r.keeper.Keep(ctx, launch.ID, command, r.relay(watch)); err != nil {
			err = explainScript(command.Path, err)
		}
	}
	if err != nil {
		r.ports.free(launch.ID)
	}
	// The error has crossed from the keeper as text.
	if err != nil && r.user != nil && strings.Contains(err.Error(), "permission denied") {
		err = fmt.Errorf("%w; user %s must be able to reach the program and the data directory", err, r.user.Name)
	}
	return err
}

// Adopt implements driver.Runtime.
func (r *Runtime) Adopt(ctx context.Context, id string, watch func(driver.Status)) error {
	r.hold(keeper.Status{ID: id})
	found, err := r.keeper.Keep(ctx, id, nil, r.relay(watch))
	if err == nil && !found {
		return driver.ErrNeverStarted
	}
	return err
}

func (r *Runtime) hold(status keeper.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held[status.ID] = status
}

func (r *Runtime) holding(id string) (keeper.Status, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	status, ok := r.held[id]
	return status, ok
}

func (r *Runtime) relay(watch func(driver.Status)) func(keeper.Status) {
	return func(status keeper.Status) {
		r.hold(status)
		if status.Exit == nil {
			r.ports.keep(status.ID, status.Care.Ports)
		} else {
			r.ports.free(status.ID)
		}
		numbers := map[string]int{}
		for name, port := range status.Care.Ports {
			numbers[name] = port.Number
		}
		watch(driver.Status{
			PID: status.Process.PID, Ports: numbers, LocalHost: reachable(status.Care.Bind),
			LogMatched: status.LogMatched, Exit: status.Exit, EndedAt: status.EndedAt,
		})
		// A new keeper does not know what the last one left untold.
		r.ringPrinted(status.ID)
	}
}

// reachable returns the address at which this machine reaches a socket that is bound to bind.
func reachable(bind string) string {
	address, err := netip.ParseAddr(bind)
	switch {
	case err == nil && !address.IsUnspecified():
		return bind
	case address.Is6():
		return "::1"
	default:
		return "127.0.0.1"
	}
}

// Signal implements driver.Runtime.
func (r *Runtime) Signal(ctx context.Context, id string, signal game.Signal) error {
	return r.keeper.Signal(ctx, id, string(signal))
}

// Console implements driver.Runtime.
func (r *Runtime) Console(ctx context.Context, id, line string) error {
	return r.keeper.Console(ctx, id, line)
}

// CheckPorts implements driver.Runtime. Some games share a port that is taken, or move to the next, without failing.
func (r *Runtime) CheckPorts(id string) error {
	status, _ := r.holding(id)
	tcp, udp := byTransport(slices.Collect(maps.Values(status.Care.Ports))...)
	if port, held := proc.PortHeldByOthers(status.Process.PID, tcp, udp); held {
		return fmt.Errorf("another program holds port %d", port)
	}
	return nil
}

func byTransport(ports ...keeper.Port) (tcp, udp []int) {
	for _, port := range ports {
		if port.Protocol != game.UDP {
			tcp = append(tcp, port.Number)
		}
		if port.Protocol != game.TCP {
			udp = append(udp, port.Number)
		}
	}
	return tcp, udp
}

// ReadLog implements driver.Runtime.
func (r *Runtime) ReadLog(request link.LogRequest) (chunk link.LogChunk, err error) {
	status, held := r.holding(request.Server)
	chunk, err = r.remains.ReadLog(request, r.layout.LogDir(request.Server), held)
	chunk.Final = !held || status.Exit != nil
	return chunk, err
}

// Printed implements driver.Runtime.
func (r *Runtime) Printed(id string) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.printed[id] == nil {
		r.printed[id] = link.NewBell()
	}
	return r.printed[id]
}

func (r *Runtime) ringPrinted(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.printed[id].Ring()
}

// Release implements driver.Runtime.
func (r *Runtime) Release(ctx context.Context, id string) {
	r.keeper.Release(ctx, id)
	if status, _ := r.holding(id); status.Care.WorldLog != "" {
		_ = os.RemoveAll(r.layout.ServerDir(id)) // it holds nothing of the world's; otherwise it is swept
	}
	r.ports.free(id)
	r.remains.Release(id)
	r.mu.Lock()
	delete(r.held, id)
	delete(r.printed, id)
	r.mu.Unlock()
}

// Sweep implements driver.Runtime.
func (r *Runtime) Sweep() {
	r.remains.Sweep(func(id string) bool {
		_, held := r.holding(id)
		return held
	})
}
