package match

import (
	"math"

	"github.com/berth/berth/internal/core/flexmatch"
)

// extent says how much of a match a lineup is taken to be.
type extent bool

const (
	// finished judges a lineup as it is.
	finished extent = false
	// partial counts only what no further player can repair.
	partial extent = true
)

// question is all that a rule's violation depends on.
type question struct {
	version uint64
	extent  extent
	region  *symbol
}

// judge measures how badly a lineup breaks rules. A violation is zero if they hold, and grows with the
// distance from that, so that a search can tell a better lineup from a worse one.
type judge struct {
	// hosts are the regions that can host a match. Empty means any.
	hosts []*symbol
	// work counts all that the pool has done.
	work int

	question
	lineup *lineup

	tally   tally
	ordered []float64
	hashes  []uint64
	named   []*symbol
	common  []*symbol
}

func (j *judge) look(l *lineup, e extent) {
	if l.changed || l != j.lineup {
		j.version++
		l.changed = false
	}
	j.lineup, j.extent, j.region = l, e, nil
}

// violation sums the violations of some rules. Once that is above limit, it may stop.
func (j *judge) violation(l *lineup, rules []*rule, e extent, limit float64) (sum float64) {
	j.look(l, e)
	regional := false
	for _, r := range rules {
		if r.regional {
			regional = true
		} else if sum += j.rule(r); sum > limit {
			return sum
		}
	}
	if !regional {
		return sum
	}
	if len(l.regions) == 0 {
		_, least := j.bestRegion(rules)
		return sum + least
	}
	for _, region := range l.regions {
		sum += j.violationIn(region, rules)
	}
	return sum
}

func (j *judge) holds(l *lineup, rules []*rule, e extent) bool {
	return j.violation(l, rules, e, 0) == 0
}

// rule returns the violation of one rule.
func (j *judge) rule(r *rule) float64 {
	asked := j.question
	if !r.regional {
		asked.region = nil
	}
	j.work += costCall
	if r.asked != asked {
		r.violation, r.asked = j.measure(r), asked
	}
	return r.violation
}

func (j *judge) measure(r *rule) (sum float64) {
	switch r.Type {
	case flexmatch.Compound:
		return j.compound(r)
	case flexmatch.Latency:
		return math.Sqrt(j.latency(r))
	}
	for _, m := range r.measurements {
		sum += j.measurement(r, m)
	}
	// The root keeps one badly broken rule from drowning the others.
	return math.Sqrt(sum)
}

func (j *judge) measurement(r *rule, m *expr) float64 {
	measured, reference := j.evaluate(m), &value{}
	if r.reference != nil {
		reference = j.evaluate(r.reference)
	}
	j.work += len(measured.numbers) + len(reference.numbers) + 2*(len(measured.lists)+measured.strings+reference.strings)
	switch {
	case j.extent == finished && (measured.undefined || reference.undefined):
		return 1
	case j.extent == partial && (measured.premature || reference.premature):
		return 0
	case r.Type == flexmatch.Distance:
		return j.distance(r, m, interval{r.Min, r.Max})
	case r.Type == flexmatch.Collection:
		return j.collection(r, m)
	case r.Type == flexmatch.BatchDistance && m.shape.Item == flexmatch.Number:
		all := rangeOf(m.numbers)
		return r.excess(all.high - all.low - r.Max)
	case r.reference == nil:
		return j.likeness(m, r.Operation == flexmatch.NotEqual)
	case m.shape.Item == flexmatch.Number:
		return j.compareNumbers(r, m)
	}
	return j.compareStrings(r, m)
}

// leastViolation is what any broken bound costs, however narrowly it is missed.
const leastViolation = 0.01

// excess returns the violation of a bound that is exceeded by an amount.
func (r *rule) excess(amount float64) float64 {
	if amount <= flexmatch.Tolerance {
		return 0
	}
	return leastViolation + amount/r.scale
}

// cannotRise reports whether an item of an expression that is too low stays too low.
func (j *judge) cannotRise(e *expr) bool { return j.extent == finished || !e.mayRise }

// cannotFall reports whether an item of an expression that is too high stays too high.
func (j *judge) cannotFall(e *expr) bool { return j.extent == finished || !e.mayFall }

func (j *judge) compound(r *rule) float64 {
	if j.extent == partial && (r.logic == flexmatch.Not || r.logic == flexmatch.Xor) {
		return 0
	}
	sum, least, holding := 0.0, math.Inf(1), 0
	for _, operand := range r.operands {
		if violation := j.rule(operand); violation == 0 {
			holding++
		} else {
			sum, least = sum+violation, min(least, violation)
		}
	}
	switch {
	case r.logic == flexmatch.And:
		return sum
	case r.logic == flexmatch.Not:
		return float64(holding)
	case r.logic == flexmatch.Or && holding > 0, r.logic == flexmatch.Xor && holding%2 == 1:
		return 0
	case holding > 0:
		return min(1, least)
	}
	return least
}
