package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func (r rig) backups(world string) []*berthv1.Backup {
	return must(r.Client.ListBackups(r.t.Context(), &berthv1.ListBackupsRequest{World: world, Filter: &berthv1.Filter{State: "complete"}})).Backups
}

func (r rig) archive(b *berthv1.Backup) string {
	return r.Path("up", "control", "backups", b.Id+".tar.gz")
}

func TestBackUpRestoreAndDelete(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.Write("rcon", "hunter2hunter2")
	h := r.settle(home{sleep: onlyTold, game: "secrets: {RCON: $DIR/rcon}\nfiles: {a.cfg: {text: 'pw {{secret.RCON}}'}, b.ini: {merge: true, text: 'pw={{secret.RCON}}'}}"})
	r.fails(1, []string{"world", "restore", h.name}, "has no backup")
	p := r.dial("tcp", h.address())
	p.try("set first")
	r.equal("the same key", r.Must("world", "backup", h.name, "--key", "k"), r.Must("world", "backup", h.name, "--key", "k"))
	r.equal("the player stayed", p.try("set second"), "ok")
	backup := r.backups(h.name)[0]
	packed := must(io.ReadAll(must(gzip.NewReader(must(os.Open(r.archive(backup)))))))
	r.equal("the archive has the value, and the secret", []bool{bytes.Contains(packed, []byte("first")), bytes.Contains(packed, []byte("hunter2"))}, []bool{true, false})

	r.Must("world", "restore", h.name)
	p.awaitClosed()
	w := r.World(h.name)
	r.equal("the value", r.once(h, "get"), "first")
	r.equal("the old files were saved and kept", fileHas(filepath.Join(w.LastRestore.KeptDirectory, "value"), "second"), true)
	r.equal("the secret is back", fileHas(filepath.Join(w.Directory, "b.ini"), "pw=hunter2hunter2"), true)
	r.Must("world", "restore", h.name, backup.Id, "--purge")
	r.equal("kept directories", len(must(os.ReadDir(r.Path("up", "node", "kept")))), 1)

	// A damaged archive changes nothing, and stops no game.
	p = r.dial("tcp", h.address())
	p.try("set third")
	whole := must(os.ReadFile(r.archive(backup)))
	must(0, os.WriteFile(r.archive(backup), whole[:len(whole)/2], 0o600))
	r.fails(1, []string{"world", "restore", h.name}, "was not restored")
	r.equal("the value", p.try("get"), "third")
	must(0, os.WriteFile(r.archive(backup), whole, 0o600))

	await(t, "control knows of the player", func() bool { return r.presence(h.name).ConnectionCount > 0 })
	r.fails(1, []string{"delete", "world", h.name}, "open connections")
	r.fails(1, []string{"delete", "game", h.name}, "used by world home")
	r.Must("delete", "world", h.name, "--force")
	r.equal("the files were saved and kept", fileHas(filepath.Join(r.World(w.Id).Directory, "value"), "third"), true)
	r.equal("worlds and processes", r.Must("get", "worlds", "-o", "json")+strings.Repeat("x", len(r.Processes())), "[]\n")

	// Its name and its port are free, and its records outlive it.
	r.contains(r.Must("get", "connections", h.name), "game/tcp")
	r.settle(h)
	r.contains(r.Must("get", "backups", h.name), backup.Id)
	r.fails(1, []string{"world", "restore", h.name}, "berth get backups home")
	r.equal("the new world's value", r.once(h, "get"), "")
	r.Must("world", "restore", h.name, backup.Id)
	r.equal("the value", r.once(h, "get"), "first")
	r.Must("world", "backup", h.name)
	own, kept := r.backups(h.name)[1], len(must(os.ReadDir(r.Path("up", "node", "kept"))))
	r.Must("delete", "world", h.name, "--purge", "--force")
	r.equal("kept directories", len(must(os.ReadDir(r.Path("up", "node", "kept")))), kept)
	await(t, "its archive is deleted", func() bool { return second(os.Stat(r.archive(own))) != nil })
	r.equal("the other world's backup", len(r.backups("")), 1)
}

func TestImport(t *testing.T) {
	r := newRig(t)
	r.Up()
	h := r.settle(home{})
	must(0, os.MkdirAll(r.Path("old", "region files"), 0o700))
	large := make([]byte, 1<<20)
	_, _ = rand.Read(large)
	r.Write("old/value", "imported")
	r.Write("old/region files/r.0.0\xff.mca", string(large))
	must(0, os.Symlink("value", r.Path("old", "link")))
	r.fails(1, []string{"world", "import", h.name, "old/value"}, "not a directory")
	r.fails(2, []string{"world", "import", h.name, "old", "--into", "../out"}, "inside the world's directory")

	must(0, os.Mkdir(r.Path("empty"), 0o700))
	r.fails(1, []string{"world", "import", h.name, "empty"}, "is empty")
	r.fails(2, []string{"backup", h.name}, "berth world backup")

	r.Must("world", "import", h.name, "old")
	r.equal("the value", r.once(h, "get"), "imported")
	files := r.World(h.name).Directory
	r.equal("the large file", bytes.Equal(must(os.ReadFile(filepath.Join(files, "region files", "r.0.0\xff.mca"))), large), true)
	r.equal("the link", must(os.Readlink(filepath.Join(files, "link"))), "value")

	r.Must("world", "stop", h.name)
	r.contains(r.Must("world", "import", h.name, "old", "--into", "worlds/home"), "stopped")
	r.equal("the file", fileHas(filepath.Join(files, "worlds", "home", "value"), "imported"), true)
}

