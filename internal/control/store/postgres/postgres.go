// Package postgres is the store that several replicas share. One of them leads at a time, and only its commits go through.
package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/control/store/schema"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	// format is the number of the last migration.
	format      = 1
	connections = 8
	// migrationLock is an arbitrary number that names Berth's advisory lock.
	migrationLock  = 0x6265727468
	connectTimeout = 5 * time.Second
)

// Database is one replica's way to the database, whether or not it leads.
type Database struct {
	// leader has the connections of the loop's commits and of the lease, which no list may take.
	pool, leader *pgxpool.Pool
	holder       string
}

// querier is a pool or a transaction.
type querier interface {
	Exec(ctx context.Context, sql string, arguments ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, arguments ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, arguments ...any) pgx.Row
}

// IsURL reports whether a store's address is meant for this package.
func IsURL(address string) bool {
	return strings.HasPrefix(address, "postgres://") || strings.HasPrefix(address, "postgresql://")
}

// Open connects to the database at url, and creates or migrates its tables as needed. No error shows the password.
func Open(ctx context.Context, url string) (_ *Database, err error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	settings := config.ConnConfig.RuntimeParams
	settings["application_name"] = cmp.Or(settings["application_name"], "berth")
	config.AfterConnect = prepareSession
	d := &Database{holder: rand.Text()}
	for pool, size := range map[**pgxpool.Pool]int32{&d.pool: connections, &d.leader: 2} {
		config := config.Copy()
		config.MaxConns = size
		if *pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
			return nil, err
		}
	}
	if err := d.migrate(ctx); err != nil {
		d.Close()
		return nil, fmt.Errorf("open the PostgreSQL database %s: %w", config.ConnConfig.Database, err)
	}
	return d, nil
}

// prepareSession makes commits wait for the disk whatever the server's default is, and keeps plans that were made for empty tables usable.
func prepareSession(ctx context.Context, conn *pgx.Conn) error {
	if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" {
		return fmt.Errorf("its encoding is %s; create it with ENCODING UTF8", encoding)
	}
	_, err := conn.Exec(ctx, `SET enable_seqscan = off; SET jit = off; SET default_transaction_isolation = 'read committed';
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`)
	return err
}

// migrate lets replicas that start together take turns.
func (d *Database) migrate(ctx context.Context) error {
	return pgx.BeginFunc(ctx, d.leader, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(migrationLock)); err != nil {
			return err
		}
		db := stdlib.OpenDBFromPool(d.pool)
		defer db.Close()
		return schema.Migrate(ctx, goose.DialectPostgres, db, migrations, goose.WithTableName("berth_versions"))
	})
}

// Close needs every term to be closed.
func (d *Database) Close() {
	d.pool.Close()
	d.leader.Close()
}

// Keys returns the installation's keys. Of replicas that create one at the same time, all get the first one's.
func (d *Database) Keys(ctx context.Context) store.Keys { return keysIn(ctx, d.pool) }

func keysIn(ctx context.Context, db querier) store.Keys {
	return func(name string, create func() ([]byte, error)) (content []byte, err error) {
		if err = db.QueryRow(ctx, `SELECT content FROM berth_keys WHERE name = $1`, name).Scan(&content); !errors.Is(err, pgx.ErrNoRows) {
			return content, err
		}
		if content, err = create(); err != nil {
			return nil, err
		}
		err = db.QueryRow(ctx, `INSERT INTO berth_keys VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING content`, name, content).Scan(&content)
		return content, err
	}
}

var errInUse = errors.New("the database already holds a Berth; restore into a new one")

// Fill lets fill write to an unused database, in one transaction. A replica that starts meanwhile waits for it.
func (d *Database) Fill(ctx context.Context, fill func(store.Store, store.Files, store.Keys) error) error {
	return pgx.BeginFunc(ctx, d.pool, func(tx pgx.Tx) error {
		var used bool
		if _, err := tx.Exec(ctx, `LOCK berth_keys, berth_lease`); err != nil {
			return err
		}
		if err := tx.QueryRow(ctx, `SELECT commits > 0 OR term > 0 OR EXISTS (SELECT FROM berth_keys) FROM berth_position`).Scan(&used); err != nil || used {
			return cmp.Or(err, errInUse)
		}
		t := &Term{db: tx, writer: tx}
		t.ctx, t.end = context.WithCancelCause(ctx)
		defer t.end(nil)
		return fill(t, t.Files(), keysIn(ctx, tx))
	})
}
