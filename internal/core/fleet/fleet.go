// Package fleet defines fleets, the servers in them and the nodes that those run on.
package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxServers = 100_000
	// MaxRegions bounds every list of regions.
	MaxRegions = 64
)

// Spec is the body of a Fleet manifest. docs/reference/manifests.md explains each field.
type Spec struct {
	record.Labels
	Game         string            `json:"game"`
	Anywhere     bool              `json:"anywhere,omitempty"`
	Command      []string          `json:"command,omitempty"`
	Regions      []string          `json:"regions,omitempty"`
	Warm         int               `json:"warm"`
	Max          int               `json:"max"`
	Seats        int               `json:"seats"`
	Options      map[string]Option `json:"options,omitempty"`
	PlayerQuota  int               `json:"playerQuota"`
	AckTimeout   game.Duration     `json:"ackTimeout"`
	SeatTimeout  game.Duration     `json:"seatTimeout"`
	JoinTimeout  game.Duration     `json:"joinTimeout,omitempty"`
	TimeLimit    game.Duration     `json:"timeLimit,omitempty"`
	EmptyTimeout game.Duration     `json:"emptyTimeout,omitempty"`
	Scaling      Scaling           `json:"scaling,omitzero"`
	Scheduling   Scheduling        `json:"scheduling,omitempty"`
	Cost         float64           `json:"cost,omitempty"`
	Browser      Browser           `json:"browser,omitempty"`
}

// Browser is what players may do with the sessions of a fleet that they did not ask for.
type Browser string

// The choices. The empty one is BrowseList.
const (
	BrowseOff  Browser = "off"
	BrowseList Browser = "list"
	BrowseJoin Browser = "join"
)

// Choices lists the values that a manifest may use.
func (Browser) Choices() []string {
	return []string{string(BrowseOff), string(BrowseList), string(BrowseJoin)}
}

// Scheduling is how a fleet's servers and sessions are shared out among the nodes of a region.
type Scheduling string

// The choices. The empty one is Spread.
const (
	Spread Scheduling = "spread"
	Packed Scheduling = "packed"
)

// Choices lists the values that a manifest may use.
func (Scheduling) Choices() []string { return []string{string(Spread), string(Packed)} }

// DefaultSpec returns the values that a manifest starts from.
func DefaultSpec() Spec {
	return Spec{
		Max:         100,
		Seats:       16,
		PlayerQuota: 1,
		AckTimeout:  game.Duration(30 * time.Second),
		SeatTimeout: game.Duration(time.Minute),
		JoinTimeout: game.Duration(5 * time.Minute),
	}
}

// Validate lists what is wrong with the fleet, whatever its game is.
func (s Spec) Validate() fault.Problems {
	problems := s.Labels.Validate()
	switch {
	case s.Game == "" && !s.Anywhere:
		problems.Addf("game", "is required: the name of a Game or of a preset")
	case s.Anywhere && (s.Game != "" || len(s.Command) > 0 || s.Warm > 0 || s.Scaling.IsSet()):
		problems.Addf("anywhere", "Berth starts no server of this fleet, so it takes no game, command, warm or scaling")
	}
	if s.Cost < 0 {
		problems.Addf("cost", "must not be negative")
	}
	if s.Max < 0 || s.Max > maxServers {
		problems.Addf("max", "must be between 0 and %d", maxServers)
	} else if s.Warm < 0 || s.Warm > s.Max {
		problems.Addf("warm", "must be between 0 and max, which is %d", s.Max)
	}
	if s.Seats < 1 || s.Seats > session.MaxSeats {
		problems.Addf("seats", "must be between 1 and %d", session.MaxSeats)
	}
	if s.PlayerQuota < 0 {
		problems.Addf("playerQuota", "must not be negative")
	}
	problems.CheckCount("regions", len(s.Regions), MaxRegions)
	for i, region := range s.Regions {
		field := fmt.Sprintf("regions[%d]", i)
		problems.Check(field, words.CheckName("the region", region))
		if slices.Index(s.Regions, region) < i {
			problems.Addf(field, "%s is listed twice", words.Quote(region))
		}
	}
	s.validateOptions(&problems)
	s.validateScaling(&problems)
	return problems
}

// RegionName returns the form in which regions are compared.
func RegionName(region string) string { return strings.ToLower(region) }

// Fleet is a pool of servers of one game.
type Fleet struct {
	record.Header
	Name string `json:"name"`
	Spec Spec   `json:"spec"`
	// Game is a copy of the game or preset that Spec names.
	Game game.Spec `json:"game"`
	// Pinned says that Game is the fleet's own instead, until the fleet or that game is applied.
	Pinned  bool    `json:"pinned,omitempty"`
	Rollout Rollout `json:"rollout,omitzero"`
	// Revision changes whenever a server started now would differ from one started before.
	Revision string `json:"revision"`
	// LaunchOptions lists the options that are fixed when a server starts.
	LaunchOptions []string `json:"launchOptions,omitempty"`
	// Crashes holds the present crash loops by node, so that one broken machine delays no other.
	Crashes map[string]CrashLoop `json:"crashes,omitempty"`
	// Expendable is what its new sessions start with.
	Expendable bool `json:"expendable,omitempty"`
	// InstanceType is what CreateFleet was given. No decision depends on it.
	InstanceType string `json:"instanceType,omitempty"`
	// Frozen lists the regions that were given a size only to pause their scaling, and lose it when that resumes.
	Frozen []string `json:"frozen,omitempty"`
}

// Meta implements record.Record.
func (f Fleet) Meta() record.Meta {
	state := "active"
	if len(f.Crashes) > 0 {
		state = "crashing"
	} else if f.Rollout.State == Halted {
		state, f.Reason = string(Halted), f.Rollout.Reason
	}
	return record.Meta{Header: f.Header, Kind: record.Fleet, State: state}
}

// WithGame returns the fleet as it is with g as its game. A new revision starts without back-off.
func (f Fleet) WithGame(g game.Spec) Fleet {
	f.Game, f.LaunchOptions = g, g.LaunchOptions()
	seats := 0
	if g.Uses(game.VarSeats) {
		seats = f.Spec.Seats
	}
	launch, _ := f.Launch(nil)
	encoded, err := json.Marshal([]any{g, launch, seats, f.Spec.EmptyTimeout})
	if err != nil {
		panic(err) // a validated spec holds only strings and finite numbers
	}
	sum := sha256.Sum256(encoded)
	if revision := hex.EncodeToString(sum[:6]); revision != f.Revision {
		f.Revision, f.Crashes, f.Reason = revision, nil, ""
	}
	return f
}

// Serves reports whether the fleet may run in region.
func (f Fleet) Serves(region string) bool {
	return len(f.Spec.Regions) == 0 || slices.Contains(f.Spec.Regions, region)
}

// CrashLoop is a run of servers that failed on one node before they were of any use.
type CrashLoop struct {
	Count     int       `json:"count"`
	At        time.Time `json:"at"`
	Server    string    `json:"server"`
	Reason    string    `json:"reason"`
	LastLines []string  `json:"lastLines,omitempty"`
}

// RetryAt is when the next server may start: after half a second, doubling up to a minute.
func (c CrashLoop) RetryAt() time.Time {
	return c.At.Add(min(250*time.Millisecond<<min(c.Count, 10), time.Minute))
}
