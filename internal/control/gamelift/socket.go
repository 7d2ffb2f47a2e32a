package gamelift

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/berth/berth/internal/control/gamelift/sigv4"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	terms "github.com/berth/berth/internal/gamelift"
	"github.com/berth/berth/internal/serversdk/gamelift5"
)

const maxProcessID = 256

// serveSocket takes the connection of a Server SDK 5 that somebody has started on a compute.
func (a *Adapter) serveSocket(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	p, err := a.admit(query)
	if err != nil {
		// The SDKs show no more than the status.
		slog.Warn("a server was refused", "fleet", clip(query.Get("FleetId")), "compute", clip(query.Get("ComputeId")), "error", err)
		http.Error(w, "The token or signature is wrong or has expired, or is not for this fleet and compute. Control's log has the cause.", http.StatusForbidden)
		return
	}
	gamelift5.Serve(w, r, p)
}

// clip bounds a stranger's text for the log, which does its own quoting.
func clip(text string) string { return fmt.Sprintf("%.140s", text) }

// admit lets a process that control knows come back with credentials that have expired, since an SDK repeats its first URL.
func (a *Adapter) admit(query url.Values) (*process, error) {
	p := &process{Adapter: a, run: query.Get("IdempotencyToken")}
	var registered, known bool
	a.Engine.View(func(s *state.State) {
		p.compute, registered = s.ComputesByName.First(state.Pair{terms.Fleet.Name(query.Get("FleetId")), terms.Compute.Name(query.Get("ComputeId"))})
		p.key = state.Pair{p.compute.ID, query.Get("pID")}
		known = s.Processes.Count(p.key) > 0
	})
	switch {
	case !registered:
		return nil, errors.New("no such compute is registered in a fleet with this id")
	case p.key[1] == "":
		return nil, errors.New("it has no process id")
	}
	if err := cmp.Or(words.CheckLine("the process id", p.key[1], maxProcessID), words.CheckLine("the idempotency token", p.run, maxProcessID)); err != nil {
		return nil, err
	}
	check := a.checkToken
	if query.Get("Authorization") == "SigV4" {
		check = a.checkSignature
	}
	err := check(query, p.compute)
	if p.expired = errors.Is(err, errExpired); p.expired && known {
		return p, nil
	}
	return p, err
}

// errExpired is about credentials that are right in all else.
var errExpired = errors.New("its credentials are out of date")

func (a *Adapter) checkToken(query url.Values, compute fleet.Compute) error {
	switch genuine, current := a.checkPass(socketPath, compute.ID, query.Get("Authorization")); {
	case !genuine:
		return errors.New("its token is not one that GetComputeAuthToken gave for this compute")
	case !current:
		return fmt.Errorf("%w: its token has expired", errExpired)
	}
	return nil
}

func (a *Adapter) checkSignature(query url.Values, compute fleet.Compute) error {
	signature, err := sigv4.ParseSocket(query)
	if err != nil {
		return err
	}
	caller, secretKey, exists := a.Keyring.AccessKey(signature.AccessKey)
	if !exists {
		return sigv4.UnknownKey()
	}
	if err := signature.VerifySocket(query, secretKey); err != nil {
		return err
	}
	if !caller.Sees(compute.Meta()) || caller.Role != backend && caller.Role != operator {
		return errors.New("its access key is not that of a backend or an operator of the fleet's project")
	}
	if err := signature.CheckAge(time.Now()); err != nil {
		return fmt.Errorf("%w: %w", errExpired, err)
	}
	return nil
}
