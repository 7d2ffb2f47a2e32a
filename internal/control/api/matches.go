package api

import (
	"context"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func matchMessage(m ticket.Match) *berthv1.Match {
	lineup := m.Lineup()
	if m.Hindrance != "" && !m.Ended() {
		m.Reason = "no backfill: " + m.Hindrance
	}
	return &berthv1.Match{
		Id: m.ID, State: string(m.State), Reason: m.Reason, Matchmaker: m.Matchmaker, Teams: rpc.Teams(lineup, true), Regions: m.Regions,
		Placement: m.Placement, Session: m.Session, Backfill: rpc.BackfillState(lineup.Refill), Fills: m.Fills,
		CreateTime: rpc.Time(m.CreatedAt), EndTime: rpc.Time(m.EndedAt),
	}
}

func (s matchmakingService) GetMatch(ctx context.Context, request *berthv1.GetMatchRequest) (*berthv1.GetMatchResponse, error) {
	m, err := get[ticket.Match](ctx, s.Backend, request.GetId())
	return &berthv1.GetMatchResponse{Match: matchMessage(m)}, err
}

func (s matchmakingService) ListMatches(ctx context.Context, request *berthv1.ListMatchesRequest) (*berthv1.ListMatchesResponse, error) {
	parent, err := s.matchmakerID(ctx, request.GetMatchmaker())
	if err != nil {
		return nil, err
	}
	matches, next, err := list[ticket.Match](ctx, s.Backend, ticket.MatchLifecycle, request, store.Query{Parent: parent})
	return &berthv1.ListMatchesResponse{Matches: rpc.Each(matches, matchMessage), NextPageToken: next}, err
}

// matchmakerID returns the id of the matchmaker that a list is narrowed to, if it is.
func (s matchmakingService) matchmakerID(ctx context.Context, name string) (id string, err error) {
	if name != "" {
		s.Engine.View(func(current *state.State) {
			m, findErr := matchmaking.Find(current, auth.Caller(ctx).Project, name)
			id, err = m.ID, findErr
		})
	}
	return id, err
}

func matchmakerMessage(s *state.State, m ticket.Matchmaker) *berthv1.Matchmaker {
	m.Spec.Timeout = game.Duration(m.Timeout())
	message := &berthv1.Matchmaker{
		Id: m.ID, Name: m.Name, Fleet: m.Spec.Fleet, Queue: m.Spec.Queue, Spec: specMessage(m.Spec), CreateTime: rpc.Time(m.CreatedAt),
		WaitingTickets: int32(s.TimedTickets.Count(m.ID)), BackfillTickets: int32(s.Backfills.Count(m.ID)),
	}
	for t := range s.Backfills.All(m.ID) {
		if t.State == ticket.Searching && !t.IsAutomatic() {
			message.WaitingTickets--
		}
	}
	return message
}

func (s matchmakingService) GetMatchmaker(ctx context.Context, request *berthv1.GetMatchmakerRequest) (response *berthv1.GetMatchmakerResponse, err error) {
	s.Engine.View(func(current *state.State) {
		var m ticket.Matchmaker
		if m, err = matchmaking.Find(current, auth.Caller(ctx).Project, request.GetName()); err == nil {
			response = &berthv1.GetMatchmakerResponse{Matchmaker: matchmakerMessage(current, m)}
		}
	})
	return response, err
}

func (s matchmakingService) ListMatchmakers(ctx context.Context, _ *berthv1.ListMatchmakersRequest) (*berthv1.ListMatchmakersResponse, error) {
	project, response := auth.Caller(ctx).Project, &berthv1.ListMatchmakersResponse{}
	s.Engine.View(func(current *state.State) {
		for m := range current.Matchmakers.Where(func(m *ticket.Matchmaker) bool { return m.Project == project }) {
			response.Matchmakers = append(response.Matchmakers, matchmakerMessage(current, m))
		}
	})
	return response, nil
}

func (s matchmakingService) DeleteMatchmaker(ctx context.Context, request *berthv1.DeleteMatchmakerRequest) (*berthv1.DeleteMatchmakerResponse, error) {
	return &berthv1.DeleteMatchmakerResponse{}, s.Engine.Do(ctx, func(tx state.Tx) error {
		return matchmaking.Delete(tx, auth.Caller(ctx).Project, request.GetName())
	})
}
