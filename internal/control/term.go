package control

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/berth/berth/internal/control/admission"
	"github.com/berth/berth/internal/control/api"
	"github.com/berth/berth/internal/control/audit"
	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/backups"
	"github.com/berth/berth/internal/control/builds"
	"github.com/berth/berth/internal/control/console"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/gamelift"
	"github.com/berth/berth/internal/control/history"
	"github.com/berth/berth/internal/control/matcher"
	"github.com/berth/berth/internal/control/metrics"
	"github.com/berth/berth/internal/control/nodes"
	"github.com/berth/berth/internal/control/notify"
	"github.com/berth/berth/internal/control/snapshot"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/pki"
)

var errStopping = fault.Unavailable.Errorf("control is stopping; try again")

// installation is what lasts from one term to the next.
type installation struct {
	Config
	keys   store.Keys
	master string
	games  *pki.Authority
}

// term is the engine with all that follows it, for as long as this process leads. On SQLite that is for as long as it runs.
type term struct {
	backend api.Backend
	// main and public are the handlers of the two listeners.
	main, public http.Handler
	courier      *notify.Courier
	stop         context.CancelFunc
	routines     sync.WaitGroup
}

// begin closes db if it fails.
func (in installation) begin(ctx context.Context, db store.Store, files store.Files) (*term, error) {
	loop, source := engine.New(db, notify.Announce), &snapshot.Source{Files: files, Store: db, Keys: in.keys}
	shelf, depot := backups.NewShelf(source, loop), builds.NewDepot(source, loop)
	b := api.Backend{
		Engine: loop, Store: db, Snapshots: source, Keyring: &auth.Keyring{Master: in.master},
		Hub: nodes.NewHub(loop, db, shelf, depot, in.games), Shelf: shelf, Depot: depot, Watches: &engine.Watches{}, Pools: matcher.New(loop),
		Trail: audit.NewTrail(loop), Links: &auth.Links{}, Gate: &admission.Gate{},
	}
	courier := notify.NewCourier(loop, b.Keyring.SigningKey, notify.Usual)
	b.Metrics = metrics.New(loop, b.Hub)
	courier.Count = b.Metrics.Notified
	adapter := &gamelift.Adapter{Engine: loop, Store: db, Keyring: b.Keyring, Gate: b.Gate, Trail: b.Trail, Hub: b.Hub, Watches: b.Watches, Processes: &gamelift.Processes{}}
	past := history.New()
	if err := loop.Load(ctx, b.Metrics, past, courier, adapter.Processes, b.Keyring, b.Hub, shelf, depot, b.Watches, b.Pools, failureLog{}); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	native := b.Handler()
	pages := console.New(console.Backend{API: native, Engine: loop, Store: db, Keyring: b.Keyring, Links: b.Links, History: past, Play: in.Play})
	t := &term{backend: b, courier: courier, main: adapter.Before(pages.Before(native)), public: b.PublicHandler(in.CORSOrigins)}
	var running context.Context
	running, t.stop = context.WithCancel(context.WithoutCancel(ctx))
	t.routines.Go(func() { loop.Run(running) })
	t.routines.Go(func() { loop.Prune(running, in.Retention) })
	return t, nil
}

// end stops the engine and closes the store. The calls that are still open get an error.
func (t *term) end() error {
	t.courier.Close()
	t.stop()
	t.routines.Wait()
	t.backend.Pools.Close()
	t.backend.Shelf.Close()
	t.backend.Depot.Close()
	return t.backend.Store.Close()
}
