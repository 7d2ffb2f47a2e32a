package presence

import (
	"fmt"
	"time"

	"github.com/berth/berth/internal/core/game"
)

// Flow is a connection as a gateway tells of it. Each telling is whole, and replaces the one before.
type Flow struct {
	// ID is "conn-" and a version 7 UUID.
	ID string `json:"id"`
	// World is a world's id.
	World string `json:"world"`
	// Gateway names the run of the gateway that holds the flow. A graceful restart keeps it.
	Gateway string `json:"gateway"`
	// Port is the port's name, and Protocol is TCP or UDP.
	Port     string        `json:"port"`
	Protocol game.Protocol `json:"protocol"`
	// ClientAddress is host:port, and ClientIP its host. Both are empty where addresses are suppressed.
	ClientAddress string `json:"clientAddress,omitempty"`
	ClientIP      string `json:"clientIp,omitempty"`
	// SourceIP is the loopback address that the game sees.
	SourceIP string `json:"sourceIp,omitempty"`
	// BackendAddress is empty until the flow has been spliced to the game.
	BackendAddress string `json:"backendAddress,omitempty"`
	// Query is set until the flow has shown itself to be more than a server browser's.
	Query bool `json:"query,omitempty"`
	// ServerWasAsleep says that the game was not running when the flow arrived, whichever flow woke it.
	ServerWasAsleep bool `json:"serverWasAsleep,omitempty"`
	// Wait is the time from the arrival until the flow was spliced, or gave up waiting.
	Wait  time.Duration `json:"wait,omitempty"`
	Start time.Time     `json:"start"`
	// End is zero while the flow is open. For UDP it is the time of the client's last datagram.
	End time.Time `json:"end,omitzero"`
	// Reason says in a sentence why the flow ended.
	Reason string `json:"reason,omitempty"`
	// BytesIn came from the client, and BytesOut went to it. They are told when the flow ends.
	BytesIn  int64 `json:"bytesIn,omitempty"`
	BytesOut int64 `json:"bytesOut,omitempty"`
}

// FlowIDBefore returns text that sorts before the id of every flow from a time on.
func FlowIDBefore(at time.Time) string { return fmt.Sprintf("conn-%08x", max(at.UnixMilli(), 0)>>16) }
