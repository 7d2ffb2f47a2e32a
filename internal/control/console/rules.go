package console

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/simulation"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// A simulation runs inside control, so it is kept small, short and alone.
const (
	maxSimulatedPlayers = 20_000
	simulationPatience  = 5 * time.Second
)

const exampleRules = `{
  "name": "duel",
  "ruleLanguageVersion": "1.0",
  "playerAttributes": [{"name": "skill", "type": "number", "default": 1500}],
  "teams": [{"name": "side", "minPlayers": 1, "maxPlayers": 1, "quantity": 2}],
  "rules": [{"name": "close", "type": "batchDistance", "batchAttribute": "skill", "maxDistance": 20}],
  "expansions": [{
    "target": "rules[close].maxDistance",
    "steps": [{"waitTimeSeconds": 5, "value": 100}, {"waitTimeSeconds": 15, "value": 400}]
  }]
}
`

// trial is the page of a rule set.
type trial struct {
	Text        string
	Matchmakers []*berthv1.Matchmaker
	Checked     bool
	Findings    flexmatch.Findings
	// Rules is nil unless the text is valid.
	Rules   *flexmatch.RuleSet
	Run     *simulated
	Problem string
}

type simulated struct {
	simulation.Summary
	simulation.Population
	Blocking simulation.Blocking
	// Drawn has the attributes' distributions, as the form takes them.
	Drawn                     []string
	Matched, Matches, Tickets int
	Refusal                   string
}

func (v *visit) showTrial(t trial) error {
	listed, err := v.api.ListMatchmakers(v.ctx, &berthv1.ListMatchmakersRequest{})
	if err != nil {
		return err
	}
	t.Matchmakers = byName(listed.GetMatchmakers())
	return v.show(http.StatusOK, page{template: "rules", Section: "rules", Title: "Rule sets", Data: t})
}

func (v *visit) showRules() error {
	if v.value("matchmaker") == "" {
		return v.showTrial(trial{Text: exampleRules})
	}
	found, err := v.api.GetMatchmaker(v.ctx, &berthv1.GetMatchmakerRequest{Name: v.value("matchmaker")})
	if err != nil {
		return err
	}
	return v.showTrial(trial{Text: found.GetMatchmaker().GetSpec().GetFields()["rules"].GetStringValue()})
}

func (v *visit) tryRules() error {
	t := trial{Text: v.value("rules"), Checked: true}
	if t.Rules, t.Findings = flexmatch.Parse("the rule set", []byte(t.Text)); t.Rules != nil && v.value("simulate") != "" {
		var err error
		if t.Run, err = v.simulate(t.Rules); err != nil {
			_, t.Problem = v.explain(err)
		}
	}
	return v.showTrial(t)
}

// decimal reads a field into value, unless it is empty.
func (v *visit) decimal(name string, least, most float64, value *float64) error {
	text := strings.TrimSpace(v.value(name))
	if text == "" {
		return nil
	}
	parsed, err := strconv.ParseFloat(text, 64)
	if err != nil || !(parsed >= least && parsed <= most) {
		return fault.Invalid.Errorf("%s must be a number from %v to %v", name, least, most)
	}
	*value = parsed
	return nil
}

func (v *visit) wantedPopulation(rules *flexmatch.RuleSet) (simulation.Population, error) {
	population := simulation.DefaultPopulation(rules)
	players, seed := float64(min(population.Players, maxSimulatedPlayers)), 1.0
	for _, err := range []error{
		v.decimal("players", 1, maxSimulatedPlayers, &players), v.decimal("rate", 0.001, 100_000, &population.Rate),
		v.decimal("parties", 0, 1, &population.Parties), v.decimal("seed", 0, 999_999, &seed),
	} {
		if err != nil {
			return population, err
		}
	}
	population.Players, population.Seed = int(players), uint64(seed)
	for line := range strings.Lines(v.value("attributes")) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if err := population.Draw(rules, line); err != nil {
			return population, fault.Invalid.Errorf("attribute %v", err)
		}
	}
	return population, nil
}

func (v *visit) simulate(rules *flexmatch.RuleSet) (*simulated, error) {
	population, err := v.wantedPopulation(rules)
	if err != nil {
		return nil, err
	}
	if !v.simulating.CompareAndSwap(false, true) {
		return nil, fault.RateLimited.Errorf("another simulation is running; try again in a moment")
	}
	defer v.simulating.Store(false)
	ctx, cancel := context.WithTimeout(v.ctx, simulationPatience)
	defer cancel()
	tickets := population.Tickets(rules)
	result := simulation.Run(rules, tickets, simulation.Options{Timeout: simulation.DefaultTimeout(rules), GiveUp: func() bool { return ctx.Err() != nil }})
	if ctx.Err() != nil {
		return nil, fault.QuotaExceeded.Errorf(`the simulation took more than %s; try fewer players, or "berth rules simulate", which has no limit`, simulationPatience)
	}
	run := &simulated{
		Summary: simulation.Summarize(rules, result.Matches), Population: population, Blocking: result.Blocking,
		Tickets: len(tickets), Matched: len(tickets) - len(result.Unmatched), Matches: len(result.Matches),
	}
	for _, attribute := range rules.Attributes {
		run.Drawn = append(run.Drawn, attribute.Name+"="+population.Attributes[attribute.Name].String())
	}
	for _, unmatched := range result.Unmatched {
		if unmatched.Outcome == simulation.Refused {
			run.Refusal = unmatched.Reason
		}
	}
	return run, nil
}
