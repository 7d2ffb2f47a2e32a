package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/record"
)

const (
	advance = `UPDATE position SET commits = ?, last_event = ? WHERE commits = ?`
	put     = `INSERT INTO records (kind, id, project, parent, player, key, state, ended_at, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (kind, id) DO UPDATE SET state = excluded.state, ended_at = excluded.ended_at, body = excluded.body`
	// putLive touches no index of a record that is there. It changes no row if that has ended, as a deleted project of the same name has.
	putLive = `INSERT INTO records (kind, id, project, parent, player, key, state, ended_at, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (kind, id) DO UPDATE SET state = excluded.state, body = excluded.body WHERE ended_at IS NULL`
	remove    = `DELETE FROM records WHERE kind = ? AND id = ?`
	addEvents = `INSERT INTO events (last_seq, time, lines) VALUES (?, ?, ?)`

	pruneLimit   = 500
	pruneRecords = `DELETE FROM records WHERE rowid IN (SELECT rowid FROM records WHERE ended_at IS NOT NULL AND ended_at < ? LIMIT ?)`
	// Events go from the front only, so that the rest has no gap even if the clock was once set back.
	pruneEvents = `DELETE FROM events WHERE last_seq <= (
		SELECT max(last_seq) FROM (SELECT last_seq, time FROM events ORDER BY last_seq LIMIT ?) WHERE time < ? OR last_seq <= ?)`
)

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, batch store.Batch) error {
	ctx = context.WithoutCancel(ctx)
	statements := map[string]*sql.Stmt{}
	for _, query := range []string{advance, put, putLive, remove, addEvents} {
		statement, err := s.writer.prepare(ctx, query)
		if err != nil {
			return err
		}
		statements[query] = statement
	}
	tx, err := s.writer.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	for query, statement := range statements {
		statements[query] = tx.StmtContext(ctx, statement)
	}
	if err := write(ctx, statements, batch); err != nil {
		return err
	}
	defer s.checkpoints.committed(batch.Next().Commits)
	return tx.Commit()
}

func write(ctx context.Context, statements map[string]*sql.Stmt, batch store.Batch) error {
	next := batch.Next()
	advanced, err := affected(statements[advance].ExecContext(ctx, next.Commits, next.LastEvent, batch.Base.Commits))
	if err != nil {
		return err
	}
	if advanced == 0 {
		return store.ErrStale
	}
	for _, r := range batch.Puts {
		if err := writeRecord(ctx, statements, r); err != nil {
			return err
		}
	}
	for _, m := range batch.Deletes {
		if _, err := statements[remove].ExecContext(ctx, string(m.Kind), m.ID); err != nil {
			return err
		}
	}
	return writeEvents(ctx, statements[addEvents], batch.Events)
}

func writeRecord(ctx context.Context, statements map[string]*sql.Stmt, r record.Record) error {
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	m := r.Meta()
	endedAt := sql.NullInt64{Int64: m.EndedAt.UnixMilli(), Valid: m.Ended()}
	columns := []any{string(m.Kind), m.ID, m.Project, m.Parent, m.Player, m.Key, m.State, endedAt, string(body)}
	if !m.Ended() {
		if written, err := affected(statements[putLive].ExecContext(ctx, columns...)); err != nil || written > 0 {
			return err
		}
	}
	_, err = statements[put].ExecContext(ctx, columns...)
	return err
}

// Prune implements store.Store.
func (s *Store) Prune(ctx context.Context, horizon store.Horizon) (more bool, err error) {
	records, err := affected(s.writer.db.ExecContext(ctx, pruneRecords, horizon.EndedBefore.UnixMilli(), pruneLimit))
	if err != nil {
		return false, err
	}
	events, err := affected(s.writer.db.ExecContext(ctx, pruneEvents, pruneLimit, horizon.EventsBefore.UnixMilli(), horizon.EventsUpTo))
	return records == pruneLimit || events == pruneLimit, err
}

func affected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
