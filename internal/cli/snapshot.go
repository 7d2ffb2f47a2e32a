package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/control"
	"github.com/berth/berth/internal/control/snapshot"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/control/store/postgres"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/disk"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

// storeVariable keeps a database's password out of the arguments.
const storeVariable = "BERTH_STORE"

func addStoreFlag(command *cobra.Command) func() (postgresURL string, err error) {
	value := command.Flags().String("store", "", "sqlite, or a postgres:// `URL` that replicas share (default: "+storeVariable+", or sqlite)")
	return func() (string, error) {
		switch address := strings.TrimSpace(cmp.Or(*value, os.Getenv(storeVariable), "sqlite")); {
		case postgres.IsURL(address):
			return address, nil
		case !strings.EqualFold(address, "sqlite"):
			// The value is not repeated, since it may hold a password.
			return "", usagef("--store or %s must be sqlite, or a URL such as postgres://berth@db.example.com/berth", storeVariable)
		}
		return "", nil
	}
}

func backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the whole installation while it serves",
		Long: "Save all records, events, keys, builds and worlds' backups, as of one moment, and check the file.\n" +
			"Whoever has the file can operate the installation. For one world, use \"berth world backup\".",
		Example: "  berth backup berth-$(date +%F).tar.gz",
		Args:    takes(1, 1),
	}
	addOutputFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		asJSON, err := wantsJSON(command)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if err := checkBackupTarget(ctx, args[0]); err != nil {
			return err
		}
		summary, err := saveSnapshot(ctx, args[0])
		if err == nil {
			progress("Keep %s secret: whoever has it can operate the installation.", args[0])
		}
		return printSummary(asJSON, "Saved", summary, err)
	}
	return command
}

// checkBackupTarget refuses to replace anything but a backup, and to take a world's name for a file's.
func checkBackupTarget(ctx context.Context, path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return usagef("%s is no ordinary file; name the file to write", words.Quote(path))
	} else if err == nil && info.Size() > 0 && !snapshot.IsBackup(path) {
		return fmt.Errorf("%s exists and is no backup, so it is not replaced; choose another name", words.Quote(path))
	}
	berth, err := client.FromEnv()
	if err != nil {
		return err
	}
	defer berth.Close()
	if _, err := berth.GetWorld(ctx, &berthv1.GetWorldRequest{Name: path}); err == nil {
		return usagef(`%s is a world, so use "berth world backup %[1]s"; to save the whole installation in a file of that name, write ./%[1]s`, path)
	}
	return nil
}

func printSummary(asJSON bool, done string, summary snapshot.Summary, err error) error {
	switch {
	case err != nil:
	case asJSON:
		err = json.NewEncoder(os.Stdout).Encode(summary)
	default:
		_, err = fmt.Printf("%s %s.\n", done, summary)
	}
	return err
}

// saveSnapshot replaces the file at path only with a backup that it has read through.
func saveSnapshot(ctx context.Context, path string) (summary snapshot.Summary, err error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*"+store.Unfinished)
	if err != nil {
		return summary, fmt.Errorf("write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	defer file.Close()
	body, err := requestSnapshot(ctx)
	if err != nil {
		return summary, err
	}
	defer body.Close()
	if _, err := io.Copy(file, body); err != nil {
		return summary, fmt.Errorf("the backup was broken off: %w", err)
	}
	if summary, err = (snapshot.Target{}).Restore(ctx, io.NewSectionReader(file, 0, math.MaxInt64)); err != nil {
		return summary, err
	}
	if err := cmp.Or(file.Sync(), file.Close()); err != nil {
		return summary, err
	}
	return summary, disk.RenameDurably(file.Name(), path)
}

func requestSnapshot(ctx context.Context) (io.ReadCloser, error) {
	config, err := client.ConfigFromEnv()
	if err != nil {
		return nil, err
	}
	caller, err := dialing.NewHTTPClient(strings.TrimSpace(config.Token), "", config.CAFile)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(config.URL, "/")+snapshot.Path, nil)
	if err != nil {
		return nil, err
	}
	response, err := caller.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from Berth: %w%s", err, dialing.Advice(err))
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		var refusal struct{ Message string }
		_ = json.NewDecoder(io.LimitReader(response.Body, 4<<10)).Decode(&refusal) // the status says enough
		return nil, errors.New(cmp.Or(refusal.Message, response.Status))
	}
	return response.Body, nil
}

func restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into a new data directory or PostgreSQL database",
		Long: "Load a file from \"berth backup\" into a store that no control has used, and then start control on it.\n" +
			"Either kind of store takes the backup of either, so this is also how to move from SQLite to PostgreSQL.",
		Example: "  berth restore berth.tar.gz --data /var/lib/berth\n  berth restore berth.tar.gz --store postgres://berth@db.example.com/berth",
		Args:    takes(1, 1),
	}
	dataDir, storeURL := addDataFlag(command), addStoreFlag(command)
	addOutputFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		asJSON, formatErr := wantsJSON(command)
		url, err := storeURL()
		if err := cmp.Or(formatErr, err); err != nil {
			return err
		}
		if url != "" && *dataDir != "" {
			return usagef("--data is for SQLite, and the store is PostgreSQL; leave it out, or add --store sqlite")
		}
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if url == "" {
			r, err := beginRole(ctx, *dataDir)
			if err != nil {
				return err
			}
			defer r.end()
			*dataDir = r.dataDir
		}
		summary, err := control.Restore(ctx, file, *dataDir, url)
		return printSummary(asJSON, "Restored", summary, err)
	}
	return command
}
