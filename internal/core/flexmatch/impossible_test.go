package flexmatch_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/match/matchtest"
)

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "pick") }

// drawRule draws from few expressions and values, so that rules often meet and contradict each other.
func drawRule(t *rapid.T, index int, numbers, texts []string) string {
	operation := pick(t, "=", "!=", "<", "<=", ">", ">=")
	number := pick(t, "0", "1", "2", "1.5", fmt.Sprintf("%q", pick(t, numbers...)))
	text := pick(t, `"x"`, `"y"`, `["x", "y"]`, `[]`, fmt.Sprintf("%q", pick(t, texts...)))
	least, most := pick(t, 0, 1, 2, 3), pick(t, 0, 1, 2, 9)
	operand := func() string {
		return fmt.Sprintf(pick(t, "r%d", "not(r%d)"), rapid.IntRange(0, index-1).Draw(t, "operand"))
	}
	switch kind := rapid.IntRange(0, 5+min(index, 2)).Draw(t, "kind"); kind {
	case 0:
		return fmt.Sprintf(`"type": "comparison", "measurements": %q, "operation": %q, "referenceValue": %s, "partyAggregation": %q`, pick(t, numbers...), operation, number, pick(t, "avg", "max"))
	case 1:
		return fmt.Sprintf(`"type": "distance", "measurements": %q, "referenceValue": %s, "minDistance": %d, "maxDistance": %d`, pick(t, numbers...), number, least, most)
	case 2:
		return fmt.Sprintf(`"type": "comparison", "measurements": %q, "operation": %q, "referenceValue": %s`, pick(t, texts...), operation, text)
	case 3:
		return fmt.Sprintf(`"type": "comparison", "measurements": %q, "operation": %q`, pick(t, pick(t, numbers, texts)...), pick(t, "=", "!="))
	case 4:
		return fmt.Sprintf(`"type": "collection", "measurements": %q, "operation": %q, "referenceValue": %s, "minCount": %d, "maxCount": %d`,
			pick(t, texts...), pick(t, "intersection", "contains", "reference_intersection_count"), text, least, most)
	case 5:
		return `"type": "batchDistance", "batchAttribute": "s"`
	}
	return fmt.Sprintf(`"type": "compound", "statement": "%s(%s, %s)"`, pick(t, "and", "or", "xor"), operand(), operand())
}

func drawRuleSet(t *rapid.T) string {
	expressions := func(forms ...string) []string {
		draw := func() string {
			return strings.ReplaceAll(pick(t, forms...), "P", "teams["+pick(t, "a", "b", "*")+"].players")
		}
		return []string{draw(), draw()}
	}
	numbers := expressions("count(P)", "count(flatten(P))", "max(count(P))", "stddev(count(teams[*].players))", "median(count(P))",
		"P.attributes[n]", "avg(P.attributes[n])", "sum(P.attributes[n])", "count(P.attributes[l])", "count(set_intersection(P.attributes[s]))")
	texts := expressions("P.attributes[s]", "flatten(P.attributes[s])", "P.attributes[l]", "flatten(P.attributes[l])", "set_intersection(P.attributes[l])", "P[playerId]")
	var teams, rules []string
	for _, name := range []string{"a", "b"} {
		least := pick(t, 0, 1, 2)
		teams = append(teams, fmt.Sprintf(`{"name": %q, "minPlayers": %d, "maxPlayers": %d}`, name, least, least+pick(t, 0, 1, 2)))
	}
	for index := range rapid.IntRange(1, 3).Draw(t, "rules") {
		rules = append(rules, fmt.Sprintf(`{"name": "r%d", %s}`, index, drawRule(t, index, numbers, texts)))
	}
	return fmt.Sprintf(`{"ruleLanguageVersion": "1.0", "teams": [%s], "rules": [%s],
		"playerAttributes": [{"name": "n", "type": "number"}, {"name": "s", "type": "string"}, {"name": "l", "type": "string_list"}],
		"expansions": [{"target": "teams[a].minPlayers", "steps": [{"waitTimeSeconds": 10, "value": 0}]}]}`, strings.Join(teams, ", "), strings.Join(rules, ",\n"))
}

func drawTickets(t *rapid.T) (tickets []match.Ticket) {
	for i := range 5 {
		tickets = append(tickets, match.Ticket{ID: fmt.Sprint(i), Players: []flexmatch.Player{{ID: fmt.Sprint(i), Attributes: map[string]flexmatch.Value{
			"n": {Type: flexmatch.Number, Number: pick(t, 0, 1, 1.5, 2, 4)},
			"s": {Type: flexmatch.String, Text: pick(t, "x", "y", "z")},
			"l": {Type: flexmatch.StringList, List: pick(t, nil, []string{"x"}, []string{"x", "y"}, []string{"x", "y", "z"})},
		}}}})
	}
	return tickets
}

func TestWhatCanNeverMatchHasNoMatch(t *testing.T) {
	claims := 0
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			text := drawRuleSet(t)
			set, findings := flexmatch.Parse("f.json", []byte(text))
			says := func(period string) bool {
				return strings.Contains(fmt.Sprint(findings), "no match can form"+period+":")
			}
			for age, claimed := range []bool{says("") || says(" before 10s"), says("") || says(" from 10s on")} {
				if set == nil || !claimed {
					continue
				}
				claims++
				checker, err := matchtest.NewChecker([]byte(text))
				if err != nil {
					t.Fatal(err)
				}
				if checker.Exists(drawTickets(t), match.Options{}, time.Time{}.Add(time.Duration(age)*10*time.Second)) {
					t.Fatalf("a match exists in stage %d, despite %v, of\n%s", age, findings, text)
				}
			}
		}
	})
	if claims < 20 {
		t.Errorf("only %d rule sets were called impossible", claims)
	}
}
