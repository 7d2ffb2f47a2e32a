package world

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/record"
)

// State is the state of a world. Its agent decides it.
type State string

// The states of a world.
const (
	Awake State = "awake"
	// Sleeping is the way to Asleep or Stopped: the game is saving or stopping.
	Sleeping State = "sleeping"
	Asleep   State = "asleep"
	Waking   State = "waking"
	// Stopped is Asleep without a process, and no connection wakes it.
	Stopped State = "stopped"
	Failed  State = "failed"
)

// Lifecycle is the transition table of a world. No state is final: a world ends only by being deleted.
var Lifecycle = record.Lifecycle[State]{
	Stopped:  {Waking, Asleep, Failed},
	Waking:   {Awake, Sleeping, Asleep, Stopped, Failed},
	Awake:    {Sleeping, Stopped, Failed},
	Sleeping: {Asleep, Awake, Stopped, Failed},
	Asleep:   {Waking, Sleeping, Stopped, Failed},
	Failed:   {Waking, Sleeping, Asleep, Stopped},
}

// Runs reports whether the game uses the processor in this state.
func (s State) Runs() bool { return s == Awake || s == Waking || s == Sleeping }

// Status is what an agent knows of a world.
type Status struct {
	// Generation is the last that the agent has acted on in full.
	Generation int64  `json:"generation"`
	State      State  `json:"state"`
	Reason     string `json:"reason,omitempty"`
	// Warning is about what works, but should be otherwise.
	Warning string    `json:"warning,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	PID     int       `json:"pid,omitempty"`
	Frozen  bool      `json:"frozen,omitempty"`
	// MemoryAwake and MemoryAsleep are what the frozen game's cgroup was charged before and after its memory was given back.
	MemoryAwake  int64 `json:"memoryAwake,omitempty"`
	MemoryAsleep int64 `json:"memoryAsleep,omitempty"`
	// Directory holds the world's files. It is empty while the node has none.
	Directory string   `json:"directory,omitempty"`
	LastLines []string `json:"lastLines,omitempty"`
	// Skipped counts the lines of its log that could not be used, by cause.
	Skipped map[string]int `json:"skipped,omitempty"`
	// Restored is how the last restore went.
	Restored Outcome `json:"restored,omitzero"`
	// Gone says that the node has let go of the world and its ports. Kept is where it left the files.
	Gone bool   `json:"gone,omitempty"`
	Kept string `json:"kept,omitempty"`
}

// Outcome is how a restore went.
type Outcome struct {
	ID      string `json:"id,omitempty"`
	Error   string `json:"error,omitempty"`
	Warning string `json:"warning,omitempty"`
	// Kept is where the files that it replaced are.
	Kept string `json:"kept,omitempty"`
}

// Restore asks for a world's files to be replaced by those of a backup.
type Restore struct {
	ID     string `json:"id"`
	Backup string `json:"backup"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	Purge  bool   `json:"purge,omitempty"`
}

// Departure asks a node to let go of a world.
type Departure struct {
	// To is the world's next node. Without one it is deleted.
	To    string `json:"to,omitempty"`
	Purge bool   `json:"purge,omitempty"`
	// WhenEmpty spares the players of a world that control does not hold for the node.
	WhenEmpty bool `json:"whenEmpty,omitempty"`
}

// World is control's record of a world. It ends when it is deleted.
type World struct {
	record.Header
	Name string `json:"name"`
	Spec Spec   `json:"spec"`
	// Game is a copy of the game or preset that Spec names.
	Game game.Spec `json:"game"`
	// Node is empty until one has been found.
	Node string `json:"node,omitempty"`
	// Generation rises whenever control wants something else of the world.
	Generation int64 `json:"generation"`
	Stopped    bool  `json:"stopped,omitempty"`
	// Forced lets the stop go ahead although the game's save fails.
	Forced bool `json:"forced,omitempty"`
	// Starts counts the requests to start, each of which also ends a back-off.
	Starts int64 `json:"starts,omitempty"`
	// HasFiles is set for good once a node has had the files. A node that lacks them must not begin an empty world.
	HasFiles  bool       `json:"hasFiles,omitempty"`
	Restore   *Restore   `json:"restore,omitempty"`
	Departure *Departure `json:"departure,omitempty"`
	// Backup is the one that its node is making.
	Backup string `json:"backup,omitempty"`
	// ScheduledAt is when the last scheduled backup began. Changed says that the game has run since.
	ScheduledAt time.Time `json:"scheduledAt,omitzero"`
	Changed     bool      `json:"changed,omitempty"`
	Status      Status    `json:"status"`
	// Restored is how the last restore went. Unlike the one in Status, it outlasts a move.
	Restored Outcome `json:"restored,omitzero"`
}

// IDPrefix starts the id of every world, before a dash.
const IDPrefix = "world"

var idPattern = regexp.MustCompile(`^` + IDPrefix + `-[0-9a-f-]{36}$`)

// IsID reports whether text is a world's id, and so safe as a file name.
func IsID(text string) bool { return idPattern.MatchString(text) }

// Explain says why the world is in its state, after what is under way that its node may not know of yet.
func (w World) Explain() string {
	var reasons []string
	switch {
	case w.Deleting():
		reasons = append(reasons, "it is being deleted")
	case w.Departure != nil:
		reasons = append(reasons, "it is moving to node "+w.Departure.To)
	case w.Stopped && w.Pending():
		reasons = append(reasons, "it is to be stopped")
	}
	reasons = append(reasons, w.Status.Reason, w.Status.Warning)
	return strings.Join(slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" }), "; ")
}

// Deleting reports whether the world ends once its node has let go of it.
func (w World) Deleting() bool { return w.Departure != nil && w.Departure.To == "" }

// Pending reports whether the world's node has yet to act on something that was asked of it.
func (w World) Pending() bool {
	return !w.Ended() && (w.Status.Generation != w.Generation || w.Restore != nil || w.Departure != nil)
}

// Meta implements record.Record.
func (w World) Meta() record.Meta {
	meta := record.Meta{Header: w.Header, Kind: record.World, State: string(w.Status.State)}
	if meta.Key, meta.Reason = w.Name, w.Status.Reason; w.Ended() {
		meta.State, meta.Reason = "deleted", ""
	}
	return meta
}

// RestartDelay is the pause after the given number of failures in a row: a second, doubling up to five minutes.
func RestartDelay(failures int) time.Duration {
	return min(500*time.Millisecond<<min(failures, 10), 5*time.Minute)
}
