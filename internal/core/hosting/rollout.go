package hosting

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

const (
	// trialGrace is how long a version that has never been ready is started for placements and as warm. So a spawn
	// right after an apply gets a game that boots quickly, and one that hangs delays nobody for long.
	trialGrace = 5 * time.Second
	// haltAfter is the length of the crash loop on one node that halts a rollout.
	haltAfter = 3
)

// beginRollout returns the rollout from before to f, which has another revision.
func beginRollout(tx state.Tx, before, f fleet.Fleet) fleet.Rollout {
	idle, hasWorked := map[string]bool{}, len(before.Crashes) == 0
	for server := range tx.ServersByFleet.Scan(f.ID) {
		idle[server.Revision] = idle[server.Revision] || server.Idle()
		hasWorked = hasWorked || server.State == fleet.Ready || server.State == fleet.Hosting
	}
	rollout := fleet.Rollout{State: fleet.Trying, Since: tx.Now, Previous: before.Rollout.Previous}
	if was := before.Rollout.State; hasWorked && was != fleet.Trying && was != fleet.Halted {
		rollout.Previous = new(before.Version())
	}
	if rollout.Previous != nil && rollout.Previous.Revision == f.Revision {
		// It returns to a version that has served, from one that is not worth returning to.
		rollout.State, rollout.Previous = fleet.Replacing, nil
	}
	rollout.Others = slices.DeleteFunc(before.Versions(), func(v fleet.Version) bool {
		return !idle[v.Revision] || v.Revision == f.Revision || rollout.Previous != nil && v.Revision == rollout.Previous.Revision
	})
	return rollout
}

// Undo begins a rollout to a fleet's previous version. The fleet keeps that until it or its game is applied again.
func Undo(tx state.Tx, f fleet.Fleet) error {
	previous := f.Rollout.Previous
	if previous == nil {
		return fault.NotFound.Errorf("fleet %s has no previous version", f.Name)
	}
	f = f.As(*previous)
	f.Pinned, f.Crashes, f.Reason = true, nil, ""
	return PutFleet(tx, f)
}

// noteReady takes a server that has become ready as proof of its version.
func noteReady(tx state.Tx, server fleet.Server) {
	if f, _ := tx.Fleets.Get(server.FleetID); f.Rollout.State == fleet.Trying && server.Revision == f.Revision {
		f.Rollout.Move(fleet.Replacing, tx.Now, "")
		tx.Fleets.Put(f)
	}
}

// canTry reports whether a server can start without a requester's options.
func canTry(f fleet.Fleet) bool { return f.CheckOptions(nil) == nil }

// haltIfHopeless follows noteCrash. timedOut says that the server used up its whole time to get ready.
func haltIfHopeless(tx state.Tx, server fleet.Server, reason string, timedOut bool) {
	f, _ := tx.Fleets.Get(server.FleetID)
	var lastLines []string
	if server.Exit != nil {
		lastLines = server.Exit.LastLines
	}
	switch r := f.Rollout; {
	case r.State == fleet.Halted && r.Server == server.ID:
		f.Rollout.LastLines = lastLines
		tx.Fleets.Put(f)
		return
	case !r.Open() || r.State == fleet.Halted || r.Previous == nil || server.Revision != f.Revision || server.Hosted > 0:
		return
	case server.Variant != "":
		// A requester's options may be to blame, unless the version has no other way to be tried.
		if r.State != fleet.Trying || canTry(f) {
			return
		}
	case !timedOut && f.Crashes[server.Node].Count < haltAfter:
		return
	}
	f.Rollout.Move(fleet.Halted, tx.Now, fmt.Sprintf("the new version failed on %s: %s", server.Node, reason))
	f.Rollout.Server, f.Rollout.LastLines, f.Crashes, f.Reason = server.ID, lastLines, nil, ""
	tx.Fleets.Put(f)
	for other := range tx.ServersByFleet.All(f.ID) {
		if other.Revision != f.Revision || other.State != fleet.Starting {
			continue
		}
		if p, ok := tx.Placements.Get(other.Placement); ok && p.Patient {
			restartPlacement(tx, p)
		}
		if other.ID != server.ID {
			stopServer(tx, other.ID, fleet.StopOutdated, "its rollout has halted")
		}
	}
}

