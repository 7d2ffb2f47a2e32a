package worlds

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/node/driver"
)

// wish is what a world needs after a power cut with control away, so it is written durably. Its JSON only ever gains fields.
type wish struct {
	Desired  exchange.DesiredWorld `json:"desired"`
	Place    Place                 `json:"place"`
	Restored world.Outcome         `json:"restored,omitzero"`
}

// record is what the next agent needs to carry on with a world's process. Its JSON only ever gains fields.
type record struct {
	Status  world.Status `json:"status"`
	Process *process     `json:"process,omitempty"`
	// Span is the time awake that has begun and not ended, if any.
	Span       presence.Period `json:"span,omitzero"`
	AwakeSince time.Time       `json:"awakeSince,omitzero"`
	// RousedAt is when the world was last woken other than by a connection.
	RousedAt time.Time `json:"rousedAt,omitzero"`
	// Failures counts those in a row, and RetryAt is the end of their back-off.
	Failures int       `json:"failures,omitempty"`
	RetryAt  time.Time `json:"retryAt,omitzero"`
	// Starts is the last request to start that has been acted on.
	Starts int64 `json:"starts,omitempty"`
}

// process is one run of a world's game.
type process struct {
	ID string `json:"id"`
	// Launch differs whenever a process started now would differ from this one.
	Launch string `json:"launch"`
	// Care is the part of its game that says how to probe, save and stop it.
	Care  game.Spec      `json:"care"`
	Proxy world.Proxy    `json:"proxy,omitempty"`
	Ports map[string]int `json:"ports,omitempty"`
	Ready bool           `json:"ready,omitempty"`
	// Then is the state that follows its exit, once it has been asked to stop.
	Then world.State `json:"then,omitempty"`
}

func (t *tender) path(name string) string { return filepath.Join(t.m.worldsDir(), t.id, name) }

func (t *tender) filesDir() string { return t.path("files") }

func (t *tender) logDir() string { return t.path("log") }

// load reads what an earlier agent left, and reports whether that was a world. If not, control sends it again.
func (t *tender) load(ctx context.Context) (known bool, err error) {
	if err := disk.ReadJSON(t.path("record.json"), &t.record); err != nil && !errors.Is(err, fs.ErrNotExist) {
		// Only a power cut leaves such a file, and that has ended the process too.
		slog.Warn("a world's record is damaged", "world", t.id, "error", err)
	}
	if err := disk.ReadJSON(t.path("wish.json"), &t.wish); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	t.stored = t.wish
	// Only once: control would hear of each change to this time.
	t.Status.Since = moment.Past(t.Status.Since, time.Now())
	t.anchor(time.Now())
	t.adopt()
	if t.Process == nil {
		return true, nil
	}
	t.printed = t.m.Runtime.Printed(t.Process.ID)
	if err = t.m.Runtime.Adopt(ctx, t.Process.ID, t.watcher(t.Process.ID)); errors.Is(err, driver.ErrNeverStarted) {
		t.watcher(t.Process.ID)(driver.Status{Exit: &fleet.Exit{Code: -1, Error: "its process is gone"}})
		return true, nil
	}
	return true, err
}

// anchor brings the times that decide on sleep and retries in line with the wall clock, which may have been stepped since they were taken.
func (t *tender) anchor(now time.Time) {
	t.AwakeSince, t.RousedAt, t.roster.LastActivity = moment.Past(t.AwakeSince, now), moment.Past(t.RousedAt, now), moment.Past(t.roster.LastActivity, now)
	if t.RetryAt = moment.Anchor(t.RetryAt, now); t.RetryAt.Sub(now) > world.RestartDelay(t.Failures) {
		t.RetryAt = now
	}
}

// storeWish writes the wish if it has changed. Control repeats a backup or a restore that is still wanted, so those are left out.
func (t *tender) storeWish() error {
	lasting := t.wish
	lasting.Desired.Backup, lasting.Desired.Restore = "", nil
	lasting.Desired.Generation, lasting.Desired.HasFiles = t.stored.Desired.Generation, t.Desired.HasFiles || t.Status.Directory != ""
	if reflect.DeepEqual(lasting, t.stored) {
		return nil
	}
	lasting.Desired.Generation = t.Desired.Generation
	err := os.MkdirAll(t.path(""), 0o711)
	if err == nil {
		err = disk.WriteJSONDurably(t.path("wish.json"), lasting)
	}
	if err == nil {
		t.stored = lasting
	}
	return err
}

// save writes the record. A failure is tried again, because a full disk must not stop a running game.
func (t *tender) save() error {
	err := disk.WriteJSON(t.path("record.json"), t.record)
	if err != nil && !t.unsaved {
		slog.Error("a world's record could not be saved", "world", t.Desired.Name, "error", err)
	}
	t.unsaved = err != nil
	return err
}
