package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/build"
)

func zip(content []byte) (zipped io.Reader, checksum string) {
	var buffer bytes.Buffer
	w, _ := gzip.NewWriterLevel(&buffer, gzip.BestSpeed)
	_, _ = w.Write(content)
	_ = w.Close()
	return &buffer, fmt.Sprintf("%x", sha256.Sum256(content))
}

func tarOf(headers ...tar.Header) []byte {
	var buffer bytes.Buffer
	w := tar.NewWriter(&buffer)
	for _, header := range headers {
		_ = w.WriteHeader(&header)
	}
	_ = w.Close() // it fails after a header that only claims a size
	return buffer.Bytes()
}

func link(name, target string) tar.Header {
	return tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
}

func TestABuildDependsOnItsContentAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	write := func(mode os.FileMode, names ...string) (packed []byte) {
		dir := t.TempDir()
		check(t, os.Mkdir(filepath.Join(dir, "bin"), 0o700))
		check(t, os.Symlink("../b", filepath.Join(dir, "bin/link")))
		for i, name := range names {
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(name), mode))
			check(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Unix(int64(i), 0)))
		}
		var buffer bytes.Buffer
		checksum, err := WriteBuild(t.Context(), &buffer, dir)
		check(t, err)
		if _, want := zip(buffer.Bytes()); checksum != want {
			t.Errorf("the checksum is %s, want %s", checksum, want)
		}
		return buffer.Bytes()
	}
	first := write(0o755, "a", "b")
	if !bytes.Equal(first, write(0o700, "b", "a")) || bytes.Equal(first, write(0o644, "a", "b")) {
		t.Error("order, times or other modes than the one to execute count")
	}
	zipped, checksum := zip(first)
	dir := t.TempDir()
	check(t, UnpackBuild(t.Context(), zipped, checksum, dir))
	defer func() { check(t, os.Chmod(filepath.Join(dir, "bin"), 0o700)) }()
	got := contents(t, dir)
	_, got["bin/link"], _ = strings.Cut(got["bin/link"], " ") // a link's mode depends on the system
	if want := map[string]string{"a": `-r-xr-xr-x  "a"`, "b": `-r-xr-xr-x  "b"`, "bin": `dr-xr-xr-x  ""`, "bin/link": `../b "b"`}; !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestABadBuildIsRefused(t *testing.T) {
	dir := tar.Header{Name: "d/", Typeflag: tar.TypeDir}
	for _, c := range []struct {
		want    string
		entries []tar.Header
	}{
		{"outside", []tar.Header{{Name: "../x"}}},
		{"outside", []tar.Header{{Name: "/x"}}},
		{"outside", []tar.Header{dir, {Name: "d/../../x"}}},
		{"outside", []tar.Header{link("l", "/x")}},
		{"outside", []tar.Header{dir, link("d/l", "../../x")}},
		{"outside", []tar.Header{link("here", "."), link("l", "here/..")}},
		{"its directory", []tar.Header{link("here", "."), link("here/l", "..")}},
		{"twice", []tar.Header{link("l", "x"), {Name: "l"}}},
		{"no file, directory", []tar.Header{{Name: "x"}, {Name: "l", Linkname: "x", Typeflag: tar.TypeLink}}},
		{"no file, directory", []tar.Header{{Name: "x", Typeflag: tar.TypeFifo}}},
		{"backslash", []tar.Header{{Name: `a\x`}}},
		{"1024 bytes", []tar.Header{{Name: strings.Repeat("x", 1025)}}},
		{"64 GiB", []tar.Header{{Name: "x", Size: build.MaxBytes + 1}}},
		{"unexpected EOF", []tar.Header{{Name: "x", Size: 1}}},
		{"empty", nil},
	} {
		zipped, checksum := zip(tarOf(c.entries...))
		if _, err := CheckBuild(t.Context(), zipped, checksum); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %v: got %v, want %s", c.entries, err, c.want)
		}
	}
	zipped, _ := zip(tarOf(dir))
	if _, err := CheckBuild(t.Context(), zipped, strings.Repeat("0", 64)); err == nil || !strings.Contains(err.Error(), "SHA-256") {
		t.Errorf("with a wrong hash: got %v", err)
	}
}

func FuzzUnpackBuild(f *testing.F) {
	f.Add(tarOf(tar.Header{Name: "d/", Typeflag: tar.TypeDir}, link("d/l", "../x"), tar.Header{Name: "x"}))
	f.Fuzz(func(t *testing.T, content []byte) {
		dir, _ := filepath.EvalSymlinks(t.TempDir())
		zipped, checksum := zip(content)
		_ = UnpackBuild(t.Context(), zipped, checksum, dir)
		_ = filepath.WalkDir(dir, func(name string, entry os.DirEntry, _ error) error {
			if target, err := filepath.EvalSymlinks(name); err == nil && !strings.HasPrefix(target, dir) {
				t.Errorf("%s leads to %s", name, target)
			}
			if entry.IsDir() {
				check(t, os.Chmod(name, 0o700))
			}
			return nil
		})
	})
}
