package flexmatch

import (
	"fmt"
	"strings"
	"testing"
)

// finding is a text, and part of what Parse must say about it.
type finding struct{ text, says string }

const (
	skills  = "flatten(teams[*].players.attributes[skill])"
	roles   = "flatten(teams[*].players.attributes[role])"
	redSize = "count(teams[red].players)"
)

func collect(measured, operation, rest string) string {
	return fmt.Sprintf(`"type": "collection", "measurements": %q, "operation": %q, %s`, measured, operation, rest)
}

func distance(measured, rest string) string {
	return fmt.Sprintf(`"type": "distance", "measurements": %q, %s`, measured, rest)
}

func refusals() []finding {
	measuring := func(expression string) string { return document(rules(compare(expression, "=", ""))) }
	team := func(members string) string { return document(`"teams": [{"name": "t", ` + members + `}]`) }
	doubling, early, late := []string{ping}, []any{}, []any{}
	for i := range 12 {
		doubling = append(doubling, compound(fmt.Sprintf("and(%c, %[1]c)", 'a'+i)))
	}
	for i := range maxStages / 2 {
		early, late = append(early, 1+i, 60), append(late, 1000+i, 60)
	}
	return []finding{
		{"", "f.json:1: the rule set is empty"},
		{" // nothing", "the rule set is empty"},
		{"[]", "must be a JSON object, not a list"},
		{"{}", `"teams" is required`},
		{"\xff\x00\x00\xff\x00", "f.json"},
		{"teams:\n- name: red", "a rule set is a JSON object that starts with {"},
		{"{\n\"teams\": [{“name”: 1}]}", "f.json:2: teams[0]: “ is a typographic quote"},
		{"```json\n{}\n```", "marks code in Markdown"},
		{`{'teams': []}`, "double quotes"},
		{`{teams: []}`, `"teams" is not JSON`},
		{`{\"teams\": []}`, "the quotes are escaped"},
		{"{\"teams\": [{\"name\": \"a\"\n\"minPlayers\": 1}]}", "f.json:2: teams[0].name: a comma or } is missing"},
		{"{\"teams\": [{}, {\"name\": \"a}],\n\"rules\": []}", "f.json:1: teams[1].name: the string"},
		{"{\"teams\": [\n{}\n\n", "f.json:2: teams[0]: the text ends too early"},
		{"{} {}", "a file holds one rule set"},
		{"{ # note\n}", "a comment starts with //"},
		{`[{"RuleSetBody": "{}"}, {"RuleSetBody": "{}"}]`, "the file holds 2 rule sets"},
		{`{"RuleSetBody": {"Fn::Sub": "{}"}}`, "RuleSetBody: must be a string"},
		{strings.Repeat("[", 60000), "nested more than 32 deep"},
		{strings.Repeat(" ", MaxBytes+1), "the file has more than"},
		{document(`"name": "` + strings.Repeat("é", maxCharacters) + `"`), "the limit is 65535"},
		{`{"ruleLanguageVersion": "2.0", ` + twoTeams + `}`, `must be "1.0", not "2.0"`},
		{`{"playerAttributes": [{"name": "a", "type": "int"}], ` + twoTeams + `}`, "choose from number, string"},
		{`{"playerAttributes": [{"name": "a", "type": "number", "default": "high"}], ` + twoTeams + `}`, "playerAttributes[0].default: must be a number"},

		{team(`"minPlayers": ${least}, "maxPlayers": 2`), `teams[0].minPlayers: "${least}" is a placeholder`},
		{team(`"minPlayers": 1, "maxPlayers": "{{most}}"`), `teams[0].maxPlayers: "{{most}}" is a placeholder`},
		{team(`"minPlayers": 1.5, "maxPlayers": 2`), "must be a whole number"},
		{team(`"minPlayers": "NaN", "maxPlayers": 2`), `must be a number, not "NaN"`},
		{team(`"minPlayers": 1, "maxPlayers": 1e999`), "must be between"},
		{team(`"minPlayers": 3, "maxPlayers": 2`), "minPlayers of 3, above its maxPlayers of 2"},
		{team(`"minPlayers": 0, "maxPlayers": 0`), "no team has room"},
		{team(`"minPlayers": 1, "maxPlayers": 101, "quantity": 2`), "up to 202 players"},
		{team(`"minPlayers": 1, "maxPlayers": 1, "quantity": 2}, {"name": "t_2", "minPlayers": 1, "maxPlayers": 1`), `already called "t_2"`},
		{document(`"teams": [{"name": "a\u001b", "minPlayers": 1, "maxPlayers": 1}]`), "without control characters"},
		{document(`"algorithm": {"strategy": "balanced", "balancedAttribute": "role"}`), "balanced on a number"},

		{document(`"rules": [{"name": "(team sizes)", ` + ping + `}]`), "is reserved"},
		{document(`"rules": [{"name": "a", ` + ping + `}, {"name": "a", ` + ping + `}]`), `another rule is already called "a"`},
		{document(rules(`"type": "distanse", "maxDistance": 1`)), `did you mean "distance"?`},
		{document(rules(`"type": "latency", "maxLatency": -1`)), "must be 0 or more"},
		{document(rules(`"type": "batchDistance", "batchAttribute": "maps"`)), "needs a number or a string"},
		{document(rules(distance(roles, `"referenceValue": 1`))), "this rule measures numbers"},
		{document(rules(distance(skills, `"maxDistance": 1`))), `"referenceValue" is required`},
		{document(rules(compare(skills, "<", ""))), `needs a "referenceValue"`},
		{document(rules(compare(skills, "<", `"`+roles+`"`))), "the rule measures numbers, but"},
		{document(rules(compare(skills, "<", `"average(teams[red].players.attributes[skill])"`))), `there is no function "average"`},
		{measuring("teams[green].players[playerId]"), `there is no team "green"`},
		{measuring("teams[red].players.attributes[skil]"), `did you mean "skill"?`},
		{measuring("teams[red].players.attributes[likes]"), "only a sort rule can read"},
		{measuring("skill"), "a function or teams[...] is expected"},
		{measuring("teams[red].players"), "can only be counted"},
		{measuring("avg(" + roles + ")"), "avg takes numbers"},
		{measuring("count(" + redSize + ")"), "count takes a list"},
		{measuring("avg(" + skills), "its ) is missing at the end"},
		{measuring(redSize + " + 1"), "no arithmetic"},
		{measuring(strings.Repeat("flatten(", 20) + skills + strings.Repeat(")", 20)), "nested more than 16 deep"},

		{document(rules(ping, compound("and(a, c)"), ping)), "defined after this compound"},
		{document(rules(ping, compound("or(a, b)"))), "cannot name itself"},
		{document(rules(ping, ping, compound("a and b"))), "an operator comes first"},
		{document(rules(ping, compound("not(a, a)"))), "not takes one operand"},
		{document(rules(doubling...)), "more than 1000 operands"},

		{document(expansions(expansion("teams[red].minPlayers", 5, 4))), `expansions[0].steps[0].value: after 5s, the team "red" has a minPlayers of 4`},
		{document(expansions(expansion("teams[red, blue].maxPlayers", 5, 150))), "after 5s, a match has up to 300 players"},
		{document(expansions(expansion("teams[red].quantity", 5, 2))), "minPlayers or maxPlayers"},
		{document(expansions(expansion("red.minPlayers", 5, 2))), "must look like"},
		{document(rules(ping), expansions(expansion("rules[a].minCount", 5, 2))), `has no "minCount" to expand`},
		{document(rules(ping), expansions(expansion("rules[a].maxLatency", 5, `"far"`))), "expansions[0].steps[0].value: must be a number"},
		{document(rules(ping), expansions(expansion("rules[a].maxLatency", 1e30, 60))), "must be at most"},
		{document(rules(ping, compound("not(a)")), expansions(expansion("rules[b].statement", 5, `"a"`))), "cannot be expanded"},
		{document(rules(ping, ping), expansions(expansion("rules[a].maxLatency", early...), expansion("rules[b].maxLatency", late...))), "more than 255 different times"},
	}
}

