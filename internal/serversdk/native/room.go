package native

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// This file serves the calls about a session's players and its backfill.

func callRoom(ctx context.Context, action exchange.Action, sessionID string, room exchange.Room) (exchange.Result, error) {
	return caller(ctx).Call(ctx, exchange.Call{Action: action, Session: session.ShortID(sessionID), Room: &room})
}

func (service) ReportPlayers(ctx context.Context, request *berthv1.ReportPlayersRequest) (*berthv1.ReportPlayersResponse, error) {
	reports := rpc.Each(request.GetReports(), func(r *berthv1.PlayerReport) session.Report {
		return session.Report{Player: r.GetPlayer(), State: r.GetState()}
	})
	result, err := callRoom(ctx, exchange.Report, request.GetSession(), exchange.Room{Key: request.GetKey(), Reports: reports})
	if err != nil {
		return nil, err
	}
	if len(result.Answer.Outcomes) != len(reports) {
		return nil, errKeyReused
	}
	response := &berthv1.ReportPlayersResponse{}
	for i, outcome := range result.Answer.Outcomes {
		response.Outcomes = append(response.Outcomes, &berthv1.PlayerOutcome{Player: reports[i].Player, Outcome: string(outcome)})
	}
	return response, nil
}

var errKeyReused = fault.KeyReused.Errorf("this key was already used for a different call")

func (service) Kick(ctx context.Context, request *berthv1.KickRequest) (*berthv1.KickResponse, error) {
	kick := session.Kick{Player: request.GetPlayer(), Reason: request.GetReason()}
	result, err := callRoom(ctx, exchange.Kick, request.GetSession(), exchange.Room{Key: request.GetKey(), Kick: kick})
	if err != nil {
		return nil, err
	}
	if len(result.Answer.Outcomes) != 1 {
		return nil, errKeyReused
	}
	return &berthv1.KickResponse{Outcome: string(result.Answer.Outcomes[0])}, nil
}

func (service) GetRoster(ctx context.Context, request *berthv1.GetRosterRequest) (*berthv1.GetRosterResponse, error) {
	result, err := callRoom(ctx, exchange.Roster, request.GetSession(), exchange.Room{})
	return &berthv1.GetRosterResponse{Entries: rpc.Each(result.Seats, func(seat session.Seat) *berthv1.RosterEntry {
		entry := &berthv1.RosterEntry{Seat: rpc.Seat(seat)}
		if i := slices.IndexFunc(result.Members, func(p flexmatch.Player) bool { return p.ID == seat.Player }); i >= 0 {
			entry.Attributes = rpc.Attributes(result.Members[i].Attributes)
		}
		return entry
	})}, err
}

func (service) SetBackfill(ctx context.Context, request *berthv1.SetBackfillRequest) (*berthv1.SetBackfillResponse, error) {
	refill := ticket.Refill{Open: request.GetOpen()}
	if request.Seats != nil {
		refill.Seats = new(int(request.GetSeats()))
	}
	result, err := callRoom(ctx, exchange.SetBackfill, request.GetSession(), exchange.Room{Key: request.GetKey(), Refill: refill})
	return &berthv1.SetBackfillResponse{State: rpc.BackfillState(&result.Refill)}, err
}

func ownMatch(lineup *ticket.Lineup) *berthv1.OwnMatch {
	if lineup == nil {
		return nil
	}
	return &berthv1.OwnMatch{Id: lineup.Match, Matchmaker: lineup.Matchmaker, Teams: rpc.Teams(*lineup, true), Backfill: rpc.BackfillState(lineup.Refill)}
}

func kicked(kick session.Kick) *berthv1.Kicked {
	return &berthv1.Kicked{Player: kick.Player, Seat: kick.Seat, Reason: kick.Reason}
}
