package hosting

import (
	"fmt"
	"maps"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/state"
)

// stableAfter is how long a server has to stay ready to end its node's crash loop.
const stableAfter = 10 * time.Second

// noteCrash slows down the fleet on the server's node. It leaves out a server that hosted a session,
// and one that may have failed on a requester's options or a player's data, which must delay nobody else.
func noteCrash(tx state.Tx, server fleet.Server, reason string) {
	f, ok := tx.Fleets.Get(server.FleetID)
	if !ok || server.Revision != f.Goal().Revision || server.Variant != "" || server.Player != "" || server.Hosted > 0 || server.Process != nil {
		return
	}
	loop := f.Crashes[server.Node]
	// Servers that started together and failed together count as one round.
	if loop.Count == 0 || server.CreatedAt.After(loop.At) {
		loop.Count, loop.At = loop.Count+1, tx.Now
	}
	loop.Server, loop.Reason = server.ID, reason
	if server.Exit != nil {
		loop.LastLines = server.Exit.LastLines
	}
	crashes := map[string]fleet.CrashLoop{}
	maps.Copy(crashes, f.Crashes)
	crashes[server.Node] = loop
	f.Crashes, f.Reason = crashes, fmt.Sprintf("servers fail on %s: %s", server.Node, reason)
	tx.Fleets.Put(f)
}

// forgetCrashLoops ends the loops on nodes where the game has since worked, or has not been tried for long.
func forgetCrashLoops(tx state.Tx, f fleet.Fleet) {
	const staleAfter = 15 * time.Minute
	recovered, goal := map[string]bool{}, f.Goal().Revision
	for server := range tx.ServersByFleet.All(f.ID) {
		stable := server.State == fleet.Ready && tx.Now.Sub(server.ReadyAt) >= stableAfter
		if (stable || server.Hosted > 0) && server.Revision == goal && server.CreatedAt.After(f.Crashes[server.Node].At) {
			recovered[server.Node] = true
		}
	}
	crashes := maps.Clone(f.Crashes)
	maps.DeleteFunc(crashes, func(node string, loop fleet.CrashLoop) bool {
		return recovered[node] || tx.Now.Sub(loop.At) > staleAfter
	})
	if len(crashes) == len(f.Crashes) {
		return
	}
	if f.Crashes = crashes; len(crashes) == 0 {
		f.Crashes, f.Reason = nil, ""
	}
	tx.Fleets.Put(f)
}
