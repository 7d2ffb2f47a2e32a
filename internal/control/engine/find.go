package engine

import (
	"context"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
)

// Find returns a record for an operation: from memory, or from the store if it has ended.
func Find[T record.Record](ctx context.Context, s store.Store, table *state.Table[T], id string) (T, error) {
	if value, ok := table.Get(id); ok {
		return value, nil
	}
	return store.Get[T](ctx, s, id)
}

// FindByKey returns the latest records that key created, oldest first, for use inside an operation.
// Those of the present group are only in memory, and those that have ended only in the store.
func FindByKey[T record.Record](ctx context.Context, s store.Store, index *state.Index[string, T], key string, limit int) ([]T, error) {
	if key == "" {
		return nil, nil
	}
	stored, _, err := store.Page[T](ctx, s, store.Query{Key: key, NewestFirst: true, Limit: limit})
	byID := map[string]T{}
	for _, value := range stored {
		byID[value.Meta().ID] = value
	}
	for value := range index.All(key) {
		byID[value.Meta().ID] = value
	}
	var found []T
	for _, id := range words.Keys(byID) {
		found = append(found, byID[id])
	}
	return found, err
}
