package api

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const longestUsage = 366 * 24 * time.Hour

// scan passes the matching records to add in the order of their beginnings, as far as until.
func scan[T record.Record](ctx context.Context, s store.Store, query store.Query, until time.Time, add func(T)) error {
	for query.Limit = maxPageSize; ; {
		page, next, err := store.Page[T](ctx, s, query)
		for _, value := range page {
			add(value)
		}
		if query.After = next; next == "" || page[0].Meta().CreatedAt.After(until) {
			return err
		}
	}
}

func (v presenceService) GetUsage(ctx context.Context, request *berthv1.GetUsageRequest) (*berthv1.GetUsageResponse, error) {
	now := time.Now().UTC()
	from, until := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC), now
	if request.GetStartTime() != nil {
		from = request.GetStartTime().AsTime()
	}
	if request.GetEndTime() != nil {
		until = request.GetEndTime().AsTime()
	}
	if until.Before(from) || until.Sub(from) > longestUsage {
		return nil, fault.Invalid.Errorf("the end must lie after the start, by at most 366 days")
	}
	if until.After(now) {
		until = now
	}
	query, err := v.underWorld(ctx, request.GetWorld())
	if err != nil {
		return nil, err
	}
	query.Project = auth.Caller(ctx).Project
	usage, recent := presence.NewUsage(from, until), query
	// A span or a session of any age may reach into the period. A wait does not.
	recent.After = presence.FlowIDBefore(from)
	err = cmp.Or(
		scan(ctx, v.Store, query, until, usage.AddSpan),
		scan(ctx, v.Store, query, until, usage.AddPlayerSession),
		scan(ctx, v.Store, recent, until, usage.AddConnection),
	)
	return &berthv1.GetUsageResponse{Usage: rpc.Each(usage.Rows(), usageMessage)}, err
}

func usageMessage(use *presence.Use) *berthv1.Usage {
	message := &berthv1.Usage{
		Date: use.Day.Format(time.DateOnly), World: use.World, Fleet: use.Fleet, AwakeDuration: durationpb.New(use.Awake), WakeCount: int32(use.Wakes),
		PlayerDuration: durationpb.New(use.PlayerTime), JoinCount: int32(use.Joins), WaitCount: int32(len(use.Waits)),
	}
	if waits := use.Waits; len(waits) > 0 {
		message.MedianWait, message.LongestWait = durationpb.New(waits[len(waits)/2]), durationpb.New(waits[len(waits)-1])
	}
	return message
}
