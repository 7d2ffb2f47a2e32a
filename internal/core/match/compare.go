package match

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/flexmatch"
)

// distance judges how far each measured number is from each of the reference.
func (j *judge) distance(r *rule, m *expr, allowed interval) (sum float64) {
	reference := r.reference
	if len(reference.numbers) == 0 {
		return 0
	}
	tooHighStays, tooLowStays := j.cannotFall(m) && j.cannotRise(reference), j.cannotRise(m) && j.cannotFall(reference)
	others := rangeOf(reference.numbers)
	for _, number := range m.numbers {
		if tooHighStays {
			sum += r.excess(number - others.low - allowed.high)
		}
		if tooLowStays {
			sum += r.excess(others.high - number - allowed.high)
		}
	}
	if allowed.low > 0 && tooHighStays && tooLowStays {
		sorted := j.sorted(reference.numbers)
		for _, number := range m.numbers {
			sum += r.excess(allowed.low - j.gap(number, sorted))
		}
	}
	return sum
}

// gap returns the distance from a number to the nearest of some sorted ones.
func (j *judge) gap(number float64, sorted []float64) float64 {
	at, _ := slices.BinarySearch(sorted, number)
	j.work += 2 * bits.Len(uint(len(sorted)))
	return min(math.Abs(number-sorted[max(0, at-1)]), math.Abs(number-sorted[min(at, len(sorted)-1)]))
}

func (j *judge) compareNumbers(r *rule, m *expr) (sum float64) {
	reference := r.reference
	tooHighStays, tooLowStays := j.cannotFall(m) && j.cannotRise(reference), j.cannotRise(m) && j.cannotFall(reference)
	switch {
	case len(reference.numbers) == 0:
		return 0
	case r.Operation == flexmatch.Equal:
		return j.distance(r, m, interval{})
	case r.Operation == flexmatch.NotEqual:
		if tooHighStays && tooLowStays {
			return j.coinciding(m.numbers, reference.numbers)
		}
		return 0
	}
	below := r.Operation == flexmatch.Less || r.Operation == flexmatch.LessOrEqual
	strict := r.Operation == flexmatch.Less || r.Operation == flexmatch.Greater
	if below && !tooHighStays || !below && !tooLowStays {
		return 0
	}
	others := rangeOf(reference.numbers)
	for _, number := range m.numbers {
		beyond := others.high - number
		if below {
			beyond = number - others.low
		}
		if sum += r.excess(beyond); strict && math.Abs(beyond) <= flexmatch.Tolerance {
			sum += leastViolation
		}
	}
	return sum
}

// coinciding counts the numbers that equal one of some others.
func (j *judge) coinciding(numbers, others []float64) (count float64) {
	sorted := j.sorted(others)
	for _, number := range numbers {
		count += oneIf(j.gap(number, sorted) <= flexmatch.Tolerance)
	}
	return count
}

// compareStrings counts the measured strings that fail against a string of the reference.
func (j *judge) compareStrings(r *rule, m *expr) (failing float64) {
	reference := r.reference
	if reference.strings == 0 || !j.cannotFall(m) || !j.cannotFall(reference) {
		return 0
	}
	j.tally.of(reference.lists)
	hardest := hardestString(r.Operation, reference.lists)
	for _, list := range m.lists {
		for _, sym := range list {
			if !j.stringPasses(r.Operation, sym, hardest) {
				failing++
			}
		}
	}
	return failing
}

// hardestString returns the string of a reference that an ordering is most likely to fail against.
func hardestString(operation flexmatch.Operation, lists [][]*symbol) (hardest *symbol) {
	if operation == flexmatch.Equal || operation == flexmatch.NotEqual {
		return nil
	}
	lowest := operation == flexmatch.Less || operation == flexmatch.LessOrEqual
	for _, list := range lists {
		for _, sym := range list {
			if hardest == nil || (sym.text < hardest.text) == lowest {
				hardest = sym
			}
		}
	}
	return hardest
}

// stringPasses needs the reference in the tally.
func (j *judge) stringPasses(operation flexmatch.Operation, sym, hardest *symbol) bool {
	switch operation {
	case flexmatch.Equal:
		return j.tally.holders(sym) > 0 && j.tally.distinct == 1
	case flexmatch.NotEqual:
		return j.tally.holders(sym) == 0
	}
	return inOrder(operation, strings.Compare(sym.text, hardest.text))
}

// inOrder reports whether an operation accepts the result of a three-way comparison.
func inOrder(operation flexmatch.Operation, order int) bool {
	switch operation {
	case flexmatch.Less:
		return order < 0
	case flexmatch.LessOrEqual:
		return order <= 0
	case flexmatch.Greater:
		return order > 0
	case flexmatch.GreaterOrEqual:
		return order >= 0
	}
	return (order == 0) == (operation == flexmatch.Equal)
}

// likeness counts the items that would have to go for each innermost list to be all alike, or all different.
func (j *judge) likeness(m *expr, different bool) (misfits float64) {
	if !j.cannotRise(m) || !j.cannotFall(m) {
		return 0
	}
	for i := range m.ends {
		start, end := m.group(i)
		if end-start < 2 {
			continue
		}
		var repeats, mostAlike int
		if m.shape.Item == flexmatch.Number {
			repeats, mostAlike = runs(j.sorted(m.numbers[start:end]), func(a, b float64) bool { return b-a <= flexmatch.Tolerance })
		} else {
			repeats, mostAlike = runs(j.fingerprints(m.lists[start:end]), func(a, b uint64) bool { return a == b })
		}
		if different {
			misfits += float64(repeats)
		} else {
			misfits += float64(end - start - mostAlike)
		}
	}
	return misfits
}

func (j *judge) fingerprints(lists [][]*symbol) []uint64 {
	j.hashes = j.hashes[:0]
	for _, list := range lists {
		j.hashes = append(j.hashes, j.tally.fingerprint(list))
	}
	if !slices.IsSorted(j.hashes) {
		slices.Sort(j.hashes)
		j.work += sortCost(len(lists))
	}
	return j.hashes
}

// runs returns how many items equal the one before, and the most that are all equal.
func runs[T any](sorted []T, equal func(lower, higher T) bool) (repeats, longest int) {
	start := 0
	for i := range sorted {
		if i > 0 && equal(sorted[i-1], sorted[i]) {
			repeats++
		}
		for !equal(sorted[start], sorted[i]) {
			start++
		}
		longest = max(longest, i-start+1)
	}
	return repeats, longest
}
