package api

import (
	"context"
	"time"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// askPatience bounds a question to a node whose answer a call can do without.
const askPatience = time.Second

type worldService struct{ Backend }

func worldMessage(ctx context.Context, s *state.State, w world.World) *berthv1.World {
	node, _ := s.Nodes.Get(w.Node)
	status := w.Status
	message := &berthv1.World{
		Id: w.ID, Name: w.Name, State: string(status.State), Reason: w.Explain(), Pending: w.Pending(), Game: w.Spec.Game,
		Node: w.Node, NodeConnected: s.IsHeard(w.Node, time.Now()), Region: node.Offer.Region, Host: node.Offer.Address,
		Ports: rpc.Counts(w.Spec.PortNumbers()), Pid: int32(status.PID), Frozen: status.Frozen,
		MemoryAwake: status.MemoryAwake, MemoryAsleep: status.MemoryAsleep,
		PlayerCount: int32(s.PlayerSessionsByHost.Count(w.ID)), ConnectionCount: int32(s.ConnectionsByHost.Count(w.ID)),
		Directory: status.Directory, LastLines: logLinesFor(ctx, status.LastLines), SkippedLines: rpc.Counts(status.Skipped),
		Spec: specMessage(w.Spec), StateTime: rpc.Time(status.Since), CreateTime: rpc.Time(w.CreatedAt), DeleteTime: rpc.Time(w.EndedAt),
	}
	if restored := w.Restored; restored.ID != "" {
		message.LastRestore = &berthv1.RestoreOutcome{Id: restored.ID, Error: restored.Error, Warning: restored.Warning, KeptDirectory: restored.Kept}
	}
	return message
}

// world returns the caller's world by its name or id. Only the id finds a deleted one.
func (b Backend) world(ctx context.Context, name string) (w world.World, err error) {
	b.Engine.View(func(s *state.State) { w, err = tending.Find(s, auth.Caller(ctx).Project, name) })
	if err != nil && world.IsID(name) {
		return get[world.World](ctx, b, name)
	}
	return w, err
}

// pastWorld is world for the records that outlive one: without a living world of that name, it finds the last that was deleted.
func (b Backend) pastWorld(ctx context.Context, name string) (world.World, error) {
	w, err := b.world(ctx, name)
	if fault.NotFound.Is(err) && name != "" {
		query := store.Query{Key: name, Project: auth.Caller(ctx).Project, NewestFirst: true, Limit: 1}
		if deleted, _, _ := store.Page[world.World](ctx, b.Store, query); len(deleted) > 0 {
			return deleted[0], nil
		}
	}
	return w, err
}

func (v worldService) show(ctx context.Context, w world.World) (message *berthv1.World) {
	v.Engine.View(func(s *state.State) { message = worldMessage(ctx, s, w) })
	return message
}

// change runs one decision about a world.
func (v worldService) change(ctx context.Context, name string, decide func(state.Tx, world.World) (world.World, error)) (*berthv1.World, error) {
	var w world.World
	err := v.Engine.Do(ctx, func(tx state.Tx) (err error) {
		if w, err = tending.Find(tx.State, auth.Caller(ctx).Project, name); err == nil {
			w, err = decide(tx, w)
		}
		return err
	})
	return v.show(ctx, w), err
}

// order has a world's node do something, and returns the world as it is then.
func (v worldService) order(ctx context.Context, name string, order exchange.Order) (_ *berthv1.World, err error) {
	var w world.World
	v.Engine.View(func(s *state.State) {
		if w, err = tending.Find(s, auth.Caller(ctx).Project, name); err == nil {
			err = tending.CheckReachable(s, w, time.Now())
		}
	})
	if err != nil {
		return nil, err
	}
	order.World = w.ID
	if _, err := v.Hub.Order(ctx, w.Node, order); err != nil {
		return nil, fault.From(err).Code.Errorf("world %s: %v", w.Name, err)
	}
	w, err = v.world(ctx, w.ID)
	return v.show(ctx, w), err
}

func (v worldService) GetWorld(ctx context.Context, request *berthv1.GetWorldRequest) (*berthv1.GetWorldResponse, error) {
	w, err := v.world(ctx, request.GetName())
	message := v.show(ctx, w)
	if err == nil && message.GetNodeConnected() && !w.Ended() {
		ctx, cancel := context.WithTimeout(ctx, askPatience)
		defer cancel()
		counts, _ := v.Hub.Order(ctx, w.Node, exchange.Order{Verb: exchange.Count, World: w.ID}) // then they are left out
		message.Refused = counts.Refused
	}
	return &berthv1.GetWorldResponse{World: message}, err
}

func (v worldService) ListWorlds(ctx context.Context, request *berthv1.ListWorldsRequest) (*berthv1.ListWorldsResponse, error) {
	worlds, next, err := list[world.World](ctx, v.Backend, world.Lifecycle, request, store.Query{LiveOnly: true})
	return &berthv1.ListWorldsResponse{Worlds: rpc.Each(worlds, func(w world.World) *berthv1.World { return v.show(ctx, w) }), NextPageToken: next}, err
}

func (v worldService) StartWorld(ctx context.Context, request *berthv1.StartWorldRequest) (*berthv1.StartWorldResponse, error) {
	message, err := v.change(ctx, request.GetName(), tending.Start)
	return &berthv1.StartWorldResponse{World: message}, err
}

func (v worldService) StopWorld(ctx context.Context, request *berthv1.StopWorldRequest) (*berthv1.StopWorldResponse, error) {
	message, err := v.change(ctx, request.GetName(), func(tx state.Tx, w world.World) (world.World, error) {
		return tending.Stop(tx, w, request.GetForce())
	})
	return &berthv1.StopWorldResponse{World: message}, err
}

func (v worldService) DeleteWorld(ctx context.Context, request *berthv1.DeleteWorldRequest) (*berthv1.DeleteWorldResponse, error) {
	message, err := v.change(ctx, request.GetName(), func(tx state.Tx, w world.World) (world.World, error) {
		return tending.Delete(tx, w, request.GetForce(), request.GetPurge())
	})
	return &berthv1.DeleteWorldResponse{World: message}, err
}

func (v worldService) WakeWorld(ctx context.Context, request *berthv1.WakeWorldRequest) (*berthv1.WakeWorldResponse, error) {
	message, err := v.order(ctx, request.GetName(), exchange.Order{Verb: exchange.Wake})
	return &berthv1.WakeWorldResponse{World: message}, err
}

func (v worldService) SleepWorld(ctx context.Context, request *berthv1.SleepWorldRequest) (*berthv1.SleepWorldResponse, error) {
	message, err := v.order(ctx, request.GetName(), exchange.Order{Verb: exchange.Sleep})
	return &berthv1.SleepWorldResponse{World: message}, err
}

func (v worldService) SendConsoleLine(ctx context.Context, request *berthv1.SendConsoleLineRequest) (*berthv1.SendConsoleLineResponse, error) {
	err := words.CheckLine("the line", request.GetLine(), game.MaxConsoleLine)
	if err == nil {
		_, err = v.order(ctx, request.GetName(), exchange.Order{Verb: exchange.Console, Line: request.GetLine()})
	}
	return &berthv1.SendConsoleLineResponse{}, err
}
