package flexmatch

import (
	"math"
	"slices"
)

// span is a closed range of numbers.
type span struct{ low, high float64 }

// verdict is what is known of a rule before the players are. The lower of two is their and, the higher their or.
type verdict int8

const (
	never verdict = iota - 1
	maybe
	always
)

func verdictOf(surely, possibly bool) verdict {
	switch {
	case surely:
		return always
	case possibly:
		return maybe
	}
	return never
}

// within judges whether a number of the span is between two bounds.
func (s span) within(low, high float64) verdict {
	low, high = low-Tolerance, high+Tolerance
	return verdictOf(s.low >= low && s.high <= high, max(s.low, low) <= min(s.high, high))
}

func (s span) minus(other span) span { return span{s.low - other.high, s.high - other.low} }

// accepts judges a distance or comparison rule on a measured number less its reference.
func (r Rule) accepts(difference span) verdict {
	if r.Type == Distance {
		return span{max(0, difference.low, -difference.high), max(difference.high, -difference.low)}.within(r.Min, r.Max)
	}
	atMost, atLeast := difference.within(math.Inf(-1), 0), difference.within(0, math.Inf(1))
	switch r.Operation {
	case Less:
		return -atLeast
	case LessOrEqual:
		return atMost
	case Greater:
		return -atMost
	case GreaterOrEqual:
		return atLeast
	case Equal:
		return min(atMost, atLeast)
	}
	return -min(atMost, atLeast)
}

// sizes holds the range of each team's number of players.
type sizes []span

func (s Stage) sizes() sizes {
	z := make(sizes, len(s.Teams))
	for i, team := range s.Teams {
		z[i] = span{float64(team.Min), float64(team.Max)}
	}
	return z
}

// lengths returns the length of each innermost list that an expression gives. A single value counts as a list of one.
func (z sizes) lengths(e *Expr) []span {
	switch {
	case e.Shape.Depth == 0:
		return []span{{1, 1}}
	case e.Op == OpTeams:
		return []span{{float64(len(e.Teams)), float64(len(e.Teams))}}
	case e.Argument == nil:
		lengths := make([]span, len(e.Teams))
		for i, team := range e.Teams {
			if lengths[i] = z[team]; len(z) == 1 {
				lengths[i].low = max(lengths[i].low, 1)
			}
		}
		return lengths
	}
	inner := z.lengths(e.Argument)
	switch {
	case e.Op == OpFlatten:
		var total span
		for _, length := range inner {
			total = span{total.low + length.low, total.high + length.high}
		}
		if len(inner) == len(z) {
			total.low = max(total.low, 1) // a match has a player
		}
		return []span{total}
	case e.Shape.Depth == e.Argument.Shape.Depth:
		return inner
	}
	return []span{{float64(len(inner)), float64(len(inner))}}
}

// hasItems reports whether an expression surely gives at least some items in one list.
func (z sizes) hasItems(e *Expr, items float64) bool {
	return slices.ContainsFunc(z.lengths(e), func(length span) bool { return length.low >= items })
}

// defined judges whether an expression has a value, which an average over nobody has not.
func (z sizes) defined(e *Expr) verdict {
	if e == nil || e.Argument == nil {
		return always
	}
	result := z.defined(e.Argument)
	if e.Shape.Item == Number && e.Op != OpSum && e.Op != OpCount && e.Op != OpFlatten {
		for _, length := range z.lengths(e.Argument) {
			result = min(result, length.within(1, math.Inf(1)))
		}
	}
	return result
}

// numbers returns what an expression gives if the sizes alone decide that, and otherwise nil.
func (z sizes) numbers(e *Expr) []span {
	switch {
	case e == nil || e.Shape.Item != Number || e.Op == OpAttribute:
		return nil
	case e.Op == OpLiteral:
		return []span{{e.Literal.Number, e.Literal.Number}}
	case e.Op == OpCount && e.Argument.Shape.Item != StringList:
		return z.lengths(e.Argument)
	}
	var lows, highs []float64
	for _, number := range z.numbers(e.Argument) {
		lows, highs = append(lows, number.low), append(highs, number.high)
	}
	switch {
	case lows == nil:
		return nil
	case e.Op == OpStddev && !slices.Equal(lows, highs):
		return []span{{0, MaxMatchPlayers}}
	}
	return []span{{reduce(e.Op, lows), reduce(e.Op, highs)}}
}

func reduce(function Op, numbers []float64) float64 {
	slices.Sort(numbers)
	var sum, squares float64
	for _, number := range numbers {
		sum, squares = sum+number, squares+number*number
	}
	count := float64(len(numbers))
	switch function {
	case OpMin:
		return numbers[0]
	case OpMax:
		return numbers[len(numbers)-1]
	case OpMedian:
		return (numbers[(len(numbers)-1)/2] + numbers[len(numbers)/2]) / 2
	case OpAvg:
		return sum / count
	case OpStddev:
		return math.Sqrt(squares*count-sum*sum) / count // exact, since these are counts
	}
	return sum
}
