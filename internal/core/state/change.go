package state

import "github.com/berth/berth/internal/core/presence"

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
