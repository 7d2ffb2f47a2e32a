// Package store defines what control needs of a database.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/notice"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/world"
)

// Store keeps records and events. Reads see every Commit that has returned, and may run beside one.
type Store interface {
	// Load returns the records that have not ended.
	Load(ctx context.Context) (Snapshot, error)
	// Commit writes all of a batch durably, or none of it. It returns ErrStale unless the store is at batch.Base.
	Commit(ctx context.Context, batch Batch) error
	// List returns the matching records in the order of their ids.
	List(ctx context.Context, query Query) ([]record.Record, error)
	// Events returns up to limit events whose Seq is above after, in order. Seq has no gaps, but for pruned events.
	Events(ctx context.Context, after int64, limit int) ([]Event, error)
	// Prune deletes a bounded number of old records and events, and reports whether there may be more.
	Prune(ctx context.Context, horizon Horizon) (more bool, err error)
	// Export shows sink all that the store holds, as of one commit. Commits go on meanwhile.
	Export(ctx context.Context, sink Sink) error
	// Holds fails if another process may have committed since this one began to lead.
	Holds() error
	Close() error
}

// Sink takes a store's position, then its records and then its events in order. A body is JSON, and valid only during the call.
type Sink interface {
	Position(position Position) error
	Record(kind record.Kind, body []byte) error
	Event(seq int64, body []byte) error
}

// Keys returns the secret that is kept under a name, and first keeps what create returns if there is none.
type Keys func(name string, create func() ([]byte, error)) ([]byte, error)

// ErrStale says that the store holds a commit that the caller does not know of.
var ErrStale = errors.New("the store has changed since it was loaded")

// Position is how far a store has come.
type Position struct {
	Commits   int64
	LastEvent int64
}

// Snapshot is the live part of a store.
type Snapshot struct {
	Position Position
	Records  []record.Record
}

// Batch is one commit.
type Batch struct {
	Base    Position
	Puts    []record.Record
	Deletes []record.Meta
	// Events continue from Base.LastEvent.
	Events []Event
}

// Next is the store's position after the batch.
func (b Batch) Next() Position {
	return Position{Commits: b.Base.Commits + 1, LastEvent: b.Base.LastEvent + int64(len(b.Events))}
}

// Query selects records of one kind. An empty field matches everything.
type Query struct {
	Kind     record.Kind
	ID       string
	Key      string
	Project  string
	Parent   string
	Player   string
	State    string
	LiveOnly bool
	// After is the id that the list continues behind.
	After       string
	NewestFirst bool
	Limit       int
}

// Filter is a column, and the value that a query wants in it.
type Filter struct{ Column, Value string }

// Filters lists the query's conditions beside its kind, LiveOnly and After.
func (q Query) Filters() []Filter {
	all := []Filter{{"id", q.ID}, {"key", q.Key}, {"project", q.Project}, {"parent", q.Parent}, {"player", q.Player}, {"state", q.State}}
	return slices.DeleteFunc(all, func(f Filter) bool { return f.Value == "" })
}

// Narrowest returns the column whose index serves the query best, or "live" for that of the live records.
// A planner has no statistics to know that by, and would as soon walk the whole history.
func (q Query) Narrowest() string {
	switch {
	case q.ID != "":
		return "id"
	case q.Key != "":
		return "key"
	case q.Parent != "" && q.Kind == record.Seat:
		return "parent"
	case q.Player != "":
		return "player"
	case q.LiveOnly:
		return "live"
	case q.Parent != "":
		return "parent"
	case q.Project != "":
		return "project"
	default:
		return "id"
	}
}

// Event is one change of state.
type Event struct {
	Seq     int64       `json:"-"`
	Time    time.Time   `json:"time"`
	Project string      `json:"project,omitempty"`
	Kind    record.Kind `json:"kind"`
	ID      string      `json:"id"`
	State   string      `json:"state"`
	Reason  string      `json:"reason,omitempty"`
	Player  string      `json:"player,omitempty"`
	Session string      `json:"session,omitempty"`
}

// Horizon says what Prune may delete.
type Horizon struct {
	EndedBefore  time.Time
	EventsBefore time.Time
	// EventsUpTo drops the events up to this Seq, however young they are. One may stay while a later one of the same instant does.
	EventsUpTo int64
}

var decoders = map[record.Kind]func([]byte) (record.Record, error){
	record.Project:   decodeAs[access.Project],
	record.Token:     decodeAs[access.Token],
	record.Audit:     decodeAs[access.AuditEntry],
	record.Node:      decodeAs[fleet.Node],
	record.Game:      decodeAs[game.Game],
	record.Fleet:     decodeAs[fleet.Fleet],
	record.Server:    decodeAs[fleet.Server],
	record.Placement: decodeAs[session.Placement],
	record.Session:   decodeAs[session.Session],
	record.Seat:      decodeAs[session.Seat],

	record.Matchmaker: decodeAs[ticket.Matchmaker],
	record.Ticket:     decodeAs[ticket.Ticket],
	record.Match:      decodeAs[ticket.Match],

	record.Build:    decodeAs[build.Build],
	record.Alias:    decodeAs[routing.Alias],
	record.Queue:    decodeAs[routing.Queue],
	record.RuleSet:  decodeAs[ticket.RuleSet],
	record.Location: decodeAs[fleet.Location],
	record.Compute:  decodeAs[fleet.Compute],
	record.Notice:   decodeAs[notice.Notice],

	record.World:         decodeAs[world.World],
	record.Backup:        decodeAs[world.Backup],
	record.Connection:    decodeAs[presence.Connection],
	record.PlayerSession: decodeAs[presence.PlayerSession],
	record.Span:          decodeAs[presence.Span],
	record.Activity:      decodeAs[presence.Activity],
}

func decodeAs[T record.Record](body []byte) (record.Record, error) {
	var value T
	err := json.Unmarshal(body, &value)
	return value, err
}

// Decode reads a record from the JSON that it was stored as.
func Decode(kind record.Kind, body []byte) (record.Record, error) {
	decode, ok := decoders[kind]
	if !ok {
		return nil, fmt.Errorf("a stored record has the unknown kind %q", kind)
	}
	value, err := decode(body)
	if err != nil {
		return nil, fmt.Errorf("decode a stored %s: %w", kind, err)
	}
	return value, nil
}
