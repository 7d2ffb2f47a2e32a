package matchmaking_test

import (
	"slices"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tenancy"
	"github.com/berth/berth/internal/core/ticket"
)

func newLobby(t *testing.T, fields string) *lobby {
	l := &lobby{Control: coretest.New(t)}
	l.AddNode("eu", "eu", 3)
	l.apply(1, fields)
	return l
}

func (l *lobby) arrive(player string) string {
	return l.arriveAs(flexmatch.Player{ID: player, Latencies: map[string]float64{"eu": 1}})
}

func (l *lobby) arriveAs(player flexmatch.Player) (id string) {
	l.Must(func(tx state.Tx) error {
		t, err := matchmaking.Queue(tx, access.Caller{Project: "default"}, "m", []flexmatch.Player{player}, ticket.Origin{})
		id = t.ID
		return err
	})
	return id
}

// queue gives each player a ticket of their own, lets the matcher look, and returns the last.
func (l *lobby) queue(players ...string) (id string) {
	for _, player := range players {
		id = l.arrive(player)
	}
	l.matchNow()
	return id
}

func (l *lobby) is(id string, want ticket.State) {
	got := coretest.Find[ticket.Ticket](l.Control, id)
	l.Require(got.State == want, "want %s, got %+v", want, got)
}

func (l *lobby) call(action exchange.Action, room exchange.Room) (result exchange.Result) {
	l.Must(func(tx state.Tx) (err error) {
		result, err = matchmaking.Once(tx, coretest.All[session.Session](l.Control)[0], action, room)
		return err
	})
	return result
}

func TestAnOutageTimesOutNoTicketAndNoOffer(t *testing.T) {
	for name, outage := range map[string]func(*lobby){
		"killed": func(l *lobby) { l.RestartControl() }, "paused": func(*lobby) {},
		"killed, and its clock set back": func(l *lobby) { l.Now = l.Now.Add(-2 * time.Hour); l.RestartControl() },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLobby(t, "acceptTimeout: 4s,")
			offered, alone := l.queue("a", "b"), l.queue("c")
			l.Now = l.Now.Add(time.Hour)
			outage(l)
			l.Pass(3*time.Second, nil)
			l.is(offered, ticket.Offered)
			l.Pass(16*time.Second, nil)
			l.is(offered, ticket.Cancelled)
			l.is(alone, ticket.Searching)
			l.Pass(2*time.Second, nil)
			l.is(alone, ticket.TimedOut)
		})
	}
}

func TestALateRepeatOfAGamesCallChangesNothing(t *testing.T) {
	l := newLobby(t, "backfill: true,")
	l.queue("a", "b")
	l.Pass(3*time.Second, coretest.Behave)
	left := exchange.Room{Key: "left", Reports: []session.Report{{Player: "a", State: session.Left}}}
	one := exchange.Room{Key: "one", Refill: ticket.Refill{Open: true, Seats: new(1)}}
	l.call(exchange.Report, left)
	l.call(exchange.SetBackfill, one)
	l.is(l.queue("a"), ticket.Completed)

	l.Require(slices.Equal(l.call(exchange.Report, left).Answer.Outcomes, []session.Outcome{session.Removed}), "the answer differs")
	l.Require(*l.call(exchange.SetBackfill, one).Refill.Seats == 0, "the count started again")
	l.Require(l.State.Seats.Len() == 2, "the player who came back was removed")
}

func TestClosingTurnsBackNobodyWhoWasOfferedASeat(t *testing.T) {
	l := newLobby(t, "backfill: true, acceptTimeout: 4s,")
	l.queue("a", "b")
	l.acceptAll()
	l.Pass(3*time.Second, coretest.Behave)
	onTheWay := l.queue("c")
	l.call(exchange.SetBackfill, exchange.Room{})
	l.acceptAll()
	l.is(onTheWay, ticket.Completed)
	l.is(l.queue("d"), ticket.Searching)
}

func TestTicketsFailWithThePlacementOfTheirMatch(t *testing.T) {
	l := newLobby(t, "backfill: true,")
	id := l.queue("a", "b")
	l.Pass(time.Minute, func(seen *exchange.Observed) {
		coretest.Behave(seen)
		seen.Acknowledged = false
	})
	l.is(id, ticket.Failed)
	l.Require(l.State.Tickets.Len()+l.State.Matches.Len() == 0, "something is left")
}

