package api

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/attendance"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const shownPlayers = 100

type presenceService struct{ Backend }

func connectionMessage(c presence.Connection) *berthv1.Connection {
	flow := c.Flow
	return &berthv1.Connection{
		Id: c.ID, State: c.Meta().State, Reason: c.Reason, World: c.Host.World, Port: flow.Port, Protocol: string(flow.Protocol),
		ClientAddress: flow.ClientAddress, ClientIp: flow.ClientIP, SourceIp: flow.SourceIP, BackendAddress: flow.BackendAddress,
		Query: flow.Query, ServerWasAsleep: flow.ServerWasAsleep, WaitDuration: durationpb.New(flow.Wait), PlayerSession: c.PlayerSession,
		BytesIn: flow.BytesIn, BytesOut: flow.BytesOut, StartTime: rpc.Time(c.CreatedAt), EndTime: rpc.Time(c.EndedAt),
	}
}

func playerMessage(p gamelog.Player) *berthv1.LoggedPlayer {
	return &berthv1.LoggedPlayer{Name: p.Name, Id: p.ID, Namespace: p.Namespace, Address: p.Address}
}

func playerSessionMessage(ctx context.Context, p presence.PlayerSession) *berthv1.PlayerSession {
	message := &berthv1.PlayerSession{
		Id: p.ID, State: p.Meta().State, Reason: p.Reason, World: p.Host.World, Fleet: p.Host.Fleet, Game: p.Host.Game,
		Player: playerMessage(p.Stay.Player), Key: p.Stay.Key, StartTime: rpc.Time(p.CreatedAt), EndTime: rpc.Time(p.EndedAt),
		Duration:    durationpb.New(max(0, cmp.Or(p.EndedAt, time.Now()).Sub(p.CreatedAt))),
		Provisional: p.Stay.Provisional, Unconfirmed: p.Link.Unconfirmed, Connection: p.Link.Connection,
		SourceLine: cmp.Or(logLinesFor(ctx, []string{p.Stay.Source.Text})...),
	}
	if p.Host.World == "" {
		message.Server = p.Host.ID
	}
	return message
}

// underWorld selects the records of the named world, or of all if name is empty.
func (b Backend) underWorld(ctx context.Context, name string) (store.Query, error) {
	if name == "" {
		return store.Query{}, nil
	}
	w, err := b.pastWorld(ctx, name)
	return store.Query{Parent: w.ID}, err
}

func (v presenceService) GetConnection(ctx context.Context, request *berthv1.GetConnectionRequest) (*berthv1.GetConnectionResponse, error) {
	c, err := get[presence.Connection](ctx, v.Backend, request.GetId())
	return &berthv1.GetConnectionResponse{Connection: connectionMessage(c)}, err
}

func (v presenceService) ListConnections(ctx context.Context, request *berthv1.ListConnectionsRequest) (*berthv1.ListConnectionsResponse, error) {
	query, err := v.underWorld(ctx, request.GetWorld())
	if err != nil {
		return nil, err
	}
	connections, next, err := list[presence.Connection](ctx, v.Backend, presence.Lifecycle, request, query)
	return &berthv1.ListConnectionsResponse{Connections: rpc.Each(connections, connectionMessage), NextPageToken: next}, err
}

func (v presenceService) GetPlayerSession(ctx context.Context, request *berthv1.GetPlayerSessionRequest) (*berthv1.GetPlayerSessionResponse, error) {
	p, err := get[presence.PlayerSession](ctx, v.Backend, request.GetId())
	return &berthv1.GetPlayerSessionResponse{PlayerSession: playerSessionMessage(ctx, p)}, err
}

// host is a world or a server that presence is told of.
type host struct {
	record.Header
	world, fleet string
}

// findHost returns the one that a request names, or the zero value if it names none.
func (v presenceService) findHost(ctx context.Context, worldName, serverID string) (host, error) {
	switch {
	case worldName != "" && serverID != "":
		return host{}, fault.Invalid.Errorf("name a world or a server, not both")
	case worldName != "":
		w, err := v.pastWorld(ctx, worldName)
		return host{Header: w.Header, world: w.Name}, err
	case serverID != "":
		server, err := get[fleet.Server](ctx, v.Backend, serverID)
		return host{Header: server.Header, fleet: server.Fleet}, err
	default:
		return host{}, nil
	}
}

