package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
	maxKeyBytes     = 128
)

// visible hides a record of another project or player exactly as if it did not exist.
func visible[T record.Record](ctx context.Context, id string, value T, err error) (T, error) {
	if err == nil && !auth.Caller(ctx).Sees(value.Meta()) {
		var none T
		return none, store.NotFound(value.Meta().Kind, id)
	}
	return value, err
}

// get reads a committed record that the caller may see.
func get[T record.Record](ctx context.Context, b Backend, id string) (T, error) {
	value, err := store.Get[T](ctx, b.Store, id)
	return visible(ctx, id, value, err)
}

// find is get for use inside an operation.
func find[T record.Record](ctx context.Context, b Backend, table *state.Table[T], id string) (T, error) {
	value, err := engine.Find(ctx, b.Store, table, id)
	return visible(ctx, id, value, err)
}

// listRequest is what the requests for lists have in common.
type listRequest interface {
	GetFilter() *berthv1.Filter
	GetPage() *berthv1.Page
}

func pageSize(page *berthv1.Page) (int, error) {
	if page.GetSize() < 0 || page.GetSize() > maxPageSize {
		return 0, fault.Invalid.Errorf("the page size must be between 1 and %d", maxPageSize)
	}
	return cmp.Or(int(page.GetSize()), defaultPageSize), nil
}

// list returns a page of the records that match query and that the caller may see.
func list[T record.Record, S ~string](ctx context.Context, b Backend, lifecycle record.Lifecycle[S], request listRequest, query store.Query) ([]T, string, error) {
	caller, filter, page := auth.Caller(ctx), request.GetFilter(), request.GetPage()
	size, err := pageSize(page)
	if err != nil {
		return nil, "", err
	}
	next, known := lifecycle[S(filter.GetState())]
	if filter.GetState() != "" && !known {
		return nil, "", fault.Invalid.Errorf("there is no state %s; %s", words.Quote(filter.GetState()), words.Hint(filter.GetState(), lifecycle.States()))
	}
	if caller.Role == access.Player {
		if query.Player != "" && query.Player != caller.Player {
			return nil, "", fault.Forbidden.Errorf("a player token sees only its own player")
		}
		query.Player = caller.Player
	}
	query.Project, query.State, query.LiveOnly = caller.Project, filter.GetState(), query.LiveOnly || filter.GetLiveOnly() || len(next) > 0
	query.After, query.NewestFirst, query.Limit = page.GetToken(), page.GetNewestFirst(), size
	return store.Page[T](ctx, b.Store, query)
}

// fleetID returns the id of the fleet that a list is narrowed to, by its own name or an alias's, if it is.
func (b Backend) fleetID(ctx context.Context, name string) (id string, err error) {
	if name != "" {
		b.Engine.View(func(s *state.State) {
			f, findErr := hosting.Resolve(s, auth.Caller(ctx).Project, name)
			id, err = f.ID, findErr
		})
	}
	return id, err
}

// scopedKey checks an idempotency key, and returns the form in which it is stored.
func scopedKey(caller access.Caller, key string) (string, error) {
	return caller.ScopedKey(key), words.CheckLine("the key", key, maxKeyBytes)
}

// digest identifies the content of a request.
func digest(request proto.Message) (string, error) {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16]), err
}

// optionalDuration returns nil for an absent duration.
func optionalDuration(d *durationpb.Duration) *time.Duration {
	if d == nil {
		return nil
	}
	return new(d.AsDuration())
}
