package flexmatch

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/internal/core/fault"
)

const (
	declared = `"playerAttributes": [{"name": "skill", "type": "number"}, {"name": "role", "type": "string"},
		{"name": "maps", "type": "string_list"}, {"name": "likes", "type": "string_number_map"}, {"name": "win-rate.v_2", "type": "number"}]`
	twoTeams = `"teams": [{"name": "red", "minPlayers": 1, "maxPlayers": 3}, {"name": "blue", "minPlayers": 1, "maxPlayers": 3}]`
)

// document returns a rule set with the usual attributes and the given members. It has two teams unless they have others.
func document(members ...string) string {
	if !slices.ContainsFunc(members, func(member string) bool { return strings.HasPrefix(member, `"teams"`) }) {
		members = append(members, twoTeams)
	}
	return `{"ruleLanguageVersion": "1.0", ` + declared + ",\n" + strings.Join(members, ",\n") + "}"
}

// rules names its rules a, b, c and so on.
func rules(bodies ...string) string {
	var objects []string
	for i, body := range bodies {
		objects = append(objects, fmt.Sprintf(`{"name": "%c", %s}`, 'a'+i, body))
	}
	return `"rules": [` + strings.Join(objects, ",\n") + "]"
}

func compare(measured, operation, reference string) string {
	if reference != "" {
		reference = `, "referenceValue": ` + reference
	}
	return fmt.Sprintf(`"type": "comparison", "measurements": [%q], "operation": %q%s`, measured, operation, reference)
}

func compound(statement string) string {
	return fmt.Sprintf(`"type": "compound", "statement": %q`, statement)
}

// expansion takes pairs of a time and a value.
func expansion(target string, pairs ...any) string {
	var steps []string
	for pair := range slices.Chunk(pairs, 2) {
		steps = append(steps, fmt.Sprintf(`{"waitTimeSeconds": %v, "value": %v}`, pair...))
	}
	return fmt.Sprintf(`{"target": %q, "steps": [%s]}`, target, strings.Join(steps, ", "))
}

func expansions(each ...string) string { return `"expansions": [` + strings.Join(each, ",\n") + "]" }

const ping = `"type": "latency", "maxLatency": 50`

