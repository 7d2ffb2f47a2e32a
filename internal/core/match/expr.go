package match

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/core/flexmatch"
)

// expr is a compiled expression with room for its value. Rules share the expressions that they have in common.
type expr struct {
	op       flexmatch.Op
	shape    flexmatch.Shape
	teams    []int
	column   int
	argument *expr
	text     string
	traits

	value
	// version is that of the lineup for which the value was worked out.
	version uint64
	// pool backs the string lists that the expression makes itself.
	pool []*symbol
}

// value holds the items of all innermost lists in a row. A single item counts as one list of one.
type value struct {
	numbers []float64
	// lists has the items that are strings or string lists. A string is a list of one.
	lists [][]*symbol
	// ends says where each innermost list ends.
	ends []int
	// strings is the number of strings in lists.
	strings int
	// undefined is set if a part had no value, and is left out.
	undefined bool
	// premature is set if a part is the intersection of no lists, which unlike any other may grow.
	premature bool
}

// group returns the bounds of an innermost list.
func (v *value) group(i int) (start, end int) {
	if i > 0 {
		start = v.ends[i-1]
	}
	return start, v.ends[i]
}

// evaluate returns the value of an expression for the lineup that is being judged.
func (j *judge) evaluate(e *expr) *value {
	if e.version == j.version || e.op == flexmatch.OpLiteral {
		return &e.value
	}
	e.version = j.version
	if e.argument == nil {
		j.readPlayers(e)
		return &e.value
	}
	argument := j.evaluate(e.argument)
	e.undefined, e.premature = argument.undefined, argument.premature
	j.work += costCall + len(argument.numbers) + len(argument.ends) + argument.strings
	switch e.op {
	case flexmatch.OpFlatten:
		e.flatten(argument)
	case flexmatch.OpCount:
		e.count(argument)
	case flexmatch.OpSetIntersection:
		j.intersect(e, argument)
	default:
		j.reduce(e, argument)
	}
	return &e.value
}

func (j *judge) readPlayers(e *expr) {
	numbers, lists, ends, items := e.numbers[:0], e.lists[:0], e.ends[:0], 0
	for _, team := range e.teams {
		switch e.shape.Item {
		case flexmatch.Number:
			for _, p := range j.lineup.teams[team] {
				for range p.size {
					numbers = append(numbers, p.numbers[e.column])
				}
			}
		case flexmatch.String, flexmatch.StringList:
			for _, p := range j.lineup.teams[team] {
				for _, list := range p.lists(e.column) { //nolint:staticcheck // a call to copy costs more than the usual one item
					lists = append(lists, list)
				}
			}
		}
		items += j.lineup.sizes[team]
		ends = append(ends, items)
	}
	if e.op == flexmatch.OpTeams {
		ends = append(ends[:0], len(e.teams))
	}
	e.numbers, e.lists, e.ends, e.strings = numbers, lists, ends, 0
	for _, list := range lists {
		e.strings += len(list)
	}
	j.work += costCall + len(e.teams) + len(numbers) + 2*len(lists)
}

func (e *expr) flatten(argument *value) {
	e.strings = argument.strings
	if e.argument.shape.Depth == 2 {
		e.numbers, e.lists, e.ends = argument.numbers, argument.lists, argument.ends[len(argument.ends)-1:]
		return
	}
	e.pool = appendJoined(e.pool[:0], argument.lists)
	e.lists, e.ends = append(e.lists[:0], e.pool), append(e.ends[:0], 1)
}

func appendJoined(joined []*symbol, lists [][]*symbol) []*symbol {
	for _, list := range lists {
		joined = append(joined, list...)
	}
	return joined
}

func (e *expr) count(argument *value) {
	e.numbers = e.numbers[:0]
	if e.argument.shape.Item == flexmatch.StringList {
		for _, list := range argument.lists {
			e.numbers = append(e.numbers, float64(len(list)))
		}
		e.ends = argument.ends
		return
	}
	for i := range argument.ends {
		start, end := argument.group(i)
		e.numbers = append(e.numbers, float64(end-start))
	}
	e.ends = append(e.ends[:0], len(e.numbers))
}

func (j *judge) intersect(e *expr, argument *value) {
	// Plain strings of several teams: each team's strings form one list, and those lists are intersected.
	acrossTeams := e.argument.shape == flexmatch.Shape{Item: flexmatch.String, Depth: 2}
	e.pool, e.lists = e.pool[:0], e.lists[:0]
	for i := range argument.ends {
		start, end := argument.group(i)
		from := len(e.pool)
		if acrossTeams {
			e.pool = appendJoined(e.pool, argument.lists[start:end])
		} else {
			e.pool = j.tally.appendCommon(e.pool, argument.lists[start:end])
		}
		e.lists, e.premature = append(e.lists, e.pool[from:]), e.premature || start == end
	}
	e.strings = len(e.pool)
	if acrossTeams {
		e.pool = j.tally.appendCommon(e.pool, e.lists)
		e.lists, e.strings = append(e.lists[:0], e.pool[e.strings:]), len(e.pool)-e.strings
	}
	e.ends = append(e.ends[:0], len(e.lists))
}

func (j *judge) reduce(e *expr, argument *value) {
	e.numbers = e.numbers[:0]
	for i := range argument.ends {
		if start, end := argument.group(i); start < end || e.op == flexmatch.OpSum {
			e.numbers = append(e.numbers, j.statistic(e.op, argument.numbers[start:end]))
		} else {
			e.undefined = true
		}
	}
	e.ends = append(e.ends[:0], len(e.numbers))
}

func (j *judge) statistic(op flexmatch.Op, numbers []float64) float64 {
	switch op {
	case flexmatch.OpMin:
		return rangeOf(numbers).low
	case flexmatch.OpMax:
		return rangeOf(numbers).high
	case flexmatch.OpMedian:
		sorted := j.sorted(numbers)
		return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
	}
	sum := 0.0
	for _, number := range numbers {
		sum += number
	}
	if op == flexmatch.OpSum {
		return sum
	}
	mean := sum / float64(len(numbers))
	if op == flexmatch.OpAvg {
		return mean
	}
	squares := 0.0
	for _, number := range numbers {
		squares += (number - mean) * (number - mean)
	}
	return math.Sqrt(squares / float64(len(numbers)))
}

// sorted returns a sorted copy, which lasts until the next call.
func (j *judge) sorted(numbers []float64) []float64 {
	j.ordered = append(j.ordered[:0], numbers...)
	slices.Sort(j.ordered)
	j.work += sortCost(len(numbers))
	return j.ordered
}

// interval is the numbers from low to high.
type interval struct{ low, high float64 }

var (
	everywhere = interval{math.Inf(-1), math.Inf(1)}
	nowhere    = interval{math.Inf(1), math.Inf(-1)}
)

func (i interval) has(number float64) bool { return i.low <= number && number <= i.high }

func (i interval) with(number float64) interval {
	if number < i.low {
		i.low = number
	}
	if number > i.high {
		i.high = number
	}
	return i
}

func rangeOf(numbers []float64) interval {
	all := nowhere
	for _, number := range numbers {
		all = all.with(number)
	}
	return all
}
