// Package keeper is the small process, one to a node, that is the parent of the servers. It holds their
// standard input, stamps and rotates their output and records their exit, also while no agent runs.
//
// A keeper may be older than the agent that talks to it, so its messages and files only ever gain fields.
package keeper

import (
	"path/filepath"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/node/cgroup"
	"github.com/berth/berth/internal/node/proc"
)

// ServerIDVariable is in every server's environment. A keeper finds by it a server whose pid was never written down.
const ServerIDVariable = "BERTH_SERVER_ID"

// Layout is a node's directory.
type Layout string

func (l Layout) keeperDir() string { return filepath.Join(string(l), "keeper") }

// ServersDir holds a directory for each server.
func (l Layout) ServersDir() string { return filepath.Join(string(l), "servers") }

// ServerDir holds all of one server's files.
func (l Layout) ServerDir(id string) string { return filepath.Join(l.ServersDir(), id) }

// LogDir holds a server's output.
func (l Layout) LogDir(id string) string { return filepath.Join(l.ServerDir(id), "log") }

// Command is a server to start.
type Command struct {
	Path   string      `json:"path"`
	Args   []string    `json:"args"`
	Env    []string    `json:"env"`
	Dir    string      `json:"dir"`
	User   *proc.User  `json:"user,omitempty"`
	Limits game.Limits `json:"limits,omitzero"`
	Care   Care        `json:"care"`
}

// Care is what any keeper needs to know of a running server. Unlike the rest of Command it holds no secret, and is stored.
type Care struct {
	ReadyPattern string    `json:"readyPattern,omitempty"`
	Logs         game.Logs `json:"logs,omitzero"`
	// SecretFiles hold text that is kept out of the log.
	SecretFiles []string        `json:"secretFiles,omitempty"`
	Ports       map[string]Port `json:"ports,omitempty"`
	Bind        string          `json:"bind,omitempty"`
	// WorldLog is the log that a world's processes write one after the other. It also says that the server sleeps.
	WorldLog string `json:"worldLog,omitempty"`
	// Followed asks for word whenever the server has printed something.
	Followed bool `json:"followed,omitempty"`
}

// Port is a port that a server was given.
type Port struct {
	Number   int           `json:"number"`
	Protocol game.Protocol `json:"protocol"`
}

// Status is what a keeper knows of a server.
type Status struct {
	ID         string        `json:"id"`
	Process    proc.Identity `json:"process"`
	Care       Care          `json:"care"`
	LogMatched bool          `json:"logMatched,omitempty"`
	Exit       *fleet.Exit   `json:"exit,omitempty"`
	// EndedAt is zero if no keeper saw the end.
	EndedAt time.Time    `json:"endedAt,omitzero"`
	Group   cgroup.Group `json:"group,omitzero"`
}

type verb string

const (
	// verbKeep returns a server's status, adopting it if need be. If there is no trace of it, it starts the Command.
	verbKeep    verb = "keep"
	verbSignal  verb = "signal"
	verbConsole verb = "console"
	verbRelease verb = "release"
)

type request struct {
	Number  uint64   `json:"number"`
	Verb    verb     `json:"verb"`
	ID      string   `json:"id"`
	Command *Command `json:"command,omitempty"`
	// Text is a signal's name or a console line.
	Text string `json:"text,omitempty"`
}

// answer replies to the request with its number. Number zero announces a change.
type answer struct {
	Number uint64  `json:"number,omitempty"`
	Status *Status `json:"status,omitempty"`
	Error  string  `json:"error,omitempty"`
	// Printed lists the followed servers whose logs have grown.
	Printed []string `json:"printed,omitempty"`
}
