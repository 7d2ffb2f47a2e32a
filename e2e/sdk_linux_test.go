package e2e

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

type seatView struct{ Player, Data, State string }

func TestAServerGoesFromReadyThroughSeatsToTheEnd(t *testing.T) {
	forEachSDK(t, func(r rig, sdk string) {
		ctx := r.t.Context()
		r.Control()
		r.Agent("paris", "eu", "--dns-name", "paris.games.test")
		r.apply(arena{sdk: sdk, fleet: "warm: 1\nseats: 3"})
		warm := r.awaitReady(1)[0]

		p := r.spawn(&berthv1.CreatePlacementRequest{Name: "final", Data: "round 2", Properties: map[string]string{"mode": "ctf"}})
		r.equal("server", p.Server, warm.Id)
		r.equal("DNS name", p.DnsName, "paris.games.test")
		game := r.connect(p)
		var told struct {
			ID, Name, Data string
			Seats          int
			Properties     map[string]string
		}
		game.do("session", &told)
		r.equal("the game's session", told, "{"+p.Session+" final round 2 3 map[mode:ctf]}")

		party := reservation(p.Session, "alice", "bob", "carol")
		party.Players[0].Data = "red"
		seats := must(r.Client.ReserveSeats(ctx, party)).Seats
		game.do("join " + seats[0].Id)
		game.do("join " + seats[0].Id)
		game.do("join " + seats[1].Id)
		game.do("leave " + seats[1].Id)
		game.do("leave " + seats[1].Id)
		var listed []seatView
		game.do("seats", &listed)
		r.equal("the game's seats", listed, []seatView{{"alice", "red", "active"}, {"bob", "", "completed"}, {"carol", "", "reserved"}})

		game.do("close")
		r.refused(second(r.Client.ReserveSeats(ctx, reservation(p.Session, "dave"))), "session_closed")
		game.do("join " + seats[2].Id)
		game.do("open")
		r.reserve(p.Session, "dave")

		var certificate struct{ Name, PEM string }
		game.do("certificate", &certificate)
		block, _ := pem.Decode([]byte(certificate.PEM))
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(must(os.ReadFile(r.Path("control", "games-ca.pem"))))
		must(must(x509.ParseCertificate(block.Bytes)).Verify(x509.VerifyOptions{Roots: roots, DNSName: "paris.games.test"}))
		r.equal("the certificate's name", certificate.Name, "paris.games.test")

		game.do("end")
		awaitState(r, r.session, p.Session, "ended")
		r.equal("alice's seat", r.seat(seats[0].Id).State, "completed")
		if sdk == "gamelift" {
			r.contains(awaitState(r, r.server, p.Server, "stopped").Reason, "exit status 0")
		} else {
			awaitState(r, r.server, p.Server, "ready")
			again := r.spawn(nil)
			r.equal("the server of the next session", again.Server, p.Server)
			r.equal("finalization data", again.FinalizationData["password"], "for "+p.Server)
			game.do("join " + r.reserve(again.Session, "erin"))
		}
		r.assertNoLeaks()
	})
}

func TestEachWrongSeatHasItsOwnError(t *testing.T) {
	forEachSDK(t, func(r rig, sdk string) {
		r.Up()
		r.apply(arena{sdk: sdk, fleet: "seatTimeout: 1s\nseats: 1"})
		brief := r.spawn(nil)
		r.apply(arena{sdk: sdk})
		other := r.spawn(nil)

		expired := r.reserve(brief.Session, "late")
		awaitState(r, r.seat, expired, "timed_out")
		r.reserve(brief.Session, "the seat is free again")
		foreign, completed := r.reserve(other.Session, "stranger"), r.reserve(other.Session, "leaver")
		r.Must("delete", "seat", completed)

		want := map[string][]string{
			"berth":    {"seat_expired", "seat_foreign", "not_found", "seat_completed"},
			"gamelift": {"409: seat " + expired + " has expired", "403: seat " + foreign + " belongs to another", "404", "409: seat " + completed + " is completed"},
		}[sdk]
		game := r.connect(brief)
		r.contains(game.try("join "+expired), want[0])
		r.contains(game.try("join "+foreign), want[1])
		r.contains(game.try("leave "+foreign), want[1])
		r.contains(game.try("join psess-unknown"), want[2])
		r.contains(game.try("join \xff\xfe"), want[2])
		r.contains(r.connect(other).try("join "+completed), want[3])
		r.equal("the foreign seat", r.seat(foreign).State, "reserved")
	})
}

