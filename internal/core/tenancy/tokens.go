package tenancy

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxTokensPerProject   = 1_000_000
	defaultPlayerLifetime = time.Hour
	maxPlayerLifetime     = 24 * time.Hour
)

// TokenRequest asks for a token. A zero Lifetime is an hour for a player, and for ever otherwise.
type TokenRequest struct {
	Role     access.Role
	Name     string
	Player   string
	Lifetime time.Duration
	// AccessKey asks for an access key instead of a bearer token.
	AccessKey bool
	// Attributes and Party are for a player token.
	Attributes map[string]flexmatch.Value
	Party      []flexmatch.Player
}

func (r TokenRequest) check(caller access.Caller) error {
	roles := []string{string(access.Operator), string(access.Backend), string(access.Viewer), string(access.Player), string(access.Node), string(access.Monitor)}
	switch r.Role {
	case access.Operator, access.Backend, access.Viewer, access.Monitor:
	case access.Node:
		if !caller.Admin || caller.Project != access.DefaultProject {
			return fault.Forbidden.Errorf("nodes serve every project, so their tokens are made in the default project, by its operators")
		}
	case access.Player:
		if r.Lifetime > maxPlayerLifetime {
			return fault.Invalid.Errorf("a player token may live for at most %s", maxPlayerLifetime)
		}
		if err := r.checkParty(); err != nil {
			return err
		}
	case access.Server:
		return fault.Unsupported.Errorf("a server's token cannot be created here: its agent issues it when the server starts")
	default:
		return fault.Invalid.Errorf("there is no role %s; %s", words.Quote(string(r.Role)), words.Hint(string(r.Role), roles))
	}
	switch {
	case r.Role != access.Player && caller.Role != access.Operator:
		return fault.Forbidden.Errorf("a %s token may create only player tokens", caller.Role)
	case r.Role != access.Player && (r.Player != "" || len(r.Attributes)+len(r.Party) > 0):
		return fault.Invalid.Errorf("only a player token has a player id, attributes or a party")
	case r.AccessKey && r.Role != access.Operator && r.Role != access.Backend:
		return fault.Invalid.Errorf("an access key has the role operator or backend")
	case r.Lifetime < 0:
		return fault.Invalid.Errorf("the lifetime must be above zero")
	}
	return words.CheckLine("the token name", r.Name, 128)
}

func (r TokenRequest) checkParty() error {
	if len(r.Party) >= flexmatch.MaxParty {
		return fault.Invalid.Errorf("a token may name %d other players, not %d", flexmatch.MaxParty-1, len(r.Party))
	}
	seen := map[string]bool{}
	for _, p := range append([]flexmatch.Player{{ID: r.Player, Attributes: r.Attributes}}, r.Party...) {
		if err := p.Validate(); err != nil {
			return err
		}
		if seen[p.ID] {
			return fault.Invalid.Errorf("player %s is in the token twice; its party lists only the others", words.Quote(p.ID))
		}
		seen[p.ID] = true
	}
	return nil
}

func (r TokenRequest) asksFor(token access.Token) bool {
	sameAttributes := func(a, b map[string]flexmatch.Value) bool { return maps.EqualFunc(a, b, flexmatch.Value.Equal) }
	return token.Role == r.Role && token.Player == r.Player && token.Name == r.Name && (token.AccessKey != "") == r.AccessKey &&
		sameAttributes(token.Attributes, r.Attributes) &&
		slices.EqualFunc(token.Party, r.Party, func(a, b flexmatch.Player) bool { return a.ID == b.ID && sameAttributes(a.Attributes, b.Attributes) })
}

// CreateToken stores a token whose secret has the given hash. earlier holds the stored token
// with that hash, if there is one: then this is a repeat.
func CreateToken(tx state.Tx, caller access.Caller, request TokenRequest, hash string, earlier []access.Token) (access.Token, error) {
	if err := request.check(caller); err != nil {
		return access.Token{}, err
	}
	for _, token := range earlier {
		switch {
		case !request.asksFor(token) || token.Project != caller.Project:
			return access.Token{}, fault.KeyReused.Errorf("this key was already used for a different token")
		case token.State != access.TokenActive || token.Expired(tx.Now):
			return access.Token{}, fault.KeyReused.Errorf("this key made a token that is now expired or revoked; use a new key")
		default:
			return token, nil
		}
	}
	if tx.TokensByProject.Count(caller.Project) >= maxTokensPerProject {
		return access.Token{}, fault.QuotaExceeded.Errorf("project %s already has %d live tokens", caller.Project, maxTokensPerProject)
	}
	token := access.Token{
		Header: tx.Header(tx.NewID("tok"), caller.Project),
		State:  access.TokenActive, Role: request.Role, Name: request.Name, Player: request.Player, Hash: hash,
		Attributes: request.Attributes, Party: request.Party,
	}
	if request.Role == access.Player {
		token.MintedBy, token.ExpiresAt = caller.Token, tx.Now.Add(defaultPlayerLifetime)
	}
	if request.AccessKey {
		// Like AWS's, it has 20 capitals and digits.
		token.AccessKey = "BERTH" + strings.ToUpper(hash[:15])
	}
	if request.Lifetime > 0 {
		token.ExpiresAt = tx.Now.Add(request.Lifetime)
	}
	tx.Tokens.Put(token)
	return token, nil
}

// RevokeToken revokes a token and the player tokens that it minted. A backend may revoke only player tokens.
func RevokeToken(tx state.Tx, caller access.Caller, token access.Token) (access.Token, error) {
	if caller.Role != access.Operator && token.Role != access.Player {
		return token, fault.Forbidden.Errorf("a %s token may revoke only player tokens", caller.Role)
	}
	// Player tokens can outlive the token that minted them.
	if token.Role != access.Player {
		for minted := range tx.Tokens.Where(func(t *access.Token) bool { return t.MintedBy == token.ID && t.State == access.TokenActive }) {
			move(tx, minted, access.TokenRevoked, "the token that minted it was revoked")
		}
	}
	if token.State != access.TokenActive {
		return token, nil
	}
	return move(tx, token, access.TokenRevoked, "revoked on request"), nil
}

func move(tx state.Tx, token access.Token, to access.TokenState, reason string) access.Token {
	access.TokenLifecycle.Move(&token.Header, &token.State, to, tx.Now, reason)
	tx.Tokens.Put(token)
	return token
}

// ExpireTokens moves expired tokens out of memory. They stopped working when their time came.
func ExpireTokens(tx state.Tx) {
	for token := range tx.Tokens.Where(func(t *access.Token) bool { return t.Expired(tx.Now) && !t.Ended() }) {
		move(tx, token, access.TokenExpired, "its lifetime is over")
	}
}
