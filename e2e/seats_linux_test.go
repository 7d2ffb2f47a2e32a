package e2e

import (
	"encoding/json"
	"fmt"
	"sync"
	"testing"

	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

func TestRacingReservationsGiveExactlyTheSeatsThatThereAre(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{fleet: "seats: 8"})
	p := r.spawn(nil)
	outcomes := make([]string, 200)
	var racers sync.WaitGroup
	start := make(chan struct{})
	for i := range outcomes {
		racers.Go(func() {
			<-start
			if _, err := r.Client.ReserveSeats(t.Context(), reservation(p.Session, fmt.Sprint("player ", i))); err != nil {
				outcomes[i] = "refused " + client.Reason(err)
			}
		})
	}
	close(start)
	racers.Wait()
	counts := map[string]int{}
	for _, outcome := range outcomes {
		counts[outcome]++
	}
	r.equal("outcomes", counts, map[string]int{"": 8, "refused session_full": 192})
	r.equal("stored seats", len(must(r.Client.ListSeats(t.Context(), &berthv1.ListSeatsRequest{Session: p.Session})).Seats), 8)
}

func TestAPartyIsSeatedWholeOrNotAtAll(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{fleet: "seats: 3"})
	p := r.spawn(nil)
	var seats []struct{ ID, State, Player string }
	r.equal("JSON", json.Unmarshal([]byte(r.Must("reserve", p.Session, "alice", "bob", "--key", "party", "-o", "json")), &seats), nil)
	r.equal("seats", []string{seats[0].Player, seats[0].State, seats[1].Player}, []string{"alice", "reserved", "bob"})
	r.fails(1, []string{"reserve", p.Session, "carol", "dave"}, "is too full for 2 more: 1 of its 3 seats are free")
	r.fails(1, []string{"reserve", p.Session, "carol", "carol"}, "twice")
	r.equal("taken", r.session(p.Session).TakenSeats, 2)

	r.contains(r.Must("accept", seats[0].ID), "active")
	r.Must("delete", "seat", seats[1].ID)
	r.contains(r.Must("reserve", p.Session, "alice", "bob", "--key", "party"), seats[0].ID, seats[1].ID, "completed")
	r.fails(1, []string{"reserve", p.Session, "erin", "--key", "party"}, "already used")
	r.equal("taken", r.session(p.Session).TakenSeats, 1)
}

func TestSeatsAreListedBySessionAndPlayerInPages(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{})
	one, other := r.spawn(nil), r.spawn(nil)
	must(r.Client.ReserveSeats(t.Context(), reservation(one.Session, "a", "b", "c", "d", "e")))
	elsewhere := r.reserve(other.Session, "c")

	var pages [][]string
	for request := (&berthv1.ListSeatsRequest{Session: one.Session, Page: &berthv1.Page{Size: 2}}); len(pages) == 0 || request.Page.Token != ""; {
		response := must(r.Client.ListSeats(t.Context(), request))
		var players []string
		for _, seat := range response.Seats {
			players = append(players, seat.Player)
		}
		pages, request.Page.Token = append(pages, players), response.NextPageToken
	}
	r.equal("pages", pages, [][]string{{"a", "b"}, {"c", "d"}, {"e"}})
	count := func(args ...string) int {
		var listed []any
		r.equal("JSON", json.Unmarshal([]byte(r.Must(append([]string{"get", "seats", "-o", "json"}, args...)...)), &listed), nil)
		return len(listed)
	}
	r.equal("counts", []int{count(), count("--player", "c"), count(other.Session), count(elsewhere), count("--limit", "4"), count("--state", "active")}, []int{6, 2, 1, 1, 4, 0})
	r.fails(1, []string{"get", "seats", "--state", "reserve"}, `did you mean "reserved"?`)
}

func TestASessionIsUpdatedAndEnded(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{sdk: "berth", flags: "-stubborn"})
	p := r.spawn(&berthv1.CreatePlacementRequest{Properties: map[string]string{"mode": "ctf"}})
	r.Must("reserve", p.Session, "alice", "bob")
	r.fails(1, []string{"update", p.Session, "--seats", "1"}, "while 2 are taken")
	r.Must("update", p.Session, "--name", "final", "--seats", "3", "--property", "phase=2", "--join-policy", "deny_all")
	r.fails(1, []string{"reserve", p.Session, "carol"}, "closed")
	game := r.connect(p)
	await(t, "the game knows", func() bool {
		var told struct {
			Name       string
			Seats      int
			Closed     bool
			Properties map[string]string
		}
		game.do("session", &told)
		return fmt.Sprint(told) == "{final 3 true map[mode:ctf phase:2]}"
	})

	r.fails(1, []string{"delete", "fleet", "arena"}, "running sessions")
	r.fails(1, []string{"delete", "game", "arena"}, "used by fleet arena")
	r.contains(r.Must("end", p.Session), "ending")
	r.equal("cause", game.awaitTermination().Cause, "requested")
	r.Must("end", p.Session, "--force")
	r.contains(awaitState(r, r.session, p.Session, "ended").Reason, "on request")
	r.fails(1, []string{"reserve", p.Session, "carol"}, "is ended")
	r.Must("delete", "fleet", "arena")
	r.Must("delete", "game", "arena")
	r.assertNoLeaks()
}
