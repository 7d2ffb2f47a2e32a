package lan

import (
	"cmp"
	"fmt"
	"net/netip"
	"sync/atomic"

	"github.com/berth/berth/lan/internal/discovery"
	"github.com/berth/berth/lan/internal/group"
	"github.com/berth/berth/lan/internal/param"
)

// Server is a game's own server, for a search to find beside sessions.
type Server struct {
	// ID is unique on the network. It and Title have 1 to 64 bytes.
	ID, Title string
	// Address is where players connect. With an unspecified IP address, such as 0.0.0.0, they get the one by which they have reached this machine.
	Address        netip.AddrPort
	Slots, Players int
	Params         Params
}

// Advertiser answers searches with a list of servers.
type Advertiser struct {
	responder *discovery.Responder
	listings  atomic.Pointer[[]discovery.Listing]
}

// Advertise starts to answer the searches for protocol on a port, which it shares with sessions. Its list is empty at first.
func Advertise(port int, protocol string) (*Advertiser, error) {
	if err := cmp.Or(checkPort(port, 1), group.CheckProtocol(protocol)); err != nil {
		return nil, invalid(err)
	}
	a := &Advertiser{}
	a.listings.Store(new([]discovery.Listing))
	var err error
	if a.responder, err = discovery.Respond(uint16(port), protocol, func() []discovery.Listing { return *a.listings.Load() }); err != nil {
		return nil, fmt.Errorf("lan: %w", err)
	}
	return a, nil
}

// Set replaces the list with the first 1,000 valid servers. Its error names the first one that it has left out.
func (a *Advertiser) Set(servers []Server) (err error) {
	var listings []discovery.Listing
	for _, server := range servers {
		params, problem := param.Encode(server.Params)
		l := discovery.Listing{
			ID: server.ID, Title: server.Title, Address: server.Address, ClientServer: true, PublicSlots: server.Slots, PublicUsed: server.Players, Params: params,
		}
		if len(listings) == MaxLimit {
			problem = fmt.Errorf("the list has %d before it", MaxLimit)
		}
		if problem = cmp.Or(problem, l.Validate()); problem == nil {
			listings = append(listings, l)
		} else if err == nil {
			err = invalidf("server %.80q is left out: %w", server.ID, problem)
		}
	}
	a.listings.Store(&listings)
	return err
}

// Close stops answering.
func (a *Advertiser) Close() error { return a.responder.Close() }
