package auth

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/secret"
)

// LinkPath is followed by a link's code.
const LinkPath = "/console/enter/"

const (
	linkLifetime     = 5 * time.Minute
	maxLinksPerToken = 20
)

// Login is a token, and the project to use it in.
type Login struct{ Bearer, Project string }

// LoginOf returns what the request that ctx came from was made with.
func LoginOf(ctx context.Context) Login {
	id, _ := ctx.Value(contextKey{}).(identity)
	return Login{Bearer: id.bearer, Project: id.caller.Project}
}

// Links holds the links that sign a browser in, so that no token has to appear in a URL. They live in memory alone.
type Links struct {
	mu sync.Mutex
	// open is keyed by the hash of the code.
	open map[string]link
}

type link struct {
	Login
	// expiry is zero for a standing link.
	expiry time.Time
}

func (l link) expired(now time.Time) bool { return !l.expiry.IsZero() && !now.Before(l.expiry) }

// Create returns the path of a link that works once, until expiry.
func (l *Links) Create(login Login) (path string, expiry time.Time, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, own := time.Now(), 0
	maps.DeleteFunc(l.open, func(_ string, other link) bool { return other.expired(now) })
	for _, other := range l.open {
		if other.Bearer == login.Bearer {
			own++
		}
	}
	if own >= maxLinksPerToken {
		return "", expiry, fault.RateLimited.Errorf("this token has %d unused sign-in links; each lapses after %s", own, linkLifetime)
	}
	expiry = now.Add(linkLifetime)
	return l.add(link{login, expiry}), expiry, nil
}

// CreateStanding returns the path of a link that works again and again.
func (l *Links) CreateStanding(login Login) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.add(link{Login: login})
}

func (l *Links) add(added link) (path string) {
	if l.open == nil {
		l.open = map[string]link{}
	}
	code := strings.TrimPrefix(secret.New(), secret.Prefix)
	l.open[secret.Hash(code)] = added
	return LinkPath + code
}

// Redeem uses a link up, unless it is a standing one.
func (l *Links) Redeem(code string) (login Login, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	hash := secret.Hash(code)
	found, ok := l.open[hash]
	if !found.expiry.IsZero() {
		delete(l.open, hash)
	}
	return found.Login, ok && !found.expired(time.Now())
}
