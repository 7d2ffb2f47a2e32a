package tenancy_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tenancy"
)

func TestAnExpiredTokenIsNotRevivedAndStillRevokesWhatItMinted(t *testing.T) {
	s, _ := state.New(nil)
	tx := state.Tx{State: s, Now: time.Now(), NewID: func(prefix string) string { return fmt.Sprint(prefix, s.Mark()) }}
	operator := access.Caller{Role: access.Operator, Project: "p"}
	request := tenancy.TokenRequest{Role: access.Backend, Lifetime: time.Minute}
	backend, _ := tenancy.CreateToken(tx, operator, request, "one", nil)
	minter := access.Caller{Token: backend.ID, Role: access.Backend, Project: "p"}
	player, err := tenancy.CreateToken(tx, minter, tenancy.TokenRequest{Role: access.Player, Player: "alice"}, "two", nil)
	if err != nil || player.ExpiresAt.Sub(tx.Now) != time.Hour {
		t.Fatalf("got %+v, %v", player, err)
	}

	tx.Now = tx.Now.Add(time.Minute)
	tenancy.ExpireTokens(tx)
	backend, _ = s.Tokens.Get(backend.ID)
	if _, err := tenancy.CreateToken(tx, operator, request, "one", []access.Token{backend}); !fault.KeyReused.Is(err) {
		t.Errorf("an expired token's key gave %v", err)
	}
	_, err = tenancy.RevokeToken(tx, operator, backend)
	if player, _ = s.Tokens.Get(player.ID); err != nil || backend.State != access.TokenExpired || player.State != access.TokenRevoked {
		t.Errorf("got %s and %s, %v", backend.State, player.State, err)
	}
}
