package control

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/control/snapshot"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/control/store/dirfiles"
	"github.com/berth/berth/internal/control/store/postgres"
	"github.com/berth/berth/internal/control/store/sqlite"
	"github.com/berth/berth/internal/disk"
)

// Restore loads a backup into a PostgreSQL database if url is set, and otherwise into a data directory that the caller has locked.
// It refuses one that a control has used, and leaves nothing behind if it fails.
func Restore(ctx context.Context, backup io.Reader, dataDir, url string) (summary snapshot.Summary, err error) {
	fill := func(db store.Store, files store.Files, keys store.Keys) (err error) {
		summary, err = snapshot.Target{Store: db, Files: files, Keys: keys}.Restore(ctx, backup)
		return err
	}
	if url == "" {
		err = fillDirectory(ctx, filepath.Join(dataDir, privateName), fill)
		return summary, err
	}
	db, err := postgres.Open(ctx, url)
	if err != nil {
		return summary, err
	}
	defer db.Close()
	err = db.Fill(ctx, fill)
	return summary, err
}

func fillDirectory(ctx context.Context, private string, fill func(store.Store, store.Files, store.Keys) error) error {
	if exists(private) {
		return fmt.Errorf("%s already holds a Berth; restore into a new data directory, or move that away first", private)
	}
	unfinished := private + store.Unfinished
	defer os.RemoveAll(unfinished)
	if err := cmp.Or(os.RemoveAll(unfinished), os.Mkdir(unfinished, 0o700)); err != nil {
		return err
	}
	db, err := sqlite.Open(ctx, filepath.Join(unfinished, databaseName))
	if err != nil {
		return err
	}
	files := dirfiles.Dir(unfinished)
	if err := cmp.Or(fill(db, files, files.Keys), db.Close()); err != nil {
		return err
	}
	return disk.RenameDurably(unfinished, private)
}
