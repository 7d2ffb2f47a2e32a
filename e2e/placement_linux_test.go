package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func TestPlacementsChooseTheirRegion(t *testing.T) {
	r := newRig(t)
	r.Control()
	r.Agent("paris", "EU", "--max-servers", "2")
	r.Agent("ohio", "us")
	r.apply(arena{})
	regionOf := func(args ...string) string {
		var p struct{ Region string }
		r.equal("JSON", json.Unmarshal([]byte(r.Must(append([]string{"spawn", "arena", "-o", "json"}, args...)...)), &p), nil)
		return p.Region
	}
	near := []string{"--latency", "a:eu=20", "--latency", "a:us=90", "--latency", "b:eu=100", "--latency", "b:us=60"}
	r.equal("by name", regionOf("--region", "Eu"), "eu")
	r.equal("within a limit", regionOf(append(near, "--max-latency", "95")...), "us")
	r.equal("by mean latency", regionOf(near...), "eu")
	r.equal("when the best is full", regionOf(near...), "us")
	r.equal("in any", regionOf(), "us")

	r.fails(1, []string{"spawn", "arena", "--region", "uss"}, `no region "uss"`, `did you mean "us"?`)
	r.refused(second(r.Client.CreatePlacement(t.Context(), &berthv1.CreatePlacementRequest{Fleet: "arena", Region: "mars"})), "unknown_region")
	r.fails(1, []string{"spawn", "arena", "--region", "eu", "--timeout", "300ms"}, "timed_out", "every node in eu is at its limit of servers or ports")
	r.fails(1, []string{"spawn", "aren"}, `did you mean "arena"?`)
}

func TestAPlacementWaitsForCapacity(t *testing.T) {
	r := newRig(t)
	r.Control()
	r.apply(arena{fleet: "regions: [eu]\nmax: 1"})
	first, next := r.place(&berthv1.CreatePlacementRequest{Region: "eu"}), r.place(&berthv1.CreatePlacementRequest{})
	stream := must(r.Client.WatchPlacement(t.Context(), &berthv1.WatchPlacementRequest{Id: first}))
	stream.Receive()
	r.contains(stream.Msg().Placement.Reason, "no node in eu is connected and in use")
	r.refused(second(r.Client.GetFinalizationData(t.Context(), &berthv1.GetFinalizationDataRequest{Id: first})), "not_finalized")

	r.Agent("paris", "eu")
	var states []string
	for stream.Receive() {
		states = append(states, stream.Msg().Placement.State)
	}
	r.equal("the stream", []any{slices.Compact(states), stream.Err()}, []any{[]string{"starting", "activating", "fulfilled"}, nil})
	r.contains(r.placement(next).Reason, "max of 1")
	r.connect(r.placement(first)).send("exit 0")
	awaitState(r, r.placement, next, "fulfilled")
	r.equal("a game without an SDK that exits", r.server(r.placement(first).Server).State, "stopped")
}

func TestAbortWorksAtEveryStage(t *testing.T) {
	r := newRig(t)
	r.Up()
	gated := arena{sdk: "berth", flags: "-boot-gate=$DIR/boot -ack-gate=$DIR/ack", game: "stop: {timeout: 1s}", fleet: "max: 0"}
	abortAt := func(state string) {
		t.Helper()
		id := r.place(&berthv1.CreatePlacementRequest{})
		awaitState(r, r.placement, id, state)
		r.contains(r.Must("abort", id), "aborted")
		r.Must("abort", id)
		await(t, "no server is left", func() bool { return len(r.servers(&berthv1.Filter{LiveOnly: true})) == 0 })
		r.equal("placement", r.placement(id).State, "aborted")
	}
	r.apply(gated)
	abortAt("pending")
	gated.fleet = ""
	r.apply(gated)
	r.equal("servers for the aborted placement", len(r.servers(nil)), 0)
	abortAt("starting")
	r.Write("boot", "")
	abortAt("activating")

	spawn := r.Command(t.Context(), "spawn", "arena")
	progress := bufio.NewScanner(must(spawn.StderrPipe()))
	r.equal("start", spawn.Start(), nil)
	progress.Scan()
	_ = spawn.Process.Signal(syscall.SIGINT)
	var last string
	for progress.Scan() {
		last = progress.Text()
	}
	r.contains(fmt.Sprint(last, spawn.Wait()), "is aborted", "exit status 1")

	r.Write("ack", "")
	r.refused(second(r.Client.AbortPlacement(t.Context(), &berthv1.AbortPlacementRequest{Id: r.spawn(nil).Id})), "placement_final")
	r.assertNoLeaks()
}

func TestTheSameKeyGivesTheSamePlacement(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{})
	ids := make([]string, 20)
	var racers sync.WaitGroup
	for i := range ids {
		racers.Go(func() { ids[i] = r.place(&berthv1.CreatePlacementRequest{Key: "once"}) })
	}
	racers.Wait()
	r.equal("distinct placements", len(slices.Compact(ids)), 1)
	r.contains(r.Must("spawn", "arena", "--key", "once"), ids[0])
	r.contains(r.Must("spawn", "arena", "--key", "once"), ids[0])
	r.refused(second(r.Client.CreatePlacement(t.Context(), &berthv1.CreatePlacementRequest{Fleet: "arena", Key: "once", Name: "other"})), "key_reused")
	r.equal("servers", len(r.servers(nil)), 1)
}

