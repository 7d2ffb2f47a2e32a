package cli

import (
	"cmp"
	"strings"

	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

var matchmakers = resource[*berthv1.Matchmaker]{
	name: "matchmaker", ifNone: madeByApply,
	header: []string{"NAME", "FLEET", "QUEUE", "WAITING", "BACKFILLING", "AGE"},
	row: func(m *berthv1.Matchmaker) []string {
		fleet := cmp.Or(m.GetFleet(), mark(m.GetQueue() == "", "(standalone)"))
		return []string{m.GetName(), fleet, m.GetQueue(), number(m.GetWaitingTickets()), number(m.GetBackfillTickets()), age(m.GetCreateTime())}
	},
	list: func(in invocation, _ selection) ([]*berthv1.Matchmaker, string, error) {
		response, err := in.ListMatchmakers(in.ctx, &berthv1.ListMatchmakersRequest{})
		return response.GetMatchmakers(), "", err
	},
	get: func(in invocation, name string) (*berthv1.Matchmaker, error) {
		response, err := in.GetMatchmaker(in.ctx, &berthv1.GetMatchmakerRequest{Name: name})
		return response.GetMatchmaker(), err
	},
	remove: func(in invocation, name string, _ removal) (string, error) {
		_, err := in.DeleteMatchmaker(in.ctx, &berthv1.DeleteMatchmakerRequest{Name: name})
		return "deleted", err
	},
}

var tickets = resource[*berthv1.Ticket]{
	name: "ticket", filters: []string{"matchmaker", "player", "state"}, ifNone: `Make one with "berth queue MATCHMAKER PLAYER".`,
	header: []string{"ID", "STATE", "MATCHMAKER", "PLAYERS", "ADDRESS", "AGE", "REASON"},
	row: func(t *berthv1.Ticket) []string {
		players := strings.Join(rpc.Each(t.GetPlayers(), (*berthv1.TicketPlayer).GetId), ", ")
		if t.GetBackfill() != "" {
			players = "(" + t.GetBackfill() + " backfill)"
		}
		return []string{t.GetId(), t.GetState(), t.GetMatchmaker(), players, address(t.GetHost(), t.GetPorts()), age(t.GetCreateTime()), t.GetReason()}
	},
	list: func(in invocation, s selection) ([]*berthv1.Ticket, string, error) {
		response, err := in.ListTickets(in.ctx, &berthv1.ListTicketsRequest{Matchmaker: s.by["matchmaker"], Player: s.by["player"], Filter: s.filter, Page: s.page})
		return response.GetTickets(), response.GetNextPageToken(), err
	},
	get: func(in invocation, id string) (*berthv1.Ticket, error) {
		response, err := in.GetTicket(in.ctx, &berthv1.GetTicketRequest{Id: id})
		return response.GetTicket(), err
	},
	remove: func(in invocation, id string, _ removal) (string, error) {
		response, err := in.CancelTicket(in.ctx, &berthv1.CancelTicketRequest{Id: id})
		return response.GetTicket().GetState(), err
	},
}

var matches = resource[*berthv1.Match]{
	name: "match", filters: []string{"matchmaker", "state"},
	header: []string{"ID", "STATE", "MATCHMAKER", "TEAMS", "SESSION", "BACKFILL", "AGE", "REASON"},
	row: func(m *berthv1.Match) []string {
		backfill := mark(m.GetBackfill() != nil, "closed")
		if b := m.GetBackfill(); b.GetOpen() {
			backfill = "open" + mark(b.Seats != nil, " for "+number(b.GetSeats()))
		}
		return []string{m.GetId(), m.GetState(), m.GetMatchmaker(), lineup(m.GetTeams()), session.ShortID(m.GetSession()), backfill, age(m.GetCreateTime()), m.GetReason()}
	},
	list: func(in invocation, s selection) ([]*berthv1.Match, string, error) {
		response, err := in.ListMatches(in.ctx, &berthv1.ListMatchesRequest{Matchmaker: s.by["matchmaker"], Filter: s.filter, Page: s.page})
		return response.GetMatches(), response.GetNextPageToken(), err
	},
	get: func(in invocation, id string) (*berthv1.Match, error) {
		response, err := in.GetMatch(in.ctx, &berthv1.GetMatchRequest{Id: id})
		return response.GetMatch(), err
	},
}

func lineup(teams []*berthv1.Team) string {
	return strings.Join(rpc.Each(teams, func(team *berthv1.Team) string {
		return team.GetName() + ": " + cmp.Or(strings.Join(rpc.Each(team.GetPlayers(), (*berthv1.TeamPlayer).GetId), ", "), "-")
	}), "; ")
}