func TestScheduledBackupsKeepTheNewestAndSkipASleepingWorld(t *testing.T) {
	r := newRig(t)
	r.Up()
	h := r.settle(home{sleep: onlyTold})
	r.Must("world", "backup", h.name)
	h.world = "backups: {every: 1s, keep: 2}"
	r.settle(h)
	all := func() []*berthv1.Backup {
		return must(r.Client.ListBackups(t.Context(), &berthv1.ListBackupsRequest{World: h.name})).Backups
	}
	await(t, "a scheduled backup has been deleted", func() bool { return len(all()) > 3 && all()[1].State == "deleted" })
	asleep := must(r.Client.SleepWorld(t.Context(), &berthv1.SleepWorldRequest{Name: h.name})).World
	await(t, "its last state is backed up", func() bool {
		made := all()
		last := made[len(made)-1]
		return last.State == "complete" && last.CreateTime.AsTime().After(asleep.StateTime.AsTime())
	})
	made := len(all())
	r.outlastIdleness()
	r.outlastIdleness()
	r.equal("at most one more was made", len(all()) <= made+1, true)
	r.equal("the world", r.World(h.name).StateTime.AsTime(), asleep.StateTime.AsTime())
	r.equal("what is kept", origins(r.backups(h.name)), "[manual schedule schedule]")
}

func origins(backups []*berthv1.Backup) (all []string) {
	for _, b := range backups {
		all = append(all, b.Origin)
	}
	return all
}

func TestAWorldMovesAndNeverRunsTwice(t *testing.T) {
	r := newRig(t)
	r.Control()
	paris, ohio := r.Agent("paris", "eu", "--address", "127.0.0.11"), r.Agent("ohio", "us", "--address", "127.0.0.12")
	h := r.settle(home{sleep: onlyTold, world: "region: eu"})
	ask := func(host, line string) string {
		p := r.dial("tcp", strings.Replace(h.address(), "127.0.0.1", host, 1))
		defer p.conn.Close()
		return p.try(line)
	}
	ask("127.0.0.11", "set travelled")
	r.Must("world", "backup", h.name)
	_, said, _ := r.Run("world", "restore", h.name, "--node", "ohio")
	r.contains(said, paris.Data, "on node paris")
	r.equal("the node", r.World(h.name).Node, "ohio")
	r.equal("the value", ask("127.0.0.12", "get"), "travelled")
	r.equal("processes", len(r.Processes()), 1)
	r.settle(h)

	ohio.Stop(syscall.SIGKILL)
	await(t, "ohio is silent", func() bool { return !r.World(h.name).NodeConnected })
	r.fails(1, []string{"world", "restore", h.name, "--node", "paris"}, "may still run", "berth delete node ohio")
	r.Must("delete", "node", "ohio")
	r.contains(r.World(h.name).Reason, "its node was deleted")
	r.Must("world", "restore", h.name, "--node", "paris")
	r.equal("the value", ask("127.0.0.11", "get"), "travelled")

	ohio.Start()
	await(t, "the node that was given up has let go", func() bool {
		return len(r.Processes()) == 1 && second(os.Stat(filepath.Join(ohio.Data, "node", "kept"))) == nil
	})
	r.equal("the node", r.AwaitWorld(h.name, "awake").Node, "paris")
}

func TestAWorldRunsAndIsRestoredAsAnotherUser(t *testing.T) {
	testrig.Need(t, "root", os.Geteuid() == 0)
	r := newRig(t)
	r.Up("--run-as", "nobody")
	h := r.settle(home{game: "files: {conf/a.cfg: {text: mine}}"})
	r.once(h, "set theirs")
	r.Must("world", "backup", h.name)
	r.Must("world", "restore", h.name)
	r.equal("the value", r.once(h, "get"), "theirs")
	w := r.AwaitWorld(h.name, "asleep")
	r.equal("the game is root", must(os.Stat(fmt.Sprint("/proc/", w.Pid))).Sys().(*syscall.Stat_t).Uid == 0, false)

	// The game owns its directory, and must not get the agent to write outside it.
	r.Must("world", "stop", h.name)
	must(0, os.RemoveAll(filepath.Join(w.Directory, "conf")))
	must(0, os.Symlink(r.Dir, filepath.Join(w.Directory, "conf")))
	r.fails(1, []string{"world", "start", h.name}, "its file conf/a.cfg")
	r.equal("it was written outside", fileHas(r.Path("a.cfg"), "mine"), false)
}
