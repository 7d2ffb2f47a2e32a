package api

import (
	"context"
	"slices"
	"strconv"

	"connectrpc.com/connect"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const eventsPerMessage = 500

type eventService struct{ Backend }

// WatchEvents reads from the store at the client's own pace, so a slow client costs no memory.
func (e eventService) WatchEvents(ctx context.Context, request *berthv1.WatchEventsRequest, stream *connect.ServerStream[berthv1.WatchEventsResponse]) error {
	kinds := rpc.Each(engine.EventKinds, func(kind record.Kind) string { return string(kind) })
	for _, kind := range request.GetKinds() {
		if !slices.Contains(kinds, kind) {
			return fault.Invalid.Errorf("there are no events of kind %s; %s", words.Quote(kind), words.Hint(kind, kinds))
		}
	}
	if len(request.GetKinds()) > 0 {
		kinds = request.GetKinds()
	}
	cursor, err := e.startOf(ctx, request.GetCursor())
	if err != nil {
		return err
	}
	for first := true; ; first = false {
		last, grown := e.Engine.LastEvent()
		response, next, err := e.read(ctx, cursor, last, kinds)
		if err != nil {
			return err
		}
		// A stream that matches nothing still moves its cursor on now and then, so that the cursor does not expire.
		if first || len(response.GetEvents()) > 0 || next/eventsPerMessage > cursor/eventsPerMessage {
			if err := stream.Send(response); err != nil {
				return err
			}
		}
		if cursor = next; cursor < last {
			continue
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// startOf returns the number of the event that a stream starts behind.
func (e eventService) startOf(ctx context.Context, cursor string) (int64, error) {
	last, _ := e.Engine.LastEvent()
	if cursor == "" {
		return last, nil
	}
	seq, err := strconv.ParseInt(cursor, 10, 64)
	if err != nil || seq < 0 || seq > last {
		return 0, fault.Invalid.Errorf("%s is not a cursor of this installation", words.Quote(cursor))
	}
	if seq > 0 {
		return seq, nil
	}
	oldest, err := e.Store.Events(ctx, 0, 1)
	if len(oldest) == 0 {
		return last, err
	}
	return oldest[0].Seq - 1, nil
}

func (e eventService) read(ctx context.Context, cursor, last int64, kinds []string) (response *berthv1.WatchEventsResponse, next int64, err error) {
	events, err := e.Store.Events(ctx, cursor, eventsPerMessage)
	if err != nil {
		return nil, 0, store.Unreadable(err)
	}
	if cursor < last && (len(events) == 0 || events[0].Seq != cursor+1) {
		return nil, 0, fault.CursorExpired.Errorf("the events after cursor %d are no longer kept; list the records and start a new stream", cursor)
	}
	project := auth.Caller(ctx).Project
	response = &berthv1.WatchEventsResponse{}
	for _, event := range events {
		cursor = event.Seq
		if (event.Project == project || event.Kind == record.Node) && slices.Contains(kinds, string(event.Kind)) {
			response.Events = append(response.Events, &berthv1.Event{
				Cursor: strconv.FormatInt(event.Seq, 10), Time: rpc.Time(event.Time), Kind: string(event.Kind), Id: event.ID,
				State: event.State, Reason: event.Reason, Player: event.Player, Session: event.Session,
			})
		}
	}
	response.Cursor = strconv.FormatInt(cursor, 10)
	return response, cursor, nil
}
