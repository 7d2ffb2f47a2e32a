package flexmatch

import (
	"math"
	"slices"
)

// subject is one quantity about which several rules make demands.
type subject struct {
	measured, reference string
	aggregation         Aggregation
	// counted is the operation of a collection rule.
	counted Operation
}

// contradict reports whether rules that must all hold demand what no value of one expression gives.
func (z sizes) contradict(rules []Rule) bool {
	subjects := map[subject][]Rule{}
	for _, rule := range rules {
		for _, measured := range rule.Measurements {
			if about, ok := z.subjectOf(rule, measured); ok {
				subjects[about] = append(subjects[about], rule)
			}
			if z.lacksValues(rule, measured, rules) || z.lacksPlayers(rule, measured, rules) {
				return true
			}
		}
	}
	for _, demands := range subjects {
		if len(demands) > 1 && !canAgree(demands) {
			return true
		}
	}
	return false
}

// subjectOf fails where the rule may have nothing to judge, and so may demand nothing.
func (z sizes) subjectOf(rule Rule, measured *Expr) (subject, bool) {
	about := subject{measured: measured.key(), reference: rule.Reference.key(), aggregation: rule.Aggregation}
	switch {
	case rule.Type == Collection:
		about.counted = rule.Operation
		return about, z.isCounted(rule, measured)
	case rule.Reference == nil:
		return about, z.hasItems(measured, 2)
	case rule.Reference.Op == OpLiteral && rule.Reference.Shape.Item != StringList:
		about.reference = string(OpLiteral)
	}
	return about, z.isFilled(measured) && z.isFilled(rule.Reference)
}

// canAgree looks for a value that all the rules of one subject accept.
func canAgree(rules []Rule) bool {
	if first := rules[0]; first.Type == Collection {
		least, most := 0.0, math.Inf(1)
		for _, rule := range rules {
			least, most = max(least, rule.Min), min(most, rule.Max)
		}
		return least <= most+2*Tolerance
	}
	origins := referencePoints(rules)
	// What a rule accepts changes only at these points, so it is enough to try them and one between each two.
	points := []float64{-4 * maxNumber, 4 * maxNumber}
	for i, rule := range rules {
		for _, distance := range []float64{rule.Min, min(rule.Max, 2*maxNumber)} {
			points = append(points, origins[i]-distance, origins[i]+distance)
		}
	}
	slices.Sort(points)
	points = slices.Compact(points)
	for i := range len(points) - 1 {
		points = append(points, (points[i]+points[i+1])/2)
	}
	return slices.ContainsFunc(points, func(point float64) bool {
		for i, rule := range rules {
			if rule.accepts(span{point - origins[i], point - origins[i]}) == never {
				return false
			}
		}
		return true
	})
}

// referencePoints puts the references on a line: a number at itself, a string at its rank, and a shared expression at 0.
func referencePoints(rules []Rule) []float64 {
	points := make([]float64, len(rules))
	for i, rule := range rules {
		if rule.Reference == nil {
			continue
		}
		points[i] = rule.Reference.Literal.Number
		for _, other := range rules {
			if other.Reference.Literal.Text < rule.Reference.Literal.Text {
				points[i]++
			}
		}
	}
	return points
}

// lacksValues reports whether a rule wants strings all different that a batchDistance rule wants alike.
func (z sizes) lacksValues(rule Rule, measured *Expr, rules []Rule) bool {
	if rule.Operation != NotEqual || rule.Reference != nil || measured.Shape.Item != String || !z.hasItems(measured, 2) {
		return false
	}
	source := measured.Source()
	return source.Op == OpAttribute && slices.ContainsFunc(rules, func(other Rule) bool {
		return other.Type == BatchDistance && other.Attribute == source.Attribute
	})
}

// lacksPlayers reports whether rules want more holders of different values, such as roles, than a plain string has players.
func (z sizes) lacksPlayers(rule Rule, measured *Expr, rules []Rule) bool {
	if rule.Operation != Contains || measured.Shape.Item != String {
		return false
	}
	key, holders := measured.key(), map[string]float64{}
	for _, other := range rules {
		if other.Operation == Contains && other.Reference.Op == OpLiteral && other.Reference.Shape.Item == String && other.Measurements[0].key() == key {
			role := other.Reference.Literal.Text
			holders[role] = max(holders[role], math.Ceil(other.Min-Tolerance))
		}
	}
	needed := 0.0
	for _, players := range holders {
		needed += players
	}
	return slices.ContainsFunc(z.lengths(measured), func(length span) bool { return length.high < needed })
}
