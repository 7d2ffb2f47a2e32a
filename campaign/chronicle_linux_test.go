package campaign

import (
	"context"
	"strconv"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// chronicle follows the events, which show every state that a record has been in, in the order of commits.
type chronicle struct {
	cursor int
	// seatOf is keyed by player. No player of the load asks twice.
	seatOf map[string]string
	// taken holds the live seats by session, and hosting the live session by server.
	taken   map[string]map[string]bool
	hosting map[string]string
	// endedServers have ended since the last check.
	endedServers []*berthv1.Server
}

func newChronicle() chronicle {
	return chronicle{seatOf: map[string]string{}, taken: map[string]map[string]bool{}, hosting: map[string]string{}}
}

// readEvents catches up to an event of its own making.
func (s *site) readEvents() {
	mark := must(s.Client.CreatePlacement(s.ctx, &berthv1.CreatePlacementRequest{Fleet: "none"})).Placement.Id
	must(s.Client.AbortPlacement(s.ctx, &berthv1.AbortPlacementRequest{Id: mark}))
	s.note(func() { s.placements[mark] = true })
	ctx, cancel := context.WithTimeout(s.ctx, s.patience)
	defer cancel()
	for event, err := range s.Client.Events(ctx, &berthv1.WatchEventsRequest{Cursor: strconv.Itoa(s.cursor)}) {
		if err != nil {
			s.violate(lost, "the events do not go on after %d: %v", s.cursor, err)
			return
		}
		s.cursor = must(strconv.Atoi(event.Cursor))
		if s.follow(event); event.Id == mark && event.State == "aborted" {
			return
		}
	}
}

func (s *site) follow(e *berthv1.Event) {
	switch e.Kind + " " + e.State {
	case "placement pending":
		if p := must(s.Client.GetPlacement(s.ctx, &berthv1.GetPlacementRequest{Id: e.Id})).Placement; p.Fleet != "duel" && !s.placements[e.Id] {
			s.violate(twice, "no request was told of %v", p)
		}
	case "session activating":
		server := must(s.Client.GetSession(s.ctx, &berthv1.GetSessionRequest{Id: e.Id})).Session.Server
		if other := s.hosting[server]; other != "" {
			s.violate(twice, "%s got %s while it had %s", server, e.Id, other)
		}
		s.hosting[server], s.taken[e.Id] = e.Id, map[string]bool{}
	case "session ended", "session failed":
		for server, session := range s.hosting {
			if session == e.Id {
				delete(s.hosting, server)
			}
		}
		if left := s.taken[e.Id]; len(left) > 0 {
			s.violate(leaked, "%s has ended with the seats %v", e.Id, left)
		}
		delete(s.taken, e.Id)
	case "seat reserved":
		s.followSeat(e)
	case "seat completed", "seat timed_out":
		delete(s.taken[e.Session], e.Id)
	case "server stopped", "server failed":
		s.endedServers = append(s.endedServers, &berthv1.Server{Id: e.Id, EndTime: e.Time})
	}
}

func (s *site) followSeat(e *berthv1.Event) {
	if other := s.seatOf[e.Player]; other != "" && other != e.Id {
		s.violate(twice, "player %s has got the seats %s and %s", e.Player, other, e.Id)
	}
	s.seatOf[e.Player] = e.Id
	taken := s.taken[e.Session]
	if taken == nil {
		s.violate(twice, "seat %s is in %s, which does not run", e.Id, e.Session)
		return
	}
	// No session has fewer than two seats.
	if taken[e.Id] = true; len(taken) > 2 {
		if seats := must(s.Client.GetSession(s.ctx, &berthv1.GetSessionRequest{Id: e.Session})).Session.Seats; len(taken) > int(seats) {
			s.violate(twice, "%s has given out %d of its %d seats", e.Session, len(taken), seats)
		}
	}
}
