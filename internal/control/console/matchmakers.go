package console

import (
	"cmp"

	"github.com/berth/berth/internal/core/ticket"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// explainedTickets is a short page, since each explanation is a search of the matcher.
const explainedTickets = 20

func matchmakersPage(v *visit) (page, error) {
	listed, err := v.api.ListMatchmakers(v.ctx, &berthv1.ListMatchmakersRequest{})
	return page{template: "matchmakers", Section: "matchmakers", Title: "Matchmakers", Data: byName(listed.GetMatchmakers())}, err
}

func matchmakerPage(v *visit) (page, error) {
	name := v.request.PathValue("name")
	found, err := v.api.GetMatchmaker(v.ctx, &berthv1.GetMatchmakerRequest{Name: name})
	if err != nil {
		return page{}, err
	}
	waiting, waitingErr := v.waitingTickets(name)
	matches, err := v.api.ListMatches(v.ctx, &berthv1.ListMatchesRequest{Matchmaker: name, Page: latest(fewRows)})
	return page{template: "matchmaker", Section: "matchmakers", Title: found.GetMatchmaker().GetName(), Data: struct {
		Matchmaker *berthv1.Matchmaker
		Waiting    listing[*berthv1.ExplainTicketResponse]
		Matches    []*berthv1.Match
	}{found.GetMatchmaker(), waiting, matches.GetMatches()}}, cmp.Or(waitingErr, err)
}

// waitingTickets begins with those that have waited longest.
func (v *visit) waitingTickets(matchmaker string) (waiting listing[*berthv1.ExplainTicketResponse], err error) {
	listed, err := v.api.ListTickets(v.ctx, &berthv1.ListTicketsRequest{Matchmaker: matchmaker, Filter: liveOnly(), Page: v.wantedPage(explainedTickets, false)})
	waiting.Next = listed.GetNextPageToken()
	for _, t := range listed.GetTickets() {
		explained := &berthv1.ExplainTicketResponse{Ticket: t}
		if t.GetState() == string(ticket.Searching) {
			if explained, err = v.api.ExplainTicket(v.ctx, &berthv1.ExplainTicketRequest{Id: t.GetId()}); err != nil {
				break
			}
		}
		if explained.GetTicket().GetEndTime() == nil {
			waiting.Rows = append(waiting.Rows, explained)
		}
	}
	return waiting, err
}
