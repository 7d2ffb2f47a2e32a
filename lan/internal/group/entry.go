package group

import (
	"net/netip"
	"slices"

	"github.com/berth/berth/lan/internal/pack"
	"github.com/berth/berth/lan/internal/param"
)

// Kind is what an entry does.
type Kind int

// The kinds.
const (
	Joined Kind = iota + 1
	Removed
	ParamsSet
	Invited
	// TookOver also removes the old host, if it is still there. So nobody but its host ever writes under a session id.
	TookOver
	Closed
)

// Reason is why a member is out.
type Reason string

// The reasons.
const (
	Left        Reason = "left"
	Kicked      Reason = "kicked"
	Banned      Reason = "banned"
	TimedOut    Reason = "timed_out"
	Unreachable Reason = "unreachable"
	TooSlow     Reason = "too_slow"
	HostEnded   Reason = "host_ended"
	HostLost    Reason = "host_lost"
)

// IsValid reports whether r is one of the reasons.
func (r Reason) IsValid() bool {
	return slices.Contains([]Reason{Left, Kicked, Banned, TimedOut, Unreachable, TooSlow, HostEnded, HostLost}, r)
}

// Entry is one change.
type Entry struct {
	After Position
	Kind  Kind
	// Member is whole in Joined, and otherwise has only its id.
	Member Member `json:",omitzero"`
	Reason Reason `json:",omitzero"`
	Text   string `json:",omitzero"`
	Params []byte `json:",omitzero"`
	// Invitation is the key that Invited adds, or that Joined uses up.
	Invitation string `json:",omitzero"`
	// Session is the id of the term that TookOver starts.
	Session string `json:",omitzero"`
}

// SeenFrom is State.SeenFrom for entries, in place.
func SeenFrom(entries []Entry, sender netip.Addr) {
	for i, e := range entries {
		entries[i].Member = e.Member.seenFrom(sender)
	}
}

// allows reports whether e is the next entry, and one that a host could have written.
func (s State) allows(e Entry) bool {
	if e.After != s.Position {
		return false
	}
	_, isMember := s.Member(e.Member.ID)
	switch e.Kind {
	case Joined:
		return e.Member.ID > s.LastID && len(s.Members) < s.PublicSlots+s.PrivateSlots && pack.IsName(e.Member.Name, MaxName)
	case Removed:
		return isMember && e.Reason.IsValid() && CheckText(e.Text) == nil
	case ParamsSet:
		_, ok := param.Decode(e.Params)
		return ok
	case Invited:
		return pack.IsName(e.Invitation, MaxName)
	case TookOver:
		return isMember && e.Member.ID != s.Host && e.Session != s.Session && pack.IsName(e.Session, MaxName)
	}
	return e.Kind == Closed
}

// after returns the state behind an entry that it allows.
func (s State) after(e Entry) State {
	without := func(id ID) []Member {
		return slices.DeleteFunc(slices.Clone(s.Members), func(m Member) bool { return m.ID == id })
	}
	switch s.Seq++; e.Kind {
	case Joined:
		s.Members, s.LastID = append(slices.Clip(s.Members), e.Member), e.Member.ID
		s.Invitations = slices.DeleteFunc(slices.Clone(s.Invitations), func(key string) bool { return key == e.Invitation })
	case Removed:
		if m, _ := s.Member(e.Member.ID); e.Reason == Banned {
			s.Bans = withLatest(s.Bans, m.Address.Addr(), maxBans)
		}
		s.Members = without(e.Member.ID)
	case ParamsSet:
		s.Params = e.Params
	case Invited:
		s.Invitations = withLatest(s.Invitations, e.Invitation, maxInvitations)
	case TookOver:
		s.Members, s.Host, s.Session, s.Term = without(s.Host), e.Member.ID, e.Session, s.Term+1
	}
	return s
}

func withLatest[T any](list []T, item T, limit int) []T {
	return slices.Concat(list[max(0, len(list)+1-limit):], []T{item})
}
