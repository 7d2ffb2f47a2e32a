package state

import (
	"slices"

	"github.com/berth/berth/internal/core/fleet"
)

// Mark returns the present position in the journal.
func (s *State) Mark() int { return len(s.journal) }

// Undo reverts every write since mark.
func (s *State) Undo(mark int) {
	for _, change := range slices.Backward(s.journal[mark:]) {
		change.table.set(change.id, change.Old)
	}
	s.journal = s.journal[:mark]
}

// Changes returns the uncommitted writes in order.
func (s *State) Changes() []Change { return s.journal }

// Committed empties the journal, and drops the records that have ended: the store alone holds them now.
func (s *State) Committed() {
	for _, change := range s.journal {
		if change.New != nil && change.New.Meta().Ended() {
			change.table.set(change.id, nil)
		}
		// Not sooner, since an undo would not bring the link back.
		if _, wasCompute := change.Old.(fleet.Compute); wasCompute && change.New == nil {
			delete(s.Links, change.id)
			delete(s.Working, change.id)
		}
	}
	s.journal = nil
}
