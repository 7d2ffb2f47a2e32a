package fleet

import (
	"fmt"
	"time"

	"github.com/berth/berth/internal/core/record"
)

// ServerState is the state of a server.
type ServerState string

// The states of a server.
const (
	// Starting: on its way to ready. That includes an idle server whose SDK has to connect again.
	Starting ServerState = "starting"
	Ready    ServerState = "ready"
	Hosting  ServerState = "hosting"
	// Resetting: its session is over, and it will either exit or become ready again.
	Resetting ServerState = "resetting"
	Stopping  ServerState = "stopping"
	Stopped   ServerState = "stopped"
	Failed    ServerState = "failed"
)

// ServerLifecycle is the transition table of a server.
var ServerLifecycle = record.Lifecycle[ServerState]{
	Starting:  {Ready, Stopping, Stopped, Failed},
	Ready:     {Starting, Hosting, Stopping, Stopped, Failed},
	Hosting:   {Resetting, Stopping, Stopped, Failed},
	Resetting: {Ready, Stopping, Stopped, Failed},
	Stopping:  {Stopped, Failed},
	Stopped:   nil,
	Failed:    nil,
}

// Server is one process or pod.
type Server struct {
	record.Header
	State    ServerState `json:"state"`
	FleetID  string      `json:"fleetId"`
	Fleet    string      `json:"fleet"`
	Game     string      `json:"game,omitempty"`
	Revision string      `json:"revision"`
	Build    string      `json:"build,omitempty"`
	Node     string      `json:"node"`
	Region   string      `json:"region"`
	// Options and Variant come from Fleet.Launch.
	Options     map[string]string `json:"options,omitempty"`
	Variant     string            `json:"variant,omitempty"`
	PortCount   int               `json:"portCount,omitempty"`
	StopTimeout time.Duration     `json:"stopTimeout"`
	// Generation rises whenever control wants something else of the server.
	Generation int64 `json:"generation"`
	// Placement waits for this server to get ready.
	Placement string `json:"placement,omitempty"`
	Session   string `json:"session,omitempty"`
	// Player's placement was given this server and has not been fulfilled. Its failure or stop is charged to that player.
	Player string `json:"player,omitempty"`
	// Hosted counts the sessions that the server has acknowledged.
	Hosted  int       `json:"hosted,omitempty"`
	ReadyAt time.Time `json:"readyAt,omitzero"`
	Stop    *Stop     `json:"stop,omitempty"`

	// Observed is set once the agent has reported the server. The fields below come from it.
	Observed bool           `json:"observed,omitempty"`
	PID      int            `json:"pid,omitempty"`
	Host     string         `json:"host,omitempty"`
	Ports    map[string]int `json:"ports,omitempty"`
	Exit     *Exit          `json:"exit,omitempty"`
	// Detached says that the server has a session and its SDK is not connected.
	Detached bool `json:"detached,omitempty"`

	// Process is set if somebody else started the server, on the compute whose id is in Node.
	Process *Process `json:"process,omitempty"`
}

// Meta implements record.Record.
func (s Server) Meta() record.Meta {
	return record.Meta{Header: s.Header, Kind: record.Server, State: string(s.State), Parent: s.FleetID}
}

// Move follows ServerLifecycle to the state to.
func (s *Server) Move(to ServerState, now time.Time, reason string) {
	ServerLifecycle.Move(&s.Header, &s.State, to, now, reason)
}

// Idle reports whether nobody can be playing on the server and it has not been told to stop.
func (s Server) Idle() bool {
	return s.State == Starting || s.State == Ready || s.State == Resetting
}

// StopCause is why a server is stopped. Games see its text.
type StopCause string

// The causes of a stop.
const (
	StopScaleDown      StopCause = "scale_down"
	StopDrain          StopCause = "drain"
	StopUnhealthy      StopCause = "unhealthy"
	StopNotReady       StopCause = "not_ready"
	StopUnacknowledged StopCause = "unacknowledged"
	StopAbandoned      StopCause = "placement_abandoned"
	StopUnjoined       StopCause = "nobody_joined"
	StopEmpty          StopCause = "empty"
	StopTimeLimit      StopCause = "time_limit"
	StopRequested      StopCause = "requested"
	StopOutdated       StopCause = "outdated"
	StopShutdown       StopCause = "shutdown"
	// StopOwnWish: the server itself announced that it is ending.
	StopOwnWish StopCause = "ending"
)

// IsFailure reports whether the server is to blame for the stop.
func (c StopCause) IsFailure() bool {
	return c == StopUnhealthy || c == StopNotReady || c == StopUnacknowledged
}

// Stop is why and when a server will be stopped.
type Stop struct {
	Cause   StopCause `json:"cause"`
	Message string    `json:"message"`
	// At is when the server is killed if it still runs.
	At time.Time `json:"at"`
	// Grace, if set, is the time that the server gets from when its agent hears of the stop. At moves with it.
	Grace time.Duration `json:"grace,omitempty"`
}

// StopGrace is the time that a server gets to stop. One without a session has little to finish.
func StopGrace(stopTimeout time.Duration, inSession bool) time.Duration {
	if inSession {
		return stopTimeout
	}
	return min(stopTimeout, 30*time.Second)
}

// Exit is how a server's process ended.
type Exit struct {
	// Code is the exit status, or -1 if there is none.
	Code        int    `json:"code"`
	Signal      string `json:"signal,omitempty"`
	OutOfMemory bool   `json:"outOfMemory,omitempty"`
	// Error says why there is no status: the process never started, or was not seen to end.
	Error     string   `json:"error,omitempty"`
	LastLines []string `json:"lastLines,omitempty"`
}

func (e Exit) String() string {
	switch {
	case e.OutOfMemory:
		return "killed for using more than its memory limit"
	case e.Error != "":
		return e.Error
	case e.Signal != "":
		return "killed by " + e.Signal
	default:
		return fmt.Sprintf("exit status %d", e.Code)
	}
}
