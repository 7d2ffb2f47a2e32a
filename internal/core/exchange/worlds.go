package exchange

import (
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/world"
)

// DesiredWorld is what control wants of one world. With a Departure, only ID and Generation count beside it.
type DesiredWorld struct {
	ID         string           `json:"id"`
	Generation int64            `json:"generation"`
	Departure  *world.Departure `json:"departure,omitempty"`

	Name              string         `json:"name,omitempty"`
	Spec              world.Spec     `json:"spec,omitzero"`
	Game              game.Spec      `json:"game,omitzero"`
	Stopped           bool           `json:"stopped,omitempty"`
	Forced            bool           `json:"forced,omitempty"`
	Starts            int64          `json:"starts,omitempty"`
	HasFiles          bool           `json:"hasFiles,omitempty"`
	SuppressAddresses bool           `json:"suppressAddresses,omitempty"`
	Restore           *world.Restore `json:"restore,omitempty"`
	Backup            string         `json:"backup,omitempty"`
}

// ObservedWorld is what an agent knows of one world.
type ObservedWorld struct {
	ID string `json:"id"`
	world.Status
}

// Verb is something that is asked of a node once, and is no state to keep.
type Verb string

// The verbs.
const (
	Wake    Verb = "wake"
	Sleep   Verb = "sleep"
	Console Verb = "console"
	// Count asks what the gateway has refused.
	Count Verb = "count"
	// Tally asks what the gateway has relayed for each world.
	Tally Verb = "tally"
	// CheckPorts asks whether Ports could be bound now.
	CheckPorts     Verb = "checkPorts"
	RestartGateway Verb = "restartGateway"
)

// Order is a Verb with what it needs. It is lost if the node is away.
type Order struct {
	Verb  Verb         `json:"verb"`
	World string       `json:"world,omitempty"`
	Line  string       `json:"line,omitempty"`
	Ports []PublicPort `json:"ports,omitempty"`
}

// Outcome answers an Order.
type Outcome struct {
	Refused map[string]int64 `json:"refused,omitempty"`
	// Traffic is keyed by world id.
	Traffic map[string]Traffic `json:"traffic,omitempty"`
}

// Traffic is what one run of a gateway has relayed for a world. All but Open only grow.
type Traffic struct {
	Run      string           `json:"run"`
	Open     int              `json:"open,omitempty"`
	Flows    int64            `json:"flows,omitempty"`
	BytesIn  int64            `json:"bytesIn,omitempty"`
	BytesOut int64            `json:"bytesOut,omitempty"`
	Refused  map[string]int64 `json:"refused,omitempty"`
}

// PublicPort is one port of a world.
type PublicPort struct {
	Name     string        `json:"name"`
	Number   int           `json:"number"`
	Protocol game.Protocol `json:"protocol"`
}

// Transfer moves a part of a backup's or a build's archive. An agent sends the parts in order, and may start again at offset zero.
type Transfer struct {
	// Build, if set, is fetched instead of a world's backup.
	Build  string `json:"build,omitempty"`
	World  string `json:"world"`
	Backup string `json:"backup"`
	Offset int64  `json:"offset,omitempty"`
	// Fetch asks for the part at Offset instead of bringing one.
	Fetch bool   `json:"fetch,omitempty"`
	Data  []byte `json:"data,omitempty"`
	// SHA256 is that of the whole archive, and marks its last part.
	SHA256 string `json:"sha256,omitempty"`
	// Failure says why there will be no archive.
	Failure string `json:"failure,omitempty"`
}
