package match

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/core/flexmatch"
)

// needs are conditions that every match of a plan meets, in forms that an index or a count can use.
// They only spare the search work: the rules alone decide what is a match.
type needs struct {
	// alike has the text columns in which all players are equal.
	alike []int
	// shared has the text columns in which all players have a string in common.
	shared []int
	// spreads bound how far apart the players' numbers are.
	spreads []spread
	// latency has the latency rules that must hold.
	latency []*rule
	demands []demand
	// related has the number columns in which near values are likely to match, although far ones may.
	related []int
	// leans has the number columns in which tickets at one end are the most likely to match.
	leans []lean
	// varied has the columns in which players must differ.
	varied []*expr
}

type spread struct {
	column int
	width  float64
}

// around returns where all numbers of a match must lie if some of them span an interval. It errs on the wide side.
func (s spread) around(some interval) interval {
	width := s.width + 4*flexmatch.Tolerance + 1e-12*(math.Abs(some.low)+math.Abs(some.high)+s.width)
	return interval{some.high - width, some.low + width}
}

type lean struct {
	column int
	high   bool
}

// These bound the cost of the needs of a plan. Any further ones are left to the search.
const (
	maxLeans   = 2
	maxSpreads = 8
	maxDemands = 16
)

// demand asks for a number of players who have a string, and a number who do not.
type demand struct {
	column          int
	text            *symbol
	holders, others int
}

// deduction derives the needs of one plan.
type deduction struct {
	needs
	plan *plan
	// backfill is set if teams may hold more seated players than their maximum.
	backfill bool
}

