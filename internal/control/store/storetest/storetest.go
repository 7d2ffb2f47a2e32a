// Package storetest is the suite that every store.Store has to pass.
package storetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
)

var epoch = time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)

// Run tests a store. newDatabase makes an empty database, and returns a function that opens it.
func Run(t *testing.T, newDatabase func(t *testing.T) (open func() store.Store)) {
	for name, test := range map[string]func(*subject){
		"records come back whole after a restart": testRestart,
		"a failed batch writes nothing":           testAtomicity,
		"lists filter and page":                   testLists,
		"any text can be stored and looked for":   testText,
		"an export is of one moment":              testExport,
		"events page from anywhere":               testEvents,
		"an id can be used again":                 testReuse,
		"pruning spares what is live or young":    testPrune,
	} {
		t.Run(name, func(t *testing.T) {
			s := &subject{t: t, open: newDatabase(t)}
			s.Store = s.open()
			test(s)
			s.equal(s.Close(), nil)
		})
	}
}

type subject struct {
	store.Store
	t        *testing.T
	open     func() store.Store
	position store.Position
}

func (s *subject) equal(got, want any) {
	s.t.Helper()
	if !reflect.DeepEqual(got, want) {
		s.t.Fatalf("got %+v, want %+v", got, want)
	}
}

func (s *subject) commit(batch store.Batch) {
	s.t.Helper()
	batch.Base = s.position
	s.equal(s.Commit(s.t.Context(), batch), nil)
	s.position = batch.Next()
}

func (s *subject) ids(query store.Query) string {
	s.t.Helper()
	query.Kind, query.Limit = record.Seat, 100
	records, err := s.List(s.t.Context(), query)
	s.equal(err, nil)
	var ids strings.Builder
	for _, r := range records {
		ids.WriteString(r.Meta().ID)
	}
	return ids.String()
}

func seat(id, sessionID, player string, endedAt time.Time) session.Seat {
	s := session.Seat{Header: record.Header{ID: id, Project: "p", CreatedAt: epoch, EndedAt: endedAt}, State: session.SeatActive, Session: sessionID, Player: player}
	if s.Ended() {
		s.State = session.SeatCompleted
	}
	return s
}

func testRestart(s *subject) {
	// All kinds share one id here, which must not make them collide.
	header := record.Header{ID: "same", Project: "p", Reason: "'; DROP TABLE records; --\x00\u202e", CreatedAt: epoch}
	preset := manifest.Presets()["teeworlds"]
	live := []record.Record{
		fleet.Fleet{Header: header, Spec: fleet.DefaultSpec()}.WithGame(preset), game.Game{Header: header, Spec: preset}, fleet.Node{Header: header},
		session.Placement{Header: header, Timeout: time.Second}, access.Project{Header: header}, session.Seat{Header: header},
		fleet.Server{Header: header, Stop: &fleet.Stop{At: epoch}}, session.Session{Header: header}, access.Token{Header: header},
	}
	gone := fleet.Node{Header: record.Header{ID: "gone"}}
	s.commit(store.Batch{Puts: append([]record.Record{gone, seat("ends", "s", "a", time.Time{})}, live...), Events: []store.Event{{Seq: 1, Time: epoch}}})
	s.commit(store.Batch{Puts: []record.Record{seat("ends", "s", "a", epoch)}, Deletes: []record.Meta{gone.Meta()}})
	s.equal(s.Close(), nil)

	s.Store = s.open()
	snapshot, err := s.Load(s.t.Context())
	s.equal(err, nil)
	s.equal(snapshot.Position, store.Position{Commits: 2, LastEvent: 1})
	byKind := func(records []record.Record) map[record.Kind][]record.Record {
		grouped := map[record.Kind][]record.Record{}
		for _, r := range records {
			grouped[r.Meta().Kind] = append(grouped[r.Meta().Kind], r)
		}
		return grouped
	}
	s.equal(byKind(snapshot.Records), byKind(live))
	s.equal(s.ids(store.Query{ID: "ends", State: "completed"}), "ends")
}

func testAtomicity(s *subject) {
	s.commit(store.Batch{Events: []store.Event{{Seq: 1}}})
	puts := []record.Record{seat("a", "s", "a", time.Time{})}
	s.equal(errors.Is(s.Commit(s.t.Context(), store.Batch{Puts: puts}), store.ErrStale), true)
	s.equal(s.Commit(s.t.Context(), store.Batch{Base: s.position, Puts: puts, Events: []store.Event{{Seq: 1}}}) != nil, true)
	s.equal(s.ids(store.Query{}), "")
	s.commit(store.Batch{Puts: puts})
	s.equal(s.ids(store.Query{}), "a")
}

