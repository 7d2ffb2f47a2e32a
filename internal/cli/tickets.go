package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const attributeUsage = "an attribute as `[PLAYER:]NAME=VALUE`, where VALUE is JSON or else text; may be repeated. Without PLAYER it is for "

// parseAttributes returns each player's attributes. One that names no player is for each of unnamed.
func parseAttributes(flags, players, unnamed []string) (map[string]*structpb.Struct, error) {
	parsed := map[string]*structpb.Struct{}
	for _, player := range players {
		parsed[player] = &structpb.Struct{Fields: map[string]*structpb.Value{}}
	}
	for _, flag := range flags {
		target, text, ok := strings.Cut(flag, "=")
		colon := strings.LastIndexByte(target, ':')
		player, name := target[:max(colon, 0)], target[colon+1:]
		if !ok || name == "" {
			return nil, usagef("--attribute %s must have the form [PLAYER:]NAME=VALUE, such as skill=1500", words.Quote(flag))
		}
		if player != "" && parsed[player] == nil {
			return nil, usagef("--attribute %s names a player who is not in the party", words.Quote(flag))
		}
		value := &structpb.Value{}
		if value.UnmarshalJSON([]byte(text)) != nil || text == "true" || text == "false" || text == "null" {
			if strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
				return nil, usagef(`--attribute %s is not JSON; quote it for the shell, as in 'modes=["duel","ffa"]'`, words.Quote(flag))
			}
			value = structpb.NewStringValue(text)
		}
		for _, each := range players {
			if player == each || player == "" && slices.Contains(unnamed, each) && parsed[each].Fields[name] == nil {
				parsed[each].Fields[name] = value
			}
		}
	}
	return parsed, nil
}

func parseParty(players, attributeFlags, latencyFlags []string) (party []*berthv1.TicketPlayer, err error) {
	if len(players) == 0 && len(attributeFlags)+len(latencyFlags) > 0 {
		players = []string{""} // a player token's own player
	}
	attributes, attributeErr := parseAttributes(attributeFlags, players, players)
	latencies, latencyErr := parseLatencies(latencyFlags)
	for _, l := range latencies {
		if l.GetPlayer() != "" && !slices.Contains(players, l.GetPlayer()) {
			latencyErr = usagef("--latency names %s, who is not in the party", words.Quote(l.GetPlayer()))
		}
	}
	for _, id := range players {
		player := &berthv1.TicketPlayer{Id: id, Attributes: attributes[id], Latencies: map[string]float64{}}
		for _, l := range latencies {
			if _, set := player.Latencies[l.GetRegion()]; l.GetPlayer() == id || l.GetPlayer() == "" && !set {
				player.Latencies[l.GetRegion()] = l.GetMilliseconds()
			}
		}
		party = append(party, player)
	}
	return party, errors.Join(attributeErr, latencyErr)
}

func queueCommand() *cobra.Command {
	request := &berthv1.CreateTicketRequest{}
	var attributes, latencies []string
	var noWait, accept bool
	command := clientCommand{
		use: "queue MATCHMAKER [PLAYER...]", short: "Queue a party and wait for its match", args: takes(1, -1), waits: true,
		example:  "  berth queue duel alice --attribute skill=1500 --latency eu=20\n  berth queue squads alice bob --attribute alice:skill=900 --attribute 'modes=[\"ctf\"]' --no-wait",
		complete: completeNames(matchmakers.name),
		check: func(args []string) (err error) {
			request.Matchmaker = args[0]
			request.Players, err = parseParty(args[1:], attributes, latencies)
			return err
		},
		run: func(in invocation) error {
			if !noWait {
				return queueAndWait(in, request, accept)
			}
			response, err := in.CreateTicket(in.ctx, request)
			if err != nil {
				return err
			}
			warnOfSlips(request, response.GetTicket())
			return in.report(response.GetTicket(), "%s", response.GetTicket().GetId())
		},
	}.build()
	flags := command.Flags()
	flags.StringArrayVar(&attributes, "attribute", nil, attributeUsage+"the whole party")
	flags.StringArrayVar(&latencies, "latency", nil, "a measured `[PLAYER:]REGION=MS`; may be repeated")
	flags.StringVar(&request.Key, "key", "", "an idempotency `KEY`: the same key gives the same ticket")
	flags.BoolVar(&accept, "accept", false, "accept a match as soon as it is offered")
	flags.BoolVar(&noWait, "no-wait", false, "print the ticket's id and return at once")
	command.MarkFlagsMutuallyExclusive("accept", "no-wait")
	return command
}

