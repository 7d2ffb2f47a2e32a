package process

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/berth/berth/internal/node/keeper"
)

func TestSweepBoundsWhatEndedServersLeave(t *testing.T) {
	r := &Runtime{layout: keeper.Layout(t.TempDir()), held: map[string]keeper.Status{"running": {}}}
	create := func(id string, age time.Duration) {
		at := time.Now().Add(-age)
		if err := os.MkdirAll(r.layout.LogDir(id), 0o700); err != nil || os.Chtimes(r.layout.ServerDir(id), at, at) != nil {
			t.Fatal(err)
		}
	}
	check := func(want map[string]bool) {
		r.released.Store(true)
		r.Sweep()
		for id, kept := range want {
			if _, err := os.Stat(r.layout.ServerDir(id)); (err == nil) != kept {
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