// startTimeout is the longest time to get ready among the versions that a placement may have to wait for.
func startTimeout(f fleet.Fleet) time.Duration {
	if r := f.Rollout; r.Open() && r.Previous != nil {
		return max(f.Game.StartTimeout(), r.Previous.Game.StartTimeout())
	}
	return f.Game.StartTimeout()
}

// isTrial reports whether a server is the kind whose boot decides the rollout.
func (p pool) isTrial(server fleet.Server) bool {
	return p.fleet.Rollout.State == fleet.Trying && server.Revision == p.fleet.Revision && server.State == fleet.Starting && server.Variant == ""
}

// versions returns the versions that may serve, starting with the one that is started and given out by preference.
// wary puts the previous version first.
func (p pool) versions(wary bool) []fleet.Fleet {
	f, r := p.fleet, p.fleet.Rollout
	if !r.Open() {
		return []fleet.Fleet{f}
	}
	var versions []fleet.Fleet
	for _, v := range f.Versions() {
		versions = append(versions, f.As(v))
	}
	doubtful := r.State == fleet.Trying && (len(f.Crashes) > 0 || p.tx.Now.Sub(r.Since) >= trialGrace && canTry(f))
	if r.Previous != nil && (wary || doubtful || r.State == fleet.Halted) {
		versions[0], versions[1] = versions[1], versions[0]
	}
	return versions
}

// versionsFor leaves out the earlier versions that could not host placement.
func (p pool) versionsFor(placement session.Placement) []fleet.Fleet {
	hurried := p.fleet.Rollout.State == fleet.Trying && placement.Timeout < 4*trialGrace && canTry(p.fleet)
	versions := p.versions(hurried || placement.Failures > 0)
	return slices.DeleteFunc(versions, func(v fleet.Fleet) bool {
		return v.Revision != p.fleet.Revision && checkSettings(v, placement.Player, placement.Settings) != nil
	})
}

// try keeps one server of an untried version booting, even in a fleet that keeps none warm.
// It goes before the placements, or a fleet that is always full would never change.
func (p pool) try() {
	if p.fleet.Rollout.State != fleet.Trying || !canTry(p.fleet) {
		return
	}
	for server := range p.tx.ServersByFleet.Scan(p.fleet.ID) {
		if p.isTrial(*server) && isHeard(p.tx, server.Node) {
			return
		}
	}
	if _, ok := p.start(anyRegion, p.fleet, nil); ok || slices.ContainsFunc(p.nodes[anyRegion], p.backsOff) {
		return
	}
	if !slices.ContainsFunc(p.regions, func(region string) bool { return p.vacating(region) > 0 }) {
		for _, region := range p.regions {
			if p.vacate(region, 1) > 0 {
				return
			}
		}
	}
}

// vacating counts the outdated servers in a region whose slots are about to be free.
func (p pool) vacating(region string) (count int) {
	for server := range p.tx.Leaving.Scan(state.Pair{p.fleet.ID, region}) {
		if server.Stop.Cause == fleet.StopOutdated && isHeard(p.tx, server.Node) {
			count++
		}
	}
	return count
}

// vacate stops up to count spares of other versions than the goal, where a replacement can start only in their place.
func (p pool) vacate(region string, count int) (stopped int) {
	goal := p.fleet.Goal()
	fitsElsewhere := slices.ContainsFunc(p.nodes[region], func(node *fleet.Node) bool { return node.Offer.Runs(goal.Game) && p.freeSlots(node) > 0 })
	for _, at := range []fleet.ServerState{fleet.Starting, fleet.Ready} {
		for spare := range p.tx.Spares.All(state.Pair{p.fleet.ID, region}) {
			if stopped >= count {
				return stopped
			}
			node := p.tx.Machine(spare.Node)
			helps := p.tx.TakesWork(node) && !p.backsOff(&node) && (fitsElsewhere || node.Offer.Runs(goal.Game))
			if helps && spare.State == at && spare.Revision != goal.Revision {
				stopServer(p.tx, spare.ID, fleet.StopOutdated, "its replacement needs its slot")
				stopped++
			}
		}
	}
	return stopped
}

