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
	State PlacementState `json:"state"`
	// FleetID and Fleet are empty while a placement with a Route has no server.
	FleetID string `json:"fleetId"`
	Fleet   string `json:"fleet"`
	// Regions are the acceptable regions, best first. Empty means any.
	Regions  []string `json:"regions,omitempty"`
	Settings Settings `json:"settings"`
	// Route is set if the placement goes through a queue.
	Route *Route `json:"route,omitempty"`
	// Party gets seats in the commit that fulfils the placement.
	Party []Guest `json:"party,omitempty"`
	// Name is what the requester calls the placement, and SessionName what it wants its session's id to end with.
	Name        string `json:"name,omitempty"`
	SessionName string `json:"sessionName,omitempty"`
	// OneSession says that the requester learns of the session before it is active, so no other may take its place.
	// Such a placement does not wait for capacity either.
	OneSession bool `json:"oneSession,omitempty"`
	// LostSession is that one session, if it failed.
	LostSession string `json:"lostSession,omitempty"`
	// Token made the request, for Player if it is a player token.
	Token  string `json:"token"`
	Player string `json:"player,omitempty"`
	Key    string `json:"key,omitempty"`
	// Match is the match that asks, if a matchmaker does.
	Match string `json:"match,omitempty"`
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
	// Seats holds the party's seats by player.
	Seats map[string]string `json:"seats,omitempty"`
}

// Route is where a queue may put a placement. It is fixed when the placement is made.
type Route struct {
	QueueID string `json:"queueId"`
	Queue   string `json:"queue"`
	// Choices is in the order of preference.
	Choices []Choice `json:"choices,omitempty"`
	Wishes
}

// Wishes are what a requester tells a queue.
type Wishes struct {
	Latencies []Latency `json:"latencies,omitempty"`
	// Preferred regions come before all others, and with OnlyPreferred there are no others.
	Preferred     []string `json:"preferred,omitempty"`
	OnlyPreferred bool     `json:"onlyPreferred,omitempty"`
}

// Choice is one fleet in one region, or in any if Region is empty.
type Choice struct {
	FleetID string `json:"fleetId"`
	Region  string `json:"region,omitempty"`
	// After is the placement's age from which the queue's latency limits allow the choice.
	After time.Duration `json:"after,omitempty"`
}

// Meta implements record.Record. A placement is listed under its queue if it has one, and otherwise under its fleet.
func (p Placement) Meta() record.Meta {
	meta := record.Meta{Header: p.Header, Kind: record.Placement, State: string(p.State), Parent: p.FleetID, Player: p.Player, Key: p.Key}
	if p.Route != nil {
		meta.Parent = p.Route.QueueID
	}
	return meta
}

// KnownAs is the id that the requester uses.
func (p Placement) KnownAs() string { return cmp.Or(p.Name, p.ID) }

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
	Player string  `json:"player"`
	Region string  `json:"region"`
	Millis float64 `json:"millis"`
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
