package agent

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/node/driver"
)

// reconnectTime is how long an SDK may need to report its health again after the agent was away.
// GameLift's waits up to 32 seconds to dial, 5 more to send, and 70 between heartbeats. Its older versions need less.
var reconnectTime = map[game.SDK]time.Duration{
	game.GameLift: 2 * time.Minute, game.GameLift3: 2 * time.Minute, game.GameLift4: 2 * time.Minute, game.Berth: 5 * time.Second,
}

// supervisor is the part of a server's life that depends on time. Only its own goroutine touches it.
type supervisor struct {
	*server
	ctx context.Context
	// noticed is the stop that the players have been told of.
	noticed *fleet.Stop
}

// supervise follows a started server until control has recorded its end, or the agent ends.
func (s *server) supervise() {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancel(s.agent.running)
	defer cancel()
	if r := s.snapshot(); r.Exit == nil && r.Launch.Game.Ready.Probe != nil {
		helpers.Go(func() { s.probe(ctx) })
	}
	if r := s.snapshot(); r.started() && !r.Launch.Game.Players.Empty() {
		helpers.Go(func() { s.followLog(ctx) })
	}
	v, due := supervisor{server: s, ctx: ctx}, time.NewTimer(forever)
	for ctx.Err() == nil {
		s.mu.Lock()
		if s.unsaved {
			s.saveLocked()
		}
		r, logMatched, healthyAt, forgotten, unsaved := s.record, s.status.LogMatched, s.healthyAt, s.forgotten, s.unsaved
		s.mu.Unlock()
		if forgotten {
			cancel()
			helpers.Wait()
			s.discard()
			return
		}
		if cluster := s.agent.cluster; cluster != nil {
			cluster.Protect(s.id, r.inSession())
		}
		wait := v.step(r, logMatched, healthyAt)
		if unsaved {
			wait = min(wait, time.Second)
		}
		due.Reset(wait)
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-due.C:
		}
	}
}

const forever = time.Duration(math.MaxInt64)

// disownedLimit ends a session that control has lost track of, and whose time limit nobody enforces.
const disownedLimit = 12 * time.Hour

// step does what is due, and returns how long nothing else will be.
func (v *supervisor) step(r record, logMatched bool, healthyAt time.Time) time.Duration {
	switch {
	case r.Exit != nil:
		v.agent.fixed.release(r.sdk(), v.id)
		return forever
	case r.windingDown():
		return v.stepStopping(r)
	case r.Deaf != "" && !r.hasPlayers() && !r.tidyingUp():
		v.stopFor(r.Deaf, "its SDK cannot be relied on to hear of a session since it lost its connection to the agent", forever)
		return 0
	case r.Stop != nil:
		return min(v.stepStopping(r), v.stepRunning(r, logMatched, healthyAt))
	case r.DisownedAt.IsZero():
		return v.stepRunning(r, logMatched, healthyAt)
	case r.hasPlayers() && time.Since(r.DisownedAt) < disownedLimit:
		return min(disownedLimit-time.Since(r.DisownedAt), v.stepRunning(r, logMatched, healthyAt))
	default:
		v.stopFor(fleet.StopScaleDown, "control does not know it", forever)
		return 0
	}
}

// stepRunning enforces the deadline to get ready, and then the one for health. Both start afresh after the agent was away.
func (v *supervisor) stepRunning(r record, logMatched bool, healthyAt time.Time) time.Duration {
	spec := r.Launch.Game
	left := func(from time.Time, timeout time.Duration) time.Duration {
		if awake, _ := v.agent.vigil.awakeSince(); from.Before(awake) {
			return timeout + reconnectTime[r.sdk()] - time.Since(awake)
		}
		return timeout - time.Since(from)
	}
	switch {
	case !r.WaitingSince.IsZero() && logMatched:
		v.becomeReady()
		return 0
	case !r.WaitingSince.IsZero():
		return v.failAfter(left(r.WaitingSince, spec.StartTimeout()), fleet.StopNotReady, fmt.Sprintf("it was not ready within %s: %s", spec.StartTimeout(), v.awaited(r)))
	case spec.HealthTimeout() > 0:
		return v.failAfter(left(healthyAt, spec.HealthTimeout()), fleet.StopUnhealthy, fmt.Sprintf("it gave no sign of health for %s", spec.HealthTimeout()))
	default:
		return forever
	}
}

