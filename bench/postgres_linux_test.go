package bench

import (
	"crypto/rand"
	"testing"

	"github.com/berth/berth/internal/testrig"
)

// BenchmarkPlacementsOnPostgres has 64 callers place sessions as fast as they are answered, on 64 servers whose matches end at once.
// A control on SQLite and one on PostgreSQL take turns, each with an agent of its own.
func BenchmarkPlacementsOnPostgres(b *testing.B) {
	const callers = 64
	_, url := testrig.StartPostgres(b).NewDatabase()
	on := func(store string) func() int {
		r := testrig.New(b)
		r.Control("--store", store)
		r.Agent("node", "eu")
		r.Apply(instantFleet(callers))
		asBackend(r)
		awaitReady(r, callers)
		return func() int { return flatOut(callers, rateSpan, func(int) { place(b, r.Client, rand.Text()) }) }
	}
	onSQLite, onPostgres := on("sqlite"), on(url)
	reportTurns(b, rateTurns, func() figures {
		sqlite, _ := cost(onSQLite)
		postgres, _ := cost(onPostgres)
		return figures{"sqlite/s": sqlite, "postgres/s": postgres, "postgres/sqlite": postgres / sqlite}
	})
}
