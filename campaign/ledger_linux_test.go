package campaign

import (
	"fmt"
	"slices"
	"sync"
	"time"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// promise is something that Berth has acknowledged. broken says how it no longer holds, or returns "".
type promise struct {
	what   string
	broken func() string
}

// deadline is something that has to time out by itself.
type deadline struct {
	what  string
	since time.Time
	over  func() bool
}

// resident is a session that lasts from one fault to the next, with a player on.
type resident struct {
	*berthv1.Placement
	seat string
}

// ledger is what the load has been told.
type ledger struct {
	mu *sync.Mutex
	// Those in kept have been checked once.
	fresh, kept []promise
	deadlines   []deadline
	// placements holds the id that each key has made.
	placements map[string]bool
	// serverOf is keyed by session.
	serverOf  map[string]string
	residents []resident
	// saved is the highest value of each world that is in its files for certain. killed holds the pids that a fault has killed.
	saved  map[string]int64
	killed map[int32]bool
	// seenRuns holds the runs of worlds' games since the last check.
	seenRuns map[string]bool
	// counts shows that the load has got somewhere.
	counts map[string]int
}

func newLedger() ledger {
	return ledger{
		mu: &sync.Mutex{}, placements: map[string]bool{}, serverOf: map[string]string{},
		saved: map[string]int64{}, killed: map[int32]bool{}, seenRuns: map[string]bool{}, counts: map[string]int{},
	}
}

func (l *ledger) note(write func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	write()
}

func (l *ledger) count(what string) { l.note(func() { l.counts[what]++ }) }

func (l *ledger) promise(kind, id string, broken func() string) {
	l.note(func() { l.fresh, l.counts[kind] = append(l.fresh, promise{kind + " " + id, broken}), l.counts[kind]+1 })
}

func (s *site) promisePlacement(request *berthv1.CreatePlacementRequest, p *berthv1.Placement) {
	s.note(func() { s.placements[p.Id] = true })
	s.promiseSession(p.Session, p.Server)
	s.promise(p.State+" placements", p.Id, func() string {
		again, err := s.Client.CreatePlacement(s.ctx, request)
		if now := again.GetPlacement(); now.GetId() != p.Id || now.GetState() != p.State || now.GetSession() != p.Session {
			return fmt.Sprintf("its key now gives %v, %v", now, err)
		}
		return ""
	})
}

func (s *site) promiseSession(id, server string) {
	if id == "" {
		return
	}
	var other string
	s.note(func() { other, s.serverOf[id] = s.serverOf[id], server })
	if other != "" {
		s.violate(twice, "session %s was given to two requests", id)
	}
}

// promiseSeat says that a seat is in one of states from now on.
func (s *site) promiseSeat(kind string, seat *berthv1.Seat, states ...string) {
	s.promise(kind, seat.Id, func() string {
		response, err := s.Client.GetSeat(s.ctx, &berthv1.GetSeatRequest{Id: seat.Id})
		if now := response.GetSeat(); now.GetPlayer() != seat.Player || now.GetSession() != seat.Session || !slices.Contains(states, now.GetState()) {
			return fmt.Sprintf("it is now %v, %v", now, err)
		}
		return ""
	})
}

func (s *site) promiseTicket(t *berthv1.Ticket) {
	s.promise(t.State+" tickets", t.Id, func() string {
		response, err := s.Client.GetTicket(s.ctx, &berthv1.GetTicketRequest{Id: t.Key})
		if now := response.GetTicket(); now.GetId() != t.Id || now.GetState() != t.State || now.Players[0].Seat != t.Players[0].Seat {
			return fmt.Sprintf("its key now gives %v, %v", now, err)
		}
		return ""
	})
}