func TestOptionsPassOnlyThroughTheAllowList(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{flags: "-map={{option.map}}", fleet: "warm: 1\nmax: 2\noptions: {map: {pattern: '(?s).+', default: dm1}, mode: {values: [ctf]}}"})
	warm := r.awaitReady(1)[0]
	for reason, options := range map[string]map[string]string{"option_not_allowed": {"rcon": "x"}, "option_invalid": {"map": "a\nb"}} {
		r.refused(second(r.Client.CreatePlacement(t.Context(), &berthv1.CreatePlacementRequest{Fleet: "arena", Options: options})), reason)
	}
	r.fails(1, []string{"spawn", "arena", "--option", "mode=ctff"}, `did you mean "ctf"?`)

	r.equal("the default's server", r.spawn(&berthv1.CreatePlacementRequest{Options: map[string]string{"map": "dm1", "mode": "ctf"}}).Server, warm.Id)
	// The fleet is at its max, so the next warm server has to make room.
	inTheWay := r.awaitReady(1)[0]
	const awkward = `a b; $(touch x) {{secret.X}} "`
	var process struct{ Args []string }
	r.connect(r.spawn(&berthv1.CreatePlacementRequest{Options: map[string]string{"map": awkward}})).do("process", &process)
	r.equal("the last arguments", process.Args[3:], []string{"-map=" + awkward})
	r.contains(r.server(inTheWay.Id).Reason, "needs its slot")
}

func TestAServerThatDoesNotAcknowledgeIsReplaced(t *testing.T) {
	forEachSDK(t, func(r rig, sdk string) {
		r.Up()
		r.apply(arena{sdk: sdk, flags: "-deaf-once=$DIR/deaf", fleet: "ackTimeout: 3s"})
		p := r.spawn(nil)
		r.contains(awaitState(r, r.server, p.FailedServer, "failed").Reason, "did not acknowledge")
		r.connect(p).do("join " + r.reserve(p.Session, "alice"))
		r.assertNoLeaks()
	})
}

func TestACrashLoopBacksOffAndShowsWhy(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	r.Apply("kind: Game\nname: arena\ncommand: [sh, -c, 'echo no such map; exit 3']\nready: {log: never}\n---\nkind: Fleet\nname: arena\ngame: arena\nwarm: 1")
	await(t, "four servers have failed", func() bool { return len(r.servers(&berthv1.Filter{State: "failed"})) >= 4 })
	failed := r.servers(nil)
	for i, pause := range []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second} {
		if got := failed[i+1].CreateTime.AsTime().Sub(failed[i].EndTime.AsTime()); got < pause-10*time.Millisecond {
			t.Errorf("pause %d was %s, less than %s", i+1, got, pause)
		}
	}
	r.awaitOutput(up, "a server failed", "exit status 3")
	r.contains(r.Must("get", "fleets"), "crashing", "exit status 3")
	r.contains(r.Must("describe", "fleet", "arena"), "no such map", "retryTime")

	// A changed game starts without back-off.
	r.Apply("kind: Game\nname: arena\ncommand: [sh, -c, 'echo out of luck; exit 4']\nready: {log: never}")
	r.fails(1, []string{"spawn", "arena"}, "3 servers failed", "exit status 4", "out of luck")
	r.apply(arena{fleet: "warm: 1"})
	r.awaitReady(1)
	r.equal("fleet", strings.Contains(r.Must("get", "fleets"), "crashing"), false)
}

func TestAStartThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ game, says string }{
		"no program":  {"command: [no-such-game]\nready: {log: up}", `"no-such-game" is not on this node's PATH`},
		"no secret":   {"command: [sleep, '60']\nready: {log: up}\nsecrets: {KEY: ./missing}", "secret KEY"},
		"not ready":   {"command: [sleep, '60']\nready: {log: up, timeout: 300ms}", `not ready within 300ms: no line of its output matched "up"`},
		"no SDK":      {"command: [sleep, '60']\nready: {sdk: berth, timeout: 300ms}", "no berth SDK is connected"},
		"wrong reply": {`command: [$GAME, "-port={{port.game}}"]` + "\nports: {game: tcp}\nready: {probe: {send: \"x\\n\", expect: pong}, timeout: 3s}", "its probe got"},
		"one string":  {"command: [sleep 60]\nready: {log: up}", "an item of its own"},
		"CRLF":        {"command: [./crlf.sh]\nready: {log: up}", "Windows line ends"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Up()
			r.equal("chmod", os.Chmod(r.Write("crlf.sh", "#!/bin/sh\r\necho up\r\n"), 0o700), nil)
			r.Apply("kind: Game\nname: arena\n" + c.game + "\n---\nkind: Fleet\nname: arena\ngame: arena")
			id := r.place(&berthv1.CreatePlacementRequest{Timeout: durationpb.New(time.Hour)})
			r.contains(awaitState(r, r.placement, id, "failed").Reason, c.says)
			_, err := r.As(r.token("player", "--player", "alice")).Spawn(t.Context(), &berthv1.CreatePlacementRequest{Fleet: "arena", Timeout: durationpb.New(time.Second)}, nil)
			r.equal("a player is told the details in "+err.Error(), strings.Contains(err.Error(), c.says), false)
			r.assertNoLeaks()
		})
	}
}

func TestOnlyAGameThatReportsJoinsIsReaped(t *testing.T) {
	r := newRig(t)
	r.Up()
	var kept []*berthv1.Placement
	for _, a := range []arena{{}, {sdk: "gamelift", game: "reportsJoins: false"}} {
		a.fleet = "joinTimeout: 1s"
		r.apply(a)
		kept = append(kept, r.spawn(nil))
	}
	r.apply(arena{sdk: "berth", fleet: "joinTimeout: 3s"})
	emptied := r.spawn(nil)
	game, seat := r.connect(emptied), r.reserve(emptied.Session, "alice")
	game.do("join " + seat)
	game.do("leave " + seat)

	r.contains(awaitState(r, r.session, r.spawn(nil).Session, "ended").Reason, "nobody joined within 3s")
	for _, p := range append(kept, emptied) {
		r.equal("session", r.session(p.Session).State, "active")
	}
}
