package matchtest_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/berth/berth/internal/core/match"
)

var shortPath = regexp.MustCompile(`(\*|red,blue|red|blue)\.([nsl])\b`)

// expectRules judges two lineups in the region eu. In the rules, red.n is short for teams[red].players.attributes[n].
// An empty lineup is skipped.
func expectRules(t *testing.T, rules, passing, failing string) {
	t.Helper()
	checker := newChecker(t, `"rules": [`+shortPath.ReplaceAllString(rules, "teams[$1].players.attributes[$2]")+`]`)
	for lineup, complaint := range map[string]string{passing: "", failing: "rule R fails"} {
		if lineup != "" {
			m, tickets := readLineup(lineup)
			m.Regions = []string{"eu"}
			expect(t, rules+" with "+lineup, checker.Check(m, tickets, match.Options{Regions: m.Regions}, epoch), complaint)
		}
	}
}

func TestFunctions(t *testing.T) {
	const lineup = "n=2 s=a l=a,b,c; n=4 s=a l=b,c; n=4 s=a l=c,b,b; n=10 s=a l=b,c,d | n=1 s=a l=c; n=9 s=b l=c,d"
	for expression, want := range map[string]float64{
		"min(red.n)":                                2,
		"max(red.n)":                                10,
		"avg(red.n)":                                5,
		"sum(red.n)":                                20,
		"median(red.n)":                             4,
		"median(blue.n)":                            5,
		"stddev(red.n)":                             3,
		"stddev(blue.n)":                            4,
		"avg(*.n)":                                  5,
		"max(min(*.n))":                             2,
		"avg(sum(red,blue.n))":                      15,
		"sum (flatten(*.n))":                        30,
		"sum(flatten(red.n))":                       20,
		"sum(teams[blue].players.n)":                10,
		"count(teams[*])":                           2,
		"count(teams[red])":                         1,
		"count(teams[red].players)":                 4,
		"min(count(teams[red, blue].players))":      2,
		"count(flatten(teams[*].players))":          6,
		"count(teams[blue].players[playerId])":      2,
		"sum(count(red.l))":                         10,
		"min(sum(count(*.l)))":                      3,
		"max(count(flatten(*.l)))":                  3,
		"count(flatten(red.l))":                     10,
		"count(flatten(flatten(*.l)))":              13,
		"count(set_intersection(red.l))":            2,
		"sum(count(set_intersection(*.l)))":         3,
		"count(set_intersection(flatten(*.l)))":     1,
		"count(set_intersection(*.s))":              1,
		"count(set_intersection(red.s))":            1,
		"count(set_intersection(blue.s))":           0,
		"count(set_intersection(flatten(*.s)))":     0,
		"count(flatten(set_intersection(*.l)))":     3,
		"median(count(flatten(red,blue.l)))":        2,
		"stddev(count(teams[*].players[playerId]))": 1,
	} {
		const rule = `{"name": "R", "type": "comparison", "operation": "=", "measurements": [%q], "referenceValue": %v}`
		expectRules(t, fmt.Sprintf(rule, expression, want), lineup, "")
		expectRules(t, fmt.Sprintf(rule, expression, want+0.5), "", lineup)
	}
}

func TestFunctionsOfAnEmptyTeam(t *testing.T) {
	const rule = `{"name": "R", "type": "comparison", "operation": %q, "measurements": [%q], "referenceValue": %q}`
	for _, function := range []string{"min", "max", "avg", "median", "stddev"} {
		expectRules(t, fmt.Sprintf(rule, "<", function+"(*.n)", "99"), "n=1 | n=1", "n=1 |")
		expectRules(t, fmt.Sprintf(rule, "<", "count("+function+"(*.n))", "99"), "n=1 | n=1", "n=1 |")
		expectRules(t, fmt.Sprintf(rule, ">=", "blue.n", function+"(blue.n)"), "n=1 | n=1", "n=1 |")
	}
	for _, expression := range []string{"sum(blue.n)", "count(blue.n)", "count(set_intersection(blue.l))", "count(set_intersection(*.s))"} {
		expectRules(t, fmt.Sprintf(rule, "=", expression, "0"), "n=1 |", "n=1 | n=1")
	}
}

