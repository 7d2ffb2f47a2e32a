package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/serversdk"
)

// This file passes a game's calls on to control's seat ledger. The GameLift SDKs repeat no call, so
// one that frees a seat is written to the server's outbox first and delivered whenever control is back.

const maxOutbox = 1000

// Call implements serversdk.Server.
func (s *server) Call(ctx context.Context, call exchange.Call) (exchange.Result, error) {
	r := s.snapshot()
	if err := cmp.Or(r.checkSession(call.Session), call.Validate()); err != nil {
		return exchange.Result{}, err
	}
	call.Server = s.id
	ctx, cancel := context.WithTimeout(ctx, serversdk.CallTimeout)
	defer cancel()
	switch call.Action {
	case exchange.Accept:
		return s.accept(ctx, call)
	case exchange.Remove, exchange.SetJoining, exchange.StopBackfill:
		return exchange.Result{}, s.post(ctx, call)
	default:
		return s.ask(ctx, call)
	}
}

// ask waits for the answer to a call, which it repeats under one key while control is away.
func (s *server) ask(ctx context.Context, call exchange.Call) (exchange.Result, error) {
	if call.Room != nil {
		call.Room.Key = cmp.Or(call.Room.Key, rand.Text())
	}
	result, err := s.inTurn(ctx, func() (exchange.Result, error) { return s.agent.uplink.call(ctx, call) })
	if freed := result.Answer.Freed; len(freed) > 0 {
		s.note(func(r *record) {
			maps.DeleteFunc(r.Present, func(id string, _ session.Seat) bool { return slices.Contains(freed, id) })
		})
	}
	return result, err
}

// inTurn runs do after all of the server's earlier calls have reached control.
func (s *server) inTurn(ctx context.Context, do func() (exchange.Result, error)) (exchange.Result, error) {
	for {
		if err := s.agent.uplink.awaitConnection(ctx); err != nil {
			return exchange.Result{}, err
		}
		if !s.takeTurn(ctx) {
			return exchange.Result{}, errAway
		}
		result, err := exchange.Result{}, s.deliverOutbox(ctx, nil)
		if err == nil {
			result, err = do()
		}
		<-s.turn
		if !fault.IsTransient(err) || !link.Pause(ctx, redialPause) {
			return result, err
		}
	}
}

func (s *server) takeTurn(ctx context.Context) bool {
	select {
	case s.turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *server) accept(ctx context.Context, call exchange.Call) (exchange.Result, error) {
	// A call that lay in the socket through a long pause has been given up by its game, which turned the player away.
	since, paused := s.agent.vigil.awakeSince()
	stale := paused >= serversdk.CallTimeout && time.Since(since) < exchange.HeartbeatInterval
	// A player who reconnects is not turned away just because control cannot be asked.
	if seat, ok := s.present(call.Seat); ok && (stale || !s.agent.uplink.connected()) {
		return exchange.Result{Seats: []session.Seat{seat}}, nil
	}
	if stale {
		return exchange.Result{}, fault.Unavailable.Errorf("the agent was paused; try again")
	}
	result, err := s.inTurn(ctx, func() (exchange.Result, error) {
		call.Attempt = rand.Text()
		retraction := call
		retraction.Action = exchange.Retract
		// If the answer is lost, also with this agent, the retraction goes out in its place.
		s.note(func(r *record) { r.Outbox = append(r.Outbox, retraction) })
		result, err := s.agent.uplink.call(ctx, call)
		if !fault.IsTransient(err) {
			s.note(func(r *record) {
				r.Outbox = slices.DeleteFunc(r.Outbox, func(queued exchange.Call) bool { return queued == retraction })
				r.setPresent(call, result.Seats)
			})
		}
		return result, err
	})
	if seat, ok := s.present(call.Seat); ok && fault.IsTransient(err) {
		return exchange.Result{Seats: []session.Seat{seat}}, nil
	}
	return result, err
}

func (s *server) present(id string) (session.Seat, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seat, ok := s.record.Present[id]
	return seat, ok
}

// setPresent notes the seat that call is about as accepted, or as gone if seats is empty.
func (r *record) setPresent(call exchange.Call, seats []session.Seat) {
	if len(seats) == 0 || !r.inSession() || r.Session.ID != call.Session {
		delete(r.Present, call.Seat)
		return
	}
	if r.Present == nil {
		r.Present = map[string]session.Seat{}
	}
	r.Present[call.Seat] = seats[0]
}

// post makes sure that call reaches control. It returns control's refusal if that comes at once, and otherwise nil.
func (s *server) post(ctx context.Context, call exchange.Call) (err error) {
	s.note(func(r *record) {
		if len(r.Outbox) >= maxOutbox {
			err = fault.RateLimited.Errorf("%d calls of this server already wait for control", maxOutbox)
			return
		}
		r.Outbox = append(r.Outbox, call)
		r.setPresent(call, nil)
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, exchange.OutageGap)
	defer cancel()
	if s.takeTurn(ctx) {
		_ = s.deliverOutbox(ctx, func(delivered exchange.Call, refusal error) { // what is left goes out later
			if delivered == call {
				err = refusal
			}
		})
		<-s.turn
	}
	return err
}

// deliverOutbox sends the queued calls in order, and stops at the first that control cannot take now. The caller holds the turn.
func (s *server) deliverOutbox(ctx context.Context, answered func(exchange.Call, error)) error {
	for {
		call, ok := s.oldestQueued()
		if !ok {
			return nil
		}
		_, err := s.agent.uplink.call(ctx, call)
		if fault.IsTransient(err) {
			return err
		}
		if answered != nil {
			answered(call, err)
		}
		s.note(func(r *record) {
			// The session may have ended meanwhile, which empties the outbox.
			if len(r.Outbox) > 0 && r.Outbox[0] == call {
				r.Outbox = r.Outbox[1:]
			}
		})
	}
}

func (s *server) oldestQueued() (exchange.Call, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.record.Outbox) == 0 {
		return exchange.Call{}, false
	}
	return s.record.Outbox[0], true
}

// deliverLeftovers sends what the servers' own calls had to leave in their outboxes.
func (a *Agent) deliverLeftovers() {
	for _, s := range a.allServers() {
		if _, queued := s.oldestQueued(); !queued || !a.uplink.connected() {
			continue
		}
		ctx, cancel := context.WithTimeout(a.running, serversdk.CallTimeout)
		if s.takeTurn(ctx) {
			_ = s.deliverOutbox(ctx, nil) // the next round tries again
			<-s.turn
		}
		cancel()
	}
}
