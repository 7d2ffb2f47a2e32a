package api

import (
	"cmp"
	"context"
	"slices"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

type matchmakingService struct{ Backend }

func readPlayers(messages []*berthv1.TicketPlayer) ([]flexmatch.Player, error) {
	if len(messages) > flexmatch.MaxMatchPlayers {
		return nil, fault.Invalid.Errorf("%d players are more than any match has", len(messages))
	}
	players := make([]flexmatch.Player, len(messages))
	for i, message := range messages {
		p, err := rpc.ReadPlayer(message.GetId(), message.GetAttributes())
		if err != nil {
			return nil, err
		}
		p.Latencies, p.Team = message.GetLatencies(), message.GetTeam()
		players[i] = p
	}
	return players, nil
}

// findTicket returns a ticket that the caller may see, by its id or else by the caller's key for it.
func (s matchmakingService) findTicket(ctx context.Context, current *state.State, id string) (ticket.Ticket, error) {
	caller := auth.Caller(ctx)
	t, err := engine.Find(ctx, s.Store, current.Tickets, id)
	if fault.NotFound.Is(err) {
		var named []ticket.Ticket
		if named, _, err = store.Page[ticket.Ticket](ctx, s.Store, store.Query{Key: caller.ScopedKey(id), NewestFirst: true, Limit: 1}); len(named) > 0 {
			t, err = engine.Find(ctx, s.Store, current.Tickets, named[0].ID)
		}
	}
	if err == nil && (t.Project != caller.Project || caller.Role == access.Player && !t.Has(caller.Player)) {
		return ticket.Ticket{}, store.NotFound(record.Ticket, id)
	}
	return t, err
}

// create runs queue, unless the request's key has made a ticket before. With wait, it returns once the ticket needs its requester.
func (s matchmakingService) create(ctx context.Context, wait bool, request interface {
	proto.Message
	GetKey() string
	GetPlayers() []*berthv1.TicketPlayer
}, queue func(state.Tx, []flexmatch.Player, ticket.Origin) (ticket.Ticket, error),
) (*berthv1.Ticket, error) {
	players, err := readPlayers(request.GetPlayers())
	origin := ticket.Origin{Name: request.GetKey()}
	if err == nil {
		origin.Key, err = scopedKey(auth.Caller(ctx), origin.Name)
	}
	if err == nil && origin.Key != "" {
		origin.Digest, err = digest(request)
	}
	if err != nil {
		return nil, err
	}
	var standing matchmaking.Standing
	var updates chan *matchmaking.Standing
	stop := func() {}
	defer func() { stop() }()
	err = s.Engine.Do(ctx, func(tx state.Tx) error {
		var t ticket.Ticket
		earlier, err := engine.FindByKey(ctx, s.Store, tx.TicketsByKey, origin.Key, 1)
		switch {
		case err != nil:
		case len(earlier) == 0:
			t, err = queue(tx, players, origin)
		case earlier[0].Digest != origin.Digest:
			err = fault.KeyReused.Errorf("this key already made ticket %s, from a different request", earlier[0].ID)
		default:
			t = earlier[0]
		}
		if standing = matchmaking.StandingOf(tx.State, t); err == nil && wait {
			updates, stop = s.Watches.Tickets.Watch(t.ID)
		}
		return err
	})
	if err == nil && wait {
		standing, err = await(ctx, standing, updates, func(t matchmaking.Standing) bool { return t.Ended() || t.State == ticket.Offered })
	}
	return s.whole(ctx, standing, err)
}

func (s matchmakingService) CreateTicket(ctx context.Context, request *berthv1.CreateTicketRequest) (*berthv1.CreateTicketResponse, error) {
	// A repeat may differ in wait, so that stays out of the digest.
	wait := request.GetWait()
	request.Wait = false
	message, err := s.create(ctx, wait, request, func(tx state.Tx, party []flexmatch.Player, origin ticket.Origin) (ticket.Ticket, error) {
		if slices.ContainsFunc(party, func(p flexmatch.Player) bool { return p.Team != "" }) {
			return ticket.Ticket{}, fault.Invalid.Errorf("the matchmaker chooses the team; only a backfill ticket names it")
		}
		return matchmaking.Queue(tx, auth.Caller(ctx), request.GetMatchmaker(), party, origin)
	})
	return &berthv1.CreateTicketResponse{Ticket: message}, err
}

func (s matchmakingService) CreateBackfillTicket(ctx context.Context, request *berthv1.CreateBackfillTicketRequest) (*berthv1.CreateBackfillTicketResponse, error) {
	message, err := s.create(ctx, false, request, func(tx state.Tx, seated []flexmatch.Player, origin ticket.Origin) (ticket.Ticket, error) {
		if request.GetSession() == "" {
			return matchmaking.StartStandaloneBackfill(tx, auth.Caller(ctx).Project, request.GetMatchmaker(), seated, origin)
		}
		found, err := find(ctx, s.Backend, tx.Sessions, session.ShortID(request.GetSession()))
		if err != nil {
			return ticket.Ticket{}, err
		}
		return matchmaking.StartBackfill(tx, found, request.GetMatchmaker(), seated, origin)
	})
	return &berthv1.CreateBackfillTicketResponse{Ticket: message}, err
}

func (s matchmakingService) findStanding(ctx context.Context, current *state.State, id string) (matchmaking.Standing, error) {
	t, err := s.findTicket(ctx, current, id)
	return matchmaking.StandingOf(current, t), err
}

func (s matchmakingService) getTicket(ctx context.Context, id string) (t matchmaking.Standing, err error) {
	s.Engine.View(func(current *state.State) { t, err = s.findStanding(ctx, current, id) })
	return t, err
}

func (s matchmakingService) GetTicket(ctx context.Context, request *berthv1.GetTicketRequest) (*berthv1.GetTicketResponse, error) {
	t, err := s.getTicket(ctx, request.GetId())
	message, err := s.whole(ctx, t, err)
	return &berthv1.GetTicketResponse{Ticket: message}, err
}

func (s matchmakingService) ListTickets(ctx context.Context, request *berthv1.ListTicketsRequest) (*berthv1.ListTicketsResponse, error) {
	caller := auth.Caller(ctx)
	parent, err := s.matchmakerID(ctx, request.GetMatchmaker())
	if err != nil {
		return nil, err
	}
	tickets, next, err := list[ticket.Ticket](ctx, s.Backend, ticket.Lifecycle, request, store.Query{Parent: parent, Player: request.GetPlayer()})
	response := &berthv1.ListTicketsResponse{NextPageToken: next}
	s.Engine.View(func(current *state.State) {
		// The store knows a ticket by its first player alone.
		live, ok := current.TicketOf(caller.Project, cmp.Or(caller.Player, request.GetPlayer()))
		if filter := request.GetFilter(); ok && filter.GetLiveOnly() && request.GetPage().GetToken() == "" &&
			cmp.Or(parent, live.MatchmakerID) == live.MatchmakerID && cmp.Or(filter.GetState(), string(live.State)) == string(live.State) {
			tickets = []ticket.Ticket{live}
		}
		response.Tickets = rpc.Each(tickets, func(t ticket.Ticket) *berthv1.Ticket {
			return ticketMessage(caller, matchmaking.StandingOf(current, t))
		})
	})
	return response, err
}

func (s matchmakingService) WatchTicket(ctx context.Context, request *berthv1.WatchTicketRequest, stream *connect.ServerStream[berthv1.WatchTicketResponse]) error {
	return follow(ctx, s.Backend, &s.Watches.Tickets,
		func(current *state.State) (matchmaking.Standing, error) {
			return s.findStanding(ctx, current, request.GetId())
		},
		func(t matchmaking.Standing) (*berthv1.WatchTicketResponse, error) {
			message, err := s.whole(ctx, t, nil)
			return &berthv1.WatchTicketResponse{Ticket: message}, err
		}, stream)
}

// change runs an operation on the ticket with the given id.
func (s matchmakingService) change(ctx context.Context, id string, run func(state.Tx, ticket.Ticket) (ticket.Ticket, error)) (*berthv1.Ticket, error) {
	var standing matchmaking.Standing
	err := s.Engine.Do(ctx, func(tx state.Tx) error {
		t, err := s.findTicket(ctx, tx.State, id)
		if err == nil {
			t, err = run(tx, t)
		}
		standing = matchmaking.StandingOf(tx.State, t)
		return err
	})
	return s.whole(ctx, standing, err)
}

func (s matchmakingService) CancelTicket(ctx context.Context, request *berthv1.CancelTicketRequest) (*berthv1.CancelTicketResponse, error) {
	message, err := s.change(ctx, request.GetId(), matchmaking.Cancel)
	return &berthv1.CancelTicketResponse{Ticket: message}, err
}

func (s matchmakingService) AcceptMatch(ctx context.Context, request *berthv1.AcceptMatchRequest) (*berthv1.AcceptMatchResponse, error) {
	answer := matchmaking.Answer{Players: request.GetPlayers(), Reject: request.GetReject(), Match: request.GetMatch()}
	if caller := auth.Caller(ctx); caller.Role == access.Player {
		if slices.ContainsFunc(answer.Players, func(player string) bool { return player != caller.Player }) {
			return nil, fault.Forbidden.Errorf("a player token answers only for its own player")
		}
		answer.Players = []string{caller.Player}
	}
	if len(answer.Players) > flexmatch.MaxParty {
		return nil, fault.Invalid.Errorf("a ticket has at most %d players", flexmatch.MaxParty)
	}
	message, err := s.change(ctx, request.GetTicket(), func(tx state.Tx, t ticket.Ticket) (ticket.Ticket, error) { return matchmaking.Accept(tx, t, answer) })
	return &berthv1.AcceptMatchResponse{Ticket: message}, err
}

func (s matchmakingService) ExplainTicket(ctx context.Context, request *berthv1.ExplainTicketRequest) (*berthv1.ExplainTicketResponse, error) {
	t, err := s.getTicket(ctx, request.GetId())
	response := &berthv1.ExplainTicketResponse{}
	if err == nil && (t.IsPooled() || t.State == ticket.TimedOut) {
		var explanation match.Explanation
		var waits bool
		if explanation, waits, err = s.Pools.Explain(ctx, t.Ticket); waits {
			var vacancies matchmaking.Vacancies
			s.Engine.View(func(current *state.State) { vacancies = matchmaking.VacanciesFor(current, t.Ticket) })
			response = explanationMessage(explanation, vacancies)
		} else if err == nil {
			t, err = s.getTicket(ctx, t.ID)
		}
	}
	response.Ticket, err = s.whole(ctx, t, err)
	return response, err
}
