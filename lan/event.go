package lan

import (
	"net/netip"

	"github.com/berth/berth/lan/internal/group"
	"github.com/berth/berth/lan/internal/param"
)

// MemberID is a member's number in its session. It counts up from 1 in the order of joining, and lasts through a change of host.
type MemberID uint32

// Member is one participant of a session. Names need not be unique.
type Member struct {
	ID   MemberID
	Name string
	// Address is where this machine reaches the member. The host's is the one to join at. On the host itself
	// it is the address that it listens on, whose IP may be unspecified.
	Address netip.AddrPort
	// Private says that it has a private slot.
	Private bool
}

func memberOf(m group.Member) Member {
	return Member{ID: MemberID(m.ID), Name: m.Name, Address: m.Address, Private: m.Private}
}

// Params are a session's parameters: at most 32, with keys of up to 32 bytes, in 800 bytes together.
// A value is a bool, an int64, a float64 or a string. Other integers and floats are converted.
type Params map[string]any

func paramsOf(encoded []byte) Params {
	params, _ := param.Decode(encoded) // they were checked on their way in
	return params
}

// EventKind says what has happened.
type EventKind string

// The kinds of event. Later versions may add more.
const (
	// SessionCreated comes first, with the host and the parameters. A MemberJoined follows for each member, and last for this one.
	SessionCreated EventKind = "session_created"
	MemberJoined   EventKind = "member_joined"
	MemberLeaving  EventKind = "member_leaving"
	ParamsChanged  EventKind = "params_changed"
	// HostChanged follows the old host's MemberLeaving, and has the new term and session id.
	HostChanged EventKind = "host_changed"
	// Message is for this member, so unlike the other kinds it has no place in the common order.
	Message EventKind = "message"
	// SessionEnded comes last. It says that this member's part is over; the others may go on.
	SessionEnded EventKind = "session_ended"
)

// Reason is why a member is out of its session.
type Reason string

// The reasons. Later versions may add more.
const (
	Left   Reason = "left"
	Kicked Reason = "kicked"
	Banned Reason = "banned"
	// TimedOut: it was silent for the peer time-out.
	TimedOut Reason = "timed_out"
	// Unreachable: it heard the host, but not all other peers, for the peer time-out.
	Unreachable Reason = "unreachable"
	// TooSlow: it did not take its events and messages as fast as they came.
	TooSlow Reason = "too_slow"
	// HostEnded and HostLost come only with SessionEnded: the host ended the session, or was lost and not replaced.
	HostEnded Reason = "host_ended"
	HostLost  Reason = "host_lost"
)

// Event is something that has happened in a session.
type Event struct {
	Kind EventKind
	// Session and Term are those that it happened in.
	Session string
	Term    int
	// Member is who has joined, is leaving or has sent the message. In SessionEnded it is this member, and otherwise the host.
	Member Member
	// Reason and Text are set in MemberLeaving and SessionEnded. Text is the host's own for a kick or a ban.
	Reason Reason
	Text   string
	// Params holds all parameters, in SessionCreated and ParamsChanged.
	Params Params
	// Data is the message, which is the receiver's to keep.
	Data []byte
}

func eventIn(s group.State, kind EventKind, id group.ID) Event {
	m, _ := s.Member(id)
	e := Event{Kind: kind, Session: s.Session, Term: s.Term, Member: memberOf(m)}
	if kind == SessionCreated || kind == ParamsChanged {
		e.Params = paramsOf(s.Params)
	}
	return e
}

// eventsOf returns what an entry means to a member.
func eventsOf(e group.Entry, before, after group.State) (events []Event) {
	leaving := func(id group.ID, reason Reason) {
		event := eventIn(before, MemberLeaving, id)
		event.Reason, event.Text = reason, e.Text
		events = append(events, event)
	}
	switch e.Kind {
	case group.Joined:
		events = append(events, eventIn(after, MemberJoined, e.Member.ID))
	case group.Removed:
		leaving(e.Member.ID, Reason(e.Reason))
	case group.ParamsSet:
		events = append(events, eventIn(after, ParamsChanged, after.Host))
	case group.TookOver:
		if _, wasThere := before.Member(before.Host); wasThere {
			leaving(before.Host, TimedOut)
		}
		events = append(events, eventIn(after, HostChanged, after.Host))
	}
	return events
}
