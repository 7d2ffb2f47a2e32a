package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/words"
)

// PlacementState is the state of a placement.
type PlacementState string

// The states of a placement.
const (
	// Pending: waiting for capacity.
	Pending PlacementState = "pending"
	// Starting: waiting for a server to get ready.
	Starting PlacementState = "starting"
	// Offered: waiting for the game to acknowledge the session.
	Offered     PlacementState = "activating"
	Fulfilled   PlacementState = "fulfilled"
	Aborted     PlacementState = "aborted"
	TimedOut    PlacementState = "timed_out"
	Unplaceable PlacementState = "failed"
)

// PlacementLifecycle is the transition table of a placement.
var PlacementLifecycle = record.Lifecycle[PlacementState]{
	Pending:     {Starting, Offered, Aborted, TimedOut, Unplaceable},
	Starting:    {Pending, Offered, Aborted, TimedOut, Unplaceable},
	Offered:     {Pending, Fulfilled, Aborted, TimedOut, Unplaceable},
	Fulfilled:   nil,
	Aborted:     nil,
	TimedOut:    nil,
	Unplaceable: nil,
}

// Placement is a durable request for a session.
type Placement struct {
	record.Header
	State   PlacementState `json:"state"`
	FleetID string         `json:"fleetId"`
	Fleet   string         `json:"fleet"`
	// Regions are the acceptable regions, best first. Empty means any.
	Regions  []string `json:"regions,omitempty"`
	Settings Settings `json:"settings"`
	// Token made the request, for Player if it is a player token.
	Token  string `json:"token"`
	Player string `json:"player,omitempty"`
	Key    string `json:"key,omitempty"`
	// Digest tells a repeat of the request from another request with the same key.
	Digest   string        `json:"digest,omitempty"`
	Timeout  time.Duration `json:"timeout"`
	Deadline time.Time     `json:"deadline"`
	// Patient says that the requester set no time-out, so the placement may wait for a silent node.
	Patient bool `json:"patient,omitempty"`
	// Failures counts the servers that failed this placement; FailedServer is the last of them.
	Failures     int    `json:"failures,omitempty"`
	FailedServer string `json:"failedServer,omitempty"`
	LastFailure  string `json:"lastFailure,omitempty"`
	// Evicted is an idle server that was stopped to make room for this placement.
	Evicted string `json:"evicted,omitempty"`

	Server string `json:"server,omitempty"`
	// Session is the session's short id.
	Session  string   `json:"session,omitempty"`
	Endpoint Endpoint `json:"endpoint,omitzero"`
	// Finalization is what the game gave with its acknowledgement.
	Finalization map[string]string `json:"finalization,omitempty"`
}

// Meta implements record.Record.
func (p Placement) Meta() record.Meta {
	return record.Meta{Header: p.Header, Kind: record.Placement, State: string(p.State), Parent: p.FleetID, Player: p.Player, Key: p.Key}
}

// Move follows PlacementLifecycle to the state to.
func (p *Placement) Move(to PlacementState, now time.Time, reason string) {
	PlacementLifecycle.Move(&p.Header, &p.State, to, now, reason)
}

// CheckFinalization refuses finalization data outside the limits.
func CheckFinalization(data map[string]string) error {
	return words.CheckMap("the finalization data", data, 32, 128, 4096)
}

// Latency is one player's round-trip time to one region.
type Latency struct {
	Player string
	Region string
	Millis float64
}

// RankRegions orders regions by the players' mean latency, lowest first. It leaves out a region
// that some player did not measure, or measured above limit (unless limit is zero).
func RankRegions(latencies []Latency, limit float64) []string {
	players := map[string]bool{}
	byRegion := map[string]map[string]float64{}
	for _, l := range latencies {
		players[l.Player] = true
		if byRegion[l.Region] == nil {
			byRegion[l.Region] = map[string]float64{}
		}
		byRegion[l.Region][l.Player] = l.Millis
	}
	totals := map[string]float64{}
	for region, byPlayer := range byRegion {
		total, worst := 0.0, 0.0
		for _, player := range words.Keys(byPlayer) {
			total, worst = total+byPlayer[player], max(worst, byPlayer[player])
		}
		if len(byPlayer) == len(players) && (limit == 0 || worst <= limit) {
			totals[region] = total
		}
	}
	ranked := words.Keys(totals)
	slices.SortStableFunc(ranked, func(a, b string) int { return cmp.Compare(totals[a], totals[b]) })
	return ranked
}
