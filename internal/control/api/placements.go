package api

import (
	"context"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

type placementService struct{ Backend }

// mayReadFinalization holds for operators and the requester: a player with any of their tokens, a backend with the same token.
func mayReadFinalization(caller access.Caller, p session.Placement) bool {
	return caller.Role == access.Operator || caller.Token == p.Token || caller.Role == access.Player && caller.Player == p.Player
}

func placementMessage(ctx context.Context, p session.Placement) *berthv1.Placement {
	message := &berthv1.Placement{
		Id: p.ID, State: string(p.State), Reason: p.Reason, Fleet: p.Fleet, Player: p.Player,
		Region: p.Endpoint.Region, Host: p.Endpoint.Host, DnsName: p.Endpoint.DNSName, Ports: rpc.Counts(p.Endpoint.Ports),
		Server: p.Server, FailedServer: p.FailedServer,
		CreateTime: rpc.Time(p.CreatedAt), Deadline: rpc.Time(p.Deadline), EndTime: rpc.Time(p.EndedAt),
	}
	if p.Route != nil {
		message.Queue = p.Route.Queue
	}
	if p.State == session.Fulfilled {
		message.Session = session.FullID(p.FleetID, p.Session)
	}
	if auth.Caller(ctx).Role == access.Player {
		// What follows the colon may name a node's files and programs.
		message.Reason, _, _ = strings.Cut(p.Reason, ": ")
	}
	if mayReadFinalization(auth.Caller(ctx), p) {
		message.FinalizationData = p.Finalization
	}
	return message
}

func placementRequest(request *berthv1.CreatePlacementRequest) hosting.Request {
	return hosting.Request{
		Fleet: request.GetFleet(), Queue: request.GetQueue(), Region: request.GetRegion(), MaxLatency: request.GetMaxLatencyMilliseconds(),
		Latencies: rpc.Each(request.GetLatencies(), func(l *berthv1.Latency) session.Latency {
			return session.Latency{Player: l.GetPlayer(), Region: l.GetRegion(), Millis: l.GetMilliseconds()}
		}),
		Settings: session.Settings{
			Name: request.GetName(), Seats: int(request.GetSeats()), Properties: request.GetProperties(),
			Data: request.GetData(), Options: request.GetOptions(),
		},
		Timeout: request.GetTimeout().AsDuration(), Strict: true,
	}
}

func (s placementService) CreatePlacement(ctx context.Context, request *berthv1.CreatePlacementRequest) (*berthv1.CreatePlacementResponse, error) {
	key, content, err := placementKey(ctx, request)
	if err != nil {
		return nil, err
	}
	var p session.Placement
	var updates chan *session.Placement
	stop := func() {}
	defer func() { stop() }()
	err = s.Engine.Do(ctx, func(tx state.Tx) error {
		earlier, err := engine.FindByKey(ctx, s.Store, tx.PlacementsByKey, key, 1)
		switch {
		case err != nil:
		case len(earlier) == 0:
			p, err = hosting.Place(tx, auth.Caller(ctx), placementRequest(request), key, content)
		case earlier[0].Digest != content:
			err = fault.KeyReused.Errorf("this key already made placement %s, from a different request", earlier[0].ID)
		default:
			p = earlier[0]
		}
		if err == nil {
			updates, stop = s.Watches.Placements.Watch(p.ID)
		}
		return err
	})
	if err == nil {
		// Without wait, this only catches up with what the same commit went on to do.
		p, err = await(ctx, p, updates, func(p session.Placement) bool { return p.Ended() || !request.GetWait() && len(updates) == 0 })
	}
	return &berthv1.CreatePlacementResponse{Placement: placementMessage(ctx, p)}, err
}

// placementKey returns the scoped key, and a digest of what a repeat has to leave unchanged.
func placementKey(ctx context.Context, request *berthv1.CreatePlacementRequest) (key, content string, err error) {
	if key, err = scopedKey(auth.Caller(ctx), request.GetKey()); key == "" || err != nil {
		return "", "", err
	}
	essence := proto.CloneOf(request)
	essence.Wait, essence.Timeout = false, nil
	content, err = digest(essence)
	return key, content, err
}

func (s placementService) GetPlacement(ctx context.Context, request *berthv1.GetPlacementRequest) (*berthv1.GetPlacementResponse, error) {
	p, err := get[session.Placement](ctx, s.Backend, request.GetId())
	return &berthv1.GetPlacementResponse{Placement: placementMessage(ctx, p)}, err
}

// parentID returns the id of the fleet or the queue that a list is narrowed to, if it is.
func (s placementService) parentID(ctx context.Context, request *berthv1.ListPlacementsRequest) (id string, err error) {
	switch {
	case request.GetQueue() == "":
		return s.fleetID(ctx, request.GetFleet())
	case request.GetFleet() != "":
		return "", fault.Invalid.Errorf("a placement is listed under its queue or under its fleet; give one of the two")
	case auth.Caller(ctx).Role == access.Player:
		return "", fault.Forbidden.Errorf("a player token has no placements in queues")
	}
	s.Engine.View(func(current *state.State) {
		q, findErr := state.Named(current.QueuesByName, auth.Caller(ctx).Project, request.GetQueue())
		id, err = q.ID, findErr
	})
	return id, err
}

func (s placementService) ListPlacements(ctx context.Context, request *berthv1.ListPlacementsRequest) (*berthv1.ListPlacementsResponse, error) {
	parent, err := s.parentID(ctx, request)
	if err != nil {
		return nil, err
	}
	placements, next, err := list[session.Placement](ctx, s.Backend, session.PlacementLifecycle, request, store.Query{Parent: parent})
	messages := rpc.Each(placements, func(p session.Placement) *berthv1.Placement { return placementMessage(ctx, p) })
	return &berthv1.ListPlacementsResponse{Placements: messages, NextPageToken: next}, err
}

func (s placementService) WatchPlacement(ctx context.Context, request *berthv1.WatchPlacementRequest, stream *connect.ServerStream[berthv1.WatchPlacementResponse]) error {
	return follow(ctx, s.Backend, &s.Watches.Placements,
		func(current *state.State) (session.Placement, error) {
			return find(ctx, s.Backend, current.Placements, request.GetId())
		},
		func(p session.Placement) (*berthv1.WatchPlacementResponse, error) {
			return &berthv1.WatchPlacementResponse{Placement: placementMessage(ctx, p)}, nil
		}, stream)
}

func (s placementService) AbortPlacement(ctx context.Context, request *berthv1.AbortPlacementRequest) (*berthv1.AbortPlacementResponse, error) {
	var p session.Placement
	err := s.Engine.Do(ctx, func(tx state.Tx) (err error) {
		if p, err = find(ctx, s.Backend, tx.Placements, request.GetId()); err == nil {
			p, err = hosting.Abort(tx, p)
		}
		return err
	})
	return &berthv1.AbortPlacementResponse{Placement: placementMessage(ctx, p)}, err
}

func (s placementService) GetFinalizationData(ctx context.Context, request *berthv1.GetFinalizationDataRequest) (*berthv1.GetFinalizationDataResponse, error) {
	p, err := get[session.Placement](ctx, s.Backend, request.GetId())
	switch {
	case err != nil:
		return nil, err
	case !mayReadFinalization(auth.Caller(ctx), p):
		return nil, fault.Forbidden.Errorf("only the requester and operators may read a placement's finalization data")
	case p.State != session.Fulfilled:
		return nil, fault.NotFinalized.Errorf("placement %s is %s, so no game has given finalization data for it", p.ID, p.State)
	}
	return &berthv1.GetFinalizationDataResponse{Data: p.Finalization}, nil
}
