package secret

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/berth/berth/internal/core/words"
)

const (
	maxFileBytes = 64 << 10
	// shortestSecret keeps a secret such as "1" from blanking out half the log.
	shortestSecret = 4
)

var (
	tokenPattern = regexp.MustCompile(Prefix + `[a-z2-7]{40}`)
	redacted     = []byte("[secret]")
)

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
	if bytes.Contains(line, []byte(Prefix)) {
		line = tokenPattern.ReplaceAllLiteral(line, redacted)
	}
	return line
}

func secretLines(files []string) (lines [][]byte) {
	for _, file := range files {
		text, _ := ReadFile(file) // it was readable when the server started
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= shortestSecret {
				lines = append(lines, []byte(line))
			}
		}
	}
	return lines
}

// ReadFile returns the text of a small file without its last line break.
func ReadFile(path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return "", fmt.Errorf("%s must be a regular file of at most %d bytes", path, maxFileBytes)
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
