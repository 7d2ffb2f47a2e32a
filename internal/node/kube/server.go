package kube

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"reflect"
	"time"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/logfile"
)

const (
	// killGrace is the shortest with which Kubernetes still waits for the container's end.
	killGrace = time.Second
	// confirmPatience is how long after its grace period a pod's machine has to report the end. A lost one never does.
	confirmPatience = 10 * time.Second
)

// care is what the next agent needs to carry on with a pod. Its JSON only ever gains fields.
type care struct {
	Ports        map[string]int `json:"ports,omitempty"`
	ReadyPattern string         `json:"readyPattern,omitempty"`
	Logs         game.Logs      `json:"logs,omitzero"`
	SecretFiles  []string       `json:"secretFiles,omitempty"`
	Host         string         `json:"host,omitempty"`
	// Equipped says that the pod's Secret exists.
	Equipped bool `json:"equipped,omitempty"`
}

// wish is what the agent wants of a pod.
type wish struct {
	stop, kill bool
	// occupied is nil until the agent has said.
	occupied *bool
}

// server is one pod in the runtime's care.
type server struct {
	runtime       *Runtime
	id            string
	watch         func(driver.Status)
	bell, printed link.Bell

	// These belong to Start or Adopt, and then to tend.
	care      care
	blueprint *blueprint
	log       *logCopy
	told      driver.Status
	// dueAt is when a pod that is being deleted should have ended.
	dueAt time.Time

	// These are guarded by the runtime's mutex.
	ports     map[string]int
	createdAt time.Time
	// last is the pod as it was last seen, if ever.
	last        *pod
	gone, ended bool
	wish        wish
}

func (r *Runtime) newServer(id string, watch func(driver.Status)) *server {
	return &server{runtime: r, id: id, watch: watch, bell: link.NewBell(), printed: link.NewBell()}
}

func (s *server) dir() string      { return filepath.Join(s.runtime.remains.Dir, s.id) }
func (s *server) careFile() string { return filepath.Join(s.dir(), "pod.json") }
func (s *server) save() error      { return disk.WriteJSONDurably(s.careFile(), s.care) }

// see needs the runtime's mutex.
func (s *server) see(p *pod, gone bool) {
	s.last, s.gone = p, gone
	s.bell.Ring()
}

func (s *server) look() (p *pod, gone bool, wanted wish) {
	s.runtime.locked(func() { p, gone, wanted = s.last, s.gone, s.wish })
	return cmp.Or(p, &pod{}), gone, wanted
}

// begin tells the first status before it returns. That includes an end, so that an adopted server without a pod is never taken for ready.
func (s *server) begin() {
	s.log = newLogCopy(s)
	p, gone, _ := s.look()
	if gone {
		s.finish(p, s.outcome(p, gone))
		return
	}
	s.tell(s.status(p))
	s.runtime.routines.Go(s.tend)
}

func (s *server) status(p *pod) driver.Status {
	grace, _ := p.grace()
	status := driver.Status{
		Ports: s.care.Ports, LogMatched: s.log.matched.Load(),
		Pod: &driver.Pod{Host: s.care.Host, Waiting: p.waiting(), Removal: p.removal(), Grace: grace},
	}
	if p.game().Running != nil && s.care.Equipped {
		status.LocalHost = p.Status.PodIP
	}
	return status
}

func (s *server) tell(status driver.Status) {
	if !reflect.DeepEqual(status, s.told) {
		s.told = status
		s.watch(status)
	}
}

// tend brings the pod in line with the agent's wish, and the agent with the pod, until the server has ended.
func (s *server) tend() {
	ctx := s.runtime.running
	trouble := troubles{message: "a server's pod could not be changed; the agent keeps trying"}
	for {
		p, gone, wanted := s.look()
		if p.hasRun() {
			s.log.start()
		}
		if end := s.outcome(p, gone); end != nil {
			s.finish(p, end)
			return
		}
		s.tell(s.status(p))
		err := s.equip(p)
		if isFinal(err) {
			s.finish(p, &ending{exit: noStatus("could not start: " + err.Error())})
			return
		}
		var again <-chan time.Time
		if err = cmp.Or(s.obey(p, wanted), err); err != nil || !s.dueAt.IsZero() {
			again = time.After(retryPause)
		}
		trouble.note(ctx, err, "server", s.id)
		select {
		case <-ctx.Done():
			return
		case <-s.bell:
		case <-again:
		}
	}
}

