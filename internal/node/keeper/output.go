package keeper

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/node/logfile"
	"github.com/berth/berth/internal/secret"
)

const (
	maxLineBytes   = 8 << 10
	maxSecretBytes = 64 << 10
	// shortestSecret keeps a secret such as "1" from blanking out half the log.
	shortestSecret = 4
)

var (
	tokenPattern = regexp.MustCompile(secret.Prefix + `[a-z2-7]{40}`)
	redacted     = []byte("[secret]")
)

// copyOutput stores a server's output until it ends. It calls matched at its first ready line and, for a followed server, printed after each write.
func copyOutput(output io.Reader, logDir string, status Status, matched, printed func()) {
	log := logfile.NewWriter(logDir, status.Care.Logs)
	defer log.Close()
	if status.Care.Followed {
		log.Written = printed
	}
	var ready *regexp.Regexp
	if status.Care.ReadyPattern != "" && !status.LogMatched {
		ready, _ = regexp.Compile(status.Care.ReadyPattern) // validated when it was applied
	}
	redact := Redactor(status.Care.SecretFiles)
	lines := NewLineReader(output, log)
	for {
		line, err := ReadLine(lines)
		if err != nil && len(line) == 0 {
			return
		}
		log.Add(time.Now(), redact(line))
		if ready != nil && ready.Match(line) {
			ready = nil
			log.Flush()
			matched()
		}
	}
}

// LastLines returns as much of a log's end since a time as the record of an exit holds.
func LastLines(logDir string, since time.Time) []string {
	const lines, width = 20, 400
	return logfile.Last(logDir, since, lines, width)
}

// NewLineReader reads output for ReadLine.
func NewLineReader(output io.Reader, log *logfile.Writer) *bufio.Reader {
	return bufio.NewReaderSize(flushFirst{output, log}, maxLineBytes)
}

// flushFirst writes the log out whenever reading may have to wait.
type flushFirst struct {
	source io.Reader
	log    *logfile.Writer
}

func (f flushFirst) Read(buffer []byte) (int, error) {
	f.log.Flush()
	return f.source.Read(buffer)
}

// ReadLine returns the next line without its end. The result is valid until the next call.
// Of an overlong line it returns the start: the rest must not pass for a line of its own.
func ReadLine(lines *bufio.Reader) ([]byte, error) {
	line, err := lines.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return bytes.TrimRight(line, "\r\n"), err
	}
	line = append(bytes.Clone(line), " [cut]"...)
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = lines.ReadSlice('\n')
	}
	return line, err
}

// Redactor returns what blanks out tokens, and the secrets in files, in a line of output.
func Redactor(files []string) func(line []byte) []byte {
	secrets := secretLines(files)
	return func(line []byte) []byte { return redact(line, secrets) }
}

func redact(line []byte, secrets [][]byte) []byte {
	for _, text := range secrets {
		if bytes.Contains(line, text) {
			line = bytes.ReplaceAll(line, text, redacted)
		}
	}
	if bytes.Contains(line, []byte(secret.Prefix)) {
		line = tokenPattern.ReplaceAllLiteral(line, redacted)
	}
	return line
}

func secretLines(files []string) (lines [][]byte) {
	for _, file := range files {
		text, _ := ReadSecret(file) // it was readable when the server started
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= shortestSecret {
				lines = append(lines, []byte(line))
			}
		}
	}
	return lines
}

// ReadSecret returns the text of a small file without its last line break.
func ReadSecret(path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() || info.Size() > maxSecretBytes {
		return "", fmt.Errorf("%s must be a regular file of at most %d bytes", path, maxSecretBytes)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, err := words.DecodeFile(content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return strings.TrimRight(text, "\n"), nil
}
