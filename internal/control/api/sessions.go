package api

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const (
	acceptAll = "accept_all"
	denyAll   = "deny_all"
)

type sessionService struct{ Backend }

func (s sessionService) messages(sessions ...session.Session) (messages []*berthv1.Session) {
	s.Engine.View(func(current *state.State) {
		messages = rpc.Each(sessions, func(v session.Session) *berthv1.Session {
			return sessionMessage(v, current.TakenSeats.Count(v.ID))
		})
	})
	return messages
}

func sessionMessage(s session.Session, taken int) *berthv1.Session {
	policy := acceptAll
	if s.Closed {
		policy = denyAll
	}
	return &berthv1.Session{
		Id: s.FullID(), State: string(s.State), Reason: s.Reason, Fleet: s.Fleet, Name: s.Settings.Name,
		Seats: int32(s.Settings.Seats), TakenSeats: int32(taken), JoinPolicy: policy,
		Properties: s.Settings.Properties, Data: s.Settings.Data, Options: s.Settings.Options,
		Region: s.Endpoint.Region, Host: s.Endpoint.Host, DnsName: s.Endpoint.DNSName, Ports: rpc.Counts(s.Endpoint.Ports),
		Server: s.Server, Placement: s.Placement, Player: s.Player, Match: s.Match, CreateTime: rpc.Time(s.CreatedAt), EndTime: rpc.Time(s.EndedAt),
	}
}

// joined returns the sessions that others asked for and where the calling player holds a seat, without the data that is meant for their games.
func (s sessionService) joined(ctx context.Context) (sessions []session.Session) {
	if caller := auth.Caller(ctx); caller.Role == access.Player {
		s.Engine.View(func(current *state.State) {
			for seat := range current.SeatsByPlayer.All(state.Pair{caller.Project, caller.Player}) {
				if v, ok := current.Sessions.Get(seat.Session); ok && v.Player != caller.Player {
					v.Settings.Data = ""
					sessions = append(sessions, v)
				}
			}
		})
	}
	return sessions
}

func (s sessionService) GetSession(ctx context.Context, request *berthv1.GetSessionRequest) (*berthv1.GetSessionResponse, error) {
	id := session.ShortID(request.GetId())
	for _, joined := range s.joined(ctx) {
		if joined.ID == id {
			return &berthv1.GetSessionResponse{Session: s.messages(joined)[0]}, nil
		}
	}
	found, err := get[session.Session](ctx, s.Backend, id)
	return &berthv1.GetSessionResponse{Session: s.messages(found)[0]}, err
}

func (s sessionService) ListSessions(ctx context.Context, request *berthv1.ListSessionsRequest) (*berthv1.ListSessionsResponse, error) {
	fleetID, err := s.fleetID(ctx, request.GetFleet())
	if err != nil {
		return nil, err
	}
	sessions, next, err := list[session.Session](ctx, s.Backend, session.Lifecycle, request, store.Query{Parent: fleetID})
	for _, v := range s.joined(ctx) {
		inFleet := fleetID == "" || fleetID == v.FleetID
		if inFleet && request.GetPage().GetToken() == "" && slices.Contains([]string{"", string(v.State)}, request.GetFilter().GetState()) {
			sessions = append(sessions, v)
		}
	}
	return &berthv1.ListSessionsResponse{Sessions: s.messages(sessions...), NextPageToken: next}, err
}

// change runs an operation on the session with the given id.
func (s sessionService) change(ctx context.Context, id string, run func(state.Tx, session.Session) (session.Session, error)) (message *berthv1.Session, err error) {
	err = s.Engine.Do(ctx, func(tx state.Tx) error {
		found, err := find(ctx, s.Backend, tx.Sessions, session.ShortID(id))
		if err == nil {
			found, err = run(tx, found)
			message = sessionMessage(found, tx.TakenSeats.Count(found.ID))
		}
		return err
	})
	return message, err
}

func (s sessionService) UpdateSession(ctx context.Context, request *berthv1.UpdateSessionRequest) (*berthv1.UpdateSessionResponse, error) {
	update := hosting.Update{Name: request.Name, Properties: request.GetProperties()}
	if request.Seats != nil {
		update.Seats = new(int(request.GetSeats()))
	}
	if policy := request.GetJoinPolicy(); request.JoinPolicy != nil {
		if policy != acceptAll && policy != denyAll {
			return nil, fault.Invalid.Errorf("there is no join policy %s; %s", words.Quote(policy), words.Hint(policy, []string{acceptAll, denyAll}))
		}
		update.Closed = new(policy == denyAll)
	}
	message, err := s.change(ctx, request.GetId(), func(tx state.Tx, found session.Session) (session.Session, error) {
		return hosting.UpdateSession(tx, found, update)
	})
	return &berthv1.UpdateSessionResponse{Session: message}, err
}

func (s sessionService) EndSession(ctx context.Context, request *berthv1.EndSessionRequest) (*berthv1.EndSessionResponse, error) {
	message, err := s.change(ctx, request.GetId(), func(tx state.Tx, found session.Session) (session.Session, error) {
		return hosting.EndSession(tx, found, request.GetForce())
	})
	return &berthv1.EndSessionResponse{Session: message}, err
}