type termination struct {
	Cause, Message string
	Time           time.Time
}

func (p player) awaitTermination() (told termination) {
	p.r.t.Helper()
	await(p.r.t, "the game is told of its end", func() bool {
		p.do("termination", &told)
		return !told.Time.IsZero()
	})
	return told
}

func TestADrainTellsServersWhyAndWhen(t *testing.T) {
	forEachSDK(t, func(r rig, sdk string) {
		r.Control()
		r.Agent("spot", "eu")
		r.apply(arena{sdk: sdk, flags: "-stubborn", game: "stop: {timeout: 1s}", fleet: "warm: 1"})
		p := r.spawn(nil)
		game, seat := r.connect(p), r.reserve(p.Session, "alice")
		idle := r.awaitReady(1)[0]
		r.Agent("steady", "eu")

		r.Must("drain", "spot")
		awaitState(r, r.server, idle.Id, "stopped")
		r.equal("the warm server's new node", r.awaitReady(1)[0].Node, "steady")
		r.equal("the session without a deadline", r.session(p.Session).State, "active")

		earliest := time.Now().Add(time.Hour - time.Second)
		r.Must("drain", "spot", "--deadline", "1h", "--reason", "spot interruption")
		told := game.awaitTermination()
		if told.Time.Before(earliest) || time.Until(told.Time) > time.Hour {
			r.t.Fatalf("the game was told to stop at %s", told.Time)
		}
		if sdk == "berth" {
			r.equal("why", told.Cause+": "+told.Message, "drain: its node is being drained: spot interruption")
		}
		r.refused(second(r.Client.ReserveSeats(r.t.Context(), reservation(p.Session, "bob"))), "session_not_active")
		game.do("join " + seat)

		r.contains(r.Must("drain", "spot", "--deadline", "500ms", "--wait"), "drained")
		r.contains(r.server(p.Server).Reason, "killed by SIGKILL")
		r.equal("seat", r.seat(seat).State, "completed")
		r.contains(r.Must("drain", "spot", "--cancel"), "ready")
		r.assertNoLeaks()
	})
}

func TestPoorHealthStopsAServer(t *testing.T) {
	forEachSDK(t, func(r rig, sdk string) {
		r.Up()
		r.apply(arena{sdk: sdk, flags: "-stubborn", game: "health: {timeout: 12s}\nstop: {timeout: 5s}"})
		sick, silent := r.spawn(nil), r.spawn(nil)
		game := r.connect(sick)
		r.Must("drain", r.server(sick.Server).Node, "--deadline", "1h")
		r.connect(silent).do("mute")
		game.do("sick")
		var told termination
		await(r.t, "poor health has overtaken the drain", func() bool {
			told = game.awaitTermination()
			return time.Until(told.Time) < time.Minute
		})
		if sdk == "berth" {
			r.equal("cause", told.Cause, "unhealthy")
		}
		r.contains(awaitState(r, r.server, sick.Server, "failed").Reason, "poor health 3 times")
		r.contains(awaitState(r, r.server, silent.Server, "failed").Reason, "no sign of health for 12s")
		r.assertNoLeaks()
	})
}

