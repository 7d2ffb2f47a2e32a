package notify

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/gamelift"
)

type matchmakingDetail struct {
	Type               string       `json:"type"`
	MatchID            string       `json:"matchId,omitzero"`
	Tickets            []ticketInfo `json:"tickets"`
	Session            sessionInfo  `json:"gameSessionInfo"`
	EstimatedWait      string       `json:"estimatedWaitMillis,omitzero"`
	AcceptanceRequired *bool        `json:"acceptanceRequired,omitzero"`
	AcceptanceTimeout  *int         `json:"acceptanceTimeout,omitzero"`
	Acceptance         string       `json:"acceptance,omitzero"`
	Reason             string       `json:"reason,omitzero"`
	Message            string       `json:"message,omitzero"`
	Metrics            []struct{}   `json:"ruleEvaluationMetrics,omitzero"`
	Data               string       `json:"customEventData,omitzero"`
}

type ticketInfo struct {
	ID        string       `json:"ticketId"`
	StartTime string       `json:"startTime"`
	Players   []playerInfo `json:"players"`
}

type sessionInfo struct {
	ARN     string       `json:"gameSessionArn,omitzero"`
	Address string       `json:"ipAddress,omitzero"`
	DNSName string       `json:"dnsName,omitzero"`
	Port    int          `json:"port,omitzero"`
	Players []playerInfo `json:"players"`
}

type playerInfo struct {
	ID       string `json:"playerId"`
	Team     string `json:"team,omitzero"`
	Accepted *bool  `json:"accepted,omitzero"`
	Seat     string `json:"playerSessionId,omitzero"`
}

// noMetrics is sent where AWS counts the evaluations of each rule, which Berth does not.
var noMetrics = []struct{}{}

// An outcome is the tickets that succeed or fail together. Their match may be
// written only after them, and its events have to come first.
type outcome struct {
	from    source
	tickets []ticket.Ticket
}

func (h *herald) ticketChanged(from source, before, t ticket.Ticket) {
	switch {
	case t.State == ticket.Offered && len(t.Accepted) > len(before.Accepted):
		m, _ := asOfNow(h, h.tx.Matches, t.Match)
		h.tellOfMatch(from, m, matchmakingDetail{Type: "AcceptMatch"})
	case t.State == before.State:
	case t.State == ticket.Searching:
		h.tellOfTicket(from, t, matchmakingDetail{Type: "MatchmakingSearching", EstimatedWait: "NOT_AVAILABLE"})
	case t.State == ticket.TimedOut:
		h.tellOfTicket(from, t, matchmakingDetail{Type: "MatchmakingTimedOut", Reason: "TimedOut", Message: t.Reason, Metrics: noMetrics})
	case t.State == ticket.Cancelled:
		if m, ok := asOfNow(h, h.tx.Matches, before.Match); ok && m.State == ticket.MatchAccepting {
			h.endAcceptance(from, m, "Rejected")
		}
		h.tellOfTicket(from, t, matchmakingDetail{Type: "MatchmakingCancelled", Reason: "Cancelled", Message: t.Reason, Metrics: noMetrics})
	case t.State == ticket.Completed && t.IsAutomatic() && t.Session == "":
		// There is no address to give yet. The newcomers succeed with the match that they have joined.
	case t.Ended():
		if o := h.outcome; o == nil || t.Match == "" || o.tickets[0].Match != t.Match || o.tickets[0].State != t.State {
			h.tellOutcome()
			h.outcome = &outcome{from: from}
		}
		h.outcome.tickets = append(h.outcome.tickets, t)
	}
}