func TestWhoArrivesWhileAMatchIsFormedJoinsItInsteadOfStartingAnother(t *testing.T) {
	l := newLobby(t, "")
	l.apply(0, "backfill: true,")
	l.arrive("a")
	for _, next := range []string{"b", "c", "d"} {
		l.search()
		l.Now = l.Now.Add(time.Millisecond)
		l.arrive(next)
		l.Now = l.Now.Add(time.Millisecond)
		l.propose(l.proposals[len(l.proposals)-1])
	}
	l.matchNow()
	l.Pass(3*time.Second, coretest.Behave)
	l.Require(l.State.Sessions.Len() == 1 && l.State.Seats.Len() == 4, "%d seats in %d sessions", l.State.Seats.Len(), l.State.Sessions.Len())
}

func TestAPlayerCannotStartAServerWithEachTicket(t *testing.T) {
	l := newLobby(t, "")
	l.apply(0, "")
	var token access.Token
	l.Must(func(tx state.Tx) (err error) {
		token, err = tenancy.CreateToken(tx, access.Caller{Project: "default"}, tenancy.TokenRequest{Role: access.Player, Player: "a"}, "hash", nil)
		return err
	})
	queue := func(tx state.Tx) error {
		caller := access.Caller{Token: token.ID, Role: access.Player, Project: "default", Player: "a"}
		_, err := matchmaking.Queue(tx, caller, "m", []flexmatch.Player{{Latencies: map[string]float64{"eu": 1}}}, ticket.Origin{})
		return err
	}
	for range 3 {
		l.Must(queue)
		l.matchNow()
		l.Pass(2*time.Second, coretest.Behave)
	}
	l.Require(fault.QuotaExceeded.Is(l.Do(queue)), "a fourth ticket was taken")
	l.Pass(5*time.Second, coretest.Behave)
	l.Must(queue)
}

func TestAProposalIsRefusedIfItsBackfillHasChangedInTheSameGroup(t *testing.T) {
	l := newLobby(t, "backfill: true,")
	l.queue("a", "b")
	l.Pass(3*time.Second, coretest.Behave)
	l.arrive("c")
	l.search()
	l.Must(func(tx state.Tx) error {
		_, _, err := hosting.ReportPlayers(tx, coretest.All[session.Session](l.Control)[0], []session.Report{{Player: "a", State: session.Left}})
		l.Require(!matchmaking.Propose(tx, l.proposals[len(l.proposals)-1]), "newcomers were judged beside a player who has left")
		return err
	})
}

func TestABootingMatchStaysInTheRegionThatItsNewcomerWasJudgedIn(t *testing.T) {
	l := newLobby(t, "backfill: true,")
	l.AddNode("us", "us", 3)
	var last string
	for _, player := range []flexmatch.Player{
		{ID: "a", Latencies: map[string]float64{"eu": 1, "us": 9}}, {ID: "b", Latencies: map[string]float64{"eu": 1, "us": 9}}, {ID: "c", Latencies: map[string]float64{"eu": 1, "us": 99}},
	} {
		last = l.arriveAs(player)
		l.matchNow()
	}
	l.is(last, ticket.Placing)
	l.Disconnect("eu")
	l.Pass(10*time.Second, coretest.Behave)
	l.is(last, ticket.Placing)
	l.Connect("eu")
	l.Pass(3*time.Second, coretest.Behave)
	l.is(last, ticket.Completed)
}

func (l *lobby) applyText(text string) {
	set, err := manifest.Parse(manifest.File{Name: "test", Content: []byte(text)})
	l.Require(err == nil, "%v", err)
	l.Must(func(tx state.Tx) error { _, err := matchmaking.Apply(tx, "default", set); return err })
}

func matchmakerOn(fleet, attribute string) string {
	return `{kind: Matchmaker, name: m, backfill: true, fleet: ` + fleet + `, rules: '{"ruleLanguageVersion": "1.0", "playerAttributes": [{"name": "rank", ` + attribute + `}],
		"teams": [{"name": "all", "minPlayers": 2, "maxPlayers": 3}], "rules": [{"name": "Same", "type": "comparison", "operation": "=", "measurements": "teams[all].players.attributes[rank]"}]}'}`
}

