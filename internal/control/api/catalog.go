package api

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/catalog"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

type catalogService struct{ Backend }

// resourceMessage must be called outside the engine's lock.
func (c catalogService) resourceMessage(entry state.Entry) *berthv1.Resource {
	spec := specMessage(c.specOf(entry.Record))
	for _, label := range []string{"title", "description", "tags"} {
		delete(spec.GetFields(), label)
	}
	return &berthv1.Resource{
		Kind: string(entry.Kind), Id: entry.ID, Name: entry.Name, Spec: spec, CreateTime: rpc.Time(entry.CreatedAt),
		Title: entry.Labels.Title, Description: entry.Labels.Description, Tags: entry.Labels.Tags,
	}
}

func (c catalogService) specOf(r record.Record) any {
	switch r := r.(type) {
	case fleet.Fleet:
		return r.Spec
	case ticket.Matchmaker:
		r.Spec.Timeout = game.Duration(r.Timeout())
		return r.Spec
	case routing.Alias:
		return r.Spec
	case routing.Queue:
		r.Spec.Timeout = game.Duration(r.Timeout())
		return r.Spec
	case ticket.RuleSet:
		return map[string]string{"rules": r.Text}
	case build.Build:
		return buildSpec(r)
	case fleet.Location:
		return map[string]string{"region": fleet.RegionName(r.Name)}
	case fleet.Compute:
		var f fleet.Fleet
		c.Engine.View(func(s *state.State) { f, _ = s.Fleets.Get(r.FleetID) })
		return map[string]string{"fleet": f.Name, "region": r.Region, "address": r.Address, "dnsName": r.DNSName, "certificatePath": r.CertificatePath}
	default:
		return struct{}{}
	}
}

// resourceRequest is what the requests for one resource have in common.
type resourceRequest interface {
	GetKind() string
	GetName() string
}

func findResource(ctx context.Context, s *state.State, request resourceRequest) (state.Entry, error) {
	return catalog.Find(s, auth.Caller(ctx).Project, record.Kind(request.GetKind()), request.GetName())
}

func (c catalogService) GetResource(ctx context.Context, request *berthv1.GetResourceRequest) (_ *berthv1.GetResourceResponse, err error) {
	var entry state.Entry
	if c.Engine.View(func(s *state.State) { entry, err = findResource(ctx, s, request) }); err != nil {
		return nil, err
	}
	return &berthv1.GetResourceResponse{Resource: c.resourceMessage(entry)}, nil
}

func (c catalogService) ListResources(ctx context.Context, request *berthv1.ListResourcesRequest) (*berthv1.ListResourcesResponse, error) {
	kind := request.GetKind()
	if kind != "" && !slices.Contains(catalog.Kinds, kind) {
		return nil, fault.Invalid.Errorf("there is no kind %s; %s", words.Quote(kind), words.Hint(kind, catalog.Kinds))
	}
	var entries []state.Entry
	c.Engine.View(func(s *state.State) { entries = s.Catalog(auth.Caller(ctx).Project) })
	entries = slices.DeleteFunc(entries, func(entry state.Entry) bool { return kind != "" && string(entry.Kind) != kind })
	return &berthv1.ListResourcesResponse{Resources: rpc.Each(entries, c.resourceMessage)}, nil
}

func (c catalogService) TagResource(ctx context.Context, request *berthv1.TagResourceRequest) (*berthv1.TagResourceResponse, error) {
	// No resource has more tags, and the loop compares each with each of these.
	const maxRemoved = 200
	if len(request.GetRemove()) > maxRemoved {
		return nil, fault.Invalid.Errorf("%d keys to remove; the limit is %d", len(request.GetRemove()), maxRemoved)
	}
	for _, key := range request.GetRemove() {
		if _, set := request.GetTags()[key]; set {
			return nil, fault.Invalid.Errorf("the tag %s is both set and removed", words.Quote(key))
		}
	}
	var entry state.Entry
	err := c.Engine.Do(ctx, func(tx state.Tx) (err error) {
		if entry, err = findResource(ctx, tx.State, request); err == nil {
			entry, err = catalog.Tag(tx, entry, request.GetTags(), request.GetRemove())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &berthv1.TagResourceResponse{Resource: c.resourceMessage(entry)}, nil
}

func (c catalogService) DeleteResource(ctx context.Context, request *berthv1.DeleteResourceRequest) (*berthv1.DeleteResourceResponse, error) {
	return &berthv1.DeleteResourceResponse{}, c.Engine.Do(ctx, func(tx state.Tx) error {
		entry, err := findResource(ctx, tx.State, request)
		if err != nil {
			return err
		}
		return catalog.Delete(tx, entry)
	})
}
