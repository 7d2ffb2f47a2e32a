// Package world defines worlds: named, long-lived servers with their own files and public ports, which sleep while empty.
package world

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxSeats       = 10_000
	maxOptions     = 64
	maxOptionValue = 256
	// QueryPort is the name of a port on which every flow is a query.
	QueryPort = "query"
)

// Spec is the body of a World manifest. docs/reference/manifests.md explains each field.
type Spec struct {
	Game    string            `json:"game"`
	Node    string            `json:"node,omitempty"`
	Region  string            `json:"region,omitempty"`
	Ports   map[string]Port   `json:"ports"`
	Seats   int               `json:"seats"`
	Options map[string]string `json:"options,omitempty"`
	Sleep   Sleep             `json:"sleep"`
	Gateway Gateway           `json:"gateway,omitzero"`
	Backups Schedule          `json:"backups,omitzero"`
}

// DefaultSpec returns the values that a manifest starts from.
func DefaultSpec() Spec {
	return Spec{Seats: 16, Sleep: Sleep{Mode: Freeze, After: game.Duration(10 * time.Minute), Traffic: game.Duration(time.Minute)}}
}

// Port is a public port.
type Port struct {
	Number int   `json:"port"`
	Wake   *bool `json:"wake,omitempty"`
}

// SetShorthand reads a port that is written as its number alone.
func (p *Port) SetShorthand(text string) (err error) {
	if p.Number, err = strconv.Atoi(text); err != nil {
		return fmt.Errorf("must be the public port's number, such as 3979, not %s", words.Quote(text))
	}
	return nil
}

// Wakes reports whether a player's connection to the port called name wakes the world.
func (p Port) Wakes(name string) bool {
	if p.Wake != nil {
		return *p.Wake
	}
	return name != QueryPort && name != "rcon"
}

// Mode is how a world sleeps.
type Mode string

// The ways to sleep.
const (
	Freeze Mode = "freeze"
	Stop   Mode = "stop"
	Never  Mode = "never"
)

// Choices lists the values that a manifest may use.
func (Mode) Choices() []string { return []string{string(Freeze), string(Stop), string(Never)} }

// Sleep says when and how a world sleeps.
type Sleep struct {
	Mode      Mode          `json:"mode"`
	After     game.Duration `json:"after"`
	MinAwake  game.Duration `json:"minAwake,omitempty"`
	Traffic   game.Duration `json:"traffic"`
	StopAfter game.Duration `json:"stopAfter,omitempty"`
}

// Schedule says how often a world is backed up, and how many of those backups stay.
type Schedule struct {
	Every game.Duration `json:"every,omitempty"`
	Keep  int           `json:"keep,omitempty"`
}

// Kept is how many scheduled backups stay.
func (s Schedule) Kept() int { return cmp.Or(s.Keep, 7) }

// Validate lists what is wrong with the world, whatever its game is.
func (s Spec) Validate() fault.Problems {
	var problems fault.Problems
	if s.Game == "" {
		problems.Addf("game", "is required: the name of a Game or of a preset")
	}
	if s.Node != "" {
		problems.Check("node", words.CheckName("the node name", s.Node))
	}
	if s.Region != "" {
		problems.Check("region", words.CheckName("the region", s.Region))
	}
	if s.Seats < 1 || s.Seats > maxSeats {
		problems.Addf("seats", "must be between 1 and %d", maxSeats)
	}
	problems.CheckCount("options", len(s.Options), maxOptions)
	for _, name := range words.Keys(s.Options) {
		problems.Check("options."+name, words.CheckLine("the value", s.Options[name], maxOptionValue))
	}
	s.validatePorts(&problems)
	s.validateTimes(&problems)
	s.Gateway.validate(&problems)
	return problems
}

