// Package archive packs a world's directory or a build as a gzipped tar file, and unpacks one without letting it reach anywhere else.
package archive

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
)

const maxEntries = 10_000_000

// stoppable ends a long copy when its context does.
type stoppable struct {
	ctx    context.Context
	source io.Reader
}

func (s stoppable) Read(buffer []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.source.Read(buffer)
}

// walk visits the directories, regular files and symbolic links below root, by name and parents first. It leaves out what vanishes meanwhile.
func walk(root *os.Root, dir string, visit func(name string, info fs.FileInfo) error) error {
	handle, err := root.Open(dir)
	if err != nil {
		return err
	}
	// Unlike fs.WalkDir, this also takes names that are not UTF-8.
	names, err := handle.Readdirnames(0)
	if err = errors.Join(err, handle.Close()); err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		name = path.Join(dir, name)
		info, err := root.Lstat(name)
		if err == nil && info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) == 0 {
			if err = visit(name, info); err == nil && info.IsDir() {
				err = walk(root, name, visit)
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// pack writes what dir holds to w, with every name below prefix. A symbolic link stays a link.
func pack(ctx context.Context, w io.Writer, dir, prefix string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	entries := tar.NewWriter(zipped)
	if err := walk(root, ".", func(name string, info fs.FileInfo) error {
		return packEntry(ctx, entries, root, name, path.Join(prefix, name), info)
	}); err != nil {
		return err
	}
	return cmp.Or(entries.Close(), zipped.Close())
}

func packEntry(ctx context.Context, entries *tar.Writer, root *os.Root, name, packedAs string, info fs.FileInfo) (err error) {
	header := &tar.Header{Name: packedAs, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch {
	case info.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, packedAs+"/"
		return entries.WriteHeader(header)
	case !info.Mode().IsRegular():
		if header.Linkname, err = root.Readlink(name); err != nil {
			return err
		}
		header.Typeflag = tar.TypeSymlink
		return entries.WriteHeader(header)
	}
	header.Size = info.Size()
	return packFile(ctx, entries, root, name, header)
}

func packFile(ctx context.Context, entries *tar.Writer, root *os.Root, name string, header *tar.Header) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := entries.WriteHeader(header); err != nil {
		return err
	}
	if _, err = io.Copy(entries, stoppable{ctx, file}); errors.Is(err, tar.ErrWriteTooLong) || err == nil && entries.Flush() != nil {
		return fmt.Errorf("%s changed while it was being read; stop the program that writes it", words.Quote(name))
	}
	return err
}

// Unpack fills the empty directory dir from r, durably.
func Unpack(ctx context.Context, r io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return fmt.Errorf("read the archive: %w", err)
	}
	entries, size := tar.NewReader(stoppable{ctx, zipped}), int64(0)
	for range maxEntries {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, zipped) // gzip's checksum comes last
			return err
		}
		if err != nil {
			return fmt.Errorf("read the archive: %w", err)
		}
		if size += min(header.Size, world.MaxBackupBytes+1); size > world.MaxBackupBytes {
			return fmt.Errorf("the archive holds more than the limit of %d bytes", int64(world.MaxBackupBytes))
		}
		if err := unpackEntry(root, header, entries); err != nil {
			return fmt.Errorf("unpack %s: %w", words.Quote(header.Name), err)
		}
	}
	return fmt.Errorf("the archive has more than the limit of %d entries", maxEntries)
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name, mode := path.Clean(header.Name), fs.FileMode(header.Mode).Perm()
	if !filepath.IsLocal(name) {
		return errors.New("it would lie outside the world's directory")
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, mode|0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return root.Link(header.Linkname, name)
	case tar.TypeReg:
		return cmp.Or(create(root, name, mode, content, true), root.Chtimes(name, header.ModTime, header.ModTime))
	default:
		return errors.New("it is no file, directory or link")
	}
}

func create(root *os.Root, name string, mode fs.FileMode, content io.Reader, durably bool) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode|0o600)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil && durably {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
