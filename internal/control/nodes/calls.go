package nodes

import (
	"cmp"
	"context"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/link"
)

// call runs one request of an agent or its games, and posts the reply.
func (h *Hub) call(ctx context.Context, p *peer, call link.Call) {
	if call.Transfer != nil {
		p.transfers.Go(func() {
			data, err := h.transfer(ctx, p.node, *call.Transfer)
			p.reply(link.Reply{Number: call.Number, Data: data, Error: fault.From(err)})
		})
		return
	}
	var result exchange.Result
	h.engine.Enqueue(func(tx state.Tx) (err error) {
		if ctx.Err() != nil {
			return fault.Unavailable.Errorf("the node's connection is closed")
		}
		if err := hosting.CheckLink(tx.State, p.node, p.id); err != nil {
			return err
		}
		if call.Notes != nil {
			return h.record(ctx, tx, p.node, call.Notes)
		}
		result, err = h.Perform(ctx, tx, p.node, call.Call)
		return err
	}, func(err error) {
		reply := link.Reply{Number: call.Number, Error: fault.From(err)}
		if err == nil {
			reply.Result = result
		}
		p.reply(reply)
	})
}

func (p *peer) reply(reply link.Reply) {
	p.post(func(next *link.Down) { next.Replies = append(next.Replies, reply) })
}

// Perform runs, inside an operation, the call of a game on a node or a compute.
func (h *Hub) Perform(ctx context.Context, tx state.Tx, node string, call exchange.Call) (result exchange.Result, err error) {
	s, err := engine.Find(ctx, h.store, tx.Sessions, call.Session)
	if err != nil {
		return result, err
	}
	if s.Server != call.Server || s.Node != node {
		return result, fault.Forbidden.Errorf("session %s is hosted by another server", s.ID)
	}
	switch call.Action {
	case exchange.SetJoining:
		_, err = hosting.UpdateSession(tx, s, hosting.Update{Closed: &call.Closed})
	case exchange.ListSeats:
		// The store lacks this group's own writes, none of which has been acknowledged yet.
		result.Seats, result.Next, err = store.Page[session.Seat](ctx, h.store, store.Query{
			Parent: s.ID, ID: call.Seat, Player: call.Player, State: string(call.State),
			After: call.After, Limit: max(1, min(call.Limit, session.MaxSeats)),
		})
	case exchange.Accept, exchange.Retract, exchange.Remove:
		result.Seats = make([]session.Seat, 1)
		result.Seats[0], err = h.changeSeat(ctx, tx, call)
	case exchange.Roster:
		result = matchmaking.Roster(tx, s)
	case exchange.Report, exchange.Kick, exchange.SetBackfill, exchange.StartBackfill:
		result, err = matchmaking.Once(tx, s, call.Action, *cmp.Or(call.Room, &exchange.Room{}))
	case exchange.StopBackfill:
		err = h.stopBackfill(ctx, tx, s, cmp.Or(call.Room, &exchange.Room{}).Ticket)
	default:
		err = fault.Unsupported.Errorf("this control does not know the action %q", call.Action)
	}
	return result, err
}

func (h *Hub) changeSeat(ctx context.Context, tx state.Tx, call exchange.Call) (session.Seat, error) {
	seat, err := engine.Find(ctx, h.store, tx.Seats, call.Seat)
	switch {
	case err != nil:
		return seat, err
	case call.Action == exchange.Accept:
		return hosting.Accept(tx, seat, call.Session, call.Attempt)
	case call.Action == exchange.Remove:
		return hosting.Remove(tx, seat, call.Session, "the game removed the player")
	default:
		hosting.Retract(tx, seat, call.Attempt)
		return session.Seat{}, nil
	}
}

// stopBackfill lets a game stop a ticket of its own that has ended already, and refuses any other.
func (h *Hub) stopBackfill(ctx context.Context, tx state.Tx, s session.Session, name string) error {
	if stopped, err := matchmaking.StopBackfill(tx, s, name); stopped || err != nil {
		return err
	}
	for _, query := range []store.Query{{ID: name}, {Key: access.Caller{Project: s.Project}.ScopedKey(name)}} {
		query.NewestFirst, query.Limit = true, 1
		found, _, err := store.Page[ticket.Ticket](ctx, h.store, query)
		if err != nil || len(found) > 0 && found[0].Backfill != nil && found[0].Backfill.Host == s.Match {
			return err
		}
	}
	return fault.NotFound.Errorf("session %s has no backfill ticket %s", s.ID, words.Quote(name))
}
