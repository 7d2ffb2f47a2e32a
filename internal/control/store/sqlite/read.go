package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/record"
)

// Load implements store.Store. It reads the position first, so that a commit in between is noticed as ErrStale later.
func (s *Store) Load(ctx context.Context) (snapshot store.Snapshot, err error) {
	err = s.reader.each(ctx, `SELECT commits, last_event FROM position`, nil, func(rows *sql.Rows) error {
		return rows.Scan(&snapshot.Position.Commits, &snapshot.Position.LastEvent)
	})
	if err == nil {
		snapshot.Records, err = s.records(ctx, `SELECT kind, body FROM records INDEXED BY records_live WHERE ended_at IS NULL`, nil)
	}
	return snapshot, err
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, q store.Query) ([]record.Record, error) {
	index, condition := bestIndex(q)
	clauses := []string{`SELECT kind, body FROM records INDEXED BY ` + index + ` WHERE kind = ?` + condition}
	arguments := []any{string(q.Kind)}
	behind, order := `id > ?`, ` ORDER BY id LIMIT ?`
	if q.NewestFirst {
		behind, order = `id < ?`, ` ORDER BY id DESC LIMIT ?`
	}
	for _, filter := range []struct{ condition, value string }{
		{`id = ?`, q.ID}, {`key = ?`, q.Key}, {`project = ?`, q.Project}, {`parent = ?`, q.Parent},
		{`player = ?`, q.Player}, {`state = ?`, q.State}, {behind, q.After},
	} {
		if filter.value != "" {
			clauses, arguments = append(clauses, filter.condition), append(arguments, filter.value)
		}
	}
	if q.LiveOnly {
		clauses = append(clauses, `ended_at IS NULL`)
	}
	return s.records(ctx, strings.Join(clauses, ` AND `)+order, append(arguments, q.Limit))
}

// bestIndex picks the narrowest index for q, with the condition that a partial one needs.
// The planner has no statistics, and would as soon walk the whole history.
func bestIndex(q store.Query) (index, condition string) {
	switch {
	case q.ID != "":
		return "records_by_id", ""
	case q.Key != "":
		return "records_by_key", ` AND key <> ''`
	case q.Parent != "" && q.Kind == record.Seat:
		return "records_by_parent", ""
	case q.Player != "":
		return "records_by_player", ` AND player <> ''`
	case q.LiveOnly:
		return "records_live", ""
	case q.Parent != "":
		return "records_by_parent", ""
	case q.Project != "":
		return "records_by_project", ""
	default:
		return "records_by_id", ""
	}
}

func (s *Store) records(ctx context.Context, query string, arguments []any) (records []record.Record, err error) {
	err = s.reader.each(ctx, query, arguments, func(rows *sql.Rows) error {
		var kind string
		var body sql.RawBytes
		if err := rows.Scan(&kind, &body); err != nil {
			return err
		}
		decoded, err := store.Decode(record.Kind(kind), body)
		records = append(records, decoded)
		return err
	})
	return records, err
}

// Events implements store.Store.
func (s *Store) Events(ctx context.Context, after int64, limit int) (events []store.Event, err error) {
	err = s.reader.each(ctx, `SELECT seq, body FROM events WHERE seq > ? ORDER BY seq LIMIT ?`, []any{after, limit}, func(rows *sql.Rows) error {
		var event store.Event
		var body sql.RawBytes
		if err := rows.Scan(&event.Seq, &body); err != nil {
			return err
		}
		err := json.Unmarshal(body, &event)
		events = append(events, event)
		return err
	})
	return events, err
}
