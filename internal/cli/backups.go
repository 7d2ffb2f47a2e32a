package cli

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/archive"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/link"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func worldBackupCommand() *cobra.Command {
	request := &berthv1.CreateBackupRequest{}
	command := clientCommand{
		use: "backup NAME", short: "Save a world and copy its files to control; its players stay on", args: takes(1, 1), waits: true, complete: completeNames(worlds.name),
		run: func(in invocation) error {
			request.World = in.args[0]
			response, err := in.CreateBackup(in.ctx, request)
			b := response.GetBackup()
			for err == nil && b.GetState() == "pending" {
				if !link.Pause(in.ctx, pollInterval) {
					return fmt.Errorf("interrupted; backup %s goes on", b.GetId())
				}
				b, err = backups.get(in, b.GetId())
			}
			if err != nil {
				return err
			}
			if b.GetState() != "complete" {
				return fmt.Errorf("backup %s is %s: %s", b.GetId(), b.GetState(), b.GetReason())
			}
			return in.report(b, "backup %s: complete, %s", b.GetId(), byteSize(b.GetSize()))
		},
	}.build()
	command.Flags().StringVar(&request.Key, "key", "", "an idempotency `KEY`: the same key gives the same backup")
	return command
}

const purgeHelp = "delete the files that are replaced (default: keep them on their node)"

func worldRestoreCommand() *cobra.Command {
	request := &berthv1.RestoreWorldRequest{}
	command := clientCommand{
		use: "restore NAME [BACKUP]", short: "Replace a world's files by a backup, its newest by default; its players are disconnected",
		example: "  berth world restore friends\n  berth world restore friends BACKUP --node eu-2", args: takes(1, 2), waits: true, complete: completeNames(worlds.name),
		run: func(in invocation) error {
			if request.Name = in.args[0]; len(in.args) == 2 {
				request.Backup = in.args[1]
			}
			return restoreWorld(in, request)
		},
	}.build()
	command.Flags().StringVar(&request.Node, "node", "", "move the world to this `NODE`")
	command.Flags().BoolVar(&request.Purge, "purge", false, purgeHelp)
	return command
}

func restoreWorld(in invocation, request *berthv1.RestoreWorldRequest) error {
	response, err := in.RestoreWorld(in.ctx, request)
	if err != nil {
		return err
	}
	if request.GetBackup() == "" {
		progress("Restoring %s, the newest backup or import.", response.GetBackup())
	}
	w, err := awaitWorld(in, response.GetWorld())
	switch outcome := w.GetLastRestore(); {
	case err != nil:
		return err
	case outcome.GetId() != response.GetRestore():
		return fmt.Errorf("the restore was overtaken; %w", worldFailure(w))
	case outcome.GetError() != "":
		return fmt.Errorf("world %s was not restored: %s", w.GetName(), outcome.GetError())
	case outcome.GetKeptDirectory() != "":
		progress("The files that it had are kept in %s on node %s.", outcome.GetKeptDirectory(), response.GetWorld().GetNode())
	}
	if warning := w.GetLastRestore().GetWarning(); warning != "" {
		progress("warning: %s", warning)
	}
	if w.GetState() == "failed" {
		return fmt.Errorf("the files are in place, but %w", worldFailure(w))
	}
	return in.reportWorld(w)
}

func worldImportCommand() *cobra.Command {
	request := &berthv1.RestoreWorldRequest{}
	var into string
	command := clientCommand{
		use: "import NAME DIR", short: "Replace a world's files by a copy of a directory on this machine", args: takes(2, 2), waits: true,
		example: "  berth world import survival /srv/minecraft\n  berth world import friends ~/.minetest/worlds/home --into world",
		check: func(args []string) error {
			if into = path.Clean(into); !fs.ValidPath(into) {
				return usagef("--into %s must be a path inside the world's directory, such as world", words.Quote(into))
			}
			if err := checkDirectory(args[1]); err != nil {
				return err
			}
			if entries, err := os.ReadDir(args[1]); len(entries) == 0 {
				return cmp.Or(err, fmt.Errorf("%s is empty, so the world would lose its files and get none", args[1]))
			}
			return nil
		},
		run: func(in invocation) (err error) {
			if request.Backup, err = upload(in, in.args[0], in.args[1], into); err != nil {
				return err
			}
			request.Name = in.args[0]
			return restoreWorld(in, request)
		},
	}.build()
	command.ValidArgsFunction = nil
	command.Flags().StringVar(&into, "into", ".", "put it at this `PATH` inside the world's directory")
	command.Flags().BoolVar(&request.Purge, "purge", false, purgeHelp)
	return command
}

// upload makes a backup of a world out of a directory, and returns its id.
func upload(in invocation, world, dir, prefix string) (string, error) {
	created, err := in.CreateBackup(in.ctx, &berthv1.CreateBackupRequest{World: world, Upload: true})
	if err != nil {
		return "", err
	}
	id, shownAt := created.GetBackup().GetId(), time.Now()
	size, checksum, err := archive.Send(in.ctx, dir, prefix, func(offset int64, data []byte) error {
		if time.Since(shownAt) > 2*time.Second {
			shownAt = time.Now()
			progress("%s sent", byteSize(offset))
		}
		_, err := in.UploadBackup(in.ctx, &berthv1.UploadBackupRequest{Id: id, Offset: offset, Data: data})
		return err
	})
	if err == nil {
		_, err = in.UploadBackup(in.ctx, &berthv1.UploadBackupRequest{Id: id, Offset: size, Sha256: checksum})
	}
	if err != nil {
		ctx, cancel := in.cleanupContext()
		defer cancel()
		_, _ = in.DeleteBackup(ctx, &berthv1.DeleteBackupRequest{Id: id}) // otherwise it fails at its deadline
		return "", err
	}
	progress("Uploaded as backup %s, %s.", id, byteSize(size))
	return id, nil
}
