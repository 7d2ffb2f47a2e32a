package logfile

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/game"
)

func TestAFollowerSeesEachLineOnceAcrossRotationsAndWriters(t *testing.T) {
	dir, random, at := t.TempDir(), rand.New(rand.NewPCG(1, 2)), time.UnixMilli(1e12).UTC()
	bounds := game.Logs{Size: 4 << 10, Files: 3}
	var written, followed []string
	var offset int64
	for range 50 {
		w := NewWriter(dir, bounds)
		for range random.IntN(20) {
			written = append(written, fmt.Sprint(len(written), strings.Repeat(" x", random.IntN(100))))
			w.Add(at, []byte(written[len(written)-1]))
			w.Flush()
		}
		w.Close()
		for {
			chunk, err := Read(dir, offset)
			if err != nil {
				t.Fatal(err)
			}
			if offset = chunk.Next; len(chunk.Lines) == 0 {
				break
			}
			for _, line := range chunk.Lines {
				if followed = append(followed, line.Text); !line.Time.Equal(at) {
					t.Fatalf("the time is %s", line.Time)
				}
			}
		}
	}
	if !slices.Equal(followed, written) {
		t.Fatalf("%d lines were followed, and %d written", len(followed), len(written))
	}
	kept := Last(dir, time.Time{}, len(written), 1000)
	if files, _ := fileOffsets(dir); len(files) != 3 || len(kept) >= len(written) || !slices.Equal(kept, written[len(written)-len(kept):]) {
		t.Fatalf("%d lines are kept in %d files", len(kept), len(files))
	}
	for count := 1; count < len(kept); count++ {
		if got := Last(dir, time.Time{}, count, 1000); !slices.Equal(got, written[len(written)-count:]) {
			t.Fatalf("the last %d are %q", count, got)
		}
	}
}

func TestAFollowerGetsPastAFileThatAPowerCutLeftShort(t *testing.T) {
	for _, lost := range []int64{5, 600 + int64(len(stampLayout)) + 2} {
		dir := t.TempDir()
		w := NewWriter(dir, game.Logs{Size: 1 << 10, Files: 3})
		for _, line := range []string{"first", strings.Repeat("x", 600), strings.Repeat("y", 600)} {
			w.Add(time.Now(), []byte(line))
			w.Flush()
		}
		w.Close()
		offsets, _ := fileOffsets(dir)
		if err := os.Truncate(fileName(dir, 0), offsets[1]-lost); err != nil {
			t.Fatal(err)
		}
		var followed []byte
		for chunk, _ := Read(dir, 0); len(chunk.Lines) > 0; chunk, _ = Read(dir, chunk.Next) {
			for _, line := range chunk.Lines {
				followed = append(followed, line.Text[0])
			}
		}
		if string(followed) != "fy" {
			t.Errorf("with %d bytes lost, the lines begin with %q", lost, followed)
		}
	}
}
