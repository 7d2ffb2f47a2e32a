package worlds

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/gateway"
)

const (
	// stableAfter is how long a game has to run for its crash to count as a first one.
	stableAfter = time.Minute
	// heldThrough is the longest back-off that players are held for. In a longer one they are turned away.
	heldThrough = 4 * time.Second
)

// halt stops the game in its own way, without saving, and leaves the world in the state then. New players are held meanwhile.
func (t *tender) halt(then world.State, reason string) {
	p := t.Process
	if p == nil {
		t.move(then, reason)
		return
	}
	if p.Then = then; t.gate == gateway.Open {
		t.setGate(gateway.Waking)
	}
	if then == world.Failed {
		t.move(then, reason)
	} else {
		t.move(world.Sleeping, reason)
	}
	_ = t.save() // run tries again
	t.publish()
	// A frozen game acts on nothing that it is told.
	if t.thaw() == nil && !t.m.hurried.Load() {
		_ = driver.AskToStop(t.m.running, t.m.Runtime, p.ID, p.Care.Stop, p.Ready) // it is killed next
		t.await(p.Care.StopTimeout(), func() bool { return t.exit() != nil || t.m.hurried.Load() })
		if t.exit() == nil && t.m.running.Err() == nil && !t.m.hurried.Load() {
			killed := fmt.Sprintf("it did not exit within its stop.timeout of %s, and was killed", p.Care.StopTimeout())
			slog.Warn("a world's game may have lost what it saves as it exits", "world", t.Desired.Name, "cause", killed)
			t.Status.Reason = strings.TrimPrefix(t.Status.Reason+"; "+killed, "; ")
		}
	}
	if t.kill() {
		t.reapIfExited()
	}
}

// kill reports whether the process has ended. Only the agent's own end keeps it from that.
func (t *tender) kill() bool {
	for t.exit() == nil && t.m.running.Err() == nil {
		_ = t.m.Runtime.Signal(t.m.running, t.Process.ID, game.Kill) // it is sent again
		t.await(time.Second, func() bool { return t.exit() != nil })
	}
	return t.exit() != nil
}

// release forgets a process that has exited, ends its players' stays, and returns when it ended.
func (t *tender) release() time.Time {
	t.stopReclaim()
	p, seen := t.Process, t.runtimeStatus()
	t.roster.CatchUp()
	at := cmp.Or(seen.EndedAt, moment.Later(moment.Later(t.m.lastPulse, t.Status.Since), t.roster.LastActivity))
	t.roster.End(at, "the server ended")
	t.Process, t.printed, t.Status.Warning = nil, nil, ""
	t.Status.PID, t.Status.Frozen, t.Status.MemoryAwake, t.Status.MemoryAsleep = 0, false, 0, 0
	_ = t.save() // run tries again
	t.locked(func() { t.runID, t.seen = "", driver.Status{} })
	t.m.Runtime.Release(t.m.running, p.ID)
	return at
}

// reapIfExited takes in the end of the world's process, whether or not it was asked for.
func (t *tender) reapIfExited() {
	p, seen := t.Process, t.runtimeStatus()
	if p == nil || seen.Exit == nil {
		return
	}
	at := t.release()
	switch state := t.Status.State; {
	case p.Then != "":
		if p.Then == world.Failed {
			t.Status.LastLines = seen.Exit.LastLines
		}
		t.moveAt(p.Then, t.Status.Reason, at)
	case state == world.Asleep:
		t.move(world.Asleep, "its frozen process is gone ("+seen.Exit.String()+"), so the next player boots it")
	case seen.EndedAt.IsZero():
		t.moveAt(world.Stopped, "its machine was restarted", at)
	default:
		t.crashed(p, *seen.Exit, at)
	}
}

func (t *tender) crashed(p *process, exit fleet.Exit, at time.Time) {
	if p.Ready && at.Sub(t.AwakeSince) >= stableAfter {
		t.Failures = 0
	}
	what := "it crashed"
	if !p.Ready {
		what = "it failed to wake"
	}
	if what += ": " + exit.String(); len(exit.LastLines) > 0 {
		what += fmt.Sprintf(` (see "berth logs %s")`, t.Desired.Name)
	}
	t.Status.LastLines = exit.LastLines
	t.moveAt(world.Failed, t.backOff(what), at)
	if p.Ready && world.RestartDelay(t.Failures) <= heldThrough {
		t.setGate(gateway.Waking)
	} else {
		t.setGate(gateway.Shut)
	}
}

// backOff counts a failure, and returns its reason together with what follows.
func (t *tender) backOff(reason string) string {
	t.Failures++
	t.RetryAt = time.Now().Add(world.RestartDelay(t.Failures))
	return fmt.Sprintf("%s; it is started again after %s", reason, world.RestartDelay(t.Failures))
}

// giveUp closes the held connections, and stops a game that runs but is of no use.
func (t *tender) giveUp(cause error) {
	t.Process.Then = world.Failed
	t.move(world.Failed, t.backOff(cause.Error()))
	t.setGate(gateway.Shut)
	t.halt(world.Failed, t.Status.Reason)
}

// notify tells the players of an awake game that it is about to stop.
func (t *tender) notify(cause fleet.StopCause) {
	if t.Status.State == world.Awake && t.Process.Care.Stop.Notice != "" {
		notice := game.Fill(t.Process.Care.Stop.Notice, map[string]string{game.VarStopReason: string(cause), game.VarStopSeconds: "0"})
		_ = t.m.Runtime.Console(t.m.running, t.Process.ID, notice) // it is only a courtesy
	}
}

// stepStopped stops a world on request. A game that cannot save goes on running, unless the stop is forced.
func (t *tender) stepStopped() time.Duration {
	if t.Status.State == world.Awake {
		if wait := time.Until(t.watch.saveRetryAt); wait > 0 && !t.Desired.Forced && t.Status.Generation == t.Desired.Generation {
			return wait
		}
		if err := t.saveGame(); err != nil && !t.Desired.Forced {
			t.Status.Generation = t.Desired.Generation
			return t.stayAwake(err)
		}
		t.notify(fleet.StopRequested)
	}
	if t.Process != nil || t.Status.State != world.Stopped || t.Status.Generation != t.Desired.Generation {
		t.halt(world.Stopped, "an operator stopped it")
	}
	t.setGate(gateway.Shut)
	t.Status.Generation = t.Desired.Generation
	return forever
}

// vacate stops the game for a cause that cannot wait, so a failed save does not hold it up.
func (t *tender) vacate(then world.State, cause fleet.StopCause, reason string) {
	t.notify(cause)
	if t.Status.State == world.Awake {
		if err := t.saveGame(); err != nil {
			slog.Error("a world is being stopped, and loses what happened since its last save", "world", t.Desired.Name, "cause", err)
			reason += ", although " + err.Error()
		}
	}
	t.halt(then, reason)
}

// shutDown leaves an awake world as stopped and not held so, which the next agent boots.
func (t *tender) shutDown() time.Duration {
	if t.closed.Load() {
		return forever
	}
	t.backup.cancel()
	t.restore.cancel()
	if state := t.Status.State; state.Runs() {
		t.vacate(world.Stopped, fleet.StopShutdown, "Berth was shut down")
	} else if t.Process != nil {
		t.halt(state, t.Status.Reason)
	}
	ctx, cancel := t.gatewayContext()
	defer cancel()
	_ = t.m.gateway.Release(ctx, t.id) // then it holds the ports until the next start
	t.publish()
	t.closed.Store(true)
	return forever
}
