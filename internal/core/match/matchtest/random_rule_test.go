package matchtest_test

import "fmt"

// draft is a rule that is being written.
type draft struct {
	*author
	rule object
}

func (a *author) addRule() {
	d := draft{a, object{"name": a.nextRuleName()}}
	pick(a.dice, d.distance, d.distance, d.distance, d.numberComparison, d.stringComparison, d.comparisonAmongItems,
		d.collection, d.collection, d.batchDistance, d.latency, d.latency, d.sort)()
	if a.chance(50) {
		d.rule["partyAggregation"] = pick(a.dice, "avg", "min", "max")
		if d.rule["type"] == "collection" {
			d.rule["partyAggregation"] = pick(a.dice, "union", "intersection")
		}
	}
	a.rules = append(a.rules, d.rule)
}

// set gives a property a value, and at times an expansion.
func (d draft) set(property string, value func() any) {
	d.rule[property] = value()
	if d.chance(35) {
		d.expand(fmt.Sprintf("rules[%s].%s", d.rule["name"], property), value)
	}
}

// setNumber draws from low to high in the given steps.
func (d draft) setNumber(property string, low, high, step float64) {
	d.set(property, func() any { return d.quotedAtTimes(low + step*float64(d.between(0, int((high-low)/step)))) })
}

func (d draft) measure(expression func() string) {
	d.rule["measurements"] = pick[any](d.dice, expression(), []string{expression()}, []string{expression()}, []string{expression(), expression()})
}

// measureNumbers gives the rule measurements and a reference of like magnitude, and returns that magnitude.
func (d draft) measureNumbers() float64 {
	q := d.quantity()
	d.measure(q.expression)
	if d.chance(70) {
		d.rule["referenceValue"] = q.expression()
	} else {
		d.setNumber("referenceValue", 0, q.magnitude, 1)
	}
	return q.magnitude
}

func (d draft) distance() {
	d.rule["type"] = "distance"
	magnitude := d.measureNumbers()
	if d.chance(15) {
		d.setNumber("minDistance", 0, 1, 0.5)
		if d.chance(50) {
			d.setNumber("maxDistance", 1, magnitude, 0.5)
		}
		return
	}
	d.setNumber("maxDistance", 0, magnitude/2, 0.5)
}

func (d draft) numberComparison() {
	d.rule["type"], d.rule["operation"] = "comparison", pick(d.dice, "<", "<=", "=", "!=", ">=", ">")
	d.measureNumbers()
}

func (d draft) stringComparison() {
	d.rule["type"], d.rule["operation"] = "comparison", pick(d.dice, "<", "<=", "=", "!=", "!=", "!=", ">=", ">")
	attribute, values := "role", roles
	if d.chance(40) {
		attribute, values = "mode", modes
	} else if d.chance(25) {
		attribute, values = "arenas", arenas
	}
	d.measure(func() string { return d.strings(attribute) })
	if d.chance(40) {
		d.rule["referenceValue"] = d.strings(attribute)
	} else {
		d.set("referenceValue", func() any { return pick[any](d.dice, pick(d.dice, values...), pick(d.dice, values...), 7) })
	}
}

func (d draft) comparisonAmongItems() {
	d.rule["type"], d.rule["operation"] = "comparison", pick(d.dice, "=", "!=")
	attributes := []string{"mode", "mode", "level", "arenas", "block-list"}
	if d.rule["operation"] == "!=" {
		attributes = []string{"role", "role", "skill", "arenas"}
	}
	d.measure(func() string {
		return pick(d.dice, d.values(pick(d.dice, attributes...)), d.values(pick(d.dice, attributes...)), d.values(pick(d.dice, attributes...)),
			"count(teams["+d.severalTeams()+"].players)", d.statistic()+"("+d.path(d.severalTeams(), "level")+")")
	})
}

func (d draft) collection() {
	d.rule["type"], d.rule["operation"] = "collection", pick(d.dice, "intersection", "contains", "reference_intersection_count")
	attribute, values := "arenas", arenas
	if d.chance(25) {
		attribute, values = "role", roles
	}
	d.measure(func() string { return d.strings(attribute) })
	switch d.rule["operation"] {
	case "contains":
		d.rule["referenceValue"] = pick(d.dice, append([]string{d.strings("role")}, values...)...)
	case "reference_intersection_count":
		if d.chance(30) {
			d.rule["measurements"], d.rule["maxCount"] = d.values("block-list"), 0
			d.rule["referenceValue"] = "flatten(teams[" + d.anyTeams() + "].players[playerId])"
			return
		}
		d.rule["referenceValue"] = pick[any](d.dice, d.strings("arenas"), d.strings("role"), append(some(d.dice, 50, values[1:]...), values[0]))
	}
	bounds := pick(d.dice, "min", "min", "max", "both")
	if bounds != "max" {
		d.set("minCount", func() any { return pick(d.dice, 0, 1, 1, 1, 1, 2) })
	}
	switch bounds {
	case "max":
		d.setNumber("maxCount", 0, 2, 1)
	case "both":
		d.setNumber("maxCount", 2, 3, 1)
	}
}

func (d draft) batchDistance() {
	d.rule["type"], d.rule["batchAttribute"] = "batchDistance", pick(d.dice, "skill", "skill", "level", "mode")
	switch d.rule["batchAttribute"] {
	case "skill":
		d.setNumber("maxDistance", 1, 7, 1)
	case "level":
		d.setNumber("maxDistance", 0, 1, 1)
	}
}

func (d draft) latency() {
	d.rule["type"] = "latency"
	d.setNumber("maxLatency", 40, 100, 10)
	if d.chance(40) {
		d.rule["distanceReference"] = pick(d.dice, "min", "avg")
		d.setNumber("maxDistance", 10, 50, 10)
	}
}

func (d draft) sort() {
	d.rule["type"], d.rule["sortDirection"] = pick(d.dice, "absoluteSort", "distanceSort"), pick(d.dice, "ascending", "descending")
	d.rule["sortAttribute"] = pick(d.dice, "skill", "level", "taste")
	if d.rule["sortAttribute"] == "taste" {
		d.rule["mapKey"] = pick(d.dice, "minValue", "maxValue")
	}
}
