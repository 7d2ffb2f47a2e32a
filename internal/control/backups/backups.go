// Package backups holds the archives of worlds' backups, as ordinary gzipped tar files.
package backups

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io/fs"
	"strings"
	"sync"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/world"
)

// Shelf is the folder of archives, and the engine.Observer that deletes those of ended backups.
type Shelf struct {
	files  *store.Archives
	engine *engine.Engine

	// writing holds the backups that a part is being written to, so that none lands in an archive that is being checked.
	writing sync.Map
}

// NewShelf returns the shelf among files.
func NewShelf(files store.Files, e *engine.Engine) *Shelf {
	return &Shelf{files: &store.Archives{Files: files, Folder: "backups"}, engine: e}
}

// Loaded implements engine.Observer.
func (s *Shelf) Loaded(loaded *state.State) {
	s.files.Sweep(func(id string) bool {
		_, live := loaded.Backups.Get(id)
		return live
	})
}

// Committed implements engine.Observer.
func (s *Shelf) Committed(_ *state.State, changes []state.Change) {
	for _, change := range changes {
		if b, ok := change.New.(world.Backup); ok && b.Ended() {
			s.files.Remove(b.ID)
		}
	}
}

// Close waits for deletions. The engine must have stopped.
func (s *Shelf) Close() { s.files.Wait() }

// Read returns the part of a complete backup's archive that starts at offset.
func (s *Shelf) Read(ctx context.Context, b world.Backup, offset int64) ([]byte, error) {
	part, err := s.files.Read(ctx, s.files.Name(b.ID), max(offset, 0), world.ChunkBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.NotFound.Errorf("control cannot read the archive of backup %s: %v", b.ID, fs.ErrNotExist)
	}
	return part, err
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
	if _, busy := s.writing.LoadOrStore(b.ID, true); busy {
		return b, fault.Unavailable.Errorf("another part of backup %s is being written; try again", b.ID)
	}
	defer s.writing.Delete(b.ID)
	if err := s.write(ctx, b.ID, part); err != nil || part.SHA256 == "" {
		return b, err
	}
	return s.finish(ctx, b.ID, func(tx state.Tx, b world.Backup) world.Backup {
		return tending.CompleteBackup(tx, b, size, strings.ToLower(part.SHA256))
	})
}

func (s *Shelf) finish(ctx context.Context, id string, decide func(state.Tx, world.Backup) world.Backup) (b world.Backup, err error) {
	err = s.engine.Insist(ctx, func(tx state.Tx) error {
		var ok bool
		if b, ok = tx.Backups.Get(id); !ok || b.State != world.BackupPending {
			return store.NotFound("pending backup", id)
		}
		b = decide(tx, b)
		return nil
	})
	if fault.NotFound.Is(err) && b.State != world.BackupComplete {
		s.files.Discard(s.files.Name(id))
	}
	return b, err
}

// write stores a part. After the last it checks the whole archive, and gives it its name durably.
func (s *Shelf) write(ctx context.Context, id string, part exchange.Transfer) error {
	err := s.files.Write(ctx, s.files.Partial(id), part.Offset, part.Data)
	if errors.Is(err, store.ErrGap) {
		// The last part comes again if its commit has failed, and then the archive has its name already.
		if part.SHA256 != "" && s.check(ctx, s.files.Name(id), part) == nil {
			return nil
		}
		return fault.Invalid.Errorf("the part starts at %d, but control has fewer bytes", part.Offset)
	}
	if err != nil || part.SHA256 == "" {
		return err
	}
	if err := s.check(ctx, s.files.Partial(id), part); err != nil {
		return err
	}
	return s.files.Rename(ctx, s.files.Partial(id), s.files.Name(id))
}

// check refuses a file that does not end with its last part, or lacks that part's checksum.
func (s *Shelf) check(ctx context.Context, name string, last exchange.Transfer) error {
	digest := sizedHash{Hash: sha256.New()}
	if err := store.Copy(ctx, &digest, s.files, name); err != nil {
		return err
	}
	if digest.size != last.Offset+int64(len(last.Data)) || !strings.EqualFold(hex.EncodeToString(digest.Sum(nil)), last.SHA256) {
		return fault.Invalid.Errorf("the archive does not have the checksum that was sent with it")
	}
	return nil
}

type sizedHash struct {
	hash.Hash
	size int64
}

func (h *sizedHash) Write(data []byte) (int, error) {
	h.size += int64(len(data))
	return h.Hash.Write(data)
}
