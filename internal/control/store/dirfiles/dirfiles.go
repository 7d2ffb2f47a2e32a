// Package dirfiles is store.Files in a local directory.
package dirfiles

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/disk"
)

// Dir is the directory's path. Its folders are made when they are first needed.
type Dir string

func (d Dir) path(name string) string { return filepath.Join(string(d), filepath.FromSlash(name)) }

// Write implements store.Files.
func (d Dir) Write(_ context.Context, name string, offset int64, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(d.path(name)), 0o700); err != nil {
		return err
	}
	if info, err := os.Stat(d.path(name)); offset > 0 && (errors.Is(err, fs.ErrNotExist) || err == nil && offset > info.Size()) {
		return store.ErrGap
	}
	file, err := os.OpenFile(d.path(name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err = file.Truncate(offset); err == nil {
		_, err = file.WriteAt(data, offset)
	}
	return errors.Join(err, file.Close())
}

// Rename implements store.Files.
func (d Dir) Rename(_ context.Context, from, to string) error {
	file, err := os.OpenFile(d.path(from), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close(), os.MkdirAll(filepath.Dir(d.path(to)), 0o700)); err != nil {
		return err
	}
	return disk.RenameDurably(d.path(from), d.path(to))
}

// Read implements store.Files.
func (d Dir) Read(_ context.Context, name string, offset int64, limit int) ([]byte, error) {
	file, err := os.Open(d.path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	part := make([]byte, limit)
	n, err := file.ReadAt(part, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return part[:n], err
}

// Delete implements store.Files.
func (d Dir) Delete(_ context.Context, name string) error {
	if err := os.Remove(d.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// List implements store.Files.
func (d Dir) List(_ context.Context, folder string) (files []store.File, err error) {
	entries, err := os.ReadDir(d.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, store.File{Name: path.Join(folder, entry.Name()), Size: info.Size()})
		}
	}
	return files, err
}

// Keys is store.Keys.
func (d Dir) Keys(name string, create func() ([]byte, error)) ([]byte, error) {
	return disk.Keep(d.path(name), create)
}
