package hosting_test

import (
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/coretest"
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
	w.AddNode("n", "eu", 10)
	w.Require(w.apply("", fleetFields) == nil, "apply")
	w.Pass(2*time.Second, coretest.Behave)
	return w
}

// neverAcknowledge is behave for games that hang on their session.
func neverAcknowledge(seen *exchange.Observed) {
	coretest.Behave(seen)
	seen.Acknowledged = false
}

func TestASeatTimesOutAfterSixtySecondsByDefault(t *testing.T) {
	w := oneNode(t, "")
	seats, _ := w.reserve(w.host().ID, "alice")
	w.Pass(59*time.Second+exchange.HeartbeatInterval, coretest.Behave)
	w.Require(coretest.Find[session.Seat](w.Control, seats[0].ID).State == session.SeatReserved, "it went early")
	w.Pass(exchange.HeartbeatInterval, coretest.Behave)
	w.Require(coretest.Find[session.Seat](w.Control, seats[0].ID).State == session.SeatTimedOut, "it stayed")
}

func TestDeadlinesWaitForAnSDKToConnectAgain(t *testing.T) {
	w := oneNode(t, "seatTimeout: 5s\njoinTimeout: 5s")
	s := w.host()
	seats, _ := w.reserve(s.ID, "alice")
	w.Pass(time.Minute, func(seen *exchange.Observed) { seen.Detached = true })
	w.Pass(4*time.Second, func(seen *exchange.Observed) { seen.Detached = false })
	w.Require(coretest.Find[session.Seat](w.Control, seats[0].ID).State == session.SeatReserved, "the seat expired")
	w.Pass(3*time.Second, coretest.Behave)
	w.Require(strings.Contains(coretest.Find[session.Session](w.Control, s.ID).Reason, "nobody joined"), "the session was not reaped")
}

func TestOnlyARequestersOwnTimeoutRunsOnWhileTheNodeIsSilent(t *testing.T) {
	w := oneNode(t, "warm: 2")
	patient, _ := w.place(backend, hosting.Request{})
	hurried, _ := w.place(backend, hosting.Request{Timeout: time.Minute})
	w.Sync("n")
	w.Disconnect("n")
	w.Pass(9*time.Minute, coretest.Behave)
	w.Connect("n")
	w.Require(coretest.Find[session.Placement](w.Control, patient).State == session.Fulfilled, "%+v", coretest.Find[session.Placement](w.Control, patient))
	w.Require(coretest.Find[session.Placement](w.Control, hurried).State == session.TimedOut, "%+v", coretest.Find[session.Placement](w.Control, hurried))

	w.Pass(2*time.Second, coretest.Behave)
	forsaken, _ := w.place(backend, hosting.Request{})
	w.Disconnect("n")
	w.Pass(11*time.Minute, coretest.Behave)
	w.Require(coretest.Find[session.Placement](w.Control, forsaken).State == session.TimedOut, "a wait has no end")
}

func TestAPlacementLeavesASilentNodeForAnother(t *testing.T) {
	w := oneNode(t, "warm: 1")
	id, _ := w.place(backend, hosting.Request{})
	w.Disconnect("n")
	w.AddNode("other", "us", 10)
	w.Pass(time.Minute, coretest.Behave)
	p := coretest.Find[session.Placement](w.Control, id)
	w.Require(p.State == session.Fulfilled && p.Endpoint.Region == "us", "%+v", p)
}

func TestAPauseOfControlCountsAgainstNoPlacement(t *testing.T) {
	w := oneNode(t, "")
	id, _ := w.place(backend, hosting.Request{Timeout: 5 * time.Second})
	w.Now = w.Now.Add(time.Hour)
	w.Pass(3*time.Second, coretest.Behave)
	w.Require(coretest.Find[session.Placement](w.Control, id).State == session.Fulfilled, "%+v", coretest.Find[session.Placement](w.Control, id))
}

func TestTheOldestPlacementIsServedFirst(t *testing.T) {
	w := oneNode(t, "max: 1")
	running := w.host()
	first, _ := w.place(backend, hosting.Request{Settings: session.Settings{Options: map[string]string{"map": "b"}}})
	second, _ := w.place(backend, hosting.Request{})
	w.Must(func(tx state.Tx) error { _, err := hosting.EndSession(tx, running, false); return err })
	w.Pass(5*time.Second, coretest.Behave)
	w.Require(coretest.Find[session.Placement](w.Control, first).State == session.Fulfilled && coretest.Find[session.Placement](w.Control, second).State == session.Pending, "out of order")
}

