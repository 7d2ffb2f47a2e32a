// Package attendance keeps control's records of who is on, from the notes of agents. Its functions follow the contract of package hosting.
//
// Notes arrive at least once and in order, maybe long after the fact. An ended record never opens again,
// but an end that control had to guess gives way to the one that was observed.
package attendance

import (
	"reflect"
	"time"

	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
)

// Subject is the world or server that a note is about.
type Subject struct {
	Host    presence.Host
	Project string
	// Gone says that the host has ended or has left the node that tells of it.
	Gone bool
}

const goneReason = "its server is gone"

func (s Subject) header(id string, start, end time.Time, reason string) record.Header {
	if end.IsZero() && s.Gone {
		end, reason = start, goneReason
	}
	return record.Header{ID: id, Project: s.Project, CreatedAt: start, EndedAt: end, Reason: reason}
}

func suppressed(tx state.Tx, project string) bool {
	p, _ := tx.Projects.Get(project)
	return p.SuppressAddresses
}

// NoteFlow records a flow. earlier is its stored record, or the zero value.
func NoteFlow(tx state.Tx, subject Subject, flow presence.Flow, earlier presence.Connection) {
	if earlier.Ended() && flow.End.IsZero() {
		return
	}
	if suppressed(tx, subject.Project) {
		flow.ClientAddress, flow.ClientIP = "", ""
	}
	c := presence.Connection{Header: subject.header(flow.ID, flow.Start, flow.End, flow.Reason), Host: subject.Host, Flow: flow, PlayerSession: earlier.PlayerSession}
	if reflect.DeepEqual(c, earlier) {
		return
	}
	if tx.Connections.Put(c); !flow.Query {
		touch(tx, subject, c.Header)
	}
}

// NoteStay records a stay. earlier is its stored record and linked that of its connection, or their zero values.
func NoteStay(tx state.Tx, subject Subject, note presence.Note, earlier presence.PlayerSession, linked presence.Connection) {
	stay := *note.Stay
	if earlier.Ended() && !stay.Over {
		return
	}
	if suppressed(tx, subject.Project) {
		stay = stay.WithoutAddress()
	}
	p := presence.PlayerSession{Header: subject.header(stay.ID, stay.Start, stay.End, stay.Reason), Host: subject.Host, Stay: stay, Link: note.Link}
	if reflect.DeepEqual(p, earlier) {
		return
	}
	tx.PlayerSessions.Put(p)
	touch(tx, subject, p.Header)
	if linked.Host.ID == subject.Host.ID && linked.PlayerSession != p.ID {
		linked.PlayerSession = p.ID
		tx.Connections.Put(linked)
	}
}

// NoteSpan records a time that a world was awake. earlier is its stored record, or the zero value.
func NoteSpan(tx state.Tx, subject Subject, period presence.Period, earlier presence.Span) {
	if !earlier.Ended() || !period.End.IsZero() {
		tx.Spans.Put(presence.Span{Header: subject.header(period.ID, period.Start, period.End, ""), Host: subject.Host})
	}
}

// NoteGateway ends the connections that an earlier gateway of node took with it.
func NoteGateway(tx state.Tx, node string, gateway presence.Period) {
	for c := range tx.ConnectionsByNode.All(node) {
		if c.Flow.Gateway != gateway.ID && c.CreatedAt.Before(gateway.Start) {
			end(&c.Header, gateway.Start, "its gateway was killed, or its machine restarted")
			tx.Connections.Put(c)
		}
	}
}

func end(h *record.Header, at time.Time, reason string) {
	if h.EndedAt, h.Reason = at, reason; at.Before(h.CreatedAt) {
		h.EndedAt = h.CreatedAt
	}
}

func touch(tx state.Tx, subject Subject, h record.Header) {
	at := h.CreatedAt
	if h.Ended() {
		at = h.EndedAt
	}
	if last, _ := tx.Activities.Get(subject.Host.ID); !subject.Gone && at.After(last.At) {
		tx.Activities.Put(presence.Activity{Header: tx.Header(subject.Host.ID, subject.Project), At: at})
	}
}

// CloseHost ends all that is open on a world or server that no node runs any more.
func CloseHost(tx state.Tx, host, reason string) {
	for c := range tx.ConnectionsByHost.All(host) {
		end(&c.Header, tx.Now, reason)
		tx.Connections.Put(c)
	}
	for p := range tx.PlayerSessionsByHost.All(host) {
		end(&p.Header, tx.Now, reason)
		tx.PlayerSessions.Put(p)
	}
	for s := range tx.SpansByHost.All(host) {
		end(&s.Header, tx.Now, reason)
		tx.Spans.Put(s)
	}
	if _, ok := tx.Activities.Get(host); ok {
		tx.Activities.Delete(host)
	}
}

// Suppress takes the addresses out of a project's open records. Ended ones keep theirs until they are pruned.
func Suppress(tx state.Tx, project string) {
	for c := range tx.Connections.Where(func(c *presence.Connection) bool { return c.Project == project }) {
		c.Flow.ClientAddress, c.Flow.ClientIP = "", ""
		tx.Connections.Put(c)
	}
	for p := range tx.PlayerSessions.Where(func(p *presence.PlayerSession) bool { return p.Project == project }) {
		p.Stay = p.Stay.WithoutAddress()
		tx.PlayerSessions.Put(p)
	}
}

// Presence is who is on one world or server now.
type Presence struct {
	Players []presence.PlayerSession
	// Connections includes Queries.
	Connections, Queries int
	// Waiting counts the connections other than queries while there is no player session at all.
	Waiting      int
	Provisional  bool
	LastActivity time.Time
}

// Of returns the presence of a world or server.
func Of(s *state.State, host string) (p Presence) {
	for session := range s.PlayerSessionsByHost.All(host) {
		p.Players, p.Provisional = append(p.Players, session), p.Provisional || session.Stay.Provisional
	}
	for c := range s.ConnectionsByHost.All(host) {
		if p.Connections++; c.Flow.Query {
			p.Queries++
		}
	}
	if len(p.Players) == 0 {
		p.Waiting = p.Connections - p.Queries
	}
	activity, _ := s.Activities.Get(host)
	p.LastActivity = activity.At
	return p
}
