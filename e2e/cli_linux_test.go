package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/proto/berth/v1/berthv1connect"
)

func TestWrongUsageHasExitStatusTwo(t *testing.T) {
	r := newRig(t)
	for line, says := range map[string]string{
		"":                             "a command is required",
		"spwan duel --region eu":       `did you mean "spawn"?`,
		"get fleats":                   `did you mean "fleets"?`,
		"get":                          "usage: berth get KIND",
		"get fleets -o xml":            "no output format",
		"spawn duel --option map":      "KEY=VALUE",
		"spawn duel --latency eu=near": "REGION=MS",
		"spawn duel --timeout 5":       "with its unit",
		"reserve session":              "usage: berth reserve",
		"token create":                 "--role is required",
		"apply":                        "-f FILE is required",
		"up --ports 9-1":               "must rise",
		"up --tls --insecure":          "none of the others",
		"agent --data d":               "--join and --token-file are required",
	} {
		r.fails(2, strings.Fields(line), says)
	}
	r.fails(1, []string{"get", "fleets"}, "found no Berth")
	r.fails(2, []string{"control", "--store", "mysql://localhost/berth"}, "must be sqlite, or a URL")
}

func TestAWrongManifestAppliesNothing(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	good := "kind: Fleet\nname: good\ngame: openttd\n---\n"
	r.fails(1, []string{"apply", "-f", r.Write("a.yaml", good+"kind: Fleet\nname: bad\ngame: openttd\nwram: 2\n")}, `a.yaml:8: wram: unknown field; did you mean "warm"?`)
	r.fails(1, []string{"apply", "-f", r.Write("b.yaml", good+"kind: Fleet\nname: bad\ngame: opentdd\n")}, `b.yaml:7: game:`, `did you mean "openttd"?`)
	r.equal("fleets", r.Must("get", "fleets", "-o", "json"), "[]\n")

	up.Stop(syscall.SIGTERM)
	r.fails(1, append(up.Args, "-f", "b.yaml"), "b.yaml:7: game:")
	up.Args = append(up.Args, "-f", r.Write("c.yaml", good))
	up.Start()
	r.equal("applied again", r.Must("apply", "-f", "c.yaml"), "fleet good unchanged\n")
}

func TestLikelyMistakesAreNamed(t *testing.T) {
	r := newRig(t)
	r.Up()
	_, stderr, status := r.Run("apply", "-f", r.Write("a.yaml", "{kind: Game, name: g, command: [g], ports: {game: udp}, ready: {log: up}}\n---\n"+
		"{kind: Fleet, name: f, game: g, regions: [mars], options: {map: {values: [a]}}}"))
	r.equal("exit status", status, 0)
	r.contains(stderr, "nothing uses {{port.game}}", "option map has no effect", "no node is in region mars")
	r.fails(1, []string{"spawn", "f", "--name", "\xff"}, "not UTF-8")

	r.fails(2, []string{"status"}, "spawn", "up")
	r.Must("token", "create", "--role", "viewer", "--name", "lobby", "--lifetime", "2d")
	r.fails(1, []string{"token", "revoke", "lobby"}, "berth get tokens")
	r.fails(1, []string{"up", "--data", "second", "--listen", strings.TrimPrefix(r.Env["BERTH_URL"], "http://")}, "another Berth")
	r.fails(1, []string{"backup", "a.yaml"}, "is no backup")
	r.equal("the file is as it was", fileHas(r.Path("a.yaml"), "kind: Game"), true)
	r.Must("backup", "saved")
	r.Must("backup", "saved")

	request := must(http.NewRequest("POST", r.Env["BERTH_URL"]+berthv1connect.PlacementServiceCreatePlacementProcedure, strings.NewReader(`{"fleet": "f", "kye": "1"}`)))
	request.Header = http.Header{"Authorization": {"Bearer " + r.Env["BERTH_TOKEN"]}, "Content-Type": {"application/json"}}
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	r.contains(string(must(io.ReadAll(response.Body))), "invalid_argument", "unknown field", "kye")

	r.Env["BERTH_URL"] = strings.Replace(r.Env["BERTH_URL"], "http:", "https:", 1)
	r.fails(1, []string{"get", "fleets"}, "use http://", "BERTH_URL is https:")
	r.Env["BERTH_TOKEN"] = ""
	r.fails(1, []string{"get", "fleets"}, "BERTH_TOKEN is set but empty")
}

