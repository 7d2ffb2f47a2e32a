package archive

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"time"
)

// clockGrain covers a file that is written again within one step of its file system's clock.
const clockGrain = 2 * time.Second

// Mirror is a copy of a directory that is brought up to date by copying only what has changed.
// So most of a world is copied while its game runs, and the game has to stand still only for the rest.
type Mirror struct {
	Source, Copy string
	copied       map[string]fs.FileInfo
	updatedAt    time.Time
}

// Update makes the copy, which must exist, equal to the source.
func (m *Mirror) Update(ctx context.Context) error {
	source, err := os.OpenRoot(m.Source)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenRoot(m.Copy)
	if err != nil {
		return err
	}
	defer target.Close()
	began, copied := time.Now(), map[string]fs.FileInfo{}
	err = walk(source, ".", func(name string, info fs.FileInfo) (err error) {
		if !m.isCurrent(name, info) {
			err = copyEntry(ctx, source, target, name, info)
		}
		if err == nil {
			copied[name] = info
		}
		return err
	})
	for name := range m.copied {
		if copied[name] == nil {
			_ = target.RemoveAll(name) // it went with its directory
		}
	}
	m.copied, m.updatedAt = copied, began
	return err
}

func (m *Mirror) isCurrent(name string, info fs.FileInfo) bool {
	before := m.copied[name]
	if before == nil || before.IsDir() || info.IsDir() {
		return before != nil && before.IsDir() == info.IsDir()
	}
	return os.SameFile(before, info) && before.Size() == info.Size() && before.ModTime().Equal(info.ModTime()) &&
		info.ModTime().Before(m.updatedAt.Add(-clockGrain))
}

func copyEntry(ctx context.Context, source, target *os.Root, name string, info fs.FileInfo) error {
	if err := target.RemoveAll(name); err != nil {
		return err
	}
	switch {
	case info.IsDir():
		return target.Mkdir(name, info.Mode().Perm()|0o700)
	case !info.Mode().IsRegular():
		link, err := source.Readlink(name)
		if err != nil {
			return err
		}
		return target.Symlink(link, name)
	}
	file, err := source.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return cmp.Or(create(target, name, info.Mode().Perm(), stoppable{ctx, file}, false), target.Chtimes(name, info.ModTime(), info.ModTime()))
}
