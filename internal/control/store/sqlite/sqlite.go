// Package sqlite is the store in one local file.
package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/berth/berth/internal/control/store/schema"

	"github.com/pressly/goose/v3"
	driver "modernc.org/sqlite"
)

//go:embed migrations/*.sql
var migrations embed.FS

const readers = 4

// Store implements store.Store.
type Store struct {
	writer, reader *database
	checkpoints    *checkpointer
}

// Open opens the database at path, and creates or migrates it as needed.
func Open(ctx context.Context, path string) (*Store, error) {
	// A commit need not wait for a file's timestamps. A platform without this call stays with fsync.
	_, _ = driver.Fdatasync(true)
	// SQLite gives its side files the mode of this one.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	writer, err := connect(path, 1, "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=cache_size(-32768)&_pragma=temp_store(MEMORY)&_pragma=wal_autocheckpoint(4000)&_pragma=journal_size_limit(33554432)")
	if err != nil {
		return nil, err
	}
	if err := schema.Migrate(ctx, goose.DialectSQLite3, writer.db, migrations); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), writer.db.Close())
	}
	reader, err := connect(path, readers, "_pragma=query_only(1)")
	if err != nil {
		return nil, errors.Join(err, writer.db.Close())
	}
	background, err := connect(path, 1, "_pragma=synchronous(FULL)")
	if err != nil {
		return nil, errors.Join(err, reader.db.Close(), writer.db.Close())
	}
	return &Store{writer: writer, reader: reader, checkpoints: startCheckpointer(ctx, background.db)}, nil
}

// Holds implements store.Store. The lock on the data directory keeps every other process out.
func (s *Store) Holds() error { return nil }

// Close implements store.Store.
func (s *Store) Close() error {
	return errors.Join(s.checkpoints.close(), s.reader.db.Close(), s.writer.db.Close())
}

// database is a pool of connections that prepares each statement once.
type database struct {
	db         *sql.DB
	mu         sync.Mutex
	statements map[string]*sql.Stmt
}

func connect(path string, connections int, options string) (*database, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: "_pragma=busy_timeout(5000)&" + options}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return &database{db: db, statements: map[string]*sql.Stmt{}}, nil
}

// prepare must not be called while the caller holds a connection of the pool.
func (d *database) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if statement, ok := d.statements[query]; ok {
		return statement, nil
	}
	statement, err := d.db.PrepareContext(ctx, query)
	if err == nil {
		d.statements[query] = statement
	}
	return statement, err
}

// each runs a query and calls scan for each row.
func (d *database) each(ctx context.Context, query string, arguments []any, scan func(*sql.Rows) error) error {
	statement, err := d.prepare(ctx, query)
	if err != nil {
		return err
	}
	// Queries are short, and the driver spends a goroutine on each one that can be cancelled.
	rows, err := statement.QueryContext(context.WithoutCancel(ctx), arguments...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
