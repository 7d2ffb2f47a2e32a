// Package logfile stores a server's output as stamped lines in rotated files.
//
// A line is its UTC time, a space and its bytes. Each file is named after the offset of its
// first byte in the whole log, so that an offset keeps its meaning across rotations.
package logfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/game"
)

const stampLayout = "2006-01-02T15:04:05.000Z"

func fileName(dir string, offset int64) string {
	return filepath.Join(dir, fmt.Sprintf("%016d.log", offset))
}

// fileOffsets lists a log's files, oldest first.
func fileOffsets(dir string) ([]int64, error) {
	entries, err := os.ReadDir(dir)
	var offsets []int64
	for _, entry := range entries {
		if offset, err := strconv.ParseInt(strings.TrimSuffix(entry.Name(), ".log"), 10, 64); err == nil {
			offsets = append(offsets, offset)
		}
	}
	return offsets, err
}

// Writer appends to a log.
type Writer struct {
	// Written, if set, is called after each write.
	Written func()

	dir         string
	bounds      game.Logs
	file        *os.File
	start, size int64
	pending     []byte
	lost        int
}

// NewWriter continues the log in dir. It touches the disk only in Flush.
func NewWriter(dir string, bounds game.Logs) *Writer {
	return &Writer{dir: dir, bounds: bounds.WithDefaults()}
}

// Add buffers one line, which has no line break.
func (w *Writer) Add(at time.Time, line []byte) {
	w.pending = appendLine(w.pending, at, line)
	if len(w.pending) >= 32<<10 {
		w.Flush()
	}
}

func appendLine(content []byte, at time.Time, line []byte) []byte {
	return append(append(append(at.UTC().AppendFormat(content, stampLayout), ' '), line...), '\n')
}

// Put writes lines at once, all or none, for a caller that has another place for them if the disk refuses.
func (w *Writer) Put(at time.Time, lines [][]byte) error {
	var content []byte
	for _, line := range lines {
		content = appendLine(content, at, line)
	}
	return w.write(content)
}

// Discard deletes the files that end at or before offset. The offsets of later lines stay what they are.
func (w *Writer) Discard(offset int64) {
	if w.file != nil && w.size > 0 && offset >= w.start+w.size {
		_ = w.rotate() // then the last file stays a little longer
	}
	offsets, _ := fileOffsets(w.dir)
	for i := 1; i < len(offsets) && offsets[i] <= offset; i++ {
		_ = os.Remove(fileName(w.dir, offsets[i-1])) // likewise
	}
}

// Flush writes the buffered lines. If the disk refuses them they are dropped, and a later line
// says so: a game must never wait for its log.
func (w *Writer) Flush() {
	lines := w.pending
	if w.pending = nil; len(lines) == 0 {
		return
	}
	content := lines
	if w.lost > 0 {
		content = fmt.Appendf(nil, "%s[berth: %d bytes of output were lost because they could not be written]\n%s", lines[:len(stampLayout)+1], w.lost, lines)
	}
	if w.write(content) != nil {
		w.lost += len(lines)
		return
	}
	if w.lost = 0; w.Written != nil {
		w.Written()
	}
}

func (w *Writer) write(content []byte) error {
	if w.file == nil {
		if err := w.openLatest(); err != nil {
			return err
		}
	}
	if w.size > 0 && w.size+int64(len(content)) > int64(w.bounds.Size) {
		if err := w.rotate(); err != nil {
			return err
		}
	}
	if _, err := w.file.WriteAt(content, w.size); err != nil {
		return errors.Join(err, w.file.Truncate(w.size))
	}
	w.size += int64(len(content))
	return nil
}

func (w *Writer) openLatest() error {
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	offsets, err := fileOffsets(w.dir)
	if err != nil || len(offsets) == 0 {
		return errors.Join(err, w.open(0))
	}
	return w.open(offsets[len(offsets)-1])
}

func (w *Writer) open(start int64) error {
	file, err := os.OpenFile(fileName(w.dir, start), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	if w.file != nil {
		_ = w.file.Close() // its writes have already been checked
	}
	w.file, w.start, w.size = file, start, info.Size()
	return nil
}

func (w *Writer) rotate() error {
	if err := w.open(w.start + w.size); err != nil {
		return err
	}
	offsets, err := fileOffsets(w.dir)
	for _, offset := range offsets[:max(0, len(offsets)-w.bounds.Files)] {
		_ = os.Remove(fileName(w.dir, offset)) // tried again at the next rotation
	}
	return err
}

// Close flushes and closes the log.
func (w *Writer) Close() {
	if w.Flush(); w.file != nil {
		_ = w.file.Close() // its writes have already been checked
	}
}
