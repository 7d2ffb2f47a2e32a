package control

import (
	"testing"
	"testing/synctest"

	"github.com/berth/berth/internal/control/api"
	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/engine/enginetest"
	"github.com/berth/berth/internal/secret"
)

func TestAReplicaGetsItsCredentialsFromAnOverloadedLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, keyring := engine.New(enginetest.Store(t)), &auth.Keyring{Master: secret.New()}
		enginetest.Run(t, e, keyring)
		leader := &term{backend: api.Backend{Engine: e, Keyring: keyring}}
		enginetest.Overload(e, func() {
			if own, err := leader.renew(t.Context(), credentials{}); err != nil || !keyring.IsAdmin(own.Token) {
				t.Errorf("got no operator's token: %v", err)
			}
		})
	})
}
