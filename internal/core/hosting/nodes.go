package hosting

import (
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/words"
)

const drainMessage = "its node is being drained"

const maxDrainDeadline = 7 * 24 * time.Hour

func isHeard(tx state.Tx, node string) bool { return tx.IsHeard(node, tx.Now) }

// Connect registers an agent under the connection linkID. identity is the hash of hello's.
func Connect(tx state.Tx, hello exchange.Hello, identity string, linkID uint64) error {
	if err := hello.Offer.Validate(); err != nil {
		return err
	}
	name := hello.Offer.Name
	node, known := tx.Nodes.Get(name)
	switch {
	case known && node.Identity != identity:
		return fault.NameTaken.Errorf("node %s belongs to an agent with another data directory; choose another name, or delete the node first", name)
	case isHeard(tx, name) && tx.Links[name].Instance != hello.Instance:
		return fault.InUse.Errorf("another agent is connected as node %s; was its data directory copied?", name)
	case !known:
		node = fleet.Node{Header: tx.Header(name, ""), Identity: identity}
	}
	for other := range tx.Nodes.All() {
		if other.Identity != identity || other.ID == name {
			continue
		}
		if tx.ServersByNode.Count(other.ID)+tx.WorldsByNode.Count(other.ID) > 0 {
			return fault.NameTaken.Errorf("this data directory still has servers or worlds as node %s; keep that name until it has none", other.ID)
		}
		tx.Nodes.Delete(other.ID)
	}
	if node.Offer != hello.Offer {
		node.Offer = hello.Offer
		tx.Nodes.Put(node)
	}
	tx.Links[name] = state.Link{ID: linkID, Instance: hello.Instance, HeardAt: tx.Now, Closing: hello.Closing, Strays: map[string]*fleet.Stop{}}
	postponeDeadlines(tx, name, hello.Away)

	reported := map[string]bool{}
	for _, seen := range hello.Servers {
		reported[seen.ID] = true
	}
	observeAll(tx, name, hello.Servers)
	for server := range tx.ServersByNode.All(name) {
		if server.Observed && !reported[server.ID] {
			loseServer(tx, server, "its node no longer knows it")
		} else if server.Idle() {
			retireIfUnwanted(tx, server)
		}
	}
	tending.Observe(tx, name, hello.Worlds)
	tending.PlaceWaiting(tx)
	tx.UnsettleAll()
	return nil
}

// Report is one message of a connected agent.
type Report struct {
	Servers []exchange.Observed
	Worlds  []exchange.ObservedWorld
	Closing bool
	// Heartbeat is set on the message that the agent sends every exchange.HeartbeatInterval.
	Heartbeat bool
}

// Hear takes in an agent's message. A node's deadlines fall due only here, on a heartbeat:
// so whatever its games did in time has arrived before, and none falls due while it is away.
func Hear(tx state.Tx, node string, linkID uint64, report Report) error {
	if err := CheckLink(tx.State, node, linkID); err != nil {
		return err
	}
	link := tx.Links[node]
	if silence := tx.Now.Sub(link.HeardAt); silence >= exchange.OutageGap {
		postponeDeadlines(tx, node, silence)
		tx.UnsettleAll()
	}
	link.HeardAt, link.Closing = tx.Now, report.Closing
	tx.Links[node] = link
	observeAll(tx, node, report.Servers)
	tending.Observe(tx, node, report.Worlds)
	if report.Heartbeat {
		enforceDeadlines(tx, node)
	}
	return nil
}

// CheckLink refuses a connection that another has replaced.
func CheckLink(s *state.State, node string, linkID uint64) error {
	if s.Links[node].ID != linkID {
		return fault.Unavailable.Errorf("this connection of node %s has been replaced", node)
	}
	return nil
}

func observeAll(tx state.Tx, node string, observations []exchange.Observed) {
	for _, seen := range observations {
		strays := tx.Links[node].Strays
		if server, ok := tx.Servers.Get(seen.ID); ok && server.Node == node && !server.Ended() {
			observe(tx, server, seen)
		} else if seen.Exit != nil {
			delete(strays, seen.ID)
		} else if _, known := strays[seen.ID]; !known {
			strays[seen.ID] = nil
		}
	}
}

