// Package game describes how to run one server program.
package game

import (
	"cmp"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/words"
)

// Game is a Spec that an operator applied.
type Game struct {
	record.Header
	Name string `json:"name"`
	Spec Spec   `json:"spec"`
}

// ID returns the id of the game called name in project.
func ID(project, name string) string { return project + "/" + name }

// Meta implements record.Record.
func (g Game) Meta() record.Meta {
	return record.Meta{Header: g.Header, Kind: record.Game, State: "active"}
}

// Spec is the body of a Game manifest. docs/reference/manifests.md explains each field.
type Spec struct {
	Image        string              `json:"image,omitempty"`
	Build        string              `json:"build,omitempty"`
	Command      []string            `json:"command,omitempty"`
	Directory    string              `json:"directory,omitempty"`
	Ports        map[string]Protocol `json:"ports,omitempty"`
	Env          map[string]string   `json:"env,omitempty"`
	Secrets      map[string]string   `json:"secrets,omitempty"`
	Files        map[string]File     `json:"files,omitempty"`
	Defaults     map[string]string   `json:"defaults,omitempty"`
	Ready        Ready               `json:"ready,omitzero"`
	Health       Health              `json:"health,omitzero"`
	Stop         Stop                `json:"stop,omitzero"`
	Limits       Limits              `json:"limits,omitzero"`
	Logs         Logs                `json:"logs,omitzero"`
	ReportsJoins *bool               `json:"reportsJoins,omitempty"`
	Players      gamelog.Template    `json:"players,omitzero"`
	Queries      Dialect             `json:"queries,omitempty"`
	Save         Save                `json:"save,omitzero"`
	Resume       Resume              `json:"resume,omitzero"`
}

// Protocol is the transport of a port.
type Protocol string

// The transports.
const (
	TCP  Protocol = "tcp"
	UDP  Protocol = "udp"
	Both Protocol = "both"
)

// Choices lists the values that a manifest may use.
func (Protocol) Choices() []string { return []string{string(TCP), string(UDP), string(Both)} }

// Overlaps reports whether two ports with these protocols could not have the same number.
func (p Protocol) Overlaps(other Protocol) bool { return p == other || p == Both || other == Both }

// SDK is the protocol that a server speaks to its agent.
type SDK string

// The server SDKs.
const (
	NoSDK     SDK = ""
	Berth     SDK = "berth"
	GameLift  SDK = "gamelift"
	GameLift3 SDK = "gamelift3"
	GameLift4 SDK = "gamelift4"
)

// Choices lists the values that a manifest may use.
func (SDK) Choices() []string {
	return []string{string(Berth), string(GameLift), string(GameLift3), string(GameLift4)}
}

// IsGameLift reports whether s is any version of the GameLift Server SDK. GameLift itself is version 5.
func (s SDK) IsGameLift() bool { return s == GameLift || s.IsOldGameLift() }

// IsOldGameLift reports whether s is version 3 or 4.
func (s SDK) IsOldGameLift() bool { return s == GameLift3 || s == GameLift4 }

// Signal is a signal that asks a process to stop.
type Signal string

// Terminate and Kill are the signals that Berth sends unless a game names another.
const (
	Terminate Signal = "SIGTERM"
	Kill      Signal = "SIGKILL"
)

// Choices lists the values that a manifest may use.
func (Signal) Choices() []string {
	return []string{string(Terminate), "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", string(Kill)}
}

// File is a template that is written into each server's directory.
type File struct {
	Text string `json:"text,omitempty"`
	// From names a file beside the manifest. Parsing replaces it with Text.
	From string `json:"from,omitempty"`
	// Merge sets only the keys of Text in a file that a world already has.
	Merge bool `json:"merge,omitempty"`
}

// Ready says how a server shows that it can take a session. Exactly one way is set.
type Ready struct {
	SDK     SDK      `json:"sdk,omitempty"`
	Log     string   `json:"log,omitempty"`
	Probe   *Probe   `json:"probe,omitempty"`
	Timeout Duration `json:"timeout,omitempty"`
}

// Health says when a server that was ready counts as broken.
type Health struct {
	Timeout Duration `json:"timeout,omitempty"`
}

// Stop is a game's own way to stop.
type Stop struct {
	// Notice is a console line that tells the players why and when.
	Notice  string   `json:"notice,omitempty"`
	Console []string `json:"console,omitempty"`
	Signal  Signal   `json:"signal,omitempty"`
	Timeout Duration `json:"timeout,omitempty"`
}

// Limits bound a server's whole process tree. Zero means no limit.
type Limits struct {
	Memory Size    `json:"memory,omitempty"`
	CPU    float64 `json:"cpu,omitempty"`
}

// Logs bound a server's stored output.
type Logs struct {
	Size  Size `json:"size,omitempty"`
	Files int  `json:"files,omitempty"`
}

// WithDefaults returns l with its unset fields filled in.
func (l Logs) WithDefaults() Logs {
	return Logs{Size: cmp.Or(l.Size, 4<<20), Files: cmp.Or(l.Files, 4)}
}

// StartTimeout is how long a server may take to get ready.
func (s Spec) StartTimeout() time.Duration {
	if s.Ready.SDK.IsGameLift() {
		// GameLift allows 5 minutes to InitSDK and 5 more to ProcessReady.
		return s.Ready.Timeout.Or(10 * time.Minute)
	}
	return s.Ready.Timeout.Or(2 * time.Minute)
}

// HealthTimeout is how long a ready server may go without a sign of health. Zero means for ever.
func (s Spec) HealthTimeout() time.Duration {
	switch s.Ready.SDK {
	case GameLift, GameLift3, GameLift4:
		// Three of the SDK's heartbeats, which come up to 70 seconds apart.
		return s.Health.Timeout.Or(210 * time.Second)
	case Berth:
		return s.Health.Timeout.Or(30 * time.Second)
	default:
		// Probes leave traces in a game's log, so they go on only where the game asks for it.
		return s.Health.Timeout.Or(0)
	}
}

// StopTimeout is how long a server has between being asked to stop and being killed.
func (s Spec) StopTimeout() time.Duration {
	if s.Ready.SDK.IsGameLift() {
		return s.Stop.Timeout.Or(5 * time.Minute)
	}
	return s.Stop.Timeout.Or(30 * time.Second)
}

// JoinsAreReported reports whether the game accepts a seat for each player who joins.
func (s Spec) JoinsAreReported() bool {
	if s.ReportsJoins != nil {
		return *s.ReportsJoins
	}
	return s.Ready.SDK != NoSDK
}

// MainPort names the port that players connect to: "game", or else the first by name.
func MainPort[V any](ports map[string]V) string {
	if _, ok := ports["game"]; ok || len(ports) == 0 {
		return "game"
	}
	return words.Keys(ports)[0]
}

// PortVariable names the environment variable that has a port's number.
func PortVariable(port string) string {
	return "BERTH_PORT_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(port))
}

// LaunchOptions lists the options whose values are fixed when a server starts.
func (s Spec) LaunchOptions() []string {
	used := map[string]bool{}
	for _, t := range s.templates() {
		for _, name := range Placeholders(t.text) {
			if option, ok := strings.CutPrefix(name, "option."); ok {
				used[option] = true
			}
		}
	}
	return words.Keys(used)
}
