package matchtest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// rule is a rule at one stage. Its keywords are in lower case.
type rule struct {
	name, form, operation, aggregation string
	// binding is false for a rule that a compound names.
	binding      bool
	measurements []expression
	reference    expression
	// min and max bound a distance, or the count of a collection rule.
	min, max        float64
	maxLatency      float64
	fromMeanLatency bool
	batchAttribute  attribute
	statement       call
}

func (n names) readRule(written object) (r rule, err error) {
	r = rule{
		name:            written.text("name"),
		form:            written.keyword("type"),
		operation:       written.keyword("operation"),
		aggregation:     cmp.Or(written.keyword("partyAggregation"), "avg"),
		min:             written.number("minDistance", 0),
		max:             written.number("maxDistance", math.Inf(1)),
		maxLatency:      written.number("maxLatency", math.Inf(1)),
		fromMeanLatency: written.keyword("distanceReference") == "avg",
		batchAttribute:  n.attributes[written.text("batchAttribute")],
		statement:       readCall(written.text("statement")),
	}
	switch r.form {
	case "latency", "batchdistance", "compound", "absolutesort", "distancesort":
		return r, nil
	case "collection":
		r.aggregation = cmp.Or(written.keyword("partyAggregation"), "union")
		r.min, r.max = written.number("minCount", 0), written.number("maxCount", math.Inf(1))
	case "distance", "comparison":
	default:
		return r, fmt.Errorf("unknown type %q", r.form)
	}
	for _, plain := range asList(written.get("measurements")) {
		measurement, err := n.readExpression(readCall(asText(plain)))
		if err != nil {
			return r, err
		}
		r.measurements = append(r.measurements, measurement)
	}
	if plain := written.get("referenceValue"); plain != nil {
		r.reference, err = n.readReference(plain)
	}
	return r, err
}

// holds judges a match in a region. Earlier has the outcome of each earlier rule, by name.
func (r rule) holds(teams [][]player, region string, earlier map[string]bool) bool {
	for _, team := range teams {
		for i := range team {
			team[i].aggregation = r.aggregation
		}
	}
	switch r.form {
	case "absolutesort", "distancesort":
		return true
	case "compound":
		return statementHolds(r.statement, earlier)
	case "latency":
		return r.latencyHolds(slices.Concat(teams...), region)
	case "batchdistance":
		return r.batchHolds(slices.Concat(teams...))
	}
	var reference value
	if r.reference != nil {
		reference = r.reference(teams)
	}
	return !reference.undefined && all(r.measurements, func(measurement expression) bool {
		measured := measurement(teams)
		return !measured.undefined && r.measurementHolds(measured, reference.items())
	})
}

func (r rule) measurementHolds(measured value, reference []item) bool {
	switch {
	case r.form == "distance":
		return allPairs(measured.items(), reference, func(m, ref item) bool { return r.allows(math.Abs(m.number - ref.number)) })
	case r.form == "collection":
		return all(measured.lists, func(lists []item) bool { return r.collectionHolds(lists, asSet(stringsOf(reference))) })
	case r.reference == nil:
		return r.holdsAmongItems(measured)
	case measured.kind == number:
		return allPairs(measured.items(), reference, func(m, ref item) bool { return r.accepts(compareNumbers(m.number, ref.number)) })
	}
	return allPairs(stringsOf(measured.items()), stringsOf(reference), func(m, ref string) bool { return r.accepts(cmp.Compare(m, ref)) })
}

// holdsAmongItems judges a comparison without a reference.
func (r rule) holdsAmongItems(measured value) bool {
	if measured.kind == textList && measured.depth == 0 {
		// The string list is itself the innermost list.
		measured = list(text, mapped(stringsOf(measured.items()), func(s string) item { return item{strings: []string{s}} }))
	}
	return all(measured.lists, func(items []item) bool {
		for i := range items {
			holds := allPairs(items[i:i+1], items[i+1:], func(a, b item) bool {
				if measured.kind == number {
					return r.accepts(compareNumbers(a.number, b.number))
				}
				return r.accepts(slices.Compare(asSet(a.strings), asSet(b.strings)))
			})
			if !holds {
				return false
			}
		}
		return true
	})
}

func (r rule) collectionHolds(lists []item, reference []string) bool {
	switch r.operation {
	case "intersection":
		return r.allows(float64(len(common(lists))))
	case "contains":
		return all(reference, func(wanted string) bool {
			holders := slices.DeleteFunc(slices.Clone(lists), func(l item) bool { return !slices.Contains(l.strings, wanted) })
			return r.allows(float64(len(holders)))
		})
	}
	return all(lists, func(l item) bool { return r.allows(float64(len(common([]item{l, {strings: reference}})))) })
}

func (r rule) batchHolds(players []player) bool {
	values := mapped(players, r.batchAttribute.seenOf)
	if r.batchAttribute.kind != number {
		return all(values, func(v item) bool { return slices.Equal(v.strings, values[0].strings) })
	}
	return atMost(slices.Max(numbersOf(values))-slices.Min(numbersOf(values)), r.max)
}

func (r rule) latencyHolds(players []player, region string) bool {
	var latencies []float64
	for _, p := range players {
		if latency, ok := p.latencyTo(region); ok {
			latencies = append(latencies, latency)
		} else if !p.seated {
			return false
		}
	}
	origin := slices.Min(latencies)
	if r.fromMeanLatency {
		origin = mean(latencies)
	}
	return all(latencies, func(latency float64) bool {
		return atMost(latency, r.maxLatency) && atMost(math.Abs(latency-origin), r.max)
	})
}

func statementHolds(statement call, earlier map[string]bool) bool {
	if statement.isLeaf() {
		return earlier[statement.name]
	}
	holding := 0
	for _, operand := range statement.arguments {
		if statementHolds(operand, earlier) {
			holding++
		}
	}
	switch statement.name {
	case "and":
		return holding == len(statement.arguments)
	case "or":
		return holding > 0
	case "xor":
		return holding%2 == 1
	}
	return holding == 0
}

func (r rule) allows(amount float64) bool { return atMost(r.min, amount) && atMost(amount, r.max) }

// accepts reports whether the rule's operation holds between two things in the given order.
func (r rule) accepts(order int) bool {
	switch r.operation {
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case "=":
		return order == 0
	case ">=":
		return order >= 0
	case ">":
		return order > 0
	}
	return order != 0
}

func atMost(a, b float64) bool { return compareNumbers(a, b) <= 0 }

func compareNumbers(a, b float64) int {
	if math.Abs(a-b) <= tolerance {
		return 0
	}
	return cmp.Compare(a, b)
}
