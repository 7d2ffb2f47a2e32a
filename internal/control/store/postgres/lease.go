package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// Lease is how long a silent leader keeps its place.
	Lease      = 3 * time.Second
	renewEvery = Lease / 6
	// fencePatience is how long a new leader waits for an old one's commit, before it ends that connection.
	fencePatience = 500 * time.Millisecond

	// These go in the simple protocol, as one message, so that a replica that is paused halfway holds no lock.
	campaign = `WITH won AS (
			UPDATE berth_lease SET term = term + 1, holder = $1, url = $2, expires = clock_timestamp() + $3::bigint * interval '1 ms'
			WHERE (expires < clock_timestamp() OR holder = $1) AND (SELECT max(version_id) FROM berth_versions) <= $4 RETURNING term)
		SELECT coalesce((SELECT term FROM won), 0), term, CASE WHEN expires > clock_timestamp() THEN url ELSE '' END,
			(SELECT max(version_id) FROM berth_versions) FROM berth_lease`
	renew = `UPDATE berth_lease SET expires = clock_timestamp() + $2::bigint * interval '1 ms' WHERE term = $1`
	fence = `UPDATE berth_position SET term = $1 WHERE term < $1`
	// A commit takes this lock on the position's table.
	endOldCommits = `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE relation = 'berth_position'::regclass AND datname = current_database() AND mode = 'RowExclusiveLock' AND pid <> $1`
	simple = pgx.QueryExecModeSimpleProtocol
)

var errDeposed = errors.New("this replica no longer leads")

// Leader is the replica that holds the lease. Its URL is empty if there is none.
type Leader struct {
	Term int64
	URL  string
}

// Term is the store and the files for as long as this replica leads. It implements store.Store.
type Term struct {
	number     int64
	db, writer querier
	pool       *pgxpool.Pool
	// ctx bounds every statement. That of a caller does not, because cancelling a statement costs its connection.
	ctx     context.Context
	end     context.CancelCauseFunc
	renewer sync.WaitGroup
	// until is when the lease ends at the earliest, by this machine's monotonic clock.
	until atomic.Pointer[time.Time]
}

// Campaign takes the lead if it is free, and then returns a term that the caller has to close. Others reach this replica at url.
func (d *Database) Campaign(ctx context.Context, url string) (_ *Term, leader Leader, err error) {
	until := time.Now().Add(Lease)
	asking, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	var won, stored int64
	err = d.leader.QueryRow(asking, campaign, simple, d.holder, url, Lease.Milliseconds(), format).Scan(&won, &leader.Term, &leader.URL, &stored)
	if err == nil && leader.URL == "" && stored > format {
		err = fmt.Errorf("the database has format %d by now, from a newer Berth, so this replica cannot lead", stored)
	}
	if err != nil || won == 0 {
		return nil, leader, err
	}
	t := &Term{number: won, db: d.pool, writer: d.leader, pool: d.pool}
	t.ctx, t.end = context.WithCancelCause(context.WithoutCancel(ctx))
	t.until.Store(&until)
	t.renewer.Go(t.keepLease)
	if err := t.fence(); err != nil {
		return nil, Leader{}, errors.Join(err, t.Close())
	}
	return t, Leader{Term: won, URL: url}, nil
}

// fence makes the database refuse every earlier leader's commit. One that is under way ends first, either way.
func (t *Term) fence() error {
	conn, err := t.pool.Acquire(t.ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	self, fenced := conn.Conn().PgConn().PID(), make(chan struct{})
	defer close(fenced)
	t.renewer.Go(func() {
		select {
		case <-fenced:
		case <-time.After(fencePatience):
			if t.Holds() != nil {
				return
			}
			if _, err := t.db.Exec(t.ctx, endOldCommits, self); err != nil {
				t.end(fmt.Errorf("end the former leader's commit: %w", err))
			}
		}
	})
	tag, err := conn.Exec(t.ctx, fence, simple, t.number)
	if err == nil && tag.RowsAffected() == 0 {
		err = errDeposed
	}
	return cmp.Or(context.Cause(t.ctx), err)
}

func (t *Term) keepLease() {
	for pause := renewEvery; ; {
		select {
		case <-t.ctx.Done():
			return
		case <-time.After(pause):
		}
		until := time.Now().Add(Lease)
		renewing, cancel := context.WithDeadline(t.ctx, *t.until.Load())
		tag, err := t.writer.Exec(renewing, renew, simple, t.number, Lease.Milliseconds())
		cancel()
		switch pause = renewEvery; {
		case err == nil && tag.RowsAffected() == 0:
			t.end(errDeposed)
		case err == nil:
			t.until.Store(&until)
		case t.Holds() != nil:
			t.end(fmt.Errorf("%w: its lease could not be renewed: %w", errDeposed, err))
		default:
			pause = renewEvery / 5
		}
	}
}

// Context ends with the term, and has the cause.
func (t *Term) Context() context.Context { return t.ctx }

// Holds implements store.Store. It looks at the clock, so it is right at once after a pause.
func (t *Term) Holds() error {
	if until := t.until.Load(); t.ctx.Err() == nil && until != nil && time.Now().After(*until) {
		return errDeposed
	}
	return context.Cause(t.ctx)
}

// Close implements store.Store. It gives the lease back if it can, so that another replica need not wait for it.
func (t *Term) Close() error {
	t.end(errDeposed)
	t.renewer.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), renewEvery)
	defer cancel()
	_, _ = t.writer.Exec(ctx, renew, simple, t.number, -Lease.Milliseconds()) // otherwise it runs out
	return nil
}
