package agent

import (
	"context"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/link"
)

// ask asks control once. An error of the kind unavailable leaves open whether control acted.
func (u *uplink) ask(ctx context.Context, call link.Call) (link.Reply, error) {
	current, _ := u.connection()
	if current == nil {
		return link.Reply{}, errAway
	}
	reply, err := current.calls.Ask(ctx, current.lost, func(number uint64) {
		call.Number = number
		u.post(func() { current.next.Calls = append(current.next.Calls, call) })
	})
	if reply.Error != nil {
		err = reply.Error
	}
	return reply, err
}

func (u *uplink) call(ctx context.Context, call exchange.Call) (exchange.Result, error) {
	reply, err := u.ask(ctx, link.Call{Call: call})
	return reply.Result, err
}

func (u *uplink) transfer(ctx context.Context, transfer exchange.Transfer) ([]byte, error) {
	reply, err := u.ask(ctx, link.Call{Transfer: &transfer})
	return reply.Data, err
}

func (u *uplink) tell(ctx context.Context, notes []presence.Note) error {
	err := u.awaitConnection(ctx)
	if err == nil {
		_, err = u.ask(ctx, link.Call{Notes: notes})
	}
	return err
}

// flushed reports whether control has committed all that was reported before. It answers an agent's messages in order.
func (u *uplink) flushed(ctx context.Context) bool {
	_, err := u.ask(ctx, link.Call{Notes: []presence.Note{{}}})
	return err == nil
}
