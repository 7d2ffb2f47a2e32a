package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/control/store/storetest"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/testrig"
)

func open(t *testing.T, url string) *Database {
	t.Helper()
	d, err := Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}

func lead(t *testing.T, d *Database) *Term {
	t.Helper()
	term, leader, err := d.Campaign(t.Context(), "http://"+d.holder)
	if term == nil {
		t.Fatalf("%+v leads (%v)", leader, err)
	}
	t.Cleanup(func() { _ = term.Close() })
	return term
}

// pause stops a term's renewals and lets its lease run out in the database, while it still believes in it.
func pause(t *testing.T, term *Term) {
	term.end(nil)
	term.renewer.Wait()
	term.ctx, term.end = context.WithCancelCause(context.Background())
	term.until.Store(new(time.Now().Add(time.Hour)))
	if _, err := term.db.Exec(t.Context(), `UPDATE berth_lease SET expires = '-infinity'`); err != nil {
		t.Fatal(err)
	}
}

func TestOnOneServer(t *testing.T) {
	server := testrig.StartPostgres(t)
	for name, test := range map[string]func(t *testing.T, database, url string){
		"files and keys": func(t *testing.T, _, url string) {
			d := open(t, url)
			storetest.RunFiles(t, lead(t, d).Files(), d.Keys(t.Context()))
		},
		"replicas that start together elect one": func(t *testing.T, _, url string) {
			var leaders atomic.Int32
			var starting sync.WaitGroup
			for range 4 {
				starting.Go(func() {
					d, err := Open(t.Context(), url)
					if err != nil {
						t.Error(err)
						return
					}
					t.Cleanup(d.Close)
					if term, _, _ := d.Campaign(t.Context(), "url"); term != nil {
						leaders.Add(1)
						t.Cleanup(func() { _ = term.Close() })
					}
				})
			}
			if starting.Wait(); leaders.Load() != 1 {
				t.Fatalf("%d lead", leaders.Load())
			}
		},
		"a former leader changes nothing":          testFence,
		"a commit that hangs does not keep a term": testHangingCommit,
		"commits wait for the disk": func(t *testing.T, database, url string) {
			server.SQL(database, "ALTER DATABASE "+database+" SET synchronous_commit = off")
			var setting string
			if err := open(t, url).leader.QueryRow(t.Context(), "SHOW synchronous_commit").Scan(&setting); setting != "on" {
				t.Fatal(setting, err)
			}
		},
		"a newer format is refused untouched": func(t *testing.T, database, url string) {
			running := open(t, url)
			server.SQL(database, "INSERT INTO berth_versions (version_id, is_applied) VALUES (999, true)")
			_, err := Open(t.Context(), url)
			_, _, campaignErr := running.Campaign(t.Context(), "url")
			if state := server.SQL(database, "SELECT term, (SELECT count(*) FROM berth_versions) FROM berth_lease"); strings.Count(fmt.Sprint(err, campaignErr), "newer Berth") != 2 || state != fmt.Sprint("0|", format+2) {
				t.Fatal(err, campaignErr, state)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			database, url := server.NewDatabase()
			test(t, database, url)
		})
	}
	storetest.Run(t, func(t *testing.T) func() store.Store {
		_, url := server.NewDatabase()
		return func() store.Store { return lead(t, open(t, url)) }
	})
}

func testFence(t *testing.T, _, url string) {
	old, next := lead(t, open(t, url)), open(t, url)
	if term, leader, err := next.Campaign(t.Context(), "url"); term != nil || leader.Term != 1 || leader.URL == "" {
		t.Fatalf("beside a leader: %+v, %v", leader, err)
	}
	if err := old.Files().Write(t.Context(), "builds/a", 0, []byte("kept")); err != nil {
		t.Fatal(err)
	}
	pause(t, old)
	term := lead(t, next)

	// The position is still the one that the old leader knows.
	_, _ = old.Files().Write(t.Context(), "builds/a", 0, nil), old.Files().Delete(t.Context(), "builds/a")
	err := old.Commit(t.Context(), store.Batch{Puts: []record.Record{session.Seat{Header: record.Header{ID: "a"}}}, Events: []store.Event{{Seq: 1}}})
	if !errors.Is(err, errDeposed) || old.Holds() == nil {
		t.Fatalf("the old leader's commit: %v", err)
	}
	_ = old.Close()
	snapshot, err := term.Load(t.Context())
	kept, _ := term.Files().Read(t.Context(), "builds/a", 0, 10)
	if err != nil || len(snapshot.Records) > 0 || snapshot.Position != (store.Position{}) || string(kept) != "kept" {
		t.Fatalf("the new leader has %+v and %q (%v)", snapshot, kept, err)
	}
	if other, _, _ := open(t, url).Campaign(t.Context(), "url"); other != nil {
		t.Fatal("the old leader has given the new one's lease away")
	}
	term.until.Store(new(time.Now()))
	if term.Holds() == nil {
		t.Fatal("a lease that has run out still holds")
	}
}

func testHangingCommit(t *testing.T, _, url string) {
	d := open(t, url)
	old := lead(t, d)
	hanging, err := d.pool.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = hanging.Rollback(t.Context()) }()
	pause(t, old)
	old.writer = hanging
	if err := old.Commit(t.Context(), store.Batch{}); err != nil {
		t.Fatal(err)
	}
	snapshot, err := lead(t, open(t, url)).Load(t.Context())
	if err != nil || snapshot.Position.Commits != 0 || hanging.Commit(t.Context()) == nil {
		t.Fatalf("%+v, %v", snapshot, err)
	}
}
