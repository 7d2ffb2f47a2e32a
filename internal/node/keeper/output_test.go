package keeper

import (
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/node/logfile"
)

func FuzzOutput(f *testing.F) {
	for _, seed := range []string{"up\r\n", "x\n\nup", strings.Repeat("y", logfile.MaxLineBytes) + "up\n", "\xff\x00\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		dir, matches, wantMatches, wantLines := t.TempDir(), 0, 0, 0
		copyOutput(strings.NewReader(output), dir, Status{Care: Care{ReadyPattern: "^up$"}}, func() { matches++ }, nil)
		for line := range strings.Lines(output) {
			text := strings.TrimRight(line, "\r\n")
			if text != "" || strings.HasSuffix(line, "\n") || len(line) >= logfile.MaxLineBytes {
				wantLines++
			}
			if text == "up" && len(line) < logfile.MaxLineBytes {
				wantMatches = 1
			}
		}
		if lines := len(logfile.Last(dir, time.Time{}, len(output)+1, 1)); lines != wantLines || matches != wantMatches {
			t.Fatalf("got %d lines and %d matches, want %d and %d", lines, matches, wantLines, wantMatches)
		}
	})
}
