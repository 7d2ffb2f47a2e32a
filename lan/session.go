package lan

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/berth/berth/lan/internal/discovery"
	"github.com/berth/berth/lan/internal/group"
	"github.com/berth/berth/lan/internal/link"
)

const (
	// farewellTime is how long the last frames to a member may take.
	farewellTime = time.Second
	// A host takes this many wrong passwords a second, and twice as many at once.
	guessRate = 5
)

// Session is one member's part in a session. Its methods may be called from any goroutine, and only Leave and End wait for the network.
type Session struct {
	endpoint *link.Endpoint
	self     Member
	guesses  *rate.Limiter
	// responder belongs to run.
	responder *discovery.Responder
	// running ends with the session, and done is closed when nothing of it is left.
	running             context.Context
	stop                context.CancelFunc
	done                chan struct{}
	routines, farewells sync.WaitGroup

	mu sync.Mutex
	// changed is signalled for a new event, for room in the inbox, and at the end.
	changed        sync.Cond
	node           *group.Node
	peers          map[group.ID]*peer
	inbox          inbox
	leaving, ended bool
	// told is the last status, encoded.
	told       []byte
	toldNumber int
}

// Info is a session as one member knows it now. It may be ahead of the events that have been read.
type Info struct {
	// ID is new in each term, so no two hosts ever have the same. Term counts the hosts, from 1.
	ID    string
	Term  int
	Title string
	// Self is this member. Host has no ID while one is being elected.
	Self, Host Member
	// Members is in the order of joining.
	Members                   []Member
	Params                    Params
	Topology                  Topology
	PublicSlots, PrivateSlots int
}

func topologyOf(clientServer bool) Topology {
	if clientServer {
		return ClientServer
	}
	return PeerToPeer
}

// Info returns a copy of the session's state. After the end that is the last one.
func (s *Session) Info() Info {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.node
	info := Info{
		ID: n.Session, Term: n.Term, Title: n.Title, Self: s.self, Params: paramsOf(n.Params),
		Topology: topologyOf(n.ClientServer), PublicSlots: n.PublicSlots, PrivateSlots: n.PrivateSlots,
	}
	for _, m := range n.Members {
		if info.Members = append(info.Members, memberOf(m)); m.ID == n.Host && !n.HasLostHost() {
			info.Host = memberOf(m)
		}
	}
	return info
}

func newSession(endpoint *link.Endpoint) *Session {
	s := &Session{endpoint: endpoint, done: make(chan struct{}), peers: map[group.ID]*peer{}, guesses: rate.NewLimiter(guessRate, 2*guessRate)}
	s.changed.L = &s.mu
	s.running, s.stop = context.WithCancel(context.Background())
	return s
}

// start takes the link to the host, unless this member is that.
func (s *Session) start(toHost *link.Link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.node
	s.emit(eventIn(n.State, SessionCreated, n.Host))
	for _, m := range n.Members {
		if s.emit(eventIn(n.State, MemberJoined, m.ID)); m.ID == n.Self {
			s.self = memberOf(m)
		} else {
			s.peers[m.ID] = newPeer(m)
		}
	}
	if toHost != nil {
		s.attach(s.peers[n.Host], toHost)
	}
	s.routines.Go(s.accept)
	go s.run(n.Rules)
}

// run keeps time for the session, and clears up after it.
func (s *Session) run(rules group.Rules) {
	defer close(s.done)
	ticker := time.NewTicker(group.TickEvery)
	defer ticker.Stop()
	for s.running.Err() == nil {
		select {
		case <-s.running.Done():
		case <-ticker.C:
			if hosts := s.tick(); hosts {
				_ = s.answerSearches(rules) // a new host whose port is taken stays hidden until that is free
			}
		}
	}
	if s.responder != nil {
		_ = s.responder.Close() // nothing is lost with a socket
	}
	s.farewells.Wait()
	_ = s.endpoint.Close()
	s.routines.Wait()
}

func (s *Session) tick() (hosts bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inbox.bytes > inboxLimit {
		s.quit(group.TooSlow)
	}
	if now := time.Now(); !s.ended {
		s.node.Tick(now)
		s.tendLinks(now)
	}
	return !s.ended && s.node.IsHost()
}

// Leave takes this member out of the session, after the messages that it has sent. If it hosts, the others elect a host
// at once. It returns when the ports are closed, in at most two seconds. The events stay to be read. Leaving again does nothing.
func (s *Session) Leave() {
	s.mu.Lock()
	var flushing sync.WaitGroup
	if !s.ended && !s.leaving {
		s.leaving = true
		// The peers get our last messages before the host can tell them that we have left.
		for id, p := range s.peers {
			if l := p.link; l != nil && id != s.node.Host && !s.node.IsHost() {
				p.outbox.Finish()
				flushing.Go(func() { closeSoon(l, "") })
			}
		}
		s.mu.Unlock()
		flushing.Wait()
		s.mu.Lock()
		s.quit(group.Left)
	}
	s.mu.Unlock()
	<-s.done
}

func (s *Session) quit(reason group.Reason) {
	switch n := s.node; {
	case s.ended:
	case n.IsHost():
		n.Remove(n.Self, reason, "", time.Now())
	default:
		if host := s.peers[n.Host]; host != nil {
			host.outbox.Add(append([]byte{leaveFrame}, reason...))
		}
		n.End(reason, "")
	}
}

// effects is the session as its node sees it. The lock is held.
type effects Session

func (*effects) NewSession() string { return strings.ToLower(rand.Text()) }

func (e *effects) Push(to group.ID, entries []group.Entry) {
	(*Session)(e).enqueue(e.peers[to], append([]byte{entriesFrame}, encode(entries)...))
}

func (e *effects) Tell(to group.ID, status group.Status) {
	if e.toldNumber != status.Number {
		e.toldNumber, e.told = status.Number, append([]byte{statusFrame}, encode(status)...)
	}
	if p := e.peers[to]; p != nil && p.link != nil {
		p.outbox.SetUrgent(e.told)
	}
}

func (e *effects) Applied(entry group.Entry, before, after group.State) {
	s := (*Session)(e)
	for _, event := range eventsOf(entry, before, after) {
		s.emit(event)
	}
	switch entry.Kind {
	case group.Joined:
		s.peers[entry.Member.ID] = newPeer(entry.Member)
		if !s.node.IsHost() {
			s.tendLinks(time.Now())
		}
	case group.Removed:
		s.dismiss(entry.Member.ID, entry.Reason, entry.Text)
	case group.TookOver:
		s.dismiss(before.Host, group.TimedOut, "")
	}
}

func (e *effects) Ended(reason group.Reason, text string) {
	s := (*Session)(e)
	for id := range s.peers {
		s.dismiss(id, "", "")
	}
	s.ended = true
	s.emit(Event{Kind: SessionEnded, Session: s.node.Session, Term: s.node.Term, Member: s.self, Reason: Reason(reason), Text: text})
	s.stop()
}
