package worlds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"reflect"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/gateway"
	"github.com/berth/berth/internal/node/logfile"
	"github.com/berth/berth/internal/node/roster"
)

const (
	forever = time.Duration(math.MaxInt64)
	// retryPause is the time before something is tried again that the disk or the gateway refused.
	retryPause = 2 * time.Second
)

// tender looks after one world, on one goroutine. Others reach it only through the fields from bell on.
type tender struct {
	m  *Manager
	id string
	wish
	record
	// stored is the wish that is on disk.
	stored  wish
	unsaved bool
	roster  *roster.Roster
	// printed rings when the process has printed something.
	printed <-chan struct{}
	// gate is what the gateway should do, and toldGate what it was last told.
	gate     gateway.GateState
	toldGate gateway.Gate
	// routed says that the gateway has the route of the present wish. routeProblem says why not.
	routed       bool
	routeProblem string
	watch        watch
	// stopReclaim, backup and restore are the work that runs beside the loop.
	stopReclaim     context.CancelFunc
	backup, restore job
	left            bool

	bell link.Bell
	// demanded says that a player waits, and restoreStaged that a restore does.
	demanded, restoreStaged, closed atomic.Bool

	mu      sync.Mutex
	offered *wish
	// runID is the process that seen is about.
	runID   string
	seen    driver.Status
	errands []func()
	public  world.Status
}

func newTender(m *Manager, id string) *tender {
	t := &tender{m: m, id: id, bell: link.NewBell(), stopReclaim: func() {}}
	t.Status.State = world.Stopped
	t.openRoster()
	return t
}

func (t *tender) openRoster() {
	t.roster = roster.Open(roster.Config{
		Host: t.id, File: t.path("roster.json"), Outbox: t.m.Outbox, Link: t.link,
		Read: func(offset int64) (link.LogChunk, error) { return logfile.Read(t.logDir(), offset) },
	})
}

func (t *tender) locked(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
}

func (t *tender) offer(w wish) {
	t.locked(func() { t.offered = &w })
	t.bell.Ring()
}

func (t *tender) hasOffer() (has bool) {
	t.locked(func() { has = t.offered != nil })
	return has
}

func (t *tender) published() (status world.Status) {
	t.locked(func() { status = t.public })
	return status
}

// post has errand run on the world's own goroutine, between two steps.
func (t *tender) post(errand func()) {
	t.locked(func() { t.errands = append(t.errands, errand) })
	t.bell.Ring()
}

// do is post that waits for the result. If ctx ends before the errand's turn it is dropped; one that has begun is waited for.
func (t *tender) do(ctx context.Context, errand func() error) error {
	var taken atomic.Bool
	result := make(chan error, 1)
	defer context.AfterFunc(ctx, func() {
		if !taken.Swap(true) {
			result <- ctx.Err()
		}
	})()
	t.post(func() {
		if !taken.Swap(true) {
			err := errors.New("the agent failed on this; its log has the cause")
			defer func() { result <- err }()
			err = errand()
		}
	})
	return <-result
}

func (t *tender) run() {
	t.takeOffer()
	t.attempt(func() time.Duration { t.resume(); return 0 })
	for t.m.running.Err() == nil {
		wait := t.attempt(t.step)
		if t.left {
			return
		}
		if t.publish(); t.unsaved && t.save() != nil {
			wait = min(wait, retryPause)
		}
		t.pause(wait)
	}
}

// attempt runs one step. A panic is a bug, but one that must not take the node's other worlds down.
func (t *tender) attempt(step func() time.Duration) (wait time.Duration) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a world's step panicked", "world", t.Desired.Name, "cause", cause, "stack", string(debug.Stack()))
			wait = retryPause
		}
	}()
	return step()
}

