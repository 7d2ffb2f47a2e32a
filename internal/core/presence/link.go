package presence

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/core/gamelog"
)

const (
	// slack covers a log's one-second stamps, and a game that logs a join after its client has gone.
	slack = 10 * time.Second
	// linkWindow is the longest time from a connection to its join where several flows can share an address.
	linkWindow = 5 * time.Minute
)

// Link ties a stay on a world to the gateway's flows. It is zero on a server that is not relayed.
type Link struct {
	// Connection is empty if the game logged no address.
	Connection string `json:"connection,omitempty"`
	// SourceIP is that connection's. It outlasts a gateway, which the connection does not.
	SourceIP string `json:"sourceIp,omitempty"`
	// Unconfirmed says that no connection accounts for the stay, so that its line may be forged.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// Addressing is what a game behind the gateway takes for a player's address.
type Addressing int

// The kinds of addressing.
const (
	// OwnSource gives each flow an address of its own, which makes a link exact.
	OwnSource Addressing = iota
	// SharedSource gives all flows from one client address the same one.
	SharedSource
	// ClientAddress is the real one, through the PROXY protocol.
	ClientAddress
)

// FindLink matches a stay to the latest flow from its address that was open when it began.
// others holds the links of the world's other open stays: a flow carries one player.
func FindLink(stay gamelog.Stay, flows []Flow, addressing Addressing, others []Link) Link {
	var latest *Flow
	free := 0
	for i, flow := range flows {
		began := stay.Start.Sub(flow.Start)
		if flow.Query || began < -slack || !flow.End.IsZero() && stay.Start.Sub(flow.End) > slack ||
			slices.ContainsFunc(others, func(other Link) bool { return other.Connection == flow.ID }) {
			continue
		}
		free++
		matches := stay.Player.Address == flow.SourceIP || addressing == ClientAddress && stay.Player.Address == flow.ClientIP
		if matches && (addressing == OwnSource || began <= linkWindow) && (latest == nil || flow.Start.After(latest.Start)) {
			latest = &flows[i]
		}
	}
	switch {
	case stay.Player.Address == "":
		// All that can be said is whether there are enough flows to go round.
		for _, other := range others {
			if other == (Link{}) {
				free--
			}
		}
		return Link{Unconfirmed: free < 1}
	case latest == nil:
		return Link{Unconfirmed: true}
	default:
		return Link{Connection: latest.ID, SourceIP: latest.SourceIP}
	}
}

// Holds reports whether one of the flows that are still open accounts for the linked stay.
func (l Link) Holds(flows []Flow) bool {
	return !l.Unconfirmed && slices.ContainsFunc(flows, func(flow Flow) bool {
		return flow.End.IsZero() && !flow.Query && (l.SourceIP == "" || l.SourceIP == flow.SourceIP)
	})
}
