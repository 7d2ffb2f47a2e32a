package roster

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/logfile"
	"github.com/berth/berth/internal/node/outbox"
)

func TestAStayKeepsItsIDAcrossRotationsAndAGapIsNotTakenForEmptiness(t *testing.T) {
	dir, at := t.TempDir(), time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)
	logDir, notes := filepath.Join(dir, "log"), outbox.Open(filepath.Join(dir, "outbox"))
	defer notes.Close()
	log := logfile.NewWriter(logDir, game.Logs{Size: 1 << 10, Files: 4})
	defer log.Close()
	say := func(line string, filler int) {
		for _, text := range append([]string{line}, strings.Split(strings.Repeat(strings.Repeat("x", 900)+"\n", filler), "\n")...) {
			at = at.Add(time.Second)
			log.Add(at, []byte(text))
			log.Flush()
		}
	}
	// Each reading is by another agent.
	read := func() *Roster {
		r := Open(Config{Host: "srv", File: filepath.Join(dir, "place"), Outbox: notes, Read: func(offset int64) (link.LogChunk, error) { return logfile.Read(logDir, offset) }})
		r.Use(gamelog.Template{Promoted: true, Rules: []gamelog.Rule{{Means: gamelog.Join, Match: `(?P<name>\w+) joins`}, {Means: gamelog.Leave, Match: `(?P<name>\w+) leaves`}}}, false)
		r.CatchUp()
		return r
	}
	say("alice joins", 3)
	read()
	say("alice leaves", 2)
	if _, empty := read().EmptySince(); !empty {
		t.Error("it is not empty after the leave")
	}
	say("bob joins", 9)
	r := read()
	if _, empty := r.EmptySince(); empty || r.Skipped()["lines rotated away unread"] != 1 {
		t.Errorf("after a gap: empty is %t, and the skips are %v", empty, r.Skipped())
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	notes.Deliver(ctx, func(_ context.Context, told []presence.Note) error {
		cancel()
		got := fmt.Sprint(len(told), told[0].Stay.ID == told[1].Stay.ID, told[1].Stay.End.Sub(told[1].Stay.Start))
		if want := "2 true 5s"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		return nil
	})
}

func TestTheWaitForEmptinessDoesNotFollowTheWallClock(t *testing.T) {
	dir := t.TempDir()
	logDir, notes := filepath.Join(dir, "log"), outbox.Open(filepath.Join(dir, "outbox"))
	defer notes.Close()
	config := Config{Host: "srv", File: filepath.Join(dir, "place"), Outbox: notes, Read: func(offset int64) (link.LogChunk, error) { return logfile.Read(logDir, offset) }}
	// The clock was set back since the last agent wrote this.
	if err := disk.WriteJSON(config.File, place{LastActivity: time.Now().Add(time.Hour)}); err != nil {
		t.Fatal(err)
	}
	if since, _ := Open(config).EmptySince(); since.After(time.Now()) {
		t.Errorf("the last player leaves in %s", time.Until(since))
	}

	log := logfile.NewWriter(logDir, game.Logs{})
	log.Add(time.Now(), []byte("alice joins"))
	log.Close()
	config.File = filepath.Join(dir, "another place")
	r := Open(config)
	r.Use(gamelog.Template{Promoted: true, Rules: []gamelog.Rule{{Means: gamelog.Join, Match: `(?P<name>\w+) joins`}}}, false)
	r.CatchUp()
	if since, _ := r.EmptySince(); !strings.Contains(since.String(), " m=") {
		t.Errorf("%s has no monotonic reading", since)
	}
}
