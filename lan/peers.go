package lan

import (
	"strings"
	"time"

	"github.com/berth/berth/lan/internal/group"
	"github.com/berth/berth/lan/internal/link"
)

const redialPause = 100 * time.Millisecond

// peer is another member, with the link to it.
type peer struct {
	group.Member
	outbox *link.Outbox
	// link is nil while there is none. linkedAt is when the last one was made.
	link     *link.Link
	linkedAt time.Time
	// dialing is set from a dial until the next may start.
	dialing bool
	// cut says that frames to it were dropped, so that no later one may be sent.
	cut bool
}

func newPeer(m group.Member) *peer { return &peer{Member: m, outbox: link.NewOutbox()} }

// mayLink refuses a second link in a mesh: what was under way on the first is lost, so one of the two members has to go.
func (s *Session) mayLink(p *peer) bool {
	return s.peers[p.ID] == p && !s.leaving && !p.cut && (p.linkedAt.IsZero() || s.node.ClientServer)
}

// tendLinks dials the younger members that there should be a link to, and closes the links that an election has left.
func (s *Session) tendLinks(now time.Time) {
	for id, p := range s.peers {
		switch needed := s.node.Needs(id, now); {
		case p.link == nil && needed && !p.dialing && id > s.node.Self && s.mayLink(p):
			p.dialing = true
			s.routines.Go(func() { s.dial(p) })
		case p.link != nil && !needed && now.Sub(p.linkedAt) > s.node.Timeout:
			s.closeAside(p.link, "")
			p.link = nil
		}
	}
}

func (s *Session) dial(p *peer) {
	l, err := s.endpoint.Dial(s.running, p.Address, p.Key)
	if err == nil {
		err = l.Write(encode(hello{Version: version}))
	}
	s.mu.Lock()
	if err == nil && p.link == nil && s.mayLink(p) {
		s.attach(p, l)
	} else if l != nil {
		s.closeAside(l, "")
	}
	s.mu.Unlock()
	select {
	case <-time.After(redialPause):
	case <-s.running.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p.dialing = false
}

func (s *Session) attach(p *peer, l *link.Link) {
	if p.link != nil {
		s.closeAside(p.link, "")
	}
	p.link, p.linkedAt = l, time.Now()
	s.routines.Go(func() { p.outbox.SendFrames(l) })
	s.routines.Go(func() { p.outbox.SendDatagrams(l) })
	s.routines.Go(func() {
		s.readDatagrams(p, l)
		s.wake() // the reader of frames may be waiting for room
	})
	s.routines.Go(func() {
		s.readFrames(p, l)
		l.Close("")
		s.unlinked(p, l)
	})
	s.node.Linked(p.ID, p.linkedAt)
}

// unlinked takes in what a member has said as it closed a link. That reaches one who could not read the entry about it.
func (s *Session) unlinked(p *peer, l *link.Link) {
	why, text, _ := strings.Cut(l.Why(), " ")
	reason := group.Reason(why)
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.link != l {
		return
	}
	switch p.link = nil; {
	case s.peers[p.ID] != p || !reason.IsValid() || group.CheckText(text) != nil:
	case p.ID == s.node.Host:
		s.node.End(reason, text)
	case s.node.IsHost() && (reason == group.Left || reason == group.TimedOut):
		// It gave up its join, or follows another host by now.
		s.node.Remove(p.ID, reason, "", time.Now())
	}
}

// dismiss lets a member that is out have its last frames, and then closes the link to it.
func (s *Session) dismiss(id group.ID, reason group.Reason, text string) {
	p := s.peers[id]
	if delete(s.peers, id); p == nil || p.link == nil {
		return
	}
	l, why := p.link, strings.TrimSpace(string(reason)+" "+text)
	p.outbox.Finish()
	if reason == group.TimedOut || reason == group.TooSlow {
		s.closeAside(l, why)
	} else {
		s.farewells.Go(func() { closeSoon(l, why) })
	}
}

// closeAside spares the lock the wait for a link's goroutine.
func (s *Session) closeAside(l *link.Link, why string) { s.routines.Go(func() { l.Close(why) }) }

// closeSoon gives the other side of a finished link the time to close it first.
func closeSoon(l *link.Link, why string) {
	select {
	case <-l.Closed():
	case <-time.After(farewellTime):
		l.Close(why)
	}
}
