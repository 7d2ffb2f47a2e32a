package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"

	"github.com/berth/berth/internal/control/store"
)

// eventsPerRow bounds a row of the table events, which holds a run of events of one instant. A row for each would cost a quarter of a commit.
const eventsPerRow = 64

func writeEvents(ctx context.Context, insert *sql.Stmt, events []store.Event) error {
	var lines bytes.Buffer
	encoder, count := json.NewEncoder(&lines), 0
	for i := range events {
		event := &events[i]
		if err := encoder.Encode(event); err != nil {
			return err
		}
		if count++; count < eventsPerRow && i+1 < len(events) && events[i+1].Time.Equal(event.Time) {
			continue
		}
		if _, err := insert.ExecContext(ctx, event.Seq, event.Time.UnixMilli(), lines.String()); err != nil {
			return err
		}
		lines.Reset()
		count = 0
	}
	return nil
}

// eachEvent turns a taker of events into one of rows.
func eachEvent(take func(seq int64, body []byte) error) func(last int64, lines []byte) error {
	return func(last int64, lines []byte) error {
		seq := last - int64(bytes.Count(lines, []byte{'\n'}))
		for line := range bytes.Lines(lines) {
			seq++
			if err := take(seq, line[:len(line)-1]); err != nil {
				return err
			}
		}
		return nil
	}
}

// Events implements store.Store.
func (s *Store) Events(ctx context.Context, after int64, limit int) (events []store.Event, err error) {
	// The subquery finds where the wanted events begin, since older ones may have been pruned.
	const query = `SELECT last_seq, lines FROM events WHERE last_seq > ?1 AND last_seq < ?2 + (SELECT min(last_seq) FROM events WHERE last_seq > ?1) ORDER BY last_seq`
	takeRow := eachEvent(func(seq int64, body []byte) error {
		if seq <= after || len(events) == limit {
			return nil
		}
		events = append(events, store.Event{Seq: seq})
		return json.Unmarshal(body, &events[len(events)-1])
	})
	err = s.reader.each(ctx, query, []any{after, limit + eventsPerRow}, func(rows *sql.Rows) error { return scanBody(rows, takeRow) })
	return events, err
}
