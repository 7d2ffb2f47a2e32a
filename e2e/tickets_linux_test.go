package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func TestATicketIsExplainedExpandedAndTimedOut(t *testing.T) {
	r := newRig(t)
	r.Control()
	expansion := `"expansions": [{"target": "rules[Close].maxDistance", "steps": [{"waitTimeSeconds": %d, "value": 500}]}]`
	r.matchmaker(teamsOf(1, 1, fmt.Sprintf(expansion, 600)), "standalone: true")
	alice := strings.TrimSpace(r.Must("queue", "duel", "alice", "--attribute", "skill=1500", "--no-wait"))
	r.contains(r.Must("explain", alice), "team sizes")
	bob, champion := r.queueAt(1900, "bob"), r.queueAt(9000, "champion")
	r.contains(r.Must("explain", alice), "Close", "400", "100", "The next expansion comes in", "maxDistance becomes 500", "times out in")

	r.matchmaker(teamsOf(1, 1, fmt.Sprintf(expansion, 1)), "standalone: true")
	matched := r.awaitTicket(alice, "completed")
	r.equal("a standalone match", []any{matched.Match, matched.Session, len(matched.Teams)}, []any{r.ticket(bob).Match, "", 2})
	r.contains(r.Must("get", "matches"), "completed", "alice", "bob")
	r.contains(r.Must("explain", alice), "is completed")

	seated := &berthv1.TicketPlayer{Id: "host", Team: "blue", Attributes: attributes(map[string]any{"skill": 9001})}
	backfill := must(r.Client.CreateBackfillTicket(t.Context(), &berthv1.CreateBackfillTicketRequest{Matchmaker: "duel", Players: []*berthv1.TicketPlayer{seated}})).Ticket
	r.equal("the newcomer's team", r.awaitTicket(champion, "completed").Players[0].Team, "red")
	r.equal("the backfill's match", r.ticket(backfill.Id).Match, r.ticket(champion).Match)

	r.matchmaker(teamsOf(1, 1, ""), "standalone: true\ntimeout: 500ms")
	r.fails(1, []string{"queue", "duel", "carol", "--attribute", "skill=1"}, "timed_out", "no match within 500ms")
	var listed []struct{ ID, State string }
	must(0, json.Unmarshal([]byte(r.Must("get", "tickets", "--player", "carol", "-o", "json")), &listed))
	r.equal("carol's tickets", []any{len(listed), listed[0].State}, []any{1, "timed_out"})
	r.contains(r.Must("explain", listed[0].ID), "has timed out", "was blocked by", "team sizes")
}

func TestWrongMatchmakersAndTicketsAreRefusedWithTheirCause(t *testing.T) {
	r := newRig(t)
	r.Up("--region", "eu")
	apply := func(rules, fields string) []string {
		r.Write("rules.json", rules)
		return []string{"apply", "-f", r.Write("berth.yaml", "kind: Matchmaker\nname: duel\nrules: ./rules.json\n"+fields)}
	}
	r.apply(arena{fleet: "seats: 3"})
	r.fails(1, apply(teamsOf(1, 2, ""), "fleet: arena\nbackfill: true"), "berth.yaml:5: backfill", "reports no joins")
	r.fails(1, apply(teamsOf(2, 2, ""), "fleet: arena"), "has 3 seats", "needs 4")
	r.fails(1, apply(teamsOf(1, 2, ""), "fleet: arenas"), `did you mean "arena"`)
	r.fails(1, apply(teamsOf(1, 2, ""), ""), "fleet: is required")
	r.fails(1, apply(teamsOf(3, 2, ""), "fleet: arena"), "rules.json:4: teams[0]")
	r.fails(1, apply(teamsOf(1, 2, ""), "fleet: arena\nclientAttributes: [mod]"), `did you mean "mode"`)
	_, warnings, _ := r.Run(apply(teamsOf(1, 2, `"colour": 1`), "fleet: arena")...)
	r.contains(warnings, "rules.json:6", "colour", "has seats for 3")

	r.fails(1, []string{"apply", "-f", r.Write("berth.yaml", "{kind: Matchmaker, name: m, rules: {teams: []}}")}, `"rules: |"`)

	r.apply(arena{sdk: "berth"})
	r.matchmaker(teamsOf(1, 2, ""), "fleet: arena\nbackfill: true")
	r.fails(1, []string{"apply", "-f", r.Write("berth.yaml", strings.ReplaceAll(arena{}.manifest(), "$GAME", "/bin/true"))}, "matchmaker duel", "reports no joins")
	r.fails(1, []string{"delete", "fleet", "arena", "--force"}, "used by matchmaker duel")
	queue := func(args ...string) []string { return append([]string{"queue", "duel", "--no-wait"}, args...) }
	r.fails(1, queue("alice"), `lacks the attribute "skill"`)
	r.fails(1, queue("alice", "--attribute", "skill=high"), `"high"`, "declares as a number")
	r.fails(1, queue("a", "b", "c", "--attribute", "skill=1"), "a party of 3 fits no team")
	r.fails(1, queue("a", "a", "--attribute", "skill=1"), "listed twice")
	r.fails(1, queue("a", "--attribute", "skill=1", "--attribute", "tags=[1]"), "only strings")
	r.fails(2, queue("a", "--attribute", "b:skill=1"), "not in the party")
	r.fails(1, []string{"queue", "duell", "a"}, `did you mean "duel"`)

	_, warnings, _ = r.Run(queue("alice", "--attribute", "skill=1", "--attribute", "Mode=duel")...)
	r.contains(warnings, `did you mean "mode"`)

	waiting := r.queue("alice", "bob")
	r.matchmaker(teamsOf(1, 1, ""), "fleet: arena")
	r.contains(r.awaitTicket(waiting, "failed").Reason, "the rule set has changed", "fits no team")
	waiting = r.queue("alice")
	r.Must("delete", "matchmaker", "duel")
	r.equal("after the deletion", r.ticket(waiting).State, "cancelled")
}