func (s Spec) validatePorts(problems *fault.Problems) {
	if len(s.Ports) == 0 {
		problems.Addf("ports", "is required: the public port for each of the game's ports that players may reach, such as {game: 3979}")
	}
	for _, name := range words.Keys(s.Ports) {
		port := s.Ports[name]
		if port.Number < 1 || port.Number > 65535 {
			problems.Addf("ports."+name, "needs a port between 1 and 65535")
		}
		if name == QueryPort && port.Wakes(name) {
			problems.Addf("ports."+name+".wake", "a port called query carries only queries, which never wake a world; give it another name")
		}
	}
}

func (s Spec) validateTimes(problems *fault.Problems) {
	if s.Sleep.Traffic.Or(0) < time.Second {
		problems.Addf("sleep.traffic", "must be at least 1s, or a player could be put to sleep between two packets")
	}
	if s.Sleep.StopAfter != 0 && s.Sleep.Mode != Freeze {
		problems.Addf("sleep.stopAfter", "needs the mode freeze")
	}
	switch b := s.Backups; {
	case b.Every == 0 && b.Keep != 0:
		problems.Addf("backups", "needs every, such as 24h")
	case b.Every != 0 && b.Every.Or(0) < time.Second:
		problems.Addf("backups.every", "must be at least 1s")
	case b.Keep < 0 || b.Keep > MaxBackups/2:
		problems.Addf("backups.keep", "must be between 1 and %d", MaxBackups/2)
	}
}

// ValidateWith lists why the world could not run g.
func (s Spec) ValidateWith(g game.Spec) fault.Problems {
	var problems fault.Problems
	if g.Ready.SDK != game.NoSDK {
		problems.Addf("game", "game %s gets ready through an SDK, which hosts sessions in a fleet; a world needs ready.log or ready.probe", s.Game)
	}
	if g.InPod() {
		problems.Addf("game", "game %s has an image, and a world cannot be a pod: it needs its node's files and gateway", s.Game)
	}
	if g.Build != "" {
		problems.Addf("game", "game %s names a build, which only fleets fetch; put a world's program on its node", s.Game)
	}
	if g.Uses(game.VarCertFile) || g.Uses(game.VarKeyFile) {
		problems.Addf("game", "game %s uses the node's certificate, which a world does not get because it has to wake while control is away", s.Game)
	}
	names := words.Keys(s.Ports)
	for i, name := range names {
		if _, ok := g.Ports[name]; !ok {
			problems.Addf("ports."+name, "game %s has no such port; %s", s.Game, words.Hint(name, words.Keys(g.Ports)))
		}
		for _, other := range names[:i] {
			if s.Ports[name].Number == s.Ports[other].Number && g.Ports[name].Overlaps(g.Ports[other]) {
				problems.Addf("ports."+name, "port %d is already port %s", s.Ports[name].Number, other)
			}
		}
	}
	used, values := g.LaunchOptions(), s.LaunchOptions(g)
	for _, name := range words.Keys(s.Options) {
		if !slices.Contains(used, name) {
			problems.Addf("options."+name, "game %s has no such option; %s", s.Game, words.Hint(name, used))
		}
	}
	for _, name := range used {
		if _, ok := values[name]; !ok {
			problems.Addf("options", "game %s uses {{option.%s}}, which has no value", s.Game, name)
		}
	}
	return problems
}

// LaunchOptions returns the values of g's options in this world.
func (s Spec) LaunchOptions(g game.Spec) map[string]string {
	values := map[string]string{}
	maps.Copy(values, g.Defaults)
	maps.Copy(values, s.Options)
	return values
}

// PortNumbers returns the public ports by name.
func (s Spec) PortNumbers() map[string]int {
	numbers := make(map[string]int, len(s.Ports))
	for name, port := range s.Ports {
		numbers[name] = port.Number
	}
	return numbers
}

// LaunchKey covers all of a world and its game that a running process cannot take up.
func (s Spec) LaunchKey(g game.Spec) string {
	g.Players, g.Queries = gamelog.Template{}, game.NoDialect
	encoded, _ := json.Marshal([]any{g, s.LaunchOptions(g), s.Seats}) // it came as JSON
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}
