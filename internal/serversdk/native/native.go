// Package native serves Berth's own server SDK.
package native

import (
	"cmp"
	"context"
	"net/http"
	"reflect"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/rpc"
	"github.com/berth/berth/internal/secret"
	"github.com/berth/berth/internal/serversdk"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/proto/berth/v1/berthv1connect"
)

const maxRequestBytes = 256 << 10

type serverKey struct{}

// Handler returns the service and the path prefix to serve it under.
func Handler(host serversdk.Host) (string, http.Handler) {
	path, handler := berthv1connect.NewServerSDKServiceHandler(service{}, rpc.Options(maxRequestBytes))
	return path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server, err := host.Authenticate(secret.Bearer(r.Header), game.Berth)
		if err != nil {
			rpc.Refuse(w, r, err)
			return
		}
		handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), serverKey{}, server)))
	})
}

func caller(ctx context.Context) serversdk.Server {
	server, _ := ctx.Value(serverKey{}).(serversdk.Server)
	return server
}

type service struct{}

func (service) Watch(ctx context.Context, _ *berthv1.WatchRequest, stream *connect.ServerStream[berthv1.WatchResponse]) error {
	attachment := caller(ctx).Attach()
	defer attachment.Detach()
	var sent serversdk.View
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-attachment.Changed():
		}
		if view := caller(ctx).View(); !reflect.DeepEqual(view, sent) {
			if err := stream.Send(viewMessage(view)); err != nil {
				return err
			}
			sent = view
		}
	}
}

func viewMessage(view serversdk.View) *berthv1.WatchResponse {
	message := &berthv1.WatchResponse{
		Server: view.Server, Fleet: view.Fleet, Region: view.Endpoint.Region, Host: view.Endpoint.Host, DnsName: view.Endpoint.DNSName,
		Ports: rpc.Counts(view.Endpoint.Ports), HealthInterval: durationpb.New(view.HealthInterval), Termination: rpc.Termination(view.Stop),
	}
	if s := view.Session; s != nil {
		message.Session = &berthv1.Assignment{
			Id: session.FullID(view.FleetID, s.ID), Name: s.Settings.Name, Seats: int32(s.Settings.Seats),
			Properties: s.Settings.Properties, Data: s.Settings.Data, Options: s.Settings.Options, Closed: s.Closed,
			Match: ownMatch(s.Lineup), Kicks: rpc.Each(s.Kicks, kicked),
		}
	}
	return message
}

func (service) Ready(ctx context.Context, _ *berthv1.ReadyRequest) (*berthv1.ReadyResponse, error) {
	return &berthv1.ReadyResponse{}, caller(ctx).Ready(serversdk.Readiness{})
}

func (service) ReportHealth(ctx context.Context, request *berthv1.ReportHealthRequest) (*berthv1.ReportHealthResponse, error) {
	caller(ctx).Health(request.GetHealthy())
	return &berthv1.ReportHealthResponse{}, nil
}

func (service) Finalize(ctx context.Context, request *berthv1.FinalizeRequest) (*berthv1.FinalizeResponse, error) {
	return &berthv1.FinalizeResponse{}, caller(ctx).Finalize(session.ShortID(request.GetSession()), request.GetData())
}

func (service) AcceptPlayer(ctx context.Context, request *berthv1.AcceptPlayerRequest) (*berthv1.AcceptPlayerResponse, error) {
	result, err := caller(ctx).Call(ctx, exchange.Call{Action: exchange.Accept, Session: session.ShortID(request.GetSession()), Seat: request.GetSeat()})
	if err != nil {
		return nil, err
	}
	if len(result.Seats) != 1 {
		return nil, fault.Internal.Errorf("control accepted the seat without returning it")
	}
	return &berthv1.AcceptPlayerResponse{Seat: rpc.Seat(result.Seats[0])}, nil
}

func (service) RemovePlayer(ctx context.Context, request *berthv1.RemovePlayerRequest) (*berthv1.RemovePlayerResponse, error) {
	_, err := caller(ctx).Call(ctx, exchange.Call{Action: exchange.Remove, Session: session.ShortID(request.GetSession()), Seat: request.GetSeat()})
	return &berthv1.RemovePlayerResponse{}, err
}

func (service) ListOwnSeats(ctx context.Context, request *berthv1.ListOwnSeatsRequest) (*berthv1.ListOwnSeatsResponse, error) {
	result, err := caller(ctx).Call(ctx, exchange.Call{
		Action: exchange.ListSeats, Session: session.ShortID(request.GetSession()), Player: request.GetPlayer(),
		State: session.SeatState(request.GetState()), After: request.GetPageToken(), Limit: cmp.Or(int(request.GetPageSize()), session.MaxSeats),
	})
	return &berthv1.ListOwnSeatsResponse{Seats: rpc.Each(result.Seats, rpc.Seat), NextPageToken: result.Next}, err
}

func (service) SetJoining(ctx context.Context, request *berthv1.SetJoiningRequest) (*berthv1.SetJoiningResponse, error) {
	_, err := caller(ctx).Call(ctx, exchange.Call{Action: exchange.SetJoining, Session: session.ShortID(request.GetSession()), Closed: !request.GetOpen()})
	return &berthv1.SetJoiningResponse{}, err
}

func (service) GetCertificate(ctx context.Context, _ *berthv1.GetCertificateRequest) (*berthv1.GetCertificateResponse, error) {
	certificate, err := caller(ctx).Certificate()
	return &berthv1.GetCertificateResponse{CertificateFile: certificate.File, KeyFile: certificate.KeyFile, HostName: certificate.HostName}, err
}

func (service) EndOwnSession(ctx context.Context, request *berthv1.EndOwnSessionRequest) (*berthv1.EndOwnSessionResponse, error) {
	again, err := caller(ctx).EndSession(session.ShortID(request.GetSession()))
	if again {
		return &berthv1.EndOwnSessionResponse{Outcome: "already_ended"}, err
	}
	return &berthv1.EndOwnSessionResponse{Outcome: "ok"}, err
}

func (service) Ending(ctx context.Context, _ *berthv1.EndingRequest) (*berthv1.EndingResponse, error) {
	caller(ctx).Ending()
	return &berthv1.EndingResponse{}, nil
}
