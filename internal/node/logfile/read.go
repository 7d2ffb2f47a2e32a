package logfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/link"
)

const chunkBytes = 256 << 10

// Read returns whole lines from offset on, or from the oldest that is kept if that is later.
// A log that has not been written to yet is empty.
func Read(dir string, offset int64) (link.LogChunk, error) {
	offsets, end, err := survey(dir)
	if err != nil || len(offsets) == 0 {
		return link.LogChunk{}, err
	}
	offset = min(max(offset, offsets[0]), end)
	at, exact := slices.BinarySearch(offsets, offset)
	if !exact {
		at--
	}
	content, err := readAt(fileName(dir, offsets[at]), offset-offsets[at], chunkBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return Read(dir, offset) // it was rotated away just now
	}
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	if err == nil && len(content) == 0 && at+1 < len(offsets) {
		return Read(dir, offsets[at+1]) // a power cut has taken the end of this file
	}
	chunk := link.LogChunk{Next: offset + int64(len(content)), End: end}
	for line := range bytes.Lines(content) {
		stamp, text, _ := strings.Cut(string(line[:len(line)-1]), " ")
		at, _ := time.Parse(stampLayout, stamp) // a damaged line keeps its text
		chunk.Lines = append(chunk.Lines, link.LogLine{Time: at, Text: strings.ToValidUTF8(text, "\ufffd"), Offset: offset})
		offset += int64(len(line))
	}
	return chunk, err
}

// Answer reads the part of the log that request asks for.
func Answer(dir string, request link.LogRequest) (link.LogChunk, error) {
	if request.Tail > 0 {
		return tail(dir, request.Tail)
	}
	return Read(dir, request.Offset)
}

// tail is Read from the start of the last lines.
func tail(dir string, lines int) (link.LogChunk, error) {
	offsets, position, err := survey(dir)
	if err != nil {
		return link.LogChunk{}, err
	}
	for _, start := range slices.Backward(offsets) {
		for position > start {
			size := min(position-start, 32<<10)
			position -= size
			content, err := readAt(fileName(dir, start), position-start, size)
			if err != nil {
				return Read(dir, 0) // it was rotated away, so all that is left is wanted
			}
			for i, b := range slices.Backward(content) {
				if b != '\n' {
					continue
				}
				if lines--; lines < 0 {
					return Read(dir, position+int64(i)+1)
				}
			}
		}
	}
	return Read(dir, 0)
}

// Last returns the text of the last lines since a time, each cut to at most width bytes.
func Last(dir string, since time.Time, lines, width int) []string {
	var texts []string
	for chunk, _ := tail(dir, lines); len(chunk.Lines) > 0; chunk, _ = Read(dir, chunk.Next) {
		for _, line := range chunk.Lines {
			if !line.Time.Before(since.Truncate(time.Millisecond)) {
				texts = append(texts, strings.ToValidUTF8(line.Text[:min(len(line.Text), width)], ""))
			}
		}
	}
	return texts
}

// LastLines returns as much of a log's end since a time as the record of an exit holds.
func LastLines(dir string, since time.Time) []string {
	const lines, width = 20, 400
	return Last(dir, since, lines, width)
}

// End returns the offset after a log's last line.
func End(dir string) (int64, error) {
	_, end, err := survey(dir)
	return end, err
}

// survey lists a log's files and returns the offset of its end.
func survey(dir string) (offsets []int64, end int64, err error) {
	offsets, err = fileOffsets(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(offsets) == 0 {
		return nil, 0, nil
	}
	if err != nil {
		return nil, 0, err
	}
	last := offsets[len(offsets)-1]
	info, err := os.Stat(fileName(dir, last))
	if errors.Is(err, fs.ErrNotExist) {
		return survey(dir)
	}
	if err != nil {
		return nil, 0, err
	}
	return offsets, last + info.Size(), nil
}

func readAt(path string, offset, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, offset, size))
}
