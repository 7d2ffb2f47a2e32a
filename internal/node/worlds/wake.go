package worlds

import (
	"errors"
	"time"

	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/gateway"
)

// resume takes up what the last agent was in the middle of. It never freezes a game: if the record is behind, somebody may be playing.
func (t *tender) resume() {
	if p := t.Process; t.Status.State == world.Asleep && p != nil && p.Then == "" && t.m.Runtime.Running(p.ID) {
		// Its wake was not written down. It may have been played on since it last saved.
		t.Status.MemoryAwake, t.Status.MemoryAsleep, t.AwakeSince = 0, 0, time.Now()
		t.move(world.Waking, "")
	}
	p, state := t.Process, t.Status.State
	switch {
	case t.Desired.Stopped && p == nil || state == world.Failed:
		t.gate = gateway.Shut
	case state == world.Asleep || state == world.Stopped:
		t.gate = gateway.Asleep
	case p != nil && p.Ready && p.Then == "" && t.exit() == nil:
		// Its players must not wait for the steps below.
		if t.gate = gateway.Open; errors.Is(t.m.Runtime.Thaw(p.ID), driver.ErrDying) {
			t.gate = gateway.Waking // its exit follows, and then a boot
		}
	default:
		t.gate = gateway.Waking
	}
	if len(t.Desired.Spec.Ports) > 0 {
		_ = t.route() // the first step tries again, and says why
	}
	t.roster.CatchUp()
	switch {
	case p == nil && state.Runs():
		t.moveAt(world.Stopped, "its agent was restarted", moment.Later(t.m.lastPulse, t.Status.Since))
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
	// The players come before the record. If that is behind, the next agent finds the game thawed.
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
