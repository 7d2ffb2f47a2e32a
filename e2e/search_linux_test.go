package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

// names runs a command that prints records, and returns their names.
func (r rig) names(args ...string) (names []string) {
	r.t.Helper()
	var records []struct{ Name string }
	must(0, json.Unmarshal([]byte(r.Must(append(args, "-o", "json")...)), &records))
	for _, record := range records {
		names = append(names, record.Name)
	}
	return names
}

func TestSearchFiltersAndSortsActiveSessions(t *testing.T) {
	r := newRig(t)
	r.Up("--region", "eu")
	r.apply(arena{fleet: "seats: 2\n---\n{kind: Alias, name: live, fleet: arena}"})
	host := func(name, level string, players ...string) string {
		id := r.spawn(&berthv1.CreatePlacementRequest{Name: name, Properties: map[string]string{"map": level}}).Session
		for _, player := range players {
			r.reserve(id, player)
		}
		return id
	}
	host("empty", "dm1")
	full := host("full", "dm1", "a", "b")
	host("half", "\x1b[2J", "c")

	r.equal("all", r.names("search", "arena"), "[empty full half]")
	r.equal("by an alias", r.names("search", "live", "--region", "EU", "--sort", "playerSessionCount DESC", "--limit", "2"), "[full half]")
	r.equal("two conditions", r.names("search", "arena", "--where", "gameSessionName = 'full' OR gameSessionName = 'half'",
		"--where", "hasAvailablePlayerSessions = true"), "[half]")
	r.contains(r.Must("search", "arena"), "2/2", "map=dm1", `map=\x1b[2J`)
	r.Must("end", full)
	r.equal("after an end", r.names("search", "arena", "--where", "gameSessionProperties.map = 'dm1'"), "[empty]")

	r.fails(2, []string{"search", "arena", "--where", "maximumSession > 1"}, "character 1", `did you mean "maximumSessions"?`)
	r.fails(2, []string{"search", "arena", "--where", "", "--where", "maximumSessions > 1"}, "--where needs an expression")
	r.fails(1, []string{"search", "arena", "--region", "mars"}, `has no region "mars"`)
	r.fails(1, []string{"search", "arina"}, `did you mean "arena"?`)
}

func TestTheServerBrowserShowsAndAdmitsOnlyWhatItsFleetAllows(t *testing.T) {
	r, ctx, public := newRig(t), t.Context(), testrig.FreeAddress(t)
	r.Up("--region", "eu", "--public-listen", public)
	browser := func(setting string) {
		r.apply(arena{sdk: "berth", fleet: "options: {pin: {pattern: '.*'}}\n" + setting})
	}
	player := func(name string, args ...string) *client.Client {
		c := must(client.New(client.Config{URL: "http://" + public, Token: r.token(append([]string{"player", "--player", name}, args...)...)}))
		t.Cleanup(c.Close)
		return c
	}
	browser("")
	alice, bob, everything := player("alice"), player("bob"), &berthv1.SearchSessionsRequest{Fleet: "arena"}
	hers := must(alice.Spawn(ctx, &berthv1.CreatePlacementRequest{
		Fleet: "arena", Name: "hers", Data: "secret", Options: map[string]string{"pin": "1234"}, Properties: map[string]string{"map": "dm1"},
	}, nil))
	must(alice.ReserveSeats(ctx, reservation(hers.Session, "")))
	whole := r.session(hers.Session)
	requireShown := func(to *client.Client, want *berthv1.Session) {
		t.Helper()
		got := must(to.SearchSessions(ctx, everything)).Sessions[0]
		r.equal(fmt.Sprintf("%v is %v", got, want), proto.Equal(got, want), true)
	}
	requireShown(alice, whole)
	requireShown(bob, &berthv1.Session{
		Id: hers.Session, State: "active", Fleet: "arena", Name: "hers", Region: "eu", Seats: 16, TakenSeats: 1,
		JoinPolicy: "accept_all", Properties: map[string]string{"map": "dm1"}, CreateTime: whole.CreateTime,
	})
	r.refused(second(bob.GetSession(ctx, &berthv1.GetSessionRequest{Id: hers.Session})), "not_found")
	r.refused(second(bob.ReserveSeats(ctx, reservation(hers.Session, "bob"))), "not_found")

	browser("browser: off")
	r.refused(second(alice.SearchSessions(ctx, everything)), "forbidden")
	r.refused(second(bob.ReserveSeats(ctx, reservation(hers.Session, "bob"))), "not_found")
	requireShown(r.As(r.token("backend")), whole)

	browser("browser: join")
	r.Must("project", "create", "other")
	stranger := player("bob", "--project", "other")
	r.refused(second(stranger.SearchSessions(ctx, &berthv1.SearchSessionsRequest{Fleet: strings.Split(hers.Session, "/")[1]})), "not_found")
	r.refused(second(stranger.ReserveSeats(ctx, reservation(hers.Session, "bob"))), "not_found")
	r.refused(second(bob.ReserveSeats(ctx, reservation(hers.Session, "mallory"))), "forbidden")
	seat := must(bob.ReserveSeats(ctx, reservation(hers.Session, "bob"))).Seats[0]
	r.connect(hers).do("join " + seat.Id)
	whole.Data, whole.TakenSeats = "", 2
	requireShown(bob, whole)
	r.equal("the seats that he sees", len(must(bob.ListSeats(ctx, &berthv1.ListSeatsRequest{Session: hers.Session})).Seats), 1)
	r.Must("kick", hers.Session, "bob")
	r.refused(second(bob.ReserveSeats(ctx, reservation(hers.Session, "bob"))), "forbidden")
}

func TestAPlayerNeitherHoardsSeatsNorJoinsAMatchFromTheBrowser(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.Up()
	r.Write("solo.json", soloRules)
	r.apply(arena{fleet: "browser: join\n---\n{kind: Queue, name: all, destinations: [arena]}\n---\n" +
		"{kind: Matchmaker, name: solo, queue: all, rules: ./solo.json, extraSeats: 1}"})
	bob := r.mint(r.Client, "bob")
	matched := must(r.Client.Queue(ctx, &berthv1.CreateTicketRequest{Matchmaker: "solo", Players: []*berthv1.TicketPlayer{{Id: "alice"}}}, nil))
	r.refused(second(bob.ReserveSeats(ctx, reservation(matched.Session, "bob"))), "forbidden")
	listed := must(bob.SearchSessions(ctx, &berthv1.SearchSessionsRequest{Fleet: "arena"})).Sessions[0]
	r.equal("the match and its seats", []any{listed.Match, listed.TakenSeats, listed.Seats}, []any{"", 1, 2})

	var seat *berthv1.Seat
	for range 4 {
		seat = must(bob.ReserveSeats(ctx, reservation(r.spawn(nil).Session, "bob"))).Seats[0]
	}
	fifth := reservation(r.spawn(nil).Session, "bob")
	r.refused(second(bob.ReserveSeats(ctx, fifth)), "quota_exceeded")
	r.equal("a seat that he holds", must(bob.ReserveSeats(ctx, reservation(seat.Session, "bob"))).Seats[0].Id, seat.Id)
	r.Must("accept", seat.Id)
	must(bob.ReserveSeats(ctx, fifth))
}
