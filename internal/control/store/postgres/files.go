package postgres

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"

	"github.com/berth/berth/internal/control/store"
)

// Each statement that changes a file takes the term as $1, and does nothing in another.
const (
	leads     = `(SELECT term = $1 FROM berth_position)`
	writePart = `WITH allowed AS (
			SELECT WHERE ` + leads + ` AND $3::bigint <= coalesce((SELECT start + length(data) FROM berth_files WHERE name = $2 ORDER BY start DESC LIMIT 1), 0)
		), shortened AS (
			UPDATE berth_files SET data = substring(data FOR ($3 - start)::int) FROM allowed
			WHERE name = $2 AND start BETWEEN $3 - $5::bigint AND $3 - 1 AND start + length(data) > $3
		), dropped AS (
			DELETE FROM berth_files USING allowed WHERE name = $2 AND start > $3
		) INSERT INTO berth_files SELECT $2, $3, $4 FROM allowed ON CONFLICT (name, start) DO UPDATE SET data = excluded.data`
	// The count makes the deletion run before the first row takes its name.
	renameFile = `WITH replaced AS (
			DELETE FROM berth_files WHERE name = $3 AND ` + leads + ` AND EXISTS (SELECT FROM berth_files WHERE name = $2) RETURNING 1
		) UPDATE berth_files SET name = $3 WHERE name = $2 AND ` + leads + ` AND (SELECT count(*) FROM replaced) >= 0`
	deleteFile = `DELETE FROM berth_files WHERE name = $2 AND ` + leads
	// The first part is always among the rows, if only as no bytes, which shows that the file exists.
	readParts = `SELECT start, substring(data FROM least(greatest($2::bigint - start, 0), $4::bigint)::int + 1 FOR ($2 + $3::bigint - greatest(start, $2))::int)
		FROM berth_files WHERE name = $1 AND (start = 0 OR start BETWEEN $2 - $4 AND $2 + $3) ORDER BY start`
	listFiles = `SELECT name, sum(length(data))::bigint FROM berth_files WHERE name > $1 || '/' AND name < $1 || '0' GROUP BY name ORDER BY name`
)

type files struct{ *Term }

// Files returns the files, which can be changed for as long as the term lasts.
func (t *Term) Files() store.Files { return files{t} }

// change returns otherwise if the statement has changed no row for a cause of its own.
func (f files) change(otherwise error, statement string, arguments ...any) error {
	tag, err := f.db.Exec(f.ctx, statement, append([]any{f.number}, arguments...)...)
	if err == nil && tag.RowsAffected() == 0 {
		return cmp.Or(f.Holds(), otherwise)
	}
	return err
}

func (f files) Write(_ context.Context, name string, offset int64, data []byte) error {
	if len(data) > store.MaxPart {
		return fmt.Errorf("a part has %d bytes; the limit is %d", len(data), store.MaxPart)
	}
	if data == nil {
		data = []byte{} // nil would be NULL
	}
	return f.change(store.ErrGap, writePart, name, offset, data, int64(store.MaxPart))
}

func (f files) Rename(_ context.Context, from, to string) error {
	return f.change(fs.ErrNotExist, renameFile, from, to)
}

func (f files) Delete(_ context.Context, name string) error { return f.change(nil, deleteFile, name) }

func (f files) Read(_ context.Context, name string, offset int64, limit int) (data []byte, err error) {
	missing := fs.ErrNotExist
	err = eachBody(f.ctx, f.db, readParts, []any{name, offset, int64(limit), int64(store.MaxPart)}, func(_ int64, part []byte) error {
		data, missing = append(data, part...), nil
		return nil
	})
	return data, cmp.Or(err, missing)
}

func (f files) List(_ context.Context, folder string) ([]store.File, error) {
	rows, err := f.db.Query(f.ctx, listFiles, folder)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[store.File])
}
