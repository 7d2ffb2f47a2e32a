package hosting

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
)

// This file stands in for the agent of the servers that somebody else starts. Such a server goes by
// its compute's id and its own name for itself, and counts as alive for as long as it is connected.

const (
	maxComputes = 10_000
	// keptNews is more than a session has updates at a time.
	keptNews = 64
)

// anywhereGame is all that Berth knows of such a server's program.
var anywhereGame = game.Spec{Ready: game.Ready{SDK: game.GameLift}}

// RegisterCompute adds a machine to a fleet. Registering it again in the same way changes nothing.
func RegisterCompute(tx state.Tx, f fleet.Fleet, c fleet.Compute) (fleet.Compute, error) {
	if c.Region = fleet.RegionName(c.Region); c.Region == "" && len(f.Spec.Regions) == 1 {
		c.Region = f.Spec.Regions[0]
	}
	earlier, exists := tx.ComputesByName.First(state.Pair{f.ID, c.Name})
	c.Header, c.FleetID = earlier.Header, f.ID
	switch {
	case !f.Spec.Anywhere:
		return c, fault.Invalid.Errorf("Berth starts the servers of fleet %s itself; add a machine to it with berth agent", f.Name)
	case c.Region == "" || !f.Serves(c.Region):
		return c, fault.UnknownRegion.Errorf("fleet %s has no region %s; %s", f.Name, words.Quote(c.Region), words.Hint(c.Region, f.Spec.Regions))
	case c.Address+c.DNSName == "":
		return c, fault.Invalid.Errorf("a compute needs an IP address or a DNS name that players can reach")
	case exists && earlier != c:
		return c, fault.NameTaken.Errorf("fleet %s has a compute %s with other values; deregister that first", f.Name, c.Name)
	case exists:
		return c, nil
	case tx.ComputesByFleet.Count(f.ID) >= maxComputes:
		return c, fault.QuotaExceeded.Errorf("fleet %s already has %d computes", f.Name, maxComputes)
	}
	c.Header = tx.Header(tx.NewID("compute"), f.Project)
	tx.Computes.Put(c)
	hearCompute(tx, c.ID)
	return c, nil
}

// DeregisterCompute removes a compute, and tells its servers to stop.
func DeregisterCompute(tx state.Tx, c fleet.Compute) {
	for server := range tx.ServersByNode.All(c.ID) {
		stopServer(tx, server.ID, fleet.StopRequested, "its compute was deregistered")
	}
	tx.Computes.Delete(c.ID)
}

func hearCompute(tx state.Tx, id string) { tx.Links[id] = state.Link{ID: 1, HeardAt: tx.Now} }

// NoteRun takes in the fleet.Process.Run of a connection that has yet to be counted. What may be a successor that is still
// loading would drop a session, or obey its predecessor's stop. So it gets neither before it reports its health.
func NoteRun(tx state.Tx, process state.Pair, run string) {
	if server, ok := tx.Processes.First(process); ok && server.Process.Run != run {
		changeProcess(tx, server, func(p *fleet.Process) { p.Run, p.Healthy = run, p.Healthy && tx.Sockets[process] > 0 })
	}
}

// CountConnections notes how many connections a process has.
func CountConnections(tx state.Tx, process state.Pair, count int) {
	if tx.Sockets[process] = count; count == 0 {
		delete(tx.Sockets, process)
	}
	if server, ok := tx.Processes.First(process); ok {
		followProcess(tx, server)
	}
}

// Enlist makes a server of a process that says that it is ready, at the port given. It gets no session before ConfirmHealth.
// No SDK says that twice in a process's life, so a server of the same name that has been of use is gone.
func Enlist(tx state.Tx, process state.Pair, run string, port int) error {
	c, ok := tx.Computes.Get(process[0])
	if !ok {
		return fault.NotFound.Errorf("this process's compute has been deregistered")
	}
	if earlier, ok := tx.Processes.First(process); ok {
		loseServer(tx, earlier, "another process has registered under its id")
	}
	f, _ := tx.Fleets.Get(c.FleetID)
	if tx.ServersByFleet.Count(f.ID) >= f.Spec.Max {
		return fault.QuotaExceeded.Errorf("fleet %s is at its max of %d servers", f.Name, f.Spec.Max)
	}
	tx.Servers.Put(fleet.Server{
		Header: tx.Header(tx.NewID("srv"), f.Project),
		State:  fleet.Starting, FleetID: f.ID, Fleet: f.Name, Revision: f.Revision, Node: c.ID, Region: c.Region,
		StopTimeout: f.Game.StopTimeout(), Generation: 1,
		Observed: true, Host: c.AsNode().Offer.Address, Ports: map[string]int{"game": port}, Process: &fleet.Process{ID: process[1], Run: run},
	})
	return nil
}

