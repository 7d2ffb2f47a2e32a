package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// push uploads a directory whose program runs the test game with -map=edition, or else fails, and returns the build's id.
func (r rig) push(edition string, flags ...string) string {
	r.t.Helper()
	script := fmt.Sprintf("#!/bin/sh\nexec %s -map=%s \"$@\"\n", testrig.TestGame, edition)
	if edition == "broken" {
		script = "#!/bin/sh\necho no such map\nexit 3\n"
	}
	must(0, os.MkdirAll(r.Path("arena/bin"), 0o700))
	must(0, os.WriteFile(r.Path("arena/bin/server"), []byte(script), 0o700))
	// Only root can delete what lies in a read-only directory.
	r.t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", r.Dir).Run() })
	var pushed struct{ ID string }
	must(0, json.Unmarshal([]byte(r.Must(append([]string{"push", "arena", "-o", "json"}, flags...)...)), &pushed))
	return pushed.ID
}

func builtArena(fleet string) string {
	return `{kind: Game, name: arena, build: arena, command: [bin/server, -sdk=berth, -light, "-port={{port.game}}", "-bind={{bind}}"], ports: {game: tcp}, ready: {sdk: berth}}` +
		"\n---\n{kind: Fleet, name: arena, game: arena, " + fleet + "}"
}

func (p player) edition() string {
	var process struct{ Args []string }
	p.do("process", &process)
	return strings.TrimPrefix(process.Args[1], "-map=")
}

func (r rig) awaitFiles(pattern string, count int) {
	r.t.Helper()
	await(r.t, fmt.Sprint(count, " files match ", pattern), func() bool { return len(must(filepath.Glob(r.Path(pattern)))) == count })
}

func TestABuildIsPushedRolledOutHaltedAndUndone(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	r.fails(1, []string{"apply", "-f", r.Write("early.yaml", builtArena("warm: 3"))}, "early.yaml:1: build:", "berth push")
	first := r.push("one")
	r.equal("the same content", r.push("one"), first)
	r.awaitFiles("up/control/builds/*", 1)
	r.Apply(builtArena("warm: 3"))
	r.awaitReady(3)
	early := r.connect(r.spawn(nil))
	r.equal("the edition", early.edition(), "one")
	up.Stop(syscall.SIGKILL)
	up.Start()
	r.spawn(nil)
	r.awaitReady(3)
	r.equal("fetches", strings.Count(up.Output(), "fetching a build"), 1)

	second := r.push("two")
	r.Apply(builtArena("warm: 3"))
	r.contains(r.Must("rollout", "status", "arena", "--wait"), "complete; 3 updated, 0 outdated, 2 finishing")
	r.equal("the edition", r.connect(r.spawn(nil)).edition(), "two")
	r.fails(1, []string{"delete", "build", second}, "arena:2 is used by fleet arena")
	r.fails(1, []string{"delete", "build", "arena:1"}, "previous version of fleet arena")

	r.push("broken", "--version", "next")
	r.Apply(builtArena("warm: 3"))
	r.fails(1, []string{"rollout", "status", "arena", "--wait"}, "has halted", "exit status 3", "no such map")
	r.contains(r.Must("get", "fleets"), "halted")
	for range 4 {
		r.equal("the edition", r.connect(r.spawn(nil)).edition(), "two")
	}
	r.contains(r.Must("rollout", "undo", "arena", "--wait"), "complete")
	r.fails(1, []string{"delete", "build", "arena:next"}, "is used by game arena")
	r.Must("delete", "build", first)
	r.awaitFiles("up/control/builds/*", 2)
	r.equal("the first session's edition", early.edition(), "one")
	r.Write("arena/more", "")
	r.fails(1, []string{"push", "arena", "--version", "next"}, `"arena:next" exists with other content`)
}

