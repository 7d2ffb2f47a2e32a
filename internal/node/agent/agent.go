// Package agent owns what runs on a node. It starts and stops servers as control wants, serves their
// SDKs, watches their readiness and health, and reports what it sees. It goes on while control is away.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/buildcache"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/outbox"
	"github.com/berth/berth/internal/node/sidecar"
	"github.com/berth/berth/internal/node/worlds"
	"github.com/berth/berth/internal/secret"
	"github.com/berth/berth/internal/serversdk"
)

// Config is what the operator chose.
type Config struct {
	// Dir is the node's directory. It is absolute, exists, and is locked by the caller.
	Dir string
	// Offer may lack a name and an address. They default to the host's name with a suffix
	// that is kept in Dir, and to the address from which this machine reaches control.
	Offer fleet.Offer
	// Bind is the address that games listen on. It defaults to loopback for a loopback address, and to all interfaces otherwise.
	Bind string
	// CertFile and KeyFile are for the games. Without them control issues a certificate.
	CertFile, KeyFile string
	// Runtime is a driver.WorldRuntime or a driver.ClusterRuntime. The latter needs SDKAddress, the HOST:PORT at which its servers reach the agent.
	Runtime    driver.Runtime
	SDKAddress string
	// GatewayCommand runs the gateway with GatewayEnv, given its directory as a last argument.
	GatewayCommand, GatewayEnv []string
	// Dial connects to control. An error of the kind unauthenticated or forbidden is final until the first success.
	Dial func(context.Context) (net.Conn, error)
}

// Agent is a running agent role.
type Agent struct {
	config   Config
	identity identity
	// cluster is the runtime, if the servers are pods.
	cluster driver.ClusterRuntime
	sdk     *sdkListener
	fixed   *fixedPorts
	uplink  *uplink
	outbox  *outbox.Outbox
	worlds  *worlds.Manager
	vigil   vigil
	builds  *buildcache.Cache
	// running bounds every goroutine in routines.
	running  context.Context
	stop     context.CancelCauseFunc
	routines sync.WaitGroup

	mu      sync.Mutex
	servers map[string]*server
	byToken map[string]*server
}

// Start adopts the node's servers, serves their SDKs and connects to control in the background.
func Start(ctx context.Context, config Config) (*Agent, error) {
	a := &Agent{config: config, servers: map[string]*server{}, byToken: map[string]*server{}}
	a.fixed = newFixedPorts(a)
	a.cluster, _ = config.Runtime.(driver.ClusterRuntime)
	worldRuntime, _ := config.Runtime.(driver.WorldRuntime)
	var err error
	if err = os.MkdirAll(a.recordsDir(), 0o700); err != nil {
		return nil, err
	}
	if a.identity, err = loadIdentity(config.Dir); err != nil {
		return nil, err
	}
	if a.uplink, err = newUplink(a); err != nil {
		return nil, err
	}
	a.running, a.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	a.builds = buildcache.Open(filepath.Join(config.Dir, "builds"), a.readBuild)
	a.outbox = outbox.Open(filepath.Join(config.Dir, "outbox"))
	a.worlds, err = worlds.Open(ctx, worlds.Config{
		Dir: config.Dir, Runtime: worldRuntime, GatewayCommand: config.GatewayCommand, GatewayEnv: config.GatewayEnv,
		Outbox: a.outbox, Report: a.uplink.report, Transfer: a.uplink.transfer,
	})
	if err == nil {
		err = a.adoptAll(ctx)
	}
	if err == nil {
		a.sdk, err = listenForSDKs(a)
	}
	if err != nil {
		a.stop(err)
		return nil, err
	}
	a.vigil.awakeSince()
	a.fixed.holdForAdopted()
	for _, s := range a.allServers() {
		a.routines.Go(s.supervise)
	}
	a.worlds.Start()
	a.routines.Go(func() { a.outbox.Deliver(a.running, a.uplink.tell) })
	a.routines.Go(func() { sidecar.ReturnMemory(a.running) })
	a.routines.Go(a.sdk.serve)
	a.routines.Go(a.uplink.run)
	a.routines.Go(a.sweepBuilds)
	a.routines.Go(func() { a.atEachHeartbeat(func() { a.vigil.awakeSince() }) })
	a.routines.Go(func() { a.atEachHeartbeat(config.Runtime.Sweep) })
	a.routines.Go(func() { a.atEachHeartbeat(a.deliverLeftovers) })
	a.routines.Go(func() { a.atEachHeartbeat(a.fixed.retry) })
	return a, nil
}

func (a *Agent) atEachHeartbeat(do func()) {
	for link.Pause(a.running, exchange.HeartbeatInterval) {
		do()
	}
}

