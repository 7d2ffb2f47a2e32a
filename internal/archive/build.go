package archive

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/words"
)

// The modes of a build's entries. Nothing else of a file's mode, owner or time is part of its content.
const (
	plainMode      = 0o444
	executableMode = 0o555
)

// WriteBuild writes dir to w as a tar file that is the same for the same content, and returns its SHA-256.
func WriteBuild(ctx context.Context, w io.Writer, dir string) (checksum string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	digest, rules := sha256.New(), newRules()
	entries := tar.NewWriter(io.MultiWriter(digest, w))
	if err := walk(root, ".", func(name string, info fs.FileInfo) (err error) {
		header := &tar.Header{Name: name, Mode: executableMode, Typeflag: tar.TypeDir}
		switch {
		case info.Mode().IsRegular():
			header.Typeflag, header.Size = tar.TypeReg, info.Size()
			// Windows has no such bit, and any file may be the program.
			if info.Mode()&0o111 == 0 && runtime.GOOS != "windows" {
				header.Mode = plainMode
			}
		case !info.IsDir():
			header.Linkname, err = root.Readlink(name)
			header.Typeflag, header.Linkname = tar.TypeSymlink, filepath.ToSlash(header.Linkname)
		}
		if err := cmp.Or(err, rules.admit(header)); err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg {
			return entries.WriteHeader(header)
		}
		return packFile(ctx, entries, root, name, header)
	}); err != nil {
		return "", err
	}
	err = cmp.Or(rules.finish(), entries.Close())
	return hex.EncodeToString(digest.Sum(nil)), err
}

// CheckBuild reads a gzipped build to its end, and returns the size of its files if every node would unpack it.
func CheckBuild(ctx context.Context, r io.Reader, checksum string) (size int64, err error) {
	return readBuild(ctx, r, checksum, func(*tar.Header, io.Reader) error { return nil })
}

// UnpackBuild fills the empty directory dir with read-only files, durably. After an error the caller discards dir.
func UnpackBuild(ctx context.Context, r io.Reader, checksum, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var dirs []string
	_, err = readBuild(ctx, r, checksum, func(header *tar.Header, content io.Reader) error {
		switch mode := fs.FileMode(plainMode); header.Typeflag {
		case tar.TypeDir:
			dirs = append(dirs, header.Name)
			return root.Mkdir(header.Name, 0o700)
		case tar.TypeSymlink:
			return root.Symlink(header.Linkname, header.Name)
		default:
			if header.Mode&0o111 != 0 {
				mode = executableMode
			}
			return cmp.Or(create(root, header.Name, mode, content, true), root.Chmod(header.Name, mode))
		}
	})
	for _, name := range dirs {
		err = cmp.Or(err, root.Chmod(name, executableMode))
	}
	return err
}

func readBuild(ctx context.Context, r io.Reader, checksum string, take func(*tar.Header, io.Reader) error) (size int64, err error) {
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return 0, fmt.Errorf("read the archive: %w", err)
	}
	digest, rules := sha256.New(), newRules()
	// The limit also holds for what no header declares, such as a tail of zeros.
	limited := &io.LimitedReader{R: stoppable{ctx, zipped}, N: build.MaxBytes + 1}
	stream := io.TeeReader(limited, digest)
	entries := tar.NewReader(stream)
	header, err := entries.Next()
	for ; err == nil; header, err = entries.Next() {
		if header.Name = path.Clean(header.Name); header.Name == "." && header.Typeflag == tar.TypeDir {
			continue
		}
		if err := rules.admit(header); err != nil {
			return 0, err
		}
		if err := take(header, entries); err != nil {
			return 0, fmt.Errorf("unpack %s: %w", words.Quote(header.Name), err)
		}
	}
	if errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, stream)
	}
	switch {
	case limited.N == 0:
		return 0, errTooLarge
	case err != nil:
		return 0, fmt.Errorf("read the archive: %w", err)
	case hex.EncodeToString(digest.Sum(nil)) != checksum:
		return 0, errors.New("the archive does not have its SHA-256")
	}
	return rules.size, rules.finish()
}

var errTooLarge = fmt.Errorf("the build is larger than the limit of %d GiB", build.MaxBytes>>30)

// rules is what the writer, control and the nodes all require of a build's entries.
type rules struct {
	// isDir is keyed by the hash of each name so far, which bounds its memory.
	isDir map[[sha256.Size]byte]bool
	size  int64
}

func newRules() *rules {
	return &rules{isDir: map[[sha256.Size]byte]bool{sha256.Sum256([]byte(".")): true}}
}

func (r *rules) admit(header *tar.Header) error {
	var problem string
	name := header.Name
	key := sha256.Sum256([]byte(name))
	switch _, repeated := r.isDir[key]; {
	case len(r.isDir) > build.MaxEntries:
		return fmt.Errorf("the build has more than the limit of %d entries", build.MaxEntries)
	case header.Size < 0 || header.Size > build.MaxBytes-r.size:
		return errTooLarge
	case max(len(name), len(header.Linkname)) > build.MaxPath:
		problem = fmt.Sprintf("has a path of more than %d bytes", build.MaxPath)
	case !filepath.IsLocal(name):
		problem = "would lie outside the build"
	case strings.Contains(name+header.Linkname, `\`):
		problem = "has a backslash in its path"
	case repeated:
		problem = "is in the archive twice"
	case !r.isDir[sha256.Sum256([]byte(path.Dir(name)))]:
		problem = "does not follow an entry for its directory"
	case header.Typeflag == tar.TypeSymlink && !staysInside(name, header.Linkname):
		problem = fmt.Sprintf("is a link to %s, which may lead outside the build", words.Quote(header.Linkname))
	case header.Typeflag != tar.TypeSymlink && header.Typeflag != tar.TypeDir && header.Typeflag != tar.TypeReg:
		problem = "is no file, directory or symbolic link"
	default:
		r.isDir[key], r.size = header.Typeflag == tar.TypeDir, r.size+header.Size
		return nil
	}
	return fmt.Errorf("%s %s", words.Quote(name), problem)
}

func (r *rules) finish() error {
	if len(r.isDir) == 1 {
		return errors.New("the build is empty")
	}
	return nil
}

// staysInside lets a link climb only at its start, through the real directories above it. Further on, ".." could follow another link.
func staysInside(name, target string) bool {
	above := strings.Count(name, "/")
	for part := range strings.SplitSeq(target, "/") {
		switch {
		case part == ".." && above == 0:
			return false
		case part == "..":
			above--
		case part != "." && part != "":
			above = 0
		}
	}
	return target != "" && !path.IsAbs(target) && filepath.VolumeName(target) == ""
}
