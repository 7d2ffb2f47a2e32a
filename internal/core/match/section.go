package match

import (
	"math"

	"github.com/berth/berth/internal/core/match/agetree"
)

// section is the part of a file in which a ticket's partners lie.
type section struct {
	index   *index
	shelves []shelf
	window  interval
	// weight counts the players in it, or the backfill tickets. It may be too high if a quick search would not see them all.
	weight int
}

// section looks up the partners of a ticket under a plan, in the waiting or the backfills of an index.
func (m *model) section(x *index, files *table[uint64, []shelf], t *ticket, p *plan, facet *symbol) section {
	s := section{index: x, shelves: files.entries[m.fileKey(x, t.lead(), facet)], window: everywhere}
	if x.byRegion {
		end, _ := findShelf(s.shelves, label{tier: x.tierOf(p.slowest()) + 1})
		s.shelves = s.shelves[:end]
	}
	for _, spread := range p.spreads {
		if spread.column == x.axis {
			s.window = t.window(spread)
		}
	}
	m.work += costTicket
	for _, shelf := range s.shelves {
		s.weight += shelf.Weight(s.window.low, s.window.high, 4*p.most+2*quickSample)
		if m.work += costTicket; s.window != everywhere {
			m.work += costTree
		}
	}
	return s
}

// open points a cursor at the section.
func (s *section) open(cursor *agetree.Cursor[*ticket]) {
	cursor.Reset(s.window.low, s.window.high)
	for _, shelf := range s.shelves {
		cursor.Add(shelf.Tree)
	}
}

// appendNeighbours appends up to each tickets of a shelf from either side of where a ticket would stand in it.
func (s *section) appendNeighbours(list []*ticket, shelf shelf, t *ticket, each int) []*ticket {
	key := agetree.Key{Age: t.age}
	if lead := t.lead(); lead != nil {
		key.Position = s.index.position(lead)
	}
	list = shelf.AppendBefore(list, key, s.window.low, len(list)+each)
	return shelf.AppendFrom(list, key, s.window.high, len(list)+each+1)
}

// appendLowest appends the tickets at the low end of a shelf.
func (s *section) appendLowest(list []*ticket, shelf shelf, count int) []*ticket {
	return shelf.AppendFrom(list, agetree.Key{Position: s.window.low, Age: agetree.Age{Created: math.MinInt64}}, s.window.high, len(list)+count)
}

// appendHighest appends the tickets at the high end of a shelf.
func (s *section) appendHighest(list []*ticket, shelf shelf, count int) []*ticket {
	return shelf.AppendBefore(list, agetree.Key{Position: s.window.high, Age: agetree.Age{Created: math.MaxInt64}}, s.window.low, len(list)+count)
}

func (s *section) axis() int { return s.index.axis }
