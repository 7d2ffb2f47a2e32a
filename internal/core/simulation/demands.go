package simulation

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/core/flexmatch"
)

// demands is what the rules ask of an attribute. Attributes that a rule compares with each other share theirs.
type demands struct {
	// first is the attribute that names made-up values, and whose default counts.
	first flexmatch.Attribute
	// alike and distinct ask that all players agree, or that no two do.
	alike, distinct bool
	// within is the tightest range that the players' numbers must lie in, and apart the widest gap that they must keep.
	within, apart float64
	// higher has the indexes of the attributes that must exceed another of those that share these demands.
	higher []int
	// ranges are those that rules want numbers in.
	ranges []wantedRange
	// values are those that rules name, each with the share of a match's players that should have it.
	values []option
	// common is how many strings all players' lists must share.
	common int
	// idShare is the probability that a list names another player, if it is a list of ids.
	idShare float64
}

type wantedRange struct{ low, high, share float64 }

func (d *demands) want(text string, share float64) {
	if i := slices.IndexFunc(d.values, func(o option) bool { return o.text == text }); i >= 0 {
		d.values[i].weight = max(d.values[i].weight, share)
	} else {
		d.values = append(d.values, option{text, share})
	}
}

// survey reads the demands of the first stage, by the index of their attribute.
type survey struct {
	teams []flexmatch.Team
	seats float64
	of    []*demands
}

func demandsOf(rules *flexmatch.RuleSet) []*demands {
	s := survey{teams: rules.Stages[0].Teams, seats: float64(rules.Capacity())}
	for _, attribute := range rules.Attributes {
		s.of = append(s.of, &demands{first: attribute, within: math.Inf(1)})
	}
	for _, rule := range rules.Stages[0].Rules {
		s.link(rule)
	}
	for _, rule := range rules.Stages[0].Rules {
		if rule.Type == flexmatch.BatchDistance {
			d := s.of[rule.Attribute]
			d.alike, d.within = d.alike || d.first.Type != flexmatch.Number || rule.Max == 0, min(d.within, rule.Max)
		}
		for _, measured := range rule.Measurements {
			s.note(rule, measured)
		}
	}
	return s.of
}

// about returns the demands on the attribute that an expression reads, or nil.
func (s survey) about(e *flexmatch.Expr) *demands {
	if e == nil || e.Source().Op != flexmatch.OpAttribute {
		return nil
	}
	return s.of[e.Source().Attribute]
}

// link joins the attributes that a rule wants to have values in common.
func (s survey) link(rule flexmatch.Rule) {
	if rule.Operation == flexmatch.NotEqual || rule.Type == flexmatch.Collection && rule.Min == 0 {
		return
	}
	for _, measured := range rule.Measurements {
		kept, dropped := s.about(measured), s.about(rule.Reference)
		for index, d := range s.of {
			if d == dropped && kept != nil && (kept.first.Type == flexmatch.Number) == (d.first.Type == flexmatch.Number) {
				s.of[index] = kept
			}
		}
	}
}

// seatsOf returns the most players in one of the lists that an expression judges, and their teams' share of the match.
func (s survey) seatsOf(e *flexmatch.Expr) (inList, share float64) {
	source, total := e.Source(), 0.0
	for _, team := range source.Teams {
		total += float64(s.teams[team].Max)
	}
	if inList = total; !uses(e, flexmatch.OpFlatten) {
		inList /= float64(len(source.Teams))
	}
	return max(inList, 1), max(total, 1) / s.seats
}

func uses(e *flexmatch.Expr, function flexmatch.Op) bool {
	return e != nil && (e.Op == function || uses(e.Argument, function))
}

