package simulation

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/match/matchtest"
)

// checkDefaultPopulation wants matches from the rule set's own population, and has the checker judge each.
func checkDefaultPopulation(t *testing.T, text string, parties float64) {
	t.Helper()
	rules := parse(t, text)
	population := DefaultPopulation(rules)
	population.Parties, population.Players = parties, max(200, 10*rules.Capacity())
	tickets, options := population.Tickets(rules), Options{Timeout: DefaultTimeout(rules)}
	result := Run(rules, tickets, options)
	checker, err := matchtest.NewChecker([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	matched := 0
	for _, m := range result.Matches {
		byID := map[string]match.Ticket{}
		for _, ticket := range m.Tickets {
			byID[ticket.ID] = match.Ticket{ID: ticket.ID, CreatedAt: epoch.Add(ticket.At), Players: ticket.Players}
		}
		if err := checker.Check(m.Match, byID, match.Options{}, epoch.Add(m.At)); err != nil {
			t.Errorf("the match at %v: %v", m.At, err)
		}
		matched += len(m.Tickets)
	}
	equal(t, "tickets accounted for", matched+len(result.Unmatched), len(tickets))
	if matched < len(tickets)/4 || slices.ContainsFunc(result.Unmatched, func(u Unmatched) bool { return u.Outcome != TimedOut }) {
		t.Errorf("%d of %d tickets were matched, from %v; blocking: %+v", matched, len(tickets), population.Attributes, result.Blocking)
	}
}

func TestDefaultPopulationMatchesUnderPublicRuleSets(t *testing.T) {
	const directory = "../../../../shared/data/rulesets"
	index, err := os.ReadFile(filepath.Join(directory, "SOURCES.tsv"))
	if err != nil {
		t.Skip("the public rule sets are not here")
	}
	for _, row := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		if columns := strings.Split(row, "\t"); columns[6] != "no" {
			t.Run(columns[0], func(t *testing.T) {
				text, err := os.ReadFile(filepath.Join(directory, columns[0]))
				if err != nil {
					t.Fatal(err)
				}
				checkDefaultPopulation(t, string(text), 0)
			})
		}
	}
}

func TestDefaultPopulationMeetsWhatRulesDemand(t *testing.T) {
	// In these rules, ALL, EACH, RED and BLUE stand for the attributes of those players.
	paths := strings.NewReplacer("ALL[", "flatten(teams[*].players.attributes[", "EACH[", "teams[*].players.attributes[",
		"RED[", "teams[red].players.attributes[", "BLUE[", "teams[blue].players.attributes[")
	compare := func(measured, operation, reference string) string {
		return fmt.Sprintf(`"type": "comparison", "measurements": %q, "operation": %q, "referenceValue": %s`, measured, operation, reference)
	}
	collect := func(measured, operation, reference, bounds string) string {
		return fmt.Sprintf(`"type": "collection", "measurements": %q, "operation": %q, "referenceValue": %s, %s`, measured, operation, reference, bounds)
	}
	for name, rules := range map[string][]string{
		"a level range":    {compare("ALL[n])", ">=", "5000"), compare("ALL[n])", "<", "5100")},
		"a level per team": {compare("RED[n]", ">", "2000"), compare("BLUE[n]", "<", "-5")},
		"one flag a team":  {compare("sum(EACH[n])", "=", "1")},
		"a small spread":   {compare("stddev(ALL[n]))", "<=", "0.05")},
		"near a literal":   {`"type": "distance", "measurements": "ALL[n])", "referenceValue": 0.5, "maxDistance": 0.1`},
		"teams apart":      {`"type": "distance", "measurements": "avg(RED[n])", "referenceValue": "avg(BLUE[n])", "minDistance": 500`},
		"a role per team":  {compare("RED[s]", "=", `"hunter"`), compare("BLUE[s]", "!=", `"hunter"`)},
		"distinct heroes":  {compare("ALL[s])", "!=", "null")},
		"clans":            {compare("EACH[s]", "=", "null"), compare("count(set_intersection(EACH[s]))", "=", "0")},
		"roles":            {collect("EACH[s]", "contains", `"tank"`, `"minCount": 1, "maxCount": 1`), collect("EACH[s]", "contains", `"healer"`, `"minCount": 1`)},
		"three maps":       {collect("ALL[l])", "intersection", "null", `"minCount": 3`)},
		"listed maps":      {collect("ALL[l])", "reference_intersection_count", `["dust", "ice", "lava"]`, `"minCount": 2`)},
		"wanted roles":     {collect("ALL[s])", "reference_intersection_count", `"set_intersection(ALL[l]))"`, `"minCount": 1`)},
		"block lists":      {collect("ALL[l])", "reference_intersection_count", `"flatten(teams[*].players[playerId])"`, `"maxCount": 0`)},
		"even latencies":   {`"type": "latency", "maxLatency": 30, "maxDistance": 3`},
	} {
		for i, rule := range rules {
			rules[i] = fmt.Sprintf(`{"name": "r%d", %s}`, i, paths.Replace(rule))
		}
		t.Run(name, func(t *testing.T) {
			checkDefaultPopulation(t, `{"ruleLanguageVersion": "1.0",
				"playerAttributes": [{"name": "n", "type": "number"}, {"name": "s", "type": "string"}, {"name": "l", "type": "string_list"}],
				"teams": [{"name": "red", "minPlayers": 3, "maxPlayers": 3}, {"name": "blue", "minPlayers": 3, "maxPlayers": 3}],
				"rules": [`+strings.Join(rules, ",")+`]}`, 0.1)
		})
	}
}

func TestAPopulationIsWhatWasAskedFor(t *testing.T) {
	rules := parse(t, strings.Replace(duel, `"maxPlayers": 1`, `"maxPlayers": 3`, 1))
	p := DefaultPopulation(rules)
	p.Players, p.Rate, p.Parties, p.Regions = 3000, 10, 0.5, []string{"north", "south"}
	tickets := p.Tickets(rules)
	equal(t, "the same seed", p.Tickets(rules), tickets)
	bySize := map[int]int{}
	for _, ticket := range tickets {
		bySize[len(ticket.Players)]++
	}
	equal(t, "players", bySize[1]+2*bySize[2]+3*bySize[3], p.Players)
	equal(t, "latencies", len(tickets[0].Players[0].Latencies), 2)
	if alone, last := float64(bySize[1])/float64(len(tickets)), tickets[len(tickets)-1].At.Seconds(); math.Abs(alone-0.5) > 0.05 || math.Abs(last-300) > 30 {
		t.Errorf("%.2f of the tickets are alone, and the last arrives at %.0f s", alone, last)
	}
}

func TestDistributions(t *testing.T) {
	const draws = 4000
	number := func(v flexmatch.Value) float64 { return v.Number }
	length := func(v flexmatch.Value) float64 { return float64(len(v.List) + len(v.Map) + len(v.Text)) }
	for _, c := range []struct {
		text    string
		of      flexmatch.Type
		measure func(flexmatch.Value) float64
		mean    float64
	}{
		{"Normal( 1500, 300 )", flexmatch.Number, func(v flexmatch.Value) float64 { return (v.Number - 1500) * (v.Number - 1500) }, 300 * 300},
		{"uniform(1,2)", flexmatch.Number, func(v flexmatch.Value) float64 { return math.Floor(v.Number) }, 1.5},
		{"uniform(0.5,1.5)", flexmatch.Number, number, 1},
		{"choice(0:3,8)", flexmatch.Number, number, 2},
		{`choice("a",b:c)`, flexmatch.String, length, 2},
		{"some(a:1,b,c:0.1)", flexmatch.StringList, length, 1.6},
		{"some(a:0,b:0)", flexmatch.StringNumberMap, length, 1},
		{"players(0.5)", flexmatch.StringList, length, 0.5},
	} {
		d, err := parseDistribution(c.text, c.of)
		if err != nil {
			t.Fatal(err)
		}
		again, _ := parseDistribution(d.String(), c.of)
		equal(t, c.text+" as it is shown", again, d)
		random, sum := rand.New(rand.NewPCG(1, 2)), 0.0
		for range draws {
			sum += c.measure(d.draw(random, c.of, 100))
		}
		if mean := sum / draws; math.Abs(mean/c.mean-1) > 0.06 {
			t.Errorf("%s: the mean is %v, not near %v", c.text, mean, c.mean)
		}
	}
	for _, text := range []string{"", "5", "normal(1)", "normal(1,-1)", "normal(1,NaN)", "uniform(2,1)", "choice()", "choice(a)", "choice(1:0)", "some(1)", "normal(1,2"} {
		if _, err := parseDistribution(text, flexmatch.Number); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}
