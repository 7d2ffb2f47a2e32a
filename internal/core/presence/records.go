package presence

import (
	"time"

	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/record"
)

// State is the state of a connection, a player session or a span.
type State string

// The states.
const (
	Active State = "active"
	Ended  State = "ended"
)

// Lifecycle is the transition table of all three.
var Lifecycle = record.Lifecycle[State]{Active: {Ended}, Ended: nil}

func meta(h record.Header, kind record.Kind, host Host) record.Meta {
	m := record.Meta{Header: h, Kind: kind, State: string(Active), Parent: host.ID}
	if h.Ended() {
		m.State = string(Ended)
	}
	return m
}

// Host is the world, or the server of a fleet, that something was observed on.
type Host struct {
	ID    string `json:"id"`
	World string `json:"world,omitempty"`
	Fleet string `json:"fleet,omitempty"`
	Game  string `json:"game,omitempty"`
	Node  string `json:"node"`
}

// Connection is a flow that a gateway saw.
type Connection struct {
	record.Header
	Host Host `json:"host"`
	Flow Flow `json:"flow"`
	// PlayerSession is the one that is believed to have come on this connection.
	PlayerSession string `json:"playerSession,omitempty"`
}

// Meta implements record.Record.
func (c Connection) Meta() record.Meta { return meta(c.Header, record.Connection, c.Host) }

// PlayerSession is a stay that a game's log reported.
type PlayerSession struct {
	record.Header
	Host Host         `json:"host"`
	Stay gamelog.Stay `json:"stay"`
	Link Link         `json:"link,omitzero"`
}

// Meta implements record.Record.
func (p PlayerSession) Meta() record.Meta {
	m := meta(p.Header, record.PlayerSession, p.Host)
	m.Player, m.Key = p.Stay.Key, p.Host.Fleet
	return m
}

// Counts reports whether the session may be acted on or billed.
func (p PlayerSession) Counts() bool { return !p.Stay.Provisional && !p.Link.Unconfirmed }

// Span is one time that a world was awake, from the start of its wake until it was asleep again.
type Span struct {
	record.Header
	Host Host `json:"host"`
}

// Meta implements record.Record.
func (s Span) Meta() record.Meta { return meta(s.Header, record.Span, s.Host) }

// Activity is when anything last happened on the host with the same id.
type Activity struct {
	record.Header
	At time.Time `json:"at"`
}

// Meta implements record.Record.
func (a Activity) Meta() record.Meta {
	return record.Meta{Header: a.Header, Kind: record.Activity, State: string(Active)}
}

// Note is one observation on its way from an agent to control. It has one of Flow, Stay, Span and Gateway, and is safe to repeat.
type Note struct {
	// Host is the id of a world or a server.
	Host string        `json:"host,omitempty"`
	Flow *Flow         `json:"flow,omitempty"`
	Stay *gamelog.Stay `json:"stay,omitempty"`
	Link Link          `json:"link,omitzero"`
	Span *Period       `json:"span,omitempty"`
	// Gateway says from when on the node has had the gateway with this id. The flows of any other have ended.
	Gateway *Period `json:"gateway,omitempty"`
}

// Period is something with a beginning and, once it is over, an end.
type Period struct {
	ID    string    `json:"id"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`
}
