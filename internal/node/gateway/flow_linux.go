package gateway

import (
	"container/heap"
	"container/list"
	"net/netip"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/node/gateway/dialect"
)

// Why flows end.
const (
	reasonClientClosed = "the client closed the connection"
	reasonGameClosed   = "the game closed the connection"
	reasonGameRefused  = "the game refused the connection"
	reasonGameEnded    = "the game's process ended"
	reasonSilent       = "the client fell silent"
	reasonUnanswered   = "the game did not answer"
	reasonAnswered     = "the gateway answered for the game"
	reasonNoJoin       = "the client did not ask to join, and the world was not awake"
	reasonPatience     = "the world did not wake in time"
	reasonShut         = "the world is not running"
	reasonDoesNotWake  = "the world was asleep, and this port does not wake it"
	reasonWakeRate     = "the world has been woken as often as gateway.wakesPerHour allows"
	reasonListed       = "the world's allow or deny list keeps the address out"
	reasonEvicted      = "the world had as many flows as gateway.flows allows, and this one gave way"
	reasonPortClosed   = "the port was closed"
	reasonRemoved      = "the world left its node, or Berth was shut down"
)

const (
	// briefSilence ends a query or a UDP flow that the game has not answered, and a query over UDP, unless the route's Window is shorter.
	briefSilence = 10 * time.Second
	// queryPatience is how long a flow that is no player's is held, unless the route's Patience is shorter.
	queryPatience = 5 * time.Second
)

// flow is a TCP connection, or the datagrams of one client to one socket.
type flow struct {
	// What each packet needs comes first, so that it shares cache lines.
	route     *route
	listener  *listener
	lastRound uint64
	// Front is the socket of a TCP client, and Back the one to the game.
	Front int `json:"front"`
	Back  int `json:"back"`
	// Heard is when the client last sent anything, and FromClient when that was more than a query.
	Heard      time.Time  `json:"heard"`
	FromClient time.Time  `json:"fromClient,omitzero"`
	FromGame   time.Time  `json:"fromGame,omitzero"`
	Path       returnPath `json:"path,omitzero"`

	// Record is without the client's address, which record adds.
	Record    presence.Flow  `json:"record"`
	Client    netip.AddrPort `json:"client"`
	Source    netip.Addr     `json:"source"`
	SplicedAt time.Time      `json:"splicedAt,omitzero"`
	HeldSince time.Time      `json:"heldSince,omitzero"`

	// Demanding says that the flow is held and has asked for a wake.
	Demanding bool `json:"demanding,omitempty"`
	// Waited says that Record.Wait is final.
	Waited bool `json:"waited,omitempty"`
	// Knocked marks a query that may wake the world, and Doubtful one that becomes a player's if the game talks to it.
	Knocked  bool `json:"knocked,omitempty"`
	Doubtful bool `json:"doubtful,omitempty"`
	// Told says that the flow has a record.
	Told bool `json:"told,omitempty"`

	Queue [][]byte `json:"queue,omitempty"`

	Up   pipe `json:"up,omitzero"`
	Down pipe `json:"down,omitzero"`
	// Stream follows the client for as long as it may be a server browser.
	Stream *dialect.Stream `json:"stream,omitempty"`
	// Local says that the gateway has dealt with all that the client has sent, so that nothing is left for the game.
	Local bool `json:"local,omitempty"`
	// Reply collects what the game says first to a query, while Listening.
	Reply     []byte `json:"reply,omitempty"`
	Listening bool   `json:"listening,omitempty"`

	rank   *list.List
	inRank *list.Element
	// due is no later than deadline, and timer is the flow's place among the timers.
	due                     time.Time
	timer                   int
	frontEvents, backEvents uint32
}