// Connected waits for the first connection to control. It fails if control refuses this agent for good.
func (a *Agent) Connected(ctx context.Context) error {
	select {
	case <-a.uplink.settled:
		return a.uplink.refusal
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close ends the agent. It stops no server.
func (a *Agent) Close() {
	// SDKs get this as the end of their open calls, and try again.
	a.stop(fault.Unavailable.Errorf("the agent is stopping; try again"))
	a.routines.Wait()
	a.worlds.Close()
	a.outbox.Close()
}

// StopServers takes the node out of use and stops every server within grace. Worlds save first and take their
// own time, unless grace is zero. It returns when they have ended and control has had a moment to record that, or when ctx ends.
func (a *Agent) StopServers(ctx context.Context, grace time.Duration) {
	const recordingTime = 3 * time.Second
	a.uplink.closing.Store(true)
	var worldsDown atomic.Bool
	a.routines.Go(func() {
		a.worlds.ShutDown(ctx, grace == 0)
		worldsDown.Store(true)
	})
	for lastRunning := time.Now(); time.Since(lastRunning) < recordingTime; {
		servers := a.allServers()
		for _, s := range servers {
			if s.stopFor(fleet.StopShutdown, "Berth is shutting down", grace) {
				lastRunning = time.Now()
			}
		}
		if !worldsDown.Load() {
			lastRunning = time.Now()
		}
		if len(servers) == 0 && worldsDown.Load() && a.outbox.Empty() && a.uplink.flushed(ctx) || !link.Pause(ctx, 10*time.Millisecond) {
			return
		}
	}
}

func (a *Agent) recordsDir() string { return filepath.Join(a.config.Dir, "records") }

func (a *Agent) adoptAll(ctx context.Context) error {
	entries, err := os.ReadDir(a.recordsDir())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), ".json")
		if !ok {
			continue
		}
		s := newServer(a, record{ID: id})
		if err := disk.ReadJSON(s.recordFile(), &s.record); err != nil {
			// Only a power cut leaves such a file, and that has ended the process too.
			slog.Warn("a server's record is damaged", "server", id, "error", err)
		}
		if s.record.started() && !a.config.Offer.Runs(s.record.Launch.Game) {
			return fmt.Errorf("server %s was started by another runtime; drain the node before you change that", id)
		}
		err := a.config.Runtime.Adopt(ctx, id, s.onStatus)
		switch {
		case errors.Is(err, driver.ErrNeverStarted) && !s.record.started() && s.record.Exit == nil:
			// Control still wants it, and will send its launch again.
			s.discard()
			continue
		case errors.Is(err, driver.ErrNeverStarted):
			s.onStatus(driver.Status{Exit: &fleet.Exit{Code: -1, Error: "its files are gone from its node"}})
		case err != nil:
			return fmt.Errorf("adopt server %s: %w", id, err)
		}
		s.note(func(r *record) {
			r.anchor(time.Now())
			r.spareFromLateKill()
			if r.Connected {
				r.turnDeaf(fleet.StopOutdated)
			}
		})
		a.add(s)
	}
	if count := len(a.allServers()); count > 0 {
		slog.Info("adopted the servers of an earlier agent", "count", count)
	}
	return nil
}

func (a *Agent) add(s *server) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.servers[s.id] = s
	if s.tokenHash() != "" {
		a.byToken[s.tokenHash()] = s
	}
}

func (a *Agent) remove(s *server) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.servers, s.id)
	delete(a.byToken, s.tokenHash())
}

func (a *Agent) server(id string) *server {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.servers[id]
}

func (a *Agent) allServers() []*server {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.servers))
}

// Authenticate implements serversdk.Host.
func (a *Agent) Authenticate(token string, sdk game.SDK) (serversdk.Server, error) {
	hash := secret.Hash(token)
	a.mu.Lock()
	s := a.byToken[hash]
	a.mu.Unlock()
	if s == nil {
		return nil, fault.Unauthenticated.Errorf("this is not the token of a server on this node")
	}
	if declared := s.game().Ready.SDK; declared != sdk {
		return nil, fault.Forbidden.Errorf("this server's game declares the SDK %q, not %q", declared, sdk)
	}
	return s, nil
}

// want acts on what control wants of one server.
func (a *Agent) want(desired exchange.Desired, place place) {
	if s := a.server(desired.ID); s != nil {
		s.want(desired)
		return
	}
	// The id becomes a file name.
	if desired.Forget || words.CheckName("the server id", desired.ID) != nil {
		return
	}
	if a.cluster != nil {
		place.Host = ""
	}
	fresh := record{ID: desired.ID, Generation: desired.Generation, Place: place, WaitingSince: time.Now()}
	token := secret.New()
	if desired.Launch == nil || a.uplink.closing.Load() {
		fresh.Exit = &fleet.Exit{Code: -1, Error: "it was never started"}
	} else {
		fresh.Launch, fresh.TokenHash = *desired.Launch, secret.Hash(token)
	}
	s := newServer(a, fresh)
	a.add(s)
	a.routines.Go(func() {
		s.launch(token)
		s.supervise()
	})
}
