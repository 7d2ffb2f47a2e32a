package matchmaking

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
)

// Proposal is a match that was found beside the loop, with what it was found from.
type Proposal struct {
	match.Match
	MatchmakerID string
	Rules        *flexmatch.RuleSet
	// Versions holds the version of each of its tickets, the backfill ticket's too.
	Versions map[string]int
}

// NewProposal takes the versions of a match's tickets from versionOf.
func NewProposal(matchmakerID string, rules *flexmatch.RuleSet, found match.Match, versionOf func(ticket string) int) Proposal {
	p := Proposal{Match: found, MatchmakerID: matchmakerID, Rules: rules, Versions: map[string]int{}}
	for _, entry := range found.Entries {
		p.Versions[entry.Ticket] = versionOf(entry.Ticket)
	}
	if found.Backfill != "" {
		p.Versions[found.Backfill] = versionOf(found.Backfill)
	}
	return p
}

// Propose makes a match of p and reports true, unless its rules or one of its tickets have changed meanwhile.
func Propose(tx state.Tx, p Proposal) bool {
	m, ok := tx.Matchmakers.Get(p.MatchmakerID)
	if !ok || m.Rules != p.Rules {
		return false
	}
	if backfill, ok := tx.Tickets.Get(p.Backfill); ok {
		// An earlier operation of this group may have taken its seats.
		settle(tx, backfill.Backfill.Host)
	}
	for id, version := range p.Versions {
		if t, ok := tx.Tickets.Get(id); !ok || !t.IsPooled() || t.Version != version {
			return false
		}
	}
	formed := ticket.Match{
		Header: tx.Header(tx.NewID("match"), m.Project), State: ticket.MatchAccepting,
		MatchmakerID: m.ID, Matchmaker: m.Name, Teams: m.Rules.TeamNames(), Regions: p.Regions, Fills: p.Backfill,
	}
	if backfill, ok := tx.Tickets.Get(p.Backfill); ok {
		for _, seated := range backfill.Players {
			formed.Members = append(formed.Members, ticket.Member{Player: seated})
		}
		keepRegion(tx, m, backfill, p.Regions)
	}
	for _, entry := range p.Entries {
		t, _ := tx.Tickets.Get(entry.Ticket)
		for _, player := range t.Players {
			if player.Team = formed.Teams[entry.Team]; len(t.Players) > 1 {
				player.Party = t.ID
			}
			formed.Members = append(formed.Members, ticket.Member{Player: player, Ticket: t.ID})
		}
		formed.Waiting = append(formed.Waiting, t.ID)
	}
	if m.Spec.AcceptTimeout == 0 {
		proceed(tx, m, formed)
	} else {
		offer(tx, formed, tx.Now.Add(time.Duration(m.Spec.AcceptTimeout)))
	}
	return true
}

// ticketsOf returns the live tickets that wait on a match, with the one that it fills.
func ticketsOf(tx state.Tx, m ticket.Match) (tickets []ticket.Ticket) {
	for _, id := range append(slices.Clone(m.Waiting), m.Fills) {
		if t, ok := tx.Tickets.Get(id); ok && !t.Ended() {
			tickets = append(tickets, t)
		}
	}
	return tickets
}

// inMatch returns t as a part of m.
func inMatch(t ticket.Ticket, m ticket.Match) ticket.Ticket {
	t.Match = m.ID
	if i := slices.IndexFunc(m.Members, func(member ticket.Member) bool { return member.Ticket == t.ID }); i >= 0 {
		t.Team = m.Members[i].Team
	}
	return t
}

