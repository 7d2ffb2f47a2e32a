// Package outbox holds a node's notes on disk until control has recorded them.
package outbox

import (
	"context"
	"encoding/json"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/logfile"
)

const (
	notesPerBatch = 200
	maxSpilled    = 10_000
	// gatherTime lets a burst of notes share a commit, and keeps that commit from competing with a world that is waking.
	gatherTime = 50 * time.Millisecond
	retryPause = 250 * time.Millisecond
)

// bounds is 256 MiB, which is about half a million notes. Beyond that the oldest are lost.
var bounds = game.Logs{Size: 256 << 10, Files: 1024}

// Outbox is a queue of notes. Put may be called from any goroutine.
type Outbox struct {
	dir   string
	grown link.Bell
	// sent is the offset of the first note that control has not confirmed. It belongs to Deliver.
	sent int64

	mu  sync.Mutex
	log *logfile.Writer
	// spilled holds what came after the disk first refused a note.
	spilled []presence.Note
}

// Open continues the queue in dir.
func Open(dir string) *Outbox {
	o := &Outbox{dir: dir, grown: link.NewBell(), log: logfile.NewWriter(dir, bounds)}
	_ = disk.ReadJSON(o.sentFile(), &o.sent) // notes are safe to repeat
	// A power cut may have taken the end of the log and left the mark.
	end, _ := logfile.End(dir)
	o.sent = min(o.sent, end)
	return o
}

func (o *Outbox) sentFile() string { return filepath.Join(o.dir, "sent.json") }

// Put queues notes. On a full disk it keeps a bounded number in memory.
func (o *Outbox) Put(notes ...presence.Note) {
	if len(notes) == 0 {
		return
	}
	lines := make([][]byte, len(notes))
	for i, note := range notes {
		lines[i], _ = json.Marshal(note) // it holds only strings, numbers and times
	}
	defer o.grown.Ring()
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.spilled) == 0 {
		err := o.log.Put(time.Now(), lines)
		if err == nil {
			return
		}
		slog.Error("connections and player sessions cannot be written down; a limited number wait in memory", "error", err)
	}
	o.spilled = append(o.spilled, notes[:min(len(notes), maxSpilled-len(o.spilled))]...)
}

// Deliver passes the notes to send, in order and at least once, until ctx ends.
func (o *Outbox) Deliver(ctx context.Context, send func(context.Context, []presence.Note) error) {
	for ctx.Err() == nil {
		notes, confirm := o.next()
		switch {
		case confirm == nil:
			select {
			case <-o.grown:
				link.Pause(ctx, gatherTime)
			case <-ctx.Done():
			}
		case len(notes) == 0 || send(ctx, notes) == nil:
			confirm()
		default:
			link.Pause(ctx, retryPause)
		}
	}
}

// Empty reports whether control has confirmed every note.
func (o *Outbox) Empty() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	end, _ := logfile.End(o.dir) // then nothing can be sent either
	return o.sent >= end && len(o.spilled) == 0
}

// next returns the oldest notes, and what takes them out of the queue. That is nil if the queue is empty.
func (o *Outbox) next() (notes []presence.Note, confirm func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	chunk, _ := logfile.Read(o.dir, o.sent) // what is in memory can still be sent
	if len(chunk.Lines) == 0 && len(o.spilled) == 0 {
		return nil, nil
	}
	if len(chunk.Lines) == 0 {
		notes = slices.Clone(o.spilled[:min(len(o.spilled), notesPerBatch)])
		return notes, func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.spilled = o.spilled[len(notes):]
		}
	}
	if chunk.Lines[0].Offset > o.sent {
		slog.Warn("control was away for so long that the oldest connections and player sessions are lost")
	}
	if len(chunk.Lines) > notesPerBatch {
		chunk.Lines, chunk.Next = chunk.Lines[:notesPerBatch], chunk.Lines[notesPerBatch].Offset
	}
	for _, line := range chunk.Lines {
		// A power cut can leave a line damaged.
		if note := (presence.Note{}); json.Unmarshal([]byte(line.Text), &note) == nil {
			notes = append(notes, note)
		}
	}
	return notes, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.sent = chunk.Next
		// Notes hold addresses, which should not linger on the node.
		o.log.Discard(o.sent)
		_ = disk.WriteJSON(o.sentFile(), o.sent) // they are safe to repeat
	}
}

// Close must come after the last Put.
func (o *Outbox) Close() { o.log.Close() }
