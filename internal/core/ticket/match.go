package ticket

import (
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/record"
)

// MatchState is the state of a match.
type MatchState string

// The states of a match.
const (
	MatchAccepting MatchState = "accepting"
	MatchPlacing   MatchState = "placing"
	// MatchRunning: it has a session, whose seats it follows.
	MatchRunning MatchState = "running"
	// MatchCompleted: its session is over, it was handed back without hosting, or its newcomers have joined.
	MatchCompleted MatchState = "completed"
	MatchFailed    MatchState = "failed"
)

// MatchLifecycle is the transition table of a match. One that needs no acceptance leaves the first state before it is stored.
var MatchLifecycle = record.Lifecycle[MatchState]{
	MatchAccepting: {MatchPlacing, MatchCompleted, MatchFailed},
	MatchPlacing:   {MatchRunning, MatchFailed},
	MatchRunning:   {MatchCompleted},
	MatchCompleted: nil,
	MatchFailed:    nil,
}

// Match is the teams that a matchmaker formed.
type Match struct {
	record.Header
	State        MatchState `json:"state"`
	MatchmakerID string     `json:"matchmakerId"`
	Matchmaker   string     `json:"matchmaker"`
	Teams        []string   `json:"teams"`
	Members      []Member   `json:"members"`
	// Waiting lists the parties' tickets that are not completed yet.
	Waiting []string `json:"waiting,omitempty"`
	// Regions are where its rules allow it to run, best first. Empty means anywhere.
	Regions []string `json:"regions,omitempty"`
	// Fills is the backfill ticket whose players the waiting parties join. Such a match is never hosted itself.
	Fills    string    `json:"fills,omitempty"`
	AcceptBy time.Time `json:"acceptBy,omitzero"`
	// RejectedBy lists the players whose answer ended the offer.
	RejectedBy []string `json:"rejectedBy,omitempty"`

	Placement string `json:"placement,omitempty"`
	// Session is a full id.
	Session string `json:"session,omitempty"`
	// Refill is nil without automatic backfill.
	Refill *Refill `json:"refill,omitempty"`
	// Hindrance says why automatic backfill takes nobody, whatever Refill says.
	Hindrance string `json:"hindrance,omitempty"`
	// VacantSince is since when automatic backfill has wanted players without a break. In a match that
	// was formed short, that is since its oldest ticket, so that it comes before those who arrived meanwhile.
	VacantSince time.Time `json:"vacantSince,omitzero"`
	// Updates holds the latest outcomes of its backfill tickets, oldest first.
	Updates []Update `json:"updates,omitempty"`
}

// Member is a player of a match.
type Member struct {
	flexmatch.Player
	// Ticket and Seat are empty for a player whom only a manual backfill ticket has named.
	Ticket string `json:"ticket,omitempty"`
	Seat   string `json:"seat,omitempty"`
	// Counted says that the member has used up one of Refill.Seats, which a no-show gives back.
	Counted bool `json:"counted,omitempty"`
}

// Refill is a server's say in automatic backfill.
type Refill struct {
	Open bool `json:"open"`
	// Seats is the most players still wanted. Nil means one for every free seat.
	Seats *int `json:"seats,omitempty"`
}

// Update tells a game how a backfill ticket has ended.
type Update struct {
	// ID differs for each update, and Ticket is what the game knows the ticket by.
	ID     string `json:"id"`
	Ticket string `json:"ticket"`
	State  State  `json:"state"`
}

// Meta implements record.Record.
func (m Match) Meta() record.Meta {
	return record.Meta{Header: m.Header, Kind: record.Match, State: string(m.State), Parent: m.MatchmakerID}
}

// Move follows MatchLifecycle to the state to.
func (m *Match) Move(to MatchState, now time.Time, reason string) {
	MatchLifecycle.Move(&m.Header, &m.State, to, now, reason)
	m.AcceptBy = time.Time{}
}

// Players returns the members as the rules see them.
func (m Match) Players() []flexmatch.Player {
	players := make([]flexmatch.Player, len(m.Members))
	for i, member := range m.Members {
		players[i] = member.Player
	}
	return players
}

// Lineup is what a game is told of its match. It is part of an agent's stored record.
type Lineup struct {
	Match      string             `json:"match"`
	Matchmaker string             `json:"matchmaker"`
	Teams      []string           `json:"teams"`
	Players    []flexmatch.Player `json:"players"`
	Refill     *Refill            `json:"refill,omitempty"`
	Updates    []Update           `json:"updates,omitempty"`
}

// Lineup returns what the match's game should know. Updates wait until the newcomers have seats.
func (m Match) Lineup() Lineup {
	lineup := Lineup{Match: m.ID, Matchmaker: m.Matchmaker, Teams: m.Teams, Players: m.Players(), Refill: m.Refill}
	if m.Hindrance != "" {
		lineup.Refill = &Refill{}
	}
	for i := range lineup.Players {
		lineup.Players[i].Latencies, lineup.Players[i].Defaulted, lineup.Players[i].Party = nil, nil, ""
	}
	if m.State == MatchRunning {
		lineup.Updates = m.Updates
	}
	return lineup
}

// Team returns the players of one team.
func (l Lineup) Team(name string) (players []flexmatch.Player) {
	for _, p := range l.Players {
		if p.Team == name {
			players = append(players, p)
		}
	}
	return players
}

// AutomaticName is what all automatic backfill tickets of a match are known as. So a game can stop them at any time.
func AutomaticName(matchID string) string { return "auto-backfill-" + matchID }
