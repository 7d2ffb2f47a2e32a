package buildcache

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/internal/archive"
	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/fault"
)

// depot serves archives in parts of ten bytes, and is away for every other call.
type depot struct {
	t        *testing.T
	dir      string
	archives map[string][]byte
	calls    int
	fetches  int
}

func newDepot(t *testing.T) (*depot, *Cache) {
	d := &depot{t: t, dir: filepath.Join(t.TempDir(), "builds"), archives: map[string][]byte{}}
	t.Cleanup(func() { discard(d.dir) })
	return d, Open(d.dir, d.read)
}

func (d *depot) push(id string) build.Content {
	dir := d.t.TempDir()
	var buffer bytes.Buffer
	zipped := gzip.NewWriter(&buffer)
	_ = os.WriteFile(filepath.Join(dir, "file"), []byte(id), 0o600)
	checksum, err := archive.WriteBuild(d.t.Context(), zipped, dir)
	if err != nil || zipped.Close() != nil {
		d.t.Fatal(err)
	}
	d.archives[id] = buffer.Bytes()
	return build.Content{SHA256: checksum, ArchiveSize: int64(buffer.Len())}
}

func (d *depot) read(_ context.Context, id string, offset int64) ([]byte, error) {
	if d.calls++; d.calls%2 == 1 {
		return nil, fault.Unavailable.Errorf("away")
	}
	if offset == 0 {
		d.fetches++
	}
	rest := d.archives[id][offset:]
	return rest[:min(10, len(rest))], nil
}

func (d *depot) requireEntries(want int) {
	d.t.Helper()
	if entries, _ := os.ReadDir(d.dir); len(entries) != want {
		d.t.Fatalf("the cache has %v, want %d entries", entries, want)
	}
}

func TestABuildIsFetchedOnceForAllServersAndAgents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, cache := newDepot(t)
		content := d.push("a")
		get := func() {
			dir, err := cache.Get(t.Context(), "a", content)
			if text, _ := os.ReadFile(filepath.Join(dir, "file")); err != nil || string(text) != "a" {
				t.Errorf("got %q, %v", text, err)
			}
		}
		var servers sync.WaitGroup
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		servers.Go(func() { _, _ = cache.Get(impatient, "a", content) })
		synctest.Wait()
		for range 8 {
			servers.Go(get)
		}
		servers.Wait()
		_ = os.Mkdir(filepath.Join(d.dir, scrap+"left"), 0o500)
		cache = Open(d.dir, d.read)
		if get(); d.fetches != 1 {
			t.Errorf("it was fetched %d times", d.fetches)
		}
		d.requireEntries(1)
	})
}

func TestAFetchThatFailsOrIsGivenUpLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, cache := newDepot(t)
		content, other := d.push("a"), d.push("b")
		other.SHA256 = content.SHA256
		if _, err := cache.Get(t.Context(), "b", other); err == nil || !strings.Contains(err.Error(), "SHA-256") {
			t.Errorf("got %v", err)
		}
		d.requireEntries(0)
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := cache.Get(brief, "a", content); err == nil {
			t.Error("the fetch took no time")
		}
		d.requireEntries(0)
		if _, err := cache.Get(t.Context(), "a", content); err != nil {
			t.Error(err)
		}
	})
}

func TestOnlyUnusedBuildsAreCollected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, cache := newDepot(t)
		var dirs []string
		for i := range keptBuilds + 2 {
			dir, err := cache.Get(t.Context(), fmt.Sprint(i), d.push(fmt.Sprint(i)))
			if dirs = append(dirs, dir); err != nil {
				t.Fatal(err)
			}
		}
		oldest := func() []string { return []string{filepath.Base(dirs[0])} }
		cache.Sweep(oldest)
		d.requireEntries(keptBuilds + 1)
		if touch(dirs[1]) == nil {
			t.Error("the longest unused build is kept")
		}
		time.Sleep(keptFor)
		cache.Sweep(oldest)
		if d.requireEntries(1); touch(dirs[0]) != nil {
			t.Error("a build in use is gone")
		}
	})
}
