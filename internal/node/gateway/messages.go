package gateway

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/presence"
)

const processName = "gateway"

type verb string

const (
	// verbHello is the first request of a connection.
	verbHello    verb = "hello"
	verbSet      verb = "set"
	verbGate     verb = "gate"
	verbRemove   verb = "remove"
	verbKeepOnly verb = "keepOnly"
	verbSurvey   verb = "survey"
	verbTally    verb = "tally"
	verbHush     verb = "hush"
	verbStore    verb = "store"
	// verbRecords forgets the records up to Confirmed, and returns the oldest of the rest.
	verbRecords verb = "records"
	verbRestart verb = "restart"
)

type request struct {
	Number    uint64            `json:"number"`
	Verb      verb              `json:"verb"`
	World     string            `json:"world,omitempty"`
	Worlds    []string          `json:"worlds,omitempty"`
	Route     *Route            `json:"route,omitempty"`
	Gate      Gate              `json:"gate,omitzero"`
	Since     time.Time         `json:"since,omitzero"`
	Replies   map[string][]byte `json:"replies,omitempty"`
	Confirmed uint64            `json:"confirmed,omitempty"`
	// KeepReplies is for the removal of a world that will be back.
	KeepReplies bool `json:"keepReplies,omitempty"`
	// Command and Env start a successor.
	Command []string `json:"command,omitempty"`
	Env     []string `json:"env,omitempty"`
}

func (r request) numbered(number uint64) any {
	r.Number = number
	return r
}

// answer replies to the request with its number. Number zero brings news: Wake and Unconfirmed.
type answer struct {
	Number uint64   `json:"number,omitempty"`
	Error  string   `json:"error,omitempty"`
	Wake   []string `json:"wake,omitempty"`
	// Unconfirmed says that there are records beyond those in Flows.
	Unconfirmed bool            `json:"unconfirmed,omitempty"`
	Run         string          `json:"run,omitempty"`
	Build       string          `json:"build,omitempty"`
	Survey      Survey          `json:"survey,omitzero"`
	Hushed      bool            `json:"hushed,omitempty"`
	Flows       []presence.Flow `json:"flows,omitempty"`
	// Through is the number that confirms Flows.
	Through uint64                      `json:"through,omitempty"`
	Traffic map[string]exchange.Traffic `json:"traffic,omitempty"`
}

// buildOf tells one build of a program from another. It is empty if there is no program at path.
func buildOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(path) // a program that has just been replaced has no path
	return fmt.Sprintf("%s %d %d", resolved, info.Size(), info.ModTime().UnixNano())
}

func noRoute(world string) error { return fmt.Errorf("the gateway has no route for world %s", world) }

// removes reports whether a verbRemove or verbKeepOnly is the end of world.
func (r request) removes(world string) bool {
	if r.Verb == verbRemove {
		return world == r.World
	}
	return !slices.Contains(r.Worlds, world)
}
