package hosting

import (
	"fmt"
	"maps"
	"time"

	"github.com/berth/berth/internal/core/attendance"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

// StopServer stops a server on request, at once if force is set. That reaches a stray too; any other ended one stays as it is.
func StopServer(tx state.Tx, server fleet.Server, message string, force bool) {
	stop := fleet.Stop{Cause: fleet.StopRequested, Message: message, At: tx.Now}
	if _, stray := tx.Links[server.Node].Strays[server.ID]; stray {
		if !force {
			stop.At = tx.Now.Add(server.StopTimeout)
		}
		tx.Links[server.Node].Strays[server.ID] = &stop
	} else if force {
		stopServerBy(tx, server.ID, stop)
	} else {
		stopServer(tx, server.ID, stop.Cause, message)
	}
}

// stopServer stops a server within its game's own time to stop.
func stopServer(tx state.Tx, id string, cause fleet.StopCause, message string) {
	server, _ := tx.Servers.Get(id)
	grace := fleet.StopGrace(server.StopTimeout, server.Session != "" && server.Placement == "")
	stopServerBy(tx, id, fleet.Stop{Cause: cause, Message: message, At: tx.Now.Add(grace), Grace: grace})
}

// stopServerBy is the one way into the stopping state. A second stop can only bring the time forward.
func stopServerBy(tx state.Tx, id string, stop fleet.Stop) {
	server, ok := tx.Servers.Get(id)
	if !ok || server.Ended() || server.Stop != nil && !stop.At.Before(server.Stop.At) {
		return
	}
	if server.Stop == nil {
		if stop.Cause.IsFailure() {
			noteCrash(tx, server, stop.Message)
			haltIfHopeless(tx, server, stop.Message, stop.Cause == fleet.StopNotReady)
		}
		server = releasePlacement(tx, server, stop.Message, stop.Cause.IsFailure() || stop.Cause == fleet.StopOwnWish)
		server.Move(fleet.Stopping, tx.Now, stop.Message)
	}
	server.Stop, server.Reason = &stop, stop.Message
	server.Generation++
	tx.Servers.Put(server)
	if s, ok := tx.Sessions.Get(server.Session); ok && s.State == session.Active {
		s.Move(session.Ending, tx.Now, stop.Message)
		tx.Sessions.Put(s)
	}
}

// releasePlacement sends the placement that waits for server back to the queue, and returns server as it is then.
func releasePlacement(tx state.Tx, server fleet.Server, reason string, blame bool) fleet.Server {
	if p, ok := tx.Placements.Get(server.Placement); ok {
		requeue(tx, p, reason, blame)
	}
	server, _ = tx.Servers.Get(server.ID)
	return server
}

// retireIfUnwanted stops an idle server that its fleet or node could no longer give out.
func retireIfUnwanted(tx state.Tx, server fleet.Server) bool {
	f, _ := tx.Fleets.Get(server.FleetID)
	node := tx.Machine(server.Node)
	_, serves := f.At(server.Revision)
	switch {
	case node.Draining:
		stopServer(tx, server.ID, fleet.StopDrain, drainMessage)
	case !serves || server.State == fleet.Resetting && server.Revision != f.Goal().Revision:
		stopServer(tx, server.ID, fleet.StopOutdated, outdatedMessage)
	case !f.Serves(server.Region) || node.Offer.Region != server.Region:
		stopServer(tx, server.ID, fleet.StopScaleDown, "its fleet or node has left region "+server.Region)
	case server.State == fleet.Resetting && tx.ServersByFleet.Count(f.ID) > f.Spec.Max:
		stopServer(tx, server.ID, fleet.StopScaleDown, fmt.Sprintf("the fleet's max is now %d", f.Spec.Max))
	default:
		return false
	}
	return true
}

// observe brings control's record of a server in line with its agent's.
func observe(tx state.Tx, server fleet.Server, seen exchange.Observed) {
	if !server.Observed && server.Build != "" {
		restartWaits(tx, server) // its node may have been fetching until now
	}
	if !server.Observed || server.PID != seen.PID || server.Host != seen.Host || !maps.Equal(server.Ports, seen.Ports) {
		server.Observed, server.PID, server.Host, server.Ports = true, seen.PID, seen.Host, seen.Ports
		tx.Servers.Put(server)
	}
	if server.Detached != seen.Detached {
		server.Detached = seen.Detached
		tx.Servers.Put(server)
		restartWaits(tx, server)
	}
	if server.Session != "" && server.Session == seen.Session {
		observeSession(tx, server, seen)
	}
	if seen.Stop != nil {
		observeStop(tx, server.ID, seen)
	}
	server, _ = tx.Servers.Get(server.ID)
	switch {
	case seen.Exit != nil:
		endServer(tx, server, *seen.Exit, seen.Crashed)
	case seen.Generation != server.Generation:
		// The agent has yet to see what control wants now.
	case server.State == fleet.Resetting && retireIfUnwanted(tx, server):
	case seen.Ready && (server.State == fleet.Starting || server.State == fleet.Resetting):
		server.ReadyAt = tx.Now
		server.Move(fleet.Ready, tx.Now, "")
		tx.Servers.Put(server)
		noteReady(tx, server)
	case !seen.Ready && server.State == fleet.Ready:
		server.Move(fleet.Starting, tx.Now, "waiting for its SDK to connect again")
		tx.Servers.Put(server)
	}
}

// observeStop records a stop that the agent began, or whose time it has counted from later than control.
func observeStop(tx state.Tx, id string, seen exchange.Observed) {
	const sameTime = 2 * time.Second
	server, _ := tx.Servers.Get(id)
	stop := fleet.Stop{Cause: seen.Stop.Cause, Message: seen.Stop.Message, At: tx.Now.Add(seen.Stop.Within)}
	if server.Stop == nil {
		stopServerBy(tx, id, stop)
	} else if seen.Generation == server.Generation && seen.Stop.Within > 0 && stop.At.Sub(server.Stop.At).Abs() > sameTime {
		server.Stop, server.Reason = &stop, stop.Message
		tx.Servers.Put(server)
	}
}

func observeSession(tx state.Tx, server fleet.Server, seen exchange.Observed) {
	// A placement succeeds only on a server that is still there, or that has properly played its session through.
	usable := seen.SessionOver || seen.Stop == nil && seen.Exit == nil
	if server.Placement != "" && seen.Acknowledged && usable {
		fulfil(tx, server, seen.Finalization)
		server, _ = tx.Servers.Get(server.ID)
	}
	if !seen.SessionOver {
		return
	}
	if server.Placement != "" {
		stopServer(tx, server.ID, fleet.StopUnacknowledged, "the game ended its session without acknowledging it")
		return
	}
	finishSession(tx, server.Session, "the game ended the session")
	server.Session = ""
	if server.State == fleet.Hosting {
		server.Move(fleet.Resetting, tx.Now, "its session is over")
	}
	tx.Servers.Put(server)
}

// endServer records that a server's process is gone, and with it any session.
func endServer(tx state.Tx, server fleet.Server, exit fleet.Exit, crashed bool) {
	to, reason := fleet.Stopped, exit.String()
	if server.Stop != nil {
		// A process that dies while it is being stopped has not crashed.
		crashed, reason = false, fmt.Sprintf("%s (%s)", server.Stop.Message, reason)
	}
	// A game that keeps announcing its end before any session would otherwise be restarted without a pause.
	quitUnused := server.Stop != nil && server.Stop.Cause == fleet.StopOwnWish && server.Hosted == 0
	if crashed || quitUnused || server.Stop != nil && server.Stop.Cause.IsFailure() {
		to = fleet.Failed
	}
	server.Exit = &exit
	if to == fleet.Failed {
		noteCrash(tx, server, reason)
		haltIfHopeless(tx, server, reason, false)
	}
	server = releasePlacement(tx, server, reason, crashed || exit.Code >= 0)
	if crashed {
		finishSession(tx, server.Session, "its server crashed: "+reason)
	} else {
		finishSession(tx, server.Session, "its server ended: "+reason)
	}
	server.Exit = &exit
	server.Move(to, tx.Now, reason)
	tx.Servers.Put(server)
	attendance.CloseHost(tx, server.ID, "its server ended")
	tx.UnsettleAll()
}

// Desire returns what control wants of a server now.
func Desire(s *state.State, server fleet.Server, now time.Time) exchange.Desired {
	desired := exchange.Desired{ID: server.ID, Generation: server.Generation, Forget: server.Ended()}
	if server.Ended() {
		return desired
	}
	if server.Stop != nil {
		desired.Stop = desiredStop(server.Stop, now)
	} else if f, ok := s.Fleets.Get(server.FleetID); ok && !server.Observed {
		project, _ := s.Projects.Get(f.Project)
		f, _ = f.At(server.Revision) // a server of any other revision has been stopped
		b, _ := s.Builds.Get(server.Build)
		desired.Launch = &exchange.Launch{
			FleetID: f.ID, Fleet: f.Name, Game: f.Game, Options: server.Options, Seats: f.Spec.Seats, Build: b.Content,
			EmptyTimeout: f.Spec.EmptyTimeout.Or(0), SuppressAddresses: project.SuppressAddresses,
		}
	}
	if hosted, ok := s.Sessions.Get(server.Session); ok {
		desired.Session = &exchange.Session{ID: hosted.ID, Settings: hosted.Settings, Closed: hosted.Closed, Acknowledged: hosted.State != session.Activating, Kicks: hosted.Kicks}
		if m, ok := s.Matches.Get(hosted.Match); ok {
			desired.Session.Lineup = new(m.Lineup())
		}
	}
	return desired
}

func desiredStop(stop *fleet.Stop, now time.Time) *exchange.Stop {
	return &exchange.Stop{Cause: stop.Cause, Message: stop.Message, Within: max(stop.Grace, stop.At.Sub(now))}
}
