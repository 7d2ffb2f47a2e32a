// Package builds holds the archives of pushed builds among the store's files.
package builds

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/berth/berth/internal/archive"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/world"
)

// Depot is the folder of archives, and the engine.Observer that deletes those of deleted builds.
type Depot struct {
	files  *store.Archives
	engine *engine.Engine
}

// NewDepot returns the depot among files.
func NewDepot(files store.Files, e *engine.Engine) *Depot {
	return &Depot{files: &store.Archives{Files: files, Folder: "builds"}, engine: e}
}

// Loaded implements engine.Observer.
func (d *Depot) Loaded(loaded *state.State) {
	d.files.Sweep(func(id string) bool {
		_, live := loaded.Builds.Get(id)
		return live
	})
}

// Committed implements engine.Observer.
func (d *Depot) Committed(_ *state.State, changes []state.Change) {
	for _, change := range changes {
		if b, ok := change.Old.(build.Build); ok && change.New == nil {
			d.files.Remove(b.ID)
		}
	}
}

// Close waits for deletions. The engine must have stopped.
func (d *Depot) Close() { d.files.Wait() }

// Read returns the part of a build's archive that starts at offset.
func (d *Depot) Read(ctx context.Context, id string, offset int64) ([]byte, error) {
	part, err := d.files.Read(ctx, d.files.Name(id), max(offset, 0), world.ChunkBytes)
	return part, explain(id, err)
}

func explain(id string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fault.NotFound.Errorf("control has no archive of build %s", id)
	case errors.Is(err, store.ErrGap):
		return fault.Invalid.Errorf("%v", err)
	case err != nil:
		return fault.StoreFailed.Errorf("the archive of build %s: %v", id, err)
	}
	return nil
}

// Write stores a part of an upload, in place of all from offset on.
func (d *Depot) Write(ctx context.Context, b build.Build, offset int64, data []byte) error {
	switch {
	case b.State != build.Uploading:
		return fault.Invalid.Errorf("build %s is %s, and never changes", b.ID, b.State)
	case len(data) > store.MaxPart || offset < 0 || offset > build.MaxBytes-int64(len(data)):
		return fault.Invalid.Errorf("a part may have %d bytes, and an archive %d", store.MaxPart, build.MaxBytes)
	}
	return explain(b.ID, d.files.Write(ctx, d.files.Partial(b.ID), offset, data))
}

// Finish verifies an upload of size bytes, and returns the build that has its content. An archive that is refused is deleted with its record.
func (d *Depot) Finish(ctx context.Context, b build.Build, size int64) (build.Build, error) {
	if b.State == build.Ready {
		return b, nil
	}
	// Under its final name no part can reach it any more. A call that is repeated finds it there already.
	if err := d.files.Rename(ctx, d.files.Partial(b.ID), d.files.Name(b.ID)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return b, explain(b.ID, err)
	}
	var unread, refusal error
	content := build.Content{SHA256: b.Content.SHA256, ArchiveSize: size}
	content.Size, refusal = archive.CheckBuild(ctx, archive.Fetch(size, func(offset int64) (part []byte, _ error) {
		part, unread = d.files.Read(ctx, d.files.Name(b.ID), offset, int(min(size-offset, store.MaxPart)))
		return part, unread
	}), content.SHA256)
	if err := cmp.Or(ctx.Err(), unread); err != nil {
		return b, explain(b.ID, err)
	}
	if refusal != nil {
		refusal = fault.Invalid.Errorf("the build is refused: %v", refusal)
	}
	done := b
	err := d.engine.Insist(ctx, func(tx state.Tx) (err error) {
		latest, ok := tx.Builds.Get(b.ID)
		switch {
		case !ok:
			d.files.Discard(d.files.Name(b.ID))
			return store.NotFound(record.Build, b.ID)
		case refusal == nil:
			done, err = hosting.CompleteBuild(tx, latest, content)
		case latest.State == build.Uploading:
			tx.Builds.Delete(b.ID)
		}
		return err
	})
	return done, cmp.Or(refusal, err)
}
