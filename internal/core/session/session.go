// Package session defines placements, the sessions that they ask for, and the seats in those.
package session

import (
	"cmp"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/words"
)

// These limits are GameLift's, so that every session can be shown to its SDKs.
const (
	MaxSeats         = 200
	maxName          = 1024
	maxData          = 256 << 10
	maxProperties    = 16
	maxPropertyKey   = 32
	maxPropertyValue = 96
)

// HomeRegion is the region in every session id. The GameLift SDKs refuse one that is not shaped like AWS's.
const HomeRegion = "us-east-1"

// FullID returns the id that clients and games know a session by.
func FullID(fleetID, shortID string) string {
	return "arn:aws:gamelift:" + HomeRegion + "::gamesession/" + fleetID + "/" + shortID
}

// IDPrefix starts every short id.
const IDPrefix = "gsess"

// ShortID returns the end of a session's id, which identifies it on its own. That is the last
// part, or the last two where the requester has named the session: see Placement.SessionName.
func ShortID(id string) string {
	last := strings.LastIndexByte(id, '/')
	if before := strings.LastIndexByte(id[:max(last, 0)], '/'); last >= 0 && strings.HasPrefix(id[before+1:], IDPrefix+"-") {
		return id[before+1:]
	}
	return id[last+1:]
}

// State is the state of a session.
type State string

// The states of a session.
const (
	// Activating: the game has been told of the session and has not yet acknowledged it.
	Activating State = "activating"
	Active     State = "active"
	// Ending: its server will be stopped. Players stay and may reconnect, but no seat is given out.
	Ending State = "ending"
	Ended  State = "ended"
	// Failed: it never became active.
	Failed State = "failed"
)

// Lifecycle is the transition table of a session.
var Lifecycle = record.Lifecycle[State]{
	Activating: {Active, Failed},
	Active:     {Ending, Ended},
	Ending:     {Ended},
	Ended:      nil,
	Failed:     nil,
}

// Settings are what a requester says about a session, and what its game is told.
type Settings struct {
	Name       string            `json:"name,omitempty"`
	Seats      int               `json:"seats"`
	Properties map[string]string `json:"properties,omitempty"`
	Data       string            `json:"data,omitempty"`
	Options    map[string]string `json:"options,omitempty"`
	// Creator is whoever a backend says that it asks for.
	Creator string `json:"creator,omitempty"`
}

// Validate refuses settings outside the limits. Options are for the fleet to check.
func (s Settings) Validate(maxSeats int) error {
	if s.Seats < 1 || s.Seats > maxSeats {
		return fault.Invalid.Errorf("seats must be between 1 and %d, not %d", maxSeats, s.Seats)
	}
	return cmp.Or(
		words.CheckLine("the session name", s.Name, maxName),
		words.CheckLine("the creator", s.Creator, maxName),
		words.CheckSize("the session data", s.Data, maxData),
		words.CheckMap("properties", s.Properties, maxProperties, maxPropertyKey, maxPropertyValue),
	)
}

// Endpoint is where players reach a session.
type Endpoint struct {
	Region  string         `json:"region,omitempty"`
	Host    string         `json:"host,omitempty"`
	DNSName string         `json:"dnsName,omitempty"`
	Ports   map[string]int `json:"ports,omitempty"`
}

// EndRequest is a way to ask for a session's end.
type EndRequest string

// The ways.
const (
	Gracefully EndRequest = "graceful"
	Forcibly   EndRequest = "forced"
)

// Session is one hosted match on one server. Header.ID is its short id.
type Session struct {
	record.Header
	State     State    `json:"state"`
	FleetID   string   `json:"fleetId"`
	Fleet     string   `json:"fleet"`
	Placement string   `json:"placement"`
	Server    string   `json:"server"`
	Node      string   `json:"node"`
	Endpoint  Endpoint `json:"endpoint"`
	Settings  Settings `json:"settings"`
	// Player asked for the session with a player token.
	Player string `json:"player,omitempty"`
	// Match is the match that it hosts, if a matchmaker made it.
	Match string `json:"match,omitempty"`
	// Kicks and Answers hold the latest of each, oldest first.
	Kicks   []Kick   `json:"kicks,omitempty"`
	Answers []Answer `json:"answers,omitempty"`
	// Closed is the deny-all policy: no new seat is reserved.
	Closed bool `json:"closed,omitempty"`

	// Expendable says that its owner would let it be stopped to scale down. Berth never does that.
	Expendable bool `json:"expendable,omitempty"`
	// EndRequest is set if somebody asked for its end.
	EndRequest EndRequest `json:"endRequest,omitempty"`

	// The fleet's limits as they were when the session was made.
	MaxSeats    int           `json:"maxSeats"`
	AckTimeout  time.Duration `json:"ackTimeout"`
	SeatTimeout time.Duration `json:"seatTimeout"`
	JoinTimeout time.Duration `json:"joinTimeout,omitempty"`
	TimeLimit   time.Duration `json:"timeLimit,omitempty"`

	// AckBy is when an activating session is given up.
	AckBy time.Time `json:"ackBy,omitzero"`
	// JoinBy is when the session is reaped. It is zero once somebody has joined, and where joins are not reported.
	JoinBy time.Time `json:"joinBy,omitzero"`
	// EndBy is when the time limit is reached.
	EndBy time.Time `json:"endBy,omitzero"`
}

// Meta implements record.Record.
func (s Session) Meta() record.Meta {
	return record.Meta{Header: s.Header, Kind: record.Session, State: string(s.State), Parent: s.FleetID, Player: s.Player}
}

// FullID returns the id that clients and games know the session by.
func (s Session) FullID() string { return FullID(s.FleetID, s.ID) }

// Move follows Lifecycle to the state to.
func (s *Session) Move(to State, now time.Time, reason string) {
	Lifecycle.Move(&s.Header, &s.State, to, now, reason)
}

// NotActive is the refusal of a call that needs the session to be active.
func (s Session) NotActive() error {
	if s.Reason == "" {
		return fault.SessionNotActive.Errorf("session %s is %s, not active", s.ID, s.State)
	}
	return fault.SessionNotActive.Errorf("session %s is %s, not active: %s", s.ID, s.State, s.Reason)
}
