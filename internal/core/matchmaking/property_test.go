package matchmaking_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

func TestMain(m *testing.M) { coretest.Main(m) }

const teamSize = 2

// lobby is a control with one matchmaker, whose matcher may fall behind.
type lobby struct {
	*coretest.Control
	proposals []matchmaking.Proposal
}

func (l *lobby) apply(least int, fields string) {
	set, err := manifest.Parse(manifest.File{Name: "test", Content: fmt.Appendf(nil, `
{kind: Game, name: g, command: [g], ready: {sdk: berth, timeout: 30s}}
---
{kind: Fleet, name: f, game: g, max: 3, seatTimeout: 6s, ackTimeout: 3s}
---
{kind: Matchmaker, name: m, fleet: f, timeout: 20s, %s rules: '{"ruleLanguageVersion": "1.0",
  "teams": [{"name": "side", "minPlayers": %d, "maxPlayers": %d, "quantity": 2}], "rules": [{"name": "Near", "type": "latency", "maxLatency": 50}]}'}`,
		fields, least, teamSize)})
	l.Require(err == nil, "%v", err)
	_ = l.Do(func(tx state.Tx) error { _, err := matchmaking.Apply(tx, "default", set); return err })
}

// search proposes from the state as it is now. The proposals may reach the loop much later, and more than once.
func (l *lobby) search() {
	for m := range l.State.Matchmakers.All() {
		pool := match.NewPool(m.Rules, matchmaking.PoolOptions(l.State, m))
		for t := range matchmaking.Waiting(l.State, m) {
			if t.IsPooled() {
				pool.Add(t.ForPool())
			}
		}
		for more := true; more; {
			var found []match.Match
			found, more = pool.Match(l.Now, match.Slice)
			for _, each := range found {
				l.proposals = append(l.proposals, matchmaking.NewProposal(m.ID, m.Rules, each, func(id string) int {
					t, _ := l.State.Tickets.Get(id)
					return t.Version
				}))
			}
		}
	}
}

func (l *lobby) propose(p matchmaking.Proposal) {
	_ = l.Do(func(tx state.Tx) error { matchmaking.Propose(tx, p); return nil })
}

func (l *lobby) matchNow() {
	before := len(l.proposals)
	l.search()
	for _, p := range l.proposals[before:] {
		l.propose(p)
	}
}

var (
	nodes     = []string{"eu", "us"}
	anyPlayer = rapid.StringMatching("[a-f]")
)

func TestTicketsAndSeatsHoldThroughAnyMixOfEventsAndFaults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := &lobby{Control: coretest.New(t)}
		for _, name := range nodes {
			l.AddNode(name, name, 3)
		}
		l.applyAny(t)
		// Most of what can go wrong needs a running match.
		l.queue("a", "b", "c", "d")
		l.acceptAll()
		l.Pass(time.Duration(rapid.IntRange(0, 3).Draw(t, "head start"))*time.Second, coretest.Behave)
		oneOf := func(steps []func(*rapid.T)) func(*rapid.T) { return func(t *rapid.T) { coretest.Pick(t, steps)(t) } }
		t.Repeat(map[string]func(*rapid.T){
			"queue":           l.queueAny,
			"queue and match": func(t *rapid.T) { l.queueAny(t); l.matchNow(); l.acceptAll() },
			"all go on":       func(*rapid.T) { l.matchNow(); l.acceptAll(); l.Pass(time.Second, coretest.Behave) },
			"search":          func(t *rapid.T) { l.queueAny(t); l.search() },
			"propose late":    func(t *rapid.T) { l.propose(coretest.Pick(t, l.proposals[max(0, len(l.proposals)-4):])) },
			"a client acts":   oneOf(l.clientSteps()),
			"a game acts":     oneOf(l.gameSteps()),
			"a fault":         oneOf(l.faults()),
			"":                func(*rapid.T) { l.checkTickets(); l.checkMatches() },
		})
		l.reconnect()
		l.Pass(time.Second, coretest.Behave)
		l.checkFreeSeatsAreOffered()
		l.Pass(2*time.Minute, coretest.Behave)
		for waiting := range l.State.Tickets.All() {
			l.Require(waiting.IsAutomatic(), "a wait has no end: %+v", waiting)
		}
	})
}

func (l *lobby) applyAny(t *rapid.T) {
	l.apply(rapid.IntRange(0, teamSize).Draw(t, "least"), coretest.Pick(t, []string{"backfill: true,", "backfill: true, acceptTimeout: 4s,", "backfill: true,", ""}))
}

func (l *lobby) queueAny(t *rapid.T) {
	var party []flexmatch.Player
	latencies := coretest.Pick(t, []map[string]float64{{"eu": 1, "us": 9}, {"eu": 1, "us": 99}, {"eu": 9, "us": 1}})
	for _, id := range rapid.SliceOfNDistinct(anyPlayer, 1, 2, rapid.ID).Draw(t, "party") {
		party = append(party, flexmatch.Player{ID: id, Latencies: latencies})
	}
	_ = l.Do(func(tx state.Tx) error {
		_, err := matchmaking.Queue(tx, access.Caller{Project: "default"}, "m", party, ticket.Origin{})
		return err
	})
}

