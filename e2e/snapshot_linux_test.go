package e2e

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/testrig"
)

// unpack returns the lines of a backup's records and events, and its keys and files, by entry.
func unpack(path string) map[string]string {
	entries := map[string]string{}
	archive := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path))))))
	for entry, err := archive.Next(); err == nil; entry, err = archive.Next() {
		entries[entry.Name] = string(must(io.ReadAll(archive)))
	}
	return entries
}

// linesIn returns the lines of a folder that have part.
func linesIn(entries map[string]string, folder, part string) (lines []string) {
	for name, content := range entries {
		for line := range strings.Lines(content) {
			if strings.HasPrefix(name, folder) && strings.Contains(line, part) {
				lines = append(lines, line)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func TestABackupUnderLoadRestoresWholeIntoBothDatabases(t *testing.T) {
	t.Parallel()
	server := testrig.StartPostgres(t)
	for _, source := range []string{"sqlite", "postgres"} {
		t.Run("from "+source, func(t *testing.T) {
			r, store := newRig(t), "sqlite"
			if source == "postgres" {
				_, store = server.NewDatabase()
			}
			original := r.replica("original", "--store", store)
			r.Agent("node", "eu")
			r.Apply(loadManifest)
			h := r.settle(home{sleep: onlyTold})
			noise := make([]byte, 3<<19)
			_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
			must(0, os.WriteFile(filepath.Join(r.World(h.name).Directory, "map"), noise, 0o600))
			r.Must("world", "backup", h.name)

			load := r.startSeatLoad(r.spawn(nil).Session, original)
			load.awaitProgress()
			before, _ := load.stored(original.Client)
			r.contains(r.Must("backup", "saved.tar.gz"), "2 keys and 1 files")
			load.awaitProgress()
			load.stop()
			r.equal("the file's mode", must(os.Stat(r.Path("saved.tar.gz"))).Mode(), os.FileMode(0o600))
			saved := unpack(r.Path("saved.tar.gz"))
			r.equal("each seat has its event, so they are of one moment", len(linesIn(saved, "events", `"state":"reserved"`)), len(linesIn(saved, "records", `"kind":"seat"`)))

			_, url := server.NewDatabase()
			for name, into := range map[string][]string{"on-sqlite": {"--data", r.Path("on-sqlite")}, "on-postgres": {"--store", url}} {
				r.refusesBadBackups(into)
				r.Must(append([]string{"restore", "saved.tar.gz"}, into...)...)
				r.fails(1, append([]string{"restore", "saved.tar.gz"}, into...), "already holds a Berth")
				restored := r.replica(name, into...)
				// The old token works.
				r.Env[envfile.URL] = restored.env[envfile.URL]
				seats, _ := load.stored(r.As(original.env[envfile.Token]))
				r.equal("the seats from before the backup", seats[:len(before)], before)
				r.Must("backup", name+".tar.gz")
				r.assertHoldsAll(unpack(r.Path(name+".tar.gz")), saved)
			}
			r.Env[envfile.Token] = r.Must("token", "create", "--role", "backend")
			r.fails(1, []string{"backup", "saved.tar.gz"}, "may not call")
			r.assertHoldsAll(unpack(r.Path("saved.tar.gz")), saved)
		})
	}
}

// movable matches up to the id of a record that a control without agents may move on.
var movable = regexp.MustCompile(`^\{"kind":"(placement|session|server)","body":\{"id":"[^"]+"`)

func (r rig) assertHoldsAll(got, want map[string]string) {
	r.t.Helper()
	for name, content := range want {
		if (strings.HasPrefix(name, "keys") || strings.HasPrefix(name, "files")) && got[name] != content {
			r.t.Fatalf("%s differs", name)
		}
	}
	all := linesIn(got, "", "")
	for _, line := range slices.Concat(linesIn(want, "events", ""), linesIn(want, "records", "")) {
		if !strings.Contains(line, "endedAt") {
			line = cmp.Or(movable.FindString(line), line)
		}
		if i, _ := slices.BinarySearch(all, line); i == len(all) || !strings.HasPrefix(all[i], line) {
			r.t.Fatalf("this is lost: %s", line)
		}
	}
}

// refusesBadBackups leaves the target as unused as it was.
func (r rig) refusesBadBackups(into []string) {
	r.t.Helper()
	whole := must(os.ReadFile(r.Path("saved.tar.gz")))
	flipped := bytes.Clone(whole)
	flipped[len(flipped)*2/3] ^= 1
	pack := func(entries ...string) []byte {
		var packed bytes.Buffer
		zipped := gzip.NewWriter(&packed)
		archive := tar.NewWriter(zipped)
		for pair := range slices.Chunk(entries, 2) {
			must(0, archive.WriteHeader(&tar.Header{Name: pair[0], Size: int64(len(pair[1]))}))
			must(io.WriteString(archive, pair[1]))
		}
		must(0, errors.Join(archive.Close(), zipped.Close()))
		return packed.Bytes()
	}
	for cause, content := range map[string][]byte{
		"not a file that berth backup": []byte("kind: Fleet"), "cut short": whole[:len(whole)/2], "damaged": flipped,
		"from a newer Berth": pack("berth-backup.json", `{"format": 2}`),
		"does not know":      pack("berth-backup.json", `{"format": 1}`, "files/builds/../../../escaped", "x"),
	} {
		r.fails(1, append([]string{"restore", r.Write("bad.tar.gz", string(content))}, into...), cause)
	}
}