func TestAPlayerCannotHarmTheFleet(t *testing.T) {
	w := oneNode(t, "warm: 1\nackTimeout: 1s")
	id, _ := w.place(alice, hosting.Request{})
	w.Must(func(tx state.Tx) error {
		_, err := hosting.Abort(tx, coretest.Find[session.Placement](w.Control, id))
		return err
	})
	_, err := w.place(alice, hosting.Request{})
	w.Require(fault.QuotaExceeded.Is(err), "an aborted server that still runs is not charged: %v", err)

	w.Pass(2*time.Second, coretest.Behave)
	id, _ = w.place(alice, hosting.Request{})
	w.Pass(20*time.Second, neverAcknowledge)
	w.Require(coretest.Find[session.Placement](w.Control, id).State == session.Unplaceable, "%+v", coretest.Find[session.Placement](w.Control, id))
	w.Require(len(coretest.All[fleet.Fleet](w.Control)[0].Crashes) == 0, "a player's placement put the fleet into back-off")

	for code, settings := range map[fault.Code]session.Settings{
		fault.OptionNotAllowed: {Properties: map[string]string{"mode": "unvetted"}},
		fault.Invalid:          {Data: strings.Repeat("x", 4097)},
	} {
		_, err = w.place(alice, hosting.Request{Settings: settings})
		w.Require(code.Is(err), "got %v, want %s", err, code)
	}
}

func TestABrokenNodeDelaysNoOther(t *testing.T) {
	w := oneNode(t, "")
	w.AddNode("small", "eu", 2)
	id, _ := w.place(backend, hosting.Request{})
	w.Pass(2*time.Second, func(seen *exchange.Observed) {
		if coretest.Behave(seen); w.Agents["n"].Servers[seen.ID] != nil {
			seen.Exit, seen.Crashed = &fleet.Exit{Code: 127}, true
		}
	})
	w.Pass(2*time.Second, coretest.Behave)
	p := coretest.Find[session.Placement](w.Control, id)
	w.Require(p.State == session.Fulfilled && p.Failures == 1 && coretest.Find[fleet.Server](w.Control, p.Server).Node == "small", "%+v", p)
}

func TestAFleetWithPlayersOnADrainingNodeIsNotDeleted(t *testing.T) {
	w := oneNode(t, "")
	w.host()
	w.Must(func(tx state.Tx) error { return hosting.Drain(tx, "n", new(time.Hour), "") })
	err := w.Do(func(tx state.Tx) error { return hosting.DeleteFleet(tx, "default", "f", false) })
	w.Require(fault.InUse.Is(err), "got %v", err)
}

func TestAWaitingPlacementFailsWhenItsFleetNoLongerFits(t *testing.T) {
	w := oneNode(t, "max: 0\nseats: 16")
	id, _ := w.place(alice, hosting.Request{})
	w.Require(w.apply("", "max: 0\nseats: 8") == nil, "apply")
	w.Require(strings.Contains(coretest.Find[session.Placement](w.Control, id).Reason, "between 1 and 8"), "%+v", coretest.Find[session.Placement](w.Control, id))
}

func TestAClockThatIsSetBackProlongsNoWait(t *testing.T) {
	w := oneNode(t, "timeLimit: 5m")
	hosted := w.host()
	seats, _ := w.reserve(hosted.ID, "alice", "bob")
	w.Must(func(tx state.Tx) error { _, err := hosting.Accept(tx, seats[1], "", ""); return err })
	waiting, _ := w.place(backend, hosting.Request{Timeout: time.Minute})
	w.Now = w.Now.Add(-time.Hour)
	w.RestartControl()
	w.Connect("n")
	w.Pass(61*time.Second, nil)
	w.Require(coretest.Find[session.Seat](w.Control, seats[0].ID).State == session.SeatTimedOut, "the seat stayed")
	w.Require(coretest.Find[session.Placement](w.Control, waiting).State == session.TimedOut, "the placement stayed")
	w.Require(coretest.Find[session.Session](w.Control, hosted.ID).State == session.Active, "the session ended early")
	w.Pass(4*time.Minute, nil)
	w.Require(coretest.Find[session.Session](w.Control, hosted.ID).State != session.Active, "the session outlasted its limit")
}

func TestAClockThatIsSetBackProlongsNoCrashLoop(t *testing.T) {
	w := oneNode(t, "")
	_, _ = w.place(backend, hosting.Request{})
	w.Pass(time.Second, func(seen *exchange.Observed) { seen.Exit, seen.Crashed = &fleet.Exit{Code: 1}, true })
	w.Require(len(coretest.All[fleet.Fleet](w.Control)[0].Crashes) == 1, "there is no crash loop")
	w.Now = w.Now.Add(-time.Hour)
	w.RestartControl()
	w.Connect("n")
	id, _ := w.place(backend, hosting.Request{})
	w.Pass(5*time.Second, coretest.Behave)
	w.Require(coretest.Find[session.Placement](w.Control, id).State == session.Fulfilled, "no server was started")
}
