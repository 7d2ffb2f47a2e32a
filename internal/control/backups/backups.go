// Package backups holds the archives of worlds' backups, as ordinary gzipped tar files.
package backups

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/disk"
)

const partSuffix = ".part"

// Shelf is a directory of archives, and the engine.Observer that deletes those of ended backups.
type Shelf struct {
	dir      string
	engine   *engine.Engine
	removals sync.WaitGroup

	mu sync.Mutex
	// writing holds the backups that a part is being written to, so that none lands in an archive that is being checked.
	writing map[string]bool
}

// NewShelf returns the shelf in dir, which it creates when it is first needed.
func NewShelf(dir string, e *engine.Engine) *Shelf {
	return &Shelf{dir: dir, engine: e, writing: map[string]bool{}}
}

func (s *Shelf) path(id string) string { return filepath.Join(s.dir, id+".tar.gz") }

// Loaded implements engine.Observer. It leaves a whole archive that has no record: the database may be the older one.
func (s *Shelf) Loaded(loaded *state.State) {
	entries, _ := os.ReadDir(s.dir) // then there is nothing to delete
	for _, entry := range entries {
		id, _, _ := strings.Cut(entry.Name(), ".")
		if _, live := loaded.Backups.Get(id); !live && strings.HasSuffix(entry.Name(), partSuffix) {
			s.remove(filepath.Join(s.dir, entry.Name()))
		}
	}
}

// Committed implements engine.Observer.
func (s *Shelf) Committed(_ *state.State, changes []state.Change) {
	for _, change := range changes {
		if b, ok := change.New.(world.Backup); ok && b.Ended() {
			s.remove(s.path(b.ID))
			s.remove(s.path(b.ID) + partSuffix)
		}
	}
}

func (s *Shelf) remove(path string) {
	s.removals.Go(func() {
		if err := os.RemoveAll(path); err != nil {
			slog.Warn("a backup's archive could not be deleted", "error", err)
		}
	})
}

// Close waits for deletions. The engine must have stopped.
func (s *Shelf) Close() { s.removals.Wait() }

// Read returns the part of a complete backup's archive that starts at offset.
func (s *Shelf) Read(b world.Backup, offset int64) ([]byte, error) {
	file, err := os.Open(s.path(b.ID))
	if err != nil {
		return nil, fault.NotFound.Errorf("control cannot read the archive of backup %s: %v", b.ID, errors.Unwrap(err))
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, max(offset, 0), world.ChunkBytes))
}

// Receive takes in a part of a pending backup, or the news of its failure, and returns the backup as it is then.
func (s *Shelf) Receive(ctx context.Context, b world.Backup, part exchange.Transfer) (world.Backup, error) {
	size := part.Offset + int64(len(part.Data))
	switch {
	case b.State == world.BackupComplete && strings.EqualFold(part.SHA256, b.SHA256):
		return b, nil
	case b.State != world.BackupPending:
		return b, fault.Invalid.Errorf("backup %s is %s", b.ID, b.State)
	case part.Failure != "":
		return s.finish(ctx, b.ID, func(tx state.Tx, b world.Backup) world.Backup { return tending.FailBackup(tx, b, part.Failure) })
	case len(part.Data) > world.ChunkBytes || part.Offset < 0 || part.Offset > world.MaxBackupBytes-int64(len(part.Data)):
		return b, fault.Invalid.Errorf("a part may have %d bytes, and an archive %d", world.ChunkBytes, int64(world.MaxBackupBytes))
	}
	if !s.claim(b.ID, true) {
		return b, fault.Unavailable.Errorf("another part of backup %s is being written; try again", b.ID)
	}
	defer s.claim(b.ID, false)
	if err := s.write(b.ID, part); err != nil || part.SHA256 == "" {
		return b, err
	}
	return s.finish(ctx, b.ID, func(tx state.Tx, b world.Backup) world.Backup {
		return tending.CompleteBackup(tx, b, size, strings.ToLower(part.SHA256))
	})
}

func (s *Shelf) claim(id string, writing bool) (wasFree bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wasFree = !s.writing[id]; writing {
		s.writing[id] = true
	} else {
		delete(s.writing, id)
	}
	return wasFree
}

func (s *Shelf) finish(ctx context.Context, id string, decide func(state.Tx, world.Backup) world.Backup) (b world.Backup, err error) {
	err = s.engine.Do(ctx, func(tx state.Tx) error {
		var ok bool
		if b, ok = tx.Backups.Get(id); !ok || b.State != world.BackupPending {
			return store.NotFound("pending backup", id)
		}
		b = decide(tx, b)
		return nil
	})
	if fault.NotFound.Is(err) && b.State != world.BackupComplete {
		s.remove(s.path(id))
	}
	return b, err
}

// write stores a part. After the last it checks the whole archive, and gives it its name durably.
func (s *Shelf) write(id string, part exchange.Transfer) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(s.path(id)+partSuffix, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if size, err := file.Seek(0, io.SeekEnd); err != nil || part.Offset > size {
		return cmp.Or(err, fault.Invalid.Errorf("the part starts at %d, but control has only %d bytes", part.Offset, size))
	}
	if err := file.Truncate(part.Offset); err != nil {
		return err
	}
	if _, err := file.WriteAt(part.Data, part.Offset); err != nil || part.SHA256 == "" {
		return err
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, io.NewSectionReader(file, 0, world.MaxBackupBytes)); err != nil {
		return err
	}
	if !strings.EqualFold(hex.EncodeToString(digest.Sum(nil)), part.SHA256) {
		return fault.Invalid.Errorf("the archive does not have the checksum that was sent with it")
	}
	return cmp.Or(file.Sync(), file.Close(), disk.RenameDurably(file.Name(), s.path(id)))
}
