package postgres

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/berth/berth/internal/control/store"
)

const (
	// commit is one statement, so that it takes one round trip and holds no lock between two.
	commit = `WITH advanced AS (
			UPDATE berth_position SET commits = $3, last_event = $4 WHERE term = $1 AND commits = $2 RETURNING 1
		), put AS (
			INSERT INTO berth_records SELECT r.* FROM advanced,
				unnest($5::text[], $6::bytea[], $7::bytea[], $8::bytea[], $9::bytea[], $10::bytea[], $11::bytea[], $12::bigint[], $13::text[]) AS r
			ON CONFLICT (kind, id) DO UPDATE SET state = excluded.state, ended_at = excluded.ended_at, body = excluded.body
		), removed AS (
			DELETE FROM berth_records WHERE ctid = ANY (ARRAY(
				SELECT (SELECT ctid FROM berth_records WHERE kind = gone.kind AND id = gone.id)
				FROM advanced, unnest($14::text[], $15::bytea[]) AS gone (kind, id)))
		), added AS (
			INSERT INTO berth_events SELECT e.* FROM advanced, unnest($16::bigint[], $17::bigint[], $18::text[]) AS e
		) SELECT EXISTS (SELECT FROM advanced), term FROM berth_position`

	pruneLimit   = 500
	pruneRecords = `DELETE FROM berth_records WHERE ctid = ANY (ARRAY(SELECT ctid FROM berth_records WHERE ended_at < $1 LIMIT $2))`
	// Events go from the front only, so that the rest has no gap even if the clock was once set back.
	pruneEvents = `DELETE FROM berth_events WHERE seq <= (
		SELECT max(seq) FROM (SELECT seq, time FROM berth_events ORDER BY seq LIMIT $1) AS oldest WHERE time < $2 OR seq <= $3)`
)

// Commit implements store.Store. If it cannot know whether the batch went through, the term ends, and the next one loads what did.
func (t *Term) Commit(_ context.Context, batch store.Batch) error {
	arguments, err := columnsOf(batch)
	if err != nil {
		return err
	}
	var advanced bool
	var term int64
	next := batch.Next()
	err = t.writer.QueryRow(t.ctx, commit, append([]any{t.number, batch.Base.Commits, next.Commits, next.LastEvent}, arguments...)...).Scan(&advanced, &term)
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil && advanced:
		return nil
	case err == nil && term == t.number:
		return store.ErrStale
	case err == nil:
		err = errDeposed
	case refused && refusal.SeverityUnlocalized == "ERROR":
		return err
	}
	t.end(err)
	return err
}

func columnsOf(batch store.Batch) ([]any, error) {
	var kinds, bodies, goneKinds, eventBodies []string
	var ids, projects, parents, players, keys, states, goneIDs [][]byte
	var ends []*int64
	var seqs, times []int64
	for _, r := range batch.Puts {
		body, err := json.Marshal(r)
		if err != nil {
			return nil, err
		}
		m := r.Meta()
		kinds, ids, projects, parents = append(kinds, string(m.Kind)), append(ids, []byte(m.ID)), append(projects, []byte(m.Project)), append(parents, []byte(m.Parent))
		players, keys, states, bodies = append(players, []byte(m.Player)), append(keys, []byte(m.Key)), append(states, []byte(m.State)), append(bodies, string(body))
		if ends = append(ends, nil); m.Ended() {
			ends[len(ends)-1] = new(m.EndedAt.UnixMilli())
		}
	}
	for _, m := range batch.Deletes {
		goneKinds, goneIDs = append(goneKinds, string(m.Kind)), append(goneIDs, []byte(m.ID))
	}
	for _, event := range batch.Events {
		body, err := json.Marshal(event)
		if err != nil {
			return nil, err
		}
		seqs, times, eventBodies = append(seqs, event.Seq), append(times, event.Time.UnixMilli()), append(eventBodies, string(body))
	}
	return []any{kinds, ids, projects, parents, players, keys, states, ends, bodies, goneKinds, goneIDs, seqs, times, eventBodies}, nil
}

// Prune implements store.Store. It needs no fence: what is old enough for one leader is so for the next.
func (t *Term) Prune(_ context.Context, horizon store.Horizon) (more bool, err error) {
	records, err := t.db.Exec(t.ctx, pruneRecords, horizon.EndedBefore.UnixMilli(), pruneLimit)
	if err != nil {
		return false, err
	}
	events, err := t.db.Exec(t.ctx, pruneEvents, pruneLimit, horizon.EventsBefore.UnixMilli(), horizon.EventsUpTo)
	return records.RowsAffected() == pruneLimit || events.RowsAffected() == pruneLimit, err
}
