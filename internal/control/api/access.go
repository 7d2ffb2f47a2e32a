package api

import (
	"context"
	"strings"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tenancy"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/rpc"
	"github.com/berth/berth/internal/secret"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

type accessService struct{ Backend }

func projectMessage(p access.Project) *berthv1.Project {
	return &berthv1.Project{Name: p.ID, CreateTime: rpc.Time(p.CreatedAt), SuppressAddresses: p.SuppressAddresses}
}

func tokenMessage(t access.Token) *berthv1.Token {
	return &berthv1.Token{
		Id: t.ID, State: string(t.State), Reason: t.Reason, Role: string(t.Role), Name: t.Name, Player: t.Player,
		Project: t.Project, CreateTime: rpc.Time(t.CreatedAt), ExpireTime: rpc.Time(t.ExpiresAt),
	}
}

func (a accessService) CreateProject(ctx context.Context, request *berthv1.CreateProjectRequest) (*berthv1.CreateProjectResponse, error) {
	var project access.Project
	err := a.Engine.Do(ctx, func(tx state.Tx) error {
		earlier, err := engine.Find(ctx, a.Store, tx.Projects, request.GetName())
		if err == nil {
			project, err = tenancy.CreateProject(tx, request.GetName(), &earlier)
		} else if fault.NotFound.Is(err) {
			project, err = tenancy.CreateProject(tx, request.GetName(), nil)
		}
		return err
	})
	return &berthv1.CreateProjectResponse{Project: projectMessage(project)}, err
}

func (a accessService) ListProjects(ctx context.Context, _ *berthv1.ListProjectsRequest) (*berthv1.ListProjectsResponse, error) {
	caller, response := auth.Caller(ctx), &berthv1.ListProjectsResponse{}
	a.Engine.View(func(s *state.State) {
		for project := range s.Projects.Where(func(p *access.Project) bool { return caller.Admin || p.ID == caller.Project }) {
			response.Projects = append(response.Projects, projectMessage(project))
		}
	})
	return response, nil
}

func (a accessService) UpdateProject(ctx context.Context, request *berthv1.UpdateProjectRequest) (*berthv1.UpdateProjectResponse, error) {
	if caller := auth.Caller(ctx); !caller.Admin && caller.Project != request.GetName() {
		return nil, store.NotFound(record.Project, request.GetName())
	}
	if request.SuppressAddresses == nil {
		return nil, fault.Invalid.Errorf("the request changes nothing")
	}
	var project access.Project
	err := a.Engine.Do(ctx, func(tx state.Tx) (err error) {
		project, err = tenancy.SuppressAddresses(tx, request.GetName(), request.GetSuppressAddresses())
		return err
	})
	return &berthv1.UpdateProjectResponse{Project: projectMessage(project)}, err
}

func (a accessService) DeleteProject(ctx context.Context, request *berthv1.DeleteProjectRequest) (*berthv1.DeleteProjectResponse, error) {
	return &berthv1.DeleteProjectResponse{}, a.Engine.Do(ctx, func(tx state.Tx) error { return tenancy.DeleteProject(tx, request.GetName()) })
}

func (a accessService) CreateToken(ctx context.Context, request *berthv1.CreateTokenRequest) (*berthv1.CreateTokenResponse, error) {
	if err := words.CheckLine("the key", request.GetKey(), maxKeyBytes); err != nil {
		return nil, err
	}
	bearer := auth.NewSecret(ctx, request.GetKey())
	var token access.Token
	err := a.Engine.Do(ctx, func(tx state.Tx) (err error) {
		var earlier []access.Token
		if request.GetKey() != "" {
			if earlier, err = findByKey(ctx, a.Backend, tx.TokensByHash, secret.Hash(bearer), 1); err != nil {
				return err
			}
		}
		token, err = tenancy.CreateToken(tx, auth.Caller(ctx), tenancy.TokenRequest{
			Role: access.Role(request.GetRole()), Name: request.GetName(), Player: request.GetPlayer(), Lifetime: request.GetLifetime().AsDuration(),
		}, secret.Hash(bearer), earlier)
		return err
	})
	return &berthv1.CreateTokenResponse{Token: tokenMessage(token), Secret: bearer}, err
}

func (a accessService) GetToken(ctx context.Context, request *berthv1.GetTokenRequest) (*berthv1.GetTokenResponse, error) {
	token, err := get[access.Token](ctx, a.Backend, request.GetId())
	return &berthv1.GetTokenResponse{Token: tokenMessage(token)}, err
}

func (a accessService) ListTokens(ctx context.Context, request *berthv1.ListTokensRequest) (*berthv1.ListTokensResponse, error) {
	tokens, next, err := list[access.Token](ctx, a.Backend, access.TokenLifecycle, request, store.Query{Parent: request.GetRole(), Player: request.GetPlayer()})
	return &berthv1.ListTokensResponse{Tokens: rpc.Each(tokens, tokenMessage), NextPageToken: next}, err
}

func (a accessService) RevokeToken(ctx context.Context, request *berthv1.RevokeTokenRequest) (*berthv1.RevokeTokenResponse, error) {
	var token access.Token
	err := a.Engine.Do(ctx, func(tx state.Tx) (err error) {
		id := request.GetId()
		if strings.HasPrefix(id, secret.Prefix) {
			leaked, ok := tx.TokensByHash.First(secret.Hash(id))
			if !ok {
				return fault.NotFound.Errorf("no token has this secret")
			}
			id = leaked.ID
		}
		if token, err = find(ctx, a.Backend, tx.Tokens, id); err != nil {
			return err
		}
		token, err = tenancy.RevokeToken(tx, auth.Caller(ctx), token)
		return err
	})
	return &berthv1.RevokeTokenResponse{Token: tokenMessage(token)}, err
}
