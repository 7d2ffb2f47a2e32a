package worlds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/berth/berth/internal/archive"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/link"
)

// job is a backup or a restore that runs beside a world's loop. Its zero value is none.
type job struct {
	id   string
	stop context.CancelFunc
	done chan struct{}
}

// cancel returns once the job has cleaned up.
func (j *job) cancel() {
	if j.stop != nil {
		j.stop()
		<-j.done
	}
	*j = job{}
}

// switchJob makes id the job that runs, or none if id is empty. work gets an empty directory.
func (t *tender) switchJob(j *job, id, dirName string, work func(ctx context.Context, dir string, dirErr error)) {
	if j.id == id {
		return
	}
	if j.cancel(); id == "" {
		return
	}
	ctx, stop := context.WithCancel(t.m.running)
	*j = job{id: id, stop: stop, done: make(chan struct{})}
	dir, done := t.path(dirName), j.done
	t.m.routines.Go(func() {
		defer close(done)
		defer os.RemoveAll(dir)
		work(ctx, dir, cmp.Or(os.RemoveAll(dir), os.Mkdir(dir, 0o700)))
	})
}

func (t *tender) stepBackup() {
	transfer, files := exchange.Transfer{World: t.id, Backup: t.Desired.Backup}, t.Desired.Game.Files
	t.switchJob(&t.backup, transfer.Backup, "backup", func(ctx context.Context, dir string, err error) {
		if err == nil {
			err = t.snapshot(ctx, dir)
		}
		if err == nil {
			err = removeSecrets(dir, files)
		}
		if err == nil {
			err = whileControlIsAway(ctx, func() error { return t.upload(ctx, dir, transfer) })
		}
		if err != nil && ctx.Err() == nil {
			transfer.Failure = err.Error()
			_ = whileControlIsAway(ctx, func() error { return second(t.m.Transfer(ctx, transfer)) }) // control has given it up
		}
	})
}

func second[T any](_ T, err error) error { return err }

// whileControlIsAway repeats try until it has reached control.
func whileControlIsAway(ctx context.Context, try func() error) error {
	for {
		if err := try(); !fault.IsTransient(err) || !link.Pause(ctx, time.Second) {
			return err
		}
	}
}

// snapshot fills dir with the world's files as they were at one moment after a save.
func (t *tender) snapshot(ctx context.Context, dir string) error {
	var stillSince time.Time
	if err := t.do(ctx, func() error {
		switch {
		case t.Status.Directory == "":
			return errors.New("its node does not have the world's files")
		case t.Status.State == world.Awake:
			return t.saveGame()
		}
		stillSince = t.Status.Since
		return nil
	}); err != nil {
		return err
	}
	mirror := &archive.Mirror{Source: t.filesDir(), Copy: dir}
	if err := mirror.Update(ctx); err != nil {
		return err
	}
	return t.do(ctx, func() error {
		if t.Status.Since.Equal(stillSince) {
			return nil
		}
		if t.Process == nil || t.Status.Frozen {
			return mirror.Update(ctx)
		}
		// The players' packets wait in the kernel meanwhile.
		err := t.m.Runtime.Freeze(t.Process.ID)
		if err == nil {
			err = mirror.Update(ctx)
		}
		return errors.Join(err, t.m.Runtime.Thaw(t.Process.ID))
	})
}

// removeSecrets keeps the node's secrets from control. The next boot writes them again.
func removeSecrets(dir string, files map[string]game.File) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, file := range files {
		if !file.UsesSecret() {
			continue
		}
		present, err := root.ReadFile(name)
		if err == nil {
			err = root.WriteFile(name, []byte(file.WithoutSecrets(string(present))), 0o600)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("take the secrets out of %s: %w", name, err)
		}
	}
	return nil
}

func (t *tender) upload(ctx context.Context, dir string, transfer exchange.Transfer) error {
	size, checksum, err := archive.Send(ctx, dir, "", func(offset int64, data []byte) error {
		part := transfer
		part.Offset, part.Data = offset, data
		return second(t.m.Transfer(ctx, part))
	})
	if err != nil {
		return err
	}
	transfer.Offset, transfer.SHA256 = size, checksum
	return second(t.m.Transfer(ctx, transfer))
}