// newFlow opens a flow that has been admitted.
func (l *listener) newFlow(client netip.AddrPort, query bool) *flow {
	w, r := l.route, l.route.relay
	owner := client
	if w.Policy.Source == world.PerPlayer {
		owner = netip.AddrPortFrom(client.Addr(), 0)
	}
	source := w.Sources.acquire(owner, r.now, func(attempt int) netip.Addr { return r.key.address(w.World, owner, attempt) })
	f := &flow{Client: client, Source: source, Front: noSocket, Back: noSocket, Heard: r.now, Record: presence.Flow{
		ID: "conn-" + uuid.Must(uuid.NewV7()).String(), World: w.World, Gateway: r.run, Port: l.Port.Name, Protocol: l.At.Protocol,
		SourceIP: source.String(), Query: query, ServerWasAsleep: w.Gate.State != Open, Start: r.now,
	}}
	if !query {
		w.LastArrival = r.now
	}
	l.enlist(f)
	return f
}

// enlist enters a new or inherited flow in every index.
func (l *listener) enlist(f *flow) {
	w := l.route
	f.route, f.listener, f.frontEvents, f.backEvents = w, l, readable, readable
	if w.perAddress == nil {
		w.perAddress = map[netip.Addr]int{}
	}
	w.perAddress[holderOf(f.Client.Addr())]++
	if f.Record.Protocol == game.UDP {
		if l.clients == nil {
			l.clients = map[netip.AddrPort]*flow{}
		}
		l.clients[f.Client] = f
	}
	f.rerank()
	f.due, _ = f.deadline()
	heap.Push(&w.relay.timers, f)
}

// start passes a new flow to the game or holds it.
func (f *flow) start() {
	if f.route.Gate.State == Open {
		f.release()
	} else if f.hold(); !f.ended() {
		f.tell()
	}
}

func (f *flow) ready(fd int, events uint32) {
	if f.Front != noSocket {
		f.streamReady(fd, events)
	} else {
		f.receive()
	}
}

func (f *flow) spliced() bool  { return f.Back != noSocket }
func (f *flow) ended() bool    { return !f.Record.End.IsZero() }
func (f *flow) answered() bool { return !f.FromGame.IsZero() }
func (f *flow) minor() bool    { return f.Record.Query || !f.answered() }

// twoWay is the last time by which both sides had spoken, or zero.
func (f *flow) twoWay() time.Time { return earliest(f.FromClient, f.FromGame) }

// liveUntil is how long a player's flow keeps its world awake if no more traffic comes. A TCP client does
// not repeat itself, so one that waits for an answer counts too: a game that froze now would never be woken for it.
func (f *flow) liveUntil() time.Time {
	last := f.twoWay()
	if f.Record.Protocol == game.TCP && !f.Up.Drained {
		last = moment.Later(f.FromClient, f.SplicedAt)
	}
	if last.IsZero() {
		return last
	}
	return last.Add(f.route.Window)
}

func (f *flow) rerank() {
	if f.rank != nil {
		f.rank.Remove(f.inRank)
	}
	switch w := f.route; {
	case !f.wakesWorld():
		f.rank = &w.queries
	case f.minor():
		f.rank = &w.unanswered
	default:
		f.rank = &w.players
	}
	f.inRank = f.rank.PushBack(f)
}

// learn takes in what a client that was a query so far has shown itself to be.
func (f *flow) learn(kind dialect.Kind) {
	if !f.Record.Query || f.listener.Port.OnlyQueries {
		return
	}
	switch {
	case kind == dialect.Player:
		f.becomePlayer()
	case kind == dialect.Unknown:
		f.Doubtful = true
	case kind == dialect.Knock && !f.Knocked:
		f.arrive()
		f.Knocked = true
		f.rerank()
	}
}

// arrive starts the wait afresh: what the client asked as a server browser is no part of it.
func (f *flow) arrive() {
	f.Record.ServerWasAsleep, f.Record.Wait, f.Waited = f.route.Gate.State != Open, 0, f.passes()
	if f.held() {
		f.HeldSince = f.route.relay.now
	}
}