func TestRules(t *testing.T) {
	const (
		distance     = `"type": "distance", "measurements": `
		compare      = `"type": "comparison", "operation": `
		intersection = `"type": "collection", "operation": "intersection", "measurements": `
		contains     = `"type": "collection", "operation": "contains", "measurements": `
		overlap      = `"type": "collection", "operation": "reference_intersection_count", "measurements": `
		batch        = `"type": "batchDistance", "batchAttribute": `
		latency      = `"type": "latency", `
	)
	for _, c := range []struct{ rule, passing, failing string }{
		{distance + `"*.n", "referenceValue": 5, "maxDistance": "2"`, "n=3 | n=7", "n=2.9 | n=7"},
		{distance + `"*.n", "referenceValue": "5", "minDistance": 2`, "n=3 | n=7", "n=3 | n=6.9"},
		{distance + `"red.n", "referenceValue": "blue.n", "maxDistance": 2`, "n=1; n=2 | n=2; n=3", "n=1; n=2 | n=2; n=4"},
		{distance + `["red.n", "blue.n"], "referenceValue": 0, "maxDistance": 1`, "n=1 | n=1", "n=1 | n=2"},
		{distance + `"sum(red.n)", "referenceValue": 0, "maxDistance": 0.3`, "n=0.1; n=0.2", "n=0.1; n=0.20000001"},
		{distance + `"red.n", "referenceValue": 7, "maxDistance": 0`, "s=default", "n=0"},

		{compare + `"<", "measurements": "red.n", "referenceValue": 2`, "n=1.9", "n=1.9999999999"},
		{compare + `"<=", "measurements": "red.n", "referenceValue": 2`, "n=2.0000000001", "n=1; n=2.1"},
		{compare + `">", "measurements": "red.n", "referenceValue": "blue.n"`, "n=3; n=4 | n=1; n=2", "n=3; n=4 | n=1; n=3"},
		{compare + `">=", "measurements": "red.n", "referenceValue": "10"`, "n=10", "n=9"},
		{compare + `"!=", "measurements": "red.s", "referenceValue": "blue.s"`, "s=a; s=a | s=b", "s=a; s=c | s=b; s=c"},
		{compare + `"=", "measurements": "*.s", "referenceValue": 5`, "s=5 | s=5", "s=5 | s=5.0"},
		{compare + `"=", "measurements": "*.s", "referenceValue": "max"`, "s=max", "s=min"},
		{compare + `"<", "measurements": "red.s", "referenceValue": "a"`, "s=Z; s=10", "s=ab"},
		{compare + `"!=", "measurements": "red.l", "referenceValue": "a"`, "l=b,c; l=", "l=b,a"},
		{compare + `"=", "measurements": "*.s"`, "s=a; s=a | s=b", "s=a; s=b | s=b"},
		{compare + `"=", "measurements": "flatten(*.s)"`, "s=a | s=a", "s=a; s=a | s=b"},
		{compare + `"!=", "measurements": "*.n"`, "n=1; n=2 | n=1", "n=1; n=2; n=1"},
		{compare + `"=", "measurements": "count(teams[*].players)"`, "n=1 | n=2", "n=1 | n=2; n=3"},
		{compare + `"=", "measurements": "red.l"`, "l=a,b; l=b,a", "l=a,b; l=a"},
		{compare + `"!=", "measurements": "red.l"`, "l=a,b; l=a", "l=a,b; l=b,a"},
		{compare + `"!=", "measurements": "flatten(red.l)"`, "l=a,b; l=c", "l=a,b; l=a"},

		{intersection + `"*.l", "minCount": 1`, "l=a,b; l=a | l=c", "l=a,b; l=c | l=c"},
		{intersection + `"*.l", "minCount": 1`, "l=a | l=b", "l=a |"},
		{intersection + `"flatten(*.l)", "maxCount": 1`, "l=a,b | l=a,c", "l=a,b | l=b,a"},
		{intersection + `"red.s", "minCount": 1`, "s=a; s=a", "s=a; s=b"},
		{intersection + `"flatten(red.l)", "minCount": 3`, "l=a,b; l=c", "l=a,b; l=b"},
		{contains + `"*.l", "referenceValue": "a", "maxCount": 1`, "l=a; l=b | l=a", "l=a; l=a,b | l=b"},
		{contains + `"flatten(*.s)", "referenceValue": "a", "minCount": 2`, "s=a | s=a; s=b", "s=a | s=b"},
		{contains + `"red.l", "referenceValue": ["a", "b"], "minCount": 1`, "l=a; l=b", "l=a; l=a"},
		{contains + `"flatten(red.l)", "referenceValue": "a", "maxCount": 1, "minCount": 1`, "l=a; l=a", "l=b"},
		{overlap + `"red.l", "referenceValue": ["a", "b", "a"], "minCount": 2`, "l=a,b,c; l=b,a", "l=a,b; l=a,c"},
		{overlap + `"red.l", "referenceValue": "blue.l", "minCount": 2`, "l=a,b | l=a; l=b", "l=a,b | l=a; l=a"},
		{overlap + `"*.l", "referenceValue": "teams[*].players[playerId]", "maxCount": 0`, "l=cy | id=bo", "l=bo | id=bo"},

		{batch + `"n", "maxDistance": 2`, "n=1; n=2 | n=3", "n=1; n=2 | n=3.5"},
		{batch + `"s"`, "s=a | s=a", "s=a | s=b"},

		{latency + `"maxLatency": 50`, "eu=50 us=99 | eu=1", "eu=51 us=1 | eu=1 us=1"},
		{latency + `"maxLatency": 50`, "eu=0", "eu=1 | us=1"},
		{latency + `"maxDistance": 20, "distanceReference": "min"`, "eu=10 | eu=30", "eu=10 | eu=31"},
		{latency + `"maxDistance": 20, "distanceReference": "avg"`, "eu=10 | eu=50", "eu=10; eu=50 | eu=50"},

		{`"type": "absoluteSort", "sortAttribute": "n", "sortDirection": "ascending"`, "n=9 | n=1", ""},
		{`"type": "distanceSort", "sortAttribute": "n", "sortDirection": "ascending"`, "n=9 | n=1", ""},

		{batch + `"n", "maxDistance": 0`, "n=1 + n=5 | n=3", "n=1; n=5 | n=3"},
		{batch + `"n", "maxDistance": 0, "partyAggregation": "min"`, "n=1 + n=5 | n=1", "n=1 + n=5 | n=3"},
		{batch + `"s"`, "s=a + s=a", "s=a + s=b"},
		{compare + `"=", "measurements": "sum(red.n)", "referenceValue": "sum(blue.n)", "partyAggregation": "max"`, "n=1 + n=5 | n=5 + n=0", "n=1 + n=5 | n=6"},
		{compare + `"!=", "measurements": "red.n"`, "n=1; n=2", "n=1 + n=2"},
		{compare + `"!=", "measurements": "red.l"`, "l=a + l=b", "l=a + l=a"},
		{contains + `"red.l", "referenceValue": "a", "minCount": 2`, "l=a + l=b", "l=a; l=b"},
		{contains + `"red.s", "referenceValue": "a", "minCount": 2`, "s=a + s=a", "s=a + s=b"},
		{overlap + `"red.l", "referenceValue": "blue.l", "maxCount": 0, "partyAggregation": "intersection"`, "l=a | l=a + l=b", "l=a | l=a; l=b"},
		{latency + `"maxLatency": 50`, "eu=10 + eu=90", "eu=10 + us=10"},
		{latency + `"maxLatency": 50, "partyAggregation": "max"`, "eu=10 + eu=50", "eu=10 + eu=90"},
		{latency + `"maxLatency": 50, "partyAggregation": "min"`, "eu=50 + eu=900", "eu=51 + eu=900"},
	} {
		expectRules(t, `{"name": "R", `+c.rule+`}`, c.passing, c.failing)
	}
}

