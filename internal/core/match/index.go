package match

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/core/match/agetree"
)

// none stands for no column, team or candidate.
const none = -1

// index files tickets by what their partners must have in common with them, and orders each file along an axis.
type index struct {
	// alike has the text columns whose values select the file.
	alike []int
	// A ticket is filed once for each of its regions if byRegion is set, or for each of its strings in the column byText.
	byRegion bool
	byText   int
	// axis is a number column. Without one, a file is ordered by age.
	axis int
	// tiers are the highest latencies that the plans with this index allow, in rising order.
	tiers []float64

	waiting, backfills table[uint64, []shelf]
}

// shelf holds the tickets of one kind and tier in a file, weighed by their players. A file's shelves are in order of tier.
type shelf struct {
	label
	agetree.Tree[*ticket]
}

type label struct{ tier, kind int32 }

// maxTiers bounds the shelves that expansions of a latency make.
const maxTiers = 4

// tierOf returns the first tier that allows a latency, or one past the last.
func (x *index) tierOf(millis float64) int32 {
	tier := 0
	for tier < len(x.tiers) && compareNumber(millis, x.tiers[tier]) > 0 {
		tier++
	}
	return int32(tier)
}

// maxIndexes bounds the memory of a ticket, and the cost of adding one.
const maxIndexes = 8

func (m *model) chooseIndexes() {
	m.indexes = []*index{{byText: none, axis: none}}
	for _, s := range m.stages {
		for _, p := range slices.Concat(s.plans, s.backfillPlans) {
			for _, wanted := range m.wantedIndexes(p) {
				if x := m.share(wanted); x != nil {
					p.indexes = appendNew(p.indexes, x)
				}
			}
			if len(p.indexes) == 0 {
				p.indexes = m.indexes[:1:1]
			}
		}
	}
}

func (m *model) wantedIndexes(p *plan) (wanted []index) {
	var axes []int
	for _, s := range p.spreads[:min(3, len(p.spreads))] {
		axes = append(axes, s.column)
	}
	if len(m.criteria) > 0 && m.criteria[0].numeric() {
		axes = appendNew(axes, m.criteria[0].column)
	}
	if len(axes) == 0 {
		axes = append(slices.Clip(p.related), none)[:1]
	}
	if len(p.latency) > 0 {
		wanted = append(wanted, index{alike: p.alike, byRegion: true, byText: none, axis: axes[0], tiers: []float64{p.slowest()}})
	}
	for _, column := range p.shared[:min(2, len(p.shared))] {
		wanted = append(wanted, index{alike: p.alike, byText: column, axis: axes[0]})
	}
	if len(wanted) > 0 {
		axes = axes[1:]
	}
	for _, axis := range axes {
		wanted = append(wanted, index{alike: p.alike, byText: none, axis: axis})
	}
	for _, lean := range p.leans {
		wanted = append(wanted, index{alike: p.alike, byText: none, axis: lean.column})
	}
	return wanted
}

// slowest returns a bound on the latency of a party's fastest member.
func (p *plan) slowest() float64 {
	slowest := everywhere.high
	for _, r := range p.latency {
		slowest = min(slowest, r.MaxLatency)
	}
	return slowest
}

// share returns the model's index of the wanted form, or nil if there are too many already.
func (m *model) share(wanted index) *index {
	for _, x := range m.indexes {
		if slices.Equal(x.alike, wanted.alike) && x.byRegion == wanted.byRegion && x.byText == wanted.byText && x.axis == wanted.axis {
			x.tiers = slices.Compact(slices.Sorted(slices.Values(append(x.tiers, wanted.tiers...))))
			if len(x.tiers) > maxTiers {
				x.tiers = slices.Delete(x.tiers, maxTiers-1, maxTiers)
			}
			return x
		}
	}
	if len(m.indexes) == maxIndexes {
		return nil
	}
	m.indexes = append(m.indexes, &wanted)
	return &wanted
}

func (x *index) faceted() bool { return x.byRegion || x.byText != none }

func (x *index) position(p *party) float64 {
	if x.axis == none {
		return 0
	}
	return p.numbers[x.axis]
}

// fileKey returns the key of a party's file for one of its regions or strings, or for none.
func (m *model) fileKey(x *index, lead *party, facet *symbol) (key uint64) {
	for _, column := range x.alike {
		key = mix(key, m.tally.fingerprint(lead.lists(column)[0]))
	}
	if facet != nil {
		key = mix(key, facet.hash)
	}
	return key
}

// vacantKey files the backfill tickets in which nobody is seated, in the plain index alone.
const vacantKey = 1

// facets appends the regions or strings under which an index files a ticket. Nil stands for none in particular.
func (m *model) facets(list []*symbol, x *index, t *ticket) []*symbol {
	switch {
	case x.byText != none:
		return append(list, t.lead().lists(x.byText)[0]...)
	case x.byRegion && t.backfill == nil:
		for _, ping := range t.pings {
			if m.hostable(ping.region) && int(x.tierOf(ping.least)) < len(x.tiers) {
				list = append(list, ping.region)
			}
		}
		return list
	case x.byRegion:
		return append(list, m.indexedRegion(t.backfill))
	}
	return append(list, nil)
}

// indexedRegion returns a region under which all who can join a backfill are filed, if there is one.
func (m *model) indexedRegion(b *backfill) *symbol {
	if len(b.regions) > 0 && m.hostable(b.regions[0]) {
		return b.regions[0]
	}
	return nil
}

// filings calls a function for each place of a ticket in the indexes.
func (m *model) filings(t *ticket, visit func(files *table[uint64, []shelf], file uint64, on label, key agetree.Key)) {
	lead := t.lead()
	if lead == nil {
		visit(&m.indexes[0].backfills, vacantKey, label{}, agetree.Key{Age: t.age})
		return
	}
	var room [8]*symbol
	for _, x := range m.indexes {
		files := &x.waiting
		if t.backfill != nil {
			files = &x.backfills
		}
		for _, facet := range m.facets(room[:0], x, t) {
			m.work += costTree
			on := label{kind: int32(t.kind)}
			if x.byRegion && t.backfill == nil {
				on.tier = x.tierOf(t.pingTo(facet).least)
			}
			visit(files, m.fileKey(x, lead, facet), on, agetree.Key{Position: x.position(lead), Age: t.age})
		}
	}
}

func findShelf(shelves []shelf, on label) (at int, found bool) {
	return slices.BinarySearchFunc(shelves, on, func(s shelf, on label) int { return int(cmp.Or(s.tier-on.tier, s.kind-on.kind)) })
}

func (m *model) file(t *ticket) {
	m.filings(t, func(files *table[uint64, []shelf], file uint64, on label, key agetree.Key) {
		shelves := files.entries[file]
		at, found := findShelf(shelves, on)
		if !found {
			shelves = slices.Insert(shelves, at, shelf{label: on})
			files.put(file, shelves)
		}
		shelves[at].Insert(key, max(1, t.size), t)
	})
}

func (m *model) unfile(t *ticket) {
	m.filings(t, func(files *table[uint64, []shelf], file uint64, on label, key agetree.Key) {
		shelves := files.entries[file]
		at, _ := findShelf(shelves, on)
		shelves[at].Delete(key)
		switch {
		case !shelves[at].Empty():
		case len(shelves) == 1:
			files.drop(file)
		default:
			files.put(file, slices.Delete(shelves, at, at+1))
		}
	})
}