func (f *flow) becomePlayer() {
	// A player who has knocked has been waiting since then.
	if !f.Knocked || f.route.Gate.State != Open && !f.held() {
		f.arrive()
	}
	f.Record.Query, f.Doubtful, f.Listening, f.Reply = false, false, false, nil
	f.route.LastArrival = f.route.relay.now
	f.rerank()
	f.tell()
}

// gameSpoke notes traffic from the game. toPlayer says that it is more than the answer to a query.
func (f *flow) gameSpoke(toPlayer bool) {
	first := !f.answered()
	f.FromGame = f.route.relay.now
	switch {
	case toPlayer && f.Record.Query && f.Doubtful:
		f.becomePlayer()
	case first && !f.Record.Query:
		if f.rerank(); !f.Told {
			f.tell()
		}
	}
}

// deadline is when the flow ends if nothing more happens, and why.
func (f *flow) deadline() (time.Time, string) {
	w := f.route
	brief := min(briefSilence, w.Window)
	switch udp := f.Record.Protocol == game.UDP; {
	case f.held() && f.wakesWorld():
		return f.HeldSince.Add(w.Patience), reasonPatience
	case f.held() && f.Record.BytesOut > 0:
		return f.HeldSince.Add(min(queryPatience, w.Patience)), reasonAnswered
	case f.held():
		return f.HeldSince.Add(min(queryPatience, w.Patience)), reasonNoJoin
	case f.spliced() && !f.answered() && udp:
		return f.SplicedAt.Add(brief), reasonUnanswered
	case f.spliced() && !f.answered():
		// A large game that has just been thawed may need long to read itself back from swap.
		return moment.Later(f.SplicedAt, f.Heard).Add(f.answerPatience()), reasonUnanswered
	case udp && f.Record.Query:
		return moment.Later(f.SplicedAt, f.Heard).Add(brief), reasonSilent
	case udp:
		return moment.Later(f.SplicedAt, f.Heard).Add(w.Window), reasonSilent
	case f.Record.Reason != "":
		return moment.Later(f.Heard, f.FromGame).Add(max(w.Window, briefSilence)), f.Record.Reason
	default:
		// Keep-alive finds a TCP peer that has vanished.
		return w.relay.now.Add(time.Hour), ""
	}
}

func (f *flow) answerPatience() time.Duration {
	if f.Record.Query {
		return briefSilence
	}
	return f.route.Patience
}

// schedule has to follow each change that can bring the deadline forward.
func (f *flow) schedule() {
	if due, _ := f.deadline(); due.Before(f.due) {
		f.due = due
		heap.Fix(&f.route.relay.timers, f.timer)
	}
}

// turnAway ends a flow that will not reach the game.
func (f *flow) turnAway(reason string) {
	if f.Front != noSocket {
		f.sayFarewell()
	}
	f.end(reason)
}

func (f *flow) end(reason string) {
	if f.ended() {
		return
	}
	w, r := f.route, f.route.relay
	f.stopWaiting()
	if f.Record.End, f.Record.Reason = r.now, reason; f.Record.Protocol == game.UDP {
		f.Record.End = f.Heard
		delete(f.listener.clients, f.Client)
	}
	r.poller.close(&f.Front)
	r.poller.close(&f.Back)
	heap.Remove(&r.timers, f.timer)
	f.rank.Remove(f.inRank)
	w.Past.add(f)
	holder := holderOf(f.Client.Addr())
	if w.perAddress[holder]--; w.perAddress[holder] == 0 {
		delete(w.perAddress, holder)
	}
	if f.Record.Query || f.SplicedAt.IsZero() {
		w.Sources.release(f.Source)
	} else {
		w.Sources.retire(f.Source, r.now)
	}
	if f.tell(); !f.Told {
		w.Refused[refusedByRecordRate]++
	}
	if !f.Record.Query {
		w.remember(f)
	}
}

func earliest(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
