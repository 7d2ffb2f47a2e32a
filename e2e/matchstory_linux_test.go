package e2e

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// story is a match from the queue to its end. Control is killed while each step is under way.
type story struct {
	rig
	control *testrig.Role
	game    player
	random  *rand.Rand
}

// crash strikes within the few milliseconds that a step takes, or just after.
func (s story) crash() {
	time.Sleep(time.Duration(s.random.IntN(8000)) * time.Microsecond)
	s.control.Stop(syscall.SIGKILL)
	s.control.Start()
	s.awaitNode("ready")
}

// waiter is a client that follows its ticket through every crash.
type waiter struct {
	offered, done chan *berthv1.Ticket
}

func (s story) wait(player string) waiter {
	w := waiter{offered: make(chan *berthv1.Ticket, 10), done: make(chan *berthv1.Ticket, 1)}
	created := make(chan struct{}, 100)
	go func() {
		t, _ := s.Client.Queue(s.t.Context(), party(1500, player), func(t *berthv1.Ticket) {
			if created <- struct{}{}; t.State == "requires_acceptance" {
				w.offered <- t
			}
		})
		w.done <- t
	}()
	receive(s.t, created)
	return w
}

func receive[T any](t *testing.T, from chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(testrig.Patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func (s story) accept(waiters ...waiter) (tickets []*berthv1.Ticket) {
	s.t.Helper()
	answers := make(chan error, len(waiters))
	for _, w := range waiters {
		offer := receive(s.t, w.offered)
		go func() { answers <- s.Client.Accept(s.t.Context(), offer) }()
	}
	s.crash()
	for _, w := range waiters {
		s.equal("the answer", receive(s.t, answers), nil)
		tickets = append(tickets, receive(s.t, w.done))
		s.equal("the ticket", tickets[len(tickets)-1].GetState(), "completed")
	}
	return tickets
}

func (s story) tell(line string) {
	s.t.Helper()
	s.game.send(line)
	s.crash()
	s.contains(s.game.answer(), "ok ")
}

func TestAMatchGoesFromTheQueueToItsEndWhileControlIsKilledAtEveryStep(t *testing.T) {
	forEachOf(t, []string{"berth", "typescript", "gamelift"}, func(r rig, sdk string) {
		s := story{rig: r, control: r.Control(), random: rand.New(rand.NewPCG(4, uint64(len(sdk))))}
		r.Agent("paris", "eu")
		r.applyOn(arena{sdk: sdk, fleet: "warm: 1\nseatTimeout: 8s"})
		r.matchmaker(teamsOf(1, 1, ""), "fleet: arena\nbackfill: true\nacceptTimeout: 5m\ntimeout: 1h")

		waitingAlice, waitingBob := s.wait("alice"), s.wait("bob")
		s.crash()
		first := s.accept(waitingAlice, waitingBob)
		alice, bob := first[0], first[1]
		r.equal("one session, two teams", []bool{alice.Session == bob.Session, alice.Players[0].Team != bob.Players[0].Team}, []bool{true, true})
		s.game = r.enter(alice)
		s.game.do("join " + alice.Players[0].Seat)
		s.tell("join " + bob.Players[0].Seat)
		s.game.awaitLineup("alice", "bob")

		leave := func(t *berthv1.Ticket) {
			if sdk == "gamelift" {
				s.tell("leave " + t.Players[0].Seat)
			} else {
				s.tell("report " + t.Players[0].Id + "=left")
			}
			awaitState(r, r.seat, t.Players[0].Seat, "completed")
		}
		refill := func(w waiter) *berthv1.Ticket {
			t := s.accept(w)[0]
			r.equal("the newcomer's place", []string{t.Session, t.Match, t.Players[0].Team}, []string{alice.Session, alice.Match, bob.Players[0].Team})
			s.game.awaitLineup("alice", t.Players[0].Id)
			return t
		}
		waitingCarol := s.wait("carol")
		leave(bob)
		carol := refill(waitingCarol)

		// Carol never comes.
		waitingDave := s.wait("dave")
		s.crash()
		awaitState(r, r.seat, carol.Players[0].Seat, "timed_out")
		dave := refill(waitingDave)
		s.tell("join " + dave.Players[0].Seat)
		r.contains(s.game.try("join "+carol.Players[0].Seat), "error", "expired")

		s.tell(map[bool]string{true: "stop-backfill", false: "backfill close"}[sdk == "gamelift"])
		leave(dave)
		erin := r.queue("erin")
		r.stillWaits(erin)

		s.tell("end")
		awaitState(r, r.session, alice.Session, "ended")
		r.stillWaits(erin)

		var seats, tickets []string
		for _, seat := range must(r.Client.ListSeats(t.Context(), &berthv1.ListSeatsRequest{})).Seats {
			seats = append(seats, seat.Player+" "+seat.State)
		}
		for _, ticket := range r.tickets(nil) {
			if ticket.Backfill == "" {
				tickets = append(tickets, ticket.Players[0].Id+" "+ticket.State)
			}
		}
		slices.Sort(seats)
		r.equal("every seat", seats, []string{"alice completed", "bob completed", "carol timed_out", "dave completed"})
		r.equal("every ticket", tickets, []string{"alice completed", "bob completed", "carol completed", "dave completed", "erin searching"})
		r.equal("live tickets", len(r.tickets(&berthv1.Filter{LiveOnly: true})), 1)
		r.equal("sessions", len(must(r.Client.ListSessions(t.Context(), &berthv1.ListSessionsRequest{})).Sessions), 1)
	})
}