// retireReplaced keeps a region's ready spares of other versions only as far as those of revision fall short of wanted.
// A replacement counts even if it has since been given a session, or a fleet under steady load would never finish.
func (p pool) retireReplaced(region, revision string, wanted int) {
	here := state.Pair{p.fleet.ID, region}
	for server := range p.tx.ServersByRegion.Scan(here) {
		replaced := server.State == fleet.Ready || server.State == fleet.Hosting && !server.ReadyAt.Before(p.fleet.Rollout.Since)
		if replaced && server.Revision == revision && server.Variant == "" && isHeard(p.tx, server.Node) {
			wanted--
		}
	}
	for _, at := range []fleet.ServerState{fleet.Ready, fleet.Starting} {
		for spare := range p.tx.Spares.All(here) {
			switch {
			case spare.State != at || spare.Revision == revision || p.isTrial(spare) || !isHeard(p.tx, spare.Node):
			case wanted > 0 && spare.Variant == "" && (at == fleet.Ready || p.fleet.Rollout.State == fleet.Trying):
				wanted--
			default:
				stopServer(p.tx, spare.ID, fleet.StopOutdated, outdatedMessage)
			}
		}
	}
}

const outdatedMessage = "its game or fleet has changed"

// finishRollout completes a rollout once no other version can be given a session, and no region may still need the previous one.
func (p pool) finishRollout() {
	if f := p.fleet; f.Rollout.State == fleet.Replacing && Progress(p.tx.State, f, p.tx.Now).Outdated == 0 && !slices.ContainsFunc(p.regions, p.isInDoubt) {
		f.Rollout.Move(fleet.Complete, p.tx.Now, "")
		f.Rollout.Others = nil
		p.tx.Fleets.Put(f)
	}
}

// isInDoubt reports whether the present version is being started in a region where none of its servers has got ready.
func (p pool) isInDoubt(region string) bool {
	tried := slices.ContainsFunc(p.nodes[region], func(node *fleet.Node) bool { return p.fleet.Crashes[node.ID].Count > 0 })
	for server := range p.tx.ServersByRegion.Scan(state.Pair{p.fleet.ID, region}) {
		if server.Revision != p.fleet.Revision {
			continue
		}
		if !server.ReadyAt.IsZero() {
			return false
		}
		tried = tried || isHeard(p.tx, server.Node)
	}
	return tried
}

// RolloutProgress counts a fleet's servers that have not been told to stop.
type RolloutProgress struct {
	// Starting and Updated have the present version. Of the others, Outdated are idle and Finishing have a session.
	Starting, Updated, Outdated, Finishing int
	// Reason says what the rollout waits for, or why it has halted.
	Reason string
}

// Progress says how far a fleet's rollout has come.
func Progress(s *state.State, f fleet.Fleet, now time.Time) (progress RolloutProgress) {
	silent := ""
	for server := range s.ServersByFleet.Scan(f.ID) {
		switch current := server.Revision == f.Revision; {
		case server.State == fleet.Stopping:
		case current && server.State == fleet.Starting:
			progress.Starting++
		case current:
			progress.Updated++
		case !server.Idle():
			progress.Finishing++
		default:
			if progress.Outdated++; !s.IsHeard(server.Node, now) {
				silent = server.Node
			}
		}
	}
	switch r := f.Rollout; {
	case !r.Open() || r.State == fleet.Halted:
		progress.Reason = r.Reason
	case f.Reason != "":
		progress.Reason = f.Reason
	case progress.Starting > 0:
		progress.Reason = "waiting for a server of the new version to get ready"
	case r.State == fleet.Trying && !canTry(f):
		progress.Reason = "waiting for a placement, because an option has no default"
	case silent != "":
		progress.Reason = "waiting for node " + silent + ", which is silent"
	default:
		progress.Reason = "waiting for room for a server of the new version"
	}
	return progress
}