func TestWaitingForANewFleetShowsWhetherItStarts(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.push("broken")
	r.Apply(builtArena("warm: 1"))
	r.fails(1, []string{"rollout", "status", "arena", "--wait"}, "no server of this version has got ready", "exit status 3")
	r.Must("delete", "fleet", "arena")
	r.push("one")
	r.Apply(builtArena("warm: 1"))
	r.contains(r.Must("rollout", "status", "arena", "--wait"), "complete; 1 updated")
}

func TestABuildOutlivesTheReplicaThatTookIt(t *testing.T) {
	r := newRig(t)
	_, url := testrig.StartPostgres(t).NewDatabase()
	leader, standby := r.replica("a", "--store", url), r.replica("b", "--store", url)
	r.Env, r.Client = standby.env, standby.Client
	assets := make([]byte, 5<<19)
	must(rand.Read(assets))
	must(0, os.Mkdir(r.Path("arena"), 0o700))
	r.Write("arena/assets", string(assets))
	r.push("one")
	r.Apply(builtArena("warm: 0"))
	leader.Stop(syscall.SIGTERM)
	await(t, "the standby leads", func() bool { _, _, status := r.Run("get", "builds"); return status == 0 })
	r.Agent("node", "eu")
	r.equal("the edition", r.connect(r.spawn(nil)).edition(), "one")
	fetched := must(os.ReadFile(must(filepath.Glob(r.Path("node/node/builds/*/assets")))[0]))
	r.equal("the assets are whole", bytes.Equal(fetched, assets), true)
}

func TestABadArchiveIsRefusedAndLeavesNothing(t *testing.T) {
	r := newRig(t)
	r.Up()
	for _, c := range []struct {
		says  string
		entry tar.Header
	}{
		{"outside the build", tar.Header{Name: "../x"}},
		{"outside the build", tar.Header{Name: "x", Typeflag: tar.TypeSymlink, Linkname: "../x"}},
		{"limit of 64 GiB", tar.Header{Name: "x", Size: 1 << 40}},
		{"SHA-256", tar.Header{Name: "x"}},
	} {
		var zipped bytes.Buffer
		digest, packer := sha256.New(), gzip.NewWriter(&zipped)
		must(0, tar.NewWriter(packer).WriteHeader(&c.entry))
		must(0, packer.Close())
		if c.says != "SHA-256" {
			must(0, tar.NewWriter(digest).WriteHeader(&c.entry))
		}
		id := must(r.Client.CreateBuild(t.Context(), &berthv1.CreateBuildRequest{Name: "bad", Sha256: fmt.Sprintf("%x", digest.Sum(nil))})).Build.Id
		r.refused(second(r.Client.UploadBuild(t.Context(), &berthv1.UploadBuildRequest{Id: id, Offset: 1, Data: zipped.Bytes()})), "invalid_argument")
		must(r.Client.UploadBuild(t.Context(), &berthv1.UploadBuildRequest{Id: id, Data: zipped.Bytes()}))
		err := second(r.Client.UploadBuild(t.Context(), &berthv1.UploadBuildRequest{Id: id, Offset: int64(zipped.Len())}))
		r.refused(err, "invalid_argument")
		r.contains(err.Error(), c.says)
	}
	r.awaitFiles("up/control/builds/*", 0)
	r.equal("builds", strings.TrimSpace(r.Must("get", "builds", "-o", "json")), "[]")

	id := r.push("one")
	must(0, os.Symlink("../up", r.Path("arena/link")))
	r.fails(1, []string{"push", "arena"}, `"link" is a link to "../up"`)
	// An archive that is damaged at control is noticed by the node.
	stored := r.Path("up/control/builds", id+".tar.gz")
	content := must(os.ReadFile(stored))
	content[len(content)-6] ^= 1
	must(0, os.WriteFile(stored, content, 0o600))
	r.Apply(builtArena("warm: 0"))
	r.fails(1, []string{"spawn", "arena"}, "build "+id, "checksum")
	r.awaitFiles("up/node/builds/*", 0)
}