func TestScaleDownTakesOnlyIdleServers(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{sdk: "berth", fleet: "warm: 3"})
	game := r.connect(r.spawn(nil))
	idle := r.awaitReady(3)
	r.apply(arena{sdk: "berth", fleet: "warm: 0\nmax: 0"})
	for _, server := range idle {
		stopped := awaitState(r, r.server, server.Id, "stopped")
		r.equal("cause and exit status", []any{stopped.Termination.Cause, stopped.Exit.Code}, []any{"scale_down", 0})
	}
	var told termination
	game.do("termination", &told)
	r.equal("the occupied server was told to stop", !told.Time.IsZero(), false)
	r.assertNoLeaks()
}

func TestAGameLiftServerThatExitsWithoutSayingSoHasCrashed(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{sdk: "gamelift"})
	p := r.spawn(nil)
	r.connect(p).send("exit 0")
	awaitState(r, r.server, p.Server, "failed")
	r.contains(r.session(p.Session).Reason, "crashed")
}

// The test itself speaks for the process here, to choose the order of the frames.
func TestAGameLiftProcessIsOfferedFromItsFirstHeartbeatOnItsNewestSocket(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.Apply("{kind: Game, name: arena, command: [sleep, '600'], ready: {sdk: gamelift}}\n---\n{kind: Fleet, name: arena, game: arena, max: 1}")
	id := r.place(&berthv1.CreatePlacementRequest{})
	server := r.placement(id).Server
	await(t, "the process runs", func() bool { return r.server(server).Pid != 0 })
	env := map[string]string{}
	for entry := range strings.SplitSeq(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/environ", r.server(server).Pid)))), "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	for name, pattern := range map[string]string{"AUTH_TOKEN": `^[A-Za-z0-9-]{1,64}$`, "HOST_ID": `^[A-Za-z0-9-]+$`, "FLEET_ID": `^fleet-[a-z0-9-]+$`, "WEBSOCKET_URL": `^wss://[^?]+$`} {
		r.equal(name+" suits the SDKs", regexp.MustCompile(pattern).MatchString(env["GAMELIFT_SDK_"+name]), true)
	}
	transport := &http.Transport{TLSClientConfig: must(dialing.Trusting(env["SSL_CERT_FILE"]))}
	dial := func() *websocket.Conn {
		socket, _, err := websocket.Dial(t.Context(), env["GAMELIFT_SDK_WEBSOCKET_URL"]+"?Authorization="+env["GAMELIFT_SDK_AUTH_TOKEN"],
			&websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}})
		r.equal("dial", err, nil)
		t.Cleanup(func() { socket.CloseNow() })
		return socket
	}
	next := func(socket *websocket.Conn) (frame map[string]any) {
		ctx, cancel := context.WithTimeout(t.Context(), testrig.Patience)
		defer cancel()
		r.equal("read", wsjson.Read(ctx, socket, &frame), nil)
		return frame
	}
	call := func(socket *websocket.Conn, action string, fields map[string]any) {
		t.Helper()
		fields["Action"], fields["RequestId"] = action, "always the same"
		r.equal("write", wsjson.Write(t.Context(), socket, fields), nil)
		reply := next(socket)
		r.equal("the next frame", []any{reply["Action"], reply["StatusCode"]}, []any{action, 200})
	}

	older := dial()
	call(older, "ActivateServerProcess", map[string]any{"Port": 7777})
	await(t, "control has heard of it", func() bool { return r.server(server).Ports["game"] == 7777 })
	r.equal("before the first heartbeat", r.placement(id).State, "starting")
	newer := dial()
	call(newer, "GetComputeCertificate", map[string]any{})
	call(older, "HeartbeatServerProcess", map[string]any{"HealthStatus": true})
	push := next(newer)
	r.equal("the push", []any{push["Action"], push["Port"], push["RequestId"]}, []any{"CreateGameSession", 7777, nil})

	newer.CloseNow()
	call(older, "ActivateGameSession", map[string]any{"GameSessionId": push["GameSessionId"]})
	r.equal("session", awaitState(r, r.placement, id, "fulfilled").Session, push["GameSessionId"])
	call(older, "HeartbeatServerProcess", map[string]any{"HealthStatus": true})
}
