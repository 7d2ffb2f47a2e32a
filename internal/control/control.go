// Package control puts the control role together: store, engine, API and listeners.
package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/control/api"
	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/backups"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/nodes"
	"github.com/berth/berth/internal/control/store/sqlite"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tenancy"
	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/secret"
)

// Config is what the operator chose.
type Config struct {
	// DataDir is absolute, exists, and is locked by the caller.
	DataDir      string
	Listen       string
	PublicListen string
	CORSOrigins  []string
	TLS          TLS
	// Retention is how long ended records are kept.
	Retention time.Duration
}

// Control is a running control role.
type Control struct {
	// URL is where clients on this machine reach it, and PublicURL where players do.
	URL, PublicURL string

	backend api.Backend
	ready   atomic.Bool
	servers []*http.Server
	// Calls end before the engine does.
	serving                 context.Context
	stopServing             context.CancelCauseFunc
	stopEngine              context.CancelFunc
	callers, engineRoutines sync.WaitGroup
}

// Start opens the store, writes the env file and serves. /readyz fails until MarkReady.
func Start(ctx context.Context, config Config) (_ *Control, err error) {
	private := filepath.Join(config.DataDir, "control")
	if err := os.MkdirAll(private, 0o700); err != nil {
		return nil, err
	}
	security, err := newSecurity(config, private)
	if err != nil {
		return nil, err
	}
	// Games have an authority of their own, so that no node can pose as control.
	games, err := pki.OpenAuthority("Berth games CA", filepath.Join(private, "games-ca.key"), filepath.Join(config.DataDir, "games-ca.pem"))
	if err != nil {
		return nil, err
	}
	c, err := startEngine(ctx, private, games, config.Retention)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Close())
		}
	}()
	if c.URL, err = c.listen(ctx, config.Listen, security, c.backend.Handler()); err != nil {
		return nil, err
	}
	if config.PublicListen != "" {
		if c.PublicURL, err = c.listen(ctx, config.PublicListen, security, c.backend.PublicHandler(config.CORSOrigins)); err != nil {
			return nil, err
		}
	}
	return c, c.writeEnv(ctx, filepath.Join(config.DataDir, envfile.Name), security.caFile)
}

func startEngine(ctx context.Context, private string, games *pki.Authority, retention time.Duration) (*Control, error) {
	db, err := sqlite.Open(ctx, filepath.Join(private, "berth.db"))
	if err != nil {
		return nil, err
	}
	loop := engine.New(db)
	shelf := backups.NewShelf(filepath.Join(private, "backups"), loop)
	b := api.Backend{Engine: loop, Store: db, Keyring: &auth.Keyring{}, Hub: nodes.NewHub(loop, db, shelf, games), Shelf: shelf, Watches: &api.Watches{}}
	if err := loop.Load(ctx, b.Keyring, b.Hub, shelf, b.Watches, failureLog{}); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	c := &Control{backend: b}
	var running context.Context
	running, c.stopEngine = context.WithCancel(context.WithoutCancel(ctx))
	c.serving, c.stopServing = context.WithCancelCause(running)
	c.engineRoutines.Go(func() { loop.Run(running) })
	c.engineRoutines.Go(func() { loop.Prune(running, retention) })
	return c, nil
}

// listen serves handler and the health checks on address, and returns its URL.
func (c *Control) listen(ctx context.Context, address string, security security, handler http.Handler) (string, error) {
	listener, url, err := security.listen(ctx, address)
	if err != nil {
		return "", err
	}
	mux := http.NewServeMux()
	mux.Handle("/", handler)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !c.ready.Load() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	server := newHTTPServer(c.serving, mux)
	c.servers = append(c.servers, server)
	c.callers.Go(func() { _ = server.Serve(listener) }) // it ends only with Close
	return url, nil
}

// writeEnv keeps the operator token that the file holds. If there is none that works, it makes
// one: whoever can write the data directory may operate the installation.
func (c *Control) writeEnv(ctx context.Context, path, caFile string) error {
	previous, _ := envfile.Read(path) // a missing or damaged file is replaced
	bearer := previous[envfile.Token]
	if !c.backend.Keyring.IsAdmin(bearer) {
		bearer = secret.New()
		founder := access.Caller{Role: access.Operator, Project: access.DefaultProject, Admin: true}
		if err := c.backend.Engine.Do(ctx, func(tx state.Tx) error {
			_, err := tenancy.CreateToken(tx, founder, tenancy.TokenRequest{Role: access.Operator, Name: "env file"}, secret.Hash(bearer), nil)
			return err
		}); err != nil {
			return fmt.Errorf("create the first operator token: %w", err)
		}
	}
	return envfile.Write(path, map[string]string{envfile.URL: c.URL, envfile.Token: bearer, envfile.CAFile: caFile})
}

// Apply applies manifests to the default project.
func (c *Control) Apply(ctx context.Context, set manifest.Set) (results []hosting.Applied, err error) {
	err = c.backend.Engine.Do(ctx, func(tx state.Tx) (err error) {
		results, err = hosting.Apply(tx, access.DefaultProject, set)
		return err
	})
	return results, err
}

// MarkReady makes /readyz succeed.
func (c *Control) MarkReady() { c.ready.Store(true) }

// DialLocal connects an agent of the same process. It must not be called after Close.
func (c *Control) DialLocal(context.Context) (net.Conn, error) {
	agentSide, controlSide := net.Pipe()
	c.callers.Go(func() { c.backend.Hub.Serve(c.serving, controlSide) })
	return agentSide, nil
}

// Close ends all calls and closes the store. It stops no server.
func (c *Control) Close() error {
	const lastReplies = time.Second
	c.ready.Store(false)
	c.stopServing(fault.Unavailable.Errorf("control is stopping; try again"))
	ctx, cancel := context.WithTimeout(context.Background(), lastReplies)
	defer cancel()
	var err error
	for _, server := range c.servers {
		if server.Shutdown(ctx) != nil {
			err = cmp.Or(err, server.Close())
		}
	}
	c.callers.Wait()
	c.stopEngine()
	c.engineRoutines.Wait()
	c.backend.Shelf.Close()
	return errors.Join(err, c.backend.Store.Close())
}
