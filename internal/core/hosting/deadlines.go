package hosting

import (
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
)

// silencePatience is how long a placement without a time-out of its own waits for its server's silent node.
const silencePatience = 10 * time.Minute

// Recover prepares freshly loaded state: the time that control was away counts against nothing,
// and fleets and worlds pick up the presets of this version.
func Recover(tx state.Tx) {
	for node := range tx.Nodes.All() {
		tx.Links[node.ID] = state.Link{HeardAt: tx.Now}
	}
	recoverComputes(tx)
	restartPlacements(tx)
	for f := range tx.Fleets.All() {
		// A fleet that this version's preset does not fit keeps its copy of the old one.
		_ = putFleet(tx, f)
	}
	for w := range tx.Worlds.All() {
		_ = tending.Put(tx, w) // likewise
	}
}

func restartPlacements(tx state.Tx) {
	for p := range tx.Placements.Where(func(p *session.Placement) bool { return !p.Ended() }) {
		restartPlacement(tx, p)
	}
	tx.TickedAt = tx.Now
}

func restartPlacement(tx state.Tx, p session.Placement) {
	if p.Deadline = tx.Now.Add(p.Timeout); p.CreatedAt.After(tx.Now) {
		p.CreatedAt = tx.Now // the clock has been set back
	}
	tx.Placements.Put(p)
}

// Tick does what falls due without any message. It runs a few times a second.
func Tick(tx state.Tx) {
	if tx.WasPaused() {
		// The nodes have not been heard since.
		recoverComputes(tx)
		restartPlacements(tx)
		return
	}
	tx.TickedAt = tx.Now
	tickComputes(tx)
	for p := range tx.Placements.Where(func(p *session.Placement) bool { return !tx.Now.Before(p.Deadline) || p.State == session.Offered }) {
		switch {
		case p.Ended():
		case !tx.Now.Before(p.Deadline) && !waitsOutSilence(tx, p) && !waitsForBuild(tx, p):
			reason := fmt.Sprintf("no session within %s; it was %s", p.Timeout, p.Reason)
			if !strings.Contains(reason, p.LastFailure) {
				reason += "; an earlier server failed: " + p.LastFailure
			}
			giveUp(tx, p, session.TimedOut, reason)
		case p.State == session.Offered:
			leaveSilentNode(tx, p)
		}
	}
	for f := range tx.Fleets.Where(func(f *fleet.Fleet) bool { return len(f.Crashes) > 0 }) {
		forgetCrashLoops(tx, f)
	}
	expireUploads(tx)
	tending.Tick(tx)
	tx.UnsettleAll()
}

func waitsOutSilence(tx state.Tx, p session.Placement) bool {
	server, ok := tx.Servers.Get(p.Server)
	return ok && p.Patient && !isHeard(tx, server.Node) && tx.Now.Sub(tx.Links[server.Node].HeardAt) < silencePatience
}

// leaveSilentNode tries p elsewhere when its node has been silent for the whole time to acknowledge.
// With nowhere else to go it stays: the game may have acknowledged long ago.
func leaveSilentNode(tx state.Tx, p session.Placement) {
	s, _ := tx.Sessions.Get(p.Session)
	if isHeard(tx, s.Node) || tx.Now.Sub(tx.Links[s.Node].HeardAt) < s.AckTimeout {
		return
	}
	f, _ := tx.Fleets.Get(p.FleetID)
	if len(newPool(tx, f).nodesIn(choices(p))) > 0 || p.Route != nil && len(p.Route.Choices) > 1 {
		stopServer(tx, s.Server, fleet.StopAbandoned, "its node fell silent before the game acknowledged the session")
	}
}

// postponeDeadlines takes an outage of the given length out of a node's deadlines.
func postponeDeadlines(tx state.Tx, node string, outage time.Duration) {
	for server := range tx.ServersByNode.All(node) {
		restartWaits(tx, server)
	}
	for s := range tx.TimedSessions.All(node) {
		if !s.EndBy.IsZero() {
			s.EndBy = tx.Now.Add(min(s.EndBy.Sub(tx.Now)+max(outage, 0), s.TimeLimit))
			tx.Sessions.Put(s)
		}
	}
}

// restartWaits gives a game that was out of reach its full time again for everything that waits for it.
func restartWaits(tx state.Tx, server fleet.Server) {
	if p, ok := tx.Placements.Get(server.Placement); ok && p.Patient {
		restartPlacement(tx, p)
	}
	s, ok := tx.Sessions.Get(server.Session)
	if !ok {
		return
	}
	for seat := range tx.TakenSeats.All(s.ID) {
		if seat.State == session.SeatReserved {
			seat.AcceptBy = tx.Now.Add(s.SeatTimeout)
			tx.Seats.Put(seat)
		}
	}
	if !s.AckBy.IsZero() {
		s.AckBy = tx.Now.Add(s.AckTimeout)
		tx.Sessions.Put(s)
	}
	if !s.JoinBy.IsZero() {
		s.JoinBy = tx.Now.Add(s.JoinTimeout)
		tx.Sessions.Put(s)
	}
}

func enforceDeadlines(tx state.Tx, node string) {
	due := func(deadline time.Time) bool { return !deadline.IsZero() && !tx.Now.Before(deadline) }
	// A game whose SDK has yet to connect again could not have answered. Its health deadline bounds that wait.
	couldAnswer := func(s session.Session) bool {
		server, _ := tx.Servers.Get(s.Server)
		return !server.Detached
	}
	for seat := range tx.ReservedSeats.Where(node, func(seat *session.Seat) bool { return due(seat.AcceptBy) }) {
		if s, _ := tx.Sessions.Get(seat.Session); couldAnswer(s) {
			seat.Move(session.SeatTimedOut, tx.Now, fmt.Sprintf("not accepted within %s", s.SeatTimeout))
			tx.Seats.Put(seat)
		}
	}
	for s := range tx.TimedSessions.Where(node, func(s *session.Session) bool { return due(s.EndBy) || due(s.AckBy) || due(s.JoinBy) }) {
		switch {
		case due(s.EndBy):
			stopServer(tx, s.Server, fleet.StopTimeLimit, fmt.Sprintf("the session reached its time limit of %s", s.TimeLimit))
		case due(s.AckBy) && couldAnswer(s):
			stopServer(tx, s.Server, fleet.StopUnacknowledged, fmt.Sprintf("the game did not acknowledge its session within %s", s.AckTimeout))
		case due(s.JoinBy) && tx.TakenSeats.Count(s.ID) == 0 && couldAnswer(s):
			stopServer(tx, s.Server, fleet.StopUnjoined, fmt.Sprintf("nobody joined within %s", s.JoinTimeout))
		}
	}
}
