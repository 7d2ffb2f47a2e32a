package fleet

import (
	"cmp"
	"net/netip"
	"regexp"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/words"
)

// DefaultRegion is the region of a node that names none.
const DefaultRegion = "international"

// HighestPort is the last port that the GameLift SDKs accept.
const HighestPort = 60000

var hostPattern = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9.-]{0,251}[a-zA-Z0-9])?$`)

// Offer is what a node has to give.
type Offer struct {
	Name       string  `json:"name"`
	Region     string  `json:"region"`
	Address    string  `json:"address"`
	DNSName    string  `json:"dnsName,omitempty"`
	FirstPort  int     `json:"firstPort"`
	LastPort   int     `json:"lastPort"`
	MaxServers int     `json:"maxServers"`
	Runtime    Runtime `json:"runtime,omitempty"`
}

// Validate refuses an offer that players or games could not use.
func (o Offer) Validate() error {
	if err := cmp.Or(words.CheckName("the node name", o.Name), words.CheckName("the region", o.Region)); err != nil {
		return err
	}
	address, err := netip.ParseAddr(o.Address)
	switch {
	case address.IsUnspecified(), err != nil && !hostPattern.MatchString(o.Address):
		return fault.Invalid.Errorf("the address %s must be an IP address or host name that players can reach, without a port", words.Quote(o.Address))
	case o.DNSName != "" && !hostPattern.MatchString(o.DNSName):
		return fault.Invalid.Errorf("the DNS name %s is not a host name", words.Quote(o.DNSName))
	case o.FirstPort < 1 || o.FirstPort > o.LastPort || o.LastPort > HighestPort:
		return fault.Invalid.Errorf("the port range %d-%d must rise, and lie between 1 and %d", o.FirstPort, o.LastPort, HighestPort)
	case o.Runtime != Processes && o.Runtime != Kubernetes:
		return fault.Invalid.Errorf("this control does not know the runtime %s", words.Quote(string(o.Runtime)))
	case o.MaxServers < 1:
		return fault.Invalid.Errorf("the server limit must be at least 1")
	}
	return nil
}

// Node is a machine with an agent. Its id is its name.
type Node struct {
	record.Header
	Offer Offer `json:"offer"`
	// Identity is a hash of the secret in the agent's data directory. No other agent may use the name.
	Identity string `json:"identity"`
	Draining bool   `json:"draining,omitempty"`
	// DrainBy is when the sessions that still run are stopped. If it is zero they may finish.
	DrainBy time.Time `json:"drainBy,omitzero"`
}

// Meta implements record.Record.
func (n Node) Meta() record.Meta {
	state := "ready"
	if n.Draining {
		state = "draining"
	}
	return record.Meta{Header: n.Header, Kind: record.Node, State: state}
}
