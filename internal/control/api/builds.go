package api

import (
	"context"
	"strings"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/state"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func buildSpec(b build.Build) any {
	return map[string]any{"state": b.State, "version": b.Version, "sha256": b.Content.SHA256, "size": b.Content.Size, "sdk": b.SDK}
}

func (f fleetService) buildMessage(b build.Build) *berthv1.Resource {
	return catalogService(f).resourceMessage(state.EntryOf(b))
}

func (f fleetService) CreateBuild(ctx context.Context, request *berthv1.CreateBuildRequest) (*berthv1.CreateBuildResponse, error) {
	wanted := build.Build{
		Name: request.GetName(), Version: request.GetVersion(), SDK: game.SDK(request.GetSdk()),
		Content: build.Content{SHA256: strings.ToLower(request.GetSha256())},
	}
	var b build.Build
	if err := f.Engine.Do(ctx, func(tx state.Tx) (err error) {
		b, err = hosting.BeginBuild(tx, auth.Caller(ctx).Project, wanted)
		return err
	}); err != nil {
		return nil, err
	}
	return &berthv1.CreateBuildResponse{Build: f.buildMessage(b)}, nil
}

func (f fleetService) UploadBuild(ctx context.Context, request *berthv1.UploadBuildRequest) (*berthv1.UploadBuildResponse, error) {
	b, err := get[build.Build](ctx, f.Backend, request.GetId())
	switch {
	case err != nil:
	case len(request.GetData()) > 0:
		err = f.Depot.Write(ctx, b, request.GetOffset(), request.GetData())
	default:
		b, err = f.Depot.Finish(ctx, b, request.GetOffset())
	}
	if err != nil {
		return nil, err
	}
	return &berthv1.UploadBuildResponse{Build: f.buildMessage(b)}, nil
}
