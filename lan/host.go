package lan

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"time"

	"github.com/berth/berth/lan/internal/discovery"
	"github.com/berth/berth/lan/internal/group"
	"github.com/berth/berth/lan/internal/link"
	"github.com/berth/berth/lan/internal/param"
)

// Topology says who is connected to whom.
type Topology int

// The topologies.
const (
	// PeerToPeer connects every member to every other.
	PeerToPeer Topology = iota
	// ClientServer connects each member to the host alone, which passes messages on.
	ClientServer
)

// DefaultPeerTimeout is the peer time-out of a session that sets none.
const DefaultPeerTimeout = 10 * time.Second

// HostConfig describes a new session. Name and one slot are required. Names have at most 64 bytes.
type HostConfig struct {
	// Name is the hosting member's. Title is the session's, and by default the same.
	Name, Title string
	Topology    Topology
	// PublicSlots and PrivateSlots are up to 254 each, and count the host. It takes a private slot if there is one, as the invited do.
	PublicSlots, PrivateSlots int
	// SearchPort is the UDP port on which searches are answered. Sessions on one machine share it. Zero hides the session.
	SearchPort int
	// PeerTimeout is how long a member may be silent, or cut off from a peer, before it is dropped: 500 ms to an hour.
	PeerTimeout time.Duration
	// NoMigration ends the session with its host.
	NoMigration bool
	Params      Params
	Password    string
	// Protocol names the game and its version. A search or a join with another one does not get the session.
	Protocol string
	// Listen is the UDP address for the members' traffic. The default is a free port on every interface.
	Listen string
}

// Host starts a session with this member as its host. It lasts until [Session.Leave], or until it ends by itself.
func Host(config HostConfig) (*Session, error) {
	rules := group.Rules{
		Title: cmp.Or(config.Title, config.Name), Protocol: config.Protocol, ClientServer: config.Topology == ClientServer, NoMigration: config.NoMigration,
		PublicSlots: config.PublicSlots, PrivateSlots: config.PrivateSlots, SearchPort: uint16(config.SearchPort), Timeout: cmp.Or(config.PeerTimeout, DefaultPeerTimeout),
	}
	if config.Topology != PeerToPeer && config.Topology != ClientServer {
		return nil, invalidf("there is no topology %d", config.Topology)
	}
	params, err := param.Encode(config.Params)
	if err := cmp.Or(group.CheckName("the name", config.Name), rules.Validate(), checkPort(config.SearchPort, 0), err); err != nil {
		return nil, invalid(err)
	}
	if rules.PasswordKey, err = passwordKey(config.Password); err != nil {
		return nil, err
	}
	endpoint, err := listen(config.Listen)
	if err != nil {
		return nil, err
	}
	s := newSession(endpoint)
	s.node = group.Found(rules, group.Member{Name: config.Name, Key: endpoint.Key, Address: endpoint.Address}, params, (*effects)(s), time.Now())
	if err := s.answerSearches(rules); err != nil {
		return nil, errors.Join(fmt.Errorf("lan: %w", err), endpoint.Close())
	}
	s.start(nil)
	return s, nil
}

func checkPort(port, least int) error {
	if port < least || port > math.MaxUint16 {
		return fmt.Errorf("the search port must be between %d and %d, not %d", least, math.MaxUint16, port)
	}
	return nil
}

func listen(address string) (*link.Endpoint, error) {
	endpoint, err := link.Listen(cmp.Or(address, ":0"))
	if _, malformed := errors.AsType[*net.AddrError](err); malformed {
		return nil, invalid(err)
	} else if err != nil {
		return nil, fmt.Errorf("lan: %w", err)
	}
	return endpoint, nil
}

// answerSearches opens the search port, if the session has one. It runs before start or in its goroutine, and without the lock.
func (s *Session) answerSearches(rules group.Rules) (err error) {
	if rules.SearchPort != 0 && s.responder == nil {
		s.responder, err = discovery.Respond(rules.SearchPort, rules.Protocol, s.listings)
	}
	return err
}

func (s *Session) listings() []discovery.Listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.node
	if s.ended || !n.IsHost() {
		return nil
	}
	l := discovery.Listing{
		ID: n.Session, Title: n.Title, Host: s.self.Name, Term: n.Term, Address: s.endpoint.Address, Params: n.Params,
		ClientServer: n.ClientServer, Password: len(n.PasswordKey) > 0, PublicSlots: n.PublicSlots, PrivateSlots: n.PrivateSlots,
	}
	l.PublicUsed, l.PrivateUsed = n.Used()
	return []discovery.Listing{l}
}

func (s *Session) asHost(do func(now time.Time) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ended || s.leaving:
		return ErrEnded
	case !s.node.IsHost():
		return ErrNotHost
	}
	return do(time.Now())
}

// SetParams adds or replaces parameters, and removes those whose value is nil. Only the host may.
func (s *Session) SetParams(changes Params) error {
	return s.asHost(func(now time.Time) error {
		params := paramsOf(s.node.Params)
		maps.Copy(params, changes)
		maps.DeleteFunc(params, func(_ string, value any) bool { return value == nil })
		encoded, err := param.Encode(params)
		switch {
		case err != nil:
			return invalid(err)
		case s.node.IsAhead():
			return ErrBusy
		}
		s.node.SetParams(encoded, now)
		return nil
	})
}

// Invite returns a code with which one member can join without the password, in a private slot if one is free.
// The last 1,024 unused codes are good, also under a new host. Only the host may invite.
func (s *Session) Invite() (code string, err error) {
	err = s.asHost(func(now time.Time) error {
		if s.node.IsAhead() {
			return ErrBusy
		}
		code = rand.Text()
		s.node.Invite(invitationKey(code), now)
		return nil
	})
	return code, err
}

// Kick puts a member out, who may join again. All members get the reason, which has at most 256 bytes. Only the host may kick.
func (s *Session) Kick(id MemberID, reason string) error { return s.remove(id, group.Kicked, reason) }

// Ban is Kick, and also refuses every later join from the member's IP address. The last 1,024 bans hold.
func (s *Session) Ban(id MemberID, reason string) error { return s.remove(id, group.Banned, reason) }

func (s *Session) remove(id MemberID, reason group.Reason, text string) error {
	return s.asHost(func(now time.Time) error {
		switch err := group.CheckText(text); {
		case err != nil:
			return invalid(err)
		case id == s.self.ID:
			return invalidf("the host cannot put itself out; it can leave")
		case s.peers[group.ID(id)] == nil:
			return ErrNoMember
		}
		s.node.Remove(group.ID(id), reason, text, now)
		return nil
	})
}

// End ends the session for every member, and returns as Leave does. Only the host may.
func (s *Session) End() error {
	err := s.asHost(func(now time.Time) error { s.node.Close(now); return nil })
	if err == nil {
		<-s.done
	}
	return err
}
