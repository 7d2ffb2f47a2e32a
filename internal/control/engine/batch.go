package engine

import (
	"reflect"
	"slices"
	"time"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/world"
)

// newBatch holds the last form of each changed record, and an event for each step on the way.
func newBatch(base store.Position, changes []state.Change, now time.Time) store.Batch {
	batch := store.Batch{Base: base}
	written := make(map[state.Pair]bool, len(changes))
	for _, change := range slices.Backward(changes) {
		meta := change.Record().Meta()
		key := state.Pair{string(meta.Kind), meta.ID}
		switch {
		case written[key]:
		case change.New == nil:
			batch.Deletes = append(batch.Deletes, meta)
		default:
			batch.Puts = append(batch.Puts, change.New)
		}
		written[key] = true
	}
	slices.Reverse(batch.Puts)
	for _, change := range changes {
		if event, ok := eventOf(change); ok {
			event.Seq, event.Time = base.LastEvent+int64(len(batch.Events))+1, now
			batch.Events = append(batch.Events, event)
		}
	}
	return batch
}

// EventKinds lists the kinds of record that have events.
var EventKinds = []record.Kind{
	record.Node, record.Game, record.Fleet, record.Server, record.Placement, record.Session, record.Seat,
	record.Matchmaker, record.Ticket, record.Match, record.World, record.Backup, record.PlayerSession,
}

func eventOf(change state.Change) (event store.Event, ok bool) {
	meta := change.Record().Meta()
	if change.New == nil {
		meta.State, meta.Reason = "deleted", ""
	}
	sameState := change.Old != nil && change.Old.Meta().State == meta.State
	event = store.Event{Project: meta.Project, Kind: meta.Kind, ID: meta.ID, State: meta.State, Reason: meta.Reason, Player: meta.Player}
	switch r := change.Record().(type) {
	case game.Game:
		event.ID, sameState = r.Name, false
	case fleet.Fleet:
		event.ID, sameState = r.Name, false
	case ticket.Matchmaker:
		before, existed := change.Old.(ticket.Matchmaker)
		event.ID, sameState = r.Name, existed && sameState && reflect.DeepEqual(before.Spec, r.Spec)
	case ticket.Ticket:
		event.Session = r.Session
	case ticket.Match:
		event.Session = r.Session
	case world.World:
		event.ID = r.Name
	case session.Session:
		event.ID = r.FullID()
	case session.Seat:
		event.Session = session.FullID(r.FleetID, r.Session)
	}
	return event, !sameState && slices.Contains(EventKinds, meta.Kind)
}
