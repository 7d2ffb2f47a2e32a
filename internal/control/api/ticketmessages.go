package api

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// ticketMessage shows a player neither attributes, which may be hidden ratings, nor the seats of others.
func ticketMessage(caller access.Caller, t matchmaking.Standing) *berthv1.Ticket {
	isPlayer := caller.Role == access.Player
	message := &berthv1.Ticket{
		Id: t.ID, State: string(t.State), Reason: t.Why, Matchmaker: t.Matchmaker, Key: t.Name, Match: t.Match, Session: t.Session,
		Region: t.Endpoint.Region, Host: t.Endpoint.Host, DnsName: t.Endpoint.DNSName, Ports: rpc.Counts(t.Endpoint.Ports),
		CreateTime: rpc.Time(t.CreatedAt), Deadline: rpc.Time(t.Until), EndTime: rpc.Time(t.EndedAt),
	}
	for _, p := range t.Players {
		player := &berthv1.TicketPlayer{Id: p.ID, Latencies: p.Latencies, Team: cmp.Or(p.Team, t.Team), Accepted: slices.Contains(t.Accepted, p.ID)}
		if !isPlayer {
			player.Attributes = rpc.Attributes(p.Attributes)
		}
		if !isPlayer || p.ID == caller.Player {
			player.Seat = t.Seats[p.ID]
		}
		message.Players = append(message.Players, player)
	}
	if t.IsAutomatic() {
		message.Backfill = "automatic"
	} else if t.Backfill != nil {
		message.Backfill = "manual"
	}
	if isPlayer && (t.State == ticket.Failed || t.State == ticket.Placing) {
		// What follows the colon may name a node's files and programs, or an attribute's value.
		message.Reason, _, _ = strings.Cut(message.Reason, ": ")
	}
	return message
}

// whole is ticketMessage with the teams of the ticket's match, while that is kept. It passes err on.
func (s matchmakingService) whole(ctx context.Context, t matchmaking.Standing, err error) (*berthv1.Ticket, error) {
	if err != nil {
		return nil, err
	}
	if t.Match != "" && t.Formed.ID == "" {
		if t.Formed, err = store.Get[ticket.Match](ctx, s.Store, t.Match); err != nil && !fault.NotFound.Is(err) {
			return nil, err
		}
	}
	caller := auth.Caller(ctx)
	message := ticketMessage(caller, t)
	message.Teams = rpc.Teams(t.Formed.Lineup(), caller.Role != access.Player)
	return message, nil
}

func explanationMessage(e match.Explanation, vacancies matchmaking.Vacancies) *berthv1.ExplainTicketResponse {
	message := &berthv1.ExplainTicketResponse{
		Age: durationpb.New(e.Age), WaitingTickets: int32(e.Tickets), WaitingPlayers: int32(e.Players),
		Blocks: rpc.Each(e.Blocks, blockMessage), Vacancies: int32(vacancies.Count), VacancyBlocks: rpc.Each(vacancies.Blocks(time.Now()), blockMessage),
	}
	if e.Next != nil {
		message.NextExpansion = &berthv1.Expansion{DueIn: durationpb.New(e.NextIn), Changes: e.Next.Changes}
	}
	return message
}

func blockMessage(b match.Block) *berthv1.Block {
	return &berthv1.Block{Rule: b.Rule, Detail: b.Detail}
}
