// Package kube is the runtime in which a server is a Kubernetes pod.
package kube

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/driver"
)

const (
	retryPause = 500 * time.Millisecond
	// createPatience is how long the API may be away before a start fails.
	createPatience = 30 * time.Second
)

// Config is what the operator chose.
type Config struct {
	// Dir is the node's directory.
	Dir string
	// Node is the Berth node's name. The pods in Namespace that are labelled with it are this runtime's.
	Node, Namespace     string
	Access              Access
	FirstPort, LastPort int
	// PodSpec comes from ReadPodSpec.
	PodSpec map[string]any
}

// Runtime implements driver.ClusterRuntime.
type Runtime struct {
	config  Config
	api     api
	remains driver.Remains
	// running bounds every goroutine in routines.
	running  context.Context
	stop     context.CancelFunc
	routines sync.WaitGroup

	mu sync.Mutex
	// pods is the latest that the cluster has said. A pod in it is never changed.
	pods map[string]*pod
	// servers has each server from Start or Adopt until Release.
	servers  map[string]*server
	nextPort int
}

// Open lists the node's pods, and follows them from then on.
func Open(ctx context.Context, config Config) (*Runtime, error) {
	r := &Runtime{config: config, api: newAPI(config.Access), servers: map[string]*server{}}
	r.remains.Dir, r.nextPort = filepath.Join(config.Dir, "pods"), config.FirstPort+rand.IntN(config.LastPort-config.FirstPort+1)
	if err := os.MkdirAll(r.remains.Dir, 0o700); err != nil {
		return nil, err
	}
	version, err := r.list(ctx)
	if err != nil {
		r.api.client.CloseIdleConnections()
		return nil, fmt.Errorf("list the pods of namespace %s: %w", config.Namespace, err)
	}
	r.running, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.routines.Go(func() { r.follow(version) })
	r.routines.Go(func() {
		for link.Pause(r.running, strayInterval) {
			r.deleteStrays()
		}
	})
	return r, nil
}

// Close leaves the pods running.
func (r *Runtime) Close() {
	r.stop()
	r.routines.Wait()
	r.api.client.CloseIdleConnections()
}

func (r *Runtime) path(rest string) string {
	return "/namespaces/" + url.PathEscape(r.config.Namespace) + "/" + rest
}

// create may be repeated.
func (r *Runtime) create(ctx context.Context, resource string, body object) error {
	// Strict, so that a misspelt field of the operator's is refused rather than dropped.
	return unless(http.StatusConflict, r.api.call(ctx, http.MethodPost, r.path(resource+"?fieldValidation=Strict"), body, nil))
}

// remove deletes a pod, within its own grace period unless options has another.
func (r *Runtime) remove(ctx context.Context, name string, options object) error {
	return unless(http.StatusNotFound, r.api.call(ctx, http.MethodDelete, r.path("pods/"+name), options, nil))
}

// Start implements driver.Runtime. It returns once the pod exists, which is before it runs.
func (r *Runtime) Start(ctx context.Context, launch driver.Launch, watch func(driver.Status)) error {
	spec := launch.Game
	s := r.newServer(launch.ID, watch)
	s.care = care{ReadyPattern: spec.Ready.Log, Logs: spec.Logs}
	for _, file := range spec.Secrets {
		s.care.SecretFiles = append(s.care.SecretFiles, file)
	}
	err := r.holdWithPorts(s, words.Keys(spec.Ports))
	if err == nil {
		s.blueprint, err = newBlueprint(launch, s.care.Ports)
	}
	if err == nil {
		// Written first, so that the next agent knows what to look for.
		err = errors.Join(os.MkdirAll(s.dir(), 0o700), s.save())
	}
	if err != nil {
		return err
	}
	body := s.blueprint.pod(r.config.Node, r.config.PodSpec)
	for began := time.Now(); ; {
		if err = r.create(ctx, "pods", body); err == nil {
			break
		}
		if isFinal(err) || time.Since(began) > createPatience || !link.Pause(ctx, retryPause) {
			return fmt.Errorf("create its pod: %w", err)
		}
	}
	r.locked(func() { s.createdAt = time.Now() })
	s.begin()
	return nil
}

