package api

import (
	"context"
	"encoding/json"
	"fmt"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/difference"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/rehearsal"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

type fleetService struct{ Backend }

// specMessage shows a spec with the field names of its manifest.
func specMessage(spec any) *structpb.Struct {
	fields := &structpb.Struct{}
	encoded, err := json.Marshal(spec)
	if err == nil {
		err = fields.UnmarshalJSON(encoded)
	}
	if err != nil {
		panic(err) // a stored spec is a JSON object
	}
	return fields
}

func fleetMessage(ctx context.Context, s *state.State, f fleet.Fleet) *berthv1.Fleet {
	message := &berthv1.Fleet{
		Id: f.ID, Name: f.Name, State: f.Meta().State, Reason: f.Meta().Reason, Game: f.Spec.Game, Rollout: rolloutMessage(ctx, s, f),
		Warm: int32(f.Spec.Warm), Max: int32(f.Spec.Max), Seats: int32(f.Spec.Seats), Spec: specMessage(f.Spec),
		Servers: map[string]int32{}, WaitingPlacements: int32(s.Unserved.Count(f.ID)), CreateTime: rpc.Time(f.CreatedAt),
	}
	for server := range s.ServersByFleet.Scan(f.ID) {
		message.Servers[string(server.State)]++
	}
	for _, node := range words.Keys(f.Crashes) {
		loop := f.Crashes[node]
		message.CrashLoops = append(message.CrashLoops, &berthv1.CrashLoop{
			Node: node, Count: int32(loop.Count), Server: loop.Server, Reason: loop.Reason,
			LastLines: logLinesFor(ctx, loop.LastLines), RetryTime: rpc.Time(loop.RetryAt()),
		})
	}
	return message
}

// logLinesFor keeps a game's output, which may hold its secrets, to operators.
func logLinesFor(ctx context.Context, lines []string) []string {
	if auth.Caller(ctx).Role != access.Operator {
		return nil
	}
	return lines
}

func manifestFile(m *berthv1.Manifest) manifest.File {
	return manifest.File{
		Name: m.GetName(), Dir: m.GetDirectory(), Content: []byte(m.GetText()),
		Include: func(path string) ([]byte, error) {
			text, ok := m.GetIncludes()[path]
			if !ok {
				return nil, fmt.Errorf("%s is not among the request's includes", words.Quote(path))
			}
			return []byte(text), nil
		},
	}
}

func parseManifests(manifests []*berthv1.Manifest) (manifest.Set, error) {
	if len(manifests) == 0 {
		return manifest.Set{}, fault.Invalid.Errorf("the request holds no manifest")
	}
	return manifest.Parse(rpc.Each(manifests, manifestFile)...)
}

func (f fleetService) Apply(ctx context.Context, request *berthv1.ApplyRequest) (*berthv1.ApplyResponse, error) {
	set, err := parseManifests(request.GetManifests())
	if err != nil {
		return nil, err
	}
	var results []hosting.Applied
	err = f.doWithFreePorts(ctx, func(tx state.Tx) (err error) {
		results, err = matchmaking.Apply(tx, auth.Caller(ctx).Project, set)
		return err
	})
	return &berthv1.ApplyResponse{Results: rpc.Each(results, func(a hosting.Applied) *berthv1.Applied {
		return &berthv1.Applied{Kind: string(a.Kind), Name: a.Name, Outcome: a.Outcome, Warnings: a.Warnings}
	})}, err
}

func (f fleetService) ExplainApply(ctx context.Context, request *berthv1.ExplainApplyRequest) (*berthv1.ExplainApplyResponse, error) {
	set, err := parseManifests(request.GetManifests())
	if err != nil {
		return nil, err
	}
	var plan rehearsal.Plan
	if err := f.Engine.Do(ctx, func(tx state.Tx) (err error) {
		plan, err = rehearsal.Apply(tx, auth.Caller(ctx).Project, set)
		return err
	}); err != nil {
		return nil, err
	}
	if err := f.checkPorts(ctx, plan.Claims); err != nil {
		return nil, err
	}
	return &berthv1.ExplainApplyResponse{Results: rpc.Each(plan.Results, func(r rehearsal.Result) *berthv1.Difference {
		return &berthv1.Difference{
			Kind: string(r.Kind), Name: r.Name, Outcome: r.Outcome, Warnings: r.Warnings, Changes: rpc.Each(r.Changes, changeMessage), Effects: r.Effects,
		}
	})}, nil
}

func changeMessage(change difference.Change) *berthv1.FieldChange {
	valueOf := func(decoded any) (value *structpb.Value) {
		if decoded != nil {
			value, _ = structpb.NewValue(decoded) // it takes all that JSON decodes to
		}
		return value
	}
	return &berthv1.FieldChange{Field: change.Field, Before: valueOf(change.Before), After: valueOf(change.After), Hidden: change.Hidden}
}

// games lists the project's games, then the presets.
func (f fleetService) games(ctx context.Context) (games []*berthv1.Game) {
	project := auth.Caller(ctx).Project
	f.Engine.View(func(s *state.State) {
		for g := range s.Games.Where(func(g *game.Game) bool { return g.Project == project }) {
			games = append(games, &berthv1.Game{Name: g.Name, Spec: specMessage(g.Spec), CreateTime: rpc.Time(g.CreatedAt)})
		}
	})
	for _, name := range words.Keys(manifest.Presets()) {
		spec := manifest.Presets()[name]
		games = append(games, &berthv1.Game{Name: name, Preset: true, Untried: !spec.Players.Promoted, Spec: specMessage(spec)})
	}
	return games
}

func (f fleetService) GetGame(ctx context.Context, request *berthv1.GetGameRequest) (*berthv1.GetGameResponse, error) {
	games := f.games(ctx)
	for _, g := range games {
		if g.GetName() == request.GetName() {
			return &berthv1.GetGameResponse{Game: g}, nil
		}
	}
	return nil, fault.NotFound.Errorf("no game or preset is called %s; %s",
		words.Quote(request.GetName()), words.Hint(request.GetName(), rpc.Each(games, (*berthv1.Game).GetName)))
}

func (f fleetService) ListGames(ctx context.Context, _ *berthv1.ListGamesRequest) (*berthv1.ListGamesResponse, error) {
	return &berthv1.ListGamesResponse{Games: f.games(ctx)}, nil
}

func (f fleetService) DeleteGame(ctx context.Context, request *berthv1.DeleteGameRequest) (*berthv1.DeleteGameResponse, error) {
	return &berthv1.DeleteGameResponse{}, f.Engine.Do(ctx, func(tx state.Tx) error {
		return hosting.DeleteGame(tx, auth.Caller(ctx).Project, request.GetName())
	})
}

func (f fleetService) GetFleet(ctx context.Context, request *berthv1.GetFleetRequest) (response *berthv1.GetFleetResponse, err error) {
	f.Engine.View(func(s *state.State) {
		var found fleet.Fleet
		if found, err = hosting.FindFleet(s, auth.Caller(ctx).Project, request.GetName()); err == nil {
			response = &berthv1.GetFleetResponse{Fleet: fleetMessage(ctx, s, found)}
		}
	})
	return response, err
}

func (f fleetService) ListFleets(ctx context.Context, _ *berthv1.ListFleetsRequest) (*berthv1.ListFleetsResponse, error) {
	project, response := auth.Caller(ctx).Project, &berthv1.ListFleetsResponse{}
	f.Engine.View(func(s *state.State) {
		for found := range s.Fleets.Where(func(f *fleet.Fleet) bool { return f.Project == project }) {
			response.Fleets = append(response.Fleets, fleetMessage(ctx, s, found))
		}
	})
	return response, nil
}

func (f fleetService) DeleteFleet(ctx context.Context, request *berthv1.DeleteFleetRequest) (*berthv1.DeleteFleetResponse, error) {
	return &berthv1.DeleteFleetResponse{}, f.Engine.Do(ctx, func(tx state.Tx) error {
		return hosting.DeleteFleet(tx, auth.Caller(ctx).Project, request.GetName(), request.GetForce())
	})
}
