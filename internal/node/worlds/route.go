package worlds

import (
	"context"
	"log/slog"
	"reflect"
	"time"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/node/gateway"
)

// gatewayPatience covers the replacement of a gateway that has stopped answering.
const gatewayPatience = 30 * time.Second

func (t *tender) gatewayContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(t.m.running, gatewayPatience)
}

// route gives the gateway the world's ports and policy.
func (t *tender) route() error {
	spec, g := t.Desired.Spec, t.Desired.Game
	route := gateway.Route{
		World: t.id, Bind: t.Place.Bind, Policy: spec.Gateway, SuppressAddresses: t.Desired.SuppressAddresses, Gate: t.currentGate(),
		// A player may arrive just as the game begins to stop.
		Window: spec.Sleep.Traffic.Or(0), Patience: g.StopTimeout() + g.StartTimeout() + 10*time.Second,
	}
	for _, name := range words.Keys(spec.Ports) {
		port := gateway.Port{
			Name: name, Number: spec.Ports[name].Number, Protocol: g.Ports[name],
			Wakes: spec.Ports[name].Wakes(name), OnlyQueries: name == world.QueryPort,
		}
		if port.OnlyQueries || name == game.MainPort(g.Ports) {
			port.Dialect = g.Queries
		}
		route.Ports = append(route.Ports, port)
	}
	ctx, cancel := t.gatewayContext()
	defer cancel()
	err := t.m.gateway.Set(ctx, route)
	if t.routed, t.routeProblem, t.toldGate = err == nil, "", route.Gate; err != nil {
		t.routeProblem = err.Error()
	}
	return err
}

func (t *tender) currentGate() gateway.Gate {
	gate := gateway.Gate{State: t.gate}
	if t.Process != nil {
		gate.Run, gate.Backends = t.Process.ID, t.Process.Ports
	}
	if t.gate == gateway.Shut {
		gate.Reason = "the world is not running: " + t.Status.Reason
	}
	return gate
}

// setGate leaves a failure to the next step, which sends the whole route again.
func (t *tender) setGate(state gateway.GateState) {
	t.gate = state
	gate := t.currentGate()
	if reflect.DeepEqual(gate, t.toldGate) {
		return
	}
	if t.toldGate = gate; state != gateway.Asleep {
		defer t.demanded.Store(false)
	}
	ctx, cancel := t.gatewayContext()
	defer cancel()
	if err := t.m.gateway.SetGate(ctx, t.id, gate); err != nil && t.routed {
		t.routed = false
		t.bell.Ring()
	}
}

func (t *tender) survey() (gateway.Survey, error) {
	ctx, cancel := t.gatewayContext()
	defer cancel()
	return t.m.gateway.Survey(ctx, t.id)
}

// link asks the gateway, which has seen the connection before the game could log its player.
func (t *tender) link(stay gamelog.Stay, others []presence.Link) presence.Link {
	addressing := presence.OwnSource
	switch policy := t.Desired.Spec.Gateway; {
	case policy.Proxy != world.NoProxy:
		addressing = presence.ClientAddress
	case policy.Source == world.PerPlayer:
		addressing = presence.SharedSource
	}
	survey, err := t.survey()
	if err != nil && t.m.running.Err() == nil {
		slog.Warn("a player session could not be linked to its connection", "world", t.Desired.Name, "error", err)
	}
	return presence.FindLink(stay, survey.Flows, addressing, others)
}
