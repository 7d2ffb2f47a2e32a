package e2e

import (
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/secret"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// tokenUntil makes the laptop's token as control would have at another time.
func (d anywhereDesk) tokenUntil(expiry time.Time) string {
	computes := must(d.Client.ListResources(d.t.Context(), &berthv1.ListResourcesRequest{Kind: "compute"})).Resources
	laptop := computes[slices.IndexFunc(computes, func(c *berthv1.Resource) bool { return c.Name == "laptop" })]
	master, stamp := strings.TrimSpace(string(must(os.ReadFile(d.Path("control", "control", "master.key"))))), strconv.FormatInt(expiry.Unix(), 36)
	return stamp + "-" + strings.TrimPrefix(secret.Derive(master, "seal /gamelift/sdk\n"+laptop.Id+" "+stamp), secret.Prefix)
}

func (d anywhereDesk) accessKey(args ...string) map[string]string {
	return must(envfile.Read(d.Write("keys", d.Must(append([]string{"token", "create", "--access-key", "--role", "backend"}, args...)...))))
}

// turnsAway checks the status, and that control's log has the cause.
func (d anywhereDesk) turnsAway(query url.Values, cause string) {
	d.t.Helper()
	before := d.control.Output()
	_, status := d.dial(query)
	d.equal("the status where "+cause, status, http.StatusForbidden)
	d.contains(strings.TrimPrefix(d.control.Output(), before), "a server was refused", cause)
}

func TestAnywhereTakesOnlyItsComputesCredentials(t *testing.T) {
	d, now := anywhereRig(t), time.Now()
	with := func(query url.Values, name, value string) url.Values { query.Set(name, value); return query }
	_, otherToken := d.register("tower")
	d.Must("project", "create", "other")
	keys, otherKeys := d.accessKey(), d.accessKey("--project", "other")
	d.equal("the token fits AWS's limit", len(d.token) <= 64 && strings.Trim(d.token, "-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == "", true)

	d.open(d.withToken(d.token, "by-token", "run")).getReady()
	d.open(d.signed(keys, "by-key", now)).getReady()
	d.open(d.signed(d.Env, "by-operator", now)).getReady()
	d.open(d.withToken(d.tokenUntil(now.Add(time.Hour)), "by-older-token", "run")).getReady()
	d.awaitReady(4)

	const notIssued = "not one that GetComputeAuthToken gave"
	for _, token := range []string{"", d.token + "x", "z" + d.token, otherToken, d.Env[envfile.Token]} {
		d.turnsAway(d.withToken(token, "by-token", "run"), notIssued)
	}
	d.turnsAway(with(d.withToken(d.token, "new", "run"), "ComputeId", "tower"), notIssued)
	d.turnsAway(with(d.withToken(d.token, "new", "run"), "ComputeId", "attic"), "no such compute")
	d.turnsAway(with(d.withToken(d.token, "new", "run"), "FleetId", "fleet-1"), "no such compute")
	d.turnsAway(d.withToken(d.token, "", "run"), "no process id")
	d.turnsAway(d.withToken(d.token, strings.Repeat("p", 257), "run"), "256")
	d.turnsAway(d.withToken(d.token, "new", strings.Repeat("r", 257)), "256")
	d.turnsAway(with(d.signed(keys, "new", now), "ComputeId", "tower"), "does not match")
	d.turnsAway(with(d.signed(keys, "new", now), "pID", "by-key"), "does not match")
	d.turnsAway(d.signed(map[string]string{envfile.AWSAccessKey: keys[envfile.AWSAccessKey], envfile.AWSSecretKey: "wrong"}, "by-key", now), "does not match")
	d.turnsAway(d.signed(otherKeys, "by-key", now), "the fleet's project")

	// What has expired lets a known process back in, and no more than that.
	expired, old := d.tokenUntil(now.Add(-time.Second)), now.Add(-time.Hour)
	d.turnsAway(d.withToken(expired, "new", "run"), "its token has expired")
	d.turnsAway(d.signed(keys, "new", old), "Signature expired")
	d.control.Stop(syscall.SIGKILL)
	d.control.Start()
	d.awaitReady(0)
	for _, query := range []url.Values{d.withToken(expired, "by-token", "run"), d.signed(keys, "by-key", old)} {
		back := d.open(query)
		d.awaitProcess(query.Get("pID"), "ready")
		d.contains(back.ask("ActivateServerProcess", "", http.StatusUnauthorized).ErrorMessage, "expired")
		back.ask("TerminateServerProcess", "", http.StatusOK)
		d.turnsAway(query, "out of date")
	}

	d.open(d.signed(keys, "by-key", now)).getReady()
	d.Must("token", "revoke", keys[envfile.AWSAccessKey])
	d.turnsAway(d.signed(keys, "by-key", now), "security token")
	d.call("DeregisterCompute", `{"FleetId": %q, "ComputeName": "laptop"}`, d.fleet)
	d.register("laptop")
	d.turnsAway(d.withToken(d.token, "new", "run"), notIssued)

	for _, private := range []string{d.token, otherToken, expired, keys[envfile.AWSSecretKey], d.Env[envfile.Token]} {
		d.equal("a secret is in the log", strings.Contains(d.control.Output(), private), false)
	}
}

// The test game dies of a second session, so each answer of it also shows that none was told twice.
func TestAnywhereLosesNothingWhenControlIsKilled(t *testing.T) {
	d := anywhereRig(t)
	d.addMatchmaker()
	game := d.start("first", "-ack-gate="+d.Path("gate"), "-stubborn")
	kill := func() { t.Helper(); d.killControl(game, func() { game.says("ping", `ok "pong"`) }) }

	kill()
	d.equal("the server that is ready again", d.awaitProcess("first", "ready").Id, game.id)
	alice := d.queue("alice")
	kill()
	bob := d.queue("bob")
	game.awaitOutput(t, "got a session")
	kill()
	d.equal("the ticket before the game has activated", d.ticket(alice).State, "placing")
	d.Write("gate", "")
	matched := d.awaitTicket(alice, "completed")
	seats := []string{matched.Players[0].Seat, d.awaitTicket(bob, "completed").Players[0].Seat}
	kill()
	game.do("join " + seats[0])
	kill()
	d.equal("the seats", []any{d.seat(seats[0]).State, d.seat(seats[1]).State}, []any{"active", "reserved"})
	game.do("start-backfill refill alice bob")
	kill()
	carol := d.awaitTicket(d.queue("carol"), "completed")
	game.awaitLineup("alice", "bob", "carol")
	kill()
	game.do("join " + carol.Players[0].Seat)
	game.do("leave " + seats[0])
	d.call("TerminateGameSession", `{"GameSessionId": %q, "TerminationMode": "TRIGGER_ON_PROCESS_TERMINATE"}`, matched.Session)
	await(t, "the game has heard of its end", func() bool { return game.try("termination") != "ok {}" })
	kill()
	d.equal("the session and its seats", []any{d.session(matched.Session).State, d.seat(seats[0]).State, d.seat(carol.Players[0].Seat).State}, []any{"ending", "completed", "active"})
	game.do("seats")
	game.says("updates", `ok ["MATCHMAKING_DATA_UPDATED refill"]`)
	game.do("end")
	game.awaitCleanExit()
	d.equal("the session, and the number of servers", []any{d.session(matched.Session).State, len(d.servers(nil))}, []any{"ended", 1})
	d.equal("sessions told", strings.Count(string(must(os.ReadFile(game.log))), "got a session"), 1)
}

func TestAnywhereTellsOnlyTheNewestSocket(t *testing.T) {
	d := anywhereRig(t)
	first := d.open(d.withToken(d.token, "p", "run"))
	first.ask("ActivateServerProcess", "", http.StatusOK)
	placement := d.place(&berthv1.CreatePlacementRequest{})
	d.equal("the placement before a heartbeat", d.placement(placement).State, "pending")

	second := d.open(d.withToken(d.token, "p", "refreshed"))
	first.ask("HeartbeatServerProcess", "", http.StatusOK)
	session := second.awaitPush("CreateGameSession").GameSessionID
	third := d.open(d.withToken(d.token, "p", "refreshed"))
	first.ask("ActivateGameSession", "gsess-other", http.StatusConflict)
	first.ask("ActivateGameSession", session, http.StatusOK)
	third.ask("ActivateGameSession", session, http.StatusOK)
	d.equal("the placement's session", d.placement(placement).Session, session)

	first.close()
	must(d.Client.StopServer(t.Context(), &berthv1.StopServerRequest{Id: d.awaitProcess("p", "hosting").Id}))
	third.awaitPush("TerminateProcess")
	second.ask("TerminateServerProcess", "", http.StatusOK)
	d.equal("the session", d.session(session).State, "ended")
}

// A developer's launch settings give each run the same process id.
func TestAnywhereKeepsTheRunsOfOneProcessIDApart(t *testing.T) {
	d := anywhereRig(t)
	crashed := d.start("p")
	crashed.signal(syscall.SIGKILL)
	d.awaitProcess("p", "starting")
	placement := d.place(&berthv1.CreatePlacementRequest{})
	loading := d.open(d.withToken(d.token, "p", "second run"))
	d.equal("the placement while the process loads", d.placement(placement).State, "pending")
	loading.close()
	must(d.Client.StopServer(t.Context(), &berthv1.StopServerRequest{Id: crashed.id}))

	running := d.launch("p")
	session := awaitState(d.rig, d.placement, placement, "fulfilled").Session
	running.says("termination", "ok {}")
	d.contains(d.server(crashed.id).Reason, "another process has registered")

	newest := d.start("p")
	d.equal("the session of the run before", d.session(session).State, "ended")
	d.contains(running.try("close"), "409", "an id of its own")
	running.do("end")
	running.awaitCleanExit()
	d.equal("the newest server", d.server(newest.id).State, "ready")
	d.equal("the next session's port", d.spawn(nil).Ports["game"], newest.port)
}

func TestAnywhereProcessesInTrouble(t *testing.T) {
	d := anywhereRig(t)

	vanished := d.start("vanishes")
	vanished.signal(syscall.SIGKILL)
	d.awaitProcess("vanishes", "starting")
	_, err := d.client("CreateGameSession", `{"FleetId": "`+d.fleet+`", "Location": "custom-desk", "MaximumPlayerSessionCount": 2}`)
	d.equal("a session without a server", err != nil && strings.Contains(err.Error(), "FleetCapacityExceededException"), true)

	sick := d.start("sick")
	session := d.spawn(nil).Session
	sick.do("sick")
	sick.awaitCleanExit()
	d.contains(d.awaitProcess("sick", "failed").Reason, "poor health 3 times")
	d.contains(d.session(session).Reason, "poor health")

	debugged := d.start("debugged")
	debugged.signal(syscall.SIGSTOP)
	await(t, "the game is at its breakpoint", func() bool {
		return fileHas("/proc/"+strconv.Itoa(debugged.command.Process.Pid)+"/status", "(stopped)")
	})
	created := d.call("CreateGameSession", `{"FleetId": %q, "Location": "custom-desk", "MaximumPlayerSessionCount": 2}`, d.fleet).GameSession
	d.equal("the session at the breakpoint", []any{created.Status, created.Port}, []any{"ACTIVATING", debugged.port})
	debugged.signal(syscall.SIGCONT)
	awaitState(d.rig, d.session, created.GameSessionID, "active")
	seat := d.reserve(created.GameSessionID, "alice")
	debugged.do("join " + seat)
	_, err = d.client("TerminateGameSession", `{"GameSessionId": "`+created.GameSessionID+`", "TerminationMode": "FORCE_TERMINATE"}`)
	d.equal("killing it", err != nil && strings.Contains(err.Error(), "cannot kill it"), true)
	d.fails(1, []string{"logs", debugged.id}, "did not start it", "laptop")

	idle := d.start("idle")
	late := d.open(d.withToken(d.token, "late", "run"))
	d.call("DeregisterCompute", `{"FleetId": %q, "ComputeName": "laptop"}`, d.fleet)
	idle.awaitCleanExit()
	debugged.awaitCleanExit()
	d.contains(d.session(created.GameSessionID).Reason, "its compute was deregistered")
	d.equal("the seat", d.seat(seat).State, "completed")
	d.contains(late.ask("ActivateServerProcess", "", http.StatusNotFound).ErrorMessage, "deregistered")
	late.ask("HeartbeatServerProcess", "", http.StatusOK)
	d.awaitOutput(d.control, "it gets no session until it is started again")
}

func TestAnywhereSeatsPolicyAndBackfill(t *testing.T) {
	d := anywhereRig(t)
	d.addMatchmaker()
	game := d.start("first")
	alice, bob := d.queue("alice"), d.queue("bob")
	matched := d.awaitTicket(alice, "completed")
	aliceSeat, bobSeat := matched.Players[0].Seat, d.awaitTicket(bob, "completed").Players[0].Seat
	neighbour := d.start("second")
	neighbourSeat := d.reserve(d.spawn(nil).Session, "zoe")

	game.do("join " + aliceSeat)
	d.contains(game.try("join psess-none"), "404")
	d.contains(game.try("join "+neighbourSeat), "error")
	d.contains(neighbour.try("leave "+aliceSeat), "error")
	game.do("leave " + bobSeat)
	d.contains(game.try("join "+bobSeat), "409")

	game.do("close")
	d.refused(second(d.Client.ReserveSeats(t.Context(), reservation(matched.Session, "dan"))), "session_closed")
	game.do("open")

	game.says("start-backfill first alice", `ok "first"`)
	game.do("stop-backfill first")
	await(t, "the game has heard of the cancelled backfill", func() bool { return game.try("updates") == `ok ["BACKFILL_CANCELLED first"]` })
	game.says("start-backfill second alice", `ok "second"`)
	carol := d.awaitTicket(d.queue("carol"), "completed")
	game.awaitLineup("alice", "carol")
	d.equal("the newcomer's session", carol.Session, matched.Session)

	var seats []struct{ Player, State string }
	game.do("seats", &seats)
	slices.SortFunc(seats, func(a, b struct{ Player, State string }) int { return strings.Compare(a.Player, b.Player) })
	d.equal("the seats, over two pages", seats, "[{alice active} {bob completed} {carol reserved}]")
	d.equal("the neighbour's seat", d.seat(neighbourSeat).State, "reserved")
}
