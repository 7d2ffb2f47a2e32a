package builds

import (
	"testing"
	"testing/synctest"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/engine/enginetest"
	"github.com/berth/berth/internal/control/store/dirfiles"
	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
)

func TestARefusedBuildIsDeletedAlsoUnderOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := engine.New(enginetest.Store(t))
		d := NewDepot(dirfiles.Dir(t.TempDir()), e)
		defer d.Close()
		enginetest.Run(t, e, d)
		b, data := build.Build{State: build.Uploading}, []byte("no archive")
		enginetest.Write(t, e, func(tx state.Tx) {
			b.Header = tx.Header(tx.NewID("build"), "studio")
			tx.Builds.Put(b)
		})
		err := d.Write(t.Context(), b, 0, data)
		if err != nil {
			t.Fatal(err)
		}
		enginetest.Overload(e, func() { _, err = d.Finish(t.Context(), b, int64(len(data))) })
		e.View(func(s *state.State) {
			if _, kept := s.Builds.Get(b.ID); kept || !fault.Invalid.Is(err) {
				t.Errorf("got %v; the build is kept: %t", err, kept)
			}
		})
	})
}
