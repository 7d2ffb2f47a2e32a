package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/testrig"
)

const lopsidedRules = `{
  "ruleLanguageVersion": "1.0", // two humans, or after a minute one alone
  "playerAttributes": [{"name": "skill", "type": "number"}],
  "teams": [{"name": "red", "minPlayers": 1, "maxPlayers": 1}, {"name": "blue", "minPlayers": 1, "maxPlayers": 1}],
  "rules": [{"name": "Close", "type": "batchDistance", "batchAttribute": "skill", "maxDistance": "50"}],
  "expansions": [{"target": "teams[blue].minPlayers", "steps": [{"waitTimeSeconds": 60, "value": 0}]}],
}`

func TestRulesCheckNamesLinePathAndCause(t *testing.T) {
	r := newRig(t)
	r.Write("good.json", lopsidedRules)
	r.Write("odd.json", strings.Replace(lopsidedRules, `"Close"`, "\"Clo\u202ese\", \"weight\": 1", 1))
	r.Write("bad.json", strings.Replace(lopsidedRules, `"batchAttribute": "skill"`, `"batchAttribute": "skil"`, 1))
	r.contains(r.Must("rules", "check", "good.json"), "good.json is valid\n", "red (1), blue (1)", "after 60s: teams[blue].minPlayers becomes 0")

	stdout, stderr, status := r.Run("rules", "check", "odd.json")
	r.equal("exit status with a warning", status, 0)
	r.contains(stdout, "with 1 warning", `Clo\u202ese`)
	r.contains(stderr, "warning: odd.json:5: rules[0].weight: is an unknown key")

	stdout, stderr, status = r.Run("rules", "check", "-o", "json", "bad.json", "absent.json", "good.json")
	r.equal("exit status with an error", status, 1)
	r.contains(stderr, `error: bad.json:5: rules[0].batchAttribute: the attribute "skil" is not declared`, "no such file")
	var files []struct {
		Valid  bool
		Errors []struct{ Line int }
	}
	r.equal("decoding", json.Unmarshal([]byte(stdout), &files), nil)
	r.equal("files", fmt.Sprint(files), "[{false [{5}]} {false [{0}]} {true []}]")
	r.fails(2, []string{"rules", "check"}, "usage: berth rules check")
}

func TestRulesSimulateRunsATicketsFile(t *testing.T) {
	r := newRig(t)
	r.Write("rules.json", lopsidedRules)
	ticket := func(id string, at int, skill string) string {
		return fmt.Sprintf(`{"TicketId": %q, "At": %d, "Players": [{"PlayerId": "%[1]s1", "PlayerAttributes": {"skill": %[3]s}}]}`+"\n", id, at, skill)
	}
	r.Write("tickets.jsonl", ticket("c", 5, `{"N": 900}`)+ticket("a", 0, `{"N": 10}`)+ticket("b", 3, `{"N": 20}`)+ticket("d", 0, `{"S": "high"}`))
	stdout, stderr, status := r.Run("rules", "simulate", "rules.json", "--tickets", "tickets.jsonl", "-o", "json")
	r.equal("exit status", status, 0)
	r.contains(stderr, `Ticket "d" is refused: player "d1" has the string "high"`)
	var result struct {
		Matches []struct {
			Time  float64
			Teams map[string][]string
		}
		Unmatched []string
	}
	if err := json.Unmarshal([]byte(stdout), &result); err != nil || len(result.Matches) != 2 {
		t.Fatal(err, stdout)
	}
	first := result.Matches[0]
	r.equal("the first match", fmt.Sprint(first.Time, slices.Sorted(slices.Values(append(first.Teams["red"], first.Teams["blue"]...)))), "3 [a1 b1]")
	r.equal("the rest", fmt.Sprint(result.Matches[1], result.Unmatched), "{65 map[blue:[] red:[c1]]} [d]")

	empty := r.Must("rules", "simulate", "rules.json", "--tickets", r.Write("empty.jsonl", ""), "-o", "json")
	r.contains(empty, `"matches": []`, `"unmatched": []`)
	r.equal("a null", strings.Contains(empty+stdout, "null"), false)

	r.Write("torn.jsonl", ticket("a", 0, "1")+`{"TicketId": `)
	r.fails(1, strings.Fields("rules simulate rules.json --tickets torn.jsonl"), "torn.jsonl:2: the ticket is not valid JSON")
	for flags, says := range map[string]string{
		"--tickets tickets.jsonl --seed 2": "cannot go with --tickets",
		"--attribute skil=normal(1,2)":     `did you mean "skill"?`,
		"--attribute skill=gauss(1,2)":     "normal(MEAN,DEVIATION)",
		"--parties 20":                     "a share from 0 to 1",
		"--timeout soon":                   "a time such as 90s",
	} {
		r.fails(2, strings.Fields("rules simulate rules.json "+flags), says)
	}
}

func TestRulesSimulateMakesUpPlayers(t *testing.T) {
	r := newRig(t)
	args := []string{"rules", "simulate", filepath.Join(testrig.Root, "internal/core/flexmatch/testdata/squads.json"), "--players", "300", "--attribute", "skill=normal(1500,300)"}
	report := r.Must(args...)
	r.contains(report, "300 tickets with 300 players", "Waits: p50", "####", "of 6 players", "Gap between the teams' mean skill", "Blocking rules")
	r.equal("a second run", r.Must(args...), report)
	r.equal("another seed gives the same", r.Must(append(args, "--seed", "2")...) == report, false)
}
