// Package auth turns a request's bearer token into a caller, without touching the store or the decision loop.
package auth

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/secret"
)

// A player token's share of control.
const (
	playerRate       = 10
	playerBurst      = 30
	playerOpenAtOnce = 8
)

// Keyring is the engine.Observer that knows the live tokens and projects.
type Keyring struct {
	// Master is the secret that all others are derived from which a protocol needs whole.
	Master string

	mu sync.RWMutex
	// tokens is keyed by hash, and accessKeys by their ids.
	tokens, accessKeys map[string]*credential
	projects           map[string]bool
}

type credential struct {
	token access.Token
	// valid ends when the token is revoked.
	valid  context.Context
	revoke context.CancelCauseFunc
	// limiter and open are set for players only.
	limiter *rate.Limiter
	open    chan struct{}
}

// Loaded implements engine.Observer.
func (k *Keyring) Loaded(s *state.State) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range k.tokens {
		c.revoke(fault.Unavailable.Errorf("control has reloaded its state; try again"))
	}
	k.tokens, k.accessKeys, k.projects = map[string]*credential{}, map[string]*credential{}, map[string]bool{}
	for token := range s.Tokens.All() {
		k.update(token)
	}
	for project := range s.Projects.All() {
		k.projects[project.ID] = true
	}
}

// Committed implements engine.Observer.
func (k *Keyring) Committed(_ *state.State, changes []state.Change) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, change := range changes {
		switch r := change.Record().(type) {
		case access.Token:
			k.update(r)
		case access.Project:
			k.projects[r.ID] = !r.Ended()
		}
	}
}

func (k *Keyring) update(token access.Token) {
	if token.AccessKey != "" {
		if delete(k.accessKeys, token.AccessKey); token.State == access.TokenActive {
			k.accessKeys[token.AccessKey] = &credential{token: token}
		}
		return
	}
	if c := k.tokens[token.Hash]; c != nil {
		c.revoke(fault.Unauthenticated.Errorf("the token is %s", token.State))
		delete(k.tokens, token.Hash)
	}
	if token.State != access.TokenActive {
		return
	}
	c := &credential{token: token}
	c.valid, c.revoke = context.WithCancelCause(context.Background())
	if token.Role == access.Player {
		c.limiter, c.open = rate.NewLimiter(playerRate, playerBurst), make(chan struct{}, playerOpenAtOnce)
	}
	k.tokens[token.Hash] = c
}

func (k *Keyring) find(bearer, project string) (c *credential, projectExists bool) {
	hash := secret.Hash(bearer)
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.tokens[hash], k.projects[project]
}

// IsAdmin reports whether bearer is the live token of an operator of the default project.
func (k *Keyring) IsAdmin(bearer string) bool {
	c, _ := k.find(bearer, "")
	return c != nil && isAdmin(c.token) && !c.token.Expired(time.Now())
}

func isAdmin(token access.Token) bool {
	return token.Role == access.Operator && token.Project == access.DefaultProject
}

func callerOf(token access.Token) access.Caller {
	return access.Caller{Token: token.ID, TokenName: token.Name, Role: token.Role, Project: token.Project, Player: token.Player, Admin: isAdmin(token)}
}

type contextKey struct{}

type identity struct {
	caller access.Caller
	bearer string
}

// Authenticate returns a context that carries the request's caller, and that ends when its token
// expires or is revoked. The caller must call release when the request is over.
func (k *Keyring) Authenticate(r *http.Request) (ctx context.Context, release func(), err error) {
	bearer, project := secret.Bearer(r.Header), r.Header.Get(dialing.ProjectHeader)
	if bearer == "" {
		return nil, nil, fault.Unauthenticated.Errorf(`every call needs a token, in the header "Authorization: Bearer TOKEN"`)
	}
	c, projectExists := k.find(bearer, project)
	if c == nil || c.token.Expired(time.Now()) {
		return nil, nil, fault.Unauthenticated.Errorf("the token is unknown, expired or revoked")
	}
	caller := callerOf(c.token)
	if project != "" && project != caller.Project {
		if !caller.Admin {
			return nil, nil, fault.Forbidden.Errorf("this token belongs to project %s", caller.Project)
		}
		if !projectExists {
			return nil, nil, fault.NotFound.Errorf("no project is called %s", words.Quote(project))
		}
		caller.Project = project
	}
	if err := c.admit(); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(context.WithValue(r.Context(), contextKey{}, identity{caller, bearer}))
	unwatch := context.AfterFunc(c.valid, func() { cancel(context.Cause(c.valid)) })
	stopTimer := func() bool { return false }
	if !c.token.ExpiresAt.IsZero() {
		stopTimer = time.AfterFunc(time.Until(c.token.ExpiresAt), func() { cancel(fault.Unauthenticated.Errorf("the token has expired")) }).Stop
	}
	return ctx, func() {
		stopTimer()
		unwatch()
		cancel(nil)
		if c.open != nil {
			<-c.open
		}
	}, nil
}

func (c *credential) admit() error {
	if c.limiter == nil {
		return nil
	}
	if !c.limiter.Allow() {
		return fault.RateLimited.Errorf("a player token may make %d calls a second", playerRate)
	}
	select {
	case c.open <- struct{}{}:
		return nil
	default:
		return fault.RateLimited.Errorf("a player token may have %d calls open at once", playerOpenAtOnce)
	}
}

// Caller returns who made the request that ctx came from.
func Caller(ctx context.Context) access.Caller {
	id, _ := ctx.Value(contextKey{}).(identity)
	return id.caller
}

// NewSecret returns the secret of a token that the caller is creating. With a key it is
// always the same one, so that a repeated call can return it although only its hash is stored.
func NewSecret(ctx context.Context, key string) string {
	id, ok := ctx.Value(contextKey{}).(identity)
	if key == "" || !ok {
		return secret.New()
	}
	return secret.Derive(id.bearer, key)
}
