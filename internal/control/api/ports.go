package api

import (
	"context"
	"errors"
	"time"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
)

const portCheckPatience = 10 * time.Second

// doWithFreePorts runs an operation unless another program holds a port that it would give a world. Only the node
// knows that, and the loop cannot wait for it, so the operation is first run and undone to see which ports those are.
func (b Backend) doWithFreePorts(ctx context.Context, run engine.Operation) error {
	var claims []tending.Claim
	rehearsed := errors.New("rehearsed")
	if err := b.Engine.Do(ctx, func(tx state.Tx) error {
		mark := tx.Mark()
		if err := run(tx); err != nil {
			return err
		}
		if claims = tending.Claims(tx, tx.Changes()[mark:]); len(claims) > 0 {
			return rehearsed
		}
		return nil
	}); !errors.Is(err, rehearsed) {
		return err
	}
	if err := b.checkPorts(ctx, claims); err != nil {
		return err
	}
	return b.Engine.Do(ctx, run)
}

// checkPorts refuses a claim to a port that another program holds. A node that does not answer refuses nothing;
// its world fails later, with the same message.
func (b Backend) checkPorts(ctx context.Context, claims []tending.Claim) error {
	asking, cancel := context.WithTimeout(ctx, portCheckPatience)
	defer cancel()
	for _, claim := range claims {
		if _, err := b.Hub.Order(asking, claim.Node, exchange.Order{Verb: exchange.CheckPorts, Ports: claim.Ports}); fault.InUse.Is(err) {
			return fault.InUse.Errorf("world %s on node %s: %v", claim.World, claim.Node, err)
		}
	}
	return nil
}
