// Package console serves the web console. It acts through the native API with its visitor's token,
// so roles, projects and the audit trail hold as for any other client.
package console

import (
	"crypto/cipher"
	"embed"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/history"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/sdk/client"
)

const (
	root     = "/console/"
	playRoot = "/play/"

	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

//go:embed static templates
var files embed.FS

// Backend is what the console works on. It reads Engine, Store and History only for what the API has no call for.
type Backend struct {
	API     http.Handler
	Engine  *engine.Engine
	Store   store.Store
	Keyring *auth.Keyring
	Links   *auth.Links
	History *history.History
	// Play is optional.
	Play http.Handler
}

// Console is the console of one term of control.
type Console struct {
	Backend
	api        *client.Client
	sealer     cipher.AEAD
	cookieName string
	streams    atomic.Int32
	simulating atomic.Bool
	// signedOut holds the expiry of each sign-in that was ended early, by its id.
	signedOut sync.Map
}

// New returns a console.
func New(b Backend) *Console {
	// Cookies ignore ports, so two installations on one machine need two names.
	return &Console{Backend: b, api: newClient(b.API), sealer: newSealer(b.Keyring), cookieName: "berth-" + b.Keyring.Seal("cookie name", "")[:8]}
}

// Before serves the console's paths, and passes all others on.
func (c *Console) Before(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.stranger(w, r).fail(fault.Forbidden.Errorf("another site sent this request, so nothing was done"))
	}))
	own := protection.Handler(c.routes())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path + "/"; {
		case r.URL.Path == "/" && r.Method == http.MethodGet:
			http.Redirect(w, r, root, http.StatusFound)
		case strings.HasPrefix(path, root) || c.Play != nil && strings.HasPrefix(path, playRoot):
			header := w.Header()
			header.Set("Content-Security-Policy", policy)
			header.Set("X-Content-Type-Options", "nosniff")
			header.Set("Referrer-Policy", "same-origin")
			header.Set("Cross-Origin-Resource-Policy", "same-origin")
			header.Set("Cache-Control", "no-store")
			own.ServeHTTP(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (c *Console) routes() http.Handler {
	mux := http.NewServeMux()
	for path, load := range map[string]loader{
		"{$}":                overviewPage,
		"fleets":             fleetsPage,
		"fleets/{name}":      fleetPage,
		"rollouts":           rolloutsPage,
		"nodes":              nodesPage,
		"servers":            serversPage,
		"servers/{id}":       serverPage,
		"sessions":           sessionsPage,
		"sessions/{id...}":   sessionPage,
		"matchmakers":        matchmakersPage,
		"matchmakers/{name}": matchmakerPage,
		"worlds":             worldsPage,
		"worlds/{name}":      worldPage,
		"games":              gamesPage,
	} {
		mux.Handle("GET "+root+path, c.signedIn(func(v *visit) error { return v.serveLive(load) }))
	}
	for pattern, serve := range map[string]func(*visit) error{
		"GET " + root + "logs":         (*visit).streamLog,
		"GET " + root + "rules":        (*visit).showRules,
		"POST " + root + "rules":       (*visit).tryRules,
		"GET " + root + "do/{action}":  (*visit).ask,
		"POST " + root + "do/{action}": (*visit).act,
		"POST " + root + "project":     (*visit).switchProject,
		"POST " + root + "sign-out":    (*visit).signOut,
		root:                           func(*visit) error { return fault.NotFound.Errorf("the console has no such page") },
	} {
		mux.Handle(pattern, c.signedIn(serve))
	}
	mux.Handle("GET "+signInPath, c.open((*visit).showSignIn))
	mux.Handle("POST "+signInPath, c.open((*visit).signInWithToken))
	mux.Handle("GET "+auth.LinkPath+"{code}", c.open((*visit).signInWithLink))
	mux.HandleFunc("GET "+root+"static/{file}", serveStatic)
	if c.Play != nil {
		mux.HandleFunc(playRoot, func(w http.ResponseWriter, r *http.Request) {
			v := c.stranger(w, r)
			v.whileSignedIn(func() { c.Play.ServeHTTP(w, r.WithContext(v.ctx)) })
		})
	}
	return mux
}
