package match

import (
	"cmp"
	"math"
	"slices"
)

// lane is one part of the search for a ticket: a plan, and if the plan needs them, a region and a string that all players share.
type lane struct {
	plan   *plan
	region *symbol
	// text is in the text column textColumn.
	text       *symbol
	textColumn int
	// section holds all tickets that can be in the lane, and perhaps others.
	section
}

// maxLanes bounds the lanes of a plan.
const maxLanes = 256

// appendLanes appends the lanes of a plan in which enough players wait, the ticket's faster regions first.
func (m *model) appendLanes(lanes []lane, t *ticket, p *plan) []lane {
	base := lane{plan: p, section: section{weight: math.MaxInt}}
	plain := m.indexes[0]
	if t.lead() == nil {
		base.section = m.section(plain, &plain.waiting, t, p, nil)
		return appendIfEnough(lanes, base, t)
	}
	for _, x := range p.indexes {
		if !x.faceted() {
			base.narrow(m.section(x, &x.waiting, t, p, nil))
		}
	}
	if !base.enoughFor(t) {
		return lanes
	}
	start := len(lanes)
	lanes = m.appendRegions(lanes, base, t)
	lanes = m.divideByText(lanes, start, t, p)
	for i := start; i < len(lanes); i++ {
		if lanes[i].index == nil {
			lanes[i].section = m.section(plain, &plain.waiting, t, p, nil)
		}
	}
	return lanes
}

func (l *lane) narrow(s section) {
	if s.weight < l.weight {
		l.section = s
	}
}

func (l *lane) enoughFor(t *ticket) bool {
	if t.backfill != nil {
		return l.weight > 0
	}
	return l.weight >= l.plan.fewest
}

func appendIfEnough(lanes []lane, l lane, t *ticket) []lane {
	if l.enoughFor(t) {
		return append(lanes, l)
	}
	return lanes
}

// appendRegions appends a lane for each region in which the ticket may play, or the lane as it is if the plan leaves the region open.
func (m *model) appendRegions(lanes []lane, base lane, t *ticket) []lane {
	p := base.plan
	in := func(region *symbol) lane {
		l := base
		l.region = region
		for _, x := range p.indexes {
			if x.byRegion && region != nil {
				l.narrow(m.section(x, &x.waiting, t, p, region))
			}
		}
		return l
	}
	switch {
	case len(p.latency) == 0:
		return append(lanes, base)
	case t.backfill != nil:
		return appendIfEnough(lanes, in(m.indexedRegion(t.backfill)), t)
	}
	for _, ping := range t.pings {
		if m.hostable(ping.region) && p.reaches(&t.party, ping.region) {
			lanes = appendIfEnough(lanes, in(ping.region), t)
		}
	}
	return lanes
}

// reaches reports whether a party is fast enough to a region.
func (p *plan) reaches(party *party, region *symbol) bool {
	for _, r := range p.latency {
		if ping := party.pingTo(region); ping == nil || compareNumber(ping.under(r.Aggregation), r.MaxLatency) > 0 {
			return false
		}
	}
	return true
}

// divideByText replaces each lane from start on with one for each string of the ticket, in the column that the fewest players share.
func (m *model) divideByText(lanes []lane, start int, t *ticket, p *plan) []lane {
	var rarest *index
	fewest := math.MaxInt
	for _, x := range p.indexes {
		if x.byText == none {
			continue
		}
		players := 0
		for _, text := range t.lead().lists(x.byText)[0] {
			players += m.section(x, &x.waiting, t, p, text).weight
		}
		if players < fewest {
			rarest, fewest = x, players
		}
	}
	if rarest == nil {
		return lanes
	}
	end := len(lanes)
	for _, text := range t.lead().lists(rarest.byText)[0] {
		holders := m.section(rarest, &rarest.waiting, t, p, text)
		for i := start; i < end && len(lanes)-end < maxLanes; i++ {
			l := lanes[i]
			l.text, l.textColumn = text, rarest.byText
			l.narrow(holders)
			lanes = appendIfEnough(lanes, l, t)
		}
	}
	return slices.Delete(lanes, start, end)
}

// sortByLatency puts the lanes of a ticket's faster regions first, and otherwise keeps their order.
func sortByLatency(lanes []lane, t *ticket) {
	millis := func(l *lane) float64 {
		if ping := t.pingTo(l.region); ping != nil {
			return ping.avg
		}
		return math.Inf(1)
	}
	slices.SortStableFunc(lanes, func(a, b lane) int { return cmp.Compare(millis(&a), millis(&b)) })
}
