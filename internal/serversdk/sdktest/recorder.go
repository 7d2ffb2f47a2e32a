// Package sdktest stands in for the agent in the tests of the adapters. The end-to-end tests use the real one.
package sdktest

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/serversdk"
)

// Recorder is a host with one server, whose token is "right". It notes what it is asked, and has no news.
type Recorder struct {
	// Accepts, if not nil, holds each accept up until it is closed.
	Accepts chan struct{}

	mu    sync.Mutex
	calls []string
}

// Calls returns what has been asked, with semicolons between.
func (r *Recorder) Calls() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.calls, ";")
}

func (r *Recorder) note(parts ...any) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, strings.TrimSpace(fmt.Sprintln(parts...)))
	return nil
}

// Authenticate implements serversdk.Host.
func (r *Recorder) Authenticate(token string, _ game.SDK) (serversdk.Server, error) {
	if token != "right" {
		return nil, fault.Unauthenticated.Errorf("wrong")
	}
	return r, nil
}

type silence struct{}

func (silence) Changed() <-chan struct{}      { return nil }
func (silence) TellOnce(string, func() error) {}
func (silence) Detach()                       {}

// Attach implements serversdk.Server.
func (r *Recorder) Attach() serversdk.Attachment { return silence{} }

// Ready implements serversdk.Server.
func (r *Recorder) Ready(how serversdk.Readiness) error { return r.note("ready", how) }

// Health implements serversdk.Server.
func (r *Recorder) Health(healthy bool) { _ = r.note("health", healthy) }

// Finalize implements serversdk.Server.
func (r *Recorder) Finalize(id string, _ map[string]string) error { return r.note("finalize", id) }

// EndSession implements serversdk.Server.
func (r *Recorder) EndSession(id string) (bool, error) { return false, r.note("end", id) }

// Ending implements serversdk.Server.
func (r *Recorder) Ending() { _ = r.note("ending") }

// Certificate implements serversdk.Server.
func (r *Recorder) Certificate() (serversdk.Certificate, error) {
	return serversdk.Certificate{File: "/c.pem", KeyFile: "/k.pem", ChainFile: "/i.pem", RootFile: "/r.pem", HostName: "n"}, nil
}

// View implements serversdk.Server.
func (r *Recorder) View() serversdk.View {
	return serversdk.View{
		FleetID: "fleet-1", Endpoint: session.Endpoint{Host: "h", Ports: map[string]int{"admin": 1, "game": 7}},
		Session: &exchange.Session{ID: "s", Settings: session.Settings{Name: "n", Seats: 2, Options: map[string]string{"map": "a"}}},
	}
}

// Call implements serversdk.Server. It panics at a call that the link to control could not carry.
func (r *Recorder) Call(_ context.Context, call exchange.Call) (exchange.Result, error) {
	if call.Action == exchange.Accept && r.Accepts != nil {
		<-r.Accepts
	}
	if call.Room != nil {
		room, err := json.Marshal(call.Room)
		if err != nil {
			panic(err)
		}
		return exchange.Result{Answer: session.Answer{Ticket: call.Room.Ticket}}, r.note(call.Action, call.Session, string(room))
	}
	seat := session.Seat{Header: record.Header{ID: "psess-1"}, State: session.SeatTimedOut, FleetID: "fleet-1", Session: "s"}
	return exchange.Result{Seats: []session.Seat{seat}}, r.note(call.Action, call.Session, call.Seat, call.State, call.Limit, call.Closed)
}