func (s survey) note(rule flexmatch.Rule, measured *flexmatch.Expr) {
	d, reference := s.about(measured), rule.Reference
	isID := func(e *flexmatch.Expr) bool { return e != nil && e.Source().Op == flexmatch.OpPlayerID }
	if isID(measured) {
		d = s.about(reference)
	}
	switch {
	case d == nil:
	case isID(measured) || isID(reference):
		if d.idShare = 0.05; rule.Min > 0 {
			d.idShare = 1
		}
	case rule.Type == flexmatch.Collection:
		s.noteCollection(d, rule, measured)
	case uses(measured, flexmatch.OpCount):
		d.noteCount(rule, measured)
	case reference != nil && reference.Literal.Type == flexmatch.Number:
		s.noteNumber(d, rule, measured)
	case reference != nil && reference.Op == flexmatch.OpLiteral:
		_, share := s.seatsOf(measured)
		if rule.Operation == flexmatch.NotEqual {
			share /= 10
		}
		for _, text := range textsOf(reference.Literal) {
			d.want(text, share)
		}
	case rule.Type == flexmatch.Distance && rule.Max > 0:
		within := rule.Max
		if inList, _ := s.seatsOf(measured); uses(measured, flexmatch.OpAvg) {
			within *= 2 * math.Sqrt(inList) // means lie closer together than players do
		}
		d.within, d.apart = min(d.within, within), max(d.apart, rule.Min)
	case rule.Operation == flexmatch.NotEqual:
		d.distinct = true
	case rule.Operation == flexmatch.Equal || rule.Type == flexmatch.Distance:
		d.alike = true
	case d == s.about(reference) && measured.Source().Attribute != reference.Source().Attribute:
		if rule.Operation == flexmatch.Less || rule.Operation == flexmatch.LessOrEqual {
			measured = reference
		}
		d.higher = append(d.higher, measured.Source().Attribute)
	}
}

func textsOf(value flexmatch.Value) []string {
	if value.Type == flexmatch.String {
		return []string{value.Text}
	}
	return value.List
}

// wanted returns the numbers that a distance or comparison rule with a literal accepts, or some of them.
func wanted(rule flexmatch.Rule) (low, high float64) {
	literal := rule.Reference.Literal.Number
	switch rule.Operation {
	case flexmatch.Equal:
		return literal, literal
	case flexmatch.Less:
		return math.Inf(-1), math.Ceil(literal) - 1
	case flexmatch.LessOrEqual:
		return math.Inf(-1), literal
	case flexmatch.Greater, flexmatch.NotEqual:
		return math.Floor(literal) + 1, math.Inf(1)
	case flexmatch.GreaterOrEqual:
		return literal, math.Inf(1)
	}
	if rule.Min > 0 {
		return literal + rule.Min, literal + rule.Max
	}
	return literal - rule.Max, literal + rule.Max
}

func (s survey) noteNumber(d *demands, rule flexmatch.Rule, measured *flexmatch.Expr) {
	low, high := wanted(rule)
	inList, share := s.seatsOf(measured)
	switch {
	case uses(measured, flexmatch.OpStddev):
		d.within, d.apart = min(d.within, max(2*high, 0)), max(d.apart, low)
		return
	case uses(measured, flexmatch.OpSum):
		low, high = low/inList, high/inList
		// A small sum counts the players who have a flag.
		if flagged := max(low, min(high, 1)/2); low < 1 && (low > 0 || high < 1) {
			d.ranges = append(d.ranges, wantedRange{1, 1, share * max(flagged, 0)}, wantedRange{0, 0, share * (1 - flagged)})
			return
		}
	}
	d.ranges = append(d.ranges, wantedRange{low, high, share})
}

// noteCount reads a rule on the length of players' lists, or on the number of strings that they share.
func (d *demands) noteCount(rule flexmatch.Rule, measured *flexmatch.Expr) {
	if d.first.Type == flexmatch.Number || rule.Reference == nil || rule.Reference.Literal.Type != flexmatch.Number {
		return
	}
	low, high := wanted(rule)
	d.noteShared(low, high)
	d.distinct = d.distinct && uses(measured, flexmatch.OpSetIntersection)
}

func (d *demands) noteShared(least, most float64) {
	const longest = 50
	if least > 0 {
		d.common = max(d.common, int(math.Ceil(min(least, longest))))
	} else if most < 1 {
		d.distinct = true
	}
}

func (s survey) noteCollection(d *demands, rule flexmatch.Rule, measured *flexmatch.Expr) {
	if rule.Reference == nil || rule.Reference.Op != flexmatch.OpLiteral {
		d.noteShared(rule.Min, rule.Max)
		return
	}
	inList, share := s.seatsOf(measured)
	holders := 0.05
	switch {
	case rule.Min > 0 && (rule.Operation != flexmatch.Contains || uses(measured, flexmatch.OpSetIntersection)):
		holders = 0.8
	case rule.Operation == flexmatch.Contains && rule.Min > 0 && d.first.Type == flexmatch.String:
		holders = rule.Min / inList
	case rule.Operation == flexmatch.Contains && rule.Max > 0:
		holders = (rule.Min + min(rule.Max, inList)) / 2 / inList
	}
	for _, text := range textsOf(rule.Reference.Literal) {
		d.want(text, min(holders, 1)*share)
	}
}
