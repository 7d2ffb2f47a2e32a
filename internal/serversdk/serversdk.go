// Package serversdk defines the one interface behind all wire protocols of game servers.
// Each protocol is an adapter in a package below, which translates and holds no rule.
package serversdk

import (
	"context"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/session"
)

// CallTimeout is how long a game's call may wait for control. The GameLift SDKs give up after 20 seconds.
const CallTimeout = 15 * time.Second

// UnhealthyReports in a row stop a server without waiting for its health deadline.
const UnhealthyReports = 3

// Host knows the servers that may connect.
type Host interface {
	// Authenticate returns the server that token speaks for, if its game uses sdk.
	Authenticate(token string, sdk game.SDK) (Server, error)
}

// Server is one game server as its SDK sees it. Every method is safe to repeat, and sessions go by their short ids.
type Server interface {
	// Attach opens the way for telling the game things. Only the newest attachment is told.
	Attach() Attachment
	View() View
	// Ready says that the game can take a session.
	Ready(readiness Readiness) error
	Health(healthy bool)
	Finalize(sessionID string, data map[string]string) error
	// EndSession reports whether the session had ended before.
	EndSession(sessionID string) (again bool, err error)
	// Ending says that the process is about to exit on purpose.
	Ending()
	// Call reaches the seat ledger. It fills in call.Server.
	Call(ctx context.Context, call exchange.Call) (exchange.Result, error)
	Certificate() (Certificate, error)
}

// Readiness qualifies Server.Ready.
type Readiness struct {
	// Port, if not zero, is where the game says that players reach it.
	Port int
	// AtNextHealth puts readiness off until the game next reports its health.
	AtNextHealth bool
}

// Attachment is one connection to a game.
type Attachment interface {
	// Changed fires at first, and whenever the View may have changed.
	Changed() <-chan struct{}
	// TellOnce calls send unless the game has been sent this news before, or a newer attachment exists.
	// It is for protocols that push events, whose games would act twice on a repeat. A failed send does not count.
	TellOnce(news string, send func() error)
	Detach()
}

// View is what a game should know.
type View struct {
	Server, FleetID, Fleet string
	Endpoint               session.Endpoint
	HealthInterval         time.Duration
	Session                *exchange.Session
	Stop                   *fleet.Stop
}

// Certificate is where a game finds its node's certificate.
type Certificate struct {
	// File has the certificate and then its chain.
	File, KeyFile, HostName string
	// ChainFile has the chain alone, and RootFile the last certificate of File.
	ChainFile, RootFile string
}
