package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/words"
)

// lineBuffer holds the longest line that counts, even as JSON with every byte escaped.
const lineBuffer = 8 * gamelog.MaxLineBytes

// readLog calls each for every line of the log at path, and returns how many there were. timesPath may be empty.
func readLog(path, timesPath string, raw bool, each func(gamelog.Line)) (int64, error) {
	log, err := openLines(path)
	if err != nil {
		return 0, err
	}
	defer log.file.Close()
	var times *lineFile
	if timesPath != "" {
		if times, err = openLines(timesPath); err != nil {
			return 0, err
		}
		defer times.file.Close()
	}
	var unwrap lineForm
	for {
		text, err := log.next()
		if errors.Is(err, io.EOF) {
			return log.number, times.expectEnd(log)
		} else if err != nil {
			return 0, err
		}
		if unwrap == nil && !raw && text != "" {
			unwrap = formOf(text)
		}
		line := gamelog.Line{Text: text}
		if unwrap != nil {
			line, _ = unwrap(text)
		}
		if times != nil {
			if line.Read, err = times.nextTime(log, text); err != nil {
				return 0, err
			}
		}
		line.Position = log.number
		each(line)
	}
}

// lineForm takes off what Berth put around a game's line. A line that is not in that form comes back as it is, with false.
type lineForm func(text string) (gamelog.Line, bool)

// formOf goes by the first line alone, so that no player can choose the form.
func formOf(first string) lineForm {
	for _, form := range []lineForm{storedLine, jsonLine, timestampedLine} {
		if _, ok := form(first); ok {
			return form
		}
	}
	return func(text string) (gamelog.Line, bool) { return printedLine(text), true }
}

func storedLine(text string) (gamelog.Line, bool) {
	stamp, rest, _ := strings.Cut(text, " ")
	if read, err := time.Parse(time.RFC3339, stamp); err == nil {
		return gamelog.Line{Text: rest, Read: read}, true
	}
	return gamelog.Line{Text: text}, false
}

func jsonLine(text string) (gamelog.Line, bool) {
	var line struct {
		Time time.Time
		Text *string
	}
	if json.Unmarshal([]byte(text), &line) != nil || line.Text == nil {
		return gamelog.Line{Text: text}, false
	}
	return gamelog.Line{Text: *line.Text, Read: line.Time}, true
}

func timestampedLine(text string) (gamelog.Line, bool) {
	split := min(len(text), len(timeLayout)+1)
	read, err := time.ParseInLocation(timeLayout+" ", text[:split], time.Local)
	if err != nil {
		return gamelog.Line{Text: text}, false
	}
	line := printedLine(text[split:])
	line.Read = read
	return line, true
}

// printedLine undoes what printable did to a line that starts with an escape. Elsewhere, a backslash may be a player's.
func printedLine(text string) gamelog.Line {
	if strings.HasPrefix(strings.TrimPrefix(text, "> "), `\x1b[`) {
		text = strings.ReplaceAll(text, `\x1b[`, "\x1b[")
	}
	return gamelog.Line{Text: strings.TrimPrefix(text, `\u200e`)}
}

// lineFile reads a text file as people save it, line by line, in bounded memory.
type lineFile struct {
	name   string
	file   io.ReadCloser
	reader *bufio.Reader
	end    byte
	// number is that of the last line read.
	number int64
}

func openLines(path string) (*lineFile, error) {
	file, err := openInput(path)
	if err != nil {
		return nil, err
	}
	lines := &lineFile{name: path, file: file, end: '\n'}
	if path == "-" {
		lines.name = "standard input"
	}
	lines.reader = bufio.NewReaderSize(transform.NewReader(lines.file, unicode.BOMOverride(transform.Nop)), lineBuffer)
	head, _ := lines.reader.Peek(lineBuffer) // next meets the same error
	switch {
	case bytes.HasPrefix(head, []byte{0x1f, 0x8b}):
		return nil, errors.Join(fmt.Errorf(`%s is compressed; pipe it through "gzip -d" and name the file -`, lines.name), lines.file.Close())
	case len(head) > 1 && (head[0] == 0) != (head[1] == 0):
		return nil, errors.Join(fmt.Errorf("%s is not UTF-8 text, or UTF-16 with a byte order mark", lines.name), lines.file.Close())
	case !bytes.Contains(head, []byte("\n")) && bytes.Contains(head, []byte("\r")):
		// Only here does a carriage return end a line: elsewhere, chat could use one to forge the next.
		lines.end = '\r'
	}
	return lines, nil
}

// next returns the next line without its end, or io.EOF. Of an overlong line it returns a start that is still overlong.
func (f *lineFile) next() (string, error) {
	start, err := f.reader.ReadSlice(f.end)
	line := string(start)
	if !errors.Is(err, bufio.ErrBufferFull) {
		line = strings.TrimRight(line, "\r\n")
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = f.reader.ReadSlice(f.end)
	}
	if err != nil && (len(start) == 0 || !errors.Is(err, io.EOF)) {
		return "", err
	}
	f.number++
	return line, nil
}

// nextTime returns the time of the line that was just read from log. Empty lines at the log's end need none.
func (f *lineFile) nextTime(log *lineFile, logLine string) (time.Time, error) {
	text, err := f.next()
	text = strings.Trim(text, " \t\ufeff")
	switch ended := errors.Is(err, io.EOF); {
	case err != nil && !ended:
		return time.Time{}, err
	case text == "" && strings.TrimSpace(logLine) == "":
		return time.Time{}, nil
	case ended:
		return time.Time{}, fmt.Errorf("%s:%d has no time: %s ends after line %d; it needs one time for each line of the log", log.name, log.number, f.name, f.number)
	}
	read, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(text, " ", "T", 1)))
	if err != nil {
		return time.Time{}, fmt.Errorf("%s:%d: %s is not an RFC 3339 time such as 2026-01-31T18:00:00.250Z", f.name, f.number, words.Quote(text))
	}
	return read, nil
}

// expectEnd refuses a times file that goes on after log has ended. f may be nil.
func (f *lineFile) expectEnd(log *lineFile) error {
	for f != nil {
		text, err := f.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case strings.TrimSpace(text) != "":
			return fmt.Errorf("%s:%d is a time too many: %s ends after line %d", f.name, f.number, log.name, log.number)
		}
	}
	return nil
}
