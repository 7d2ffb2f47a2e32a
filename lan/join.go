package lan

import (
	"cmp"
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/lan/internal/group"
	"github.com/berth/berth/lan/internal/link"
)

const (
	// version rises with a change that an older member could not follow.
	version = 1
	// joinTime bounds a join, and the time that a stranger has to say who it is.
	joinTime    = 10 * time.Second
	maxHello    = 2 << 10
	maxPassword = 256
	// maxStrangers bounds the links that have not been admitted yet.
	maxStrangers = 64
)

// JoinConfig describes a joining member. Only Name is required.
type JoinConfig struct {
	Name     string
	Password string
	// Invitation is a code from [Session.Invite].
	Invitation string
	// Protocol and Listen are as in [HostConfig].
	Protocol, Listen string
}

// hello is the first frame of a link. Between members it has only the version.
type hello struct {
	Version        int
	Name, Protocol string
	// Proof shows that the newcomer knows the password, or the invitation if it is Invited.
	Proof   []byte
	Invited bool
}

// answer is the host's to a hello with a name.
type answer struct {
	group.Welcome `json:",omitzero"`
	// Refusal is a key of refusals, and Detail adds to it.
	Refusal, Detail string
}

var refusals = map[string]error{
	"full": ErrFull, "password": ErrPassword, "invitation": ErrInvitation, "banned": ErrBanned,
	"version": ErrVersion, "not_host": ErrNotHost, "busy": ErrBusy, "invalid": ErrInvalid,
}

// passwordKey is slow to compute, since whoever poses as a host can try passwords against a proof. It is empty for no password.
func passwordKey(password string) ([]byte, error) {
	const rounds = 20_000
	switch {
	case password == "":
		return nil, nil
	case len(password) > maxPassword:
		return nil, invalidf("the password has %d bytes; the limit is %d", len(password), maxPassword)
	}
	return pbkdf2.Key(sha256.New, password, []byte("berth-lan password"), rounds, sha256.Size)
}

func invitationKey(code string) string {
	sum := sha256.Sum256([]byte(strings.ToUpper(strings.TrimSpace(code))))
	return hex.EncodeToString(sum[:16])
}

// Join enters the session whose host is at address, which is "host:port", such as a [Result]'s. ctx bounds only the join itself.
func Join(ctx context.Context, address string, config JoinConfig) (*Session, error) {
	if err := cmp.Or(group.CheckName("the name", config.Name), group.CheckProtocol(config.Protocol)); err != nil {
		return nil, invalid(err)
	}
	secret, err := passwordKey(config.Password)
	if err != nil {
		return nil, err
	}
	if config.Invitation != "" {
		secret = []byte(invitationKey(config.Invitation))
	}
	to, err := resolve(ctx, address)
	if err != nil {
		return nil, err
	}
	endpoint, err := listen(config.Listen)
	if err != nil {
		return nil, err
	}
	l, welcome, err := knock(ctx, endpoint, to, config, secret)
	if err != nil {
		_ = endpoint.Close() // err is the cause
		return nil, err
	}
	s := newSession(endpoint)
	s.node = group.Enter(welcome, (*effects)(s), time.Now())
	s.start(l)
	return s, nil
}

func resolve(ctx context.Context, address string) (netip.AddrPort, error) {
	host, number, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(number, 10, 16)
	if err != nil || portErr != nil || port == 0 || host == "" {
		return netip.AddrPort{}, invalidf("the address %.80q must be a host and a port, such as 192.168.1.5:40000", address)
	}
	ip, err := lookUp(ctx, "ip", host)
	return netip.AddrPortFrom(ip, uint16(port)), err
}

// lookUp prefers IPv4. It takes the unspecified address, which a host may show as its own, for this machine.
func lookUp(ctx context.Context, network, host string) (netip.Addr, error) {
	found, err := net.DefaultResolver.LookupNetIP(ctx, network, host)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	ip := found[max(0, slices.IndexFunc(found, func(ip netip.Addr) bool { return ip.Unmap().Is4() }))].Unmap()
	if ip.IsUnspecified() {
		ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return ip, nil
}

// knock returns the link to a host that has admitted us, and its valid welcome.
func knock(ctx context.Context, endpoint *link.Endpoint, to netip.AddrPort, config JoinConfig, secret []byte) (*link.Link, group.Welcome, error) {
	var reply answer
	joining, cancel := context.WithTimeout(ctx, joinTime)
	defer cancel()
	noAnswer := func(cause error) error { return fmt.Errorf("%w at %s: %w", ErrNoAnswer, to, cmp.Or(ctx.Err(), cause)) }
	l, err := endpoint.Dial(joining, to, "")
	if err != nil {
		return nil, reply.Welcome, noAnswer(err)
	}
	keep := context.AfterFunc(joining, func() { l.Close(string(Left)) })
	err = l.Write(encode(hello{Version: version, Name: config.Name, Protocol: config.Protocol, Proof: l.Prove(secret), Invited: config.Invitation != ""}))
	if err == nil {
		err = readJSON(l, maxFrame, &reply)
	}
	state := reply.State.SeenFrom(l.Address.Addr())
	switch {
	case !keep() || err != nil:
		err = noAnswer(cmp.Or(err, joining.Err()))
	case reply.Refusal != "":
		if err = cmp.Or(refusals[reply.Refusal], ErrVersion); reply.Detail != "" && group.CheckText(reply.Detail) == nil {
			err = fmt.Errorf("%w: %s", err, reply.Detail)
		}
	case state.Validate() != nil || state.Members[len(state.Members)-1].Key != endpoint.Key || !hostsWith(state, l.Key):
		err = fmt.Errorf("%w: its welcome is not valid", ErrVersion)
	default:
		group.SeenFrom(reply.Log, l.Address.Addr())
		return l, group.Welcome{State: state, Log: reply.Log}, nil
	}
	l.Close(string(Left))
	return nil, reply.Welcome, err
}

func hostsWith(s group.State, key string) bool {
	host, _ := s.Member(s.Host)
	return host.Key == key && host.ID != s.Members[len(s.Members)-1].ID
}
