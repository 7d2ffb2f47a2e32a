package agent

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/serversdk"
)

// This file implements serversdk.Server, but for the calls to the ledger.

// exitTime is how long a server has to exit once it has said that it will.
const exitTime = 30 * time.Second

type attachment struct {
	server  *server
	changed link.Bell
}

func (s *server) Attach() serversdk.Attachment {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := &attachment{server: s, changed: link.NewBell()}
	// A lost connection is judged only here and in Health, by a process that lives: otherwise a crash would pass for a stop.
	if r := &s.record; r.sdk().IsOldGameLift() && len(s.attachments) == 0 {
		if r.Connected {
			r.turnDeaf(fleet.StopUnhealthy)
		}
		r.Connected = true
		s.saveLocked()
	}
	s.attachments = append(s.attachments, a)
	s.publishLocked()
	return a
}

func (a *attachment) Changed() <-chan struct{} { return a.changed }

func (a *attachment) TellOnce(news string, send func() error) {
	if a.claim(news) && send() != nil {
		a.server.change(func(r *record) {
			r.Told = slices.DeleteFunc(r.Told, func(told string) bool { return told == news })
		})
	}
}

// claim notes news as told before it is sent: a lost session is replaced, but a repeated one would restart a running match.
func (a *attachment) claim(news string) bool {
	s := a.server
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.attachments) == 0 || s.attachments[len(s.attachments)-1] != a || slices.Contains(s.record.Told, news) {
		return false
	}
	s.record.Told = append(s.record.Told, news)
	s.saveLocked()
	return true
}

// Detach leaves the process as it is: a closed socket is not a dead game.
func (a *attachment) Detach() {
	s := a.server
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attachments = slices.DeleteFunc(s.attachments, func(other *attachment) bool { return other == a })
	s.publishLocked()
}

func (s *server) View() serversdk.View {
	r := s.snapshot()
	view := serversdk.View{
		Server: r.ID, FleetID: r.Launch.FleetID, Fleet: r.Launch.Fleet, Endpoint: r.endpoint(),
		HealthInterval: r.Launch.Game.HealthTimeout() / (serversdk.UnhealthyReports + 1),
	}
	// A session that was given up before the game acknowledged it is withdrawn.
	if r.inSession() && (r.Acknowledged || r.Stop == nil) {
		view.Session = r.Session
	}
	// The C++ SDK 3 aborts if it is told of a stop before it has a callback for that.
	if !r.Leaving && (r.hasBeenReady() || !r.sdk().IsOldGameLift()) {
		view.Stop = r.Stop
	}
	return view
}

func (s *server) Ready(readiness serversdk.Readiness) error {
	return s.update(func(r *record) error {
		switch {
		case r.hasPlayers() && !readiness.AtNextHealth:
			return fault.InUse.Errorf("the server is hosting session %s; end that first", r.Session.ID)
		case r.WaitingSince.IsZero():
			// This repeats a call whose answer was lost.
		case readiness.AtNextHealth:
			r.Announced, r.OwnPort = true, readiness.Port
		default:
			r.WaitingSince, r.OwnPort, s.healthyAt = time.Time{}, readiness.Port, time.Now()
		}
		return nil
	})
}

func (s *server) Health(healthy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.record
	if s.unhealthy++; healthy || !r.WaitingSince.IsZero() && !r.Announced {
		s.healthyAt, s.unhealthy = time.Now(), 0
	}
	switch {
	case r.Announced:
		r.Announced, r.WaitingSince, s.healthyAt = false, time.Time{}, time.Now()
	case s.unhealthy >= serversdk.UnhealthyReports && !r.windingDown():
		r.fail(fleet.StopUnhealthy, fmt.Sprintf("it reported poor health %d times in a row", serversdk.UnhealthyReports))
	case r.sdk().IsOldGameLift() && len(s.attachments) == 0 && r.Deaf == "":
		r.turnDeaf(fleet.StopUnhealthy)
	default:
		// The deadline has moved, and after an absence of the agent it has moved closer.
		s.wake.Ring()
		return
	}
	s.saveLocked()
	s.publishLocked()
}

// checkSession refuses a session that is not this server's.
func (r *record) checkSession(id string) error {
	if r.Session == nil || r.Session.ID != id {
		return fault.Forbidden.Errorf("session %s is not this server's", words.Quote(id))
	}
	return nil
}

func (s *server) Finalize(sessionID string, data map[string]string) error {
	return s.update(func(r *record) error {
		if err := cmp.Or(r.checkSession(sessionID), session.CheckFinalization(data)); err != nil || r.Acknowledged {
			return err
		}
		if r.SessionOver || r.Stop != nil {
			return fault.SessionNotActive.Errorf("session %s was given up before it was acknowledged", sessionID)
		}
		r.Acknowledged, r.Finalization = true, data
		return nil
	})
}

func (s *server) EndSession(sessionID string) (again bool, err error) {
	err = s.update(func(r *record) error {
		if again = sessionID != "" && sessionID == r.PastSession; again {
			return nil
		}
		if err := r.checkSession(sessionID); err != nil {
			return err
		}
		if again = r.SessionOver; !again {
			r.endSession()
			r.WaitingSince = time.Now()
		}
		return nil
	})
	return again, err
}

func (r *record) endSession() {
	// Ending the session completes every seat, so nothing in the outbox matters any more.
	r.SessionOver, r.Present, r.Outbox = r.Session != nil, nil, nil
}

func (s *server) Ending() {
	s.change(func(r *record) {
		cause, message := fleet.StopOwnWish, "the game announced its end"
		if r.Stop != nil {
			cause, message = r.Stop.Cause, r.Stop.Message
		}
		r.endSession()
		r.Leaving = true
		r.requestStop(cause, message, exitTime)
	})
}

func (s *server) Certificate() (serversdk.Certificate, error) {
	if s.agent.cluster != nil {
		return serversdk.Certificate{}, fault.Unsupported.Errorf("a server on Kubernetes gets no certificate; pass your own through secrets and files")
	}
	place := s.snapshot().Place
	files := s.agent.config.Runtime.CertificateFiles(s.id)
	return serversdk.Certificate{
		File: files.Certificate, KeyFile: files.Key, ChainFile: files.Issuers, RootFile: files.Root, HostName: cmp.Or(place.DNSName, place.Host),
	}, nil
}