func (l *lobby) reconnect() {
	l.FailCommit = false
	for _, name := range nodes {
		l.Connect(name)
	}
}

func (l *lobby) clientSteps() []func(*rapid.T) {
	onTicket := func(run func(state.Tx, ticket.Ticket) (ticket.Ticket, error)) func(*rapid.T) {
		return func(t *rapid.T) {
			l.matchNow()
			chosen := coretest.Pick(t, slices.Collect(l.State.Tickets.All()))
			_ = l.Do(func(tx state.Tx) error { _, err := run(tx, chosen); return err })
		}
	}
	answer := func(reject bool) func(*rapid.T) {
		return onTicket(func(tx state.Tx, chosen ticket.Ticket) (ticket.Ticket, error) {
			return matchmaking.Accept(tx, chosen, matchmaking.Answer{Reject: reject})
		})
	}
	return []func(*rapid.T){answer(false), answer(true), onTicket(matchmaking.Cancel)}
}

// gameSteps each share their group with a proposal that was found just before, as they may in the engine.
func (l *lobby) gameSteps() []func(*rapid.T) {
	inSession := func(run func(*rapid.T, state.Tx, session.Session) error) func(*rapid.T) {
		return func(t *rapid.T) {
			s := coretest.Pick(t, slices.Collect(l.State.Sessions.All()))
			l.queueAny(t)
			l.search()
			_ = l.Do(func(tx state.Tx) error {
				err := run(t, tx, s)
				if err == nil && len(l.proposals) > 0 {
					matchmaking.Propose(tx, l.proposals[len(l.proposals)-1])
				}
				return err
			})
		}
	}
	call := func(action exchange.Action, room func(t *rapid.T, seated string) exchange.Room) func(*rapid.T) {
		return inSession(func(t *rapid.T, tx state.Tx, s session.Session) error {
			players := []string{"stranger"}
			for seat := range tx.TakenSeats.All(s.ID) {
				players = slices.Insert(players, 0, seat.Player)
			}
			_, err := matchmaking.Once(tx, s, action, room(t, coretest.Pick(t, players)))
			return err
		})
	}
	return []func(*rapid.T){
		call(exchange.Report, func(t *rapid.T, seated string) exchange.Room {
			report := session.Report{Player: seated, State: coretest.Pick(t, []string{session.Left, session.Connected, session.NoShow})}
			return exchange.Room{Reports: []session.Report{report}}
		}),
		call(exchange.Kick, func(_ *rapid.T, seated string) exchange.Room {
			return exchange.Room{Kick: session.Kick{Player: seated}}
		}),
		call(exchange.SetBackfill, func(t *rapid.T, _ string) exchange.Room {
			return exchange.Room{Refill: coretest.Pick(t, []ticket.Refill{{Open: true}, {}, {Open: true, Seats: new(1)}})}
		}),
		inSession(func(_ *rapid.T, tx state.Tx, s session.Session) error {
			host, _ := tx.Matches.Get(s.Match)
			_, err := matchmaking.StartBackfill(tx, s, "", host.Players(), ticket.Origin{})
			return err
		}),
		inSession(func(t *rapid.T, tx state.Tx, s session.Session) error {
			_, err := hosting.Reserve(tx, s, []session.Guest{{Player: anyPlayer.Draw(t, "player")}}, "")
			return err
		}),
		inSession(func(_ *rapid.T, tx state.Tx, s session.Session) error {
			_, err := hosting.UpdateSession(tx, s, hosting.Update{Closed: new(!s.Closed)})
			return err
		}),
		inSession(func(_ *rapid.T, tx state.Tx, s session.Session) error {
			_, err := hosting.EndSession(tx, s, false)
			return err
		}),
	}
}

func (l *lobby) faults() []func(*rapid.T) {
	return []func(*rapid.T){
		func(*rapid.T) { l.reconnect() },
		func(t *rapid.T) { l.Disconnect(coretest.Pick(t, nodes)) },
		func(t *rapid.T) {
			servers := l.Agents[coretest.Pick(t, nodes)].Servers
			seen := servers[coretest.Pick(t, slices.Sorted(maps.Keys(servers)))]
			seen.Exit, seen.Crashed, seen.Ready = &fleet.Exit{Code: 1}, true, false
		},
		func(*rapid.T) { l.RestartControl(); l.reconnect() },
		func(*rapid.T) { l.FailCommit = true },
		func(*rapid.T) { l.Pass(4*time.Second, nil) },
		l.applyAny,
		func(t *rapid.T) {
			_ = l.Do(func(tx state.Tx) error { return matchmaking.Delete(tx, "default", "m") })
			l.applyAny(t)
		},
	}
}

func (l *lobby) acceptAll() {
	for _, t := range slices.Collect(l.State.Tickets.All()) {
		_ = l.Do(func(tx state.Tx) error {
			current, _ := tx.Tickets.Get(t.ID)
			_, err := matchmaking.Accept(tx, current, matchmaking.Answer{})
			return err
		})
	}
}
