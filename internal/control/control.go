// Package control puts the control role together: store, engine, API and listeners.
package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/snapshot"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/control/store/dirfiles"
	"github.com/berth/berth/internal/control/store/postgres"
	"github.com/berth/berth/internal/control/store/sqlite"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/disk"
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
	// Postgres is the URL of a database that replicas share. Without it the store is SQLite, in DataDir.
	Postgres string
	// Advertise is the URL under which the other replicas reach this one. By default it follows from Listen.
	Advertise string
	// Play, if set, is served at /play/ to the browsers that are signed in to the console. It sets its own content security policy.
	Play http.Handler
}

// Control is a running control role.
type Control struct {
	// URL is where clients on this machine reach it, and PublicURL where players do.
	URL, PublicURL string

	// Either the term lasts as long as the process, or the replica has one now and then.
	*term
	replica *replica
	// closeStore comes when all calls have ended.
	closeStore  func() error
	ready       atomic.Bool
	servers     []*http.Server
	serving     context.Context
	stopServing context.CancelCauseFunc
	callers     sync.WaitGroup
}

// What the data directory holds of control on SQLite.
const (
	privateName  = "control"
	databaseName = "berth.db"
)

// replicaMark is a file in a replica's data directory. A control that was started there on SQLite would be a second installation.
const replicaMark = "replica"

// Start opens the store, writes the env file and serves. /readyz fails until MarkReady.
func Start(ctx context.Context, config Config) (*Control, error) {
	c := &Control{closeStore: func() error { return nil }}
	c.serving, c.stopServing = context.WithCancelCause(context.WithoutCancel(ctx))
	start := c.startAlone
	if config.Postgres != "" {
		start = c.startReplica
	}
	if err := start(ctx, config); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func install(config Config, keys store.Keys) (in installation, s security, err error) {
	in = installation{Config: config, keys: keys}
	if in.master, err = auth.LoadMaster(keys, snapshot.MasterKey); err != nil {
		return in, s, err
	}
	// Games have an authority of their own, so that no node can pose as control.
	if in.games, err = pki.OpenAuthority("Berth games CA", keys, snapshot.GamesCAKey, filepath.Join(config.DataDir, "games-ca.pem")); err != nil {
		return in, s, err
	}
	s, err = newSecurity(config, keys)
	return in, s, err
}

func (c *Control) startAlone(ctx context.Context, config Config) error {
	private := filepath.Join(config.DataDir, privateName)
	if mark := filepath.Join(config.DataDir, replicaMark); exists(mark) && !exists(private) {
		return fmt.Errorf("%s has been a replica on PostgreSQL, so give it its --store; to start a new installation on SQLite there, delete %s", config.DataDir, mark)
	}
	if err := os.MkdirAll(private, 0o700); err != nil {
		return err
	}
	files := dirfiles.Dir(private)
	in, security, err := install(config, files.Keys)
	if err != nil {
		return err
	}
	db, err := sqlite.Open(ctx, filepath.Join(private, databaseName))
	if err != nil {
		return err
	}
	if c.term, err = in.begin(ctx, db, files); err != nil {
		return err
	}
	c.closeStore = c.end
	if err := c.listenBoth(ctx, config, security, c.main, c.public); err != nil {
		return err
	}
	return c.writeEnv(ctx, config.DataDir, security.caFile, c.renew)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (c *Control) startReplica(ctx context.Context, config Config) error {
	if private := filepath.Join(config.DataDir, privateName); exists(private) {
		return fmt.Errorf("%s is an installation on SQLite; to move it, load its backup into the database with berth restore, and then move that directory away", private)
	}
	db, err := postgres.Open(ctx, config.Postgres)
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var campaigning sync.WaitGroup
	c.closeStore = func() error {
		stop()
		campaigning.Wait()
		db.Close()
		return nil
	}
	in, security, err := install(config, db.Keys(running))
	if err == nil {
		err = disk.Ensure(filepath.Join(config.DataDir, replicaMark), []byte("This control keeps its store in PostgreSQL.\n"), 0o644)
	}
	if err != nil {
		return err
	}
	certificate, key, err := pki.Derived(secret.Derive(in.master, "replicas' certificate"))
	if err != nil {
		return err
	}
	security.replicas = &certificate
	c.replica = &replica{installation: in, db: db, forwarder: newForwarder(key), held: make(chan struct{}, maxHeld), changed: make(chan struct{})}
	if err := c.listenBoth(ctx, config, security, c.replica.handler(false), c.replica.handler(true)); err != nil {
		return err
	}
	url, err := advertised(config, c.URL)
	if err != nil {
		return err
	}
	slog.Info("this is a replica", "advertise", url)
	campaigning.Go(func() { c.replica.run(running, url) })
	return c.writeEnv(ctx, config.DataDir, security.caFile, c.replica.renew)
}

// advertised has the listener's address, or for one on every interface the machine's name.
func advertised(config Config, own string) (string, error) {
	u, err := url.Parse(own)
	switch {
	case err != nil:
		return "", err
	case config.Advertise != "" && !strings.HasPrefix(config.Advertise, u.Scheme+"://"):
		return "", fmt.Errorf("--advertise must start with %s://, which is what this replica serves", u.Scheme)
	case config.Advertise != "":
		return strings.TrimSuffix(config.Advertise, "/"), nil
	}
	host, _, err := net.SplitHostPort(config.Listen)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		host, err = os.Hostname()
	}
	return u.Scheme + "://" + net.JoinHostPort(host, u.Port()), err
}

func (c *Control) listenBoth(ctx context.Context, config Config, security security, main, public http.Handler) (err error) {
	if c.URL, err = c.listen(ctx, config.Listen, security, main); err == nil && config.PublicListen != "" {
		c.PublicURL, err = c.listen(ctx, config.PublicListen, security, public)
	}
	return err
}

// readiness is the answer to /readyz.
func (c *Control) readiness() (text string, ready bool) {
	if !c.ready.Load() {
		return "not ready", false
	}
	if c.replica == nil {
		return "ok", true
	}
	switch route, _ := c.replica.current(); {
	case route == nil:
		return "not ready: no replica leads", false
	case route.own != nil:
		return "ok: leader", true
	case route.unreachable.Load():
		return "not ready: the leader cannot be reached", false
	}
	return "ok: standby", true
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
		text, ready := c.readiness()
		if !ready {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, text+"\n")
	})
	server := newHTTPServer(c.serving, mux)
	c.servers = append(c.servers, server)
	c.callers.Go(func() { _ = server.Serve(listener) }) // it ends only with Close
	return url, nil
}

// Apply applies manifests to the default project. Like DialLocal, Listings and SignInLink, it is not for a replica.
func (c *Control) Apply(ctx context.Context, set manifest.Set) (results []hosting.Applied, err error) {
	err = c.backend.Engine.Insist(ctx, func(tx state.Tx) (err error) {
		results, err = matchmaking.Apply(tx, access.DefaultProject, set)
		return err
	})
	return results, err
}

// SignInLink returns a link that signs any number of browsers in to the console with a token, for as long as this process runs.
func (c *Control) SignInLink(bearer string) string {
	return c.URL + c.backend.Links.CreateStanding(auth.Login{Bearer: bearer})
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
	c.stopServing(errStopping)
	ctx, cancel := context.WithTimeout(context.Background(), lastReplies)
	defer cancel()
	var err error
	for _, server := range c.servers {
		if server.Shutdown(ctx) != nil {
			err = cmp.Or(err, server.Close())
		}
	}
	c.callers.Wait()
	return errors.Join(err, c.closeStore())
}
