package api

import (
	"context"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
)

// follow sends the record that first finds, then each later form that shows differently, until the record has ended.
func follow[T record.Record, M any, PM interface {
	*M
	proto.Message
}](ctx context.Context, b Backend, w *engine.Watchers[T], first func(*state.State) (T, error), show func(T) (PM, error), stream *connect.ServerStream[M]) (err error) {
	var value T
	var updates chan *T
	var stop func()
	b.Engine.View(func(current *state.State) {
		value, err = first(current)
		updates, stop = w.Watch(value.Meta().ID)
	})
	defer stop()
	var sent PM
	for err == nil {
		var message PM
		if message, err = show(value); err == nil && !proto.Equal(message, sent) {
			sent, err = message, stream.Send(message)
		}
		if value.Meta().Ended() || err != nil {
			break
		}
		select {
		case next := <-updates:
			value = *next
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// await takes the later forms of a record until one satisfies done, and returns the last that it has seen.
func await[T record.Record](ctx context.Context, value T, updates <-chan *T, done func(T) bool) (T, error) {
	for !done(value) {
		select {
		case next := <-updates:
			value = *next
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
	return value, nil
}
