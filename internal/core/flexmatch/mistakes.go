package flexmatch

import (
	"math"
	"reflect"
	"slices"

	"github.com/berth/berth/internal/core/words"
)

// warnOfMistakes finds what is valid, but can hardly be what its author meant.
func (p *parser) warnOfMistakes(steps []step) {
	// Every size that a team has at some stage.
	z := p.set.Stages[0].sizes()
	for _, stage := range p.set.Stages {
		for i, size := range stage.sizes() {
			z[i] = span{min(z[i].low, size.low), max(z[i].high, size.high)}
		}
	}
	for i, size := range z {
		if size.high == 0 {
			p.warnf(p.teamObjects[i].node, "this team never has a player, since its maxPlayers is 0")
		}
	}
	for index, rule := range p.set.Stages[0].Rules {
		at := p.ruleObjects[index].node
		if !slices.ContainsFunc(p.set.Stages, func(stage Stage) bool { return p.isBounded(stage.Rules[index]) }) {
			p.warnf(at, "%s sets no limit, so it refuses no value", words.Quote(rule.Name))
		}
		for _, measured := range rule.Measurements {
			p.checkMeasurement(at, z, rule, measured)
		}
	}
	p.checkSteps(steps)
}

func (p *parser) isBounded(rule Rule) bool {
	switch {
	case rule.Type == Latency:
		return !math.IsInf(rule.MaxLatency, 1) || !math.IsInf(rule.Max, 1)
	case rule.Type == Distance, rule.Type == Collection, rule.Type == BatchDistance && p.set.Attributes[rule.Attribute].Type == Number:
		return rule.Min > 0 || !math.IsInf(rule.Max, 1)
	}
	return true
}

func (p *parser) checkMeasurement(at *node, z sizes, rule Rule, measured *Expr) {
	for _, e := range []*Expr{measured, rule.Reference} {
		if z.defined(e) == maybe {
			p.warnf(at, "%s has no value while a team is empty, so the rule fails for the matches that a minPlayers of 0 allows", words.Quote(e.Text))
			break
		}
	}
	text := words.Quote(measured.Text)
	alone := measured.Shape != Shape{StringList, 0} && !slices.ContainsFunc(z.lengths(measured), func(length span) bool { return length.high > 1 })
	switch {
	case rule.Type == Comparison && rule.Reference == nil && alone && measured.Shape.Depth == 2:
		p.warnf(at, "%s judges each team on its own, and none has two players; put flatten(...) around it to compare all players", text)
	case rule.Type == Comparison && rule.Reference == nil && alone:
		p.warnf(at, `%s gives one value, which is compared with nothing; add a "referenceValue"`, text)
	case rule.Type == Collection && rule.Operation != ReferenceIntersectionCount && measured.Op == OpFlatten && measured.Shape.Depth == 0:
		p.warnf(at, "%s joins the players' lists into one, so %s sees a single list; leave out the outer flatten to count by player", text, rule.Operation)
	case rule.Type != Collection && measured.Shape.Depth == 0 && rule.accepts(span{}) == always && measured.key() == rule.Reference.key():
		p.warnf(at, "%s is compared with itself, so the rule refuses no value", text)
	}
}

// checkSteps warns of steps that tighten, and of expansions in which no step changes anything.
func (p *parser) checkSteps(steps []step) {
	effective := map[*target]bool{}
	for _, s := range steps {
		index := p.set.StageAt(s.after)
		if index == 0 {
			effective[s.target] = true
			continue
		}
		before, after := p.set.Stages[index-1], p.set.Stages[index]
		changed, tighter := false, false
		for _, team := range s.teams {
			changed = changed || before.Teams[team] != after.Teams[team]
			tighter = tighter || before.Teams[team].room(s.property) > after.Teams[team].room(s.property)
		}
		for _, rule := range s.rules {
			was, is := before.Rules[rule], after.Rules[rule]
			changed = changed || !reflect.DeepEqual(was, is)
			tighter = tighter || is.Binding && was.Operation == is.Operation && was.room(s.property) > is.room(s.property)
		}
		if effective[s.target] = effective[s.target] || changed; tighter {
			p.warnf(s.value, "this step tightens %s, so matches get harder to form after %v", words.Quote(s.text), s.after)
		}
	}
	for _, s := range steps {
		if !effective[s.target] {
			effective[s.target] = true
			p.warnf(s.value.parent.parent, "no step changes %s", words.Quote(s.text))
		}
	}
}

// room rises as a property lets more matches through.
func (t Team) room(property string) int {
	if property == "minPlayers" {
		return -t.Min
	}
	return t.Max
}

// room rises as a property lets more matches through. It is NaN for a property with no such order.
func (r Rule) room(property string) float64 {
	switch property {
	case "minDistance", "minCount":
		return -r.Min
	case "maxDistance", "maxCount":
		return r.Max
	case "maxLatency":
		return r.MaxLatency
	}
	if property == "referenceValue" && r.Reference != nil && r.Reference.Literal.Type == Number {
		switch r.Operation {
		case Less, LessOrEqual:
			return r.Reference.Literal.Number
		case Greater, GreaterOrEqual:
			return -r.Reference.Literal.Number
		}
	}
	return math.NaN()
}
