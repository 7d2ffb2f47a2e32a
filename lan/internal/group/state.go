// Package group decides who is in a LAN session and who hosts it. It has no I/O, clock or goroutine.
//
// The host writes a log of entries, which every member applies in order. Each term has a session id
// of its own that its host draws, so an id and a number name one entry, however the network has split.
package group

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/berth/berth/lan/internal/pack"
	"github.com/berth/berth/lan/internal/param"
)

// The limits.
const (
	MaxName    = 64
	MaxText    = 256
	MaxSlots   = 254
	MinTimeout = 500 * time.Millisecond
	MaxTimeout = time.Hour

	maxInvitations = 1024
	maxBans        = 1024
)

// ID is a member's number. It counts up from 1, so the oldest member has the lowest.
type ID uint32

// Member is one participant.
type Member struct {
	ID   ID
	Name string
	// Key identifies it on a connection.
	Key string
	// Address is where the holder of this value reaches it.
	Address netip.AddrPort
	Private bool
}

// Rules are fixed for a session's life.
type Rules struct {
	Title, Protocol           string
	ClientServer, NoMigration bool
	PublicSlots, PrivateSlots int
	SearchPort                uint16
	Timeout                   time.Duration
	// PasswordKey is empty without a password.
	PasswordKey []byte
}

// Validate refuses rules outside the limits.
func (r Rules) Validate() error {
	switch {
	case min(r.PublicSlots, r.PrivateSlots) < 0 || max(r.PublicSlots, r.PrivateSlots) > MaxSlots || r.PublicSlots+r.PrivateSlots == 0:
		return fmt.Errorf("there must be 0 to %d public and 0 to %[1]d private slots, and at least the host's own; not %d and %d", MaxSlots, r.PublicSlots, r.PrivateSlots)
	case r.Timeout < MinTimeout || r.Timeout > MaxTimeout:
		return fmt.Errorf("the peer time-out must be between %s and %s, not %s", MinTimeout, MaxTimeout, r.Timeout)
	}
	return cmp.Or(CheckName("the title", r.Title), CheckProtocol(r.Protocol))
}

// CheckName refuses a name that is empty, too long or not safe to show.
func CheckName(what, name string) error {
	if !pack.IsName(name, MaxName) {
		return fmt.Errorf("%s %.80q must be 1 to %d bytes of UTF-8 without control characters", what, name, MaxName)
	}
	return nil
}

// CheckProtocol is CheckName for a protocol, which may be empty.
func CheckProtocol(protocol string) error { return CheckName("the protocol", cmp.Or(protocol, "none")) }

// CheckText refuses the text of a kick that is too long or not safe to show.
func CheckText(text string) error {
	if text != "" && !pack.IsName(text, MaxText) {
		return fmt.Errorf("the reason must be at most %d bytes of UTF-8 without control characters", MaxText)
	}
	return nil
}

// Position is a place in the log.
type Position struct {
	Session string
	Seq     int
}

// State is what the log adds up to. Its slices are replaced, never changed in place.
type State struct {
	Rules
	Position
	Term   int
	Host   ID
	LastID ID
	// Members is in the order of ids.
	Members []Member
	// Params is encoded.
	Params []byte
	// Invitations holds the keys of those that are unused.
	Invitations []string
	Bans        []netip.Addr
}

// Validate refuses a state that no host should have sent.
func (s State) Validate() error {
	_, paramsFit := param.Decode(s.Params)
	_, hasHost := s.Member(s.Host)
	valid := paramsFit && hasHost && len(s.Members) <= s.PublicSlots+s.PrivateSlots && pack.IsName(s.Session, MaxName)
	for i, m := range s.Members {
		valid = valid && pack.IsName(m.Name, MaxName) && m.ID > 0 && m.ID <= s.LastID && (i == 0 || m.ID > s.Members[i-1].ID)
	}
	if !valid {
		return errors.New("the session's state is not valid")
	}
	return s.Rules.Validate()
}

// Member returns the member with an id.
func (s State) Member(id ID) (Member, bool) {
	if i, found := slices.BinarySearchFunc(s.Members, id, func(m Member, id ID) int { return cmp.Compare(m.ID, id) }); found {
		return s.Members[i], true
	}
	return Member{}, false
}

// Used counts the slots that are taken.
func (s State) Used() (public, private int) {
	for _, m := range s.Members {
		if m.Private {
			private++
		}
	}
	return len(s.Members) - private, private
}

// SeenFrom returns the state as a member sees it who has it from the machine at sender.
func (s State) SeenFrom(sender netip.Addr) State {
	s.Members, s.Bans = slices.Clone(s.Members), slices.Clone(s.Bans)
	for i, m := range s.Members {
		s.Members[i] = m.seenFrom(sender)
	}
	for i, ban := range s.Bans {
		s.Bans[i] = seenFrom(ban, sender)
	}
	return s
}

func (m Member) seenFrom(sender netip.Addr) Member {
	m.Address = netip.AddrPortFrom(seenFrom(m.Address.Addr(), sender), m.Address.Port())
	return m
}

// seenFrom takes a loopback address, and a host's own unspecified one, for the sender's machine.
func seenFrom(address, sender netip.Addr) netip.Addr {
	if address.IsUnspecified() || address.IsLoopback() && !sender.IsLoopback() {
		return sender
	}
	return address
}
