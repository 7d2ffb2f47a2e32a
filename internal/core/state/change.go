package state

import (
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/record"
)

// Change is one write to a table. Old is nil for a new record, and New is nil for a deleted one.
type Change struct {
	Old, New record.Record
	table    anyTable
	id       string
}

// Record returns the record after the change, or before it if it was deleted.
func (c Change) Record() record.Record {
	if c.New == nil {
		return c.Old
	}
	return c.New
}

// Ends reports whether the change ends its record. One without an Old had ended before.
func (c Change) Ends() bool {
	return c.New != nil && c.New.Meta().Ended() && c.Old != nil && !c.Old.Meta().Ended()
}

// EndsWait reports whether the change is the first to tell how long a player's connection was held while its world woke.
func (c Change) EndsWait() bool {
	after, _ := c.New.(presence.Connection)
	before, live := c.Old.(presence.Connection)
	// An ended connection is written again when a player session is linked to it.
	return hasWaited(after) && !hasWaited(before) && (live || after.PlayerSession == "")
}

func hasWaited(c presence.Connection) bool {
	return c.Flow.ServerWasAsleep && !c.Flow.Query && (c.Flow.BackendAddress != "" || c.Ended() && c.Flow.Wait > 0)
}
