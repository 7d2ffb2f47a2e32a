package gateway

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/node/sidecar"
)

// attendant is the gateway's end of an agent's connection.
type attendant struct {
	conn *link.Conn
	// requests is closed when the connection has ended.
	requests <-chan request
	greeted  bool
}

func attend(conn *link.Conn) *attendant {
	return &attendant{conn: conn, requests: sidecar.Requests[request](conn)}
}

// send drops an agent that does not read. Its next connection hears everything again.
func (a *attendant) send(message answer) {
	defer time.AfterFunc(link.Patience, a.conn.Close).Stop()
	if a.conn.Send(message) != nil {
		a.conn.Close()
	}
}

// dismiss closes the connection, if there is one, and waits for its reader.
func (a *attendant) dismiss() {
	if a == nil {
		return
	}
	a.conn.Close()
	for open := true; open; {
		_, open = <-a.requests
	}
}

func (s *server) takeNews() (a answer) {
	r := s.relay
	r.do(func() {
		a = answer{Wake: slices.Collect(maps.Keys(r.wakes)), Unconfirmed: r.alerted}
		clear(r.wakes)
	})
	return a
}

func (s *server) handle(r request) (a answer) {
	var err error
	switch r.Verb {
	case verbHello:
		s.successor.Command, s.successor.Env = r.Command, r.Env
		s.relay.do(s.relay.attend)
		a = answer{Run: s.relay.run, Build: s.build}
	case verbRestart:
		err = s.restart()
	case verbRemove, verbKeepOnly:
		// The agent gets its time to fetch the records of the last route's flows.
		if !s.isEmpty() {
			s.vacant = 0
		}
		if s.relay.do(func() { s.relay.remove(r.removes) }); r.KeepReplies {
			s.relay.replies.save()
		} else {
			err = s.relay.replies.forget(r.removes)
		}
	default:
		s.relay.do(func() { a, err = s.relay.handle(r) })
	}
	if a.Number = r.Number; err != nil {
		a.Error = err.Error()
	}
	return a
}

func (r *relay) remove(doomed func(world string) bool) {
	for world, w := range r.routes {
		if doomed(world) {
			w.remove()
		}
	}
}

func (r *relay) handle(q request) (a answer, err error) {
	switch w := r.routes[q.World]; {
	case q.Verb == verbSet && q.Route != nil:
		err = r.set(*q.Route)
	case q.Verb == verbTally:
		a.Traffic = r.tally()
	case q.Verb == verbRecords:
		r.journal.confirm(q.Confirmed)
		a.Flows, a.Through, a.Unconfirmed = r.journal.offer()
		r.alerted = false
	case !slices.Contains([]verb{verbGate, verbSurvey, verbHush, verbStore}, q.Verb):
		err = fmt.Errorf("this gateway does not know %q", q.Verb)
	case w == nil:
		err = noRoute(q.World)
	case q.Verb == verbGate:
		if err = q.Gate.check(); err == nil {
			w.setGate(q.Gate)
		}
	case q.Verb == verbSurvey:
		a.Survey, a.Unconfirmed = w.survey(), r.journal.unconfirmed.Len() > 0
	case q.Verb == verbHush:
		a.Hushed = w.hush(q.Since)
	case q.Verb == verbStore:
		for key, reply := range q.Replies {
			r.replies.put(q.World, key, reply)
		}
	}
	return a, err
}
