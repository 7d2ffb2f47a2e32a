package worlds

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/gateway"
	"github.com/berth/berth/internal/node/probe"
)

// loopback is all that a world's game listens on.
const loopback = "127.0.0.1"

// resume takes up what the last agent was in the middle of. It never freezes a game: if the record is behind, somebody may be playing.
func (t *tender) resume() {
	p, state := t.Process, t.Status.State
	switch {
	case t.Desired.Stopped && p == nil || state == world.Failed:
		t.gate = gateway.Shut
	case state == world.Asleep || state == world.Stopped:
		t.gate = gateway.Asleep
	case p != nil && p.Ready && p.Then == "" && t.exit() == nil:
		// Its players must not wait for the steps below.
		_ = t.m.Runtime.Thaw(p.ID) // the exit of a dying one follows
		t.gate = gateway.Open
	default:
		t.gate = gateway.Waking
	}
	if len(t.Desired.Spec.Ports) > 0 {
		_ = t.route() // the first step tries again, and says why
	}
	t.roster.CatchUp()
	switch {
	case p == nil && state.Runs():
		t.moveAt(world.Stopped, "its agent was restarted", later(t.m.lastPulse, t.Status.Since))
	case p == nil || t.exit() != nil:
	case p.Then != "":
		t.halt(p.Then, t.Status.Reason)
	case !p.Ready:
		t.finishBoot()
	case state.Runs():
		t.Status.Frozen = false
		t.move(world.Awake, "")
	case t.Status.MemoryAwake == 0:
		t.reclaim()
	}
}

// wakeInTurn wakes a world that no player waits for. After a reboot, all of them at once would starve each other.
func (t *tender) wakeInTurn() time.Duration {
	if !t.demanded.Load() && t.Process == nil {
		select {
		case t.m.boots <- struct{}{}:
			defer func() { <-t.m.boots }()
		default:
			t.setGate(gateway.Asleep)
			return 200 * time.Millisecond
		}
	}
	t.wake(true)
	return 0
}

// wake thaws or boots the game, and lets the players through. roused says that no connection is the cause.
func (t *tender) wake(roused bool) {
	if roused {
		t.RousedAt = time.Now()
	}
	t.Status.Generation, t.Starts, t.Status.LastLines = t.Desired.Generation, t.Desired.Starts, nil
	// The players come before the record. If the next agent finds it behind, their next packet wakes the world again.
	if t.Process != nil && t.thaw() == nil {
		t.setGate(gateway.Open)
		t.move(world.Waking, "")
		t.open()
		return
	}
	if t.Process != nil {
		if !t.kill() {
			return
		}
		t.release()
	}
	t.move(world.Waking, "")
	t.setGate(gateway.Waking)
	t.boot()
}

func (t *tender) thaw() error {
	t.stopReclaim()
	t.Status.Frozen, t.Status.MemoryAwake, t.Status.MemoryAsleep = false, 0, 0
	return t.m.Runtime.Thaw(t.Process.ID)
}

func (t *tender) open() {
	t.setGate(gateway.Open)
	t.AwakeSince = time.Now()
	t.watch = watch{savedAt: t.AwakeSince, probedAt: t.AwakeSince}
	t.move(world.Awake, "")
}

// launchKey covers all that a running process cannot take up.
func (t *tender) launchKey() string {
	g := t.Desired.Game
	g.Players, g.Queries = gamelog.Template{}, game.NoDialect
	encoded, _ := json.Marshal([]any{g, t.Desired.Spec.LaunchOptions(g), t.Desired.Spec.Seats}) // it came as JSON
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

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

// finishBoot waits until the game itself answers, or has printed its ready line.
func (t *tender) finishBoot() {
	p, seen := t.Process, t.runtimeStatus()
	p.Ports, t.Status.PID = seen.Ports, seen.PID
	t.publish()
	ctx, cancel := context.WithCancel(t.m.running)
	defer cancel()
	var answered atomic.Bool
	if p.Care.Ready.Probe != nil && seen.Exit == nil {
		ask := p.prober()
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
	ready := func() bool { return answered.Load() || t.runtimeStatus().LogMatched }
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
	case unwanted():
		t.halt(world.Stopped, "it was stopped while it started")
	case p.Care.Ready.Log != "":
		t.giveUp(fmt.Errorf("it was not ready within %s: no line of its output matched %s", p.Care.StartTimeout(), words.Quote(p.Care.Ready.Log)))
	default:
		t.giveUp(errors.New("it was not ready within " + p.Care.StartTimeout().String() + ": it did not answer its probe as expected"))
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
