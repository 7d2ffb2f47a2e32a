package api

import (
	"cmp"
	"context"
	"time"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/state"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func rolloutMessage(ctx context.Context, s *state.State, f fleet.Fleet) *berthv1.Rollout {
	progress := hosting.Progress(s, f, time.Now())
	message := &berthv1.Rollout{
		State: string(cmp.Or(f.Rollout.State, fleet.Complete)), Reason: progress.Reason, LastLines: logLinesFor(ctx, f.Rollout.LastLines),
		Revision: f.Revision, Build: f.Game.Build,
		Updated: int32(progress.Updated), Outdated: int32(progress.Outdated), Finishing: int32(progress.Finishing),
	}
	if previous := f.Rollout.Previous; previous != nil {
		message.PreviousRevision, message.PreviousBuild = previous.Revision, previous.Game.Build
	}
	return message
}

func (f fleetService) UndoRollout(ctx context.Context, request *berthv1.UndoRolloutRequest) (*berthv1.UndoRolloutResponse, error) {
	err := f.Engine.Do(ctx, func(tx state.Tx) error {
		found, err := hosting.FindFleet(tx.State, auth.Caller(ctx).Project, request.GetFleet())
		if err != nil {
			return err
		}
		return hosting.Undo(tx, found)
	})
	if err != nil {
		return nil, err
	}
	// Only after the commit has the fleet been settled, and knows what it waits for.
	settled, err := f.GetFleet(ctx, &berthv1.GetFleetRequest{Name: request.GetFleet()})
	return &berthv1.UndoRolloutResponse{Rollout: settled.GetFleet().GetRollout()}, err
}
