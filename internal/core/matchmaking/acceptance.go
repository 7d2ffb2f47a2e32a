package matchmaking

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
)

// offer asks the players of a match to accept it by the given time. Those who are seated already are not asked.
func offer(tx state.Tx, m ticket.Match, by time.Time) {
	m.AcceptBy = by
	tx.Matches.Put(m)
	for _, t := range ticketsOf(tx, m) {
		if t.State == ticket.Searching {
			t = inMatch(t, m)
			t.Move(ticket.Offered, tx.Now, "waiting for the players to accept the match")
		}
		t.AcceptBy = by
		tx.Tickets.Put(t)
	}
}

// Answer is what some of a ticket's players say to a match.
type Answer struct {
	// Players is empty for the whole party.
	Players []string
	Reject  bool
	// Match, if not empty, is the match that they mean.
	Match string
}

// Accept takes in an answer. Giving the same answer again changes nothing.
func Accept(tx state.Tx, t ticket.Ticket, answer Answer) (ticket.Ticket, error) {
	if t.Backfill != nil {
		return t, fault.Invalid.Errorf("the players of a backfill ticket are not asked to accept")
	}
	accepted := slices.Clone(t.Accepted)
	for _, p := range t.Players {
		if (len(answer.Players) == 0 || slices.Contains(answer.Players, p.ID)) && !slices.Contains(accepted, p.ID) {
			accepted = append(accepted, p.ID)
		}
	}
	for _, player := range answer.Players {
		if !t.Has(player) {
			return t, fault.Invalid.Errorf("player %s is not in ticket %s", words.Quote(player), t.ID)
		}
	}
	proceeded := t.State == ticket.Placing || t.State == ticket.Completed
	switch {
	case answer.Reject && t.State == ticket.Cancelled, !answer.Reject && proceeded && len(accepted) == len(t.Accepted):
		return t, nil
	case t.State != ticket.Offered:
		return t, fault.TicketNotOffered.Errorf("ticket %s is %s, so there is no match to accept or reject", t.ID, t.State)
	case answer.Match != "" && answer.Match != t.Match:
		return t, fault.TicketNotOffered.Errorf("ticket %s is offered match %s by now", t.ID, t.Match)
	case answer.Reject:
		reject(tx, t, answer.Players)
	default:
		t.Accepted = accepted
		tx.Tickets.Put(t)
		proceedIfAccepted(tx, t.Match)
	}
	t, _ = tx.Tickets.Get(t.ID)
	return t, nil
}

// reject cancels an offered ticket on the word of some of its players, or of all if none is named.
func reject(tx state.Tx, t ticket.Ticket, players []string) {
	proposal, _ := tx.Matches.Get(t.Match)
	for _, p := range t.Players {
		if len(players) == 0 || slices.Contains(players, p.ID) {
			proposal.RejectedBy = append(proposal.RejectedBy, p.ID)
		}
	}
	tx.Matches.Put(proposal)
	withdraw(tx, t, "one of its players rejected the match")
}

func isUndecided(t ticket.Ticket) bool { return t.Backfill == nil && len(t.Accepted) < len(t.Players) }

func proceedIfAccepted(tx state.Tx, id string) {
	proposal, _ := tx.Matches.Get(id)
	if slices.ContainsFunc(ticketsOf(tx, proposal), isUndecided) {
		return
	}
	if backfill, ok := tx.Tickets.Get(proposal.Fills); ok {
		// Its session may have ended earlier in this group, which dissolves the proposal.
		settle(tx, backfill.Backfill.Host)
	}
	if proposal, _ = tx.Matches.Get(id); !proposal.Ended() {
		m, _ := tx.Matchmakers.Get(proposal.MatchmakerID)
		proceed(tx, m, proposal)
	}
}

// refuse fails a match for want of acceptance. Only the parties that accepted it whole go on searching.
func refuse(tx state.Tx, m ticket.Match, reason string) { dissolve(tx, m, reason, isUndecided) }
