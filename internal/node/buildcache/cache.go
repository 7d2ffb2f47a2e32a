// Package buildcache keeps the builds of a node's servers, each unpacked and read-only under its SHA-256.
package buildcache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/internal/archive"
	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
)

const (
	// A build that no server uses is kept this long, and so many of them.
	keptFor    = 24 * time.Hour
	keptBuilds = 4
	fetchLimit = 2 * time.Hour
	retryPause = 200 * time.Millisecond
	// scrap starts the name of what is being unpacked or deleted.
	scrap = "scrap-"
)

// Source returns the part of a build's archive that starts at offset. After a transient error it is asked again.
type Source func(ctx context.Context, id string, offset int64) ([]byte, error)

// Cache is the directory of builds.
type Cache struct {
	dir    string
	source Source

	mu      sync.Mutex
	fetches map[string]*fetch
}

// fetch is one download, which lasts while anybody waits for it.
type fetch struct {
	waiters int
	cancel  context.CancelFunc
	done    chan struct{}
	err     error
}

// Open deletes what an earlier agent has left half unpacked.
func Open(dir string, source Source) *Cache {
	entries, _ := os.ReadDir(dir) // it is made for the first build
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), scrap) {
			discard(filepath.Join(dir, entry.Name()))
		}
	}
	return &Cache{dir: dir, source: source, fetches: map[string]*fetch{}}
}

// Get returns the directory of a build, after fetching it if need be.
func (c *Cache) Get(ctx context.Context, id string, content build.Content) (string, error) {
	if err := content.Validate(); err != nil {
		return "", err
	}
	dir := filepath.Join(c.dir, content.SHA256)
	c.mu.Lock()
	if touch(dir) == nil {
		c.mu.Unlock()
		return dir, nil
	}
	f := c.fetches[id]
	if f == nil {
		f = c.begin(id, content, dir)
	}
	f.waiters++
	c.mu.Unlock()
	defer c.leave(f, id)
	select {
	case <-f.done:
		return dir, f.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (c *Cache) begin(id string, content build.Content, dir string) *fetch {
	ctx, cancel := context.WithTimeout(context.Background(), fetchLimit)
	f := &fetch{cancel: cancel, done: make(chan struct{})}
	c.fetches[id] = f
	go func() {
		defer close(f.done)
		if f.err = c.download(ctx, id, content, dir); errors.Is(f.err, context.DeadlineExceeded) {
			f.err = fmt.Errorf("it was not fetched within %s", fetchLimit)
		}
	}()
	return f
}

// leave makes the last waiter end the fetch, and wait for that.
func (c *Cache) leave(f *fetch, id string) {
	c.mu.Lock()
	f.waiters--
	last := f.waiters == 0
	if last {
		delete(c.fetches, id)
	}
	c.mu.Unlock()
	if last {
		f.cancel()
		<-f.done
	}
}

func (c *Cache) download(ctx context.Context, id string, content build.Content, dir string) error {
	// Another user's servers pass through it, but cannot list it.
	if err := os.MkdirAll(c.dir, 0o711); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(c.dir, scrap)
	if err != nil {
		return err
	}
	defer discard(staging)
	slog.Info("fetching a build", "build", id, "bytes", content.ArchiveSize)
	parts := archive.Fetch(content.ArchiveSize, func(offset int64) ([]byte, error) {
		part, err := c.source(ctx, id, offset)
		for fault.IsTransient(err) && link.Pause(ctx, retryPause) {
			part, err = c.source(ctx, id, offset)
		}
		return part[:min(int64(len(part)), content.ArchiveSize-offset)], cmp.Or(ctx.Err(), err)
	})
	if err := archive.UnpackBuild(ctx, parts, content.SHA256, staging); err != nil {
		return err
	}
	err = cmp.Or(os.Chmod(staging, 0o555), disk.RenameDurably(staging, dir))
	// A fetch of the same content for another project may have ended first.
	if touch(dir) == nil {
		return nil
	}
	return err
}

// touch notes a use.
func touch(dir string) error { return os.Chtimes(dir, time.Now(), time.Now()) }

// Sweep deletes unused builds. inUse returns the SHA-256 of each build that a server has, or is about to Get.
func (c *Cache) Sweep(inUse func() []string) {
	var unused []fs.FileInfo
	var doomed []string
	c.mu.Lock()
	used := inUse()
	entries, _ := os.ReadDir(c.dir) // the next sweep tries again
	for _, entry := range entries {
		if slices.Contains(used, entry.Name()) {
			_ = touch(filepath.Join(c.dir, entry.Name())) // at worst it is swept early
		} else if info, err := entry.Info(); err == nil && !strings.HasPrefix(entry.Name(), scrap) {
			unused = append(unused, info)
		}
	}
	slices.SortFunc(unused, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, info := range unused {
		// It is renamed first, so that no server starts from half a build.
		aside := filepath.Join(c.dir, scrap+info.Name())
		if (i >= keptBuilds || time.Since(info.ModTime()) >= keptFor) && os.Rename(filepath.Join(c.dir, info.Name()), aside) == nil {
			doomed = append(doomed, aside)
		}
	}
	c.mu.Unlock()
	for _, dir := range doomed {
		discard(dir)
	}
}

func discard(dir string) {
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // RemoveAll reports what this leaves
		}
		return nil
	})
	if err := os.RemoveAll(dir); err != nil {
		slog.Warn("a build could not be deleted", "error", err)
	}
}
