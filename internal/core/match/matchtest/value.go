package matchtest

import (
	"math"
	"slices"
)

// tolerance is how far apart two equal numbers may be.
const tolerance = 0.000000001

// kind is the type of a value's items.
type kind int

const (
	countable kind = iota // teams, players and maps
	number
	text
	textList
)

// item is a number, a string list, or a string, which is kept as a list of one.
type item struct {
	number  float64
	strings []string
}

// value is an item (depth 0), a list of items (1), or such a list for each team (2).
type value struct {
	kind  kind
	depth int
	// lists holds the innermost lists. Below depth 2 there is one, and at depth 0 it has one item.
	lists [][]item
	// undefined is set if a part has no value, such as the average of nobody.
	undefined bool
}

func single(k kind, it item) value { return value{kind: k, lists: [][]item{{it}}} }

func list(k kind, items []item) value { return value{kind: k, depth: 1, lists: [][]item{items}} }

func (v value) items() []item { return slices.Concat(v.lists...) }

// reduce replaces each innermost list with one item.
func (v value) reduce(k kind, of func([]item) item) value {
	return value{kind: k, depth: max(0, v.depth-1), lists: [][]item{mapped(v.lists, of)}}
}

var functions = map[string]func(value) value{
	"min":              statistic(slices.Min[[]float64]),
	"max":              statistic(slices.Max[[]float64]),
	"avg":              statistic(mean),
	"median":           statistic(median),
	"stddev":           statistic(deviation),
	"sum":              total,
	"count":            count,
	"flatten":          flatten,
	"set_intersection": setIntersection,
}

// statistic makes a function that has no value for an empty list.
func statistic(of func([]float64) float64) func(value) value {
	return func(v value) value {
		if slices.ContainsFunc(v.lists, func(items []item) bool { return len(items) == 0 }) {
			return value{undefined: true}
		}
		return v.reduce(number, func(items []item) item { return item{number: of(numbersOf(items))} })
	}
}

func total(v value) value {
	return v.reduce(number, func(items []item) item { return item{number: sum(numbersOf(items))} })
}

func count(v value) value {
	if v.kind != textList {
		return v.reduce(number, func(items []item) item { return item{number: float64(len(items))} })
	}
	lengths := mapped(v.lists, func(items []item) []item {
		return mapped(items, func(it item) item { return item{number: float64(len(it.strings))} })
	})
	return value{kind: number, depth: v.depth, lists: lengths}
}

func flatten(v value) value {
	switch {
	case v.depth == 2:
		return list(v.kind, v.items())
	case v.kind == textList:
		return single(textList, item{strings: stringsOf(v.items())})
	}
	return v
}

func setIntersection(v value) value {
	if v.kind == text && v.depth == 2 {
		v = list(textList, mapped(v.lists, func(team []item) item { return item{strings: stringsOf(team)} }))
	}
	return v.reduce(textList, func(items []item) item { return item{strings: common(items)} })
}

func sum(numbers []float64) (total float64) {
	for _, n := range numbers {
		total += n
	}
	return total
}

func mean(numbers []float64) float64 { return sum(numbers) / float64(len(numbers)) }

func median(numbers []float64) float64 {
	sorted := slices.Sorted(slices.Values(numbers))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func deviation(numbers []float64) float64 {
	middle := mean(numbers)
	return math.Sqrt(mean(mapped(numbers, func(n float64) float64 { return (n - middle) * (n - middle) })))
}

func numbersOf(items []item) []float64 {
	return mapped(items, func(it item) float64 { return it.number })
}

// stringsOf joins the items' strings, repeats included.
func stringsOf(items []item) (joined []string) {
	for _, it := range items {
		joined = append(joined, it.strings...)
	}
	return joined
}

// common returns the set of strings that every item holds. It is empty if there are no items.
func common(items []item) []string {
	if len(items) == 0 {
		return nil
	}
	return slices.DeleteFunc(asSet(items[0].strings), func(s string) bool {
		return !all(items, func(it item) bool { return slices.Contains(it.strings, s) })
	})
}

// asSet returns a sorted copy without repeats.
func asSet(strings []string) []string {
	sorted := slices.Clone(strings)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

func mapped[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, one := range from {
		to[i] = convert(one)
	}
	return to
}

func all[T any](list []T, holds func(T) bool) bool {
	for _, one := range list {
		if !holds(one) {
			return false
		}
	}
	return true
}

// allPairs tests each of one list against each of the other.
func allPairs[T any](left, right []T, holds func(l, r T) bool) bool {
	return all(left, func(l T) bool { return all(right, func(r T) bool { return holds(l, r) }) })
}
