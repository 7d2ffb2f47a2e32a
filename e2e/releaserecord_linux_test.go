package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/gamelift"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

var recordFormat = flag.Int("record-format", 0, "pack an installation as testdata/released/format-N.tar.gz")

const stopSoon = "{mode: stop, after: 300ms}"

// TestRecordARelease uses every kind of record, stops Berth while a session runs, and packs what that leaves.
func TestRecordARelease(t *testing.T) {
	if *recordFormat == 0 {
		t.Skip("it runs only with -record-format N")
	}
	archive := must(filepath.Abs(fmt.Sprintf("testdata/released/format-%d.tar.gz", *recordFormat)))
	if _, err := os.Stat(archive); err == nil {
		t.Fatalf("%s exists, and a release never changes", archive)
	}
	r := newRig(t)
	up := r.Up("--name", "one", "--region", "eu")
	released := awsOn(r, up, "json").useEverything()
	r.Must("backup", "backup.tar.gz")
	up.Stop(syscall.SIGKILL)
	await(t, "the games have gone", func() bool {
		for _, pids := range r.Processes() {
			_ = syscall.Kill(pids[0], syscall.SIGKILL)
		}
		if gateway := up.GatewayPID(); gateway != 0 {
			_ = syscall.Kill(gateway, syscall.SIGKILL)
		}
		return up.KeeperPID()+up.GatewayPID() == 0
	})
	pack := func() {
		r.Write("release.json", string(must(json.MarshalIndent(released, "", " "))))
		// The bundle is a copy of the system's root certificates.
		command := exec.Command("tar", "-czf", archive, "--numeric-owner", "--exclude", "sdk-bundle.pem", "-C", r.Dir, "up", "backup.tar.gz", "release.json")
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	r.Must("restore", "backup.tar.gz", "--data", "restored")
	released.Migrations, released.Stored = migrations(), r.stored("restored")
	pack()
	var starts [2]any
	for i := range starts {
		again := rig{testrig.New(t), t}
		up, shown := again.reopen(again.unpackRelease(archive))
		starts[i] = shown
		up.Stop(syscall.SIGINT)
	}
	released.Shown = steady(starts[0], starts[1]).(map[string]any)
	pack()
	kinds := map[string]bool{}
	for name := range released.Stored {
		kinds[strings.Fields(name)[0]] = true
	}
	t.Log("stored:", kinds)
}

// steady returns a as a pattern for awsFits, in which what differs from b may be anything.
func steady(a, b any) any {
	switch a := a.(type) {
	case map[string]any:
		for name := range a {
			a[name] = steady(a[name], b.(map[string]any)[name])
		}
	case []any:
		for i := range a {
			a[i] = steady(a[i], b.([]any)[i])
		}
	default:
		if a != b {
			return "*"
		}
	}
	return a
}

func (a awsRig) useEverything() (released release) {
	a.Must("project", "create", "second")
	released.Token = strings.TrimSpace(a.Must("token", "create", "--role", "backend", "--name", "shop"))
	must(0, os.Mkdir(a.Path("server"), 0o755))
	a.Write("server/start", "#!/bin/sh\n")
	a.Must("push", "server")

	a.apply(arena{sdk: "berth", fleet: "seats: 4\nseatTimeout: 1h\n---\n{kind: Alias, name: live, fleet: arena}\n---\n" +
		"{kind: Queue, name: main, destinations: [live], notify: {url: 'http://127.0.0.1:1/nobody'}}"})
	a.matchmaker(teamsOf(1, 1, ""), "queue: main\ntimeout: 1h")
	alice, bob := a.queue("alice"), a.queue("bob")
	seated := a.awaitTicket(alice, "completed")
	game := a.enter(seated)
	game.do("join " + seated.Players[0].Seat)
	game.do("join " + a.ticket(bob).Players[0].Seat)
	game.do("end")
	awaitState(a.rig, a.session, seated.Session, "ended")
	a.queue("carol")
	running := must(a.As(released.Token).Spawn(a.ctx, &berthv1.CreatePlacementRequest{Fleet: "arena", Key: "released", Properties: map[string]string{"mode": "ctf"}}, nil))
	a.connect(running).do("join " + a.reserve(running.Session, "dave"))
	a.reserve(running.Session, "erin")

	a.do(&gamelift.CreateLocationInput{LocationName: new("custom-desk")})
	desk := a.anywhereFleet("desk", "custom-desk")
	a.do(&gamelift.RegisterComputeInput{FleetId: desk, ComputeName: new("laptop"), IpAddress: new("127.0.0.1")})
	a.do(a.duel("ranked", a.queueFor("desks", desk)))

	h := a.settle(home{sleep: stopSoon, game: promoted})
	visitor := a.dial("tcp", h.address())
	visitor.try("join frank")
	a.awaitPlayers(h.name, 1)
	visitor.try("leave frank")
	a.awaitPlayers(h.name, 0)
	must(0, visitor.conn.Close())
	a.onceAndAwaitSleep(h, "set "+releasedValue)
	a.Must("world", "backup", h.name)
	await(a.t, "its connections have ended", func() bool {
		connections := a.connections(h.name)
		return len(connections) == 2 && connections[1].EndTime != nil
	})
	released.Session, released.WorldPort = running.Session, h.port
	return released
}
