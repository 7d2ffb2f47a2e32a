package snapshot

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

// Target is an unused store to restore into. The zero value takes nothing, and so only checks a backup.
type Target struct {
	Store store.Store
	Files store.Files
	Keys  store.Keys
}

var fileName = regexp.MustCompile(`^(` + strings.Join(store.Folders, "|") + `)/[a-zA-Z0-9][a-zA-Z0-9._-]{0,200}$`)

type reader struct {
	Target
	head     head
	position store.Position
	summary  Summary
}

// Restore reads a whole backup into the target. After an error that holds a part of it, and has to be thrown away.
func (t Target) Restore(ctx context.Context, backup io.Reader) (Summary, error) {
	unpacked, err := gzip.NewReader(backup)
	if err != nil {
		return Summary{}, notABackup(err)
	}
	r, archive := &reader{Target: t}, tar.NewReader(unpacked)
	for ctx.Err() == nil {
		entry, err := archive.Next()
		switch {
		case r.head.Format == 0 && (err != nil || entry.Name != headName):
			return r.summary, notABackup(cmp.Or(err, errors.New("it does not start with "+headName)))
		case err != nil:
			return r.summary, damaged(err)
		case entry.Name == endName:
			return r.summary, r.finish(ctx, archive, unpacked)
		}
		if err := r.take(ctx, entry.Name, archive); err != nil {
			return r.summary, err
		}
	}
	return r.summary, context.Cause(ctx)
}

// IsBackup reports whether the file at path begins as a backup does.
func IsBackup(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return false
	}
	entry, err := tar.NewReader(unpacked).Next()
	return err == nil && entry.Name == headName
}

func notABackup(cause error) error {
	return fault.Invalid.Errorf("this is not a file that berth backup has written: %v", cause)
}

func damaged(cause error) error {
	return fault.Invalid.Errorf("the backup is damaged or cut short: %v", cause)
}

func readWhole(entry io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(entry, maxEntry+1))
	if err == nil && len(content) > maxEntry {
		err = fmt.Errorf("an entry has more than %d bytes", maxEntry)
	}
	if err != nil {
		return nil, damaged(err)
	}
	return content, nil
}

func (r *reader) take(ctx context.Context, path string, entry io.Reader) error {
	folder, name, _ := strings.Cut(path, "/")
	if folder == filesFolder && fileName.MatchString(name) && !strings.HasSuffix(name, store.Unfinished) {
		return r.takeFile(ctx, name, entry)
	}
	content, err := readWhole(entry)
	switch {
	case err != nil:
	case path == headName:
		if json.Unmarshal(content, &r.head) != nil || r.head.Format < 1 {
			err = notABackup(errors.New(headName + " names no format"))
		} else if r.head.Format > format {
			err = fault.Unsupported.Errorf("the backup has format %d, from a newer Berth; this one reads up to %d", r.head.Format, format)
		}
	case folder == recordsFolder || folder == eventsFolder:
		err = r.takeLines(ctx, content)
	case folder != keysFolder || !slices.Contains(keyNames, name):
		err = fault.Invalid.Errorf("the backup holds %s, which this Berth does not know", words.Quote(path))
	default:
		if r.summary.Keys++; r.Keys != nil {
			_, err = r.Keys(name, func() ([]byte, error) { return content, nil })
		}
	}
	return err
}

func (r *reader) takeLines(ctx context.Context, content []byte) error {
	var batch store.Batch
	for text := range bytes.Lines(content) {
		var l line
		if err := json.Unmarshal(text, &l); err != nil {
			return damaged(err)
		}
		if l.Kind != "" {
			decoded, err := store.Decode(l.Kind, l.Body)
			if err != nil {
				return fault.Invalid.Errorf("the backup is damaged, or from a newer Berth: %v", err)
			}
			batch.Puts = append(batch.Puts, decoded)
			continue
		}
		batch.Events = append(batch.Events, store.Event{Seq: l.Seq})
		if err := json.Unmarshal(l.Body, &batch.Events[len(batch.Events)-1]); err != nil {
			return damaged(err)
		}
	}
	r.summary.Records, r.summary.Events = r.summary.Records+len(batch.Puts), r.summary.Events+len(batch.Events)
	return r.commit(ctx, batch)
}

func (r *reader) commit(ctx context.Context, batch store.Batch) error {
	if r.Store == nil {
		return nil
	}
	batch.Base = r.position
	r.position = batch.Next()
	return r.Store.Commit(ctx, batch)
}

func (r *reader) takeFile(ctx context.Context, name string, entry io.Reader) error {
	r.summary.Files++
	if r.Files == nil {
		return nil
	}
	part := make([]byte, store.MaxPart)
	for offset, n := int64(0), len(part); n == len(part); offset += store.MaxPart {
		// An entry that is cut short fails again at the next one.
		n, _ = io.ReadFull(entry, part)
		if err := r.Files.Write(ctx, name+store.Unfinished, offset, part[:n]); err != nil {
			return err
		}
	}
	return r.Files.Rename(ctx, name+store.Unfinished, name)
}

// finish reads to the very end, where the checksum is.
func (r *reader) finish(ctx context.Context, entry, rest io.Reader) error {
	var promised Summary
	content, err := readWhole(entry)
	if err == nil {
		_, err = readWhole(rest)
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, &promised); err != nil || promised != r.summary {
		return damaged(fmt.Errorf("it has %s, and should have %s", r.summary, promised))
	}
	// The oldest events may have been pruned, so their number is not the last one's.
	r.position.LastEvent = r.head.LastEvent
	return r.commit(ctx, store.Batch{})
}
