package worlds

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/gateway"
	"github.com/berth/berth/internal/node/probe"
)

// loopback is all that a world's game listens on.
const loopback = "127.0.0.1"

func (t *tender) launchKey() string { return t.Desired.Spec.LaunchKey(t.Desired.Game) }

func (t *tender) boot() {
	g, spec := t.Desired.Game, t.Desired.Spec
	p := &process{
		ID: "run-" + uuid.Must(uuid.NewV7()).String(), Launch: t.launchKey(), Proxy: spec.Gateway.Proxy,
		Care: game.Spec{Ports: g.Ports, Ready: g.Ready, Health: g.Health, Stop: g.Stop, Save: g.Save},
	}
	launch := driver.Launch{
		ID: p.ID, Game: g, Followed: true, WorldFiles: t.filesDir(), WorldLog: t.logDir(),
		Env: map[string]string{"BERTH_WORLD": t.Desired.Name, "BERTH_REGION": t.Place.Region, "BERTH_HOST": t.Place.Host},
		Values: map[string]string{
			game.VarBind: loopback, game.VarFleet: t.Desired.Name, game.VarHost: t.Place.Host,
			game.VarRegion: t.Place.Region, game.VarSeats: strconv.Itoa(spec.Seats), game.VarServer: t.id,
		},
	}
	for name, value := range spec.LaunchOptions(g) {
		launch.Values["option."+name] = value
	}
	t.Process, t.printed = p, t.m.Runtime.Printed(p.ID)
	watcher := t.watcher(p.ID)
	// A process that no record names would never be adopted, and the world would run twice.
	err := t.save()
	if err == nil {
		t.publish()
		err = t.m.Runtime.Start(t.m.running, launch, watcher)
	}
	if err != nil && t.m.running.Err() == nil {
		watcher(driver.Status{Exit: &fleet.Exit{Code: -1, Error: "could not start: " + err.Error()}, EndedAt: time.Now()})
	}
	t.finishBoot()
}

// watcher returns what takes in the status of the process id, and of no earlier one.
func (t *tender) watcher(id string) func(driver.Status) {
	t.locked(func() { t.runID = id })
	return func(status driver.Status) {
		t.locked(func() {
			if t.runID == id && t.seen.Exit == nil {
				status.LogMatched = status.LogMatched || t.seen.LogMatched
				t.seen = status
			}
		})
		t.bell.Ring()
	}
}

func (t *tender) runtimeStatus() (status driver.Status) {
	t.locked(func() { status = t.seen })
	return status
}

func (t *tender) exit() *fleet.Exit { return t.runtimeStatus().Exit }

// finishBoot waits until the game itself answers, or has printed its ready line and listens.
func (t *tender) finishBoot() {
	p, seen := t.Process, t.runtimeStatus()
	p.Ports, t.Status.PID = seen.Ports, seen.PID
	t.publish()
	ctx, cancel := context.WithCancel(t.m.running)
	defer cancel()
	var answered atomic.Bool
	asking := false
	keepAsking := func(ask func(context.Context) bool) {
		asking = true
		t.m.routines.Go(func() {
			for !ask(ctx) {
				if !link.Pause(ctx, probe.RetryAfterRefusal) {
					return
				}
			}
			answered.Store(true)
			t.bell.Ring()
		})
	}
	if p.Care.Ready.Probe != nil && seen.Exit == nil {
		keepAsking(p.prober())
	}
	ready := func() bool {
		if !asking && t.runtimeStatus().LogMatched {
			if t.listens(p) {
				answered.Store(true)
			} else {
				keepAsking(func(context.Context) bool { return t.listens(p) })
				t.move(world.Waking, p.notListening())
				t.publish()
			}
		}
		return answered.Load()
	}
	unwanted := func() bool {
		t.takeOffer()
		return t.Desired.Stopped || t.Desired.Departure != nil || t.m.closing.Load() || t.restoreStaged.Load() || t.launchKey() != p.Launch
	}
	t.await(p.Care.StartTimeout(), func() bool { return t.exit() != nil || ready() || unwanted() })
	cancel()
	switch {
	case t.m.running.Err() != nil:
	case t.exit() != nil:
		t.reapIfExited()
	case ready():
		if err := t.m.Runtime.CheckPorts(p.ID); err != nil {
			t.giveUp(err)
			return
		}
		p.Ready = true
		t.open()
		t.warnIfExposed(p)
	case unwanted():
		t.halt(world.Stopped, "it was stopped while it started")
	default:
		t.giveUp(fmt.Errorf("it was not ready within %s: %s", p.Care.StartTimeout(), t.awaited(p)))
	}
}

// awaited says what a game that is not ready has failed to do.
func (t *tender) awaited(p *process) string {
	switch {
	case p.Care.Ready.Log == "":
		return "it did not answer its probe as expected"
	case t.runtimeStatus().LogMatched:
		return p.notListening()
	default:
		return fmt.Sprintf("no line of its output matched %s (output that the program buffers is not seen)", words.Quote(p.Care.Ready.Log))
	}
}

// listens reports whether the gateway could reach the game's main port. It may be called from any goroutine.
func (t *tender) listens(p *process) bool {
	return slices.ContainsFunc(t.m.Runtime.Listeners(p.ID, game.MainPort(p.Care.Ports)), func(at netip.AddrPort) bool {
		return at.Addr().IsUnspecified() || at.Addr().Unmap().String() == loopback
	})
}

func (p *process) notListening() string {
	name := game.MainPort(p.Care.Ports)
	return fmt.Sprintf("it has printed its ready line, but nothing listens on %s:%d (%s), which it was given as {{bind}} and {{port.%s}}",
		loopback, p.Ports[name], p.Care.Ports[name], name)
}

func (t *tender) warnIfExposed(p *process) {
	for name := range p.Care.Ports {
		for _, at := range t.m.Runtime.Listeners(p.ID, name) {
			if !at.Addr().Unmap().IsLoopback() {
				t.Status.Warning = fmt.Sprintf("its game listens on %s, not on {{bind}} alone, so players can get past the gateway", at)
			}
		}
	}
}

// prober returns what asks the game once. That may be called from any goroutine.
func (p *process) prober() func(context.Context) bool {
	request, name := *p.Care.Ready.Probe, p.Care.Ready.Probe.PortName(p.Care.Ports)
	protocol, address, header := p.Care.Ports[name], net.JoinHostPort(loopback, strconv.Itoa(p.Ports[name])), gateway.LocalHeader(p.Proxy)
	return func(ctx context.Context) bool {
		answered, reply := probe.Ask(ctx, request, protocol, address, header)
		if !answered && len(reply) > 0 {
			link.Pause(ctx, probe.RetryAfterReply)
		}
		return answered
	}
}
