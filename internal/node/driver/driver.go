// Package driver defines what an agent needs of the runtime that runs its servers.
package driver

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/link"
)

// ErrNeverStarted says that a runtime has no trace of a server.
var ErrNeverStarted = errors.New("the server was never started")

// ErrDying says that a frozen server has been killed, and that its exit is about to be reported.
var ErrDying = errors.New("the server was killed while it was frozen")

// ErrStranger says that a connection was made by none of the servers in question.
var ErrStranger = errors.New("the connection belongs to no server")

// Runtime runs servers so that they outlive the agent. Each method takes a server's id.
type Runtime interface {
	// Start runs a server. watch gets its status, at least once before Start returns and then on each
	// change; it must not block, and may see an older status after a newer one.
	Start(ctx context.Context, launch Launch, watch func(Status)) error
	// Adopt is Start for a server that an earlier agent may have started. It may return ErrNeverStarted.
	Adopt(ctx context.Context, id string, watch func(Status)) error
	// Signal reaches the server's whole process tree.
	Signal(ctx context.Context, id string, signal game.Signal) error
	// Console writes a line to the server's standard input.
	Console(ctx context.Context, id, line string) error
	// CheckPorts fails if another program holds one of the server's ports.
	CheckPorts(id string) error
	// CertificateFiles says where the server finds its Launch.Certificate.
	CertificateFiles(id string) CertificateFiles
	// CanFindCallers fails if Caller would never find anybody.
	CanFindCallers() error
	// Caller returns the server among ids whose processes made a TCP connection on this machine, or ErrStranger.
	// likelyPID only says where to look first.
	Caller(ids []string, from, to netip.AddrPort, likelyPID int) (id string, err error)
	// ReadLog also works for a while after Release.
	ReadLog(request link.LogRequest) (link.LogChunk, error)
	// Printed rings when the log of a server that is Followed has grown. It has one listener, and lasts until Release.
	Printed(id string) <-chan struct{}
	// Release forgets a server that has exited.
	Release(ctx context.Context, id string)
	// Sweep deletes what is left of old servers. It is called often, by one goroutine, once all others have been adopted.
	Sweep()
}

// AskToStop uses a game's own way to stop. One that is not ready may not be reading its console yet, and so gets the signal.
func AskToStop(ctx context.Context, runtime Runtime, id string, stop game.Stop, ready bool) error {
	bySignal := len(stop.Console) == 0 || !ready
	for _, line := range stop.Console {
		bySignal = bySignal || runtime.Console(ctx, id, line) != nil
	}
	if !bySignal {
		return nil
	}
	return runtime.Signal(ctx, id, cmp.Or(stop.Signal, game.Terminate))
}

// WorldRuntime is a Runtime that can also run worlds.
type WorldRuntime interface {
	Runtime
	// Freeze stops the server's whole process tree, and Thaw lets it go on. Either may be repeated. Thaw may return ErrDying.
	Freeze(id string) error
	Thaw(id string) error
	// Running reports whether the process is neither frozen, also by an earlier agent, nor ended, also if its exit is still to be told.
	Running(id string) bool
	// Reclaim gives back what it can of a frozen server's memory until ctx ends. The sizes are zero if they are not known.
	Reclaim(ctx context.Context, id string) (before, after int64, err error)
	// Listeners returns where anything waits on the named port of a server.
	Listeners(id, port string) []netip.AddrPort
	// Reserve keeps a world's public ports from being given to servers, in place of those that it had.
	Reserve(world string, ports []int)
}

// Launch is a server to start.
type Launch struct {
	ID   string
	Game game.Spec
	// Values fills the game's placeholders. The runtime adds ports, secrets and paths.
	Values map[string]string
	// Env is added to the game's own environment.
	Env         map[string]string
	Certificate *Certificate
	// Trust is the certificate of the agent's SDK listener in PEM, for a ClusterRuntime.
	Trust    []byte
	Followed bool
	// WorldFiles and WorldLog are the directories of a world, which outlast each of its processes.
	WorldFiles, WorldLog string
}

// Certificate is a chain with its key, in PEM.
type Certificate struct {
	Chain, Key []byte
}

// CertificateFiles are the paths of a server's Certificate.
type CertificateFiles struct {
	// Certificate has the whole chain, Issuers all but its first certificate, and Root its last.
	Certificate, Key, Issuers, Root string
}

// Status is what a runtime knows of a server.
type Status struct {
	PID   int
	Ports map[string]int
	// LocalHost is where the agent reaches those ports. A pod has none until its program runs.
	LocalHost string
	// LogMatched says that the game has printed its ready line.
	LogMatched bool
	Exit       *fleet.Exit
	// EndedAt is zero if the end was not seen, such as after a reboot.
	EndedAt time.Time
	// Pod is set in place of PID by a ClusterRuntime.
	Pod *Pod
}