func (v presenceService) ListPlayerSessions(ctx context.Context, request *berthv1.ListPlayerSessionsRequest) (*berthv1.ListPlayerSessionsResponse, error) {
	h, err := v.findHost(ctx, request.GetWorld(), request.GetServer())
	query := store.Query{Parent: h.ID, Player: request.GetKey()}
	if err == nil && request.GetFleet() != "" {
		v.Engine.View(func(s *state.State) {
			f, findErr := hosting.FindFleet(s, auth.Caller(ctx).Project, request.GetFleet())
			query.Key, err = f.Name, findErr
		})
	}
	if err != nil {
		return nil, err
	}
	sessions, next, err := list[presence.PlayerSession](ctx, v.Backend, presence.Lifecycle, request, query)
	messages := rpc.Each(sessions, func(p presence.PlayerSession) *berthv1.PlayerSession { return playerSessionMessage(ctx, p) })
	return &berthv1.ListPlayerSessionsResponse{PlayerSessions: messages, NextPageToken: next}, err
}

func presenceMessage(s *state.State, h host, players int) *berthv1.Presence {
	seen := attendance.Of(s, h.ID)
	message := &berthv1.Presence{
		World: h.world, Fleet: h.fleet, PlayerCount: int32(len(seen.Players)), ConnectionCount: int32(seen.Connections),
		WaitingCount: int32(seen.Waiting), LastActivityTime: rpc.Time(cmp.Or(seen.LastActivity, h.EndedAt, h.CreatedAt)), Provisional: seen.Provisional,
	}
	for _, p := range seen.Players[:min(len(seen.Players), players)] {
		message.Players = append(message.Players, playerMessage(p.Stay.Player))
	}
	if h.world == "" {
		message.Server = h.ID
	}
	return message
}

func (v presenceService) GetPresence(ctx context.Context, request *berthv1.GetPresenceRequest) (response *berthv1.GetPresenceResponse, err error) {
	h, err := v.findHost(ctx, request.GetWorld(), request.GetServer())
	if err != nil || h.ID == "" {
		return nil, cmp.Or(err, fault.Invalid.Errorf("name a world or a server"))
	}
	v.Engine.View(func(s *state.State) {
		response = &berthv1.GetPresenceResponse{Presence: presenceMessage(s, h, shownPlayers)}
	})
	return response, nil
}

// observedHosts lists a project's servers that have a log template and then, unless a fleet is named, its worlds. That is the order of their ids.
func observedHosts(s *state.State, project, fleetName string) (hosts []host, err error) {
	var only fleet.Fleet
	if fleetName != "" {
		if only, err = hosting.FindFleet(s, project, fleetName); err != nil {
			return nil, err
		}
	}
	for server := range s.Servers.Where(func(v *fleet.Server) bool { return v.Project == project && (only.ID == "" || v.FleetID == only.ID) }) {
		if f, _ := s.Fleets.Get(server.FleetID); !f.Game.Players.Empty() || s.PlayerSessionsByHost.Count(server.ID) > 0 {
			hosts = append(hosts, host{Header: server.Header, fleet: server.Fleet})
		}
	}
	for w := range s.Worlds.Where(func(w *world.World) bool { return w.Project == project && only.ID == "" }) {
		hosts = append(hosts, host{Header: w.Header, world: w.Name})
	}
	return hosts, nil
}

func (v presenceService) ListPresence(ctx context.Context, request *berthv1.ListPresenceRequest) (*berthv1.ListPresenceResponse, error) {
	page, response := request.GetPage(), &berthv1.ListPresenceResponse{}
	size, err := pageSize(page)
	if err != nil {
		return nil, err
	}
	v.Engine.View(func(s *state.State) {
		var hosts []host
		if hosts, err = observedHosts(s, auth.Caller(ctx).Project, request.GetFleet()); page.GetNewestFirst() {
			slices.Reverse(hosts)
		}
		if after := page.GetToken(); after != "" {
			hosts = slices.DeleteFunc(hosts, func(h host) bool { return h.ID == after || h.ID < after != page.GetNewestFirst() })
		}
		if len(hosts) > size {
			hosts, response.NextPageToken = hosts[:size], hosts[size-1].ID
		}
		response.Presence = rpc.Each(hosts, func(h host) *berthv1.Presence { return presenceMessage(s, h, 0) })
	})
	return response, err
}
