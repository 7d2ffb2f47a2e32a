package outbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berth/berth/internal/core/presence"
)

func put(o *Outbox, from, to int) (hosts []string) {
	for i := from; i < to; i++ {
		hosts = append(hosts, strconv.Itoa(i)+strings.Repeat("x", 500))
		o.Put(presence.Note{Host: hosts[len(hosts)-1]})
	}
	return hosts
}

// take lets control confirm count notes, after refusing the first batch once.
func take(o *Outbox, count int) (hosts []string) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	refused := false
	o.Deliver(ctx, func(_ context.Context, notes []presence.Note) error {
		if !refused {
			refused = true
			return errors.New("away")
		}
		for _, note := range notes {
			hosts = append(hosts, note.Host)
		}
		if len(hosts) >= count {
			cancel()
		}
		return nil
	})
	return hosts
}

func TestNotesOutlastTheAgentAndLeaveTheDiskOnceConfirmed(t *testing.T) {
	dir := t.TempDir()
	first := Open(dir)
	want := put(first, 0, 2000)
	got := take(first, 1000)
	first.Close()

	second := Open(dir)
	defer second.Close()
	want = append(want, put(second, 2000, 2010)...)
	if got = append(got, take(second, len(want)-len(got))...); !slices.Equal(got, want) || !second.Empty() {
		t.Fatalf("got %d notes, want %d in order", len(got), len(want))
	}
	logs, _ := filepath.Glob(filepath.Join(dir, "*.log"))
	if content, _ := os.ReadFile(logs[0]); len(logs) != 1 || len(content) != 0 {
		t.Errorf("%d files are left, the first with %d bytes", len(logs), len(content))
	}
}

func TestNotesThatTheDiskRefusesWaitInMemory(t *testing.T) {
	blocked := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(blocked, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	o := Open(blocked)
	want := put(o, 0, maxSpilled+5)[:maxSpilled]
	if got := take(o, maxSpilled); !slices.Equal(got, want) || !o.Empty() {
		t.Errorf("got %d notes, want %d in order", len(got), len(want))
	}
}
