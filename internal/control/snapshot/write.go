package snapshot

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
)

// Source is an installation that can be backed up while it serves. It is also its store.Files, and puts deletions off
// while a backup runs, so that each file that the backup's records name is still there.
type Source struct {
	store.Files
	Store store.Store
	Keys  store.Keys

	mu sync.Mutex
	// doomed is nil unless a backup runs.
	doomed map[string]bool
}

// Delete implements store.Files.
func (s *Source) Delete(ctx context.Context, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.doomed != nil && !strings.HasSuffix(name, store.Unfinished) {
		s.doomed[name] = true
		return nil
	}
	return s.Files.Delete(ctx, name)
}

// Rename implements store.Files.
func (s *Source) Rename(ctx context.Context, from, to string) error {
	s.mu.Lock()
	delete(s.doomed, to)
	s.mu.Unlock()
	return s.Files.Rename(ctx, from, to)
}

func (s *Source) begin() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.doomed != nil {
		return false
	}
	s.doomed = map[string]bool{}
	return true
}

func (s *Source) finish(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range s.doomed {
		if err := s.Files.Delete(ctx, name); err != nil {
			slog.Warn("a file could not be deleted", "file", name, "error", err)
		}
	}
	s.doomed = nil
}

// Backup writes the installation as of one commit. It refuses while another backup runs.
func (s *Source) Backup(ctx context.Context, w io.Writer) error {
	if !s.begin() {
		return fault.Unavailable.Errorf("another backup is being taken; try again when it is done")
	}
	defer s.finish(context.WithoutCancel(ctx))
	packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	out := &writer{archive: tar.NewWriter(packed), time: time.Now()}
	for _, step := range []func() error{
		func() error { return s.Store.Export(ctx, out) }, out.flush,
		func() error { return out.addKeys(s.Keys) }, func() error { return out.addFiles(ctx, s.Files) },
		func() error { return out.addJSON(endName, out.summary) }, out.archive.Close, packed.Close,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// writer is a store.Sink.
type writer struct {
	archive *tar.Writer
	time    time.Time
	summary Summary
	// lines belong into folder.
	folder string
	lines  bytes.Buffer
	chunks int
}

func (w *writer) begin(name string, size int64) error {
	return w.archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: w.time})
}

func (w *writer) add(name string, content []byte) error {
	err := w.begin(name, int64(len(content)))
	if err == nil {
		_, err = w.archive.Write(content)
	}
	return err
}

func (w *writer) addJSON(name string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.add(name, content)
}

func (w *writer) Position(position store.Position) error {
	return w.addJSON(headName, head{Format: format, Time: w.time, LastEvent: position.LastEvent})
}

func (w *writer) Record(kind record.Kind, body []byte) error {
	w.summary.Records++
	return w.addLine(recordsFolder, line{Kind: kind, Body: body})
}

func (w *writer) Event(seq int64, body []byte) error {
	w.summary.Events++
	return w.addLine(eventsFolder, line{Seq: seq, Body: body})
}

func (w *writer) addLine(folder string, l line) error {
	if folder != w.folder || w.lines.Len() >= chunkBytes {
		if err := w.flush(); err != nil {
			return err
		}
	}
	w.folder = folder
	return json.NewEncoder(&w.lines).Encode(l)
}

func (w *writer) flush() error {
	if w.lines.Len() == 0 {
		return nil
	}
	defer w.lines.Reset()
	w.chunks++
	return w.add(fmt.Sprintf("%s/%06d.jsonl", w.folder, w.chunks), w.lines.Bytes())
}

func (w *writer) addKeys(keys store.Keys) error {
	none := errors.New("the installation has never needed this key")
	for _, name := range keyNames {
		content, err := keys(name, func() ([]byte, error) { return nil, none })
		if err == nil {
			w.summary.Keys++
			err = w.add(keysFolder+"/"+name, content)
		}
		if err != nil && !errors.Is(err, none) {
			return err
		}
	}
	return nil
}

func (w *writer) addFiles(ctx context.Context, files store.Files) error {
	for _, folder := range store.Folders {
		listed, err := files.List(ctx, folder)
		if err != nil {
			return err
		}
		for _, file := range slices.DeleteFunc(listed, func(f store.File) bool { return strings.HasSuffix(f.Name, store.Unfinished) }) {
			w.summary.Files++
			if err := w.begin(filesFolder+"/"+file.Name, file.Size); err != nil {
				return err
			}
			if err := store.Copy(ctx, w.archive, files, file.Name); err != nil {
				return err
			}
		}
	}
	return nil
}
