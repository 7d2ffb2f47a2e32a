package store

import (
	"context"
	"log/slog"
	"path"
	"strings"
	"sync"
)

// Archives is one of Folders, which holds a gzipped tar file for each record of a kind.
type Archives struct {
	Files
	Folder   string
	removals sync.WaitGroup
}

// Name returns the name of a record's finished archive.
func (a *Archives) Name(id string) string { return a.Folder + "/" + id + ".tar.gz" }

// Partial returns the name of a record's archive while it is being written.
func (a *Archives) Partial(id string) string { return a.Name(id) + Unfinished }

// Remove discards a record's archive, finished or not.
func (a *Archives) Remove(id string) { a.Discard(a.Partial(id), a.Name(id)) }

// Sweep deletes the unfinished archives that have no record. It leaves whole ones: the database may be the older one.
func (a *Archives) Sweep(hasRecord func(id string) bool) {
	files, _ := a.List(context.Background(), a.Folder) // then the next start deletes them
	for _, file := range files {
		id, _, _ := strings.Cut(path.Base(file.Name), ".")
		if !hasRecord(id) && strings.HasSuffix(file.Name, Unfinished) {
			a.Discard(file.Name)
		}
	}
}

// Discard deletes files in the background, in the order given.
func (a *Archives) Discard(names ...string) {
	a.removals.Go(func() {
		for _, name := range names {
			if err := a.Delete(context.Background(), name); err != nil {
				slog.Warn("an archive could not be deleted", "file", name, "error", err)
			}
		}
	})
}

// Wait waits for what Discard has begun.
func (a *Archives) Wait() { a.removals.Wait() }