func mustParse(t *testing.T, text string) *RuleSet {
	t.Helper()
	set, findings := Parse("f.json", []byte(text))
	if set == nil {
		t.Fatalf("%v\nin %s", findings.Err(), text)
	}
	return set
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func squads(t testing.TB) string {
	t.Helper()
	content, err := os.ReadFile("testdata/squads.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestParseReadsARuleSetHoweverItWasSaved(t *testing.T) {
	clean := squads(t)
	want, findings := Parse("f.json", []byte(clean))
	equal(t, "findings", len(findings), 0)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	quoted, _ := json.Marshal(clean)
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, saved := range map[string]string{
		"windows":         "\ufeff" + replaced("\n", "\r\n"),
		"utf-16":          utf16,
		"comments":        "/* { \" */" + replaced("\n", " // it's [ \"\n") + "// the end",
		"trailing commas": replaced("}]", "},]", `"]`, `",]`),
		"quoted numbers":  replaced(": 3,", `: "3",`, "400", `" 400 "`, "1500", `"1.5e3"`),
		"number version":  replaced(`"1.0"`, "1.0"),
		"one measurement": replaced(`["avg(teams[*].players.attributes[skill])"]`, `"avg(teams[*].players.attributes[skill])"`),
		"letter case":     replaced("maxPlayers", "MaxPlayers", "batchDistance", "BatchDistance", "].maxLatency", "].maxlatency"),
		"repeated key":    replaced(`"maxLatency": 60`, `"maxLatency": 1, "maxLatency": 60`),
		"nulls":           replaced(`"maxLatency": 60`, `"maxLatency": 60, "maxDistance": null`),
		"no-break spaces": replaced("  ", "\u00a0\u200b"),
		"escaped":         string(quoted),
		"aws cli":         `{"RuleSets": [{"RuleSetName": "x", "RuleSetBody": ` + string(quoted) + `}]}`,
		"cloudformation":  `{"Resources": {"R": {"Properties": {"RuleSetBody": ` + string(quoted) + `}}}}`,
	} {
		equal(t, name, mustParse(t, saved), want)
	}
}

func TestExpressionsHaveShapes(t *testing.T) {
	teams := `"teams": [{"name": "red", "minPlayers": 1, "maxPlayers": 3}, {"name": "the-rest", "minPlayers": 1, "maxPlayers": 3, "quantity": 2}]`
	for text, want := range map[string]struct {
		Shape
		teams []int
	}{
		"teams[red].players.attributes[skill]":                           {Shape{Number, 1}, []int{0}},
		"teams[the-rest].players.attributes[win-rate.v_2]":               {Shape{Number, 2}, []int{1, 2}},
		"team[the-rest_2].players[playerid]":                             {Shape{String, 1}, []int{2}},
		"AVG ( teams[ the-rest_1, red ] . players.attributes[ skill ] )": {Shape{Number, 1}, []int{1, 0}},
		"stddev(avg(teams[*].players.win-rate.v_2))":                     {Shape{Number, 0}, []int{0, 1, 2}},
		"count(teams[*])":                                            {Shape{Number, 0}, []int{0, 1, 2}},
		"count(teams[*].players)":                                    {Shape{Number, 1}, []int{0, 1, 2}},
		"max(count(teams[red].players))":                             {Shape{Number, 0}, []int{0}},
		"count(teams[*].players.attributes[maps])":                   {Shape{Number, 2}, []int{0, 1, 2}},
		"flatten(teams[*].players.attributes[maps])":                 {Shape{StringList, 1}, []int{0, 1, 2}},
		"flatten(teams[red].players.attributes[maps])":               {Shape{StringList, 0}, []int{0}},
		"flatten(teams[red].players.attributes[role])":               {Shape{String, 1}, []int{0}},
		"set_intersection(teams[*].players.attributes[maps])":        {Shape{StringList, 1}, []int{0, 1, 2}},
		"count(set_intersection(teams[*].players.attributes[role]))": {Shape{Number, 0}, []int{0, 1, 2}},
	} {
		measured := mustParse(t, document(teams, rules(compare(text, "=", "")))).Stages[0].Rules[0].Measurements[0]
		equal(t, text, measured.Shape, want.Shape)
		equal(t, text, measured.Source().Teams, want.teams)
		equal(t, text, measured.Text, text)
	}
}

func TestLiteralsTakeTheTypeOfTheirRule(t *testing.T) {
	const overlap = `"type": "collection", "measurements": "teams[red].players.attributes[maps]", "operation": "reference_intersection_count", "minCount": 1, "referenceValue": `
	for rule, want := range map[string]Value{
		compare("teams[red].players.attributes[skill]", ">", `"5"`):   {Type: Number, Number: 5},
		compare("teams[red].players.attributes[role]", "=", `5`):      {Type: String, Text: "5"},
		compare("teams[red].players.attributes[role]", "=", `"max"`):  {Type: String, Text: "max"},
		compare("teams[red].players.attributes[role]", "=", `"a//b"`): {Type: String, Text: "a//b"},
		compare("teams[red].players.attributes[role]", "!=", `["a"]`): {Type: StringList, List: []string{"a"}},
		overlap + `"dust"`:              {Type: StringList, List: []string{"dust"}},
		overlap + `["dust", 2, "dust"]`: {Type: StringList, List: []string{"dust", "2"}},
	} {
		reference := mustParse(t, document(rules(rule))).Stages[0].Rules[0].Reference
		equal(t, rule, reference.Literal, want)
		equal(t, rule, reference.Shape, Shape{Item: want.Type})
	}
}

func TestRulesAndAlgorithm(t *testing.T) {
	set := mustParse(t, document(
		`"algorithm": {"batchingPreference": "sorted", "sortbyAttributes": ["role", "skill"], "backfillPriority": "high", "expansionAgeSelection": "oldest"}`,
		rules(
			`"type": "latency", "maxDistance": 20, "distanceReference": "avg", "partyAggregation": "max"`,
			`"type": "batchDistance", "batchAttribute": "role"`,
			`"type": "absoluteSort", "sortAttribute": "likes", "sortDirection": "descending", "mapKey": "maxValue"`,
			compound("xor(a, not( b ))"),
		)))
	equal(t, "algorithm", set.Algorithm, Algorithm{Batching: BatchSorted, SortBy: []int{1, 0}, BackfillPriority: PriorityHigh, AgeByOldest: true})
	equal(t, "rules", set.Stages[0].Rules, []Rule{
		{Name: "a", Type: Latency, Aggregation: PartyMax, Max: 20, MaxLatency: math.Inf(1), FromMeanLatency: true},
		{Name: "b", Type: BatchDistance, Aggregation: PartyAvg, Max: math.Inf(1), Attribute: 1},
		{Name: "c", Type: AbsoluteSort, Aggregation: PartyAvg, Attribute: 3, Descending: true, ByHighestKey: true},
		{Name: "d", Type: Compound, Binding: true, Statement: &Statement{Logic: Xor, Operands: []*Statement{{Rule: 0}, {Logic: Not, Operands: []*Statement{{Rule: 1}}}}}},
	})
	balanced := mustParse(t, document(`"algorithm": {"strategy": "balanced", "balancedAttribute": "win-rate.v_2"}`))
	equal(t, "balanced", balanced.Algorithm, Algorithm{Balanced: true, BalancedAttribute: 4, Batching: BatchLargestPopulation, BackfillPriority: PriorityNormal})
}

func TestExpansionsMakeCompleteStages(t *testing.T) {
	set := mustParse(t, document(
		`"teams": [{"name": "t", "minPlayers": 2, "maxPlayers": 2, "quantity": 2}]`,
		rules(ping, ping, compare("teams[*].players.attributes[skill]", ">", "10")),
		expansions(
			expansion("teams[t].minPlayers", 20, 3, 30, 1),
			expansion("teams[t].maxPlayers", 20, 4),
			expansion("teams[t_2].minPlayers", 30, 0),
			expansion("rules[a, b].maxLatency", 0, 60, 30, 90),
			expansion("rules[b].maxLatency", 1.5, 70),
			expansion("rules[a].maxDistance", 20, 5),
			expansion("rules[c].referenceValue", 20, `"min(teams[t_1].players.attributes[skill])"`),
			expansion("rules[c].operation", 20, `">="`),
			expansion("rules[c].partyAggregation", 30, `"max"`),
		)))
	var got []string
	for _, s := range set.Stages {
		a, b, c := s.Rules[0], s.Rules[1], s.Rules[2]
		got = append(got, fmt.Sprintln(s.After, s.Teams, a.MaxLatency, a.Max, b.MaxLatency, c.Operation, c.Reference.Op, c.Aggregation))
		if c.Measurements[0] != set.Stages[0].Rules[2].Measurements[0] {
			t.Errorf("the stage at %v has its own copy of an unchanged expression", s.After)
		}
	}
	equal(t, "stages", got, []string{
		"0s [{t_1 2 2} {t_2 2 2}] 60 +Inf 60 > literal avg\n",
		"1.5s [{t_1 2 2} {t_2 2 2}] 60 +Inf 70 > literal avg\n",
		"20s [{t_1 3 4} {t_2 3 4}] 60 5 70 >= min avg\n",
		"30s [{t_1 1 4} {t_2 0 4}] 90 5 90 >= min max\n",
	})
	equal(t, "changes", set.Stages[1].Changes, []string{"rules[b].maxLatency becomes 70"})
	equal(t, "stages by age", []int{set.StageAt(-1), set.StageAt(20*time.Second - 1), set.StageAt(20 * time.Second), set.StageAt(time.Hour)}, []int{0, 1, 2, 3})
}

func TestAllErrorsComeAtOnceWithLineAndPath(t *testing.T) {
	broken := strings.NewReplacer(`"minPlayers": 3`, `"minPlayers": -3`, "25", `"near"`, "[Ping]", "[Pong]", `"minCount"`, `"minCont"`).Replace(squads(t))
	set, findings := Parse("squads.json", []byte(broken))
	if set != nil || !fault.Invalid.Is(findings.Err()) {
		t.Fatalf("got %v and %v", set, findings.Err())
	}
	equal(t, "errors", findings.Err().Error(), `squads.json:8: teams[0].minPlayers: must be a whole number from 0 to 200, not -3
squads.json:11: rules[1].maxDistance: must be a number, not "near"
squads.json:20: expansions[1].target: there is no rule "Pong"; did you mean "Ping"?`)
	equal(t, "warning", findings.Warnings()[0].String(), `squads.json:14: rules[2].minCont: is an unknown key, and is ignored; did you mean "minCount"?`)

	_, findings = Parse("f.json", []byte(document(`"rules": [`+strings.Repeat("{},", maxRules)+`]`)))
	equal(t, "errors kept", len(findings), maxFindings+1)
	equal(t, "errors listed", strings.Count(findings.Err().Error(), "\n"), listedErrors)
}

func FuzzParse(f *testing.F) {
	f.Add(squads(f))
	for _, c := range slices.Concat(refusals(), warnings()) {
		if len(c.text) < 4096 {
			f.Add(c.text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		set, findings := Parse("f.json", []byte(text))
		if (set == nil) != (findings.Err() != nil) {
			t.Fatalf("rule set %v with findings %v", set, findings)
		}
		for _, finding := range findings {
			if strings.ContainsFunc(finding.String(), func(r rune) bool { return r < ' ' }) {
				t.Errorf("a control character in %q", finding)
			}
		}
		if set != nil {
			checkContract(t, set)
		}
	})
}

// checkContract checks what the matcher relies on.
func checkContract(t *testing.T, set *RuleSet) {
	if players := set.Capacity(); players < 1 || players > MaxMatchPlayers {
		t.Errorf("room for %d players", players)
	}
	for i, stage := range set.Stages {
		if (i == 0) != (stage.After == 0) || i > 0 && stage.After <= set.Stages[i-1].After {
			t.Errorf("stage %d is after %v", i, stage.After)
		}
		if slices.ContainsFunc(stage.Teams, func(team Team) bool { return team.Min > team.Max }) {
			t.Errorf("stage %d has the teams %v", i, stage.Teams)
		}
		for index, rule := range stage.Rules {
			measures := rule.Type == Distance || rule.Type == Comparison || rule.Type == Collection
			refers := rule.Type == Distance || measures && !slices.Contains([]Operation{Equal, NotEqual, Intersection}, rule.Operation)
			if measures != (rule.Measurements != nil) || refers && rule.Reference == nil || (rule.Type == Compound) != (rule.Statement != nil) {
				t.Errorf("incomplete: %+v", rule)
			}
			rule.Statement.visit(func(operand int) {
				if operand >= index || stage.Rules[operand].Binding {
					t.Errorf("rule %d names rule %d", index, operand)
				}
			})
		}
	}
}
