package hosting_test

import (
	"slices"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

func (w *world) requireServers(region string, busy, idle int) {
	w.Pass(2*settles, coretest.Behave)
	count := map[fleet.ServerState]int{}
	for server := range w.State.Servers.Where(func(s *fleet.Server) bool { return s.Region == region }) {
		count[server.State]++
	}
	w.Require(count[fleet.Hosting] == busy && count[fleet.Ready] == idle && count[fleet.Starting]+count[fleet.Stopping] == 0,
		"%s has %v, want %d hosting and %d ready", region, count, busy, idle)
}

func (w *world) placeIn(region string, count int) (last string) {
	for range count {
		last, _ = w.request(backend, hosting.Request{Fleet: "a", Region: region})
	}
	return last
}

func TestScalingSizesARegionByItsSessions(t *testing.T) {
	for _, c := range []struct {
		fields             string
		wanted, busy, idle int
	}{
		{"scaling: {idlePercent: 20}", 0, 0, 0},
		{"scaling: {idlePercent: 20}", 1, 1, 1},
		{"scaling: {idlePercent: 20}", 8, 8, 2},
		{"scaling: {idlePercent: 20}", 9, 9, 3},
		{"scaling: {idlePercent: 10}", 9, 9, 1},
		{"scaling: {idlePercent: 0}", 3, 3, 0},
		{"scaling: {idlePercent: 100}, max: 7", 1, 1, 6},
		{"scaling: {idlePercent: 20}, warm: 3", 4, 4, 3},
		{"scaling: {idlePercent: 50}, max: 5", 4, 4, 1},
		{"scaling: {idlePercent: 20, block: 4}", 4, 4, 4},
		{"scaling: {idlePercent: 20, regions: {EU: {min: 5, max: 9}}}", 1, 1, 4},
		{"scaling: {idlePercent: 20, regions: {eu: {min: 5, max: 9}}}", 8, 8, 1},
		{"scaling: {idlePercent: 20, regions: {eu: {min: 5, max: 9}}}", 10, 9, 0},
		{"scaling: {idlePercent: 50, regions: {eu: {desired: 4, max: 9, paused: true}}}", 3, 3, 1},
		{"scaling: {regions: {eu: {desired: 2}}}, warm: 5", 3, 2, 0},
		{"scaling: {block: 3, regions: {eu: {desired: 2}}}", 1, 1, 5},
	} {
		t.Run(c.fields, func(t *testing.T) {
			w := twoFleets(t, "regions: [eu], "+c.fields, "", "")
			last := w.placeIn("eu", c.wanted)
			w.requireServers("eu", c.busy, c.idle)
			if c.wanted > c.busy {
				w.after(0, last, "pending a/: waiting for capacity: the fleet has all the servers that its scaling allows in eu")
			}
		})
	}
}

func TestScalingFollowsEachRegionDownAndStopsNoSession(t *testing.T) {
	w := twoFleets(t, "scaling: {idlePercent: 50}", "", "")
	w.placeIn("eu", 4)
	w.placeIn("us", 1)
	w.requireServers("eu", 4, 4)
	w.requireServers("us", 1, 1)
	for _, s := range slices.DeleteFunc(coretest.All[session.Session](w.Control), func(s session.Session) bool { return s.Endpoint.Region != "eu" })[:2] {
		w.Must(func(tx state.Tx) error { _, err := hosting.EndSession(tx, s, false); return err })
	}
	w.requireServers("eu", 2, 2)

	w.mustDeclare(fleetNamed("a", "warm: 2, scaling: {regions: {eu: {desired: 1}}}"))
	w.requireServers("eu", 2, 0)
	w.requireServers("us", 1, 2)
	started := len(coretest.All[fleet.Server](w.Control))
	w.Pass(time.Minute, coretest.Behave)
	w.Require(len(coretest.All[fleet.Server](w.Control)) == started, "servers come and go in a fleet at rest")
}

func TestApplyWarnsOfASizeThatCannotBeReached(t *testing.T) {
	w := twoFleets(t, "", "", "")
	applied := w.mustDeclare(fleetNamed("a", "scaling: {idlePercent: 5, block: 2, regions: {eu: {max: 51}, us: {max: 50}, asia: {max: 1}}}"))
	want := []string{"no node is in region asia", "region eu cannot reach 102 servers: the fleet's max is 100"}
	w.Require(slices.Equal(applied[0].Warnings, want), "got %q", applied[0].Warnings)
}
