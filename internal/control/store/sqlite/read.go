package sqlite

import (
	"context"
	"database/sql"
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
	clauses := []string{`SELECT kind, body FROM records INDEXED BY ` + indexes[q.Narrowest()] + ` kind = ?`}
	arguments := []any{string(q.Kind)}
	behind, order := `id > ?`, ` ORDER BY id LIMIT ?`
	if q.NewestFirst {
		behind, order = `id < ?`, ` ORDER BY id DESC LIMIT ?`
	}
	for _, filter := range q.Filters() {
		clauses, arguments = append(clauses, filter.Column+` = ?`), append(arguments, filter.Value)
	}
	if q.After != "" {
		clauses, arguments = append(clauses, behind), append(arguments, q.After)
	}
	if q.LiveOnly {
		clauses = append(clauses, `ended_at IS NULL`)
	}
	return s.records(ctx, strings.Join(clauses, ` AND `)+order, append(arguments, q.Limit))
}

// indexes names each index, with the condition that a partial one needs.
var indexes = map[string]string{
	"id": `records_by_id WHERE`, "parent": `records_by_parent WHERE`, "project": `records_by_project WHERE`, "live": `records_live WHERE`,
	"key": `records_by_key WHERE key <> '' AND`, "player": `records_by_player WHERE player <> '' AND`,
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

// Export implements store.Store. The log grows while it runs, because no checkpoint can pass its transaction.
func (s *Store) Export(ctx context.Context, sink store.Sink) error {
	tx, err := s.reader.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it has only read
	var position store.Position
	if err := tx.QueryRowContext(ctx, `SELECT commits, last_event FROM position`).Scan(&position.Commits, &position.LastEvent); err != nil {
		return err
	}
	if err := sink.Position(position); err != nil {
		return err
	}
	if err := eachBody(ctx, tx, `SELECT kind, body FROM records`, sink.Record); err != nil {
		return err
	}
	return eachBody(ctx, tx, `SELECT last_seq, lines FROM events ORDER BY last_seq`, eachEvent(sink.Event))
}

func eachBody[K any](ctx context.Context, tx *sql.Tx, query string, take func(K, []byte) error) error {
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scanBody(rows, take); err != nil {
			return err
		}
	}
	return rows.Err()
}

func scanBody[K any](rows *sql.Rows, take func(K, []byte) error) error {
	var key K
	var body sql.RawBytes
	if err := rows.Scan(&key, &body); err != nil {
		return err
	}
	return take(key, body)
}
