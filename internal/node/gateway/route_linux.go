package gateway

import (
	"container/list"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/core/game"
)

// route is a Route in service. Its exported fields, like those of listener and flow, are what a successor is handed.
type route struct {
	Route
	Listeners []*listener `json:"listeners"`
	Sources   sources     `json:"sources"`
	// WakeGranted says that the wake rate has been charged since the gate fell asleep.
	WakeGranted bool `json:"wakeGranted,omitempty"`
	// LastArrival is when a player's flow last opened, and LastTraffic the latest two-way traffic of those that have ended.
	LastArrival time.Time `json:"lastArrival,omitzero"`
	LastTraffic time.Time `json:"lastTraffic,omitzero"`
	// DoubtUntil is how long players of an earlier gateway may be on without this one having heard from them.
	DoubtUntil time.Time        `json:"doubtUntil,omitzero"`
	Ended      []endedFlow      `json:"ended,omitempty"`
	Refused    map[string]int64 `json:"refused"`
	Past       totals           `json:"past,omitzero"`

	Wakes             bucket `json:"wakes,omitzero"`
	Answers           bucket `json:"answers,omitzero"`
	QueryRecords      bucket `json:"queryRecords,omitzero"`
	UnansweredRecords bucket `json:"unansweredRecords,omitzero"`

	relay *relay
	lists lists
	// Each open flow is in one of these, oldest first. The first two give way when the world is full.
	queries, unanswered, players list.List
	perAddress                   map[netip.Addr]int
	// demanding counts the held flows that want a wake, and queued the datagrams of all flows.
	demanding int
	queued    load
}

// listener is one public socket.
type listener struct {
	At     endpoint `json:"at"`
	Port   Port     `json:"port"`
	Socket int      `json:"socket"`

	route     *route
	lastRound uint64
	// clients holds a UDP socket's flows.
	clients map[netip.AddrPort]*flow
}

func (l *listener) ready(int, uint32) {
	if l.At.Protocol == game.TCP {
		l.accept()
	} else {
		l.receive()
	}
}

func (l *listener) open() (err error) {
	if l.Socket, err = listen(l.At); err != nil {
		return err
	}
	if l.Socket >= l.route.relay.descriptorLimit {
		l.Socket, err = keepUnless(l.Socket, unix.EMFILE)
		return err
	}
	l.Socket, err = l.route.relay.poller.adopt(l.Socket, l)
	return err
}

func (r Route) check() error {
	if r.World == "" || r.Window <= 0 || r.Patience <= 0 {
		return errors.New("a route needs a world, a window and a patience")
	}
	taken := map[endpoint]string{}
	for _, port := range r.Ports {
		if port.Number < 1 || port.Number > 65535 || !slices.Contains(port.Protocol.Choices(), string(port.Protocol)) {
			return fmt.Errorf("port %s (%d/%s) is not a port", port.Name, port.Number, port.Protocol)
		}
		for _, at := range port.endpoints(r.Bind) {
			if other, found := taken[at]; found {
				return fmt.Errorf("port %s (%d/%s) is taken by port %s", port.Name, port.Number, at.Protocol, other)
			}
			taken[at] = port.Name
		}
	}
	return r.Gate.check()
}

func (g Gate) check() error {
	if !slices.Contains([]GateState{Open, Asleep, Waking, Shut}, g.State) {
		return fmt.Errorf("this gateway does not know the gate %q", g.State)
	}
	return nil
}