func TestOnlyThoseWhoAcceptedSearchOn(t *testing.T) {
	r := newRig(t)
	r.Control()
	r.matchmaker(teamsOf(1, 2, ""), "standalone: true\nacceptTimeout: 10m")
	pair, carol := r.queue("alice", "bob"), r.queue("carol")
	offer := r.awaitTicket(pair, "requires_acceptance")
	r.Must("accept", pair, "alice")
	r.Must("accept", pair, "bob")
	r.Must("reject", carol)
	r.equal("after a rejection", []string{r.ticket(pair).State, r.ticket(carol).State}, []string{"searching", "cancelled"})
	r.fails(1, []string{"accept", pair}, "no match to accept")

	dave := r.queue("dave")
	r.awaitTicket(dave, "requires_acceptance")
	r.refused(second(r.Client.AcceptMatch(t.Context(), &berthv1.AcceptMatchRequest{Ticket: pair, Match: offer.Match})), "ticket_not_offered")
	r.Must("accept", dave)
	// Bob queues alone, which cancels his party's ticket.
	r.queueAt(9000, "bob")
	r.equal("after a newer ticket", []string{r.ticket(pair).State, r.ticket(dave).State}, []string{"cancelled", "searching"})

	r.matchmaker(teamsOf(1, 2, ""), "standalone: true\nacceptTimeout: 300ms")
	r.contains(r.awaitTicket(r.queue("erin"), "cancelled").Reason, "in time")
	r.equal("after silence", r.ticket(dave).State, "cancelled")
}

func TestAPlayerTokenCannotPickItsSkillOrItsParty(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{sdk: "berth"})
	r.matchmaker(teamsOf(1, 2, ""), "fleet: arena\nclientAttributes: [mode]\ndata: for the game alone")
	mint := func(player string, args ...string) string {
		return r.Must(append([]string{"token", "create", "--role", "player", "--player", player, "--attribute", "skill=1500"}, args...)...)
	}
	alice, bob, mallory := r.As(mint("alice", "--party", "bob", "--attribute", "bob:skill=1540")), r.As(mint("bob")), r.As(mint("mallory"))
	ctx := t.Context()
	asks := func(players ...*berthv1.TicketPlayer) *berthv1.CreateTicketRequest {
		return &berthv1.CreateTicketRequest{Matchmaker: "duel", Players: players}
	}
	r.refused(second(mallory.CreateTicket(ctx, party(1, "mallory"))), "forbidden")
	r.refused(second(mallory.CreateTicket(ctx, asks(&berthv1.TicketPlayer{}, &berthv1.TicketPlayer{Id: "bob"}))), "forbidden")
	r.refused(second(alice.CreateTicket(ctx, asks(&berthv1.TicketPlayer{Id: "bob"}))), "forbidden")
	r.equal("alice by name", len(must(alice.CreateTicket(ctx, asks(&berthv1.TicketPlayer{Id: "alice"}))).Ticket.Players), 1)
	chosen := r.ticket(must(alice.CreateTicket(ctx, asks(&berthv1.TicketPlayer{Attributes: attributes(map[string]any{"mode": "duel"})}))).Ticket.Id)
	r.equal("with a mode of her own", []any{len(chosen.Players), chosen.Players[0].Attributes.AsMap()}, []any{2, map[string]any{"mode": "duel", "skill": 1500}})

	id := must(alice.CreateTicket(ctx, asks())).Ticket.Id
	r.equal("bob's skill", r.ticket(id).Players[1].Attributes.AsMap()["skill"], 1540)
	r.equal("the ticket that bob finds", must(bob.ListTickets(ctx, &berthv1.ListTicketsRequest{Filter: &berthv1.Filter{LiveOnly: true}})).Tickets[0].Id, id)
	r.refused(second(mallory.CancelTicket(ctx, &berthv1.CancelTicketRequest{Id: id})), "not_found")
	r.refused(second(alice.ExplainTicket(ctx, &berthv1.ExplainTicketRequest{Id: id})), "forbidden")
	r.refused(second(alice.AcceptMatch(ctx, &berthv1.AcceptMatchRequest{Ticket: id, Players: []string{"bob"}})), "forbidden")
	r.equal("what mallory lists", len(must(mallory.ListTickets(ctx, &berthv1.ListTicketsRequest{})).Tickets), 0)

	r.queue("carol")
	done := must(bob.AwaitTicket(ctx, id, nil))
	r.equal("the seats that bob sees", []bool{done.Players[0].Seat != "", done.Players[1].Seat != ""}, []bool{false, true})
	r.equal("attributes that he sees", strings.Contains(done.String(), "skill"), false)
	sessions := must(bob.ListSessions(ctx, &berthv1.ListSessionsRequest{})).Sessions
	r.equal("his session", []any{len(sessions), sessions[0].Id, sessions[0].Data}, []any{1, done.Session, ""})
	r.refused(second(mallory.GetSession(ctx, &berthv1.GetSessionRequest{Id: done.Session})), "not_found")
}

