// Package audit keeps the trail of what operators do.
package audit

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
)

// The APIs that a call can come through.
const (
	Native   = "native"
	GameLift = "gamelift"
)

// A token's refused calls get refusalBurst entries, and then one in each refusalInterval.
const (
	refusalBurst    = 100
	refusalInterval = 10 * time.Second
)

// reading matches the names of the calls that change nothing. Any other is recorded, so a new call needs no mention here.
// One that does write under such a name is recorded with that write.
var reading = regexp.MustCompile(`^(Get|List|Describe|Search|Watch|Read|Explain|Validate|Resolve|ServerReflection)[A-Z]`)

// Trail writes the entries.
type Trail struct {
	engine *engine.Engine

	mu sync.Mutex
	// allowances is keyed by token, and holds those that were refused lately.
	allowances map[string]*allowance
}

type allowance struct {
	*rate.Limiter
	omitted int
}

// NewTrail returns a trail that writes through e.
func NewTrail(e *engine.Engine) *Trail {
	return &Trail{engine: e, allowances: map[string]*allowance{}}
}

// Call is one request on its way into the trail. The methods of a nil Call do nothing.
type Call struct {
	trail *Trail
	entry access.AuditEntry
	// committed says that the entry has gone in with the call's own change.
	committed, answered bool
	reads               bool
}

// Begin returns the context in which to serve a call, or ctx and nil for one that is not an operator's.
func (t *Trail) Begin(ctx context.Context, caller access.Caller, api, name string) (context.Context, *Call) {
	if caller.Role != access.Operator {
		return ctx, nil
	}
	c := &Call{trail: t, reads: reading.MatchString(name)}
	c.entry = access.AuditEntry{Token: caller.Token, TokenName: caller.TokenName, API: api, Call: harmless(name)}
	c.entry.Project = caller.Project
	return engine.WithRider(ctx, c), c
}

// Asked notes what the request names.
func (c *Call) Asked(request any) {
	if c != nil && !c.reads && c.entry.Target == nil {
		c.entry.Target = targetOf(request)
	}
}

// Ride implements engine.Rider.
func (c *Call) Ride(tx state.Tx, changes []state.Change) {
	if !c.committed && (!c.reads || len(changes) > 0) {
		entry := c.entry
		entry.Outcome = access.Succeeded
		entry.Changed, entry.ChangedCount = namesOf(changes)
		c.trail.put(tx, entry)
	}
}

// Arrived implements engine.Rider.
func (c *Call) Arrived() { c.committed = true }

// Answered writes the entry of a call that has ended with err, unless that went in with its change. Only its first use counts.
func (c *Call) Answered(ctx context.Context, err error) {
	switch {
	case err == nil:
		c.End(access.Succeeded)
	case ctx.Err() != nil || errors.Is(err, context.Canceled):
		c.End(access.Abandoned)
	default:
		// The message may quote the request, so only the code is kept.
		c.End(string(fault.From(err).Code))
	}
}

// End is Answered for an outcome that has its name already.
func (c *Call) End(outcome string) {
	if c == nil || c.answered || c.reads {
		return
	}
	c.answered, c.entry.Outcome = true, outcome
	refused := outcome != access.Succeeded && outcome != access.Abandoned
	switch {
	case c.committed && !refused:
	case outcome == access.Succeeded && strings.HasPrefix(c.entry.Call, "Upload"):
		// Of the many parts of an upload, the one that completes it commits.
	case refused && !c.trail.allowRefusal(c.entry.Token):
	default:
		c.trail.write(c.entry)
	}
}

// write commits an entry on its own. What the store cannot take goes to the log.
func (t *Trail) write(e access.AuditEntry) {
	// The caller has waited for a failing store once already.
	if e.Outcome == string(fault.StoreFailed) || t.engine.Await(func(tx state.Tx) error { t.put(tx, e); return nil }) != nil {
		slog.Warn("an operator's call is missing from the audit trail", "project", e.Project, "token", e.Token, "tokenName", e.TokenName,
			"api", e.API, "call", e.Call, "target", e.Target, "outcome", e.Outcome)
	}
}

func (t *Trail) put(tx state.Tx, entry access.AuditEntry) {
	entry.Header = tx.Header(tx.NewID("audit"), entry.Project)
	entry.EndedAt = tx.Now
	t.mu.Lock()
	if a := t.allowances[entry.Token]; a != nil {
		entry.Omitted, a.omitted = a.omitted, 0
	}
	t.mu.Unlock()
	tx.Audit.Put(entry)
}

func (t *Trail) allowRefusal(token string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.allowances[token]
	if a == nil {
		maps.DeleteFunc(t.allowances, func(_ string, a *allowance) bool { return a.omitted == 0 && a.Tokens() >= refusalBurst })
		a = &allowance{Limiter: rate.NewLimiter(rate.Every(refusalInterval), refusalBurst)}
		t.allowances[token] = a
	}
	allowed := a.Allow()
	if !allowed {
		a.omitted++
	}
	return allowed
}
