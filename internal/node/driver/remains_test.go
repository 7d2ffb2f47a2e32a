package driver

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestSweepBoundsWhatEndedServersLeave(t *testing.T) {
	r := &Remains{Dir: t.TempDir()}
	create := func(id string, age time.Duration) {
		at := time.Now().Add(-age)
		if err := os.MkdirAll(filepath.Join(r.Dir, id, "log"), 0o700); err != nil || os.Chtimes(filepath.Join(r.Dir, id), at, at) != nil {
			t.Fatal(err)
		}
	}
	check := func(want map[string]bool) {
		r.released.Store(true)
		r.Sweep(func(id string) bool { return id == "running" })
		for id, kept := range want {
			if _, err := os.Stat(filepath.Join(r.Dir, id)); (err == nil) != kept {
				t.Errorf("%s: kept should be %t", id, kept)
			}
		}
	}
	create("running", 2*keptFor)
	create("stale", 2*keptFor)
	create("recent", keptFor/2)
	check(map[string]bool{"running": true, "stale": false, "recent": true})
	for i := range keptDirs {
		create(fmt.Sprint(i), time.Minute)
	}
	check(map[string]bool{"running": true, "recent": false, "0": true})
}
