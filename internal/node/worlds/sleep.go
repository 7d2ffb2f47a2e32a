package worlds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/node/gateway"
	"github.com/berth/berth/internal/node/logfile"
)

const (
	saveRetryPause = 10 * time.Second
	// probesPerTimeout is how many probes in a row a game has to miss. They are counted, so that a pause of the agent is not held against it.
	probesPerTimeout = 4
)

// watch is the timing of an awake world. None of it outlasts the agent.
type watch struct {
	idleCheckAt, savedAt, saveRetryAt, probedAt, readAt time.Time
	missedProbes                                        int
}

func (t *tender) stepAwake() time.Duration {
	wait, care := forever, t.Process.Care
	if interval := care.HealthTimeout() / probesPerTimeout; interval > 0 && care.Ready.Probe != nil {
		if time.Since(t.watch.probedAt) >= interval && !t.checkHealth() {
			return 0
		}
		wait = interval - time.Since(t.watch.probedAt)
	}
	if every := care.Save.Every.Or(0); every > 0 {
		if time.Since(t.watch.savedAt) >= every {
			if err := t.saveGame(); err != nil && t.exit() == nil {
				t.move(world.Awake, err.Error())
			}
			return 0
		}
		wait = min(wait, every-time.Since(t.watch.savedAt))
	}
	if t.Desired.Spec.Sleep.Mode == world.Never {
		return wait
	}
	if early := time.Until(moment.Later(t.watch.idleCheckAt, t.watch.saveRetryAt)); early > 0 {
		return min(wait, early)
	}
	// In doubt the world stays awake.
	t.watch.idleCheckAt = time.Now().Add(time.Second)
	occupancy, at, err := t.occupancy()
	if due := t.Desired.Spec.Sleep.Due(occupancy, at); err == nil && due.After(at) {
		t.watch.idleCheckAt = time.Now().Add(due.Sub(at))
	} else if err == nil {
		_ = t.fallAsleep(at) // the status says why not
	}
	return 0
}

// checkHealth reports whether the game may go on.
func (t *tender) checkHealth() bool {
	if t.watch.missedProbes++; t.Process.prober()(t.m.running) {
		t.watch.missedProbes = 0
	}
	if t.watch.probedAt = time.Now(); t.watch.missedProbes < probesPerTimeout || t.m.running.Err() != nil {
		return true
	}
	t.giveUp(fmt.Errorf("it gave no sign of health for %s", t.Process.Care.HealthTimeout()))
	return false
}

// occupancy returns who is on, and the gateway's time when that was so.
func (t *tender) occupancy() (world.Occupancy, time.Time, error) {
	t.roster.CatchUp()
	survey, err := t.survey()
	t.anchor(time.Now())
	return world.Occupancy{
		AwakeSince: t.AwakeSince, LastActivity: moment.Later(moment.Later(survey.LastTraffic, t.roster.LastActivity), t.RousedAt),
		LiveUntil: survey.LiveUntil, Players: t.roster.Confirmed(survey.Flows),
	}, survey.At, err
}

var errPlayerCame = fault.InUse.Errorf("a player came as it was falling asleep")

// fallAsleep saves with the gate still open, so that a player who comes meanwhile waits for nothing. Then
// the gateway closes the gate, in one step with checking that nobody has played after emptyAt.
func (t *tender) fallAsleep(emptyAt time.Time) error {
	// A world that keeps failing to save should not flicker between two states.
	if t.watch.saveRetryAt.IsZero() {
		t.move(world.Sleeping, "")
		t.publish()
	}
	if err := t.saveGame(); err != nil {
		t.stayAwake(err)
		return fault.WorldNotReady.Errorf("%v", err)
	}
	t.move(world.Sleeping, "")
	ctx, cancel := t.gatewayContext()
	defer cancel()
	_ = t.m.gateway.Refresh(ctx, t.id) // an older reply has to do
	t.demanded.Store(false)
	if hushed, err := t.m.gateway.Hush(ctx, t.id, emptyAt); err != nil || !hushed {
		// After an error the gate may be either way.
		t.routed = t.routed && err == nil
		t.move(world.Awake, "")
		return cmp.Or(err, errPlayerCame)
	}
	t.gate, t.toldGate.State, t.Failures = gateway.Asleep, gateway.Asleep, 0
	if t.Desired.Spec.Sleep.Mode == world.Stop || t.Process.Launch != t.launchKey() {
		t.halt(world.Asleep, "")
		return nil
	}
	if err := t.m.Runtime.Freeze(t.Process.ID); err != nil {
		_ = t.thaw() // the exit of a dying one follows
		t.setGate(gateway.Open)
		t.stayAwake(fmt.Errorf("it could not be frozen: %w", err))
		return err
	}
	t.roster.End(time.Now(), "the world fell asleep")
	t.Status.Frozen = true
	t.move(world.Asleep, "")
	t.reclaim()
	return nil
}

