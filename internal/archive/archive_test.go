package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, dir string) map[string]string {
	root, err := os.OpenRoot(dir)
	check(t, err)
	defer root.Close()
	found := map[string]string{}
	check(t, walk(root, ".", func(name string, info fs.FileInfo) error {
		content, _ := root.ReadFile(name)
		link, _ := root.Readlink(name)
		found[name] = fmt.Sprintf("%s %s %q", info.Mode(), link, content)
		return nil
	}))
	return found
}

func TestAMirrorFollowsEveryKindOfChangeAndSurvivesAnArchive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	m := Mirror{Source: t.TempDir(), Copy: t.TempDir()}
	at := func(name string) string { return filepath.Join(m.Source, name) }
	check(t, os.MkdirAll(at("dir/inner"), 0o750))
	for _, name := range []string{"same", "rewritten", "replaced", "removed", "becomes-dir", "dir/inner/file"} {
		check(t, os.WriteFile(at(name), []byte("1"), 0o700))
	}
	lastYear := time.Now().AddDate(-1, 0, 0)
	check(t, os.Chtimes(at("same"), lastYear, lastYear))
	check(t, os.Symlink("/etc/passwd", at("link")))
	check(t, m.Update(t.Context()))
	copied, err := os.Open(filepath.Join(m.Copy, "same"))
	check(t, err)
	defer copied.Close()

	// The same size, and within one tick of the clock.
	before, err := os.Stat(at("rewritten"))
	check(t, err)
	check(t, os.WriteFile(at("rewritten"), []byte("2"), 0o700))
	check(t, os.Chtimes(at("rewritten"), before.ModTime(), before.ModTime()))
	check(t, os.Rename(at("removed"), at("replaced")))
	check(t, os.Remove(at("becomes-dir")))
	check(t, os.Mkdir(at("becomes-dir"), 0o700))
	check(t, os.RemoveAll(at("dir")))
	check(t, os.WriteFile(at("dir"), nil, 0o600))
	check(t, m.Update(t.Context()))

	first, _ := copied.Stat()
	if second, _ := os.Stat(copied.Name()); !os.SameFile(first, second) {
		t.Error("a file that had not changed was copied again")
	}
	var packed bytes.Buffer
	unpacked := t.TempDir()
	check(t, pack(t.Context(), &packed, m.Copy, ""))
	check(t, Unpack(t.Context(), &packed, unpacked))
	if got, want := contents(t, unpacked), contents(t, m.Source); !maps.Equal(got, want) || len(want) != 6 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnArchiveReachesNothingOutsideItsDirectory(t *testing.T) {
	outside := t.TempDir()
	for name, headers := range map[string][]tar.Header{
		"parent":    {{Name: "../escaped"}},
		"absolute":  {{Name: filepath.Join(outside, "escaped")}},
		"symlink":   {{Name: "out", Typeflag: tar.TypeSymlink, Linkname: outside}, {Name: "out/escaped"}},
		"hard link": {{Name: "passwd", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}},
		"device":    {{Name: "disk", Typeflag: tar.TypeBlock}},
	} {
		var packed bytes.Buffer
		zipped := gzip.NewWriter(&packed)
		entries := tar.NewWriter(zipped)
		for _, header := range headers {
			check(t, entries.WriteHeader(&header))
		}
		check(t, entries.Close())
		check(t, zipped.Close())
		dir := filepath.Join(outside, "world")
		check(t, os.Mkdir(dir, 0o700))
		if err := Unpack(t.Context(), &packed, dir); err == nil {
			t.Errorf("%s: it was unpacked", name)
		}
		check(t, os.RemoveAll(dir))
		if left := contents(t, outside); len(left) > 0 {
			t.Errorf("%s: %v was written", name, left)
		}
	}
}
