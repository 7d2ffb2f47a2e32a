package api

import (
	"cmp"
	"context"
	"slices"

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

func (s sessionService) ReserveSeats(ctx context.Context, request *berthv1.ReserveSeatsRequest) (*berthv1.ReserveSeatsResponse, error) {
	caller := auth.Caller(ctx)
	party := rpc.Each(request.GetPlayers(), func(p *berthv1.Player) session.Guest { return session.Guest{Player: p.GetId(), Data: p.GetData()} })
	if len(party) == 1 {
		party[0].Player = cmp.Or(party[0].Player, caller.Player)
	}
	// Games trust player data because a backend wrote it.
	if caller.Role == access.Player && !slices.Equal(party, []session.Guest{{Player: caller.Player}}) {
		return nil, fault.Forbidden.Errorf("a player token may reserve only for its own player, and without player data")
	}
	key, err := scopedKey(caller, request.GetKey())
	if err != nil {
		return nil, err
	}
	var seats []session.Seat
	err = s.Engine.Do(ctx, func(tx state.Tx) error {
		found, err := s.reservable(ctx, tx.State, session.ShortID(request.GetSession()))
		if err != nil {
			return err
		}
		earlier, err := engine.FindByKey(ctx, s.Store, tx.SeatsByKey, key, session.MaxSeats)
		switch {
		case err != nil:
		case len(earlier) > 0:
			seats, err = hosting.RepeatReserve(tx, found, party, earlier)
		default:
			seats, err = hosting.Reserve(tx, found, party, key)
		}
		return err
	})
	return &berthv1.ReserveSeatsResponse{Seats: rpc.Each(seats, rpc.Seat)}, err
}

func (s sessionService) GetSeat(ctx context.Context, request *berthv1.GetSeatRequest) (*berthv1.GetSeatResponse, error) {
	seat, err := get[session.Seat](ctx, s.Backend, request.GetId())
	return &berthv1.GetSeatResponse{Seat: rpc.Seat(seat)}, err
}

func (s sessionService) ListSeats(ctx context.Context, request *berthv1.ListSeatsRequest) (*berthv1.ListSeatsResponse, error) {
	query := store.Query{Parent: session.ShortID(request.GetSession()), Player: request.GetPlayer()}
	// A player may hold a seat in a session that somebody else asked for.
	if request.GetSession() != "" && auth.Caller(ctx).Role != access.Player {
		if _, err := get[session.Session](ctx, s.Backend, query.Parent); err != nil {
			return nil, err
		}
	}
	seats, next, err := list[session.Seat](ctx, s.Backend, session.SeatLifecycle, request, query)
	return &berthv1.ListSeatsResponse{Seats: rpc.Each(seats, rpc.Seat), NextPageToken: next}, err
}

func (s sessionService) AcceptSeat(ctx context.Context, request *berthv1.AcceptSeatRequest) (*berthv1.AcceptSeatResponse, error) {
	var seat session.Seat
	err := s.Engine.Do(ctx, func(tx state.Tx) (err error) {
		if seat, err = find(ctx, s.Backend, tx.Seats, request.GetId()); err == nil {
			seat, err = hosting.Accept(tx, seat, session.ShortID(request.GetSession()), "")
		}
		return err
	})
	return &berthv1.AcceptSeatResponse{Seat: rpc.Seat(seat)}, err
}

func (s sessionService) RemoveSeat(ctx context.Context, request *berthv1.RemoveSeatRequest) (*berthv1.RemoveSeatResponse, error) {
	var seat session.Seat
	err := s.Engine.Do(ctx, func(tx state.Tx) (err error) {
		if seat, err = find(ctx, s.Backend, tx.Seats, request.GetId()); err == nil {
			seat, err = hosting.Remove(tx, seat, session.ShortID(request.GetSession()), "removed on request")
		}
		return err
	})
	return &berthv1.RemoveSeatResponse{Seat: rpc.Seat(seat)}, err
}

func (s sessionService) KickPlayer(ctx context.Context, request *berthv1.KickPlayerRequest) (*berthv1.KickPlayerResponse, error) {
	var seat session.Seat
	err := s.Engine.Do(ctx, func(tx state.Tx) error {
		found, err := find(ctx, s.Backend, tx.Sessions, session.ShortID(request.GetSession()))
		if err == nil {
			seat, err = hosting.Kick(tx, found, request.GetPlayer(), request.GetReason())
		}
		return err
	})
	return &berthv1.KickPlayerResponse{Seat: rpc.Seat(seat)}, err
}
