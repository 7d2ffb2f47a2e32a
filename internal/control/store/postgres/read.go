package postgres

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/record"
)

const readPosition = `SELECT commits, last_event FROM berth_position`

// Load implements store.Store. Behind the fence, nobody else commits.
func (t *Term) Load(context.Context) (snapshot store.Snapshot, err error) {
	if err = t.db.QueryRow(t.ctx, readPosition).Scan(&snapshot.Position.Commits, &snapshot.Position.LastEvent); err == nil {
		snapshot.Records, err = t.records(`SELECT kind, body FROM berth_records WHERE ended_at IS NULL`)
	}
	return snapshot, err
}

// List implements store.Store. Only the narrowest condition has a form that an index can serve.
func (t *Term) List(_ context.Context, q store.Query) ([]record.Record, error) {
	arguments, narrowest := []any{string(q.Kind), q.Limit}, q.Narrowest()
	query := []byte(`SELECT kind, body FROM berth_records WHERE kind = $1`)
	add := func(condition, column, value string) {
		arguments = append(arguments, []byte(value))
		query = fmt.Appendf(query, " AND "+condition, column, len(arguments))
	}
	for _, filter := range q.Filters() {
		switch {
		case filter.Column != narrowest:
			add(`%s || '' = $%d`, filter.Column, filter.Value)
		case narrowest == "key" || narrowest == "player":
			add(`%[1]s <> '' AND sha256(%[1]s) = sha256($%[2]d)`, filter.Column, filter.Value)
		default:
			add(`%s = $%d`, filter.Column, filter.Value)
		}
	}
	if narrowest == "live" {
		query = append(query, ` AND ended_at IS NULL`...)
	} else if q.LiveOnly {
		query = append(query, ` AND ended_at + 0 IS NULL`...)
	}
	behind, order := `%s > $%d`, ` ORDER BY id LIMIT $2`
	if q.NewestFirst {
		behind, order = `%s < $%d`, ` ORDER BY id DESC LIMIT $2`
	}
	if q.After != "" {
		add(behind, "id", q.After)
	}
	return t.records(string(query)+order, arguments...)
}

func (t *Term) records(query string, arguments ...any) (records []record.Record, err error) {
	err = eachBody(t.ctx, t.db, query, arguments, func(kind record.Kind, body []byte) error {
		decoded, err := store.Decode(kind, body)
		records = append(records, decoded)
		return err
	})
	return records, err
}

func eachBody[K any](ctx context.Context, db querier, query string, arguments []any, take func(K, []byte) error) error {
	rows, err := db.Query(ctx, query, arguments...)
	if err != nil {
		return err
	}
	var key K
	var body []byte
	_, err = pgx.ForEachRow(rows, []any{&key, &body}, func() error { return take(key, body) })
	return err
}

// Events implements store.Store.
func (t *Term) Events(_ context.Context, after int64, limit int) (events []store.Event, err error) {
	err = eachBody(t.ctx, t.db, `SELECT seq, body FROM berth_events WHERE seq > $1 ORDER BY seq LIMIT $2`, []any{after, limit}, func(seq int64, body []byte) error {
		events = append(events, store.Event{Seq: seq})
		return json.Unmarshal(body, &events[len(events)-1])
	})
	return events, err
}

// Export implements store.Store.
func (t *Term) Export(ctx context.Context, sink store.Sink) error {
	return pgx.BeginTxFunc(ctx, t.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		var position store.Position
		if err := tx.QueryRow(ctx, readPosition).Scan(&position.Commits, &position.LastEvent); err != nil {
			return err
		}
		if err := sink.Position(position); err != nil {
			return err
		}
		if err := eachBody(ctx, tx, `SELECT kind, body FROM berth_records`, nil, sink.Record); err != nil {
			return err
		}
		return eachBody(ctx, tx, `SELECT seq, body FROM berth_events ORDER BY seq`, nil, sink.Event)
	})
}