// StrayStops lists the stops that are wanted of a node's strays. No generation orders them, so they are sent with every heartbeat.
func StrayStops(s *state.State, name string, now time.Time) []exchange.Desired {
	node, _ := s.Nodes.Get(name)
	var wanted []exchange.Desired
	for id, stop := range s.Links[name].Strays {
		if !node.DrainBy.IsZero() && (stop == nil || node.DrainBy.Before(stop.At)) {
			stop = &fleet.Stop{Cause: fleet.StopDrain, Message: drainMessage, At: node.DrainBy}
		}
		if stop != nil {
			wanted = append(wanted, exchange.Desired{ID: id, Forget: true, Stop: desiredStop(stop, now)})
		}
	}
	return wanted
}

// Disconnect notes that a connection has closed. The node's servers are unknown from here on, not dead.
func Disconnect(tx state.Tx, node string, linkID uint64) {
	if link := tx.Links[node]; link.ID == linkID {
		tx.Links[node] = state.Link{HeardAt: link.HeardAt}
	}
}

// loseServer ends a server whose process nobody can account for. The game is not to blame.
func loseServer(tx state.Tx, server fleet.Server, why string) {
	endServer(tx, server, fleet.Exit{Code: -1, Error: why}, false)
}

// FindNode returns a node by its name.
func FindNode(s *state.State, name string) (fleet.Node, error) {
	node, ok := s.Nodes.Get(name)
	if !ok {
		var names []string
		for other := range s.Nodes.All() {
			names = append(names, other.ID)
		}
		return node, fault.NotFound.Errorf("no node is called %s; %s", words.Quote(name), words.Hint(name, names))
	}
	return node, nil
}

// Drain takes a node out of use and stops its idle servers. Without a deadline its sessions finish
// in their own time. With one, each is told at once that it will be stopped then.
func Drain(tx state.Tx, name string, deadline *time.Duration, reason string) error {
	node, err := FindNode(tx.State, name)
	if err != nil {
		return err
	}
	if err := words.CheckLine("the reason", reason, 256); err != nil {
		return err
	}
	node.Draining, node.Reason = true, reason
	if deadline != nil {
		if *deadline < 0 || *deadline > maxDrainDeadline {
			return fault.Invalid.Errorf("the deadline must be between zero and %s", maxDrainDeadline)
		}
		if at := tx.Now.Add(*deadline); node.DrainBy.IsZero() || at.Before(node.DrainBy) {
			node.DrainBy = at
		}
	}
	tx.Nodes.Put(node)
	message := drainMessage
	if reason != "" {
		message += ": " + reason
	}
	for server := range tx.ServersByNode.All(name) {
		if server.Idle() || server.Placement != "" {
			stopServer(tx, server.ID, fleet.StopDrain, message)
		}
		if !node.DrainBy.IsZero() {
			stopServerBy(tx, server.ID, fleet.Stop{Cause: fleet.StopDrain, Message: message, At: node.DrainBy})
		}
	}
	return nil
}

// Undrain puts a node back into use. Servers that were already told to stop still stop.
func Undrain(tx state.Tx, name string) error {
	node, err := FindNode(tx.State, name)
	if err != nil {
		return err
	}
	node.Draining, node.DrainBy, node.Reason = false, time.Time{}, ""
	tx.Nodes.Put(node)
	tx.UnsettleAll()
	return nil
}

// DeleteNode declares a silent node dead, and ends its servers and sessions. Berth never does that by itself.
func DeleteNode(tx state.Tx, name string) error {
	if _, err := FindNode(tx.State, name); err != nil {
		return err
	}
	if isHeard(tx, name) {
		return fault.InUse.Errorf("node %s is connected; drain it and stop its agent first", name)
	}
	for server := range tx.ServersByNode.All(name) {
		loseServer(tx, server, "its node was deleted")
	}
	tx.Nodes.Delete(name)
	delete(tx.Links, name)
	tending.LoseNode(tx, name)
	return nil
}
