package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func explainCommand() *cobra.Command {
	return clientCommand{
		use: "explain TICKET", short: "Say why a ticket has no match yet", args: takes(1, 1), complete: completeNames(tickets.name),
		run: func(in invocation) error {
			response, err := in.ExplainTicket(in.ctx, &berthv1.ExplainTicketRequest{Id: in.args[0]})
			if err != nil {
				return err
			}
			if in.json {
				return printJSON(response)
			}
			return printLines(explanationLines(response))
		},
	}.build()
}

var stateWords = map[string]string{"timed_out": "has timed out", "failed": "has failed", "requires_acceptance": "has a match", "placing": "has a match that is being placed"}

func explanationLines(e *berthv1.ExplainTicketResponse) []string {
	t := e.GetTicket()
	lines := []string{fmt.Sprintf("Ticket %s %s%s.", t.GetId(), cmp.Or(stateWords[t.GetState()], "is "+t.GetState()), mark(t.GetReason() != "", ": "+t.GetReason()))}
	if e.GetAge() == nil {
		return append(lines, deadlineLines(t)...)
	}
	others := "no other ticket"
	if e.GetWaitingTickets() > 0 {
		others = english.Plural(int(e.GetWaitingTickets()), "other ticket", "") + " with " + english.Plural(int(e.GetWaitingPlayers()), "player", "")
	}
	if t.GetEndTime() != nil {
		lines = append(lines, "At the end, "+others+" waited, and the nearest thing to a match was blocked by:")
	} else {
		lines = append(lines, fmt.Sprintf("It has waited for %s in %s, beside %s.", rounded(e.GetAge().AsDuration()), t.GetMatchmaker(), others),
			cmp.Or(mark(len(e.GetBlocks()) > 0, "The nearest thing to a match is blocked by:"), "Nothing blocks it: a match is about to be formed."))
	}
	lines = append(lines, rpc.Each(e.GetBlocks(), blockLine)...)
	if len(e.GetVacancyBlocks()) > 0 {
		lines = append(lines, fmt.Sprintf("Matches under way that want players: %d. The nearest is blocked by:", e.GetVacancies()))
		lines = append(lines, rpc.Each(e.GetVacancyBlocks(), blockLine)...)
	}
	if next := e.GetNextExpansion(); next != nil {
		comes := cmp.Or(mark(t.GetEndTime() != nil, "would have come"), "comes")
		lines = append(lines, fmt.Sprintf("The next expansion %s in %s: %s.", comes, rounded(next.GetDueIn().AsDuration()), strings.Join(next.GetChanges(), "; ")))
	} else if t.GetEndTime() == nil {
		lines = append(lines, "No expansion is to come.")
	}
	return append(lines, deadlineLines(t)...)
}

func blockLine(block *berthv1.Block) string { return "  " + block.GetRule() + ": " + block.GetDetail() }

func deadlineLines(t *berthv1.Ticket) []string {
	if t.GetDeadline() == nil {
		return nil
	}
	return []string{fmt.Sprintf("The ticket times out in %s.", rounded(time.Until(t.GetDeadline().AsTime())))}
}

func rounded(d time.Duration) time.Duration {
	if d < 10*time.Second {
		return max(d, 0).Round(100 * time.Millisecond)
	}
	return d.Round(time.Second)
}
