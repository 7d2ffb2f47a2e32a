// Package exchange defines what control and an agent tell each other. Desired state goes down and
// observed state comes up, whole for each server, so that a lost or repeated message changes nothing.
package exchange

import (
	"time"

	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/ticket"
)

// HeartbeatInterval is the longest time between two of an agent's messages.
const HeartbeatInterval = 500 * time.Millisecond

// OutageGap is the silence from which control or an agent counts as having been away.
const OutageGap = 4 * HeartbeatInterval

// Hello opens an agent's connection.
type Hello struct {
	// Identity is the secret that ties a node's name to one data directory.
	Identity string `json:"identity"`
	// Instance differs for each run of the agent.
	Instance string      `json:"instance"`
	Offer    fleet.Offer `json:"offer"`
	// Away is how long ago control last confirmed a message of this node.
	Away time.Duration `json:"away"`
	// Servers is every server that the node knows. One that is missing is gone.
	Servers []Observed      `json:"servers"`
	Worlds  []ObservedWorld `json:"worlds,omitempty"`
	// Closing says that the node is stopping its servers and takes no new one.
	Closing bool `json:"closing,omitempty"`
	// CertificateRequest asks for a certificate for the node's games, in DER.
	CertificateRequest []byte `json:"certificateRequest,omitempty"`
}

// Desired is what control wants of one server.
type Desired struct {
	ID         string `json:"id"`
	Generation int64  `json:"generation"`
	// Launch is present until control has heard of the server from its agent.
	Launch  *Launch  `json:"launch,omitempty"`
	Session *Session `json:"session,omitempty"`
	Stop    *Stop    `json:"stop,omitempty"`
	// Forget says that control has recorded the server's end.
	Forget bool `json:"forget,omitempty"`
}

// Launch is how to start a server.
type Launch struct {
	FleetID string            `json:"fleetId"`
	Fleet   string            `json:"fleet"`
	Game    game.Spec         `json:"game"`
	Options map[string]string `json:"options,omitempty"`
	Seats   int               `json:"seats"`
	// Build is the content of the build that Game names by its id.
	Build build.Content `json:"build,omitzero"`
	// EmptyTimeout, if set, stops the server when its log has shown no player for so long.
	EmptyTimeout      time.Duration `json:"emptyTimeout,omitempty"`
	SuppressAddresses bool          `json:"suppressAddresses,omitempty"`
}

// Session is the session that a server should host.
type Session struct {
	// ID is the short id.
	ID       string           `json:"id"`
	Settings session.Settings `json:"settings"`
	Closed   bool             `json:"closed,omitempty"`
	// Acknowledged reminds an agent whose own record of that was lost to a full disk.
	Acknowledged bool `json:"acknowledged,omitempty"`
	// Lineup is set if a matchmaker made the session.
	Lineup *ticket.Lineup `json:"lineup,omitempty"`
	Kicks  []session.Kick `json:"kicks,omitempty"`
}

// Updates returns the latest outcomes of the backfill tickets of a session, which may be nil.
func (s *Session) Updates() []ticket.Update {
	if s == nil || s.Lineup == nil {
		return nil
	}
	return s.Lineup.Updates
}

// Stop asks for a server to be stopped. Its time is relative, so that clocks need not agree.
type Stop struct {
	Cause   fleet.StopCause `json:"cause"`
	Message string          `json:"message"`
	Within  time.Duration   `json:"within"`
}

// Observed is what an agent knows of one server.
type Observed struct {
	ID string `json:"id"`
	// Generation is that of the last Desired that the agent has acted on.
	Generation int64          `json:"generation"`
	PID        int            `json:"pid,omitempty"`
	Host       string         `json:"host,omitempty"`
	Ports      map[string]int `json:"ports,omitempty"`
	// Ready says that the server could be told of a session right now.
	Ready bool `json:"ready,omitempty"`
	// Detached says that the server has a session and its SDK is not connected.
	Detached bool `json:"detached,omitempty"`
	// Session is the last session that the server was given. The next three fields are about it.
	Session      string            `json:"session,omitempty"`
	Acknowledged bool              `json:"acknowledged,omitempty"`
	Finalization map[string]string `json:"finalization,omitempty"`
	SessionOver  bool              `json:"sessionOver,omitempty"`
	Stop         *Stop             `json:"stop,omitempty"`
	Exit         *fleet.Exit       `json:"exit,omitempty"`
	// Crashed says that the exit was neither asked for nor the game's proper way to end.
	Crashed bool `json:"crashed,omitempty"`
}
