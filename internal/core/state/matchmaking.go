package state

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/ticket"
)

// matchTables is the part of State that holds matchmakers, tickets and matches.
type matchTables struct {
	Matchmakers *Table[ticket.Matchmaker]
	Tickets     *Table[ticket.Ticket]
	Matches     *Table[ticket.Match]

	// MatchmakersByName is keyed by project and name.
	MatchmakersByName *Index[Pair, ticket.Matchmaker]
	// TimedTickets holds the searching tickets that have a deadline, and Backfills the live backfill tickets, by matchmaker id.
	TimedTickets *Index[string, ticket.Ticket]
	Backfills    *Index[string, ticket.Ticket]
	// BackfillByHost holds a hosted match's one live backfill ticket.
	BackfillByHost *Index[string, ticket.Ticket]
	TicketsByKey   *Index[string, ticket.Ticket]
	// Proposals holds the matches that wait for acceptance, by matchmaker id.
	Proposals *Index[string, ticket.Match]

	// Working says of each node and compute whether it took work when its matches were last looked at.
	// One whose matches may differ in that is missing. It is neither stored nor undone.
	Working map[string]bool

	// ticketOf is keyed by project and player.
	ticketOf         map[Pair]string
	unsettledMatches map[string]bool
}

func (s *State) indexMatches() {
	s.Matchmakers, s.Tickets, s.Matches = newTable[ticket.Matchmaker](&s.journal), newTable[ticket.Ticket](&s.journal), newTable[ticket.Match](&s.journal)
	s.Working, s.ticketOf, s.unsettledMatches = map[string]bool{}, map[Pair]string{}, map[string]bool{}

	s.MatchmakersByName = newIndex(s.Matchmakers, func(m *ticket.Matchmaker) (Pair, bool) { return Pair{m.Project, m.Name}, true })
	s.TimedTickets = newIndex(s.Tickets, func(t *ticket.Ticket) (string, bool) {
		return t.MatchmakerID, t.State == ticket.Searching && !t.IsAutomatic()
	})
	s.Backfills = newIndex(s.Tickets, func(t *ticket.Ticket) (string, bool) { return t.MatchmakerID, t.Backfill != nil && !t.Ended() })
	s.BackfillByHost = newIndex(s.Tickets, func(t *ticket.Ticket) (string, bool) {
		if t.Backfill == nil {
			return "", false
		}
		return t.Backfill.Host, t.Backfill.Host != "" && !t.Ended()
	})
	s.TicketsByKey = newIndex(s.Tickets, func(t *ticket.Ticket) (string, bool) { return t.Key, t.Key != "" })
	s.Proposals = newIndex(s.Matches, func(m *ticket.Match) (string, bool) { return m.MatchmakerID, m.State == ticket.MatchAccepting })

	s.Tickets.watchers = append(s.Tickets.watchers, s.indexPlayers)
	onWrite(s.Matches, func(m *ticket.Match) { s.UnsettleMatch(m.ID) })
	onWrite(s.Placements, func(p *session.Placement) { s.UnsettleMatch(p.Match) })
	onWrite(s.Sessions, func(v *session.Session) { s.UnsettleMatch(v.Match) })
	onWrite(s.Seats, func(seat *session.Seat) {
		if v := s.Sessions.rows[seat.Session]; v != nil && seat.State != session.SeatActive {
			s.UnsettleMatch(v.Match)
		}
	})
	onWrite(s.Tickets, func(t *ticket.Ticket) {
		if t.Backfill != nil {
			s.UnsettleMatch(t.Backfill.Host)
		}
	})
}

func (s *State) indexPlayers(before, after *ticket.Ticket) {
	if before != nil && before.Backfill == nil && !before.Ended() {
		for _, p := range before.Players {
			delete(s.ticketOf, Pair{before.Project, p.ID})
		}
	}
	if after != nil && after.Backfill == nil && !after.Ended() {
		for _, p := range after.Players {
			s.ticketOf[Pair{after.Project, p.ID}] = after.ID
		}
	}
}

// TicketOf returns the one live ticket that a player is in.
func (s *State) TicketOf(project, player string) (ticket.Ticket, bool) {
	return s.Tickets.Get(s.ticketOf[Pair{project, player}])
}

// UnsettleMatch notes that something which a match follows has changed. An empty id is no match.
func (s *State) UnsettleMatch(id string) {
	if id != "" {
		s.unsettledMatches[id] = true
	}
}

// UnsettledMatches lists the matches that are noted.
func (s *State) UnsettledMatches() []string { return slices.Sorted(maps.Keys(s.unsettledMatches)) }

// MarkMatchSettled takes one off that list.
func (s *State) MarkMatchSettled(id string) { delete(s.unsettledMatches, id) }
