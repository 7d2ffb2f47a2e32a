// Package access defines projects, tokens and who a caller is.
package access

import (
	"strconv"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/record"
)

// DefaultProject always exists. Its operators administer the whole installation.
const DefaultProject = "default"

// Project owns every resource but nodes. Its id is its name. A deleted one ends rather than
// vanishes, so that its name is not given out again while its history is kept.
type Project struct {
	record.Header
	// SuppressAddresses keeps players' addresses out of connections and player sessions.
	SuppressAddresses bool `json:"suppressAddresses,omitempty"`
}

// Meta implements record.Record.
func (p Project) Meta() record.Meta {
	return record.Meta{Header: p.Header, Kind: record.Project, State: "active"}
}

// Role is what a token may do.
type Role string

// The roles. A server's token is issued and checked by its agent, so control stores none.
const (
	Operator Role = "operator"
	Backend  Role = "backend"
	Player   Role = "player"
	Node     Role = "node"
	Server   Role = "server"
	// Viewer reads what a backend can, and changes nothing.
	Viewer Role = "viewer"
	// Monitor reads the metrics, and nothing else.
	Monitor Role = "monitor"
)

// TokenState is the state of a token.
type TokenState string

// The states of a token.
const (
	TokenActive  TokenState = "active"
	TokenRevoked TokenState = "revoked"
	TokenExpired TokenState = "expired"
)

// TokenLifecycle is the transition table of a token. A revoked token does not end before it
// expires, so that it is never pruned and repeating the call that created it cannot bring it back.
var TokenLifecycle = record.Lifecycle[TokenState]{
	TokenActive:  {TokenRevoked, TokenExpired},
	TokenRevoked: {TokenExpired},
	TokenExpired: nil,
}

// Token is a credential. Only a hash of its secret is kept.
type Token struct {
	record.Header
	State  TokenState `json:"state"`
	Role   Role       `json:"role"`
	Name   string     `json:"name,omitempty"`
	Player string     `json:"player,omitempty"`
	Hash   string     `json:"hash"`
	// AccessKey is set if the token signs AWS requests instead of being a bearer token.
	AccessKey string `json:"accessKey,omitempty"`
	// Attributes and Party are what a backend vouches for when the player queues.
	Attributes map[string]flexmatch.Value `json:"attributes,omitempty"`
	Party      []flexmatch.Player         `json:"party,omitempty"`
	// MintedBy is the token that minted a player token. Revoking it revokes this one.
	MintedBy  string    `json:"mintedBy,omitempty"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// Meta implements record.Record.
func (t Token) Meta() record.Meta {
	return record.Meta{Header: t.Header, Kind: record.Token, State: string(t.State), Parent: string(t.Role), Player: t.Player, Key: t.Hash}
}

// Expired reports whether the token's lifetime is over at now.
func (t Token) Expired(now time.Time) bool {
	return !t.ExpiresAt.IsZero() && !now.Before(t.ExpiresAt)
}

// Caller is an authenticated client.
type Caller struct {
	Token, TokenName string
	Role             Role
	// Project is the project that the call acts in.
	Project string
	Player  string
	// Admin is set for operators of the default project.
	Admin bool
}

// Sees reports whether a record exists as far as the caller is concerned.
func (c Caller) Sees(m record.Meta) bool {
	return m.Project == c.Project && (c.Role != Player || m.Player == c.Player)
}

// ScopedKey keeps projects and players from reaching each other's records through an idempotency key. No key stays none.
func (c Caller) ScopedKey(key string) string {
	if key == "" {
		return ""
	}
	return c.Project + " " + strconv.Quote(c.Player) + " " + key
}
