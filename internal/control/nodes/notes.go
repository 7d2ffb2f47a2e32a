package nodes

import (
	"cmp"
	"context"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/attendance"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/world"
)

// lookUp is engine.Find with the zero value for a record that does not exist.
func lookUp[T record.Record](ctx context.Context, s store.Store, table *state.Table[T], id string) (value T, err error) {
	if id == "" {
		return value, nil
	}
	if value, err = engine.Find(ctx, s, table, id); fault.NotFound.Is(err) {
		err = nil
	}
	return value, err
}

// record takes in a node's notes. Only a failing store refuses them: one that makes no sense is dropped, or it would hold up the rest for ever.
func (h *Hub) record(ctx context.Context, tx state.Tx, node string, notes []presence.Note) error {
	for _, note := range notes {
		if note.Gateway != nil {
			attendance.NoteGateway(tx, node, *note.Gateway)
		}
		subject, err := h.subject(ctx, tx, node, note.Host)
		if err == nil && subject.Host.ID != "" {
			err = h.recordOne(ctx, tx, subject, note)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *Hub) subject(ctx context.Context, tx state.Tx, node, id string) (attendance.Subject, error) {
	if world.IsID(id) {
		w, err := lookUp(ctx, h.store, tx.Worlds, id)
		host := presence.Host{ID: w.ID, World: w.Name, Game: w.Spec.Game, Node: node}
		return attendance.Subject{Host: host, Project: w.Project, Gone: w.Ended() || w.Node != node}, err
	}
	server, err := lookUp(ctx, h.store, tx.Servers, id)
	if server.Node != node {
		return attendance.Subject{}, err
	}
	host := presence.Host{ID: server.ID, Fleet: server.Fleet, Game: server.Game, Node: node}
	return attendance.Subject{Host: host, Project: server.Project, Gone: server.Ended()}, err
}

func (h *Hub) recordOne(ctx context.Context, tx state.Tx, subject attendance.Subject, note presence.Note) error {
	// Each of the three decisions is undone with the operation if its look-up failed.
	switch {
	case note.Flow != nil:
		earlier, err := lookUp(ctx, h.store, tx.Connections, note.Flow.ID)
		attendance.NoteFlow(tx, subject, *note.Flow, earlier)
		return err
	case note.Stay != nil:
		earlier, err := lookUp(ctx, h.store, tx.PlayerSessions, note.Stay.ID)
		linked, linkErr := lookUp(ctx, h.store, tx.Connections, note.Link.Connection)
		attendance.NoteStay(tx, subject, note, earlier, linked)
		return cmp.Or(err, linkErr)
	case note.Span != nil:
		earlier, err := lookUp(ctx, h.store, tx.Spans, note.Span.ID)
		attendance.NoteSpan(tx, subject, *note.Span, earlier)
		return err
	default:
		return nil
	}
}