// warnOfSlips points out a number among names, and an attribute that got its default while one with nearly its name was given.
func warnOfSlips(request *berthv1.CreateTicketRequest, t *berthv1.Ticket) {
	for i, asked := range request.GetPlayers()[:min(len(request.GetPlayers()), len(t.GetPlayers()))] {
		if _, err := strconv.ParseFloat(request.GetPlayers()[0].GetId(), 64); err != nil && strings.Trim(asked.GetId(), "0123456789.") == "" && i > 0 {
			progress("warning: %s is queued as another player; an attribute is written --attribute NAME=%[1]s", asked.GetId())
		}
		given := asked.GetAttributes().GetFields()
		defaulted := slices.DeleteFunc(words.Keys(t.GetPlayers()[i].GetAttributes().GetFields()), func(name string) bool { return given[name] != nil })
		for _, name := range words.Keys(given) {
			if hint := words.Hint(name, defaulted); strings.HasSuffix(hint, "?") {
				progress("warning: %s has the attribute %s, and the default of a similar one; %s", asked.GetId(), words.Quote(name), hint)
			}
		}
	}
}

func queueAndWait(in invocation, request *berthv1.CreateTicketRequest, accept bool) error {
	started, answered := time.Now(), ""
	var created sync.Once
	t, err := in.Queue(in.ctx, request, func(t *berthv1.Ticket) {
		created.Do(func() { warnOfSlips(request, t) })
		if t.GetEndTime() == nil {
			progress("%5.1fs %s %s%s", time.Since(started).Seconds(), t.GetId(), t.GetState(), mark(t.GetReason() != "", ": "+t.GetReason()))
		}
		if t.GetState() != "requires_acceptance" || t.GetMatch() == answered {
			return
		}
		if answered = t.GetMatch(); !accept {
			progress(`Answer with "berth accept %s" or "berth reject %[1]s".`, t.GetId())
		} else if err := in.Accept(in.ctx, t); err != nil {
			progress("the match could not be accepted: %s", explain(err))
		}
	})
	switch {
	case in.ctx.Err() != nil && t != nil && t.GetEndTime() == nil:
		return interruptTicket(in, t.GetId(), request.GetKey() != "")
	case t.GetEndTime() == nil:
		return err
	case in.json:
		return errors.Join(err, printJSON(t))
	case err != nil:
		return err
	}
	fields := [][2]string{
		{"ticket", t.GetId()}, {"match", t.GetMatch()}, {"teams", lineup(t.GetTeams())}, {"session", session.ShortID(t.GetSession())},
		{"address", address(t.GetHost(), t.GetPorts())}, {"dns name", t.GetDnsName()}, {"region", t.GetRegion()},
	}
	for _, p := range t.GetPlayers() {
		fields = append(fields, [2]string{"seat", mark(p.GetSeat() != "", p.GetSeat()+" for "+p.GetId())})
	}
	return printLabelled(fields)
}

// interruptTicket cancels a ticket, unless its creator can come back to it by its key.
func interruptTicket(in invocation, id string, hasKey bool) error {
	if hasKey {
		return fmt.Errorf("interrupted; ticket %s goes on, and the same --key finds it again", id)
	}
	ctx, cancel := in.cleanupContext()
	defer cancel()
	if _, err := in.CancelTicket(ctx, &berthv1.CancelTicketRequest{Id: id}); err != nil {
		return err
	}
	return fmt.Errorf("interrupted; ticket %s is cancelled", id)
}

// answerMatch takes the ticket and any players from the arguments.
func answerMatch(in invocation, reject bool) error {
	response, err := in.AcceptMatch(in.ctx, &berthv1.AcceptMatchRequest{Ticket: in.args[0], Players: in.args[1:], Reject: reject})
	if err != nil {
		return err
	}
	return in.report(response.GetTicket(), "ticket %s: %s", in.args[0], response.GetTicket().GetState())
}

func rejectCommand() *cobra.Command {
	return clientCommand{
		use: "reject TICKET", short: "Turn down the match that a ticket is offered, which cancels the ticket", args: takes(1, 1), complete: completeNames(tickets.name),
		run: func(in invocation) error { return answerMatch(in, true) },
	}.build()
}

func cancelCommand() *cobra.Command {
	return clientCommand{
		use: "cancel TICKET", short: "Cancel a ticket whose match is not being placed yet", args: takes(1, 1), complete: completeNames(tickets.name),
		run: func(in invocation) error {
			response, err := in.CancelTicket(in.ctx, &berthv1.CancelTicketRequest{Id: in.args[0]})
			if err != nil {
				return err
			}
			return in.report(response.GetTicket(), "ticket %s: cancelled", in.args[0])
		},
	}.build()
}
