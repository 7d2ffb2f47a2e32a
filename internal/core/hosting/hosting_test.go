package hosting_test

import (
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

var alice = access.Caller{Role: access.Player, Project: "default", Player: "alice"}

func oneNode(t *testing.T, fleetFields string) *world {
	w := newWorld(t)
	w.addNode("n", "eu", 10)
	w.require(w.apply("", fleetFields) == nil, "apply")
	w.pass(2*time.Second, behave)
	return w
}

// neverAcknowledge is behave for games that hang on their session.
func neverAcknowledge(seen *exchange.Observed) {
	behave(seen)
	seen.Acknowledged = false
}

func TestASeatTimesOutAfterSixtySecondsByDefault(t *testing.T) {
	w := oneNode(t, "")
	seats, _ := w.reserve(w.host().ID, "alice")
	w.pass(59*time.Second+exchange.HeartbeatInterval, behave)
	w.require(find[session.Seat](w, seats[0].ID).State == session.SeatReserved, "it went early")
	w.pass(exchange.HeartbeatInterval, behave)
	w.require(find[session.Seat](w, seats[0].ID).State == session.SeatTimedOut, "it stayed")
}

func TestDeadlinesWaitForAnSDKToConnectAgain(t *testing.T) {
	w := oneNode(t, "seatTimeout: 5s\njoinTimeout: 5s")
	s := w.host()
	seats, _ := w.reserve(s.ID, "alice")
	w.pass(time.Minute, func(seen *exchange.Observed) { seen.Detached = true })
	w.pass(4*time.Second, func(seen *exchange.Observed) { seen.Detached = false })
	w.require(find[session.Seat](w, seats[0].ID).State == session.SeatReserved, "the seat expired")
	w.pass(3*time.Second, behave)
	w.require(strings.Contains(find[session.Session](w, s.ID).Reason, "nobody joined"), "the session was not reaped")
}

func TestOnlyARequestersOwnTimeoutRunsOnWhileTheNodeIsSilent(t *testing.T) {
	w := oneNode(t, "warm: 2")
	patient, _ := w.place(backend, hosting.Request{})
	hurried, _ := w.place(backend, hosting.Request{Timeout: time.Minute})
	w.sync("n")
	w.disconnect("n")
	w.pass(9*time.Minute, behave)
	w.connect("n")
	w.require(find[session.Placement](w, patient).State == session.Fulfilled, "%+v", find[session.Placement](w, patient))
	w.require(find[session.Placement](w, hurried).State == session.TimedOut, "%+v", find[session.Placement](w, hurried))

	w.pass(2*time.Second, behave)
	forsaken, _ := w.place(backend, hosting.Request{})
	w.disconnect("n")
	w.pass(11*time.Minute, behave)
	w.require(find[session.Placement](w, forsaken).State == session.TimedOut, "a wait has no end")
}

func TestAPlacementLeavesASilentNodeForAnother(t *testing.T) {
	w := oneNode(t, "warm: 1")
	id, _ := w.place(backend, hosting.Request{})
	w.disconnect("n")
	w.addNode("other", "us", 10)
	w.pass(time.Minute, behave)
	p := find[session.Placement](w, id)
	w.require(p.State == session.Fulfilled && p.Endpoint.Region == "us", "%+v", p)
}

func TestAPauseOfControlCountsAgainstNoPlacement(t *testing.T) {
	w := oneNode(t, "")
	id, _ := w.place(backend, hosting.Request{Timeout: 5 * time.Second})
	w.now = w.now.Add(time.Hour)
	w.pass(3*time.Second, behave)
	w.require(find[session.Placement](w, id).State == session.Fulfilled, "%+v", find[session.Placement](w, id))
}

func TestTheOldestPlacementIsServedFirst(t *testing.T) {
	w := oneNode(t, "max: 1")
	running := w.host()
	first, _ := w.place(backend, hosting.Request{Settings: session.Settings{Options: map[string]string{"map": "b"}}})
	second, _ := w.place(backend, hosting.Request{})
	w.must(func(tx state.Tx) error { _, err := hosting.EndSession(tx, running, false); return err })
	w.pass(5*time.Second, behave)
	w.require(find[session.Placement](w, first).State == session.Fulfilled && find[session.Placement](w, second).State == session.Pending, "out of order")
}

func TestAPlayerCannotHarmTheFleet(t *testing.T) {
	w := oneNode(t, "warm: 1\nackTimeout: 1s")
	id, _ := w.place(alice, hosting.Request{})
	w.must(func(tx state.Tx) error { _, err := hosting.Abort(tx, find[session.Placement](w, id)); return err })
	_, err := w.place(alice, hosting.Request{})
	w.require(fault.QuotaExceeded.Is(err), "an aborted server that still runs is not charged: %v", err)

	w.pass(2*time.Second, behave)
	id, _ = w.place(alice, hosting.Request{})
	w.pass(20*time.Second, neverAcknowledge)
	w.require(find[session.Placement](w, id).State == session.Unplaceable, "%+v", find[session.Placement](w, id))
	w.require(len(all[fleet.Fleet](w)[0].Crashes) == 0, "a player's placement put the fleet into back-off")

	for code, settings := range map[fault.Code]session.Settings{
		fault.OptionNotAllowed: {Properties: map[string]string{"mode": "unvetted"}},
		fault.Invalid:          {Data: strings.Repeat("x", 4097)},
	} {
		_, err = w.place(alice, hosting.Request{Settings: settings})
		w.require(code.Is(err), "got %v, want %s", err, code)
	}
}

func TestABrokenNodeDelaysNoOther(t *testing.T) {
	w := oneNode(t, "")
	w.addNode("small", "eu", 2)
	id, _ := w.place(backend, hosting.Request{})
	w.pass(2*time.Second, func(seen *exchange.Observed) {
		if behave(seen); w.agents["n"].servers[seen.ID] != nil {
			seen.Exit, seen.Crashed = &fleet.Exit{Code: 127}, true
		}
	})
	w.pass(2*time.Second, behave)
	p := find[session.Placement](w, id)
	w.require(p.State == session.Fulfilled && p.Failures == 1 && find[fleet.Server](w, p.Server).Node == "small", "%+v", p)
}

func TestAFleetWithPlayersOnADrainingNodeIsNotDeleted(t *testing.T) {
	w := oneNode(t, "")
	w.host()
	w.must(func(tx state.Tx) error { return hosting.Drain(tx, "n", new(time.Hour), "") })
	err := w.do(func(tx state.Tx) error { return hosting.DeleteFleet(tx, "default", "f", false) })
	w.require(fault.InUse.Is(err), "got %v", err)
}

func TestAWaitingPlacementFailsWhenItsFleetNoLongerFits(t *testing.T) {
	w := oneNode(t, "max: 0\nseats: 16")
	id, _ := w.place(alice, hosting.Request{})
	w.require(w.apply("", "max: 0\nseats: 8") == nil, "apply")
	w.require(strings.Contains(find[session.Placement](w, id).Reason, "between 1 and 8"), "%+v", find[session.Placement](w, id))
}
