package worlds

import (
	"cmp"
	"os"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/node/driver"
)

type noRuntime struct{ driver.WorldRuntime }

func (noRuntime) Reserve(string, []int) {}

func TestAClockThatWasSetBackDoesNotKeepAWorldFrozenLonger(t *testing.T) {
	w := newTender(&Manager{Config: Config{Dir: t.TempDir(), Runtime: noRuntime{}}}, "world")
	left := record{Status: world.Status{State: world.Asleep, Since: time.Now().Add(time.Hour)}}
	if err := cmp.Or(os.MkdirAll(w.path(""), 0o700), disk.WriteJSON(w.path("wish.json"), wish{}), disk.WriteJSON(w.path("record.json"), left)); err != nil {
		t.Fatal(err)
	}
	if _, err := w.load(t.Context()); err != nil {
		t.Fatal(err)
	}
	if ahead := time.Until(w.Status.Since); ahead > 0 {
		t.Errorf("the wait for sleep.stopAfter begins in %s", ahead)
	}
}
