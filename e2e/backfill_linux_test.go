package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// hostMatch forms a match of the players, and returns a connection to its game and their tickets.
func (r rig) hostMatch(players ...string) (game player, tickets []*berthv1.Ticket) {
	r.t.Helper()
	var ids []string
	for _, player := range players {
		ids = append(ids, r.queue(player))
	}
	for _, id := range ids {
		tickets = append(tickets, r.awaitTicket(id, "completed"))
	}
	return r.enter(tickets[0]), tickets
}

func TestAServerControlsItsBackfillAndReportsItsPlayers(t *testing.T) {
	forEachOf(t, []string{"berth", "typescript"}, func(r rig, sdk string) {
		r.Up()
		r.applyOn(arena{sdk: sdk, fleet: "seatTimeout: 1h"})
		r.matchmaker(teamsOf(1, 3, ""), "fleet: arena\nbackfill: true")
		game, first := r.hostMatch("alice", "bob")
		session := first[0].Session
		joins := func(player string) *berthv1.Ticket {
			t := r.awaitTicket(r.queue(player), "completed")
			r.equal(player+"'s session", t.Session, session)
			return t
		}
		game.do("join " + first[0].Players[0].Seat)

		game.says("backfill 1", `ok {"Open":true,"Seats":1}`)
		joins("carol")
		dave := r.queue("dave")
		r.stillWaits(dave)
		// A no-show gives the counted seat back, and a leaver does not.
		game.says("report carol=no_show nobody=left bob=connected carol=left", `ok ["removed","not_a_member","recorded","not_a_member"]`)
		r.equal("dave's session", r.awaitTicket(dave, "completed").Session, session)
		game.says("report dave=connected dave=left", `ok ["recorded","removed"]`)
		dave = r.queue("dave")
		r.stillWaits(dave)
		game.says("backfill open", `ok {"Open":true,"Seats":null}`)
		daveSeat := r.awaitTicket(dave, "completed").Players[0].Seat
		game.awaitLineup("alice", "bob", "dave")

		var roster []struct{ Player, Team, State string }
		game.do("roster", &roster)
		r.equal("the roster", len(roster), 3)
		r.equal("its last entry", []string{roster[2].Player, roster[2].State, roster[2].Team}, []string{"dave", "reserved", r.ticket(dave).Players[0].Team})

		game.do("join " + daveSeat)
		game.says("kick dave too loud", `ok "removed"`)
		game.says("kick dave again", `ok "not_a_member"`)
		r.equal("why dave's seat ended", r.seat(daveSeat).Reason, "kicked: too loud")
		r.contains(game.try("join "+daveSeat), "error", "too loud")
		dave = r.queue("dave")
		r.stillWaits(dave)
		r.Must("cancel", dave)
		r.Must("kick", session, "alice", "--reason", "banned")
		await(r.t, "the game hears of both kicks", func() bool {
			var kicks []struct{ Player, Reason string }
			game.do("kicks", &kicks)
			return slices.Equal(kicks, []struct{ Player, Reason string }{{"dave", "too loud"}, {"alice", "banned"}})
		})

		r.contains(game.try("report"), "invalid_argument", "1 to 32")
		r.contains(game.try("report "+strings.Repeat("bob=left ", 33)), "invalid_argument", "1 to 32")
		r.contains(game.try("report bob=left bob=gone"), "invalid_argument", "gone")
		r.contains(game.try("backfill 201"), "invalid_argument")
		game.awaitLineup("bob")
		game.says("end", `ok "ok"`)
		game.says("end", `ok "already_ended"`)
		await(r.t, "no ticket is left", func() bool { return len(r.tickets(&berthv1.Filter{LiveOnly: true})) == 0 })

		r.contains(r.connect(r.spawn(nil)).try("backfill close"), "backfill_not_enabled", "not made by a matchmaker")
		r.matchmaker(teamsOf(1, 3, ""), "fleet: arena")
		game, _ = r.hostMatch("frank", "grace")
		r.contains(game.try("backfill open"), "backfill_not_enabled", "backfill: true")
	})
}

