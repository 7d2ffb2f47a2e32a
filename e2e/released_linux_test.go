package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/gamelift"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/control/store/sqlite"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// release is what TestRecordARelease has packed beside a data directory and its backup.
type release struct {
	// Migrations holds the checksum of each file, by its path in the repository.
	Migrations map[string]string
	// Stored holds every record and event, by kind and id or by number.
	Stored map[string]any
	// Shown holds the output of "berth get", by kind, without what differs from one start to the next.
	Shown          map[string]any
	Token, Session string
	WorldPort      int
}

const releasedValue = "saved by the release"

func forEachRelease(t *testing.T, test func(t *testing.T, archive string)) {
	t.Parallel()
	archives := must(filepath.Glob("testdata/released/format-*.tar.gz"))
	if len(archives) == 0 {
		t.Fatal("no release is recorded")
	}
	for _, archive := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(archive), ".tar.gz"), func(t *testing.T) { test(t, archive) })
	}
}

func (r rig) unpackRelease(archive string) (released release) {
	if output, err := exec.Command("tar", "-xzf", archive, "--no-same-owner", "-C", r.Dir).CombinedOutput(); err != nil {
		r.t.Fatalf("%v\n%s", err, output)
	}
	must(0, json.Unmarshal(must(os.ReadFile(r.Path("release.json"))), &released))
	return released
}

// storedIn is a store.Sink. It passes each record through today's types, which would drop a field that they have lost.
type storedIn map[string]any

func (storedIn) Position(store.Position) error { return nil }

func (s storedIn) Record(kind record.Kind, body []byte) error {
	decoded, err := store.Decode(kind, body)
	if err == nil {
		s[fmt.Sprint(kind, " ", decoded.Meta().ID)] = generic(must(json.Marshal(decoded)))
	}
	return err
}

func (s storedIn) Event(seq int64, body []byte) error {
	var event store.Event
	err := json.Unmarshal(body, &event)
	s[fmt.Sprint("event ", seq)] = generic(must(json.Marshal(event)))
	return err
}

func generic(text []byte) (value any) {
	must(0, json.Unmarshal(text, &value))
	return value
}

func (r rig) stored(dataDir string) storedIn {
	db, all := must(sqlite.Open(r.t.Context(), r.Path(dataDir, "control", "berth.db"))), storedIn{}
	defer db.Close()
	must(0, db.Export(r.t.Context(), all))
	return all
}

func (r rig) keepsAll(got, want map[string]any) {
	r.t.Helper()
	for name, value := range want {
		if !awsFits(got[name], value) {
			r.t.Errorf("%s was\n%s\nand is\n%s", name, must(json.Marshal(value)), must(json.Marshal(got[name])))
		}
	}
}

func migrations() map[string]string {
	sums := map[string]string{}
	for _, path := range must(filepath.Glob("../internal/control/store/*/migrations/*")) {
		sums[path[len("../"):]] = fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(path))))
	}
	return sums
}

func TestAReleasedStoreAndItsBackupOpenWhole(t *testing.T) {
	forEachRelease(t, func(t *testing.T, archive string) {
		r := newRig(t)
		released := r.unpackRelease(archive)
		for path, sum := range released.Migrations {
			r.equal("the checksum of the released "+path, migrations()[path], sum)
		}
		r.keepsAll(r.stored("up"), released.Stored)
		r.Must("restore", "backup.tar.gz", "--data", "restored")
		r.keepsAll(r.stored("restored"), released.Stored)
	})
}

// reopen starts Berth on an unpacked release, whose servers have gone as if by a reboot, and returns what it then shows.
func (r rig) reopen(released release) (*testrig.Role, map[string]any) {
	up := r.Up("--name", "one", "--region", "eu", "--retention", "36500d")
	awaitState(r, r.session, released.Session, "ended")
	r.AwaitWorld("home", "asleep")
	shown := map[string]any{}
	for kind := range strings.FieldsSeq(`nodes builds games fleets servers placements sessions seats matchmakers tickets matches worlds backups
		connections player-sessions aliases queues rule-sets locations computes projects tokens`) {
		shown[kind] = generic([]byte(r.Must("get", kind, "-o", "json")))
	}
	return up, shown
}

func TestAReleasedDataDirectoryCarriesOn(t *testing.T) {
	forEachRelease(t, func(t *testing.T, archive string) {
		testrig.InOwnNetwork(t, func() {
			r := rig{testrig.New(t), t}
			released := r.unpackRelease(archive)
			up, shown := r.reopen(released)
			r.keepsAll(shown, released.Shown)

			// The games' programs were not packed, and lie elsewhere now.
			h := home{name: "home", sleep: stopSoon, game: promoted, port: released.WorldPort}
			r.Apply(h.manifest())
			r.apply(arena{sdk: "berth"})
			r.equal("the world's value", r.once(h, "get"), releasedValue)
			r.onceAndAwaitSleep(h, "set another")
			r.Must("world", "restore", "home")
			r.equal("the value in its backup", r.once(h, "get"), releasedValue)
			old := r.As(released.Token)
			again := must(old.Spawn(t.Context(), &berthv1.CreatePlacementRequest{Fleet: "arena", Key: "released", Properties: map[string]string{"mode": "ctf"}}, nil))
			r.equal("the session of a released key", again.Session, released.Session)
			must(old.Spawn(t.Context(), &berthv1.CreatePlacementRequest{Fleet: "arena"}, nil))
			awsOn(r, up, "json").do(&gamelift.DescribeMatchmakingRuleSetsInput{Names: []string{"ranked"}})
			r.equal("the exit status", up.Stop(syscall.SIGINT), 0)
		})
	})
}
