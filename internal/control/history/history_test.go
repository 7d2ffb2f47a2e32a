package history

import (
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

func TestMain(m *testing.M) { coretest.Main(m) }

func TestAPlayerWhoIsSeatedAndLoggedCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		header := func(id string) record.Header { return record.Header{ID: id, Project: "p"} }
		node := fleet.Node{Header: header("node")}
		node.Offer.Region = "eu"
		s, _ := state.New([]record.Record{node, session.Session{Header: header("match"), Server: "server", Endpoint: session.Endpoint{Region: "eu"}}})
		h := New()
		expect := func(now, peak int) {
			t.Helper()
			h.Committed(s, s.Changes())
			s.Committed()
			if eu := h.Read("p", Periods[0])[0]; eu.Name != "eu" || eu.Players != now || eu.Steps[Steps-1].Players != peak {
				t.Errorf("%s has %d players and a peak of %d, not %d and %d", eu.Name, eu.Players, eu.Steps[Steps-1].Players, now, peak)
			}
		}
		seat := session.Seat{Header: header("seat"), State: session.SeatActive, Session: "match"}
		s.Seats.Put(seat)
		s.Seats.Put(session.Seat{Header: header("unused"), State: session.SeatReserved, Session: "match"})
		expect(1, 1)
		s.PlayerSessions.Put(presence.PlayerSession{Header: header("same"), Host: presence.Host{ID: "server", Node: "node"}})
		s.Seats.Put(seat)
		expect(1, 1)
		s.PlayerSessions.Put(presence.PlayerSession{Header: header("other"), Host: presence.Host{ID: "world", Node: "node"}})
		s.PlayerSessions.Put(presence.PlayerSession{Header: header("forged"), Host: presence.Host{ID: "world", Node: "node"}, Link: presence.Link{Unconfirmed: true}})
		expect(2, 2)
		h.Loaded(s)
		expect(2, 2)
		seat.Move(session.SeatCompleted, time.Now(), "left")
		s.Seats.Put(seat)
		s.PlayerSessions.Delete("same")
		expect(1, 2)
		time.Sleep(time.Minute)
		expect(1, 1)
		if other := h.Read("q", Periods[0]); other != nil {
			t.Errorf("another project has %v", other)
		}
	})
}

func TestEachPeriodHoldsExactlyTheEventsOfItsSteps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var past series
		var times []time.Time
		now := time.Unix(1_800_000_000, 0)
		for _, gap := range rapid.SliceOfN(rapid.Int64Range(0, int64(30*time.Hour)), 1, 30).Draw(t, "gaps") {
			now = now.Add(time.Duration(gap))
			past.advance(now)
			past.add(Step{Unplaced: 1})
			times = append(times, now)
		}
		past.advance(now.Add(-time.Hour)) // a clock that is set back loses nothing
		for i, period := range Periods {
			var want [Steps]Step
			for _, at := range times {
				if back := now.Truncate(period/Steps).Sub(at.Truncate(period/Steps)) / (period / Steps); back < Steps {
					want[Steps-1-back].Unplaced++
				}
			}
			if got := past.read(i); got != want {
				t.Fatalf("over %s: %v, not %v", period, got, want)
			}
		}
	})
}