func testLists(s *subject) {
	keyed, foreign := seat("3", "t", "alice", time.Time{}), seat("4", "t", "bob", time.Time{})
	keyed.Key, foreign.Project = "k", "q"
	s.commit(store.Batch{Puts: []record.Record{foreign, seat("2", "s", "bob", epoch), keyed, seat("1", "s", "alice", time.Time{})}})
	for query, want := range map[store.Query]string{
		{}: "1234", {Project: "p"}: "123", {Parent: "s"}: "12", {Player: "alice"}: "13", {Player: "bob", Project: "p"}: "2",
		{Key: "k"}: "3", {LiveOnly: true}: "134", {State: "completed"}: "2", {ID: "3", Parent: "s"}: "", {Player: "%"}: "",
		{After: "2"}: "34", {NewestFirst: true}: "4321", {NewestFirst: true, After: "3", Parent: "s", LiveOnly: true}: "1",
	} {
		s.equal(fmt.Sprint(query, s.ids(query)), fmt.Sprint(query, want))
	}
	page, next, err := store.Page[session.Seat](s.t.Context(), s, store.Query{Limit: 3})
	s.equal([]any{len(page), next, err}, []any{3, "3", nil})
	_, next, _ = store.Page[session.Seat](s.t.Context(), s, store.Query{Limit: 4})
	s.equal(next, "")
}

func testText(s *subject) {
	long := make([]byte, 8000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(long)
	odd := seat("a", "\x00", string(long), time.Time{})
	odd.Key = string(long)
	s.commit(store.Batch{Puts: []record.Record{odd, seat("B", "s", "b", time.Time{})}})
	for query, want := range map[store.Query]string{
		{}: "Ba", {Player: odd.Player}: "a", {Key: odd.Key}: "a", {Parent: "\x00"}: "a", {ID: "\xff\x00"}: "", {After: "B\xff"}: "a", {State: "\xff"}: "",
	} {
		s.equal(s.ids(query), want)
	}
}

// exported is a store.Sink that commits more as soon as the export has begun.
type exported struct {
	*subject
	seen []string
}

func (e *exported) Position(position store.Position) error {
	e.seen = append(e.seen, fmt.Sprint(position))
	e.commit(store.Batch{Puts: []record.Record{seat("late", "s", "a", epoch)}, Events: []store.Event{{Seq: 3}}})
	return nil
}

func (e *exported) Record(kind record.Kind, body []byte) error {
	r, err := store.Decode(kind, body)
	e.seen = append(e.seen, r.Meta().ID)
	return err
}

func (e *exported) Event(seq int64, body []byte) error {
	var event store.Event
	err := json.Unmarshal(body, &event)
	e.seen = append(e.seen, fmt.Sprint(seq, event.ID))
	return err
}

func testExport(s *subject) {
	s.commit(store.Batch{Puts: []record.Record{seat("ended", "s", "a", epoch)}, Events: []store.Event{{Seq: 1, ID: "x"}, {Seq: 2, ID: "y"}}})
	sink := &exported{subject: s}
	s.equal(s.Export(s.t.Context(), sink), nil)
	s.equal(sink.seen, []string{"{1 2}", "ended", "1x", "2y"})
}

func testPrune(s *subject) {
	young := epoch.Add(time.Hour)
	batch := store.Batch{Puts: []record.Record{seat("live", "s", "a", time.Time{}), seat("young", "s", "a", young)}}
	for i := range 1200 {
		batch.Puts = append(batch.Puts, seat(fmt.Sprint("old", i), "s", "a", epoch))
		batch.Events = append(batch.Events, store.Event{Seq: int64(i + 1), Time: epoch})
	}
	batch.Events = append(batch.Events, store.Event{Seq: 1201, Time: young}, store.Event{Seq: 1202, Time: young.Add(time.Second), ID: "kept"})
	s.commit(batch)
	for more := true; more; {
		var err error
		more, err = s.Prune(s.t.Context(), store.Horizon{EndedBefore: young, EventsBefore: young, EventsUpTo: 1201})
		s.equal(err, nil)
	}
	s.equal(s.ids(store.Query{}), "liveyoung")
	events, err := s.Events(s.t.Context(), 0, 10)
	s.equal([]any{events, err}, []any{batch.Events[1201:], nil})
}

func testEvents(s *subject) {
	var all []store.Event
	for _, size := range []int{1, 200, 3, 64, 65} {
		var batch store.Batch
		for range size {
			all = append(all, store.Event{Seq: int64(len(all) + 1), Time: epoch, ID: fmt.Sprint("line\nbreak", len(all))})
			batch.Events = append(batch.Events, all[len(all)-1])
		}
		s.commit(batch)
	}
	for after := range len(all) {
		limit := 1 + after%7*20
		events, err := s.Events(s.t.Context(), int64(after), limit)
		s.equal([]any{events, err}, []any{all[after:min(after+limit, len(all))], nil})
	}
}

func testReuse(s *subject) {
	s.commit(store.Batch{Puts: []record.Record{seat("again", "s", "a", epoch)}})
	s.equal(s.ids(store.Query{LiveOnly: true}), "")
	s.commit(store.Batch{Puts: []record.Record{seat("again", "s", "a", time.Time{})}})
	s.equal(s.ids(store.Query{LiveOnly: true}), "again")
}
