// Package record holds what all stored records share: a header, an index row and a lifecycle.
//
// Records are stored as JSON. Their JSON names are a released format: add fields, never rename one.
// A record is a value; the maps and slices in it are shared between copies and never changed in place.
package record

import (
	"fmt"
	"slices"
	"time"
)

// Kind names a type of record.
type Kind string

// The kinds of record.
const (
	Project   Kind = "project"
	Token     Kind = "token"
	Audit     Kind = "audit"
	Node      Kind = "node"
	Game      Kind = "game"
	Fleet     Kind = "fleet"
	Server    Kind = "server"
	Placement Kind = "placement"
	Session   Kind = "session"
	Seat      Kind = "seat"

	Matchmaker Kind = "matchmaker"
	Ticket     Kind = "ticket"
	Match      Kind = "match"

	Build    Kind = "build"
	Alias    Kind = "alias"
	Queue    Kind = "queue"
	RuleSet  Kind = "rule-set"
	Location Kind = "location"
	Compute  Kind = "compute"
	Notice   Kind = "notice"

	World         Kind = "world"
	Backup        Kind = "backup"
	Connection    Kind = "connection"
	PlayerSession Kind = "player-session"
	Span          Kind = "span"
	Activity      Kind = "activity"
)

// Header is the part of a record that every kind has.
type Header struct {
	ID      string `json:"id"`
	Project string `json:"project,omitempty"`
	// Reason says in a sentence why the record is in its present state.
	Reason    string    `json:"reason,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	// EndedAt is set once. From then on the record lives in the store alone.
	EndedAt time.Time `json:"endedAt,omitzero"`
}

// Ended reports whether the record has reached a final state.
func (h Header) Ended() bool { return !h.EndedAt.IsZero() }

// Meta is what a store can find a record by. Of these, only State, Reason and EndedAt may change, and CreatedAt when the clock has been set back.
type Meta struct {
	Header
	Kind  Kind
	State string
	// Parent is the id of the record that this one is listed under.
	Parent string
	// Player is the player that the record belongs to.
	Player string
	// Key is the scoped idempotency key that created the record. Kinds without one are found by a name here: a world by its own, a player session by its fleet's.
	Key string
}

// Record is anything that control stores.
type Record interface {
	Meta() Meta
}

// Lifecycle is a transition table: for each state, the states that may follow. A state with none is final.
type Lifecycle[S ~string] map[S][]S

// Allows reports whether a record may go from one state to another.
func (l Lifecycle[S]) Allows(from, to S) bool { return slices.Contains(l[from], to) }

// States lists all states in alphabetical order.
func (l Lifecycle[S]) States() []string {
	states := make([]string, 0, len(l))
	for state := range l {
		states = append(states, string(state))
	}
	slices.Sort(states)
	return states
}

// Move puts a record into state to, and ends it if that state is final.
// A move outside the table is a bug in the caller and panics; the engine undoes that one operation.
func (l Lifecycle[S]) Move(h *Header, state *S, to S, now time.Time, reason string) {
	if !l.Allows(*state, to) {
		panic(fmt.Sprintf("%s cannot go from %s to %s", h.ID, *state, to))
	}
	*state, h.Reason = to, reason
	if len(l[to]) == 0 {
		h.EndedAt = now
	}
}

// Remember returns a new list that ends with item, and has at most limit entries.
func Remember[T any](list []T, item T, limit int) []T {
	return slices.Concat(list[max(0, len(list)+1-limit):], []T{item})
}