func TestSpawnAbortsAtSIGTERMAndNamesAnEndedSession(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{sdk: "berth", fleet: "max: 1"})
	session := r.spawn(&berthv1.CreatePlacementRequest{Fleet: "arena", Key: "first"}).Session

	waiting := r.Command(t.Context(), "spawn", "arena")
	progress := bufio.NewReader(must(waiting.StderrPipe()))
	must(0, waiting.Start())
	r.contains(must(progress.ReadString('\n')), "for up to")
	must(0, waiting.Process.Signal(syscall.SIGTERM))
	r.contains(string(must(io.ReadAll(progress))), "is aborted")
	_ = waiting.Wait()

	r.Must("end", session)
	awaitState(r, r.session, session, "ended")
	_, stderr, _ := r.Run("spawn", "arena", "--key", "first")
	r.contains(stderr, "this key's session has ended")
}

func TestRecordsHaveTheirFixedFieldsAndTextStaysText(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	r.apply(arena{})
	r.equal("the env file's mode", must(os.Stat(up.Data+"/env")).Mode().Perm(), os.FileMode(0o600))
	const hostile = "\x1b]0;owned\a\u202e\u009b\x7f\n<b>"
	var p struct {
		ID, State, Session, Region, Host string
		Ports                            map[string]int
	}
	r.equal("JSON", json.Unmarshal([]byte(r.Must("spawn", "arena", "--property", "motd="+hostile, "--name", "abc\u202e", "-o", "json")), &p), nil)
	r.equal("placement", []any{p.State, p.Region, p.Host, p.Ports["game"] > 0}, []any{"fulfilled", "international", "127.0.0.1", true})
	r.Must("reserve", p.Session, "mal\u202elory")

	for kind, fields := range map[string][]string{
		"nodes": {"name", "state"}, "fleets": {"name", "state"}, "games": {"name"}, "projects": {"name"}, "tokens": {"id"},
		"servers": {"id", "state", "pid"}, "placements": {"id", "session"}, "sessions": {"id", "state"}, "seats": {"id", "state", "player"},
	} {
		var records []map[string]any
		r.equal("JSON", json.Unmarshal([]byte(r.Must("get", kind, "-o", "json")), &records), nil)
		for _, field := range fields {
			if value := records[0][field]; value == nil || value == "" {
				t.Errorf("%s have no %s", kind, field)
			}
		}
		shown := r.Must("get", kind) + r.Must("describe", kind, fmt.Sprint(records[0][fields[0]]))
		if strings.ContainsAny(shown, "\x1b\a\u202e\u009b\x7f") {
			t.Errorf("%s reach the terminal unescaped: %q", kind, shown)
		}
	}
	r.equal("stored as it was", r.session(p.Session).Properties["motd"], hostile)
	r.contains(r.Must("__complete", "spawn", ""), "arena")
	r.contains(r.Must("completion", "bash"), "__start_berth")
}

func TestTheEventStreamResumesAcrossACrash(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	r.apply(arena{sdk: "berth"})
	p := r.spawn(nil)
	seat := r.reserve(p.Session, "alice")

	var seen []string
	var cursor string
	for event, err := range r.Client.Events(t.Context(), &berthv1.WatchEventsRequest{Cursor: "0", Kinds: []string{"session", "seat"}}) {
		r.equal("error", err, nil)
		seen = append(seen, event.Kind+" "+event.State)
		if event.State == "reserved" {
			cursor = event.Cursor
			up.Stop(syscall.SIGKILL)
			up.Start()
			game := r.connect(p)
			game.do("join " + seat)
			game.do("end")
		}
		if event.State == "ended" {
			r.equal("id", event.Id, p.Session)
			break
		}
	}
	r.equal("events", seen, []string{"session activating", "session active", "seat reserved", "seat active", "seat completed", "session ended"})

	resumed := must(r.Client.WatchEvents(t.Context(), &berthv1.WatchEventsRequest{Cursor: cursor, Kinds: []string{"seat"}}))
	defer resumed.Close()
	resumed.Receive()
	r.equal("the first event after the cursor", resumed.Msg().Events[0].State, "active")
	r.fails(1, []string{"events", "--cursor", "99999"}, "not a cursor")
}

func TestEndedRecordsGoAfterTheirRetention(t *testing.T) {
	r := newRig(t)
	r.Up("--retention", "1s")
	r.apply(arena{})
	p := r.spawn(nil)
	await(t, "the placement has gone", func() bool { return r.Must("get", "placements", "-o", "json") == "[]\n" })
	r.equal("the live session", r.session(p.Session).State, "active")
}
