package lan

import (
	"context"
	"iter"
)

const (
	// Above inboxFull bytes of unread events, unreliable messages are dropped and reliable ones wait. At inboxLimit the member leaves.
	inboxFull  = 4 << 20
	inboxLimit = 16 << 20
	// eventCost is about what an event takes beside its data.
	eventCost = 256
)

// inbox holds the events that the program has yet to read. The session's lock guards it.
type inbox struct {
	events []Event
	bytes  int
}

func cost(e Event) int { return eventCost + len(e.Data) + len(e.Params)*64 }

func (s *Session) emit(e Event) {
	s.inbox.events, s.inbox.bytes = append(s.inbox.events, e), s.inbox.bytes+cost(e)
	s.changed.Broadcast()
}

// next waits for an event for as long as ctx lasts, if wait is set.
func (s *Session) next(ctx context.Context, wait bool) (e Event, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for wait && len(s.inbox.events) == 0 && !s.ended && ctx.Err() == nil {
		s.changed.Wait()
	}
	if len(s.inbox.events) == 0 || ctx.Err() != nil {
		return e, false
	}
	e, s.inbox.events[0] = s.inbox.events[0], Event{}
	wasFull := s.inbox.bytes > inboxFull
	if s.inbox.events, s.inbox.bytes = s.inbox.events[1:], s.inbox.bytes-cost(e); wasFull {
		s.changed.Broadcast()
	}
	return e, true
}

// Events yields the session's events as they come, until [SessionEnded] or until ctx ends. Each event is yielded once,
// so a later loop goes on where an earlier one stopped. A member that leaves 16 MiB of them unread is out, as [TooSlow].
func (s *Session) Events(ctx context.Context) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		defer context.AfterFunc(ctx, s.wake)()
		for {
			if e, ok := s.next(ctx, true); !ok || !yield(e) {
				return
			}
		}
	}
}

// Poll returns the next event without waiting for one, for a game's loop.
func (s *Session) Poll() (e Event, ok bool) { return s.next(context.Background(), false) }

func (s *Session) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.Broadcast()
}
