package worlds

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/berth/berth/internal/archive"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/node/gateway"
)

// stepRestore fetches and checks a backup while the game goes on. Only then is the game stopped, and are its files swapped.
func (t *tender) stepRestore() {
	var restore world.Restore
	if wanted := t.Desired.Restore; wanted != nil && wanted.ID != t.Restored.ID {
		restore = *wanted
	}
	t.switchJob(&t.restore, restore.ID, "restore", func(ctx context.Context, dir string, err error) {
		if err == nil {
			err = t.download(ctx, restore, dir)
		}
		t.restoreStaged.Store(err == nil)
		defer t.restoreStaged.Store(false)
		_ = t.do(ctx, func() error { // it is no longer wanted
			t.restoreStaged.Store(false)
			outcome := world.Outcome{ID: restore.ID}
			if err == nil {
				outcome.Kept, err = t.swap(dir, restore.Purge)
			}
			if t.m.running.Err() != nil {
				return nil
			}
			save := t.Desired.Game.Resume.File
			if err != nil {
				outcome.Error = err.Error()
			} else if _, err := os.Stat(filepath.Join(t.filesDir(), save)); err != nil {
				outcome.Warning = "the files have no " + save + ", which is the save that this game is told to load, so it starts anew; an import takes --into for the folder"
			}
			t.Restored = outcome
			return t.storeWish()
		})
	})
}

func (t *tender) download(ctx context.Context, restore world.Restore, dir string) error {
	digest := sha256.New()
	source := io.TeeReader(archive.Fetch(restore.Size, func(offset int64) (data []byte, err error) {
		err = whileControlIsAway(ctx, func() (err error) {
			data, err = t.m.Transfer(ctx, exchange.Transfer{World: t.id, Backup: restore.Backup, Offset: offset, Fetch: true})
			return err
		})
		return data, err
	}), digest)
	if err := archive.Unpack(ctx, source, dir); err != nil {
		return err
	}
	if hex.EncodeToString(digest.Sum(nil)) != restore.SHA256 {
		return errors.New("the archive is damaged: it does not have its checksum")
	}
	return nil
}

// swap puts dir in the place of the world's files, and returns where the old ones are.
func (t *tender) swap(dir string, purge bool) (kept string, err error) {
	t.backup.cancel()
	if t.vacate(world.Stopped, fleet.StopRequested, "its files were restored"); t.Process != nil {
		return "", errors.New("the agent stopped")
	}
	if !t.Desired.Stopped {
		t.setGate(gateway.Waking)
	}
	if kept, err = t.setAside(); err != nil {
		return "", err
	}
	if err := os.Rename(dir, t.filesDir()); err != nil {
		return "", errors.Join(err, os.Rename(kept, t.filesDir()))
	}
	t.Status.Directory, t.Failures, t.RetryAt = t.filesDir(), 0, time.Time{}
	return t.purgeIf(purge, kept), nil
}

// setAside moves the world's files, if it has any, to where nothing deletes them.
func (t *tender) setAside() (string, error) {
	if _, err := os.Stat(t.filesDir()); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	name := cmp.Or(t.Desired.Name, t.id) + "-" + time.Now().UTC().Format("20060102-150405.000")
	kept := filepath.Join(t.m.Dir, "kept", name)
	return kept, cmp.Or(os.MkdirAll(filepath.Dir(kept), 0o700), os.Rename(t.filesDir(), kept))
}

// purgeIf returns kept unless it has deleted it.
func (t *tender) purgeIf(purge bool, kept string) string {
	if !purge || kept == "" {
		return kept
	}
	if err := os.RemoveAll(kept); err != nil {
		slog.Warn("a world's old files could not be deleted", "error", err)
		return kept
	}
	return ""
}

// depart stops the game, frees the ports, and takes the world off the node.
func (t *tender) depart() time.Duration {
	departure := *t.Desired.Departure
	t.backup.cancel()
	t.restore.cancel()
	if departure.WhenEmpty && !t.m.closing.Load() && t.Status.State == world.Awake {
		if occupancy, at, err := t.occupancy(); err == nil && occupancy.Occupied(at) {
			return time.Second
		}
	}
	// A repeated departure finds no directory to keep a record in.
	if t.Process != nil || t.Status.State != world.Stopped {
		t.vacate(world.Stopped, fleet.StopRequested, "it is leaving its node")
	}
	if t.Process != nil {
		return forever
	}
	ctx, cancel := t.gatewayContext()
	defer cancel()
	t.gate, t.routed = gateway.Shut, false
	kept, err := "", t.m.gateway.Remove(ctx, t.id)
	if err == nil {
		kept, err = t.setAside()
	}
	if err == nil {
		err = os.RemoveAll(t.path(""))
	}
	if err != nil {
		t.move(world.Failed, "it cannot leave its node: "+err.Error())
		return retryPause
	}
	if kept = t.purgeIf(departure.Purge, kept); kept != "" {
		slog.Info("a world has left this node; its files are kept", "world", t.Desired.Name, "directory", kept)
	}
	t.m.Runtime.Reserve(t.id, nil)
	if t.left = t.m.forget(t, world.Status{Generation: t.Desired.Generation, State: world.Stopped, Gone: true, Kept: kept}); t.left {
		t.closed.Store(true)
		t.m.Report(t.id)
		return forever
	}
	t.wish, t.stored, t.record = wish{}, wish{}, record{Status: world.Status{State: world.Stopped}}
	t.openRoster()
	return 0
}
