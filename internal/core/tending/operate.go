package tending

import (
	"cmp"
	"reflect"
	"time"

	"github.com/berth/berth/internal/core/attendance"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/world"
)

func checkSettled(w world.World) error {
	switch {
	case w.Deleting():
		return fault.WorldBusy.Errorf("world %s is being deleted", w.Name)
	case w.Departure != nil || w.Restore != nil:
		return fault.WorldBusy.Errorf("world %s is being restored", w.Name)
	default:
		return nil
	}
}

// CheckReachable refuses a world that its agent could not act on right now.
func CheckReachable(s *state.State, w world.World, now time.Time) error {
	switch {
	case w.Node == "":
		return fault.Unavailable.Errorf("world %s is %s", w.Name, w.Status.Reason)
	case !s.IsHeard(w.Node, now):
		return fault.Unavailable.Errorf("world %s is on node %s, which is not connected", w.Name, w.Node)
	default:
		return checkSettled(w)
	}
}

// Start wakes a world, also one that was stopped or waits out a back-off.
func Start(tx state.Tx, w world.World) (world.World, error) {
	if w.Departure != nil {
		return w, checkSettled(w)
	}
	w.Stopped, w.Forced, w.Starts = false, false, w.Starts+1
	return want(tx, w), nil
}

// Stop stops a world until it is started again. With force it does so even if the game's save fails.
func Stop(tx state.Tx, w world.World, force bool) (world.World, error) {
	if w.Departure != nil {
		return w, checkSettled(w)
	}
	w.Stopped, w.Forced = true, force
	return want(tx, w), nil
}

// Delete asks a world's node to let go of it. Its files and backups stay unless purge is set. Without force it refuses while somebody is on.
func Delete(tx state.Tx, w world.World, force, purge bool) (world.World, error) {
	if seen := attendance.Of(tx.State, w.ID); !force && w.Status.State.Runs() && seen.Connections > seen.Queries {
		return w, fault.InUse.Errorf("world %s has open connections; wait for them, or close them with --force", w.Name)
	}
	w = abandonBackup(tx, w, "its world was deleted")
	w.Departure, w.Restore = &world.Departure{Purge: purge}, nil
	if _, exists := tx.Nodes.Get(w.Node); !exists {
		return depart(tx, w, ""), nil
	}
	return want(tx, w), nil
}

// depart ends or moves a world that no node runs any more. kept is where its files were left.
func depart(tx state.Tx, w world.World, kept string) world.World {
	departure := *w.Departure
	attendance.CloseHost(tx, w.ID, "its world left the node")
	if w.Departure = nil; departure.To != "" {
		w.Node, w.Status = departure.To, world.Status{State: world.Stopped, Reason: "moving to node " + departure.To}
		w.Restored = world.Outcome{Kept: kept}
		if _, exists := tx.Nodes.Get(w.Node); !exists {
			return strand(tx, w)
		}
		return want(tx, w)
	}
	for b := range tx.BackupsByWorld.All(w.ID) {
		if departure.Purge {
			_, _ = DeleteBackup(tx, b) // one that another world is being restored from stays
		}
	}
	w.EndedAt, w.Status = tx.Now, world.Status{State: world.Stopped, Reason: "it was deleted", Since: tx.Now, Directory: kept}
	tx.Worlds.Put(w)
	return w
}

// Observe takes in what a node says of its worlds.
func Observe(tx state.Tx, node string, observations []exchange.ObservedWorld) {
	for _, seen := range observations {
		w, ok := tx.Worlds.Get(seen.ID)
		if !ok || w.Ended() || w.Node != node || reflect.DeepEqual(w.Status, seen.Status) {
			continue
		}
		if seen.Gone {
			// A world that has come back to a node may meet the echo of its earlier departure.
			if w.Departure != nil && seen.Generation == w.Generation {
				depart(tx, w, seen.Kept)
			}
			continue
		}
		w.Status = seen.Status
		w.HasFiles, w.Changed = w.HasFiles || seen.Directory != "", w.Changed || seen.State.Runs()
		if w.Restore != nil && w.Restore.ID == seen.Restored.ID {
			leftBehind := w.Restored.Kept
			w.Restore, w.Restored, w.Changed = nil, seen.Restored, true
			w.Restored.Kept = cmp.Or(w.Restored.Kept, leftBehind)
		}
		tx.Worlds.Put(w)
	}
}

// LoseNode follows the deletion of a node. Its worlds wait for a restore onto another, or for the node to come back.
func LoseNode(tx state.Tx, node string) {
	for w := range tx.WorldsByNode.All(node) {
		if w = abandonBackup(tx, w, "its node was deleted"); w.Departure != nil {
			depart(tx, w, "")
			continue
		}
		attendance.CloseHost(tx, w.ID, "its node was deleted")
		strand(tx, w)
	}
}

func strand(tx state.Tx, w world.World) world.World {
	w.Restore, w.Status = nil, world.Status{State: world.Failed, Since: tx.Now, Reason: "its node was deleted; restore a backup onto another"}
	return want(tx, w)
}

// TellProject makes the agents of a project's worlds hear of a change to the project.
func TellProject(tx state.Tx, project string) {
	for w := range tx.WorldsOf(project) {
		want(tx, w)
	}
}

// Desire returns what control wants of a world now.
func Desire(s *state.State, w world.World) exchange.DesiredWorld {
	if w.Departure != nil {
		return exchange.DesiredWorld{ID: w.ID, Generation: w.Generation, Departure: w.Departure}
	}
	project, _ := s.Projects.Get(w.Project)
	return exchange.DesiredWorld{
		ID: w.ID, Generation: w.Generation, Name: w.Name, Spec: w.Spec, Game: w.Game, Stopped: w.Stopped, Forced: w.Forced, Starts: w.Starts,
		HasFiles: w.HasFiles, SuppressAddresses: project.SuppressAddresses, Restore: w.Restore, Backup: w.Backup,
	}
}

// Disown returns the departures for the worlds that a node reported and that control does not hold for it.
func Disown(s *state.State, node string, observations []exchange.ObservedWorld) (wanted []exchange.DesiredWorld) {
	for _, seen := range observations {
		if w, ok := s.Worlds.Get(seen.ID); !seen.Gone && (!ok || w.Ended() || w.Node != node) {
			// One that has a new home must not run twice. Of any other, control may just have lost its record.
			wanted = append(wanted, exchange.DesiredWorld{ID: seen.ID, Departure: &world.Departure{WhenEmpty: !ok}})
		}
	}
	return wanted
}
