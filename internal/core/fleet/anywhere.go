package fleet

import (
	"cmp"
	"time"

	"github.com/berth/berth/internal/core/record"
)

// Location is a region that a project has declared, so that it exists before any machine is in it.
type Location struct {
	record.Header
	// Name is as it was written. RegionName gives the region.
	Name   string        `json:"name"`
	Labels record.Labels `json:"labels,omitzero"`
}

// Meta implements record.Record.
func (l Location) Meta() record.Meta {
	return record.Meta{Header: l.Header, Kind: record.Location, State: "active"}
}

// Compute is a machine without an agent, on which somebody else starts the servers of one fleet.
type Compute struct {
	record.Header
	Name    string `json:"name"`
	FleetID string `json:"fleetId"`
	Region  string `json:"region"`
	// At least one of Address and DNSName is set.
	Address string `json:"address,omitempty"`
	DNSName string `json:"dnsName,omitempty"`
	// CertificatePath is a path on that machine, which its games may ask for.
	CertificatePath string `json:"certificatePath,omitempty"`
}

// Meta implements record.Record.
func (c Compute) Meta() record.Meta {
	return record.Meta{Header: c.Header, Kind: record.Compute, State: "active", Parent: c.FleetID}
}

// AsNode returns the compute as a node that has no room for Berth to start anything.
func (c Compute) AsNode() Node {
	return Node{Header: c.Header, Offer: Offer{Name: c.Name, Region: c.Region, Address: cmp.Or(c.Address, c.DNSName), DNSName: c.DNSName}}
}

// Process is what control keeps in an agent's stead, of a server on a compute.
type Process struct {
	// ID is what the process calls itself.
	ID string `json:"id"`
	// Run is what its SDK repeats on each connection. Another one suggests that the program was started again under the same ID.
	Run string `json:"run,omitempty"`
	// Healthy is set by its first health report, which makes it ready.
	Healthy bool `json:"healthy,omitempty"`
	// Told lists the latest news that the game has been sent.
	Told []string `json:"told,omitempty"`
	// AwaySince is set while it has no connection.
	AwaySince time.Time `json:"awaySince,omitzero"`
}