// ConfirmHealth takes in a process's first health report.
func ConfirmHealth(tx state.Tx, server fleet.Server) {
	followProcess(tx, changeProcess(tx, server, func(p *fleet.Process) { p.Healthy = true }))
}

// StopUnhealthy stops a process that keeps reporting poor health.
func StopUnhealthy(tx state.Tx, server fleet.Server, reports int) {
	if server.Stop == nil {
		message := fmt.Sprintf("it reported poor health %d times in a row", reports)
		stopServerBy(tx, server.ID, fleet.Stop{Cause: fleet.StopUnhealthy, Message: message, At: tx.Now.Add(fleet.StopGrace(server.StopTimeout, false))})
	}
}

// Acknowledge takes in that a process has activated its session. Saying so again changes nothing.
func Acknowledge(tx state.Tx, server fleet.Server, sessionID string) error {
	if server.Session == "" || server.Session != sessionID {
		return fault.SessionNotActive.Errorf("session %s is not this server's, or was given up before it was acknowledged", words.Quote(sessionID))
	}
	if server.Placement != "" {
		fulfil(tx, server, nil)
	}
	return nil
}

// EndProcess takes in that a process is about to exit.
func EndProcess(tx state.Tx, server fleet.Server) {
	if server.Placement == "" {
		finishSession(tx, server.Session, "the game ended the session")
		server.Session = ""
		tx.Servers.Put(server)
	}
	endServer(tx, server, fleet.Exit{Code: -1, Error: "the game announced its end"}, false)
}

// ClaimNews notes that a process is about to be sent some news, and reports false if it has been before or is not ready for it.
func ClaimNews(tx state.Tx, server fleet.Server, news string) bool {
	s, isSession := tx.Sessions.Get(news)
	if !server.Process.Healthy || slices.Contains(server.Process.Told, news) || isSession && s.State != session.Activating {
		return false
	}
	changeProcess(tx, server, func(p *fleet.Process) { p.Told = record.Remember(p.Told, news, keptNews) })
	return true
}

// ReturnNews undoes ClaimNews for news that could not be sent.
func ReturnNews(tx state.Tx, server fleet.Server, news string) {
	changeProcess(tx, server, func(p *fleet.Process) {
		p.Told = slices.DeleteFunc(slices.Clone(p.Told), func(told string) bool { return told == news })
	})
}

func changeProcess(tx state.Tx, server fleet.Server, change func(*fleet.Process)) fleet.Server {
	server.Process = new(*server.Process)
	change(server.Process)
	tx.Servers.Put(server)
	return server
}

// followProcess does for a process what its agent's report would.
func followProcess(tx state.Tx, server fleet.Server) {
	away := tx.Sockets[state.Pair{server.Node, server.Process.ID}] == 0
	if away == server.Process.AwaySince.IsZero() {
		if !away && isOverdue(tx, server) {
			// It may have yet to hear of its stop.
			server.Stop = new(*server.Stop)
			server.Stop.At = tx.Now.Add(fleet.StopGrace(server.StopTimeout, false))
		}
		server = changeProcess(tx, server, func(p *fleet.Process) {
			if p.AwaySince = (time.Time{}); away {
				p.AwaySince = tx.Now
			}
		})
	}
	seen := exchange.Observed{
		Generation: server.Generation, Host: server.Host, Ports: server.Ports,
		Ready: !away && server.Process.Healthy, Detached: away && server.Session != "",
	}
	switch patience := anywhereGame.HealthTimeout(); {
	case !away && isOverdue(tx, server):
		seen.Exit = &fleet.Exit{Code: -1, Error: "it did not announce its end in time, and may still be running"}
	case away && tx.Now.Sub(server.Process.AwaySince) >= patience:
		seen.Exit, seen.Crashed = &fleet.Exit{Code: -1, Error: fmt.Sprintf("it has had no connection for %s", patience)}, true
	}
	observe(tx, server, seen)
}

func isOverdue(tx state.Tx, server fleet.Server) bool {
	return server.Stop != nil && !tx.Now.Before(server.Stop.At)
}

// tickComputes is the heartbeat of every compute.
func tickComputes(tx state.Tx) {
	for c := range tx.Computes.All() {
		hearCompute(tx, c.ID)
		enforceDeadlines(tx, c.ID)
	}
	for server := range tx.Unmanaged.All(true) {
		followProcess(tx, server)
	}
}

// recoverComputes gives every process its full time to come back, after control was away.
func recoverComputes(tx state.Tx) {
	for c := range tx.Computes.All() {
		hearCompute(tx, c.ID)
		postponeDeadlines(tx, c.ID, tx.Now.Sub(cmp.Or(tx.TickedAt, tx.Now)))
	}
	for server := range tx.Unmanaged.All(true) {
		followProcess(tx, changeProcess(tx, server, func(p *fleet.Process) { p.AwaySince = time.Time{} }))
	}
}
