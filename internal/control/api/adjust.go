package api

import (
	"context"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/state"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func (f fleetService) ScaleFleet(ctx context.Context, request *berthv1.ScaleFleetRequest) (*berthv1.ScaleFleetResponse, error) {
	var warnings []string
	if err := f.Engine.Do(ctx, func(tx state.Tx) (err error) {
		warnings, err = hosting.Scale(tx, auth.Caller(ctx).Project, request.GetName(), request.Warm, request.Max)
		return err
	}); err != nil {
		return nil, err
	}
	settled, err := f.GetFleet(ctx, &berthv1.GetFleetRequest{Name: request.GetName()})
	return &berthv1.ScaleFleetResponse{Fleet: settled.GetFleet(), Warnings: warnings}, err
}

func (f fleetService) PromoteTemplate(ctx context.Context, request *berthv1.PromoteTemplateRequest) (*berthv1.PromoteTemplateResponse, error) {
	var warnings []string
	if err := f.Engine.Do(ctx, func(tx state.Tx) (err error) {
		warnings, err = hosting.Promote(tx, auth.Caller(ctx).Project, request.GetName())
		return err
	}); err != nil {
		return nil, err
	}
	promoted, err := f.GetGame(ctx, &berthv1.GetGameRequest{Name: request.GetName()})
	return &berthv1.PromoteTemplateResponse{Game: promoted.GetGame(), Warnings: warnings}, err
}
