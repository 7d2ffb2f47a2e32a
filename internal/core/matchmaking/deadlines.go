package matchmaking

import (
	"fmt"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

// Recover gives every ticket and every offer its full time again, after control was away.
func Recover(tx state.Tx) {
	for m := range tx.Matchmakers.All() {
		m.ResumedAt = tx.Now
		tx.Matchmakers.Put(m)
		for proposal := range tx.Proposals.All(m.ID) {
			offer(tx, proposal, tx.Now.Add(time.Duration(m.Spec.AcceptTimeout)))
		}
	}
	// The clock has been set back.
	for t := range tx.Tickets.Where(func(t *ticket.Ticket) bool { return t.CreatedAt.After(tx.Now) }) {
		t.CreatedAt = tx.Now
		t.Version++
		tx.Tickets.Put(t)
	}
}

// Tick does what falls due without any message. It runs just before hosting.Tick.
func Tick(tx state.Tx) {
	if tx.WasPaused() {
		Recover(tx)
		return
	}
	for m := range tx.Matchmakers.All() {
		for proposal := range tx.Proposals.All(m.ID) {
			if !tx.Now.Before(proposal.AcceptBy) {
				refuse(tx, proposal, "not every player accepted the match in time")
			}
		}
		timeOut(tx, m)
	}
	noticeMachines(tx)
}

func timeOut(tx state.Tx, m ticket.Matchmaker) {
	// The rest can wait for the next tick, so that no commit grows without bound.
	const mostAtOnce = 2000
	for range mostAtOnce {
		oldest, ok := tx.TimedTickets.First(m.ID)
		if !ok || tx.Now.Before(m.Deadline(oldest)) {
			return
		}
		end(tx, oldest, ticket.TimedOut, fmt.Sprintf("no match within %s", m.Timeout()))
	}
}

// noticeMachines has the matches looked at whose node or compute has stopped or started to take work.
func noticeMachines(tx state.Tx) {
	changed := func(machine fleet.Node) bool {
		worked, known := tx.Working[machine.ID]
		return !known || worked != tx.TakesWork(machine)
	}
	notice := func(machine fleet.Node) {
		tx.Working[machine.ID] = tx.TakesWork(machine)
		for server := range tx.ServersByNode.All(machine.ID) {
			s, _ := tx.Sessions.Get(server.Session)
			tx.UnsettleMatch(s.Match)
		}
	}
	for node := range tx.Nodes.Where(func(node *fleet.Node) bool { return changed(*node) }) {
		notice(node)
	}
	// A compute counts as silent from a pause of control until the next tick.
	for c := range tx.Computes.Where(func(c *fleet.Compute) bool { return changed(c.AsNode()) }) {
		notice(c.AsNode())
	}
}
