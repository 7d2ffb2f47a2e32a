package matchmaking

import (
	"cmp"
	"time"

	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

// Standing is a ticket with what other records say of it, so that it can be shown without the state.
type Standing struct {
	ticket.Ticket
	// Why and Until are the ticket's reason and deadline, or those of what it waits for.
	Why   string
	Until time.Time
	// Formed is its match, while that is live.
	Formed ticket.Match
}

// StandingOf looks those records up.
func StandingOf(s *state.State, t ticket.Ticket) Standing {
	standing := Standing{Ticket: t, Why: t.Reason, Until: t.AcceptBy}
	standing.Formed, _ = s.Matches.Get(t.Match)
	if m, ok := s.Matchmakers.Get(t.MatchmakerID); ok && t.State == ticket.Searching {
		standing.Until = m.Deadline(t)
	}
	if p, ok := s.Placements.Get(standing.Formed.Placement); ok && t.State == ticket.Placing {
		standing.Why, standing.Until = cmp.Or(p.Reason, t.Reason), p.Deadline
	}
	return standing
}
