package store

import (
	"context"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/words"
)

// Page returns one page of the records of type T that match query, and the After of the next page if there is one.
func Page[T record.Record](ctx context.Context, s Store, query Query) (page []T, next string, err error) {
	var zero T
	size := query.Limit
	query.Kind, query.Limit = zero.Meta().Kind, size+1
	records, err := s.List(ctx, query)
	if err != nil {
		return nil, "", Unreadable(err)
	}
	if len(records) > size {
		records, next = records[:size], records[size-1].Meta().ID
	}
	for _, r := range records {
		if typed, ok := r.(T); ok {
			page = append(page, typed)
		}
	}
	return page, next, nil
}

// Get returns the record of type T with the given id, live or ended.
func Get[T record.Record](ctx context.Context, s Store, id string) (value T, err error) {
	if id == "" {
		return value, fault.Invalid.Errorf("a %s id is required", value.Meta().Kind)
	}
	found, _, err := Page[T](ctx, s, Query{ID: id, Limit: 1})
	if err != nil {
		return value, err
	}
	if len(found) == 0 {
		return value, NotFound(value.Meta().Kind, id)
	}
	return found[0], nil
}

// NotFound is the refusal for a record that does not exist, or that the caller may not see.
func NotFound(kind record.Kind, id string) error {
	return fault.NotFound.Errorf("there is no %s %s", kind, words.Quote(id))
}

// Unreadable is the refusal for a read that the store has failed.
func Unreadable(cause error) error {
	return fault.StoreFailed.Errorf("the store could not be read: %v", cause)
}
