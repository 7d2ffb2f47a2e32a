package bench

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/search"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

const searchedFleet = "fleet-1"

// crowdedFleet has count active sessions of 8 seats, on four maps, with 0 to 8 players each.
func crowdedFleet(count int) *state.State {
	dice := rand.New(rand.NewPCG(1, 2))
	var records []record.Record
	for i := range count {
		s := session.Session{State: session.Active, FleetID: searchedFleet, Settings: session.Settings{
			Name: fmt.Sprint("room ", dice.Uint32()), Seats: 8, Properties: map[string]string{"map": fmt.Sprint("dm", dice.IntN(4)), "mode": "ctf"},
		}}
		s.ID, s.CreatedAt = fmt.Sprintf("gsess-%036d", i), matchEpoch.Add(time.Duration(i)*time.Second)
		records = append(records, s)
		for range dice.IntN(9) {
			seat := session.Seat{State: session.SeatActive, Session: s.ID, Player: fmt.Sprint(len(records))}
			seat.ID = fmt.Sprintf("psess-%036d", len(records))
			records = append(records, seat)
		}
	}
	s, _ := state.New(records)
	return s
}

type listing struct {
	*session.Session
	taken int
}

// sortEverything is the peer: it filters in compiled Go, sorts all matches and keeps the first page.
func sortEverything(s *state.State, size int, keep func(listing) bool, order func(a, b listing) int) (page []session.Session) {
	var matches []listing
	for v := range s.ActiveSessions.Scan(searchedFleet) {
		if l := (listing{v, s.TakenSeats.Count(v.ID)}); keep(l) {
			matches = append(matches, l)
		}
	}
	slices.SortFunc(matches, func(a, b listing) int {
		if first := order(a, b); first != 0 {
			return first
		}
		return strings.Compare(a.ID, b.ID)
	})
	for _, l := range matches[:min(size, len(matches))] {
		page = append(page, *l.Session)
	}
	return page
}

// BenchmarkSearch compiles a search and takes its first page of 20 from 10,000 sessions, in this process,
// because one machine does not run that many servers. It takes turns with the peer, whose page has to be the same.
func BenchmarkSearch(b *testing.B) {
	const size, rounds = 20, 300
	s := crowdedFleet(10_000)
	all, fullest := func(listing) bool { return true }, func(a, b listing) int { return cmp.Compare(b.taken, a.taken) }
	for _, c := range []struct {
		name, filter, sort string
		keep               func(listing) bool
		order              func(a, b listing) int
	}{
		{"browser", "hasAvailablePlayerSessions = true AND gameSessionProperties.map <> 'dm0'", "playerSessionCount DESC",
			func(l listing) bool { return l.taken < l.Settings.Seats && l.Settings.Properties["map"] != "dm0" }, fullest},
		{"by-name", "", "gameSessionName ASC", all, func(a, b listing) int { return strings.Compare(a.Settings.Name, b.Settings.Name) }},
		{"newest", "", "creationTimeMillis DESC", all, func(a, b listing) int { return b.CreatedAt.Compare(a.CreatedAt) }},
		{"longest-filter", strings.Repeat("gameSessionProperties.map='x' OR ", 30) + "playerSessionCount>8", "playerSessionCount DESC",
			func(l listing) bool { return l.Settings.Properties["map"] == "x" || l.taken > 8 }, fullest},
	} {
		b.Run(c.name, func(b *testing.B) {
			own, peer := make([]time.Duration, rounds), make([]time.Duration, rounds)
			for i := range rounds {
				start := time.Now()
				got, _, err := must(search.Compile(c.filter, c.sort)).Page(s, searchedFleet, "", "", size)
				own[i], start = time.Since(start), time.Now()
				want := sortEverything(s, size, c.keep, c.order)
				peer[i] = time.Since(start)
				if err != nil || !slices.EqualFunc(got, want, func(a, b session.Session) bool { return a.ID == b.ID }) {
					b.Fatalf("got %v, %v; want %v", got, err, want)
				}
			}
			reportAgainstFloor(b, own, peer)
		})
	}
}
