package flexmatch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/words"
)

// proofBudget bounds the search for what can never match, in about the steps of a rule over one team.
const proofBudget = 4_000_000

// prover shows that some rules cannot hold together. It never errs that way: what it cannot decide, or
// cannot afford to, counts as possible.
type prover struct {
	budget int
	stage  Stage
	// demanded are the rules that must hold, and involved those with all that they name, in order.
	demanded, involved []int
	// cost is that of judging the involved rules once.
	cost int
}

func (v *prover) possible(stage Stage, demanded []int) bool {
	if v.budget <= 0 {
		return true
	}
	v.stage, v.demanded, v.involved, v.cost = stage, demanded, nil, len(stage.Teams)+len(stage.Rules)
	needed := make([]bool, len(stage.Rules))
	for index, rule := range slices.Backward(stage.Rules) {
		if needed[index] || slices.Contains(demanded, index) {
			rule.Statement.visit(func(operand int) { needed[operand], v.cost = true, v.cost+1 })
			v.involved = append(v.involved, index)
			v.cost += len(rule.Measurements) * (len(stage.Teams)*(4+len(stage.Teams)/8) + len(demanded))
		}
	}
	slices.Reverse(v.involved)
	v.budget -= v.cost
	return v.search(stage.sizes())
}

// search halves the widest range of sizes until the rules fail for all of a part, or may hold for one choice.
func (v *prover) search(z sizes) bool {
	if v.budget -= v.cost; v.budget <= 0 {
		return true
	}
	verdicts := make([]verdict, len(v.stage.Rules))
	var demanded []Rule
	for _, index := range v.involved {
		if rule := v.stage.Rules[index]; rule.Type != Compound {
			verdicts[index], _ = z.judge(rule)
		}
	}
	for _, index := range v.demanded {
		demanded = append(demanded, v.stage.Rules[index])
	}
	if !slices.ContainsFunc(z, func(size span) bool { return size.high > 0 }) || !v.assign(verdicts) || z.contradict(demanded) {
		return false
	}
	widest := slices.MaxFunc(z, func(a, b span) int { return cmp.Compare(a.high-a.low, b.high-b.low) })
	if widest.low == widest.high {
		return true
	}
	team, middle := slices.Index(z, widest), float64(int(widest.low+widest.high)/2)
	defer func() { z[team] = widest }()
	return slices.ContainsFunc([]span{{middle + 1, widest.high}, {widest.low, middle}}, func(half span) bool {
		z[team] = half
		return v.search(z)
	})
}

// assign tries both outcomes for each undecided rule that a compound names, which finds such as and(a, not(a)).
func (v *prover) assign(verdicts []verdict) bool {
	open := -1
	for _, index := range v.involved {
		if rule := v.stage.Rules[index]; rule.Type == Compound {
			verdicts[index] = rule.Statement.judge(verdicts)
		} else if verdicts[index] == maybe && !rule.Binding && !slices.Contains(v.demanded, index) {
			open = index
		}
	}
	if slices.ContainsFunc(v.demanded, func(index int) bool { return verdicts[index] == never }) {
		return false
	}
	if v.budget -= v.cost; open < 0 || v.budget <= 0 {
		return true
	}
	defer func() { verdicts[open] = maybe }()
	return slices.ContainsFunc([]verdict{always, never}, func(outcome verdict) bool {
		verdicts[open] = outcome
		return v.assign(verdicts)
	})
}

// culprits narrows rules that cannot hold together to some of which none can be spared.
func (v *prover) culprits(stage Stage, rules []int) []int {
	for i := range slices.Backward(rules) {
		if others := slices.Delete(slices.Clone(rules), i, i+1); !v.possible(stage, others) {
			rules = others
		}
	}
	return rules
}

// warnOfImpossible names the rules that keep any match from forming, and the operands that cannot hold.
func (p *parser) warnOfImpossible() {
	v := &prover{budget: proofBudget}
	var binding, operands []int
	for index, rule := range p.set.Stages[0].Rules {
		if rule.Binding {
			binding = append(binding, index)
		} else {
			operands = append(operands, index)
		}
	}
	reported := map[string]bool{}
	report := func(first int, culprits []int, consequence string) {
		if key := fmt.Sprint(culprits); !reported[key] {
			reported[key] = true
			p.warnf(p.ruleObjects[culprits[len(culprits)-1]].node, "%s%s: %s", consequence, p.period(v, first, culprits), cause(p.set.Stages[first], culprits))
		}
	}
	for i, stage := range p.set.Stages {
		if !v.possible(stage, nil) {
			p.warnf(p.teamObjects[0].parent, "no team has room for a player at %v", stage.After)
			continue
		}
		for rules := slices.Clone(binding); !v.possible(stage, rules); {
			culprits := slices.Clone(v.culprits(stage, rules))
			report(i, culprits, "no match can form")
			rules = slices.DeleteFunc(rules, func(index int) bool { return index == culprits[len(culprits)-1] })
		}
		for _, index := range operands {
			if !v.possible(stage, []int{index}) {
				report(i, []int{index}, "this rule cannot hold")
			}
		}
	}
}

// period says for how long, from the stage first on, some rules cannot hold together. It is empty for always.
func (p *parser) period(v *prover, first int, culprits []int) string {
	stages, end := p.set.Stages, first+1
	for end < len(stages) && !v.possible(stages[end], culprits) {
		end++
	}
	switch {
	case first == 0 && end == len(stages):
		return ""
	case first == 0:
		return fmt.Sprintf(" before %v", stages[end].After)
	case end == len(stages):
		return fmt.Sprintf(" from %v on", stages[first].After)
	}
	return fmt.Sprintf(" from %v until %v", stages[first].After, stages[end].After)
}

func cause(stage Stage, culprits []int) string {
	rule := stage.Rules[culprits[len(culprits)-1]]
	var others []string
	for _, index := range culprits[:len(culprits)-1] {
		others = append(others, words.Quote(stage.Rules[index].Name))
	}
	why := "its statement cannot be true"
	switch {
	case len(others) > 0:
		return words.Quote(rule.Name) + " contradicts " + strings.Join(others, " and ")
	case rule.Type != Compound:
		_, why = stage.sizes().judge(rule)
	}
	return words.Quote(rule.Name) + " always fails; " + cmp.Or(why, noSizesFit)
}