func TestAMatchIsPlacedWhereItsLatencyRuleAllows(t *testing.T) {
	r := newRig(t)
	r.Control()
	r.Agent("paris", "eu")
	r.Agent("ohio", "us")
	r.apply(arena{sdk: "berth", fleet: "warm: 1"})
	r.matchmaker(`{"ruleLanguageVersion": "1.0", "teams": [{"name": "all", "minPlayers": 2, "maxPlayers": 3}],
		"rules": [{"name": "Near", "type": "latency", "maxLatency": 80}]}`, "fleet: arena\nbackfill: true")
	queue := func(player string, latencies ...string) string {
		args := []string{"queue", "duel", player, "--no-wait"}
		for _, latency := range latencies {
			args = append(args, "--latency", latency)
		}
		return strings.TrimSpace(r.Must(args...))
	}
	r.fails(1, []string{"queue", "duel", "nobody"}, "no latencies")
	r.fails(1, []string{"queue", "duel", "nobody", "--latency", "mars=5"}, "its regions are eu, us")
	// Europe is better on average, and Asia has no node.
	alice, bob := queue("alice", "eu=1", "US=80", "asia=1"), queue("bob", "eu=81", "us=70", "asia=1")
	r.equal("the region", []string{r.awaitTicket(alice, "completed").Region, r.awaitTicket(bob, "completed").Region}, []string{"us", "us"})
	r.contains(r.Must("explain", queue("carol", "eu=10", "us=200")), "Matches under way that want players: 1", "Near: ", "200 ms")
	r.equal("the newcomer's session", r.awaitTicket(queue("dave", "us=30"), "completed").Session, r.ticket(alice).Session)
}

func TestACancelledTicketIsNeverMatchedInARace(t *testing.T) {
	r := newRig(t)
	r.Control()
	r.matchmaker(teamsOf(1, 1, ""), "standalone: true")
	var cancelled sync.Map
	var players sync.WaitGroup
	for i := range 300 {
		players.Go(func() {
			if id := r.queue(fmt.Sprint("player", i)); i%2 == 0 && second(r.Client.CancelTicket(t.Context(), &berthv1.CancelTicketRequest{Id: id})) == nil {
				cancelled.Store(fmt.Sprint("player", i), true)
			}
		})
	}
	players.Wait()
	await(t, "everybody who could be matched is", func() bool { return len(r.tickets(&berthv1.Filter{LiveOnly: true})) <= 1 })
	matched := map[string]bool{}
	for _, match := range must(r.Client.ListMatches(t.Context(), &berthv1.ListMatchesRequest{Page: &berthv1.Page{Size: 1000}})).Matches {
		for _, team := range match.Teams {
			player := team.Players[0].Id
			_, gone := cancelled.Load(player)
			r.equal(player+" is cancelled, or matched twice", gone || matched[player], false)
			matched[player] = true
		}
	}
	r.equal("the completed tickets", len(r.tickets(&berthv1.Filter{State: "completed"})), len(matched))
	r.equal("at least those who stayed are matched", len(matched) >= 149, true)
}

func TestATicketThatWaitsIsAnsweredWhenItNeedsItsPlayer(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{sdk: "berth"})
	r.matchmaker(teamsOf(1, 1, ""), "fleet: arena\nacceptTimeout: 1m")
	waiting := func(player string) *berthv1.Ticket {
		request := party(1000, player)
		request.Key, request.Wait = player, true
		return must(r.Client.CreateTicket(t.Context(), request)).Ticket
	}
	early := party(1000, "ann")
	early.Key = "ann"
	first := must(r.Client.CreateTicket(t.Context(), early)).Ticket
	offered := []*berthv1.Ticket{waiting("bob"), waiting("ann")}
	r.equal("the ticket of a repeat that waits", offered[1].Id, first.Id)
	for _, ticket := range offered {
		r.equal("state", ticket.State, "requires_acceptance")
		must(0, r.Client.Accept(t.Context(), ticket))
	}
	seated := waiting("bob")
	r.equal("state and seat", fmt.Sprint(seated.State, seated.Players[0].Seat != ""), "completedtrue")
}