// pause waits until something may have changed, for limit at most, and follows the log meanwhile.
func (t *tender) pause(limit time.Duration) {
	if limit <= 0 {
		return
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	printed, rested := t.printed, (<-chan time.Time)(nil)
	if early := roster.ReadingPause - time.Since(t.watch.readAt); early > 0 {
		printed, rested = nil, time.After(early)
	}
	select {
	case <-printed:
		t.watch.readAt = time.Now()
		t.roster.CatchUp()
	case <-rested:
	case <-t.bell:
	case <-timer.C:
	case <-t.m.running.Done():
	}
}

// await pauses until done is true, limit has passed or the agent ends.
func (t *tender) await(limit time.Duration, done func() bool) {
	for began := time.Now(); !done() && t.m.running.Err() == nil && time.Since(began) < limit; {
		t.pause(limit - time.Since(began))
	}
	// Whatever rang meanwhile is still to be looked at.
	t.bell.Ring()
}

// takeOffer makes control's latest wish the present one.
func (t *tender) takeOffer() {
	var offered *wish
	t.locked(func() { offered, t.offered = t.offered, nil })
	switch {
	case offered == nil:
	case offered.Desired.Departure != nil:
		t.Desired.ID, t.Desired.Generation, t.Desired.Departure = t.id, offered.Desired.Generation, offered.Desired.Departure
	default:
		before := t.wish
		t.Desired, t.Place = offered.Desired, offered.Place
		if t.adopt(); !reflect.DeepEqual(before.Desired.Spec, t.Desired.Spec) || !reflect.DeepEqual(before.Desired.Game, t.Desired.Game) {
			t.Failures, t.RetryAt, t.watch.idleCheckAt = 0, time.Time{}, time.Time{}
		}
	}
}

// adopt passes a new wish on to those that follow it.
func (t *tender) adopt() {
	t.routed = false
	t.roster.Use(t.Desired.Game.Players, t.Desired.SuppressAddresses)
	var ports []int
	for _, port := range t.Desired.Spec.Ports {
		ports = append(ports, port.Number)
	}
	t.m.Runtime.Reserve(t.id, ports)
}

// step does what is due, and returns how long nothing else will be.
func (t *tender) step() time.Duration {
	t.takeOffer()
	t.reapIfExited()
	switch {
	case t.Desired.Departure != nil:
		return t.depart()
	case t.m.closing.Load():
		return t.shutDown()
	}
	// A waiting player comes before all housekeeping.
	if t.routed && t.Status.State == world.Asleep && !t.Desired.Stopped && t.demanded.Load() {
		t.wake(false)
	}
	again, err := forever, t.prepare()
	if err != nil {
		again = retryPause
	}
	t.stepBackup()
	t.stepRestore()
	var errands []func()
	t.locked(func() { errands, t.errands = t.errands, nil })
	for _, errand := range errands {
		t.attempt(func() time.Duration { errand(); return 0 })
	}
	if err != nil && t.Process == nil && !t.Desired.Stopped {
		t.Status.Generation = t.Desired.Generation
		t.move(world.Failed, err.Error())
		t.setGate(gateway.Shut)
		return again
	}
	return min(again, t.stepState())
}

// prepare makes sure that the world has its directory, its stored wish and its ports.
func (t *tender) prepare() error {
	if t.Status.Directory == "" || t.Process == nil {
		if _, err := os.Stat(t.filesDir()); err == nil {
			t.Status.Directory = t.filesDir()
		} else if t.Status.Directory = ""; !t.Desired.HasFiles && !t.stored.Desired.HasFiles {
			if err := cmp.Or(os.MkdirAll(t.path(""), 0o711), os.Mkdir(t.filesDir(), 0o700)); err != nil {
				return err
			}
			t.Status.Directory = t.filesDir()
		}
	}
	// The ports come even if the disk is full.
	if !t.routed {
		return cmp.Or(t.route(), t.storeWish())
	}
	return t.storeWish()
}

func (t *tender) stepState() time.Duration {
	started := t.Desired.Starts != t.Starts
	if started {
		t.Failures, t.RetryAt = 0, time.Time{}
	}
	switch state := t.Status.State; {
	case t.Desired.Stopped:
		return t.stepStopped()
	case t.Status.Directory == "":
		return t.awaitFiles()
	case state == world.Awake:
		if t.Status.Generation = t.Desired.Generation; started {
			t.Starts, t.RousedAt, t.unsaved = t.Desired.Starts, time.Now(), true
			t.move(world.Awake, "")
		}
		return t.stepAwake()
	case state == world.Asleep && !started && t.Desired.Spec.Sleep.Mode != world.Never:
		t.Status.Generation = t.Desired.Generation
		return t.stepAsleep()
	case state == world.Failed && time.Now().Before(t.RetryAt):
		t.Status.Generation = t.Desired.Generation
		return time.Until(t.RetryAt)
	default:
		return t.wakeInTurn()
	}
}

func (t *tender) awaitFiles() time.Duration {
	if t.Status.Generation = t.Desired.Generation; t.Desired.Restore != nil && t.Desired.Restore.ID != t.Restored.ID {
		t.move(world.Stopped, "its files are being restored")
	} else {
		t.move(world.Failed, "its node does not have its files; restore a backup")
	}
	t.setGate(gateway.Shut)
	return forever
}

// move follows the lifecycle and saves the record. It also begins and ends the spans of awake time.
func (t *tender) move(to world.State, reason string) { t.moveAt(to, reason, time.Now()) }

func (t *tender) moveAt(to world.State, reason string, at time.Time) {
	from := t.Status.State
	if from == to && t.Status.Reason == reason {
		return
	}
	if from != to {
		if !world.Lifecycle.Allows(from, to) {
			panic(fmt.Sprintf("%s cannot go from %s to %s", t.id, from, to))
		}
		t.Status.Since = at
	}
	t.Status.State, t.Status.Reason = to, reason
	switch span := t.Span; {
	case to == world.Waking && span.ID == "":
		span = presence.Period{ID: "span-" + uuid.Must(uuid.NewV7()).String(), Start: at}
		t.m.Outbox.Put(presence.Note{Host: t.id, Span: &span})
		t.Span = span
	case !to.Runs() && span.ID != "":
		span.End, t.Span = moment.Later(at, span.Start), presence.Period{}
		t.m.Outbox.Put(presence.Note{Host: t.id, Span: &span})
	}
	if to == world.Failed {
		slog.Warn("a world has failed", "world", t.Desired.Name, "reason", reason)
	}
	_ = t.save() // run tries again
}

// publish tells control, if there is news.
func (t *tender) publish() {
	status, changed := t.Status, false
	status.Restored, status.Skipped = t.Restored, t.roster.Skipped()
	if t.routeProblem != "" && status.State != world.Failed {
		status.Reason = t.routeProblem
	}
	t.locked(func() {
		// Counts that only rise wait for other news, so that a noisy log causes no commits.
		skipped := status.Skipped
		status.Skipped = t.public.Skipped
		if changed = !reflect.DeepEqual(status, t.public) || len(skipped) != len(t.public.Skipped); changed {
			t.public, t.public.Skipped = status, skipped
		}
	})
	if changed {
		t.m.Report(t.id)
	}
}
