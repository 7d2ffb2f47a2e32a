package sqlite

import (
	"context"
	"database/sql"

	"github.com/berth/berth/internal/link"
)

// commitsPerCheckpoint is about 4 MiB of log.
const commitsPerCheckpoint = 64

// checkpointer copies the write-ahead log into the database beside the commits. SQLite's own checkpoint
// runs inside a commit and holds its callers up; with this one it only has the last few pages left to do.
type checkpointer struct {
	db   *sql.DB
	due  link.Bell
	done chan struct{}
}

func startCheckpointer(ctx context.Context, db *sql.DB) *checkpointer {
	c := &checkpointer{db: db, due: link.NewBell(), done: make(chan struct{})}
	go func() {
		defer close(c.done)
		for range c.due {
			// If this fails the log grows, and commits report the cause.
			_, _ = db.ExecContext(context.WithoutCancel(ctx), `PRAGMA wal_checkpoint(PASSIVE)`)
		}
	}()
	return c
}

func (c *checkpointer) committed(commits int64) {
	if commits%commitsPerCheckpoint == 0 {
		c.due.Ring()
	}
}

func (c *checkpointer) close() error {
	close(c.due)
	<-c.done
	return c.db.Close()
}
