package gamelift

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	terms "github.com/berth/berth/internal/gamelift"
)

const (
	socketPath = "/gamelift/sdk"
	// computeTokenLifetime is about that of GameLift's tokens.
	computeTokenLifetime = 3 * time.Hour
)

type computeRef struct {
	fleetRef
	ComputeName string `need:"" size:"1..1024"`
}

// computesOf returns a fleet's computes, or else the nodes that may run its servers.
func computesOf(s *state.State, f fleet.Fleet) (computes []fleet.Compute) {
	if f.Spec.Anywhere {
		return slices.Collect(s.ComputesByFleet.All(f.ID))
	}
	for node := range s.Nodes.Where(func(node *fleet.Node) bool { return f.Serves(node.Offer.Region) && node.Offer.Runs(f.Game) }) {
		offer := node.Offer
		computes = append(computes, fleet.Compute{Header: node.Header, Name: offer.Name, FleetID: f.ID, Region: offer.Region, Address: offer.Address, DNSName: offer.DNSName})
	}
	return computes
}

func (c call) compute(s *state.State, ref computeRef) (fleet.Fleet, fleet.Compute, error) {
	f, err := c.fleet(s, ref.fleetRef)
	if err != nil {
		return f, fleet.Compute{}, err
	}
	name := terms.Compute.Name(ref.ComputeName)
	if found, ok := s.ComputesByName.First(state.Pair{f.ID, name}); ok {
		return f, found, nil
	}
	all := computesOf(s, f)
	if i := slices.IndexFunc(all, func(node fleet.Compute) bool { return node.Name == name }); i >= 0 {
		return f, all[i], nil
	}
	hint := words.Hint(name, each(all, func(other fleet.Compute) string { return other.Name }))
	return f, fleet.Compute{}, fault.NotFound.Errorf("fleet %s has no compute %s; %s", f.Name, words.Quote(name), hint)
}

// registered is compute for what cannot be done to a node.
func (c call) registered(s *state.State, ref computeRef) (fleet.Compute, error) {
	f, found, err := c.compute(s, ref)
	if err == nil && !f.Spec.Anywhere {
		err = fault.Invalid.Errorf("%s is a node, whose agent starts the servers of fleet %s and gives them their tokens", found.Name, f.Name)
	}
	return found, err
}

type compute struct {
	fleetIDs
	ComputeName, ComputeArn, ComputeStatus string
	IPAddress                              string `json:"IpAddress"`
	DNSName                                string `json:"DnsName"`
	Location, GameLiftServiceSdkEndpoint   string
	CreationTime                           wire.Time
}

type computeReply struct{ Compute compute }

func computeStatus(s *state.State, f fleet.Fleet, machine fleet.Compute) string {
	if f.Spec.Anywhere || s.IsHeard(machine.ID, time.Now()) {
		return "ACTIVE"
	}
	return "IMPAIRED"
}

func (c call) showCompute(s *state.State, f fleet.Fleet, machine fleet.Compute) compute {
	shown := compute{
		fleetIDs: showFleetID(f.ID), ComputeName: machine.Name, ComputeArn: terms.Compute.ARN(machine.Name), ComputeStatus: computeStatus(s, f, machine),
		IPAddress: machine.Address, DNSName: machine.DNSName, Location: c.locationName(s, machine.Region), CreationTime: wire.Time(machine.CreatedAt),
	}
	if f.Spec.Anywhere {
		shown.GameLiftServiceSdkEndpoint = strings.Replace(c.origin.String(), "http", "ws", 1) + socketPath
	}
	return shown
}

type registerComputeInput struct {
	fleetRef
	ComputeName     string `need:"" size:"1..128" match:"[a-zA-Z0-9-]+"`
	CertificatePath string `size:"1..1024"`
	DNSName         string `json:"DnsName" size:"1..256" match:"[0-9a-zA-Z_.-]+"`
	IPAddress       string `json:"IpAddress" size:"1..128" match:"[0-9A-Fa-f:.]+"`
	Location        string `size:"1..64"`
}

func (c call) registerCompute(tx state.Tx, in registerComputeInput) (computeReply, error) {
	if _, err := netip.ParseAddr(in.IPAddress); err != nil && in.IPAddress != "" {
		return computeReply{}, fault.Invalid.Errorf("IpAddress %s is no IP address", words.Quote(in.IPAddress))
	}
	f, err := c.fleet(tx.State, in.fleetRef)
	if err != nil {
		return computeReply{}, err
	}
	added, err := hosting.RegisterCompute(tx, f, fleet.Compute{
		Name: in.ComputeName, Region: regionName(in.Location), Address: in.IPAddress, DNSName: in.DNSName, CertificatePath: in.CertificatePath,
	})
	return computeReply{c.showCompute(tx.State, f, added)}, err
}

func (c call) deregisterCompute(tx state.Tx, in computeRef) (nothing, error) {
	found, err := c.registered(tx.State, in)
	return remove(tx, found, err)
}

func (c call) describeCompute(s *state.State, in computeRef) (computeReply, error) {
	f, found, err := c.compute(s, in)
	return computeReply{c.showCompute(s, f, found)}, err
}

type computeToken struct {
	fleetIDs
	ComputeName, ComputeArn, AuthToken string
	ExpirationTimestamp                wire.Time
}

// getComputeAuthToken stores nothing. A token names the compute's id, and so ends with its registration.
func (c call) getComputeAuthToken(s *state.State, in computeRef) (computeToken, error) {
	found, err := c.registered(s, in)
	expiry := time.Now().Add(computeTokenLifetime).Truncate(time.Second)
	return computeToken{showFleetID(found.FleetID), found.Name, terms.Compute.ARN(found.Name), c.pass(socketPath, found.ID, expiry), wire.Time(expiry)}, err
}

type listComputeInput struct {
	sizeRef
	paging
	ComputeStatus                string `oneof:"ACTIVE|IMPAIRED"`
	ContainerGroupDefinitionName any    `refuse:"there are no container fleets"`
}

type computeList struct {
	ComputeList []compute
	NextToken   string
}

func (c call) listCompute(s *state.State, in listComputeInput) (out computeList, err error) {
	f, region, err := c.resolve(s, target{FleetID: in.FleetID, Location: in.Location})
	if err != nil {
		return out, err
	}
	found := slices.DeleteFunc(computesOf(s, f), func(machine fleet.Compute) bool {
		return region != "" && region != machine.Region || in.ComputeStatus != "" && in.ComputeStatus != computeStatus(s, f, machine)
	})
	out.ComputeList, out.NextToken, err = pageOf(c, in.paging, found, idOf, func(machine fleet.Compute) compute { return c.showCompute(s, f, machine) })
	return out, err
}
