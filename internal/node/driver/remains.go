package driver

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/logfile"
)

// What is left of an ended server, its log above all, is kept this long and for this many.
const (
	keptFor  = 24 * time.Hour
	keptDirs = 100
)

// Remains looks after a directory that has one of its own for each server.
type Remains struct {
	Dir string
	// released is set when there may be more to sweep. sweptAt belongs to Sweep.
	released atomic.Bool
	sweptAt  time.Time
}

// Release begins the time for which a server's directory is kept.
func (r *Remains) Release(id string) {
	_ = os.Chtimes(filepath.Join(r.Dir, id), time.Now(), time.Now()) // at worst it is swept early
	r.released.Store(true)
}

// ReadLog reads the log in logDir, unless its server has been released and swept.
func (r *Remains) ReadLog(request link.LogRequest, logDir string, held bool) (link.LogChunk, error) {
	if _, err := os.Stat(filepath.Join(r.Dir, request.Server)); err != nil && !held {
		return link.LogChunk{}, fault.NotFound.Errorf("its node has no log of server %s; it keeps those of the last %d that ended, for %s", request.Server, keptDirs, keptFor)
	}
	return logfile.Answer(logDir, request)
}

// Sweep deletes the old directories of servers that are not held. One goroutine may call it, as often as it likes.
func (r *Remains) Sweep(held func(id string) bool) {
	if !r.released.Swap(false) && time.Since(r.sweptAt) < time.Minute {
		return
	}
	r.sweptAt = time.Now()
	type ended struct {
		id string
		at time.Time
	}
	var all []ended
	entries, _ := os.ReadDir(r.Dir) // the next sweep tries again
	for _, entry := range entries {
		if held(entry.Name()) {
			continue
		}
		// Release has set the directory's time.
		if info, err := entry.Info(); err == nil {
			all = append(all, ended{entry.Name(), info.ModTime()})
		}
	}
	slices.SortFunc(all, func(a, b ended) int { return b.at.Compare(a.at) })
	for i, dir := range all {
		if i < keptDirs && time.Since(dir.at) < keptFor {
			continue
		}
		if err := os.RemoveAll(filepath.Join(r.Dir, dir.id)); err != nil {
			slog.Warn("an ended server's files could not be deleted", "error", err)
		}
	}
}
