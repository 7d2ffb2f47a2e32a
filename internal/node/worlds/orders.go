package worlds

import (
	"context"
	"net/netip"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/node/gateway"
)

// Obey carries out an order, and returns once it is done and its effect is published. bind is where the node's public ports listen.
func (m *Manager) Obey(ctx context.Context, order exchange.Order, bind netip.Addr) (result exchange.Outcome, err error) {
	switch order.Verb {
	case exchange.RestartGateway:
		return result, m.gateway.Restart(ctx)
	case exchange.Tally:
		result.Traffic, err = m.gateway.Tally(ctx)
		return result, err
	case exchange.CheckPorts:
		for _, port := range order.Ports {
			if err := gateway.CheckPort(bind, gateway.Port{Name: port.Name, Number: port.Number, Protocol: port.Protocol}); err != nil {
				return result, fault.InUse.Errorf("%v", err)
			}
		}
		return result, nil
	}
	t := m.tender(order.World)
	if t == nil || m.closing.Load() {
		return result, fault.Unavailable.Errorf("its node does not run the world just now; try again")
	}
	switch order.Verb {
	case exchange.Count:
		survey, err := m.gateway.Survey(ctx, t.id)
		return exchange.Outcome{Refused: survey.Refused}, err
	case exchange.Console:
		return result, t.console(ctx, order.Line)
	case exchange.Wake:
		return result, t.obey(ctx, t.wakeOnRequest)
	case exchange.Sleep:
		return result, t.obey(ctx, t.sleepOnRequest)
	default:
		return result, fault.Unsupported.Errorf("this agent does not know the order %q", order.Verb)
	}
}

// obey returns when ctx ends, although a boot that has begun goes on for minutes.
func (t *tender) obey(ctx context.Context, order func() error) error {
	result := make(chan error, 1)
	t.post(func() {
		if ctx.Err() == nil {
			err := order()
			t.publish()
			result <- err
		}
	})
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// console does not wait for the world's loop, which may be waiting for the very game that needs this line.
func (t *tender) console(ctx context.Context, line string) error {
	var id string
	var state world.State
	t.locked(func() { id, state = t.runID, t.public.State })
	if id == "" || state != world.Awake && state != world.Waking {
		return fault.WorldNotReady.Errorf(`it is %s; wake it first, as with "berth world wake"`, state)
	}
	return t.m.Runtime.Console(ctx, id, line)
}

func (t *tender) wakeOnRequest() error {
	switch {
	case t.Desired.Stopped:
		return fault.WorldNotReady.Errorf("it is stopped; start it instead")
	case t.Status.State == world.Awake:
		t.RousedAt = time.Now()
	case t.Status.Directory != "" && t.routed:
		t.Failures = 0
		t.wake(true)
	}
	if t.Status.State != world.Awake {
		return fault.WorldNotReady.Errorf("%s", t.Status.Reason)
	}
	return nil
}

func (t *tender) sleepOnRequest() error {
	switch state := t.Status.State; {
	case state == world.Asleep:
		return nil
	case state != world.Awake:
		return fault.WorldNotReady.Errorf("it is %s", state)
	case t.Desired.Spec.Sleep.Mode == world.Never:
		return fault.WorldNotReady.Errorf("its sleep.mode is never; stop it instead")
	}
	occupancy, at, err := t.occupancy()
	switch {
	case err != nil:
		return err
	case occupancy.Players > 0:
		return fault.InUse.Errorf("a player is on, and a world with a player never sleeps")
	case occupancy.Occupied(at):
		return fault.InUse.Errorf("a connection has carried traffic within sleep.traffic (%s), and a world with a player never sleeps", t.Desired.Spec.Sleep.Traffic.Or(0))
	default:
		return t.fallAsleep(at)
	}
}
