package lan

import (
	"encoding/json"
	"time"

	"github.com/berth/berth/lan/internal/group"
	"github.com/berth/berth/lan/internal/link"
)

// The first byte of a frame or a datagram, after a link's hello.
const (
	statusFrame byte = iota + 1
	entriesFrame
	leaveFrame
	// messageFrame goes on with the ids of its sender and its receiver, and the data.
	messageFrame
)

const (
	messageHead = 1 + 4 + 4
	maxFrame    = messageHead + MaxReliable
)

func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // a frame holds only strings, integers, flags and addresses
	}
	return encoded
}

func readJSON(l *link.Link, limit int, into any) error {
	frame, err := l.Read(limit)
	if err != nil {
		return err
	}
	return json.Unmarshal(frame, into)
}

func (s *Session) readFrames(p *peer, l *link.Link) {
	for frame, err := l.Read(maxFrame); err == nil; frame, err = l.Read(maxFrame) {
		s.take(p, l, frame, Reliable)
	}
}

func (s *Session) readDatagrams(p *peer, l *link.Link) {
	for datagram, err := l.ReceiveDatagram(); err == nil; datagram, err = l.ReceiveDatagram() {
		if len(datagram) > 0 {
			s.take(p, l, datagram, Unreliable)
		}
	}
}

// take drops a frame that it cannot read, and one of a kind that a later version has added.
func (s *Session) take(p *peer, l *link.Link, frame []byte, delivery Delivery) {
	var status group.Status
	var entries []group.Entry
	kind, body := frame[0], frame[1:]
	if kind == statusFrame && json.Unmarshal(body, &status) != nil || kind == entriesFrame && json.Unmarshal(body, &entries) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Waiting makes the sender hold its messages. A host must not hold up the others, or be dropped by them.
	for kind == messageFrame && delivery == Reliable && s.inbox.bytes > inboxFull && !s.node.IsHost() && s.peers[p.ID] == p && isOpen(l) {
		s.changed.Wait()
	}
	switch reason := group.Reason(body[:min(len(body), group.MaxName)]); {
	case s.peers[p.ID] != p:
	case kind == statusFrame:
		s.node.Hear(p.ID, status, time.Now())
	case kind == entriesFrame:
		group.SeenFrom(entries, l.Address.Addr())
		s.node.Receive(p.ID, entries, time.Now())
	case kind == leaveFrame && s.node.IsHost() && (reason == group.Left || reason == group.TooSlow):
		s.node.Remove(p.ID, reason, "", time.Now())
	case kind == messageFrame && len(frame) >= messageHead:
		s.takeMessage(p, frame, delivery)
	}
}

func isOpen(l *link.Link) bool {
	select {
	case <-l.Closed():
		return false
	default:
		return true
	}
}
