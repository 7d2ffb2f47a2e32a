package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// BenchmarkPlacementsOnPostgres has 64 callers place sessions as fast as they are answered, on 64 servers whose matches end at once.
// A control on SQLite and one on PostgreSQL take turns, each with an agent of its own.
func BenchmarkPlacementsOnPostgres(b *testing.B) {
	const callers, turns, span = 64, 7, 2 * time.Second
	_, url := testrig.StartPostgres(b).NewDatabase()
	var rigs []*testrig.Rig
	for _, store := range []string{"sqlite", url} {
		r := testrig.New(b)
		r.Control("--store", store)
		r.Agent("node", "eu")
		asBackend(r)
		r.Apply(strings.NewReplacer("200ms", "1ms", "max: 200", fmt.Sprint("max: ", callers)).Replace(fleetOf("berth", fmt.Sprint("warm: ", callers))))
		awaitServers(r, &berthv1.Filter{State: "ready"}, callers)
		rigs = append(rigs, r)
	}
	syscall.Sync()
	var keys atomic.Int64
	rate := func(r *testrig.Rig) float64 {
		var calls sync.WaitGroup
		before, start := keys.Load(), time.Now()
		for range callers {
			calls.Go(func() {
				for time.Since(start) < span {
					place(b, r.Client, fmt.Sprint(keys.Add(1)))
				}
			})
		}
		calls.Wait()
		return float64(keys.Load()-before) / time.Since(start).Seconds()
	}
	results := map[string][]float64{}
	for range turns {
		onSQLite, onPostgres := rate(rigs[0]), rate(rigs[1])
		for unit, value := range map[string]float64{"sqlite/s": onSQLite, "postgres/s": onPostgres, "postgres/sqlite": onPostgres / onSQLite} {
			results[unit] = append(results[unit], value)
		}
	}
	for unit, values := range results {
		slices.Sort(values)
		b.ReportMetric(values[turns/2], unit)
	}
	b.ReportMetric(0, "ns/op")
}
