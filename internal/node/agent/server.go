package agent

import (
	"cmp"
	"errors"
	"io/fs"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/driver"
)

// server is one server on this node. Its methods may be called from any goroutine.
type server struct {
	agent *Agent
	id    string
	// wake rings for supervise, and changed for followLog.
	wake, changed link.Bell
	// turn is held by whoever is talking to the ledger for this server, so that its calls keep their order.
	turn chan struct{}

	mu     sync.Mutex
	record record
	// The rest is not stored.
	status       driver.Status
	attachments  []*attachment
	probeReply   []byte
	healthyAt    time.Time
	unhealthy    int
	unsaved      bool
	exitReported bool
	forgotten    bool
}

func newServer(a *Agent, r record) *server {
	return &server{agent: a, id: r.ID, record: r, wake: link.NewBell(), changed: link.NewBell(), turn: make(chan struct{}, 1)}
}

func (s *server) recordFile() string { return filepath.Join(s.agent.recordsDir(), s.id+".json") }

// snapshot returns a copy of the record. The caller must not touch Present, Told or Outbox.
func (s *server) snapshot() record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record
}

func (s *server) game() game.Spec { return s.snapshot().Launch.Game }

func (s *server) tokenHash() string { return s.snapshot().TokenHash }

func (s *server) usesSDK() bool {
	r := s.snapshot()
	return r.Exit == nil && r.sdk() != game.NoSDK
}

// note changes the record and saves it, for what neither control nor the game needs to hear of.
func (s *server) note(change func(r *record)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.record)
	s.saveLocked()
}

// update changes the record, saves it, and tells everybody who follows it. If change fails it must have changed nothing.
func (s *server) update(change func(r *record) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := change(&s.record); err != nil {
		return err
	}
	s.saveLocked()
	s.publishLocked()
	return nil
}

func (s *server) change(change func(r *record)) {
	_ = s.update(func(r *record) error { change(r); return nil })
}

func (s *server) publishLocked() {
	s.agent.uplink.report(s.id)
	s.wake.Ring()
	s.changed.Ring()
	for _, a := range s.attachments {
		a.changed.Ring()
	}
}

// saveLocked leaves a failure for supervise to retry: a full disk must not stop a running game.
func (s *server) saveLocked() {
	if s.forgotten {
		return
	}
	err := s.writeRecord()
	if err != nil && !s.unsaved {
		slog.Error("a server's record could not be saved", "server", s.id, "error", err)
		s.wake.Ring()
	}
	s.unsaved = err != nil
}

// observed describes the server for a report, unless its start is still under way.
func (s *server) observed() (exchange.Observed, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exitReported = s.record.Exit != nil
	return s.record.observed(len(s.attachments) > 0), s.record.started() || s.record.Exit != nil
}

func (s *server) want(desired exchange.Desired) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !desired.Forget:
		s.record.want(desired)
	case s.record.Exit != nil:
		// A stray is disowned while it runs, and control still has to hear of its end.
		s.forgotten = s.exitReported
	case desired.Stop != nil:
		before := s.record.Stop
		if s.record.requestStop(desired.Stop.Cause, desired.Stop.Message, desired.Stop.Within); s.record.Stop == before {
			return
		}
	case !s.record.DisownedAt.IsZero():
		return
	default:
		slog.Warn("control does not know a running server; it is stopped after its session", "server", s.id, "at the latest after", disownedLimit)
		s.record.DisownedAt = time.Now()
	}
	s.saveLocked()
	s.publishLocked()
}

// stopFor stops the server within grace at most, and reports whether it still runs.
func (s *server) stopFor(cause fleet.StopCause, message string, grace time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, before := &s.record, s.record.Stop
	if r.requestStop(cause, message, min(grace, fleet.StopGrace(r.Launch.Game.StopTimeout(), r.hasPlayers()))); r.Stop != before {
		s.saveLocked()
		s.publishLocked()
	}
	return r.Exit == nil
}

func (s *server) onStatus(status driver.Status) {
	s.change(func(r *record) {
		status.LogMatched = status.LogMatched || s.status.LogMatched
		status.EndedAt = cmp.Or(s.status.EndedAt, status.EndedAt)
		s.status = status
		if status.PID != 0 {
			r.PID, r.Ports = status.PID, status.Ports
		}
		if status.Pod != nil {
			r.takePod(*status.Pod, status.Ports)
		}
		if r.Exit == nil {
			r.Exit = status.Exit
		}
	})
}

func (s *server) launch(token string) {
	r := s.snapshot()
	if r.Exit != nil {
		s.change(func(*record) {})
		return
	}
	// The record comes first: a process that no record names would never be adopted.
	s.mu.Lock()
	err := s.writeRecord()
	s.mu.Unlock()
	launch := driver.Launch{ID: s.id, Game: r.Launch.Game, Values: s.agent.placeholders(r), Env: s.agent.sdk.env(r, token), Followed: !r.Launch.Game.Players.Empty()}
	launch.Env["BERTH_FLEET"], launch.Env["BERTH_REGION"], launch.Env["BERTH_HOST"] = r.Launch.Fleet, r.Place.Region, r.Place.Host
	launch.Env["BERTH_BIND"] = launch.Values[game.VarBind]
	if err == nil && launch.Game.Build != "" {
		err = s.fetchBuild(&launch)
	}
	if r.sdk() != game.NoSDK {
		launch.Trust = s.agent.sdk.trust
	}
	if err == nil && s.agent.cluster == nil && wantsCertificate(launch.Game) {
		launch.Certificate, err = s.agent.uplink.certificate.current()
	}
	if err == nil {
		err = s.agent.fixed.hold(r.sdk(), s.id)
	}
	if err == nil {
		err = s.agent.config.Runtime.Start(s.agent.running, launch, s.onStatus)
	}
	if err != nil && s.agent.running.Err() == nil {
		s.onStatus(driver.Status{Exit: &fleet.Exit{Code: -1, Error: "could not start: " + err.Error()}})
	}
}

func wantsCertificate(spec game.Spec) bool {
	return spec.Ready.SDK != game.NoSDK || spec.Uses(game.VarCertFile) || spec.Uses(game.VarKeyFile)
}

func (a *Agent) placeholders(r record) map[string]string {
	values := map[string]string{
		game.VarBind: bindAddress(a.config.Bind, r.Place.Host), game.VarFleet: r.Launch.Fleet, game.VarHost: r.Place.Host,
		game.VarRegion: r.Place.Region, game.VarSeats: strconv.Itoa(r.Launch.Seats), game.VarServer: r.ID,
	}
	for name, value := range r.Launch.Options {
		values["option."+name] = value
	}
	return values
}

func bindAddress(chosen, host string) string {
	address, _ := netip.ParseAddr(host) // a name gets the default
	switch {
	case chosen != "":
		return chosen
	case address.IsLoopback():
		return host
	case host == "localhost":
		return "127.0.0.1"
	case address.Is6():
		return "::"
	default:
		return "0.0.0.0"
	}
}

// discard removes every trace of a server that does not run.
func (s *server) discard() {
	if err := os.Remove(s.recordFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("a server's record could not be removed", "server", s.id, "error", err)
	}
	_ = os.Remove(s.rosterFile()) // most servers have none
	s.agent.config.Runtime.Release(s.agent.running, s.id)
	s.agent.remove(s)
}
