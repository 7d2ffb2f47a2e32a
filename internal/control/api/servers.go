package api

import (
	"cmp"
	"context"
	"math"
	"time"

	"connectrpc.com/connect"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const (
	maxTail        = 10_000
	followInterval = 200 * time.Millisecond
)

type serverService struct{ Backend }

func (b Backend) serverMessage(ctx context.Context, s fleet.Server) *berthv1.Server {
	message := &berthv1.Server{
		Id: s.ID, State: string(s.State), Reason: s.Reason, Fleet: s.Fleet, Node: s.Node, Region: s.Region,
		Pid: int32(s.PID), Host: s.Host, Ports: rpc.Counts(s.Ports), Options: s.Options, Termination: rpc.Termination(s.Stop),
		CreateTime: rpc.Time(s.CreatedAt), EndTime: rpc.Time(s.EndedAt),
	}
	if s.Process != nil {
		message.Node, message.Compute, message.Process = "", b.computeName(s), s.Process.ID
	}
	if s.Session != "" {
		message.Session = session.FullID(s.FleetID, s.Session)
	}
	if s.Exit != nil {
		message.Exit = &berthv1.Exit{
			Code: int32(s.Exit.Code), Signal: s.Exit.Signal, OutOfMemory: s.Exit.OutOfMemory, LastLines: logLinesFor(ctx, s.Exit.LastLines),
		}
	}
	return message
}

// computeName returns the name of a server's compute, or its id if it has been deregistered.
func (b Backend) computeName(server fleet.Server) (name string) {
	b.Engine.View(func(s *state.State) { name = cmp.Or(s.Machine(server.Node).Offer.Name, server.Node) })
	return name
}

func (s serverService) GetServer(ctx context.Context, request *berthv1.GetServerRequest) (*berthv1.GetServerResponse, error) {
	server, err := get[fleet.Server](ctx, s.Backend, request.GetId())
	return &berthv1.GetServerResponse{Server: s.serverMessage(ctx, server)}, err
}

func (s serverService) ListServers(ctx context.Context, request *berthv1.ListServersRequest) (*berthv1.ListServersResponse, error) {
	fleetID, err := s.fleetID(ctx, request.GetFleet())
	if err != nil {
		return nil, err
	}
	servers, next, err := list[fleet.Server](ctx, s.Backend, fleet.ServerLifecycle, request, store.Query{Parent: fleetID})
	messages := rpc.Each(servers, func(server fleet.Server) *berthv1.Server { return s.serverMessage(ctx, server) })
	return &berthv1.ListServersResponse{Servers: messages, NextPageToken: next}, err
}

func (s serverService) StopServer(ctx context.Context, request *berthv1.StopServerRequest) (*berthv1.StopServerResponse, error) {
	var server fleet.Server
	err := s.Engine.Do(ctx, func(tx state.Tx) (err error) {
		if server, err = find(ctx, s.Backend, tx.Servers, request.GetId()); err != nil {
			return err
		}
		if request.GetForce() && server.Process != nil && !server.Ended() {
			return fault.Unsupported.Errorf("Berth did not start server %s, so it can ask it to stop but cannot kill it", server.ID)
		}
		hosting.StopServer(tx, server, "an operator stopped it", request.GetForce())
		server, err = find(ctx, s.Backend, tx.Servers, request.GetId())
		return err
	})
	return &berthv1.StopServerResponse{Server: s.serverMessage(ctx, server)}, err
}

func (s serverService) ReadLogs(ctx context.Context, request *berthv1.ReadLogsRequest, stream *connect.ServerStream[berthv1.ReadLogsResponse]) error {
	if request.GetTail() < 0 || request.GetTail() > maxTail {
		return fault.Invalid.Errorf("tail must be between 0 and %d lines", maxTail)
	}
	id, node, err := s.logOf(ctx, request)
	if err != nil {
		return err
	}
	next := link.LogRequest{Server: id, Tail: int(request.GetTail())}
	// A plain read stops where the log ended at first, even if the game never falls silent.
	for end := int64(math.MaxInt64); ; {
		chunk, err := s.Hub.ReadLog(ctx, node, next)
		if err != nil {
			return err
		}
		next = link.LogRequest{Server: id, Offset: chunk.Next}
		if len(chunk.Lines) > 0 {
			if err := stream.Send(&berthv1.ReadLogsResponse{Lines: rpc.Each(chunk.Lines, logLineMessage)}); err != nil {
				return err
			}
			if end = min(end, chunk.End); request.GetFollow() || chunk.Next < end {
				continue
			}
		}
		if chunk.Final || !request.GetFollow() {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followInterval):
		}
	}
}

func (s serverService) logOf(ctx context.Context, request *berthv1.ReadLogsRequest) (id, node string, err error) {
	if request.GetWorld() == "" {
		server, err := get[fleet.Server](ctx, s.Backend, request.GetServer())
		if server.Process != nil {
			err = fault.Unsupported.Errorf("Berth has no log of server %s, because it did not start it; its output is where it was started, on compute %s",
				server.ID, s.computeName(server))
		}
		return server.ID, server.Node, err
	}
	w, err := s.world(ctx, request.GetWorld())
	if err == nil && w.Node == "" {
		err = fault.NotFound.Errorf("world %s has no log: it is %s", w.Name, w.Status.Reason)
	}
	return w.ID, w.Node, err
}

func logLineMessage(line link.LogLine) *berthv1.LogLine {
	return &berthv1.LogLine{Time: rpc.Time(line.Time), Text: line.Text}
}
