package gamelift

import (
	"cmp"
	"strings"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

// finder reads committed records from the store, or inside an operation also those of its own group from s.
type finder struct {
	call
	s *state.State
}

func (c call) stored() finder            { return finder{call: c} }
func (c call) within(tx state.Tx) finder { return finder{c, tx.State} }

// byID hides a record of another project exactly as if it did not exist.
func byID[T record.Record](f finder, table func(*state.State) *state.Table[T], id string) (found T, err error) {
	if f.s == nil {
		found, err = store.Get[T](f.ctx, f.Store, id)
	} else {
		found, err = engine.Find(f.ctx, f.Store, table(f.s), id)
	}
	if err == nil && !f.Sees(found.Meta()) {
		var none T
		return none, store.NotFound(found.Meta().Kind, id)
	}
	return found, err
}

// byKey returns the latest record that the caller has made under a name of its own.
func byKey[T record.Record](f finder, index func(*state.State) *state.Index[string, T], name string) (found T, err error) {
	var all []T
	if f.s != nil {
		all, err = engine.FindByKey(f.ctx, f.Store, index(f.s), f.ScopedKey(name), 1)
	} else if name != "" {
		all, _, err = store.Page[T](f.ctx, f.Store, store.Query{Key: f.ScopedKey(name), NewestFirst: true, Limit: 1})
	}
	if err != nil || len(all) == 0 {
		return found, cmp.Or(err, store.NotFound(found.Meta().Kind, name))
	}
	return all[len(all)-1], nil
}

func (f finder) placementCalled(name string) (session.Placement, error) {
	return byKey(f, func(s *state.State) *state.Index[string, session.Placement] { return s.PlacementsByKey }, name)
}

func (f finder) placement(id string) (session.Placement, error) {
	p, err := f.placementCalled(id)
	if fault.NotFound.Is(err) {
		return byID(f, func(s *state.State) *state.Table[session.Placement] { return s.Placements }, id)
	}
	return p, err
}

func (f finder) ticketCalled(name string) (ticket.Ticket, error) {
	return byKey(f, func(s *state.State) *state.Index[string, ticket.Ticket] { return s.TicketsByKey }, name)
}

func (f finder) ticket(id string) (ticket.Ticket, error) {
	t, err := f.ticketCalled(id)
	if fault.NotFound.Is(err) {
		return byID(f, func(s *state.State) *state.Table[ticket.Ticket] { return s.Tickets }, id)
	}
	return t, err
}

func (f finder) sessionByID(short string) (session.Session, error) {
	return byID(f, func(s *state.State) *state.Table[session.Session] { return s.Sessions }, short)
}

// session also takes the ARN that AWS would have made of an idempotency token or a placement's id, which some backends put together.
func (f finder) session(arn string) (session.Session, error) {
	short := session.ShortID(arn)
	s, err := f.sessionByID(short)
	if !fault.NotFound.Is(err) {
		return s, err
	}
	for _, name := range []string{sessionKey(short), short} {
		p, keyErr := f.placementCalled(name)
		if keyErr != nil && !fault.NotFound.Is(keyErr) {
			return s, keyErr
		}
		if id := sessionOf(p); id != "" && strings.Contains(arn, "/"+p.FleetID+"/") {
			return f.sessionByID(id)
		}
	}
	return s, err
}

// sessionKey keeps the tokens of CreateGameSession apart from the ids of placements, which have no blank.
func sessionKey(token string) string { return "session " + token }
