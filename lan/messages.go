package lan

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/berth/berth/lan/internal/group"
)

// Delivery is how a message travels.
type Delivery int

// The deliveries.
const (
	// Reliable messages from one member to another arrive once and in order, for as long as both are in the session.
	// In the ClientServer topology, those that are under way when the host goes are lost.
	Reliable Delivery = iota
	// Unreliable messages may be lost or overtaken, and never wait for an earlier one.
	Unreliable
)

// The sizes of the largest messages, in bytes.
const (
	MaxReliable   = 1 << 20
	MaxUnreliable = 1100
)

// Everyone addresses a message to all other members.
const Everyone MemberID = 0

const (
	// A sender is refused while all its receivers are busyBacklog bytes behind. One that falls maxBacklog behind is dropped.
	busyBacklog = 4 << 20
	maxBacklog  = 16 << 20
)

// Send queues a copy of data for one other member, or for [Everyone]. It never waits. It returns [ErrBusy] while each
// receiver of a reliable message has 4 MiB waiting. A member that falls 16 MiB behind, while others keep up, is dropped as [TooSlow].
func (s *Session) Send(to MemberID, data []byte, delivery Delivery) error {
	switch {
	case delivery != Reliable && delivery != Unreliable:
		return invalidf("there is no delivery %d", delivery)
	case len(data) > MaxReliable || delivery == Unreliable && len(data) > MaxUnreliable:
		return invalidf("the message has %d bytes; the limit is %d if it is reliable, and %d if not", len(data), MaxReliable, MaxUnreliable)
	}
	frame := binary.BigEndian.AppendUint32(append(make([]byte, 0, messageHead+len(data)), messageFrame), uint32(s.self.ID))
	frame = append(binary.BigEndian.AppendUint32(frame, uint32(to)), data...)

	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.node
	hops := s.receivers(group.ID(to), n.Self)
	switch relayed := n.ClientServer && !n.IsHost(); {
	case s.ended || s.leaving:
		return ErrEnded
	case to != Everyone && len(hops) == 0:
		return ErrNoMember
	case relayed && n.HasLostHost():
		return ErrBusy
	case relayed:
		hops = []*peer{s.peers[n.Host]}
	}
	keepsUp := func(p *peer) bool { return !p.cut && p.outbox.Backlog() < busyBacklog }
	// The host cannot be dropped for being slow, so it is never sent too much.
	isFullHost := func(p *peer) bool { return p.ID == n.Host && p.outbox.Backlog() >= maxBacklog-maxFrame }
	if delivery == Reliable && len(hops) > 0 && (!slices.ContainsFunc(hops, keepsUp) || slices.ContainsFunc(hops, isFullHost)) {
		return ErrBusy
	}
	s.post(hops, frame, delivery)
	return nil
}

// receivers returns the peers that a message is for.
func (s *Session) receivers(to, from group.ID) (peers []*peer) {
	if to != group.ID(Everyone) {
		if p := s.peers[to]; p != nil {
			return []*peer{p}
		}
		return nil
	}
	for id, p := range s.peers {
		if id != from {
			peers = append(peers, p)
		}
	}
	return peers
}

func (s *Session) post(peers []*peer, frame []byte, delivery Delivery) {
	for _, p := range peers {
		if delivery == Reliable {
			s.enqueue(p, frame)
		} else {
			p.outbox.AddDatagram(frame)
		}
	}
}

// enqueue gives up a member that is too far behind, rather than wait for it.
func (s *Session) enqueue(p *peer, frame []byte) {
	switch {
	case p == nil || p.cut:
	case p.outbox.Backlog() < maxBacklog:
		p.outbox.Add(frame)
	default:
		p.cut = true
		p.outbox.Discard()
		s.node.Slow(p.ID)
	}
}

// takeMessage believes only the host that a message is from somebody else.
func (s *Session) takeMessage(via *peer, frame []byte, delivery Delivery) {
	n := s.node
	from, to, data := group.ID(binary.BigEndian.Uint32(frame[1:])), group.ID(binary.BigEndian.Uint32(frame[5:])), frame[messageHead:]
	if s.peers[from] == nil || from != via.ID && (!n.ClientServer || via.ID != n.Host) {
		return
	}
	if n.ClientServer && n.IsHost() {
		s.post(s.receivers(to, from), frame, delivery)
		data = bytes.Clone(data)
	}
	if (to == n.Self || to == group.ID(Everyone)) && (delivery == Reliable || s.inbox.bytes <= inboxFull) {
		e := eventIn(n.State, Message, from)
		e.Data = data
		s.emit(e)
	}
}
