// Package gateway is the process, one to a node, that holds the worlds' public ports and relays their players.
// It outlives the agent, and may be older than the agent that talks to it, so its messages only ever gain fields.
package gateway

import (
	"net/netip"
	"time"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/world"
)

// Route is all that the gateway knows of a world.
type Route struct {
	// World is the world's id.
	World string `json:"world"`
	// Bind is where the ports listen. An unspecified address stands for all of both IPv4 and IPv6, and
	// 127.0.0.1 for itself and ::1. A machine without IPv6 does without it.
	Bind   netip.Addr    `json:"bind"`
	Ports  []Port        `json:"ports"`
	Policy world.Gateway `json:"policy"`
	// Window is how long two-way traffic makes a flow live, and how long a UDP client may be silent before its flow ends.
	Window time.Duration `json:"window"`
	// Patience is how long a flow is held.
	Patience          time.Duration `json:"patience"`
	SuppressAddresses bool          `json:"suppressAddresses,omitempty"`
	Gate              Gate          `json:"gate"`
}

// Port is one public port.
type Port struct {
	Name     string        `json:"name"`
	Number   int           `json:"number"`
	Protocol game.Protocol `json:"protocol"`
	Wakes    bool          `json:"wakes,omitempty"`
	// OnlyQueries makes every flow a query, whatever it says.
	OnlyQueries bool         `json:"onlyQueries,omitempty"`
	Dialect     game.Dialect `json:"dialect,omitempty"`
}

// GateState is what happens to a world's flows.
type GateState string

// The states of a gate.
const (
	// Open relays them.
	Open GateState = "open"
	// Asleep holds them, and asks for a wake.
	Asleep GateState = "asleep"
	// Waking holds them.
	Waking GateState = "waking"
	// Shut closes them.
	Shut GateState = "shut"
)

// Gate is the part of a route that follows the world's state.
type Gate struct {
	State GateState `json:"state"`
	// Run differs for each process of the game. Flows that were spliced to another have lost their game.
	Run string `json:"run,omitempty"`
	// Backends has the game's port numbers on 127.0.0.1, by name.
	Backends map[string]int `json:"backends,omitempty"`
	// Reason goes into the records of the flows that a shut gate closes. Players are never told it.
	Reason string `json:"reason,omitempty"`
}

// Survey is what the gateway has seen of a world's players. Queries are no part of it.
type Survey struct {
	// At is when the survey was taken.
	At time.Time `json:"at"`
	// LastTraffic is the last time at which a flow, open or not, had carried traffic both ways.
	LastTraffic time.Time `json:"lastTraffic,omitzero"`
	// LiveUntil is when the last of the open flows stops being live, if no more traffic comes.
	LiveUntil time.Time `json:"liveUntil,omitzero"`
	// Flows holds the open flows, and those that ended lately.
	Flows []presence.Flow `json:"flows,omitempty"`
	// Refused counts the flows and datagrams that met a list or a bound, by its name.
	Refused map[string]int64 `json:"refused,omitempty"`
}
