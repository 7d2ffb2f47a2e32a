package gamelift

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/engine/enginetest"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

func TestOverloadLeavesNoPlacementWaitingForNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := enginetest.Store(t)
		e := engine.New(db)
		enginetest.Run(t, e)
		gone, hangUp := context.WithCancel(t.Context())
		c := call{Adapter: &Adapter{Engine: e, Store: db}, Caller: access.Caller{Role: backend, Project: access.DefaultProject}, ctx: gone}
		p, err := decide(c, func(tx state.Tx) (session.Placement, error) {
			f := fleet.Fleet{Header: tx.Header(tx.NewID("fleet"), c.Project), Name: "arena", Spec: fleet.DefaultSpec()}
			f.Spec.Anywhere, f.Spec.Regions = true, []string{session.HomeRegion}
			tx.Fleets.Put(f)
			return hosting.Place(tx, c.Caller, hosting.Request{Fleet: f.ID, Timeout: time.Minute}, "", "")
		})
		if err != nil {
			t.Fatal(err)
		}
		hangUp()
		enginetest.Overload(e, func() { p, err = c.awaitSession(p, nil) })
		if err != nil || p.State != session.Aborted {
			t.Errorf("got %q and %v", p.State, err)
		}
	})
}
