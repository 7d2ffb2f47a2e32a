package match

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/core/flexmatch"
)

// model is a rule set compiled for one pool.
type model struct {
	source *flexmatch.RuleSet
	layout
	judge
	stages []*stage
	// twins gives each team the first one that can stand in for it.
	twins []int
	preferences

	// indexes starts with the plain one, which orders tickets by age alone.
	indexes []*index
	// kinds numbers the kinds of ticket that have been seen.
	kinds map[uint64]int
	// trial is for judging a ticket apart from the search.
	trial *lineup
}

func newModel(source *flexmatch.RuleSet, options Options) *model {
	m := &model{source: source, kinds: map[uint64]int{}, trial: newLineup(len(source.Stages[0].Teams))}
	for _, region := range options.Regions {
		m.hosts = appendNew(m.hosts, m.intern(region))
	}
	c := newCompiler(source, &m.layout)
	for i := range source.Stages {
		m.stages = append(m.stages, newStage(i, source.Stages[i].Teams, c.stage(&source.Stages[i]), options.MaxPlayers))
	}
	m.twins, m.preferences = c.twins(), c.preferences()
	m.chooseIndexes()
	return m
}

func (m *model) hostable(region *symbol) bool {
	return len(m.hosts) == 0 || slices.Contains(m.hosts, region)
}

// closedTeams returns a bit for each team, among the first twins, that a ticket can never join under a plan.
func (m *model) closedTeams(t *ticket, p *plan) uint64 {
	if len(p.solitary) == 0 {
		return 0
	}
	if t.closedIn == p {
		return t.closed
	}
	t.closed, t.closedIn = 0, p
	m.trial.reset(p.limits, nil)
	for team, twin := range m.twins[:min(len(m.twins), 64)] {
		if team != twin {
			continue
		}
		m.trial.add(&t.party, team)
		if !m.holds(m.trial, p.solitary, partial) {
			t.closed |= 1 << team
		}
		m.trial.remove(&t.party, team)
		m.work += 2 * costMove
	}
	return t.closed
}

func (m *model) isClosed(closed uint64, team int) bool { return closed>>m.twins[team]&1 != 0 }

// maxKinds bounds the shelves of an index. Further kinds share them.
const maxKinds = 48

// kindOf tells apart tickets that play different parts in a match, so that a crowd of one kind cannot hide another.
func (m *model) kindOf(t *ticket) int {
	hash := uint64(t.size)
	for _, s := range [...]*stage{m.stages[len(m.stages)-1], m.stages[0]} {
		for _, p := range s.plans {
			hash = mix(hash, m.closedTeams(t, p))
			for _, d := range p.demands {
				if slices.Contains(t.lists(d.column)[0], d.text) {
					hash = mix(hash, d.text.hash)
				}
			}
			for _, path := range p.varied {
				hash = mix(hash, m.valueHash(&t.party, path)%8)
			}
		}
	}
	if m.byHome && t.home() != nil {
		hash = mix(hash, t.home().hash%16)
	}
	kind, known := m.kinds[hash]
	if !known {
		if kind = len(m.kinds); kind == maxKinds {
			return int(hash % maxKinds)
		}
		m.kinds[hash] = kind
	}
	return kind
}

func (m *model) valueHash(p *party, path *expr) uint64 {
	if path.shape.Item == flexmatch.Number {
		return mix(0, math.Float64bits(p.numbers[path.column]))
	}
	return m.tally.fingerprint(p.lists(path.column)[0])
}
