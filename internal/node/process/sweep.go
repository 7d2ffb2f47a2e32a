package process

import (
	"log/slog"
	"os"
	"slices"
	"time"
)

// What is left of an ended server, its log above all, is kept this long and for this many.
const (
	keptFor  = 24 * time.Hour
	keptDirs = 100
)

// Sweep implements driver.Runtime.
func (r *Runtime) Sweep() {
	if !r.released.Swap(false) && time.Since(r.sweptAt) < time.Minute {
		return
	}
	r.sweptAt = time.Now()
	type ended struct {
		id string
		at time.Time
	}
	var all []ended
	entries, _ := os.ReadDir(r.layout.ServersDir()) // the next sweep tries again
	for _, entry := range entries {
		if _, held := r.holding(entry.Name()); held {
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
		if err := os.RemoveAll(r.layout.ServerDir(dir.id)); err != nil {
			slog.Warn("an ended server's files could not be deleted", "error", err)
		}
	}
}