func (h *herald) matchChanged(from source, before, m ticket.Match) {
	switch {
	case before.ID == "" && m.State == ticket.MatchFailed && m.Fills != "":
		// The seats were gone, and its tickets never stopped searching.
	case before.ID == "":
		asks, seconds := m.State == ticket.MatchAccepting, 0
		if asks {
			seconds = int(math.Ceil(m.AcceptBy.Sub(m.CreatedAt).Seconds()))
		}
		h.tellOfMatch(from, m, matchmakingDetail{Type: "PotentialMatchCreated", AcceptanceRequired: &asks, AcceptanceTimeout: &seconds, Metrics: noMetrics})
	case len(m.RejectedBy) > len(before.RejectedBy):
		h.tellOfMatch(from, m, matchmakingDetail{Type: "AcceptMatch"})
	case before.State != ticket.MatchAccepting || m.State == ticket.MatchAccepting:
	case h.tx.Now.Before(before.AcceptBy):
		h.endAcceptance(from, before, "Rejected")
	default:
		h.endAcceptance(from, before, "TimedOut")
	}
}

// endAcceptance reports once that a match is accepted by all, or else the given cause.
func (h *herald) endAcceptance(from source, m ticket.Match, cause string) {
	if h.decided[m.ID] {
		return
	}
	h.decided[m.ID] = true
	if !slices.ContainsFunc(h.ticketsOf(m), func(t ticket.Ticket) bool { return t.Backfill == nil && len(t.Accepted) < len(t.Players) }) {
		cause = "Accepted"
	}
	h.tellOfMatch(from, m, matchmakingDetail{Type: "AcceptMatchCompleted", Acceptance: cause})
}

// ticketsOf returns the tickets of a match that has just been formed, with their teams and without seats.
func (h *herald) ticketsOf(m ticket.Match) (tickets []ticket.Ticket) {
	add := func(id, team string) {
		if t, ok := asOfNow(h, h.tx.Tickets, id); ok {
			t.Team, t.Seats = team, nil
			tickets = append(tickets, t)
		}
	}
	for i, member := range m.Members {
		if i == 0 || member.Ticket != m.Members[i-1].Ticket {
			add(member.Ticket, member.Team)
		}
	}
	add(m.Fills, "")
	return tickets
}

func (h *herald) tellOfMatch(from source, m ticket.Match, detail matchmakingDetail) {
	detail.MatchID = m.ID
	h.tell(from, detail, h.ticketsOf(m), m.RejectedBy)
}

func (h *herald) tellOfTicket(from source, t ticket.Ticket, detail matchmakingDetail) {
	h.tellOutcome() // an earlier ticket may have had the same name or players
	h.tell(from, detail, []ticket.Ticket{t}, nil)
}

func (h *herald) tellOutcome() {
	o := h.outcome
	if o == nil {
		return
	}
	h.outcome = nil
	first := o.tickets[0] // a party's, if there is any
	detail := matchmakingDetail{Type: "MatchmakingFailed", MatchID: first.Match, Reason: "UNEXPECTED_ERROR", Message: first.Reason}
	if first.State == ticket.Completed {
		detail = matchmakingDetail{Type: "MatchmakingSucceeded", MatchID: first.Match, Session: sessionInfo{
			ARN: first.Session, Address: first.Endpoint.Host, DNSName: first.Endpoint.DNSName, Port: gamelift.Port(first.Endpoint),
		}}
	}
	h.tell(o.from, detail, o.tickets, nil)
}

func (h *herald) tell(from source, detail matchmakingDetail, tickets []ticket.Ticket, rejectedBy []string) {
	detail.Data, detail.Session.Players = from.Data, []playerInfo{}
	var subjects []string
	for _, t := range tickets {
		subjects = append(subjects, t.KnownAs())
		players := make([]playerInfo, len(t.Players))
		for i, p := range t.Players {
			subjects = append(subjects, p.ID)
			players[i] = playerInfo{ID: p.ID, Team: t.Team, Seat: t.Seats[p.ID]}
			switch {
			case t.Backfill != nil:
				players[i].Team = p.Team
			case slices.Contains(rejectedBy, p.ID):
				players[i].Accepted = new(false)
			case slices.Contains(t.Accepted, p.ID):
				players[i].Accepted = new(true)
			}
		}
		detail.Tickets = append(detail.Tickets, ticketInfo{ID: t.KnownAs(), StartTime: stamp(t.CreatedAt), Players: players})
		detail.Session.Players = append(detail.Session.Players, players...)
	}
	h.put(from, "GameLift Matchmaking Event", detail, subjects)
}