// Adopt implements driver.Runtime.
func (r *Runtime) Adopt(_ context.Context, id string, watch func(driver.Status)) error {
	s := r.newServer(id, watch)
	if err := disk.ReadJSON(s.careFile(), &s.care); errors.Is(err, fs.ErrNotExist) {
		return driver.ErrNeverStarted
	} else if err != nil {
		return err
	}
	r.locked(func() { r.servers[id], s.ports, s.last, s.gone = s, s.care.Ports, r.pods[id], r.pods[id] == nil })
	if p, _, _ := s.look(); p.hasRun() {
		// The last agent may have ended between creating the Secret and noting that.
		s.care.Equipped = true
	}
	s.begin()
	return nil
}

// holdWithPorts gives out ports in rotation, so that a late player does not reach the next match.
// Each is unique in the cluster, so none constrains the scheduler.
func (r *Runtime) holdWithPorts(s *server, names []string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.servers[s.id] = s
	taken, ports := map[int]bool{}, map[string]int{}
	for _, other := range r.servers {
		for _, number := range other.ports {
			taken[number] = true
		}
	}
	first, last := r.config.FirstPort, r.config.LastPort
	for tries := last - first + 1; len(ports) < len(names); tries-- {
		if tries == 0 {
			return fmt.Errorf("no port between %d and %d is free", first, last)
		}
		if !taken[r.nextPort] {
			ports[names[len(ports)]] = r.nextPort
		}
		if r.nextPort++; r.nextPort > last {
			r.nextPort = first
		}
	}
	s.ports, s.care.Ports = ports, ports
	return nil
}

func (r *Runtime) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// with calls do under the lock if the server is held.
func (r *Runtime) with(id string, do func(*server)) (held bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.servers[id]; s != nil {
		do(s)
		return true
	}
	return false
}

func (r *Runtime) holds(id string) bool { return r.with(id, func(*server) {}) }

// Signal implements driver.Runtime by deleting the pod, as soon as the API can be reached.
func (r *Runtime) Signal(_ context.Context, id string, signal game.Signal) error {
	r.with(id, func(s *server) {
		s.wish.stop, s.wish.kill = true, s.wish.kill || signal == game.Kill
		s.bell.Ring()
	})
	return nil
}

// Protect implements driver.ClusterRuntime.
func (r *Runtime) Protect(id string, occupied bool) {
	r.with(id, func(s *server) {
		if s.wish.occupied == nil || *s.wish.occupied != occupied {
			s.wish.occupied = &occupied
			s.bell.Ring()
		}
	})
}

// TrustFile implements driver.ClusterRuntime.
func (*Runtime) TrustFile() string { return trustFile }

// Console implements driver.Runtime.
func (*Runtime) Console(context.Context, string, string) error {
	return fault.Unsupported.Errorf("a pod has no console")
}

// CheckPorts implements driver.Runtime. A pod has a network namespace of its own, in which no other program can hold them.
func (*Runtime) CheckPorts(string) error { return nil }

// CertificateFiles implements driver.Runtime. A pod gets none.
func (*Runtime) CertificateFiles(string) driver.CertificateFiles { return driver.CertificateFiles{} }

// CanFindCallers implements driver.Runtime.
func (*Runtime) CanFindCallers() error { return errors.New("a pod's processes are on another machine") }

// Caller implements driver.Runtime.
func (*Runtime) Caller([]string, netip.AddrPort, netip.AddrPort, int) (string, error) {
	return "", driver.ErrStranger
}

// ReadLog implements driver.Runtime.
func (r *Runtime) ReadLog(request link.LogRequest) (link.LogChunk, error) {
	ended := true
	held := r.with(request.Server, func(s *server) { ended = s.ended })
	chunk, err := r.remains.ReadLog(request, r.logDir(request.Server), held)
	chunk.Final = ended
	return chunk, err
}

func (r *Runtime) logDir(id string) string { return filepath.Join(r.remains.Dir, id, "log") }

// Printed implements driver.Runtime.
func (r *Runtime) Printed(id string) (printed <-chan struct{}) {
	r.with(id, func(s *server) { printed = s.printed })
	return printed
}

// Release implements driver.Runtime.
func (r *Runtime) Release(_ context.Context, id string) {
	r.remains.Release(id)
	r.locked(func() { delete(r.servers, id) })
}

// Sweep implements driver.Runtime.
func (r *Runtime) Sweep() { r.remains.Sweep(r.holds) }