func (r *relay) set(next Route) error {
	parsed, err := parseLists(next.Policy)
	if err = errors.Join(err, next.check()); err != nil {
		return err
	}
	w := r.routes[next.World]
	if w == nil {
		w = &route{relay: r, Refused: map[string]int64{}}
		if next.Gate.State == Open {
			w.DoubtUntil = r.now.Add(next.Window)
		}
	}
	ports, err := w.bind(next)
	if err != nil {
		return err
	}
	for _, f := range w.flows() {
		if port, stays := ports[f.listener]; !stays || port.Name != f.Record.Port {
			f.end(reasonPortClosed)
		} else if parsed.refusal(f.Client.Addr()) != "" {
			f.end(reasonListed)
		}
	}
	for _, l := range w.Listeners {
		if _, stays := ports[l]; !stays {
			r.poller.close(&l.Socket)
		}
	}
	w.Listeners = slices.Collect(maps.Keys(ports))
	for l, port := range ports {
		l.Port = port
	}
	if next.Policy.WakeLimit() != w.Policy.WakeLimit() {
		w.Wakes = bucket{}
	}
	gate := next.Gate
	next.Gate = w.Gate
	r.routes[next.World], w.Route, w.lists = w, next, parsed
	w.setGate(gate)
	return nil
}

// bind returns the listeners that next needs, with their ports. After an error the route's sockets are as they were.
func (w *route) bind(next Route) (map[*listener]Port, error) {
	ports := map[*listener]Port{}
	var fresh []*listener
	for _, port := range next.Ports {
		for _, at := range port.endpoints(next.Bind) {
			if i := slices.IndexFunc(w.Listeners, func(l *listener) bool { return l.At == at && l.Socket != noSocket }); i >= 0 {
				ports[w.Listeners[i]] = port
			} else {
				fresh = append(fresh, &listener{At: at, Port: port, Socket: noSocket, route: w})
			}
		}
	}
	// A port that moves to another address would be in its own way.
	var displaced []*listener
	for _, l := range w.Listeners {
		collides := func(other *listener) bool {
			return other.At.Protocol == l.At.Protocol && other.Port.Number == l.Port.Number
		}
		if _, stays := ports[l]; !stays && slices.ContainsFunc(fresh, collides) {
			w.relay.poller.close(&l.Socket)
			displaced = append(displaced, l)
		}
	}
	for _, l := range fresh {
		if err := l.Port.bindError(l.At, l.open()); err != nil {
			for _, l := range fresh {
				w.relay.poller.close(&l.Socket)
			}
			for _, l := range displaced {
				err = errors.Join(err, l.Port.bindError(l.At, l.open()))
			}
			return nil, err
		}
		if l.Socket != noSocket {
			ports[l] = l.Port
		}
	}
	return ports, nil
}

func (w *route) remove() {
	for _, f := range w.flows() {
		f.end(reasonRemoved)
	}
	for _, l := range w.Listeners {
		w.relay.poller.close(&l.Socket)
	}
	delete(w.relay.routes, w.World)
	delete(w.relay.wakes, w.World)
}

func (w *route) count() int { return w.queries.Len() + w.unanswered.Len() + w.players.Len() }

// flows returns the open flows, players first.
func (w *route) flows() []*flow {
	all := make([]*flow, 0, w.count())
	for _, rank := range []*list.List{&w.players, &w.unanswered, &w.queries} {
		for e := rank.Front(); e != nil; e = e.Next() {
			all = append(all, e.Value.(*flow))
		}
	}
	return all
}

// admit applies the lists and limits to a new flow, and makes room for it. One that may be a player's outranks a query.
func (w *route) admit(client netip.Addr, mayBePlayer bool) bool {
	refusal := w.lists.refusal(client)
	switch own := w.Policy.AddressLimit(client); {
	case refusal != "":
	case own < w.Policy.FlowLimit() && w.perAddress[holderOf(client)] >= own:
		refusal = refusedByAddressFlows
	case w.count() < w.Policy.FlowLimit():
	case w.queries.Len() > 0:
		w.queries.Front().Value.(*flow).end(reasonEvicted)
	case w.unanswered.Len() > 0 && mayBePlayer:
		w.unanswered.Front().Value.(*flow).end(reasonEvicted)
	default:
		refusal = refusedByFlows
	}
	if refusal != "" {
		w.Refused[refusal]++
	}
	return refusal == ""
}