func TestCompounds(t *testing.T) {
	const rules = `
		{"name": "is-one", "type": "comparison", "operation": "=", "measurements": "red.n", "referenceValue": 1},
		{"name": "IsA", "type": "comparison", "operation": "=", "measurements": "red.s", "referenceValue": "a"},
		{"name": "Near", "type": "latency", "maxLatency": 50},
		{"name": "Sorted", "type": "absoluteSort", "sortAttribute": "n", "sortDirection": "ascending"},
		{"name": "Always", "type": "compound", "statement": "or(Sorted, is-one, IsA, Near)"},
		{"name": "R", "type": "compound", "statement": %q}`
	for _, c := range []struct{ statement, passing, failing string }{
		{"and(is-one, IsA)", "n=1 s=a", "n=1 s=b"},
		{"or(is-one, IsA, Near)", "n=2 s=b eu=1", "n=2 s=b eu=99"},
		{"xor(is-one, IsA)", "n=1 s=b", "n=1 s=a"},
		{"xor(is-one, IsA, Near)", "n=1 s=a eu=1", "n=2 s=a eu=1"},
		{"not(Near)", "us=1", "eu=1"},
		{"and(Always, not (or(is-one,IsA)))", "n=2 s=b", "n=2 s=a"},
		{"not(Sorted)", "", "n=1"},
	} {
		expectRules(t, fmt.Sprintf(rules, c.statement), c.passing, c.failing)
	}
	expectRules(t, `{"name": "R", "type": "latency", "maxLatency": 50},
		{"name": "Same", "type": "comparison", "operation": "=", "measurements": "red.n"},
		{"name": "Differ", "type": "compound", "statement": "not(Same)"}`, "n=1 eu=1; n=2 eu=1", "n=1 eu=1; n=2 eu=99")
}
