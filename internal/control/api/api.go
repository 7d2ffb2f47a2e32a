// Package api serves the native API. It translates between messages and records, and holds no rule but who may call what.
package api

import (
	"net/http"
	"slices"

	"connectrpc.com/grpcreflect"

	"github.com/berth/berth/internal/control/admission"
	"github.com/berth/berth/internal/control/audit"
	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/backups"
	"github.com/berth/berth/internal/control/builds"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/matcher"
	"github.com/berth/berth/internal/control/metrics"
	"github.com/berth/berth/internal/control/nodes"
	"github.com/berth/berth/internal/control/snapshot"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/rpc"
	services "github.com/berth/berth/proto/berth/v1/berthv1connect"
)

const (
	maxRequestBytes = 1 << 20
	maxApplyBytes   = 4 << 20
)

// Backend is what the services work on.
type Backend struct {
	Engine    *engine.Engine
	Store     store.Store
	Snapshots *snapshot.Source
	Keyring   *auth.Keyring
	Gate      *admission.Gate
	Links     *auth.Links
	Trail     *audit.Trail
	Metrics   *metrics.Metrics
	Hub       *nodes.Hub
	Shelf     *backups.Shelf
	Depot     *builds.Depot
	Watches   *engine.Watches
	Pools     *matcher.Pools
}

// lasting lists the calls that many clients keep open while they wait for a game or for other players.
var lasting = []string{
	services.PlacementServiceCreatePlacementProcedure, services.PlacementServiceWatchPlacementProcedure,
	services.MatchmakingServiceCreateTicketProcedure, services.MatchmakingServiceWatchTicketProcedure,
	services.EventServiceWatchEventsProcedure, services.ServerServiceReadLogsProcedure, services.WorldServiceWakeWorldProcedure,
}

// Handler serves the whole API, and the agents' connections.
func (b Backend) Handler() http.Handler { return b.audited(b.guard(b.routes(), false)) }

// PublicHandler serves player tokens only, and lets pages from the given origins call it.
func (b Backend) PublicHandler(origins []string) http.Handler {
	return withCORS(origins, b.audited(b.guard(b.routes(), true)))
}

func (b Backend) routes() http.Handler {
	options := rpc.Options(maxRequestBytes)
	mux := http.NewServeMux()
	mux.Handle(link.Path, b.Hub)
	mux.HandleFunc("GET "+snapshot.Path, b.serveSnapshot)
	mux.Handle("GET "+metrics.Path, b.Metrics)
	mux.Handle(services.NewAccessServiceHandler(accessService{b}, options))
	mux.Handle(services.NewNodeServiceHandler(nodeService{b}, options))
	mux.Handle(services.NewFleetServiceHandler(fleetService{b}, rpc.Options(maxApplyBytes)))
	mux.Handle(services.NewCatalogServiceHandler(catalogService{b}, options))
	mux.Handle(services.NewServerServiceHandler(serverService{b}, options))
	mux.Handle(services.NewPlacementServiceHandler(placementService{b}, options))
	mux.Handle(services.NewSessionServiceHandler(sessionService{b}, options))
	mux.Handle(services.NewMatchmakingServiceHandler(matchmakingService{b}, options))
	mux.Handle(services.NewWorldServiceHandler(worldService{b}, options))
	mux.Handle(services.NewPresenceServiceHandler(presenceService{b}, options))
	mux.Handle(services.NewEventServiceHandler(eventService{b}, options))
	reflector := grpcreflect.NewStaticReflector(
		services.AccessServiceName, services.NodeServiceName, services.FleetServiceName, services.ServerServiceName,
		services.PlacementServiceName, services.SessionServiceName, services.MatchmakingServiceName,
		services.WorldServiceName, services.PresenceServiceName, services.EventServiceName, services.CatalogServiceName,
	)
	mux.Handle(grpcreflect.NewHandlerV1(reflector, options))
	mux.Handle(grpcreflect.NewHandlerV1Alpha(reflector, options))
	return mux
}

// guard authenticates, authorizes and admits a request before its body is read.
func (b Backend) guard(next http.Handler, playersOnly bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		allowed, ok := audiences[r.URL.Path]
		if !ok {
			rpc.Refuse(w, r, fault.NotFound.Errorf("Berth has no route %s", words.Quote(r.URL.Path)))
			return
		}
		ctx, release, err := b.Keyring.Authenticate(r)
		if err != nil {
			rpc.Refuse(w, r, err)
			return
		}
		defer release()
		if err := authorize(auth.Caller(ctx), allowed, r.URL.Path, playersOnly); err != nil {
			rpc.Refuse(w, r, err)
			return
		}
		r = r.WithContext(ctx)
		// Nodes carry the calls of running games, and the metrics show an overload.
		if r.URL.Path != link.Path && r.URL.Path != metrics.Path {
			leave, err := b.Gate.Enter(r, auth.Caller(ctx).Role, slices.Contains(lasting, r.URL.Path))
			if err != nil {
				rpc.Refuse(w, r, err)
				return
			}
			defer leave()
		}
		next.ServeHTTP(w, r)
	})
}
