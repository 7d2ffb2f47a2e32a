package flexmatch

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/berth/berth/internal/core/words"
)

const noSizesFit = "no team sizes within minPlayers and maxPlayers satisfy it"

// key is the same for two expressions only if they always give the same.
func (e *Expr) key() string {
	switch {
	case e == nil:
		return ""
	case e.Op == OpLiteral:
		return fmt.Sprintf("%v %q %q", e.Literal.Number, e.Literal.Text, e.Literal.List)
	case e.Argument != nil:
		return string(e.Op) + " " + e.Argument.key()
	}
	key := []byte(string(e.Op) + strconv.Itoa(e.Attribute) + " " + strconv.Itoa(e.Shape.Depth) + " ")
	for _, team := range e.Teams {
		key = append(key, byte(team))
	}
	return string(key)
}

// Source returns the path or literal that an expression starts from.
func (e *Expr) Source() *Expr {
	for e.Argument != nil {
		e = e.Argument
	}
	return e
}

// judge says what the sizes alone tell about a rule that is no compound. With never comes a cause.
func (z sizes) judge(rule Rule) (result verdict, cause string) {
	switch rule.Type {
	case AbsoluteSort, DistanceSort:
		return always, ""
	case Latency, BatchDistance:
		return maybe, ""
	}
	result = always
	for _, measured := range rule.Measurements {
		for _, e := range []*Expr{measured, rule.Reference} {
			if result = min(result, z.defined(e)); result == never {
				return never, words.Quote(e.Text) + " has no value, since a team is empty"
			}
		}
		var own verdict
		switch {
		case rule.Type == Collection:
			own, cause = z.judgeCollection(rule, measured)
		case rule.Reference == nil:
			own, cause = z.judgeAmong(rule, measured)
		default:
			own, cause = z.judgeAgainst(rule, measured)
		}
		if result = min(result, own); result == never {
			return never, cause
		}
	}
	return result, ""
}

// isFilled reports whether an expression surely gives a number or string to compare.
func (z sizes) isFilled(e *Expr) bool {
	return len(e.Literal.List) > 0 || e.Shape.Item != StringList && z.hasItems(e, 1)
}

func (z sizes) judgeAgainst(rule Rule, measured *Expr) (verdict, string) {
	if z.isFilled(measured) && z.isFilled(rule.Reference) {
		if rule.Min > rule.Max+2*Tolerance {
			return never, fmt.Sprintf("minDistance %v is above maxDistance %v", rule.Min, rule.Max)
		}
		if rule.accepts(span{}) == never && measured.key() == rule.Reference.key() {
			return never, "it compares " + words.Quote(measured.Text) + " with itself"
		}
	}
	numbers, references := z.numbers(measured), z.numbers(rule.Reference)
	if numbers == nil || references == nil {
		return maybe, ""
	}
	result := always
	for _, number := range numbers {
		for _, reference := range references {
			result = min(result, rule.accepts(number.minus(reference)))
		}
	}
	return result, noSizesFit
}

// judgeAmong judges a comparison without a reference.
func (z sizes) judgeAmong(rule Rule, measured *Expr) (verdict, string) {
	if measured.Source().Op == OpPlayerID && measured.Shape.Item == String && rule.Operation == Equal && z.hasItems(measured, 2) {
		return never, "no two players have the same id"
	}
	numbers := z.numbers(measured)
	if numbers == nil {
		return maybe, ""
	}
	result := always
	for i, number := range numbers {
		for _, earlier := range numbers[:i] {
			result = min(result, rule.accepts(number.minus(earlier)))
		}
	}
	return result, noSizesFit
}

// isCounted reports whether a collection rule surely makes a count, rather than having nothing to check.
func (z sizes) isCounted(rule Rule, measured *Expr) bool {
	switch rule.Operation {
	case Contains:
		return z.isFilled(rule.Reference)
	case ReferenceIntersectionCount:
		return z.hasItems(measured, 1)
	}
	return true
}

func (z sizes) judgeCollection(rule Rule, measured *Expr) (verdict, string) {
	least := math.Ceil(rule.Min - Tolerance)
	lists := slices.MinFunc(z.lengths(measured), func(a, b span) int { return cmp.Compare(a.high, b.high) }).high
	tooMany := func(format string, most float64) (verdict, string) {
		return never, fmt.Sprintf("minCount is %v, but "+format, rule.Min, most)
	}
	switch {
	case !z.isCounted(rule, measured):
	case least > rule.Max+Tolerance:
		return never, fmt.Sprintf("no count is at least minCount %v and at most maxCount %v", rule.Min, rule.Max)
	case rule.Operation == Contains && least > lists:
		return tooMany("the lists that it counts are at most %v", lists)
	case rule.Operation == Contains:
	case measured.Shape.Item == String && least > 1:
		return tooMany("a plain string is a list of %v", 1)
	case rule.Operation == Intersection && lists == 0 && least > 0:
		return tooMany("the players of an empty team share %v strings", 0)
	case rule.Reference != nil && rule.Reference.Op == OpLiteral && least > float64(len(rule.Reference.Literal.List)):
		return tooMany("the referenceValue has only %v", float64(len(rule.Reference.Literal.List)))
	}
	return maybe, ""
}

// judge takes the verdicts on the earlier rules.
func (s *Statement) judge(rules []verdict) verdict {
	switch s.Logic {
	case Operand:
		return rules[s.Rule]
	case Not:
		return -s.Operands[0].judge(rules)
	}
	result := s.Operands[0].judge(rules)
	for _, operand := range s.Operands[1:] {
		switch next := operand.judge(rules); s.Logic {
		case And:
			result = min(result, next)
		case Or:
			result = max(result, next)
		default:
			result *= -next
		}
	}
	return result
}

// visit calls each with the index of every rule that the statement names. s may be nil.
func (s *Statement) visit(each func(rule int)) {
	if s == nil {
		return
	}
	if s.Logic == Operand {
		each(s.Rule)
	}
	for _, operand := range s.Operands {
		operand.visit(each)
	}
}
