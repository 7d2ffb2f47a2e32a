package matchtest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// stage is the rule set with all steps applied that are due at a certain age.
type stage struct {
	after time.Duration
	teams []team
	rules []rule
}

type team struct {
	// base is the name as written, which the copies of a team with a quantity share.
	name, base string
	min, max   int
}

func (t team) answersTo(name string) bool { return name == "*" || name == t.name || name == t.base }

// step sets a property of some teams or rules from a certain age on.
type step struct {
	after    time.Duration
	ofTeams  bool
	names    []string
	property string
	value    any
}

var targetPattern = regexp.MustCompile(`(?i)^\s*(team|rule)s?\s*\[(.*)\]\s*\.\s*(\w+)\s*$`)

// readSteps returns the steps of all expansions, the earliest first.
func readSteps(document object) ([]step, error) {
	var steps []step
	for _, expansion := range document.objects("expansions") {
		target := targetPattern.FindStringSubmatch(expansion.text("target"))
		if target == nil {
			return nil, fmt.Errorf("cannot read the target %q", expansion.text("target"))
		}
		for _, written := range expansion.objects("steps") {
			steps = append(steps, step{
				after:    time.Duration(math.Round(written.number("waitTimeSeconds", 0) * float64(time.Second))),
				ofTeams:  strings.EqualFold(target[1], "team"),
				names:    splitNames(target[2]),
				property: target[3],
				value:    written.get("value"),
			})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.after, b.after) })
	return steps, nil
}

func readStages(document object) ([]stage, error) {
	steps, err := readSteps(document)
	if err != nil {
		return nil, err
	}
	ages := []time.Duration{0}
	for _, s := range steps {
		ages = append(ages, s.after)
	}
	var stages []stage
	for _, age := range slices.Compact(ages) {
		reached := slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.after > age })
		teams := readTeams(document, reached)
		rules, err := readRules(document, reached, teams)
		if err != nil {
			return nil, err
		}
		stages = append(stages, stage{after: age, teams: teams, rules: rules})
	}
	return stages, nil
}

func readTeams(document object, reached []step) (teams []team) {
	for _, written := range document.objects("teams") {
		quantity := int(written.number("quantity", 1))
		for number := 1; number <= quantity; number++ {
			t := team{name: written.text("name"), base: written.text("name")}
			if quantity > 1 {
				t.name = fmt.Sprintf("%s_%d", t.base, number)
			}
			expanded := maps.Clone(written)
			for _, s := range reached {
				if s.ofTeams && slices.ContainsFunc(s.names, t.answersTo) {
					expanded.set(s.property, s.value)
				}
			}
			t.min, t.max = int(expanded.number("minPlayers", 0)), int(expanded.number("maxPlayers", 0))
			teams = append(teams, t)
		}
	}
	return teams
}

func readRules(document object, reached []step, teams []team) ([]rule, error) {
	known := names{teams: teams, attributes: map[string]attribute{}}
	for _, written := range document.objects("playerAttributes") {
		known.attributes[written.text("name")] = readAttribute(written)
	}
	var rules []rule
	for _, written := range document.objects("rules") {
		expanded := maps.Clone(written)
		for _, s := range reached {
			if !s.ofTeams && (slices.Contains(s.names, written.text("name")) || slices.Contains(s.names, "*")) {
				expanded.set(s.property, s.value)
			}
		}
		r, err := known.readRule(expanded)
		if err != nil {
			return nil, fmt.Errorf("rule %s: %w", written.text("name"), err)
		}
		rules = append(rules, r)
	}
	for i := range rules {
		rules[i].binding = !slices.ContainsFunc(rules, func(r rule) bool { return r.form == "compound" && r.statement.mentions(rules[i].name) })
	}
	return rules, nil
}

// stageAt returns the index of the last stage that an age has reached.
func (c *Checker) stageAt(age time.Duration) (index int) {
	for i, s := range c.stages {
		if s.after <= age {
			index = i
		}
	}
	return index
}
