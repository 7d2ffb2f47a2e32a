package ticket

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
)

// State is the state of a ticket.
type State string

// The states of a ticket.
const (
	Searching State = "searching"
	// Offered: its players have to accept a match.
	Offered State = "requires_acceptance"
	// Placing: its match waits for a server.
	Placing   State = "placing"
	Completed State = "completed"
	Cancelled State = "cancelled"
	TimedOut  State = "timed_out"
	Failed    State = "failed"
)

// Lifecycle is the transition table of a ticket.
var Lifecycle = record.Lifecycle[State]{
	Searching: {Offered, Placing, Completed, Cancelled, TimedOut, Failed},
	Offered:   {Searching, Placing, Completed, Cancelled, Failed},
	Placing:   {Completed, Failed},
	Completed: nil,
	Cancelled: nil,
	TimedOut:  nil,
	Failed:    nil,
}

// Ticket is a party that waits for a match, or a match that waits for more players.
type Ticket struct {
	record.Header
	State        State              `json:"state"`
	MatchmakerID string             `json:"matchmakerId"`
	Matchmaker   string             `json:"matchmaker"`
	Players      []flexmatch.Player `json:"players"`
	Origin
	Backfill *Backfill `json:"backfill,omitempty"`
	// Version rises whenever the matcher has to look at the ticket afresh, so that a match of an earlier form is refused.
	Version int `json:"version"`

	// Match, Team and Accepted are set from the offer of a match on.
	Match    string    `json:"match,omitempty"`
	Team     string    `json:"team,omitempty"`
	Accepted []string  `json:"accepted,omitempty"`
	AcceptBy time.Time `json:"acceptBy,omitzero"`
	// Session is a full id. It, Endpoint and Seats, which is keyed by player, are set on completion.
	Session  string            `json:"session,omitempty"`
	Endpoint session.Endpoint  `json:"endpoint,omitzero"`
	Seats    map[string]string `json:"seats,omitempty"`
}

// Origin is what a ticket's creator knows it by.
type Origin struct {
	// Name is the creator's idempotency key, and Key its scoped form.
	Name string `json:"name,omitempty"`
	Key  string `json:"key,omitempty"`
	// Digest tells a repeat of the request from another request with the same key.
	Digest string `json:"digest,omitempty"`
}

// Backfill is the part of a ticket that asks for newcomers.
type Backfill struct {
	// Host is the hosted match that they join. It is empty in a standalone matchmaker.
	Host      string   `json:"host,omitempty"`
	Automatic bool     `json:"automatic,omitempty"`
	Regions   []string `json:"regions,omitempty"`
	// Since, if set, is what the ticket's age counts from.
	Since time.Time `json:"since,omitzero"`
	// Seats is the most newcomers that are wanted. At zero the ticket is kept out of the pool, and its Reason says why.
	Seats  int      `json:"seats"`
	Barred []string `json:"barred,omitempty"`
}

// Meta implements record.Record. A party's ticket belongs to its first player.
func (t Ticket) Meta() record.Meta {
	meta := record.Meta{Header: t.Header, Kind: record.Ticket, State: string(t.State), Parent: t.MatchmakerID, Key: t.Key}
	if t.Backfill == nil && len(t.Players) > 0 {
		meta.Player = t.Players[0].ID
	}
	return meta
}

// Move follows Lifecycle to the state to.
func (t *Ticket) Move(to State, now time.Time, reason string) {
	Lifecycle.Move(&t.Header, &t.State, to, now, reason)
	t.AcceptBy = time.Time{}
}

// KnownAs is the id that the ticket's creator uses.
func (t Ticket) KnownAs() string { return cmp.Or(t.Name, t.ID) }

// Has reports whether player is in the ticket's party. Nobody is in that of a backfill ticket.
func (t Ticket) Has(player string) bool {
	return t.Backfill == nil && slices.ContainsFunc(t.Players, func(p flexmatch.Player) bool { return p.ID == player })
}

// IsAutomatic reports whether Berth made the ticket to fill a session's free seats.
func (t Ticket) IsAutomatic() bool { return t.Backfill != nil && t.Backfill.Automatic }

// IsPooled reports whether the ticket may be matched now.
func (t Ticket) IsPooled() bool {
	return t.State == Searching && (t.Backfill == nil || t.Backfill.Seats > 0)
}

// ForPool returns the ticket as the matcher takes it.
func (t Ticket) ForPool() match.Ticket {
	pooled := match.Ticket{ID: t.ID, CreatedAt: t.CreatedAt, Players: t.Players}
	if b := t.Backfill; b != nil {
		pooled.CreatedAt = cmp.Or(b.Since, t.CreatedAt)
		pooled.Backfill = &match.Backfill{Regions: b.Regions, Seats: b.Seats, Barred: b.Barred}
	}
	return pooled
}
