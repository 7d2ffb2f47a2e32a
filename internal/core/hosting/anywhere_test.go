package hosting_test

import (
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

const (
	anywhereFleet = "kind: Fleet\nname: f\nanywhere: true\nmax: 2\njoinTimeout: 24h\nseatTimeout: 60s\nackTimeout: 60s\nregions: [desk]\n"
	// awayLimit is how long a process may have no connection.
	awayLimit = 210 * time.Second
)

// desk is a world whose fleet has one compute, with one process that is ready.
type desk struct {
	*world
	compute fleet.Compute
	process state.Pair
	id      string
}

func newDesk(t *testing.T) *desk {
	d := &desk{world: newWorld(t)}
	d.mustDeclare(anywhereFleet)
	var err error
	d.compute, err = d.register(fleet.Compute{Name: "laptop", Address: "192.0.2.7"})
	d.Require(err == nil, "%v", err)
	d.process = state.Pair{d.compute.ID, "p"}
	d.connect("run")
	d.enlist("run")
	return d
}

func (d *desk) register(c fleet.Compute) (added fleet.Compute, err error) {
	err = d.Do(func(tx state.Tx) (err error) {
		f, _ := hosting.FindFleet(tx.State, "default", "f")
		added, err = hosting.RegisterCompute(tx, f, c)
		return err
	})
	return added, err
}

func (d *desk) act(do func(state.Tx, fleet.Server)) {
	d.Must(func(tx state.Tx) error { do(tx, d.server()); return nil })
}

func (d *desk) connect(run string) {
	d.act(func(tx state.Tx, _ fleet.Server) {
		hosting.NoteRun(tx, d.process, run)
		hosting.CountConnections(tx, d.process, 1)
	})
}

func (d *desk) disconnect() {
	d.act(func(tx state.Tx, _ fleet.Server) { hosting.CountConnections(tx, d.process, 0) })
}

func (d *desk) enlist(run string) {
	d.Must(func(tx state.Tx) error { return hosting.Enlist(tx, d.process, run, 7777) })
	server, _ := d.State.Processes.First(d.process)
	d.id = server.ID
	d.expect(fleet.Starting, "")
	d.act(hosting.ConfirmHealth)
}

func (d *desk) server() fleet.Server { return coretest.Find[fleet.Server](d.Control, d.id) }

func (d *desk) expect(want fleet.ServerState, reason string) {
	server := d.server()
	d.Require(server.State == want && strings.Contains(server.Reason, reason), "at %s the server is %s (%s), want %s (%s)", d.Now, server.State, server.Reason, want, reason)
}

func (d *desk) claim(news string) (claimed bool) {
	d.act(func(tx state.Tx, server fleet.Server) { claimed = hosting.ClaimNews(tx, server, news) })
	return claimed
}

func (d *desk) offer() (sessionID string) {
	_, err := d.place(backend, hosting.Request{})
	d.Require(err == nil && d.server().Session != "", "no session: %v, %+v", err, d.server())
	return d.server().Session
}

// hostAlice returns the reserved seat of an active session.
func (d *desk) hostAlice() session.Seat {
	id := d.offer()
	d.Must(func(tx state.Tx) error { return hosting.Acknowledge(tx, d.server(), id) })
	seats, err := d.reserve(id, "alice")
	d.Require(err == nil, "%v", err)
	return seats[0]
}

func (d *desk) expectSeat(seat session.Seat, want session.SeatState) {
	got := coretest.Find[session.Seat](d.Control, seat.ID).State
	d.Require(got == want, "the seat is %s, want %s", got, want)
}

func (d *desk) stop() {
	d.act(func(tx state.Tx, server fleet.Server) { hosting.StopServer(tx, server, "enough", false) })
}

func TestRegisteringACompute(t *testing.T) {
	d := newDesk(t)
	again, err := d.register(fleet.Compute{Name: "laptop", Address: "192.0.2.7", Region: "desk"})
	d.Require(err == nil && again == d.compute, "registering again gave %+v, %v", again, err)
	for code, c := range map[fault.Code]fleet.Compute{
		fault.NameTaken:     {Name: "laptop", Address: "192.0.2.8"},
		fault.UnknownRegion: {Name: "tower", Address: "192.0.2.8", Region: "attic"},
		fault.Invalid:       {Name: "tower"},
	} {
		_, err := d.register(c)
		d.Require(code.Is(err), "%+v: got %v, want %v", c, err, code)
	}
}

func TestARefusedApplyLeavesItsComputesInTouch(t *testing.T) {
	d := newDesk(t)
	moved := strings.Replace(anywhereFleet, "[desk]", "[attic]", 1)
	linked := func() (ok bool) {
		d.act(func(tx state.Tx, _ fleet.Server) { _, ok = tx.Links[d.compute.ID] })
		return ok
	}
	_, err := d.declare(moved, "{kind: Fleet, name: wrong, game: none}")
	d.Require(err != nil && linked(), "after %v the compute has no link", err)
	d.mustDeclare(moved)
	d.Require(!linked(), "a compute that is gone has a link")
}

func TestAFleetTakesNoMoreProcessesThanItsMax(t *testing.T) {
	d := newDesk(t)
	enlist := func(id string) error {
		return d.Do(func(tx state.Tx) error { return hosting.Enlist(tx, state.Pair{d.compute.ID, id}, "run", 7778) })
	}
	d.Require(enlist("second") == nil, "the second was refused")
	d.Require(fault.QuotaExceeded.Is(enlist("third")), "the third was taken")
	d.Require(enlist("second") == nil, "the second's successor was refused")
}

func TestAProcessAtABreakpointStays(t *testing.T) {
	d := newDesk(t)
	d.Pass(time.Hour, nil)
	d.mustDeclare(anywhereFleet + "description: changed\nseats: 3")
	d.expect(fleet.Ready, "")
	seat := d.hostAlice()
	d.Pass(time.Hour, nil)
	d.expect(fleet.Hosting, "")
	d.expectSeat(seat, session.SeatTimedOut)
}

func TestAProcessThatVanishesIsGivenUp(t *testing.T) {
	d := newDesk(t)
	seat := d.hostAlice()
	d.disconnect()
	d.Pass(awayLimit-time.Second, nil)
	d.expect(fleet.Hosting, "")
	d.expectSeat(seat, session.SeatReserved)
	d.Pass(2*time.Second, nil)
	d.expect(fleet.Failed, "no connection for 3m30s")
	d.expectSeat(seat, session.SeatCompleted)
	ended := coretest.Find[session.Session](d.Control, seat.Session)
	d.Require(ended.State == session.Ended && strings.Contains(ended.Reason, "crashed"), "the session is %+v", ended)
}

func TestAnOutageCountsAgainstNoProcess(t *testing.T) {
	for name, outage := range map[string]func(*desk){
		"restart": func(d *desk) { d.Now = d.Now.Add(time.Hour); d.RestartControl() },
		"pause":   func(d *desk) { d.Now = d.Now.Add(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			seat := d.hostAlice()
			d.disconnect()
			d.Pass(awayLimit-time.Second, nil)
			outage(d)
			d.Pass(awayLimit-time.Second, nil)
			d.connect("run")
			d.Pass(59*time.Second, nil)
			d.expect(fleet.Hosting, "")
			d.expectSeat(seat, session.SeatReserved)
			d.Pass(2*time.Second, nil)
			d.expectSeat(seat, session.SeatTimedOut)
		})
	}
}

func TestAStopWaitsForItsProcessToComeBack(t *testing.T) {
	d := newDesk(t)
	d.disconnect()
	d.stop()
	d.Pass(2*time.Minute, nil)
	d.connect("run")
	d.Require(d.server().Stop.At.Sub(d.Now) == 30*time.Second, "it is to stop at %s", d.server().Stop.At)
	d.Pass(29*time.Second, nil)
	d.expect(fleet.Stopping, "enough")
	d.Pass(2*time.Second, nil)
	d.expect(fleet.Stopped, "may still be running")
}

func TestAProcessOfADeregisteredComputeEndsEvenIfItIsGone(t *testing.T) {
	d := newDesk(t)
	seat := d.hostAlice()
	d.act(func(tx state.Tx, _ fleet.Server) { hosting.DeregisterCompute(tx, d.compute) })
	d.expect(fleet.Stopping, "deregistered")
	d.RestartControl()
	d.Pass(awayLimit+time.Second, nil)
	d.expect(fleet.Stopped, "deregistered")
	d.expectSeat(seat, session.SeatCompleted)
}

func TestASessionThatIsNotActivatedGoesToAnotherProcess(t *testing.T) {
	d := newDesk(t)
	lost := d.offer()
	d.Pass(61*time.Second, nil)
	d.expect(fleet.Stopping, "did not acknowledge")
	err := d.Do(func(tx state.Tx) error { return hosting.Acknowledge(tx, d.server(), lost) })
	d.Require(fault.SessionNotActive.Is(err), "activating late gave %v", err)
	d.enlist("second run")
	d.expect(fleet.Hosting, "")
	d.Require(d.server().Session != lost, "the lost session was given out again")
}

func TestNewsIsClaimedOnce(t *testing.T) {
	d := newDesk(t)
	id := d.offer()
	d.Require(d.claim(id), "the session was held back")
	d.act(func(tx state.Tx, server fleet.Server) { hosting.ReturnNews(tx, server, id) })
	d.Require(d.claim(id), "a session that could not be sent was held back")
	d.RestartControl()
	d.connect("run")
	d.Require(!d.claim(id), "the session was told again after a restart")
	d.Must(func(tx state.Tx) error { return hosting.Acknowledge(tx, d.server(), id) })
	for i := range 100 {
		d.Require(d.claim(strings.Repeat("u", i+1)), "update %d was held back", i)
	}
	d.Require(!d.claim(id), "the session was told again after many updates")
}

func TestAnotherRunOfAProcessHasToReportItsHealthFirst(t *testing.T) {
	d := newDesk(t)
	d.connect("refreshed")
	d.expect(fleet.Ready, "")
	d.disconnect()
	d.connect("refreshed")
	d.expect(fleet.Ready, "")
	d.disconnect()
	d.connect("second run")
	d.expect(fleet.Starting, "")
	d.Require(!d.claim("stop"), "it was told its predecessor's news")
	d.act(hosting.ConfirmHealth)
	d.expect(fleet.Ready, "")
	d.Require(d.claim("stop"), "its news was held back")
}
