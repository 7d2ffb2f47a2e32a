package hosting

import (
	"fmt"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

// Recover prepares freshly loaded state: the time that control was away counts against nothing,
// and fleets pick up the presets of this version.
func Recover(tx state.Tx) {
	for node := range tx.Nodes.All() {
		tx.Links[node.ID] = state.Link{HeardAt: tx.Now}
	}
	for p := range tx.Placements.All() {
		p.Deadline = later(p.Deadline, tx.Now.Add(p.Timeout))
		tx.Placements.Put(p)
	}
	for f := range tx.Fleets.All() {
		// A fleet that this version's preset does not fit keeps its copy of the old one.
		_ = putFleet(tx, f)
	}
}

// Tick does what falls due without any message. It runs a few times a second.
func Tick(tx state.Tx) {
	for p := range tx.Placements.All() {
		switch {
		case p.Ended():
		case !tx.Now.Before(p.Deadline):
			giveUp(tx, p, session.TimedOut, fmt.Sprintf("no session within %s; it was %s", p.Timeout, p.Reason))
		case p.State == session.Offered:
			leaveSilentNode(tx, p)
		}
	}
	for f := range tx.Fleets.All() {
		if len(f.Crashes) > 0 {
			forgetCrashLoops(tx, f)
		}
	}
	tx.UnsettleAll()
}

// leaveSilentNode tries p elsewhere when its node has been silent for the whole time to acknowledge.
// With nowhere else to go it stays: the game may have acknowledged long ago.
func leaveSilentNode(tx state.Tx, p session.Placement) {
	s, _ := tx.Sessions.Get(p.Session)
	if isHeard(tx, s.Node) || tx.Now.Sub(tx.Links[s.Node].HeardAt) < s.AckTimeout {
		return
	}
	f, _ := tx.Fleets.Get(p.FleetID)
	if len(newPool(tx, f).nodesFor(p)) > 0 {
		stopServer(tx, s.Server, fleet.StopAbandoned, "its node fell silent before the game acknowledged the session")
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// postponeDeadlines takes an outage of the given length out of a node's deadlines. Those that wait
// for the game start afresh, because its SDK may itself need a while to connect again.
func postponeDeadlines(tx state.Tx, node string, outage time.Duration) {
	for seat := range tx.ReservedSeats.All(node) {
		s, _ := tx.Sessions.Get(seat.Session)
		seat.AcceptBy = later(seat.AcceptBy, tx.Now.Add(s.SeatTimeout))
		tx.Seats.Put(seat)
	}
	for s := range tx.TimedSessions.All(node) {
		if !s.AckBy.IsZero() {
			s.AckBy = later(s.AckBy, tx.Now.Add(s.AckTimeout))
		}
		if !s.JoinBy.IsZero() {
			s.JoinBy = later(s.JoinBy, tx.Now.Add(s.JoinTimeout))
		}
		if !s.EndBy.IsZero() {
			s.EndBy = s.EndBy.Add(min(max(outage, 0), tx.Now.Sub(s.CreatedAt)))
		}
		tx.Sessions.Put(s)
	}
}

func enforceDeadlines(tx state.Tx, node string) {
	due := func(deadline time.Time) bool { return !deadline.IsZero() && !tx.Now.Before(deadline) }
	for seat := range tx.ReservedSeats.All(node) {
		if due(seat.AcceptBy) {
			s, _ := tx.Sessions.Get(seat.Session)
			seat.Move(session.SeatTimedOut, tx.Now, fmt.Sprintf("not accepted within %s", s.SeatTimeout))
			tx.Seats.Put(seat)
		}
	}
	for s := range tx.TimedSessions.All(node) {
		switch {
		case due(s.AckBy):
			stopServer(tx, s.Server, fleet.StopUnacknowledged, fmt.Sprintf("the game did not acknowledge its session within %s", s.AckTimeout))
		case due(s.EndBy):
			stopServer(tx, s.Server, fleet.StopTimeLimit, fmt.Sprintf("the session reached its time limit of %s", s.TimeLimit))
		case due(s.JoinBy) && tx.TakenSeats.Count(s.ID) == 0:
			stopServer(tx, s.Server, fleet.StopUnjoined, fmt.Sprintf("nobody joined within %s", s.JoinTimeout))
		}
	}
}