func TestWhoGaveNoValueFollowsAChangedDefault(t *testing.T) {
	l := newLobby(t, "")
	l.applyText(matchmakerOn("f", `"type": "number", "default": 1`))
	first := l.queue("a")
	l.applyText(matchmakerOn("f", `"type": "string", "default": "x"`))
	l.queue("b")
	l.is(first, ticket.Placing)
	l.applyText(matchmakerOn("f", `"type": "number", "default": 2`))
	l.is(l.queue("c"), ticket.Placing)
}

func TestNobodyIsBackfilledIntoAFleetThatTheMatchmakerHasLeft(t *testing.T) {
	const rank = `"type": "number", "default": 1`
	l := newLobby(t, "")
	l.applyText(matchmakerOn("f", rank))
	l.queue("a", "b")
	l.Pass(3*time.Second, coretest.Behave)
	l.applyText("{kind: Fleet, name: next, game: g}\n---\n" + matchmakerOn("next", rank))
	waiting := l.queue("c")
	l.is(waiting, ticket.Searching)
	l.Require(!l.call(exchange.SetBackfill, exchange.Room{Refill: ticket.Refill{Open: true}}).Refill.Open, "the game is told that players will come")
	l.applyText(matchmakerOn("f", rank))
	l.matchNow()
	l.is(waiting, ticket.Completed)
}

func TestBackfillOnAComputeResumesAfterAPauseOfControl(t *testing.T) {
	l := &lobby{Control: coretest.New(t)}
	set, err := manifest.Parse(manifest.File{Name: "test", Content: []byte(`
{kind: Fleet, name: f, anywhere: true, regions: [eu]}
---
{kind: Matchmaker, name: m, fleet: f, backfill: true, rules: '{"ruleLanguageVersion": "1.0", "teams": [{"name": "all", "minPlayers": 2, "maxPlayers": 2}]}'}`)})
	l.Require(err == nil, "%v", err)
	l.Must(func(tx state.Tx) error { _, err := matchmaking.Apply(tx, "default", set); return err })
	l.Must(func(tx state.Tx) error {
		f, _ := hosting.FindFleet(tx.State, "default", "f")
		c, _ := hosting.RegisterCompute(tx, f, fleet.Compute{Name: "laptop", Address: "192.0.2.7"})
		hosting.CountConnections(tx, state.Pair{c.ID, "p"}, 1)
		return hosting.Enlist(tx, state.Pair{c.ID, "p"}, "run", 7777)
	})
	server := func() fleet.Server { return coretest.All[fleet.Server](l.Control)[0] }
	l.Must(func(tx state.Tx) error { hosting.ConfirmHealth(tx, server()); return nil })
	l.queue("a", "b")
	l.Must(func(tx state.Tx) error { return hosting.Acknowledge(tx, server(), server().Session) })
	l.call(exchange.Report, exchange.Room{Reports: []session.Report{{Player: "a", State: session.Connected}, {Player: "b", State: session.Connected}}})
	l.Pass(time.Second, nil)

	// The call gets in before the first tick after the pause.
	l.Now = l.Now.Add(exchange.OutageGap)
	l.call(exchange.Report, exchange.Room{Reports: []session.Report{{Player: "a", State: session.Left}}})
	l.Pass(2*time.Second, nil)
	l.is(l.queue("c"), ticket.Completed)
}

func TestBackfillPausesWhenItsNodeCameAndWentBetweenTwoTicks(t *testing.T) {
	l := newLobby(t, "backfill: true,")
	l.queue("a", "b")
	l.Pass(3*time.Second, coretest.Behave)
	l.Disconnect("eu")
	l.Pass(time.Second, nil)

	l.Connect("eu")
	l.call(exchange.Report, exchange.Room{Reports: []session.Report{{Player: "a", State: session.Left}}})
	l.Disconnect("eu")
	l.Pass(time.Second, nil)
	backfill, _ := l.State.BackfillByHost.First(coretest.All[session.Session](l.Control)[0].Match)
	l.Require(backfill.Backfill.Seats == 0, "it still offers a seat: %+v", backfill)
	waiting := l.queue("c")
	l.Connect("eu")
	l.Pass(time.Second, nil)
	l.matchNow()
	l.is(waiting, ticket.Completed)
}
