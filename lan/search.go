package lan

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/berth/berth/lan/internal/discovery"
	"github.com/berth/berth/lan/internal/group"
	"github.com/berth/berth/lan/internal/param"
)

// The defaults and the limit of a search.
const (
	DefaultLimit   = 8
	DefaultTimeout = 2 * time.Second
	MaxLimit       = 1000
)

// Filter compares a session's parameter, on the left, with Value. A session that lacks the key, or has a value of another type, fails.
type Filter struct {
	Key string
	// Operator is "=", "!=", "<", "<=", ">" or ">=". A bool takes only the first two.
	Operator string
	Value    any
}

// SearchConfig describes a search. Only Port is required.
type SearchConfig struct {
	// Port is the hosts' search port.
	Port int
	// Address is the name or IPv4 address of the one machine to ask. The default is a broadcast on every interface.
	Address string
	// Filters all have to hold. They have the limits of [Params].
	Filters []Filter
	// The search ends with Limit results, or after Timeout.
	Limit    int
	Timeout  time.Duration
	Protocol string
}

// Result is a session as its host describes it. Anybody on the network can answer a search, so it proves nothing.
type Result struct {
	// ID, Term and Title are as in [Info].
	ID    string
	Term  int
	Title string
	// Host is the hosting member's name. It is empty for a server that [Advertise] lists, which [Join] cannot enter.
	Host     string
	Address  netip.AddrPort
	Topology Topology
	// Password says whether joining takes one.
	Password bool
	// A full session is listed too.
	PublicSlots, PrivateSlots int
	PublicUsed, PrivateUsed   int
	Params                    Params

	protocol string
}

// Join enters the session. Without a Protocol it takes that of the search.
func (r Result) Join(ctx context.Context, config JoinConfig) (*Session, error) {
	if r.Host == "" {
		return nil, invalidf("%q is a game's own server at %s, and no LAN session", r.Title, r.Address)
	}
	config.Protocol = cmp.Or(config.Protocol, r.protocol)
	return Join(ctx, r.Address.String(), config)
}

// Search returns the sessions that answer, each once, the quickest first. If ctx ends first, it returns those so far and ctx's error.
func Search(ctx context.Context, config SearchConfig) ([]Result, error) {
	filters := make([]param.Filter, len(config.Filters))
	for i, f := range config.Filters {
		filters[i] = param.Filter(f)
	}
	encoded, err := param.EncodeFilters(filters)
	if config.Limit < 0 || config.Limit > MaxLimit || config.Timeout < 0 {
		err = fmt.Errorf("the limit must be between 1 and %d, and the time-out above zero", MaxLimit)
	}
	if err := cmp.Or(checkPort(config.Port, 1), group.CheckProtocol(config.Protocol), err); err != nil {
		return nil, invalid(err)
	}
	searching, cancel := context.WithTimeout(ctx, cmp.Or(config.Timeout, DefaultTimeout))
	defer cancel()
	var machine netip.Addr
	if strings.Contains(config.Address, ":") {
		return nil, invalidf("the address %.80q must be a name or an IPv4 address alone; the port is given apart from it", config.Address)
	}
	if config.Address != "" {
		if machine, err = lookUp(searching, "ip4", config.Address); err != nil {
			return nil, err
		}
	}
	search := discovery.Search{To: netip.AddrPortFrom(machine, uint16(config.Port)), Protocol: config.Protocol, Filters: encoded, Limit: cmp.Or(config.Limit, DefaultLimit)}
	listings, err := search.Run(searching)
	if err != nil {
		return nil, fmt.Errorf("lan: search: %w", err)
	}
	results := make([]Result, len(listings))
	for i, l := range listings {
		results[i] = Result{
			ID: l.ID, Term: l.Term, Title: l.Title, Host: l.Host, Address: l.Address, Topology: topologyOf(l.ClientServer), Password: l.Password,
			PublicSlots: l.PublicSlots, PrivateSlots: l.PrivateSlots, PublicUsed: l.PublicUsed, PrivateUsed: l.PrivateUsed, Params: paramsOf(l.Params), protocol: config.Protocol,
		}
	}
	return results, ctx.Err()
}