// awaited says what a server that is not ready has failed to do.
func (v *supervisor) awaited(r record) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch ready := r.Launch.Game.Ready; {
	case v.status.Pod != nil && v.status.Pod.Waiting != "":
		return v.status.Pod.Waiting
	case ready.Log != "":
		return fmt.Sprintf("no line of its output matched %s (output that the program buffers is not seen)", words.Quote(ready.Log))
	case ready.Probe != nil && len(v.probeReply) > 0:
		return "its probe got the reply " + words.Quote(string(v.probeReply[:min(len(v.probeReply), 40)]))
	case ready.Probe != nil:
		return "its probe got no reply"
	case len(v.attachments) == 0:
		return fmt.Sprintf("no %s SDK is connected", ready.SDK)
	default:
		return "its SDK is connected, but has not said that it is ready"
	}
}

func (v *supervisor) failAfter(left time.Duration, cause fleet.StopCause, message string) time.Duration {
	if left <= 0 {
		v.change(func(r *record) { r.fail(cause, message) })
	}
	return left
}

// becomeReady is for a game without an SDK that has shown its ready line or answered its probe.
func (s *server) becomeReady() {
	err := s.agent.config.Runtime.CheckPorts(s.id)
	s.change(func(r *record) {
		if err != nil {
			r.fail(fleet.StopNotReady, err.Error())
			return
		}
		r.WaitingSince, s.healthyAt = time.Time{}, time.Now()
	})
}

// stepStopping tells the game, uses its own way to stop once its time to stop begins, and kills it when that is over.
func (v *supervisor) stepStopping(r record) time.Duration {
	spec, runtime, left := r.Launch.Game, v.agent.config.Runtime, time.Until(r.Stop.At)
	if left <= 0 {
		v.warn(runtime.Signal(v.ctx, v.id, game.Kill))
		return time.Second
	}
	if spec.Stop.Notice != "" && r.hasPlayers() && v.noticed != r.Stop {
		v.noticed = r.Stop
		v.warn(runtime.Console(v.ctx, v.id, game.Fill(spec.Stop.Notice, map[string]string{
			game.VarStopReason: string(r.Stop.Cause), game.VarStopSeconds: strconv.Itoa(int(max(0, left-spec.StopTimeout()).Round(time.Second).Seconds())),
		})))
	}
	if early := left - spec.StopTimeout(); early > 0 {
		return early
	}
	if !r.Asked && !r.Leaving && !v.sdkWillStopIt(r) {
		v.ask(r)
	}
	return left
}

// sdkWillStopIt reports whether telling the SDK is all that is needed. With players on, it is worth waiting for one that is not connected.
func (v *supervisor) sdkWillStopIt(r record) bool {
	stop := r.Launch.Game.Stop
	if r.sdk() == game.NoSDK || stop.Signal != "" || len(stop.Console) > 0 {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	told := len(v.attachments) > 0 && r.hasBeenReady() && r.Deaf == ""
	return told || r.hasPlayers() && r.Stop.Cause != fleet.StopUnhealthy
}

func (v *supervisor) ask(r record) {
	v.warn(driver.AskToStop(v.ctx, v.agent.config.Runtime, v.id, r.Launch.Game.Stop, r.WaitingSince.IsZero()))
	if v.ctx.Err() == nil {
		v.note(func(r *record) { r.Asked = true })
	}
}

func (v *supervisor) warn(err error) {
	if err != nil && v.ctx.Err() == nil {
		slog.Warn("a server could not be reached while it was being stopped", "server", v.id, "error", err)
	}
}