func TestAMatchIsFilledWhileItsServerBoots(t *testing.T) {
	forEachSDK(t, func(r rig, sdk string) {
		r.Up()
		r.apply(arena{sdk: sdk, flags: "-boot-gate=$DIR/boot -ack-gate=$DIR/ack", fleet: "ackTimeout: 1h"})
		r.matchmaker(teamsOf(0, 2, ""), "fleet: arena\nbackfill: true")
		tickets := []*berthv1.Ticket{r.awaitTicket(r.queue("alice"), "placing"), r.awaitTicket(r.queue("bob"), "placing")}
		r.contains(r.Must("explain", tickets[1].Id), "waiting for a server to get ready", "times out in")
		r.fails(1, []string{"cancel", tickets[1].Id}, "already placing")
		r.fails(1, []string{"queue", "duel", "bob", "--attribute", "skill=1"}, "being placed")
		r.Write("boot", "")
		r.awaitLog(r.servers(nil)[0].Id, "got a session")
		tickets = append(tickets, r.awaitTicket(r.queue("carol"), "placing"))
		r.Write("ack", "")
		for _, t := range tickets {
			r.equal("the match", r.awaitTicket(t.Id, "completed").Match, tickets[0].Match)
		}
		r.enter(r.ticket(tickets[0].Id)).awaitLineup("alice", "bob", "carol")
		r.equal("servers", len(r.servers(nil)), 1)
	})
}

func TestAFreeSeatWaitsForNoExpansionAndForNoSilentNode(t *testing.T) {
	r := newRig(t)
	r.Control()
	agent := r.Agent("paris", "eu")
	r.apply(arena{sdk: "berth", fleet: "seatTimeout: 1h"})
	r.matchmaker(teamsOf(2, 2, `"expansions": [{"target": "teams[red, blue].minPlayers", "steps": [{"waitTimeSeconds": 600, "value": 1}]}]`), "fleet: arena\nbackfill: true")
	game, first := r.hostMatch("alice", "bob", "carol", "dave")
	game.do("report alice=left bob=left carol=left")
	r.equal("the leaver's new session", r.awaitTicket(r.queue("alice"), "completed").Session, first[0].Session)
	r.stillWaits(r.queueAt(3000, "champion"))
	r.stillWaits(r.queue("dave"))

	agent.Stop(syscall.SIGKILL)
	await(t, "backfill is paused", func() bool {
		return slices.ContainsFunc(r.tickets(nil), func(t *berthv1.Ticket) bool { return strings.Contains(t.Reason, "its node is silent") })
	})
	erin := r.queue("erin")
	r.stillWaits(erin)
	agent.Start()
	r.equal("erin's session", r.awaitTicket(erin, "completed").Session, first[0].Session)
}

func TestAGameLiftServerAsksForBackfillAndHearsEveryOutcome(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{sdk: "gamelift", fleet: "seatTimeout: 1h"})
	r.matchmaker(teamsOf(1, 2, ""), "fleet: arena\ntimeout: 1h")
	game, first := r.hostMatch("alice", "bob")
	var heard []string
	hears := func(update string) {
		t.Helper()
		heard = append(heard, update)
		await(t, "the game hears "+update, func() bool {
			var updates []string
			game.do("updates", &updates)
			return slices.Equal(updates, heard)
		})
	}
	carol := r.queue("carol")
	r.stillWaits(carol)
	game.says("start-backfill one alice bob", `ok "one"`)
	hears("MATCHMAKING_DATA_UPDATED one")
	game.awaitLineup("alice", "bob", "carol")
	game.do("join " + r.awaitTicket(carol, "completed").Players[0].Seat)
	r.equal("the ticket by the game's name", []string{r.ticket("one").State, r.ticket("one").Backfill}, []string{"completed", "manual"})

	game.do("leave " + first[1].Players[0].Seat)
	var unnamed string
	game.do("start-backfill - alice carol", &unnamed)
	game.do("start-backfill two alice carol")
	r.equal("the replaced ticket", r.ticket(unnamed).State, "cancelled")
	r.stillWaits(r.queueAt(3000, "champion"))
	game.do("stop-backfill two")
	hears("BACKFILL_CANCELLED two")
	game.do("stop-backfill two")
	r.contains(game.try("stop-backfill unheard-of"), "404")

	game.do("start-backfill three alice carol")
	game.do("close")
	hears("BACKFILL_FAILED three")
	game.do("open")

	r.matchmaker(teamsOf(1, 2, ""), "fleet: arena\ntimeout: 1s")
	game.do("start-backfill four alice carol")
	hears("BACKFILL_TIMED_OUT four")

	r.contains(r.connect(r.spawn(nil)).try("start-backfill five"), "409", "not made by a matchmaker")
}
