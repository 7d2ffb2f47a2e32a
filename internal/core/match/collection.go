package match

import "github.com/berth/berth/internal/core/flexmatch"

func (j *judge) collection(r *rule, m *expr) (sum float64) {
	if r.Operation == flexmatch.ReferenceIntersectionCount {
		return j.referenceIntersection(r, m)
	}
	for i := range m.ends {
		if start, end := m.group(i); r.Operation == flexmatch.Intersection {
			sum += j.intersection(r, m, m.lists[start:end])
		} else {
			sum += j.contains(r, m, i)
		}
	}
	return sum
}

// countViolation judges a count that may yet come to lie anywhere in an interval.
func (r *rule) countViolation(reachable interval) float64 {
	return r.excess(r.Min-reachable.high) + r.excess(reachable.low-r.Max)
}

func exactly(count int) interval { return interval{float64(count), float64(count)} }

func (j *judge) intersection(r *rule, m *expr, lists [][]*symbol) float64 {
	if j.extent == partial && (len(lists) == 0 || m.mayRise) {
		return 0
	}
	common, nearest := j.commonStrings(lists)
	reachable := exactly(common)
	if j.extent == partial {
		reachable.low = 0
	}
	violation := r.countViolation(reachable)
	if violation > 0 && float64(common) < r.Min {
		// It is nearer to holding, the fewer lists lack the next most common string.
		violation += float64(len(lists)-nearest) / float64(len(lists)+1)
	}
	return violation
}

// commonStrings returns how many strings all lists hold, and the most lists that hold any other.
func (j *judge) commonStrings(lists [][]*symbol) (common, nearest int) {
	j.tally.of(lists)
	for _, list := range lists {
		for _, sym := range list {
			if holders := j.tally.holders(sym); holders < len(lists) {
				nearest = max(nearest, holders)
			}
		}
	}
	j.common = j.tally.appendCommon(j.common[:0], lists)
	return len(j.common), nearest
}

func (j *judge) contains(r *rule, m *expr, group int) (sum float64) {
	if !j.cannotFall(r.reference) {
		return 0
	}
	var change interval
	if j.extent == partial {
		if change.high = everywhere.high; m.perPlayer {
			change.high = float64(j.lineup.freeIn(m.teamsOf(group)))
		}
		if m.mayFall {
			change.low = everywhere.low
		}
	}
	start, end := m.group(group)
	j.tally.of(m.lists[start:end])
	j.work += r.reference.strings
	for _, list := range r.reference.lists {
		for _, sym := range list {
			holders := float64(j.tally.holders(sym))
			sum += r.countViolation(interval{holders + change.low, holders + change.high})
		}
	}
	return sum
}

// teamsOf returns the teams whose players make up one innermost list of an expression with an item for each player.
func (e *expr) teamsOf(group int) []int {
	if e.shape.Depth == 2 {
		return e.path.teams[group : group+1]
	}
	return e.path.teams
}

func (j *judge) referenceIntersection(r *rule, m *expr) (sum float64) {
	reference := r.reference
	// A reference with an item for each player gains strings, although its items are steady.
	gains := reference.mayRise || reference.perPlayer
	mayRise, mayFall := j.extent == partial && (m.mayRise || gains), !j.cannotFall(m) || !j.cannotFall(reference)
	j.tally.of(reference.lists)
	for _, list := range m.lists {
		reachable := exactly(j.tally.overlap(list))
		if mayRise {
			reachable.high = everywhere.high
		}
		if mayFall {
			reachable.low = 0
		}
		sum += r.countViolation(reachable)
	}
	return sum
}