func deriveNeeds(p *plan, backfill bool) needs {
	d := &deduction{plan: p, backfill: backfill}
	for _, r := range p.rules {
		switch r.Type {
		case flexmatch.Latency:
			d.latency = append(d.latency, r)
		case flexmatch.BatchDistance:
			d.bound(r.measurements[0], r.Max)
		case flexmatch.Distance:
			d.fromDistance(r, r.Max)
		case flexmatch.Comparison:
			d.fromComparison(r)
		case flexmatch.Collection:
			d.fromCollection(r)
		}
	}
	slices.Sort(d.alike)
	return d.needs
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// bound records that the values in the column of an expression are no further apart than width.
func (d *deduction) bound(e *expr, width float64) {
	column := e.path.column
	at := slices.IndexFunc(d.spreads, func(s spread) bool { return s.column == column })
	switch {
	case e.shape.Item != flexmatch.Number:
		d.alike = appendNew(d.alike, column)
	case at >= 0:
		d.spreads[at].width = min(d.spreads[at].width, width)
	case width < everywhere.high && len(d.spreads) < maxSpreads:
		d.spreads = append(d.spreads, spread{column, width})
	}
}

// known returns what an expression shows of the players' values, as far as the plan can rely on it.
func (d *deduction) known(e *expr) traits {
	if e.viaSolo && d.backfill || e.shape.Item == flexmatch.Missing {
		return traits{}
	}
	return e.traits
}

// everyone reports whether an expression is one list with every player's own value.
func (d *deduction) everyone(e *expr) bool {
	shows := d.known(e).shows
	return shows.len() == len(d.plan.limits) && (e.shape.Depth < 2 || len(d.plan.limits) == 1)
}

// inhabited reports whether an expression has an item in every match for which it is defined.
func (d *deduction) inhabited(e *expr) bool {
	if e.shape.Item == flexmatch.StringList {
		return false
	}
	return !e.perPlayer || e.path.top || slices.ContainsFunc(e.path.teams, func(team int) bool { return d.plan.limits[team].Min > 0 })
}

func sameColumn(a, b *expr) bool {
	return a.path != nil && b.path != nil && a.path.shape.Item == b.path.shape.Item && a.path.column == b.path.column
}

// fromDistance handles a rule by which each measured item is within a distance of each item of the reference.
func (d *deduction) fromDistance(r *rule, distance float64) {
	reference, teams := d.known(r.reference), len(d.plan.limits)
	for _, m := range r.measurements {
		if m.path == nil || m.shape.Item == flexmatch.StringList || r.reference.shape.Item == flexmatch.StringList {
			continue
		}
		if m.path.shape.Item == flexmatch.Number {
			d.related = appendNew(d.related, m.path.column)
		}
		measured, same := d.known(m), sameColumn(m, r.reference)
		near := d.shownBy(r.measurements, m)
		both := near
		both.addAll(reference.shows)
		switch {
		case same && (measured.top && reference.bottom || measured.bottom && reference.top):
			d.bound(m, distance)
		case same && teams == 2 && both.len() == 2 && d.plan.most == 2 && d.plan.fewest == 2 && d.plan.limits[0].Max == 1 && near.len() > 0 && reference.shows.len() > 0:
			d.bound(m, distance)
		case near.len() == teams && d.inhabited(r.reference):
			d.bound(m, 2*distance)
		case reference.shows.len() == teams && d.inhabited(m):
			d.bound(r.reference, 2*distance)
		case same && both.len() == teams && d.inhabited(m) && d.inhabited(r.reference):
			d.bound(m, 2*distance)
		case r.reference.path == nil && m.shape.Item == flexmatch.Number:
			d.fromCeiling(m, r.reference.numbers[0]+distance)
		}
	}
}

// shownBy returns the teams whose values in the column of m are among some measurements.
func (d *deduction) shownBy(measurements []*expr, m *expr) (teams teamSet) {
	for _, other := range measurements {
		if sameColumn(m, other) {
			teams.addAll(d.known(other).shows)
		}
	}
	return teams
}

// fromCeiling handles a number that must not exceed a literal. Two of n numbers are at most √(2n) deviations apart.
func (d *deduction) fromCeiling(m *expr, ceiling float64) {
	if m.op == flexmatch.OpStddev && d.everyone(m.argument) && !d.backfill {
		d.bound(m.argument, max(0, ceiling+2*flexmatch.Tolerance)*math.Sqrt(float64(2*d.plan.most)))
	}
}

func (d *deduction) fromComparison(r *rule) {
	if r.reference != nil && r.Operation == flexmatch.Equal {
		d.fromDistance(r, 0)
	}
	for _, m := range r.measurements {
		d.fromOrder(r, m)
		switch {
		case r.reference == nil && r.Operation == flexmatch.Equal && d.everyone(m):
			d.bound(m, 0)
		case r.Operation == flexmatch.NotEqual && m.perPlayer && m.shape.Item == m.path.shape.Item && m.path.op != flexmatch.OpPlayerID:
			d.varied = appendNew(d.varied, m.path)
		case r.reference == nil || r.reference.path != nil || m.shape.Item != flexmatch.Number:
		case r.Operation == flexmatch.Less || r.Operation == flexmatch.LessOrEqual:
			d.fromCeiling(m, r.reference.numbers[0])
		case m.op == flexmatch.OpCount && !inOrder(r.Operation, compareNumber(0, r.reference.numbers[0])):
			d.notEmpty(m.argument)
		}
	}
}

// fromOrder handles numbers that must be above or below others. Where each player must pass a literal, their kind says so already.
func (d *deduction) fromOrder(r *rule, m *expr) {
	if r.Operation == flexmatch.Equal || r.Operation == flexmatch.NotEqual || m.perPlayer && r.reference.path == nil {
		return
	}
	above := inOrder(r.Operation, 1)
	for _, side := range [...]*expr{m, r.reference} {
		if side.path != nil && side.path.shape.Item == flexmatch.Number && len(d.leans) < maxLeans {
			d.leans = appendNew(d.leans, lean{side.path.column, above})
		}
		above = !above
	}
}

// compareNumber is a three-way comparison with the tolerance.
func compareNumber(a, b float64) int {
	switch {
	case a-b > flexmatch.Tolerance:
		return 1
	case b-a > flexmatch.Tolerance:
		return -1
	}
	return 0
}

// notEmpty handles a string list that must have a string.
func (d *deduction) notEmpty(e *expr) {
	if e.op == flexmatch.OpSetIntersection && e.argument.shape.Depth == 1 && d.everyone(e.argument) {
		d.shared = appendNew(d.shared, e.path.column)
	}
}

func (d *deduction) fromCollection(r *rule) {
	wanted := r.Min > flexmatch.Tolerance
	for _, m := range r.measurements {
		switch {
		case r.Operation == flexmatch.Intersection && wanted && d.everyone(m):
			d.shared = appendNew(d.shared, m.path.column)
		case r.Operation == flexmatch.ReferenceIntersectionCount && wanted:
			if d.notEmpty(m); m.perPlayer && m.path.top {
				d.notEmpty(r.reference)
			}
		case r.Operation == flexmatch.Contains && r.reference.path == nil && m.perPlayer:
			d.fromContains(r, m)
		}
	}
}

func (d *deduction) fromContains(r *rule, m *expr) {
	groups := 1
	if m.shape.Depth == 2 {
		groups = len(m.path.teams)
	}
	least := min(math.Ceil(r.Min-flexmatch.Tolerance), 2*flexmatch.MaxMatchPlayers)
	most := min(math.Floor(r.Max+flexmatch.Tolerance), 2*flexmatch.MaxMatchPlayers)
	asked := demand{column: m.path.column, holders: groups * int(least)}
	for group := range groups {
		players := 0
		for _, team := range m.teamsOf(group) {
			players += d.plan.limits[team].Min
		}
		asked.others += max(0, players-int(most))
	}
	texts := r.reference.lists[0]
	for _, asked.text = range texts[:min(len(texts), maxDemands-len(d.demands))] {
		d.demands = append(d.demands, asked)
	}
}