// dissolve fails a match that has not been placed. Its tickets search again at their old age, unless cancels, which may be nil, picks them.
func dissolve(tx state.Tx, proposal ticket.Match, reason string, cancels func(ticket.Ticket) bool) {
	proposal.Move(ticket.MatchFailed, tx.Now, reason)
	tx.Matches.Put(proposal)
	m, _ := tx.Matchmakers.Get(proposal.MatchmakerID)
	for _, t := range ticketsOf(tx, proposal) {
		if cancels != nil && cancels(t) {
			end(tx, t, ticket.Cancelled, "its players had not accepted the match when it fell through: "+reason)
			continue
		}
		if t.State == ticket.Offered {
			t.Move(ticket.Searching, tx.Now, "searching again: "+reason)
		}
		t.Match, t.Team, t.Accepted, t.Version = "", "", nil, t.Version+1
		tx.Tickets.Put(t)
		readmit(tx, m, t)
	}
}

// proceed takes a match on that needs no further acceptance.
func proceed(tx state.Tx, m ticket.Matchmaker, formed ticket.Match) {
	backfill, fills := tx.Tickets.Get(formed.Fills)
	switch {
	case fills && backfill.Backfill.Host != "":
		join(tx, formed, backfill)
	case fills || m.Spec.Standalone:
		handBack(tx, formed)
	default:
		place(tx, m, formed)
	}
}

func handBack(tx state.Tx, formed ticket.Match) {
	for _, t := range ticketsOf(tx, formed) {
		if t = inMatch(t, formed); len(formed.Regions) > 0 {
			t.Endpoint.Region = formed.Regions[0]
		}
		t.Move(ticket.Completed, tx.Now, "")
		tx.Tickets.Put(t)
	}
	formed.Waiting = nil
	formed.Move(ticket.MatchCompleted, tx.Now, "handed back without hosting")
	tx.Matches.Put(formed)
}

func place(tx state.Tx, m ticket.Matchmaker, formed ticket.Match) {
	p, err := hosting.Place(tx, access.Caller{Project: m.Project}, hosting.Request{
		Fleet: m.Spec.Fleet, Queue: m.Spec.Queue, Match: formed.ID, MatchRegions: formed.Regions, Latencies: latenciesOf(formed),
		Settings: session.Settings{
			Seats:      max(mostPlayers(m, FleetsOf(tx.State, m)...), len(formed.Members)) + m.Spec.ExtraSeats,
			Properties: m.Spec.Properties, Data: m.Spec.Data, Options: m.Spec.Options,
		},
	}, "", "")
	if err != nil {
		fail(tx, formed, err.Error())
		return
	}
	if formed.Placement = p.ID; m.Spec.Backfill {
		oldest, _ := tx.Tickets.Get(slices.Min(formed.Waiting))
		formed.Refill, formed.VacantSince = &ticket.Refill{Open: true}, oldest.CreatedAt
	}
	formed.Move(ticket.MatchPlacing, tx.Now, "")
	tx.Matches.Put(formed)
	awaitServer(tx, formed)
}

// latenciesOf is for a queue, which has its own limits and priorities.
func latenciesOf(m ticket.Match) (latencies []session.Latency) {
	for _, member := range m.Members {
		for _, region := range words.Keys(member.Latencies) {
			latencies = append(latencies, session.Latency{Player: member.ID, Region: region, Millis: member.Latencies[region]})
		}
	}
	return latencies
}

// awaitServer moves the waiting tickets of a match that is being placed into that state.
func awaitServer(tx state.Tx, m ticket.Match) {
	for _, t := range ticketsOf(tx, m) {
		if t.State != ticket.Placing {
			t = inMatch(t, m)
			t.Move(ticket.Placing, tx.Now, "waiting for a server")
			tx.Tickets.Put(t)
		}
	}
}

// fail ends a match that got no session, and its tickets.
func fail(tx state.Tx, m ticket.Match, why string) {
	reason := "the match could not be hosted: " + why
	for _, t := range ticketsOf(tx, m) {
		t = inMatch(t, m)
		t.Move(ticket.Failed, tx.Now, reason)
		tx.Tickets.Put(t)
	}
	m.Waiting = nil
	m.Move(ticket.MatchFailed, tx.Now, reason)
	tx.Matches.Put(m)
}
