package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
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
		Attributes: rpc.Attributes(t.Attributes), Party: rpc.Each(t.Party, rpc.TeamPlayer), AccessKeyId: t.AccessKey,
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

func tokenRequest(request *berthv1.CreateTokenRequest) (tenancy.TokenRequest, error) {
	own, err := rpc.ReadPlayer(request.GetPlayer(), request.GetAttributes())
	party := rpc.Each(request.GetParty(), func(member *berthv1.TeamPlayer) flexmatch.Player {
		p, memberErr := rpc.ReadPlayer(member.GetId(), member.GetAttributes())
		err = cmp.Or(err, memberErr)
		return p
	})
	return tenancy.TokenRequest{
		Role: access.Role(request.GetRole()), Name: request.GetName(), Player: own.ID, Attributes: own.Attributes, Party: party,
		Lifetime: request.GetLifetime().AsDuration(), AccessKey: request.GetAccessKey(),
	}, err
}

func (a accessService) CreateToken(ctx context.Context, request *berthv1.CreateTokenRequest) (*berthv1.CreateTokenResponse, error) {
	wanted, err := tokenRequest(request)
	if err := cmp.Or(err, words.CheckLine("the key", request.GetKey(), maxKeyBytes)); err != nil {
		return nil, err
	}
	bearer := auth.NewSecret(ctx, request.GetKey())
	var token access.Token
	err = a.Engine.Do(ctx, func(tx state.Tx) (err error) {
		var earlier []access.Token
		if request.GetKey() != "" {
			if earlier, err = engine.FindByKey(ctx, a.Store, tx.TokensByHash, secret.Hash(bearer), 1); err != nil {
				return err
			}
		}
		token, err = tenancy.CreateToken(tx, auth.Caller(ctx), wanted, secret.Hash(bearer), earlier)
		return err
	})
	if token.AccessKey != "" {
		return &berthv1.CreateTokenResponse{Token: tokenMessage(token), SecretAccessKey: a.Keyring.SecretAccessKey(token)}, err
	}
	return &berthv1.CreateTokenResponse{Token: tokenMessage(token), Secret: bearer}, err
}

// tokenID returns the id of the token whose access key has the given id, and any other id as it is.
// Only an operator's call is worth the search through all tokens: nobody else may read or revoke a key.
func (a accessService) tokenID(ctx context.Context, id string) string {
	if caller := auth.Caller(ctx); caller.Role == access.Operator && id != "" && id == strings.ToUpper(id) {
		a.Engine.View(func(s *state.State) {
			for token := range s.Tokens.Where(func(t *access.Token) bool { return t.AccessKey == id && t.Project == caller.Project }) {
				id = token.ID
			}
		})
	}
	return id
}

func (a accessService) GetToken(ctx context.Context, request *berthv1.GetTokenRequest) (*berthv1.GetTokenResponse, error) {
	token, err := get[access.Token](ctx, a.Backend, a.tokenID(ctx, request.GetId()))
	return &berthv1.GetTokenResponse{Token: tokenMessage(token)}, err
}

func (a accessService) ListTokens(ctx context.Context, request *berthv1.ListTokensRequest) (*berthv1.ListTokensResponse, error) {
	tokens, next, err := list[access.Token](ctx, a.Backend, access.TokenLifecycle, request, store.Query{Parent: request.GetRole(), Player: request.GetPlayer()})
	return &berthv1.ListTokensResponse{Tokens: rpc.Each(tokens, tokenMessage), NextPageToken: next}, err
}

func (a accessService) RevokeToken(ctx context.Context, request *berthv1.RevokeTokenRequest) (*berthv1.RevokeTokenResponse, error) {
	var token access.Token
	id := a.tokenID(ctx, request.GetId())
	err := a.Engine.Do(ctx, func(tx state.Tx) (err error) {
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

func (a accessService) CreateSignInLink(ctx context.Context, _ *berthv1.CreateSignInLinkRequest) (*berthv1.CreateSignInLinkResponse, error) {
	path, expiry, err := a.Links.Create(auth.LoginOf(ctx))
	return &berthv1.CreateSignInLinkResponse{Path: path, ExpireTime: rpc.Time(expiry)}, err
}

func (a accessService) GetSigningKey(ctx context.Context, _ *berthv1.GetSigningKeyRequest) (*berthv1.GetSigningKeyResponse, error) {
	return &berthv1.GetSigningKeyResponse{Key: "whsec_" + base64.StdEncoding.EncodeToString(a.Keyring.SigningKey(auth.Caller(ctx).Project))}, nil
}
