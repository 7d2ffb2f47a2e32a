// Package worlds runs a node's worlds: it boots them, puts them to sleep, wakes them for the gateway and
// keeps their files. Only backups and restores need control; all else goes on while it is away.
package worlds

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/gateway"
	"github.com/berth/berth/internal/node/logfile"
	"github.com/berth/berth/internal/node/outbox"
)

// pulseInterval bounds the awake time that goes uncounted when the machine loses power.
const pulseInterval = 30 * time.Second

// Config is what a Manager works with.
type Config struct {
	// Dir is the node's directory.
	Dir string
	// Runtime is nil on a node that runs no worlds.
	Runtime driver.WorldRuntime
	// GatewayCommand runs gateway.Run with GatewayEnv, given its directory as a last argument.
	GatewayCommand, GatewayEnv []string
	Outbox                     *outbox.Outbox
	// Report asks for a world's state to be sent to control. It must not block.
	Report func(id string)
	// Transfer moves a part of an archive to or from control, once.
	Transfer func(context.Context, exchange.Transfer) ([]byte, error)
}

// Place is the node as its worlds see it.
type Place struct {
	Region string `json:"region"`
	Host   string `json:"host"`
	// Bind is where the public ports listen.
	Bind netip.Addr `json:"bind"`
}

// Manager holds the worlds of a node. Its methods may be called from any goroutine.
type Manager struct {
	Config
	gateway *gateway.Client
	// running bounds every goroutine in routines.
	running  context.Context
	stop     context.CancelFunc
	routines sync.WaitGroup
	// boots bounds the boots that no player waits for.
	boots chan struct{}
	// lastPulse is when the agent before this one was last known to run.
	lastPulse time.Time
	// closing asks every world to stop its game, and hurried not to wait for it.
	closing, hurried atomic.Bool

	mu      sync.Mutex
	tenders map[string]*tender
	// gone holds the departures that control has yet to be told of.
	gone map[string]world.Status
}

// Open adopts the node's worlds and their processes. Nothing else happens before Start.
func Open(ctx context.Context, config Config) (*Manager, error) {
	m := &Manager{Config: config, boots: make(chan struct{}, 4*runtime.NumCPU()), tenders: map[string]*tender{}, gone: map[string]world.Status{}}
	// Servers that run as another user pass through it.
	if err := os.MkdirAll(m.worldsDir(), 0o711); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(m.worldsDir())
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(m.pulseFile()); err == nil {
		m.lastPulse = info.ModTime()
	}
	for _, entry := range entries {
		if !world.IsID(entry.Name()) {
			continue
		}
		if m.Runtime == nil {
			return nil, fmt.Errorf("%s has worlds, which this runtime cannot run", m.Dir)
		}
		t := newTender(m, entry.Name())
		if known, err := t.load(ctx); err != nil {
			return nil, fmt.Errorf("adopt %s: %w", entry.Name(), err)
		} else if known {
			m.tenders[t.id] = t
		}
	}
	m.running, m.stop = context.WithCancel(context.WithoutCancel(ctx))
	return m, nil
}

// Start takes up the worlds where the last agent left them.
func (m *Manager) Start() {
	m.gateway = gateway.NewClient(gateway.Config{
		Dir: filepath.Join(m.Dir, "gateway"), Command: m.GatewayCommand, Env: m.GatewayEnv,
		Handlers: gateway.Handlers{Wake: m.onDemand, Flows: m.onFlows, Started: m.onGateway},
	})
	ctx, cancel := context.WithTimeout(m.running, gatewayPatience)
	defer cancel()
	if err := m.gateway.KeepOnly(ctx, slices.Collect(maps.Keys(m.tenders))); err != nil {
		slog.Warn("the gateway may still hold the ports of a deleted world", "error", err)
	}
	for _, t := range m.all() {
		m.routines.Go(t.run)
	}
	m.routines.Go(func() {
		for link.Pause(m.running, pulseInterval) {
			if len(m.all()) > 0 {
				_ = os.WriteFile(m.pulseFile(), nil, 0o600) // at worst a world's last minutes go uncounted
			}
		}
	})
}

// Close stops no game, and leaves the gateway running.
func (m *Manager) Close() {
	m.stop()
	m.routines.Wait()
	if m.gateway != nil {
		m.gateway.Close()
	}
}

// ShutDown saves and stops every game, or kills it if hurried is set, and frees the public ports. It returns
// when that is done or ctx ends. The next agent boots the worlds that were awake.
func (m *Manager) ShutDown(ctx context.Context, hurried bool) {
	m.closing.Store(true)
	m.hurried.Store(hurried)
	for _, t := range m.all() {
		t.bell.Ring()
	}
	for ctx.Err() == nil && slices.ContainsFunc(m.all(), func(t *tender) bool { return !t.closed.Load() }) {
		link.Pause(ctx, 10*time.Millisecond)
	}
}

func (m *Manager) worldsDir() string { return filepath.Join(m.Dir, "worlds") }

func (m *Manager) pulseFile() string { return filepath.Join(m.worldsDir(), "pulse") }

func (m *Manager) all() []*tender {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.tenders))
}

func (m *Manager) tender(id string) *tender {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tenders[id]
}

func (m *Manager) onDemand(id string) {
	if t := m.tender(id); t != nil {
		t.demanded.Store(true)
		t.bell.Ring()
	}
}

func (m *Manager) onFlows(flows []presence.Flow) error {
	notes := make([]presence.Note, len(flows))
	for i := range flows {
		notes[i] = presence.Note{Host: flows[i].World, Flow: &flows[i]}
	}
	m.Outbox.Put(notes...)
	return nil
}

func (m *Manager) onGateway(run string) {
	m.Outbox.Put(presence.Note{Gateway: &presence.Period{ID: run, Start: time.Now()}})
}

// Want acts on what control wants of one world. It never blocks.
func (m *Manager) Want(desired exchange.DesiredWorld, place Place) {
	// The id becomes a file name.
	if !world.IsID(desired.ID) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	t, known := m.tenders[desired.ID]
	if !known {
		t = newTender(m, desired.ID)
		m.tenders[t.id] = t
		delete(m.gone, t.id)
	}
	if t.offer(wish{Desired: desired, Place: place}); !known {
		m.routines.Go(t.run)
	}
}

// forget drops a world that has left, unless control has wanted something else of it meanwhile.
func (m *Manager) forget(t *tender, last world.Status) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if t.hasOffer() {
		return false
	}
	delete(m.tenders, t.id)
	m.gone[t.id] = last
	return true
}

// IDs lists the worlds that there is something to report of.
func (m *Manager) IDs() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.AppendSeq(slices.Collect(maps.Keys(m.tenders)), maps.Keys(m.gone))
}

// Observed describes a world for a report. A departure is told once: if that is lost, control asks for it again.
func (m *Manager) Observed(id string) (seen exchange.ObservedWorld, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	seen.ID = id
	if t := m.tenders[id]; t != nil {
		seen.Status = t.published()
		return seen, seen.State != ""
	}
	seen.Status, ok = m.gone[id]
	delete(m.gone, id)
	return seen, ok
}

// ReadLog reads the output of all of a world's processes.
func (m *Manager) ReadLog(request link.LogRequest) (link.LogChunk, error) {
	t := m.tender(request.Server)
	if t == nil {
		return link.LogChunk{}, fault.NotFound.Errorf("its node does not have the world")
	}
	return logfile.Answer(t.logDir(), request)
}