// ending is how a server ended. A removal says that its game is not to blame.
type ending struct {
	exit    *fleet.Exit
	removal string
}

func (s *server) outcome(p *pod, gone bool) *ending {
	if grace, deleting := p.grace(); deleting {
		if due := time.Now().Add(grace + confirmPatience); s.dueAt.IsZero() || due.Before(s.dueAt) {
			s.dueAt = due
		}
	}
	switch {
	case p.exit() != nil:
		return &ending{p.exit(), p.removal()}
	case gone && p.Spec.NodeName == "" && p.Metadata.Name != "":
		return &ending{noStatus("it never ran"), p.removal()}
	case gone:
		return &ending{noStatus(noExitStatus), cmp.Or(p.removal(), "its pod is gone")}
	case !s.dueAt.IsZero() && time.Now().After(s.dueAt):
		return &ending{noStatus(p.Spec.NodeName + " did not confirm its end"), p.removal()}
	case s.blueprint == nil && !s.care.Equipped:
		// Its token was only ever in the last agent's memory.
		return &ending{noStatus("it never ran"), "its agent was restarted before its pod had a machine"}
	default:
		return nil
	}
}

// equip gives a pod that has been scheduled its Secret.
func (s *server) equip(p *pod) error {
	r := s.runtime
	if s.care.Equipped || p.Spec.NodeName == "" {
		return nil
	}
	var machine node
	if err := r.api.call(r.running, http.MethodGet, "/nodes/"+url.PathEscape(p.Spec.NodeName), nil, &machine); err != nil {
		return fmt.Errorf("find the address of %s: %w", p.Spec.NodeName, err)
	}
	if s.care.Host = machine.publicAddress(); s.care.Host == "" {
		return fmt.Errorf("%s has no address yet", p.Spec.NodeName)
	}
	// The agent has to know the host before the game can get ready.
	s.tell(s.status(p))
	if err := r.create(r.running, "secrets", s.blueprint.secret(p.Metadata.UID, s.care.Host)); err != nil {
		return fmt.Errorf("create its secret: %w", err)
	}
	s.care.Equipped, s.blueprint = true, nil
	s.bell.Ring()
	if err := s.save(); err != nil {
		slog.Warn("a pod's record could not be saved", "server", s.id, "error", err)
	}
	return nil
}

func (s *server) obey(p *pod, wanted wish) error {
	r := s.runtime
	grace, deleting := p.grace()
	switch {
	case wanted.kill && (!deleting || grace > killGrace):
		return r.remove(r.running, s.id, object{"gracePeriodSeconds": seconds(killGrace)})
	case deleting:
		return nil
	case wanted.stop:
		return r.remove(r.running, s.id, object{})
	case wanted.occupied != nil && *wanted.occupied != p.occupied():
		labels, annotations := protection(*wanted.occupied)
		return unless(http.StatusNotFound, r.api.call(r.running, http.MethodPatch, r.path("pods/"+s.id), object{"metadata": object{"labels": labels, "annotations": annotations}}, nil))
	default:
		return nil
	}
}

// finish reports the end once the log is complete, and only then deletes the pod: until the agent has recorded the end, the pod is its only trace.
func (s *server) finish(p *pod, end *ending) {
	r := s.runtime
	if s.log.finish(); r.running.Err() != nil {
		return
	}
	status := s.status(p)
	status.Exit, status.Pod.Removal = end.exit, end.removal
	status.Exit.LastLines = logfile.LastLines(r.logDir(s.id), time.Time{})
	if terminated := p.game().Terminated; terminated != nil {
		status.EndedAt = terminated.FinishedAt
	}
	var gone bool
	r.locked(func() { s.ended, s.ports, gone = true, nil, s.gone })
	s.tell(status)
	if !gone {
		_ = r.remove(r.running, s.id, object{}) // otherwise it is deleted as a stray
	}
}
