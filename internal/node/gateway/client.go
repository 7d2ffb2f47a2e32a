package gateway

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/sidecar"
)

// Config says where a node's gateway lives and who hears from it.
type Config struct {
	Dir string
	// Command runs a gateway, given Dir as a last argument. Its first element is an absolute path.
	Command []string
	Env     []string
	Handlers
}

// Handlers are called on the client's goroutines, and must not call the client. Any of them may be nil.
type Handlers struct {
	// Wake says that a flow demands a wake. It must not block. Each new connection repeats it while such flows wait.
	Wake func(world string)
	// Flows gets the flows that opened, were spliced, became a player's or ended, in the order of their last change.
	// The gateway forgets a batch only once this has returned nil for it, and otherwise offers it again.
	Flows func([]presence.Flow) error
	// Started gets the run id of each gateway that is reached, before any of its flows.
	// A new id means that the earlier gateway's flows are gone.
	Started func(run string)
}

// Client is an agent's side of the gateway. It keeps one running while there are routes, and hands each new one the routes again.
type Client struct {
	process  sidecar.Process
	handlers Handlers
	stop     context.CancelFunc
	closed   <-chan struct{}
	routines sync.WaitGroup
	// needed rings when a gateway may have to be started.
	needed link.Bell
	// turn is held from a request until its effect is in routes, so that a replay never undoes a change.
	turn chan struct{}
	// upgradedTo is the last build for which a gateway was restarted unasked.
	upgradedTo string

	mu     sync.Mutex
	routes map[string]Route
	// setting counts the calls of Set that are under way.
	setting int
	// current is the connection that takes requests. Without one, absent says that no gateway runs.
	current *connection
	absent  bool
	failure error
	// changed is closed when one of those three next changes.
	changed chan struct{}
}

// NewClient attaches to the gateway if one runs. Otherwise the first Set starts it.
func NewClient(config Config) *Client {
	ctx, stop := context.WithCancel(context.Background())
	c := &Client{
		process:  sidecar.Process{Name: processName, Dir: config.Dir, Command: slices.Concat(config.Command, []string{config.Dir}), Env: config.Env},
		handlers: config.Handlers, stop: stop, closed: ctx.Done(), needed: link.NewBell(),
		turn: make(chan struct{}, 1), routes: map[string]Route{}, changed: make(chan struct{}),
	}
	c.routines.Go(func() { c.supervise(ctx) })
	return c
}

// Close leaves the gateway running.
func (c *Client) Close() {
	c.stop()
	c.routines.Wait()
}

// Set creates or changes a route. Ports that stay keep their sockets and flows. After an error the earlier route stands.
func (c *Client) Set(ctx context.Context, route Route) error {
	if err := supported(); err != nil {
		return err
	}
	route.Ports, route.Gate.Backends = slices.Clone(route.Ports), maps.Clone(route.Gate.Backends)
	c.locked(func() { c.setting++ })
	defer c.locked(func() { c.setting-- })
	c.needed.Ring()
	_, err := c.ask(ctx, request{Verb: verbSet, Route: &route}, func(answer) { c.routes[route.World] = route })
	return err
}

// SetGate changes the gate of a route.
func (c *Client) SetGate(ctx context.Context, world string, gate Gate) error {
	gate.Backends = maps.Clone(gate.Backends)
	remember := func(answer) { c.changeGate(world, func(g *Gate) { *g = gate }) }
	// A gateway that starts meanwhile gets the new gate at once.
	c.locked(func() { remember(answer{}) })
	_, err := c.ask(ctx, request{Verb: verbGate, World: world, Gate: gate}, remember)
	return err
}

// Hush is the last check before a world sleeps. In one step it sets the gate to Asleep and reports true, unless a
// player's flow is live, or one has opened or carried traffic both ways after since, which is a Survey's At.
func (c *Client) Hush(ctx context.Context, world string, since time.Time) (hushed bool, err error) {
	a, err := c.ask(ctx, request{Verb: verbHush, World: world, Since: since}, func(a answer) {
		if a.Hushed {
			c.changeGate(world, func(g *Gate) { g.State = Asleep })
		}
	})
	return a.Hushed, err
}

// Remove closes a world's flows, frees its ports and deletes its stored replies. An unknown world is no error.
func (c *Client) Remove(ctx context.Context, world string) error {
	return c.drop(ctx, request{Verb: verbRemove, World: world})
}

// Release is Remove for a world that will be back, and so keeps its stored replies.
func (c *Client) Release(ctx context.Context, world string) error {
	return c.drop(ctx, request{Verb: verbRemove, World: world, KeepReplies: true})
}

// KeepOnly removes every other route. It starts no gateway.
func (c *Client) KeepOnly(ctx context.Context, worlds []string) error {
	return c.drop(ctx, request{Verb: verbKeepOnly, Worlds: worlds})
}

func (c *Client) drop(ctx context.Context, r request) error {
	forget := func(answer) { maps.DeleteFunc(c.routes, func(world string, _ Route) bool { return r.removes(world) }) }
	c.locked(func() { forget(answer{}) })
	_, err := c.ask(ctx, r, forget)
	switch {
	case !errors.Is(err, errAbsent):
		return err
	case r.KeepReplies:
		return nil
	default:
		return deleteReplies(c.process.Dir, r.removes)
	}
}

// Survey returns once every change before it has been offered to Handlers.Flows, so its caller must hold no lock that Flows takes.
func (c *Client) Survey(ctx context.Context, world string) (Survey, error) {
	for {
		var current *connection
		a, err := c.ask(ctx, request{Verb: verbSurvey, World: world}, func(answer) { current = c.current })
		if err != nil || !a.Unconfirmed || current != nil && current.awaitDelivery(ctx) {
			return a.Survey, err
		}
	}
}

// Tally returns what has been relayed, by world.
func (c *Client) Tally(ctx context.Context) (map[string]exchange.Traffic, error) {
	a, err := c.ask(ctx, request{Verb: verbTally}, func(answer) {})
	if errors.Is(err, errAbsent) {
		return nil, nil
	}
	return a.Traffic, err
}

// Restart replaces the gateway with one from Config.Command, and drops nobody. Without a gateway it does nothing.
func (c *Client) Restart(ctx context.Context) error {
	_, err := c.ask(ctx, request{Verb: verbRestart}, func(answer) { c.current = nil })
	if err == nil {
		_, err = c.await(ctx, nil)
	}
	if errors.Is(err, errAbsent) {
		return nil
	}
	return err
}

func (c *Client) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

// changeGate needs mu.
func (c *Client) changeGate(world string, change func(*Gate)) {
	if route, known := c.routes[world]; known {
		change(&route.Gate)
		c.routes[world] = route
	}
}

func (c *Client) route(world string) (route Route, known bool) {
	c.locked(func() { route, known = c.routes[world] })
	return route, known
}
