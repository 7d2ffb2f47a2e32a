package client

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	"github.com/berth/berth/internal/dialing"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// Events yields the project's events in order, each once, and resumes by itself when the stream breaks.
// It ends with one error: ctx's, a refusal, or that Berth stayed away. To go on later, keep the last event's cursor.
func (c *Client) Events(ctx context.Context, request *berthv1.WatchEventsRequest) iter.Seq2[*berthv1.Event, error] {
	return func(yield func(*berthv1.Event, error) bool) {
		next := &berthv1.WatchEventsRequest{}
		proto.Merge(next, request)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		err := persist(ctx, func(working func()) error {
			stream, err := c.WatchEvents(ctx, next)
			if err != nil {
				return err
			}
			defer stream.Close()
			for stream.Receive() {
				working()
				for _, event := range stream.Msg().GetEvents() {
					if !yield(event, nil) {
						cancel()
						return nil
					}
				}
				next.Cursor = stream.Msg().GetCursor()
			}
			return dialing.Broken(stream.Err())
		})
		if err != nil {
			yield(nil, err)
		}
	}
}
