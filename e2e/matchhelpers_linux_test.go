package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// teamsOf is a rule set for two teams whose players' skills are within 100. extra holds further keys.
func teamsOf(least, most int, extra string) string {
	return fmt.Sprintf(`{
  "ruleLanguageVersion": "1.0",
  "playerAttributes": [{"name": "skill", "type": "number"}, {"name": "mode", "type": "string", "default": "ctf"}],
  "teams": [{"name": "red", "minPlayers": %d, "maxPlayers": %d}, {"name": "blue", "minPlayers": %[1]d, "maxPlayers": %[2]d}],
  "rules": [{"name": "Close", "type": "batchDistance", "batchAttribute": "skill", "maxDistance": 100}], // as people write it
  %s
}`, least, most, extra)
}

// matchmaker applies a matchmaker called duel with the given further fields.
func (r rig) matchmaker(rules, fields string) {
	r.t.Helper()
	r.Write("rules.json", rules)
	r.Apply("kind: Matchmaker\nname: duel\nrules: ./rules.json\n" + fields)
}

// applyOn applies the arena, with the TypeScript test game if its SDK is "typescript".
func (r rig) applyOn(a arena) {
	r.t.Helper()
	if a.sdk != "typescript" {
		r.apply(a)
		return
	}
	command := must(json.Marshal(append(testrig.TypeScriptGame(r.t), "-port={{port.game}}")))
	r.Apply(fmt.Sprintf("{kind: Game, name: arena, command: %s, ports: {game: tcp}, ready: {sdk: berth}}\n---\nkind: Fleet\nname: arena\ngame: arena\n%s", command, a.fleet))
}

func forEachOf(t *testing.T, sdks []string, test func(r rig, sdk string)) {
	t.Parallel()
	for _, sdk := range sdks {
		t.Run(sdk, func(t *testing.T) { test(newRig(t), sdk) })
	}
}

func attributes(values map[string]any) *structpb.Struct { return must(structpb.NewStruct(values)) }

func party(skill float64, players ...string) *berthv1.CreateTicketRequest {
	request := &berthv1.CreateTicketRequest{Matchmaker: "duel"}
	for _, player := range players {
		request.Players = append(request.Players, &berthv1.TicketPlayer{Id: player, Attributes: attributes(map[string]any{"skill": skill})})
	}
	return request
}

func (r rig) queue(players ...string) string { return r.queueAt(1500, players...) }

func (r rig) queueAt(skill float64, players ...string) string {
	return must(r.Client.CreateTicket(r.t.Context(), party(skill, players...))).Ticket.Id
}

func (r rig) ticket(id string) *berthv1.Ticket {
	return must(r.Client.GetTicket(r.t.Context(), &berthv1.GetTicketRequest{Id: id})).Ticket
}

func (r rig) awaitTicket(id, state string) *berthv1.Ticket {
	r.t.Helper()
	return awaitState(r, r.ticket, id, state)
}

func (r rig) tickets(filter *berthv1.Filter) []*berthv1.Ticket {
	return must(r.Client.ListTickets(r.t.Context(), &berthv1.ListTicketsRequest{Filter: filter, Page: &berthv1.Page{Size: 1000}})).Tickets
}

// stillWaits shows that the matcher has seen a ticket and has not matched it: it answers only after it has done its work.
func (r rig) stillWaits(id string) {
	r.t.Helper()
	explanation := must(r.Client.ExplainTicket(r.t.Context(), &berthv1.ExplainTicketRequest{Id: id}))
	r.equal("the ticket that has to wait", []any{explanation.Ticket.State, len(explanation.Blocks) > 0}, []any{"searching", true})
}

func (r rig) enter(t *berthv1.Ticket) player {
	return r.connect(&berthv1.Placement{Host: t.Host, Ports: t.Ports})
}

// awaitLineup waits until the game knows of exactly these players.
func (p player) awaitLineup(players ...string) {
	p.r.t.Helper()
	await(p.r.t, "the game's match has "+strings.Join(players, ", "), func() bool {
		var match struct{ Teams map[string][]string }
		p.do("match", &match)
		return slices.Equal(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(match.Teams))...))), players)
	})
}

func (p player) says(line, want string) {
	p.r.t.Helper()
	p.r.equal(line, p.try(line), want)
}
