package tending

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
)

// BeginBackup asks a world's node for a backup or, for an import, waits for the caller to bring one.
func BeginBackup(tx state.Tx, w world.World, origin world.Origin, key string) (world.Backup, error) {
	b := world.Backup{Header: tx.Header(tx.NewID("bak"), w.Project), State: world.BackupPending, WorldID: w.ID, World: w.Name, Origin: origin, Key: key}
	if err := CheckReachable(tx.State, w, tx.Now); err != nil {
		return b, err
	}
	if tx.BackupsByWorld.Count(w.ID) >= world.MaxBackups {
		return b, fault.QuotaExceeded.Errorf("world %s already has %d backups; delete some", w.Name, world.MaxBackups)
	}
	if origin != world.Imported {
		if w.Backup != "" {
			return b, fault.WorldBusy.Errorf("backup %s of world %s is still being made", w.Backup, w.Name)
		}
		w.Backup = b.ID
		want(tx, w)
	}
	tx.Backups.Put(b)
	return b, nil
}

// CompleteBackup records that control holds all of a pending backup, and deletes the scheduled ones that are now too many.
func CompleteBackup(tx state.Tx, b world.Backup, size int64, sha256 string) world.Backup {
	b.Size, b.SHA256 = size, sha256
	b = finishBackup(tx, b, world.BackupComplete, "")
	w, _ := tx.Worlds.Get(b.WorldID)
	kept := 0
	for _, old := range slices.Backward(slices.Collect(tx.BackupsByWorld.All(w.ID))) {
		if b.Origin == world.Scheduled && old.Origin == world.Scheduled && old.State == world.BackupComplete {
			if kept++; kept > w.Spec.Backups.Kept() {
				_, _ = DeleteBackup(tx, old) // one that is being restored goes next time
			}
		}
	}
	return b
}

// FailBackup ends a pending backup.
func FailBackup(tx state.Tx, b world.Backup, reason string) world.Backup {
	return finishBackup(tx, b, world.BackupFailed, reason)
}

func finishBackup(tx state.Tx, b world.Backup, to world.BackupState, reason string) world.Backup {
	b.Move(to, tx.Now, reason)
	tx.Backups.Put(b)
	if w, ok := tx.Worlds.Get(b.WorldID); ok && w.Backup == b.ID {
		w.Backup, w.Changed = "", w.Changed || to == world.BackupFailed
		want(tx, w)
	}
	return b
}

// abandonBackup fails the backup that w's node is making, and returns w as it is then.
func abandonBackup(tx state.Tx, w world.World, reason string) world.World {
	if b, ok := tx.Backups.Get(w.Backup); ok {
		FailBackup(tx, b, reason)
		w, _ = tx.Worlds.Get(w.ID)
	}
	return w
}

// DeleteBackup deletes a complete backup, or gives up a pending one.
func DeleteBackup(tx state.Tx, b world.Backup) (world.Backup, error) {
	for w := range tx.Worlds.Where(func(w *world.World) bool { return w.Restore != nil && w.Restore.Backup == b.ID }) {
		return b, fault.InUse.Errorf("world %s is being restored from backup %s", w.Name, b.ID)
	}
	switch b.State {
	case world.BackupPending:
		b = FailBackup(tx, b, "it was given up on request")
	case world.BackupComplete:
		b.Move(world.BackupDeleted, tx.Now, "")
		tx.Backups.Put(b)
	}
	return b, nil
}

// LatestBackup returns a world's newest complete backup.
func LatestBackup(s *state.State, w world.World) (world.Backup, error) {
	for _, b := range slices.Backward(slices.Collect(s.BackupsByWorld.All(w.ID))) {
		if b.State == world.BackupComplete {
			return b, nil
		}
	}
	for range s.Backups.Where(func(b *world.Backup) bool {
		return b.Project == w.Project && b.World == w.Name && b.State == world.BackupComplete
	}) {
		return world.Backup{}, fault.NotFound.Errorf(`world %s has no backup of its own; name one of an earlier world's from "berth get backups %[1]s"`, w.Name)
	}
	return world.Backup{}, fault.NotFound.Errorf("world %s has no backup", w.Name)
}

// Restore replaces a world's files by those of b, on node if that is not empty. The old files stay on their node unless purge is set.
func Restore(tx state.Tx, w world.World, b world.Backup, node string, purge bool) (world.World, error) {
	if b.State != world.BackupComplete {
		return w, fault.Invalid.Errorf("backup %s is %s, not complete", b.ID, b.State)
	}
	if err := checkSettled(w); err != nil {
		return w, err
	}
	node = cmp.Or(node, w.Node)
	_, oldNodeExists := tx.Nodes.Get(w.Node)
	if err := checkDestination(tx, w, node, oldNodeExists); err != nil {
		return w, err
	}
	w = abandonBackup(tx, w, "its world was restored meanwhile")
	w.Restore, w.HasFiles = &world.Restore{ID: tx.NewID("restore"), Backup: b.ID, Size: b.Size, SHA256: b.SHA256, Purge: purge}, true
	if w.Restored = (world.Outcome{}); node == w.Node {
		return want(tx, w), nil
	}
	if w.Departure = (&world.Departure{To: node, Purge: purge}); w.Spec.Node != "" {
		w.Spec.Node = node
	}
	if !oldNodeExists {
		return depart(tx, w, ""), nil
	}
	return want(tx, w), nil
}

func checkDestination(tx state.Tx, w world.World, name string, oldNodeExists bool) error {
	node, exists := tx.Nodes.Get(name)
	switch {
	case !exists && name == w.Node:
		return fault.Invalid.Errorf("world %s has no node; name one to restore it onto", w.Name)
	case !exists:
		return fault.NotFound.Errorf("no node is called %s", words.Quote(name))
	case name == w.Node:
		return CheckReachable(tx.State, w, tx.Now)
	case !node.Offer.Runs(w.Game):
		return fault.Invalid.Errorf(noWorldsOnKubernetes, name)
	case !tx.TakesWork(node):
		return fault.Unavailable.Errorf("node %s is draining or not connected", name)
	case oldNodeExists && !tx.IsHeard(w.Node, tx.Now):
		return fault.InUse.Errorf(`node %s is silent and may still run world %s; if it is gone for good, say so with "berth delete node %[1]s"`, w.Node, w.Name)
	}
	if problems := clashes(tx, w, name); len(problems) > 0 {
		return fault.InUse.Errorf("%s", problems[0].Message)
	}
	return nil
}

// Tick starts the backups that are due, ends those that are overdue, and places the worlds that wait.
func Tick(tx state.Tx) {
	PlaceWaiting(tx)
	for b := range tx.PendingBackups.All(true) {
		if tx.Now.Sub(b.CreatedAt) >= world.BackupTimeout {
			FailBackup(tx, b, fmt.Sprintf("it was not complete within %s", world.BackupTimeout))
		}
	}
	for w := range tx.ScheduledWorlds.All(true) {
		if tx.Now.Sub(cmp.Or(w.ScheduledAt, w.CreatedAt)) < w.Spec.Backups.Every.Or(0) || CheckReachable(tx.State, w, tx.Now) != nil {
			continue
		}
		w.ScheduledAt, w.Changed = tx.Now, w.Status.State.Runs()
		_, _ = BeginBackup(tx, w, world.Scheduled, "") // with too many backups it waits for room
	}
}