func warnings() []finding {
	unequal := `"teams": [{"name": "red", "minPlayers": 4, "maxPlayers": 5}, {"name": "blue", "minPlayers": 1, "maxPlayers": 3}]`
	many := `"teams": [{"name": "t", "minPlayers": 1, "maxPlayers": 4, "quantity": 5}]`
	sameSize := compare(redSize, "=", `"count(teams[blue].players)"`)
	holders := func(role string, least int) string {
		return collect("teams[*].players.attributes[role]", "contains", fmt.Sprintf(`"referenceValue": %q, "minCount": %d`, role, least))
	}
	return []finding{
		{`{` + twoTeams + `}`, `"ruleLanguageVersion" is missing`},
		{document(`"acceptanceRequired": true`), "belongs to the Matchmaker manifest"},
		{document(`"a\nb": 1`), `["a\nb"]: is an unknown key`},
		{document(`"teams": [{"name": "t", "minPlayers": 1, "maxPlayers": 41}]`), `AWS requires the strategy "balanced"`},
		{document(`"algorithm": {"batchingPreference": "sorted"}`), `needs "sortByAttributes"`},
		{document(`"algorithm": {"strategy": "balanced"}`), `needs a "balancedAttribute"`},
		{document(rules(ping, ping, ping, compound("or(a, b, c)"))), "has 3 operands"},
		{document(rules(compare("teams[red].players.skill", ">", "1"))), `is read as ".attributes[skill]"`},
		{document(rules(compare("avg(players.attributes[skill])", ">", "1"))), "is read as flatten(teams[*].players)"},
		{document(rules(compare(roles, "=", `"first(teams[red].players.attributes[role])"`))), "is read as a plain string"},
		{document(expansions(expansion("teams[*].maxPlayers", 5, 4))), "teams[*] is read as all teams"},
		{document(rules(ping), expansions(expansion("rules[a].maxLatency", 5, 60), expansion("rules[a].maxLatency", 9, 70))), "expansions[0] changes this too"},
		{document(rules(ping), expansions(expansion("rules[a].maxLatency", 9, 70, 5, 60))), "is not after the step before"},
		{document(rules(ping), expansions(expansion("rules[a].maxLatency", 50000, 70))), "is never reached"},

		{document(rules(ping), expansions(expansion("rules[a].maxLatency", 5, 40))), "this step tightens"},
		{document(rules(compare(skills, ">", "1")), expansions(expansion("rules[a].referenceValue", 5, 2))), "this step tightens"},
		{document(rules(ping), expansions(expansion("rules[a].maxLatency", 5, 50))), "no step changes"},
		{document(rules(distance(skills, `"referenceValue": 1`))), "sets no limit"},
		{document(rules(compare(redSize, "=", ""))), "compared with nothing"},
		{document(rules(compare(redSize, "=", `"`+redSize+`"`))), "is compared with itself"},
		{document(`"teams": [{"name": "t", "minPlayers": 1, "maxPlayers": 1, "quantity": 2}]`, rules(compare("teams[*].players.attributes[role]", "=", ""))), "put flatten(...) around it"},
		{document(rules(collect("flatten(teams[red].players.attributes[maps])", "intersection", `"minCount": 1`))), "joins the players' lists"},
		{document(rules(compare("avg(teams[*].players.attributes[skill])", ">", "1")), expansions(expansion("teams[red].minPlayers", 5, 0))), "has no value while a team is empty"},

		{document(rules(distance(skills, `"referenceValue": 1, "minDistance": 5, "maxDistance": 4`))), `rules[0]: no match can form: "a" always fails; minDistance 5 is above maxDistance 4`},
		{document(rules(collect(roles, "intersection", `"minCount": 1, "maxCount": 0`))), "no count is at least minCount 1"},
		{document(rules(collect(roles, "intersection", `"minCount": 2`))), "a plain string is a list of 1"},
		{document(rules(collect(roles, "contains", `"referenceValue": "tank", "minCount": 7`))), "the lists that it counts are at most 6"},
		{document(rules(collect("teams[*].players.attributes[maps]", "reference_intersection_count", `"referenceValue": ["a"], "minCount": 2`))), "the referenceValue has only 1"},
		{document(rules(compare(skills, "<", `"`+skills+`"`))), "with itself"},
		{document(rules(compare("flatten(teams[*].players[playerId])", "=", ""))), "no two players have the same id"},
		{document(unequal, rules(sameSize)), "no team sizes within"},
		{document(unequal, rules(sameSize), expansions(expansion("teams[red].minPlayers", 30, 3))), "no match can form before 30s:"},
		{document(rules(compare(redSize, "<=", "3")), expansions(expansion("rules[a].operation", 5, `">"`))), "no match can form from 5s on:"},
		{document(rules(compare(redSize, "<=", "3")), expansions(expansion("rules[a].operation", 5, `">"`, 9, `"<"`))), "no match can form from 5s until 9s:"},
		{document(many, rules(compare("count(teams[*].players)", "!=", ""))), "no team sizes within"},
		{document(rules(sameSize, ping, compare("count(flatten(teams[*].players))", "=", "5"))), `rules[2]: no match can form: "c" contradicts "a"`},
		{document(rules(compare(skills, ">", "10"), compare(skills, "<=", "10"))), `"b" contradicts "a"`},
		{document(rules(compare(skills, ">", "10"), distance(skills, `"referenceValue": 0, "maxDistance": 10`))), `"b" contradicts "a"`},
		{document(rules(compare(roles, "=", `"x"`), compare(roles, "=", `"y"`))), `"b" contradicts "a"`},
		{document(rules(compare(roles, "=", ""), compare(roles, "!=", ""))), `"b" contradicts "a"`},
		{document(rules(compare(roles, "!=", ""), `"type": "batchDistance", "batchAttribute": "role"`)), `"b" contradicts "a"`},
		{document(rules(holders("tank", 1), holders("healer", 1), holders("dps", 2))), `"c" contradicts "a" and "b"`},
		{document(rules(ping, compound("and(a, not(a))"))), "its statement cannot be true"},
		{document(rules(ping, compound("not(a)"), compound("or(a, a)"))), `"c" contradicts "b"`},
		{document(rules(ping, compare(redSize, ">", "3"), compound("or(a, b)"))), "rules[1]: this rule cannot hold:"},
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals() {
		if _, findings := Parse("f.json", []byte(c.text)); !strings.Contains(fmt.Sprint(findings.Errors()), c.says) {
			t.Errorf("want the error %s, got %v", c.says, findings)
		}
	}
}

func TestWarnings(t *testing.T) {
	for _, c := range warnings() {
		if set, findings := Parse("f.json", []byte(c.text)); set == nil || !strings.Contains(fmt.Sprint(findings), c.says) {
			t.Errorf("want the warning %s, got %v", c.says, findings)
		}
	}
}

func TestOneMistakeGivesOneError(t *testing.T) {
	for _, pair := range [][2]string{{`"number"`, `"float"`}, {`"maxPlayers": 3`, `"maxPlayers": "x"`}, {`"batchDistance"`, `"batch"`}, {"[modes]", "[mode]"}} {
		if _, findings := Parse("f.json", []byte(strings.Replace(squads(t), pair[0], pair[1], 1))); len(findings) != 1 {
			t.Errorf("with %s: %v", pair[1], findings)
		}
	}
}
