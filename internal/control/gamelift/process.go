package gamelift

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/serversdk"
)

// Processes is the engine.Observer that wakes the sockets of servers on computes. Its zero value is ready for use.
type Processes struct {
	// attached belongs to the engine's loop. The newest attachment of a process is last.
	attached map[state.Pair][]*attachment
}

// Loaded implements engine.Observer.
func (ps *Processes) Loaded(s *state.State) {
	if ps.attached == nil {
		ps.attached = map[state.Pair][]*attachment{}
	}
	for key, attachments := range ps.attached {
		s.Sockets[key] = len(attachments)
		ps.ring(key)
	}
}

// Committed implements engine.Observer.
func (ps *Processes) Committed(_ *state.State, changes []state.Change) {
	for _, change := range changes {
		if server, ok := change.New.(fleet.Server); ok && server.Process != nil {
			ps.ring(state.Pair{server.Node, server.Process.ID})
		}
	}
}

func (ps *Processes) ring(key state.Pair) {
	for _, a := range ps.attached[key] {
		a.changed.Ring()
	}
}

// process is the serversdk.Server behind one connection of a server that has no agent.
type process struct {
	*Adapter
	compute fleet.Compute
	// key is that of state.Processes.
	key state.Pair
	// run is fleet.Process.Run.
	run string
	// expired is set if only its server's record has let it in.
	expired bool
	// These belong to the connection's reader.
	unhealthy int
	warned    bool
	// displaced belongs to the engine's loop. It is set once another process has registered under the same id.
	displaced bool
}

var errDisplaced = fault.NameTaken.Errorf("another process has registered under this one's id; give each an id of its own")

// change runs a decision about the process's server.
func (p *process) change(run func(state.Tx, fleet.Server) error) error {
	return p.Engine.Await(func(tx state.Tx) error {
		server, ok := tx.Processes.First(p.key)
		switch {
		case p.displaced:
			return errDisplaced
		case !ok:
			return fault.NotFound.Errorf("this process has not called ProcessReady, or has been given up")
		}
		return run(tx, server)
	})
}

func (p *process) server() (server fleet.Server, exists bool) {
	p.Engine.View(func(s *state.State) { server, exists = s.Processes.First(p.key) })
	return server, exists
}

func (p *process) View() (view serversdk.View) {
	p.Engine.View(func(s *state.State) {
		if server, ok := s.Processes.First(p.key); ok {
			view = serversdk.View{
				Server: server.ID, FleetID: server.FleetID, Fleet: server.Fleet, Session: hosting.Desire(s, server, time.Now()).Session, Stop: server.Stop,
				Endpoint: session.Endpoint{Region: server.Region, Host: server.Host, DNSName: p.compute.DNSName, Ports: server.Ports},
			}
		}
	})
	return view
}

// Ready displaces the other connections of this id, so that a predecessor that still runs cannot speak for the new server.
func (p *process) Ready(readiness serversdk.Readiness) error {
	if p.expired {
		return fault.Unauthenticated.Errorf("the token or signature has expired; it is good only for the process that registered with it")
	}
	return p.Engine.Await(func(tx state.Tx) error {
		if p.displaced {
			return errDisplaced
		}
		if err := hosting.Enlist(tx, p.key, p.run, readiness.Port); err != nil {
			return err
		}
		p.detach(tx, func(other *attachment) bool {
			other.displaced = other.run != p.run
			return other.displaced
		})
		return nil
	})
}

// Health goes to the engine only with news. What fails there is tried again at the next report.
func (p *process) Health(healthy bool) {
	server, exists := p.server()
	if p.unhealthy++; healthy || !exists {
		p.unhealthy = 0
	}
	switch {
	case !exists && !p.warned:
		p.warned = true
		slog.Warn("a server that has ended or was given up still runs; it gets no session until it is started again", "compute", p.compute.Name, "process", p.key[1])
	case exists && !server.Process.Healthy:
		_ = p.change(func(tx state.Tx, server fleet.Server) error { hosting.ConfirmHealth(tx, server); return nil })
	case p.unhealthy >= serversdk.UnhealthyReports:
		_ = p.change(func(tx state.Tx, server fleet.Server) error {
			hosting.StopUnhealthy(tx, server, p.unhealthy)
			return nil
		})
	}
}

func (p *process) Finalize(sessionID string, _ map[string]string) error {
	return p.change(func(tx state.Tx, server fleet.Server) error { return hosting.Acknowledge(tx, server, sessionID) })
}

func (p *process) EndSession(string) (bool, error) {
	return false, fault.Unsupported.Errorf("a server on a compute ends its session by ending itself")
}

// Ending leaves a server whose end could not be saved to the deadline for its connection.
func (p *process) Ending() {
	_ = p.change(func(tx state.Tx, server fleet.Server) error { hosting.EndProcess(tx, server); return nil })
}

func (p *process) Call(ctx context.Context, call exchange.Call) (result exchange.Result, err error) {
	if err := call.Validate(); err != nil {
		return result, err
	}
	// A game that said so would be right although its connection has broken since.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), serversdk.CallTimeout)
	defer cancel()
	err = p.change(func(tx state.Tx, server fleet.Server) (err error) {
		call.Server = server.ID
		result, err = p.Hub.Perform(ctx, tx, server.Node, call)
		return err
	})
	return result, err
}

func (p *process) Certificate() (serversdk.Certificate, error) {
	return serversdk.Certificate{File: p.compute.CertificatePath, HostName: p.compute.Name}, nil
}

type attachment struct {
	*process
	changed link.Bell
}

// Attach counts the connection in memory, which a failed commit does not undo.
func (p *process) Attach() serversdk.Attachment {
	a := &attachment{process: p, changed: link.NewBell()}
	_ = p.Engine.Await(func(tx state.Tx) error {
		p.Processes.attached[p.key] = append(p.Processes.attached[p.key], a)
		hosting.NoteRun(tx, p.key, p.run)
		hosting.CountConnections(tx, p.key, len(p.Processes.attached[p.key]))
		return nil
	})
	a.changed.Ring()
	return a
}

func (a *attachment) Detach() {
	_ = a.Engine.Await(func(tx state.Tx) error {
		a.detach(tx, func(other *attachment) bool { return other == a })
		return nil
	})
}

// detach stops counting some connections of the process's id.
func (p *process) detach(tx state.Tx, chosen func(*attachment) bool) {
	attached := p.Processes.attached
	if attached[p.key] = slices.DeleteFunc(attached[p.key], chosen); len(attached[p.key]) == 0 {
		delete(attached, p.key)
	}
	p.Processes.ring(p.key)
	hosting.CountConnections(tx, p.key, len(attached[p.key]))
}

func (a *attachment) Changed() <-chan struct{} { return a.changed }

// TellOnce stores that the news is told before it is sent: a lost session is given up, but a repeated one would restart a running match.
func (a *attachment) TellOnce(news string, send func() error) {
	const retryAfter = time.Second
	if server, ok := a.server(); !ok || slices.Contains(server.Process.Told, news) {
		return
	}
	claimed := false
	err := a.change(func(tx state.Tx, server fleet.Server) error {
		attached := a.Processes.attached[a.key]
		claimed = len(attached) > 0 && attached[len(attached)-1] == a && hosting.ClaimNews(tx, server, news)
		return nil
	})
	switch {
	case fault.IsTransient(err):
		time.AfterFunc(retryAfter, a.changed.Ring)
	case claimed && send() != nil:
		_ = a.change(func(tx state.Tx, server fleet.Server) error { hosting.ReturnNews(tx, server, news); return nil })
	}
}