// stayAwake says why a world did not sleep or stop, and returns the time until it tries again.
func (t *tender) stayAwake(cause error) time.Duration {
	t.watch.saveRetryAt = time.Now().Add(saveRetryPause)
	t.move(world.Awake, "it stays awake because "+cause.Error())
	return saveRetryPause
}

// reclaim gives the memory back beside the loop, so that a wake does not have to wait for it.
func (t *tender) reclaim() {
	ctx, cancel := context.WithCancel(t.m.running)
	t.stopReclaim = cancel
	id, name := t.Process.ID, t.Desired.Name
	t.m.routines.Go(func() {
		before, after, err := t.m.Runtime.Reclaim(ctx, id)
		if err != nil && ctx.Err() == nil {
			slog.Warn("a frozen world's memory could not be given back", "world", name, "error", err)
		}
		t.post(func() {
			if ctx.Err() == nil {
				t.Status.MemoryAwake, t.Status.MemoryAsleep = before, after
				_ = t.save() // run tries again
			}
		})
	})
}

func (t *tender) stepAsleep() time.Duration {
	if t.setGate(gateway.Asleep); t.demanded.Load() {
		t.wake(false)
		return 0
	}
	if t.Process == nil {
		return forever
	}
	sleep := t.Desired.Spec.Sleep
	left := sleep.StopAfter.Or(forever) - max(0, time.Since(t.Status.Since))
	if left > 0 && sleep.Mode == world.Freeze && t.Process.Launch == t.launchKey() {
		return left
	}
	// It saved before it was frozen.
	t.halt(world.Asleep, "")
	return 0
}

// saveGame tells the game to save, if it can be told to, and waits for its confirmation.
func (t *tender) saveGame() error {
	save := t.Process.Care.Save
	defer func() { t.watch.savedAt = time.Now() }()
	if len(save.Console) == 0 || t.m.hurried.Load() {
		return nil
	}
	offset, err := logfile.End(t.logDir())
	for _, line := range save.Console {
		if err == nil {
			err = t.m.Runtime.Console(t.m.running, t.Process.ID, line)
		}
	}
	// The patterns were validated when they were applied.
	done, failed, confirmed := regexp.MustCompile(save.Done), regexp.MustCompile(save.Failed), false
	timeout := save.Timeout.Or(time.Minute)
	t.await(timeout, func() bool {
		for chunk, _ := logfile.Read(t.logDir(), offset); len(chunk.Lines) > 0 && err == nil && !confirmed; chunk, _ = logfile.Read(t.logDir(), offset) {
			offset = chunk.Next
			for _, line := range chunk.Lines {
				if confirmed = confirmed || done.MatchString(line.Text); save.Failed != "" && failed.MatchString(line.Text) {
					err = fmt.Errorf("the game said %s", words.Quote(line.Text))
				}
			}
		}
		return confirmed || err != nil || t.exit() != nil || t.m.hurried.Load()
	})
	switch {
	case err != nil:
		return fmt.Errorf("its save failed: %w", err)
	case !confirmed && t.exit() != nil:
		return errors.New("its save failed: the game ended")
	case !confirmed:
		return fmt.Errorf("its save failed: no line matched %s within %s", words.Quote(save.Done), timeout)
	}
	if t.watch.saveRetryAt = (time.Time{}); t.Status.State == world.Awake {
		t.move(world.Awake, "")
	}
	return nil
}
