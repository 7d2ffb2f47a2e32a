package bench

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// BenchmarkConsole loads each page 100 times while 10,000 sessions with 100,000 seats run on 100 nodes, and 10,000 tickets
// wait that nobody matches. The servers are simulated. The peer, called in between, is the API's first page of 50 sessions.
func BenchmarkConsole(b *testing.B) {
	const sessions, nodes, tickets, rounds = 10_000, 100, 10_000, 100
	r := testrig.New(b)
	r.Control()
	startSwarm(r, nodes, sessions/nodes)
	r.Write("rules.json", `{"ruleLanguageVersion": "1.0", "playerAttributes": [{"name": "skill", "type": "number"}],
		"teams": [{"name": "side", "minPlayers": 1, "maxPlayers": 1, "quantity": 2}],
		"rules": [{"name": "close", "type": "batchDistance", "batchAttribute": "skill", "maxDistance": 1}]}`)
	r.Apply(simulatedFleet(0, sessions, time.Hour) + "\n---\n{kind: Matchmaker, name: m, fleet: f, rules: ./rules.json, timeout: 1h}")
	visitor := testrig.NewVisitor(b, r.Env["BERTH_URL"])
	visitor.SignIn(r.Env["BERTH_TOKEN"])
	r.Agent("real", "us")
	r.Apply(fmt.Sprintf("{kind: Game, name: w, command: [$WORLD, '-listen={{bind}}:{{port.game}}'], ports: {game: both}, ready: {log: is up}}\n---\n"+
		"{kind: World, name: w, game: w, node: real, ports: {game: %d}}", testrig.FreePort(b)))
	r.Must("drain", "real")
	asBackend(r)
	last := fill(b, r, sessions)[sessions-1]
	inParallel(64, tickets, func(i int) {
		player := &berthv1.TicketPlayer{Id: fmt.Sprint("waiting-", i), Attributes: must(structpb.NewStruct(map[string]any{"skill": 10 * i}))}
		must(r.Client.CreateTicket(b.Context(), &berthv1.CreateTicketRequest{Matchmaker: "m", Players: []*berthv1.TicketPlayer{player}}))
	})
	for _, page := range [][2]string{
		{"overview", ""}, {"fleets", "fleets"}, {"fleet", "fleets/f"}, {"rollouts", "rollouts"}, {"nodes", "nodes"},
		{"servers", "servers"}, {"server", "servers/" + last.GetServer()},
		{"sessions", "sessions"}, {"all-sessions", "sessions?show=all&fleet=f"}, {"session", "sessions/" + url.PathEscape(last.GetSession())},
		{"matchmakers", "matchmakers"}, {"matchmaker", "matchmakers/m"}, {"rules", "rules"}, {"worlds", "worlds"}, {"world", "worlds/w"}, {"games", "games"},
	} {
		b.Run(page[0], func(b *testing.B) {
			own, peer := make([]time.Duration, rounds), make([]time.Duration, rounds)
			for i := range rounds {
				start := time.Now()
				shown := visitor.Open("/console/" + page[1])
				own[i], start = time.Since(start), time.Now()
				must(r.Client.ListSessions(b.Context(), &berthv1.ListSessionsRequest{Page: &berthv1.Page{Size: 50}}))
				peer[i] = time.Since(start)
				if shown.StatusCode != http.StatusOK || shown.Request.Response != nil {
					b.Fatalf("%s led to %s:\n%s", page[1], shown.Status, shown.Text)
				}
			}
			reportAgainstFloor(b, own, peer)
		})
	}
}
