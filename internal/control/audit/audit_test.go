package audit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/engine/enginetest"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/secret"
)

// rig is the real store under an engine. It notes the kinds and states in each commit.
type rig struct {
	store.Store
	trail   *Trail
	commits []string
	broken  bool
}

func (r *rig) Commit(ctx context.Context, batch store.Batch) error {
	if r.broken {
		return errors.New("the disk is full")
	}
	var puts []string
	for _, put := range batch.Puts {
		puts = append(puts, string(put.Meta().Kind)+" "+put.Meta().State)
		if entry, ok := put.(access.AuditEntry); ok && entry.Omitted > 0 {
			puts = append(puts, fmt.Sprint("omitted ", entry.Omitted))
		}
	}
	r.commits = append(r.commits, strings.Join(puts, ", "))
	return r.Store.Commit(ctx, batch)
}

func withRig(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Store: enginetest.Store(t)}
		e := engine.New(r)
		enginetest.Run(t, e)
		r.trail, r.commits = NewTrail(e), nil
		test(r)
	})
}

// call creates a project in an operation that ends with inside, and then answers with after.
func (r *rig) call(token string, inside, after error) {
	r.callNamed("CreateProject", token, inside, after)
}

func (r *rig) callNamed(name, token string, inside, after error) {
	ctx, call := r.trail.Begin(context.Background(), access.Caller{Token: token, Role: access.Operator}, Native, name)
	err := r.trail.engine.Do(ctx, func(tx state.Tx) error {
		tx.Projects.Put(access.Project{Header: tx.Header(tx.NewID("project"), "")})
		return inside
	})
	call.Answered(ctx, errors.Join(err, after))
}

func TestAChangeAndItsEntryAreOneCommit(t *testing.T) {
	withRig(t, func(r *rig) {
		r.call("a", nil, nil)
		r.call("a", fault.InUse.Errorf("no"), nil)
		r.call("a", nil, context.Canceled)
		r.call("a", nil, fault.QuotaExceeded.Errorf("later"))
		r.broken = true
		r.call("a", nil, nil)
		want := "project active, audit ok; audit in_use; project active, audit ok; project active, audit ok; audit quota_exceeded"
		if got := strings.Join(r.commits, "; "); got != want {
			t.Errorf("got %s", got)
		}
	})
}

func TestRefusalsAreBoundedForEachTokenAndCounted(t *testing.T) {
	withRig(t, func(r *rig) {
		refusal := fault.NotFound.Errorf("no")
		for range refusalBurst + 7 {
			r.call("noisy", refusal, nil)
		}
		r.call("other", refusal, nil)
		r.call("noisy", nil, nil)
		r.call("noisy", refusal, nil)
		time.Sleep(refusalInterval)
		r.call("noisy", refusal, nil)
		want := "audit not_found; project active, audit ok, omitted 7; audit not_found, omitted 1"
		if got := strings.Join(r.commits[refusalBurst:], "; "); got != want {
			t.Errorf("got %s", got)
		}
	})
}

func TestATargetIsShortAndHasNoSecret(t *testing.T) {
	token := secret.New()
	for text, want := range map[string]string{
		"berth-server":                     "berth-server",
		"Bearer " + strings.ToUpper(token): "Bearer (secret)",
		"whsec_c2VjcmV0+/==":               "(secret)",
		"x" + strings.Repeat("é", 200):     "x" + strings.Repeat("é", 127) + "\ufffd...",
		strings.Repeat("-", 240) + token:   strings.Repeat("-", 240) + "(secret)",
	} {
		if got := targetOf(struct{ Name, Data string }{text, "data"}); len(got) != 1 || got["name"] != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestOnlyACallThatReadsAndIsNamedSoIsLeftOut(t *testing.T) {
	withRig(t, func(r *rig) {
		for _, name := range []string{"ReadLogs", "ReadyServer", "ListenToFleet"} {
			r.callNamed(name, "a", fault.NotFound.Errorf("no"), nil)
		}
		r.callNamed("GetOrCreateProject", "a", nil, nil)
		if got := strings.Join(r.commits, "; "); got != "audit not_found; audit not_found; project active, audit ok" {
			t.Errorf("got %s", got)
		}
	})
}

func TestOverloadKeepsNoCallOutOfTheTrail(t *testing.T) {
	withRig(t, func(r *rig) {
		ctx, call := r.trail.Begin(context.Background(), access.Caller{Token: "a", Role: access.Operator}, Native, "SendConsoleLine")
		enginetest.Overload(r.trail.engine, func() { call.Answered(ctx, nil) })
		if got := strings.Join(r.commits, "; "); got != "audit ok" {
			t.Errorf("got %q", got)
		}
	})
}
