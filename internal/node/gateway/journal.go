package gateway

import (
	"cmp"
	"container/list"
	"maps"
	"slices"

	"github.com/berth/berth/internal/core/presence"
)

const (
	// maxEndedRecords bounds the records of ended flows of which the agent has heard nothing.
	maxEndedRecords = 20_000
	recordsPerBatch = 512
)

// entry is the latest telling of a flow. It lasts until the flow's end is confirmed.
type entry struct {
	Flow presence.Flow `json:"flow"`
	// Number is zero once this telling is confirmed.
	Number uint64 `json:"number,omitempty"`
	// Offered says that the agent may know of the flow, and so has to hear of its end.
	Offered bool `json:"offered,omitempty"`
	// Minor marks a query, or a flow that the game never answered.
	Minor bool `json:"minor,omitempty"`

	inOrder, inSpare *list.Element
}

// journal holds records until the agent has confirmed them.
type journal struct {
	last        uint64
	entries     map[string]*entry
	unconfirmed list.List
	// The entries that may be dropped, oldest first.
	spareMinor, spareMajor list.List
}

// tell replaces the flow's earlier telling. It returns the world of a record that had to make room.
func (j *journal) tell(flow presence.Flow, minor bool) (dropped string) {
	e := j.entries[flow.ID]
	if e == nil {
		e = &entry{}
	}
	j.unlink(e)
	j.last++
	e.Flow, e.Minor, e.Number = flow, minor, j.last
	j.link(e)
	if j.spareMinor.Len()+j.spareMajor.Len() <= maxEndedRecords {
		return ""
	}
	oldest := cmp.Or(j.spareMinor.Front(), j.spareMajor.Front()).Value.(*entry)
	j.unlink(oldest)
	delete(j.entries, oldest.Flow.ID)
	return oldest.Flow.World
}

func (j *journal) spares(e *entry) *list.List {
	if e.Minor {
		return &j.spareMinor
	}
	return &j.spareMajor
}

func (j *journal) link(e *entry) {
	if j.entries == nil {
		j.entries = map[string]*entry{}
	}
	j.entries[e.Flow.ID] = e
	if e.Number != 0 {
		e.inOrder = j.unconfirmed.PushBack(e)
	}
	if !e.Flow.End.IsZero() && !e.Offered {
		e.inSpare = j.spares(e).PushBack(e)
	}
}

func (j *journal) unlink(e *entry) {
	if e.inOrder != nil {
		j.unconfirmed.Remove(e.inOrder)
	}
	e.inOrder, e.Number = nil, 0
	j.keep(e)
}

func (j *journal) keep(e *entry) {
	if e.inSpare != nil {
		j.spares(e).Remove(e.inSpare)
	}
	e.inSpare = nil
}

// offer returns the oldest unconfirmed records, and the number that confirms them.
func (j *journal) offer() (flows []presence.Flow, through uint64, more bool) {
	next := j.unconfirmed.Front()
	for ; next != nil && len(flows) < recordsPerBatch; next = next.Next() {
		e := next.Value.(*entry)
		j.keep(e)
		flows, through, e.Offered = append(flows, e.Flow), e.Number, true
	}
	return flows, through, next != nil
}

func (j *journal) confirm(through uint64) {
	for j.unconfirmed.Len() > 0 {
		e := j.unconfirmed.Front().Value.(*entry)
		if e.Number > through {
			return
		}
		if j.unlink(e); !e.Flow.End.IsZero() {
			delete(j.entries, e.Flow.ID)
		}
	}
}

// all returns what restore needs.
func (j *journal) all() []*entry {
	return slices.SortedFunc(maps.Values(j.entries), func(a, b *entry) int { return cmp.Compare(a.Number, b.Number) })
}

func (j *journal) restore(entries []*entry) {
	for _, e := range entries {
		j.link(e)
		j.last = e.Number
	}
}
