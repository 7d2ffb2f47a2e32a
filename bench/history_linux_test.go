package bench

import (
	"crypto/rand"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/control/store/sqlite"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// BenchmarkHistory runs 200 sessions beside a million that have ended, each with its placement and a seat. The peer has only the 200.
func BenchmarkHistory(b *testing.B) {
	const nodes, sessions, ended = 2, 200, 1_000_000
	old, fresh := testrig.New(b), testrig.New(b)
	control := old.Control()
	seed := populate(b, old, control, nodes, sessions)
	peer := populate(b, fresh, fresh.Control(), nodes, sessions)
	control.Stop(syscall.SIGTERM)
	repeatHistory(b, filepath.Join(control.Data, "control", "berth.db"), ended)
	control.Start()
	testrig.Await(b, "the nodes are back", func() bool { return readyNodes(old) == nodes })

	page := func(request *berthv1.ListSessionsRequest) operation {
		return func(b *testing.B, in installation, _ int) {
			if got := must(in.Client.ListSessions(b.Context(), request)).Sessions; len(got) != 100 {
				b.Errorf("a page has %d sessions", len(got))
			}
		}
	}
	compare(b, "first-page", seed, peer, page(&berthv1.ListSessionsRequest{}))
	compare(b, "newest-page", seed, peer, page(&berthv1.ListSessionsRequest{Fleet: "f", Page: &berthv1.Page{NewestFirst: true}}))
	compare(b, "live-page", seed, peer, page(&berthv1.ListSessionsRequest{Filter: &berthv1.Filter{State: "active"}}))
	compare(b, "placement", seed, peer, placeBriefly)
	compare(b, "seat", seed, peer, reserveAndRemove)
}

// repeatHistory writes ended copies of a stored session, its placement and a seat, with random keys and players. Through the API that would take half an hour.
func repeatHistory(b *testing.B, path string, count int) {
	const perCommit = 10_000
	db := must(sqlite.Open(b.Context(), path))
	defer db.Close()
	s, p, seat := first[session.Session](b, db), first[session.Placement](b, db), first[session.Seat](b, db)
	s.State, seat.State = session.Ended, session.SeatCompleted
	position, caller := must(db.Load(b.Context())).Position, access.Caller{Project: s.Project}
	header := func(prefix string) record.Header {
		return record.Header{ID: prefix + "-" + uuid.Must(uuid.NewV7()).String(), Project: s.Project, CreatedAt: time.Now(), EndedAt: time.Now()}
	}
	for range count / perCommit {
		batch := store.Batch{Base: position}
		for range perCommit {
			s.Header, p.Header, seat.Header = header(session.IDPrefix), header("plc"), header("psess")
			s.Placement, p.Session, seat.Session = p.ID, s.ID, s.ID
			p.Key, seat.Key, seat.Player = caller.ScopedKey(rand.Text()), caller.ScopedKey(rand.Text()), rand.Text()
			batch.Puts = append(batch.Puts, s, p, seat)
		}
		must(0, db.Commit(b.Context(), batch))
		position = batch.Next()
	}
}

func first[T record.Record](b *testing.B, db store.Store) T {
	page, _, err := store.Page[T](b.Context(), db, store.Query{Limit: 1})
	return must(page, err)[0]
}
