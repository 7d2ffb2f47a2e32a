package metrics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/control/store/sqlite"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/world"
)

func TestMain(m *testing.M) { coretest.Main(m) }

type orderer func(context.Context) (exchange.Outcome, error)

func (o orderer) Order(ctx context.Context, _ string, _ exchange.Order) (exchange.Outcome, error) {
	return o(ctx)
}

// rig feeds metrics from a state that the test writes to.
type rig struct {
	*Metrics
	*state.State
}

func newRig(hub Orderer) rig {
	s, _ := state.New(nil) // only a record can be refused
	return rig{New(engine.New(nil), hub), s}
}

func (r rig) commit() {
	r.Metrics.Committed(r.State, r.Changes())
	r.State.Committed()
}

func header(id string) record.Header { return record.Header{ID: id, Project: "p"} }

func (r rig) addServer(id, fleetID, region string) {
	r.Servers.Put(fleet.Server{Header: header(id), State: fleet.Ready, FleetID: fleetID, Region: region})
}

// values returns a metric's series that are not zero, by the values of their labels. A histogram gives its count.
func (m *Metrics) values(name string) map[string]float64 {
	families, err := m.gather(access.DefaultProject)
	if err != nil {
		panic(err)
	}
	found := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			var labels []string
			for _, label := range series.GetLabel() {
				labels = append(labels, label.GetValue())
			}
			value := series.GetGauge().GetValue() + series.GetCounter().GetValue() + float64(series.GetHistogram().GetSampleCount())
			if family.GetName() == name && value != 0 {
				found[strings.Join(labels, " ")] = value
			}
		}
	}
	return found
}

func (m *Metrics) require(t *testing.T, name, want string) {
	t.Helper()
	if got := fmt.Sprint(m.values(name)); got != "map["+want+"]" {
		t.Errorf("%s: got %s, want %s", name, got, want)
	}
}

func TestLabelsOverflowAndADeletionFreesAPlace(t *testing.T) {
	r := newRig(nil)
	for i := range maxNamesPerProject + 2 {
		r.Fleets.Put(fleet.Fleet{Header: header(fmt.Sprint(i)), Name: fmt.Sprint("f", i)})
	}
	r.Fleets.Delete("0")
	r.commit()
	r.Fleets.Put(fleet.Fleet{Header: header("late"), Name: "late"})
	r.Fleets.Put(fleet.Fleet{Header: header("later"), Name: "later"})
	r.Fleets.Put(fleet.Fleet{Header: record.Header{ID: "foreign", Project: "q"}, Name: "foreign"})
	for _, id := range []string{"199", "200", "201", "late", "later", "foreign"} {
		r.addServer(id, id, "eu")
	}
	r.commit()
	r.require(t, "berth_servers", "_other p eu ready:3 f199 p eu ready:1 foreign p eu ready:1 late p eu ready:1")

	for i := range maxRegions + 2 {
		r.addServer(fmt.Sprint("s", i), "1", fmt.Sprint("r", i))
	}
	r.commit()
	if got := r.values("berth_servers")["f1 p _other ready"]; got != 3 {
		t.Errorf("%v servers are in other regions", got)
	}
}

func TestGaugesAreWhatACountOfTheStateGives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, fleets, named := newRig(nil), []string{""}, map[string]string{}
		for step := range 60 {
			id, known := fmt.Sprint(step), rapid.SampledFrom(fleets).Draw(t, "fleet")
			_, exists := r.Fleets.Get(known)
			server, hasServer := r.ServersByFleet.First(known)
			switch action := rapid.IntRange(0, 6).Draw(t, "action"); {
			case action == 0:
				fleets, named[id] = append(fleets, id), rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name")
				r.Fleets.Put(fleet.Fleet{Header: header(id), Name: named[id]})
			case action == 1 && exists:
				r.Fleets.Delete(known)
			case action <= 3 && exists:
				r.addServer(id, known, "eu")
			case action <= 5 && hasServer:
				server.Move(rapid.SampledFrom(fleet.ServerLifecycle[server.State]).Draw(t, "state"), time.Unix(1, 0), "")
				r.Servers.Put(server)
			case action == 6:
				r.commit()
				r.Loaded(r.State)
			}
		}
		r.commit()
		want, inUse := map[string]float64{}, map[string]bool{}
		for server := range r.Servers.All() {
			want[named[server.FleetID]+" p eu "+string(server.State)]++
			inUse[named[server.FleetID]] = true
		}
		for f := range r.Fleets.All() {
			inUse[f.Name] = true
		}
		if got := r.values("berth_servers"); !maps.Equal(got, want) || len(r.fleets.shared["p"]) != len(inUse) {
			t.Fatalf("got %v with the labels %v, want %v with %v", got, r.fleets.shared, want, inUse)
		}
	})
}

func TestRelayCountersOutlastAGatewayAndASilentNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var traffic exchange.Traffic
		r := newRig(orderer(func(ctx context.Context) (exchange.Outcome, error) {
			if traffic.Run == "" {
				<-ctx.Done()
			}
			return exchange.Outcome{Traffic: map[string]exchange.Traffic{"w": traffic}}, ctx.Err()
		}))
		r.Worlds.Put(world.World{Header: header("w"), Name: "home", Node: "n"})
		r.commit()
		for _, step := range []struct {
			exchange.Traffic
			bytes, silent string
		}{
			{exchange.Traffic{Run: "first", BytesIn: 10}, "in p home:10", ""},
			{exchange.Traffic{}, "in p home:10", ":1"},
			{exchange.Traffic{Run: "first", BytesIn: 15}, "in p home:15", ""},
			{exchange.Traffic{Run: "second", BytesIn: 20, Refused: map[string]int64{"made up": 2}}, "in p home:35", ""},
		} {
			traffic = step.Traffic
			time.Sleep(tallyPause)
			r.tally(t.Context())
			r.require(t, "berth_relay_bytes_total", step.bytes)
			r.require(t, "berth_gateways_silent", step.silent)
		}
		r.require(t, "berth_relay_drops_total", "p _other home:2")
	})
}

// stuckStore fails each commit, once it is let go.
type stuckStore struct {
	store.Store
	release chan struct{}
}

func (s stuckStore) Commit(context.Context, store.Batch) error {
	<-s.release
	return errors.New("the database is away")
}

func TestAScrapeIsAnsweredWhileACommitHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "berth.db"))
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		stuck := stuckStore{db, make(chan struct{})}
		e := engine.New(stuck)
		m := New(e, nil)
		if err := e.Load(t.Context(), m); err != nil {
			t.Fatal(err)
		}
		go e.Run(t.Context())
		for range 3 {
			e.Enqueue(func(state.Tx) error { return nil }, func(error) {})
			synctest.Wait()
		}
		m.tally(t.Context())
		m.require(t, "berth_store_queue_length", "nodes:2")
		close(stuck.release)
		synctest.Wait()
		m.require(t, "berth_store_commit_failures_total", ":2")
		m.require(t, "berth_store_commit_seconds", ":2")
	})
}

func BenchmarkScrapeWith10000ServersIn200Fleets(b *testing.B) {
	r := newRig(nil)
	for i := range 10_000 {
		id := fmt.Sprint(i % maxNamesPerProject)
		r.Fleets.Put(fleet.Fleet{Header: header(id), Name: "f" + id})
		r.addServer(fmt.Sprint(i), id, "eu")
	}
	r.commit()
	for b.Loop() {
		if _, err := r.gather(access.DefaultProject); err != nil {
			b.Fatal(err)
		}
	}
}
