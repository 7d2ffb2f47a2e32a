package flexmatch

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/words"
)

const (
	maxRules        = 100
	maxMeasurements = 32
)

// ruleProperties lists what each type of rule has beside its name, type and description.
var ruleProperties = map[RuleType][]string{
	Distance:      {"measurements", "referenceValue", "minDistance", "maxDistance", "partyAggregation"},
	Comparison:    {"measurements", "referenceValue", "operation", "partyAggregation"},
	Collection:    {"measurements", "referenceValue", "operation", "minCount", "maxCount", "partyAggregation"},
	Latency:       {"maxLatency", "maxDistance", "distanceReference", "partyAggregation"},
	BatchDistance: {"batchAttribute", "maxDistance", "partyAggregation"},
	AbsoluteSort:  {"sortAttribute", "sortDirection", "mapKey", "partyAggregation"},
	DistanceSort:  {"sortAttribute", "sortDirection", "mapKey", "partyAggregation"},
	Compound:      {"statement"},
}

func (p *parser) readRules(list *node) {
	var rules []Rule
	for _, n := range p.list(list, maxRules) {
		if !p.is(n, kindObject) {
			continue
		}
		ruleType, keys := p.ruleType(n)
		o, _ := p.object(n, keys...)
		p.required(o, "type")
		name := p.name(o, "rule", p.ruleNames)
		if name == TeamSizes {
			p.errorf(o.fields["name"], "%q is reserved for explanations; choose another name", TeamSizes)
		}
		rules = append(rules, Rule{Name: name, Type: ruleType, Binding: ruleType != AbsoluteSort && ruleType != DistanceSort})
		p.ruleNames, p.ruleObjects = append(p.ruleNames, name), append(p.ruleObjects, o)
	}
	p.set.Stages[0].Rules = rules
	for i, o := range p.ruleObjects {
		if rules[i].Type == Compound {
			rules[i].Statement = p.readStatement(p.required(o, "statement"), i)
		} else if rules[i].Type != "" {
			rules[i] = p.readRule(rules[i], o)
		}
	}
}

// ruleType returns the type of a rule and the keys that it may have. If the type is unknown, those are the keys of every type.
func (p *parser) ruleType(n *node) (ruleType RuleType, keys []string) {
	keys = []string{"name", "type", "description"}
	for _, child := range slices.Backward(n.children) {
		if strings.EqualFold(strings.TrimSpace(child.key), "type") {
			ruleType = choose(&p.reporter, child, Distance, Comparison, Collection, Latency, BatchDistance, AbsoluteSort, DistanceSort, Compound)
			break
		}
	}
	for other, properties := range ruleProperties {
		if other == ruleType || ruleType == "" {
			keys = append(keys, properties...)
		}
	}
	slices.Sort(keys)
	return ruleType, slices.Compact(keys)
}

// readRule reads the properties that an expansion can change, as o has them at one stage.
func (p *parser) readRule(earlier Rule, o object) Rule {
	rule := Rule{Name: earlier.Name, Type: earlier.Type, Binding: earlier.Binding}
	rule.Aggregation = p.readAggregation(o.fields["partyAggregation"], rule.Type)
	switch rule.Type {
	case Distance:
		rule.Measurements = p.readMeasurements(o, "numbers", Number)
		rule.Reference = p.readReference(p.required(o, "referenceValue"), Number)
		rule.Min, rule.Max = p.bound(o.fields["minDistance"], 0), p.bound(o.fields["maxDistance"], math.Inf(1))
	case Comparison:
		p.readComparison(&rule, o)
	case Collection:
		p.readCollection(&rule, o)
	case Latency:
		rule.MaxLatency, rule.Max = p.bound(o.fields["maxLatency"], math.Inf(1)), p.bound(o.fields["maxDistance"], math.Inf(1))
		if from := o.fields["distanceReference"]; from != nil && from.kind == kindNumber {
			p.warnf(from, `must be "min" or "avg"; %s is read as "min"`, from)
		} else {
			rule.FromMeanLatency = choose(&p.reporter, from, "min", "avg") == "avg"
		}
	case BatchDistance:
		p.readBatchDistance(&rule, o)
	default:
		p.readSort(&rule, o)
	}
	return rule
}

func (p *parser) readAggregation(n *node, ruleType RuleType) Aggregation {
	allowed := []Aggregation{PartyAvg, PartyMin, PartyMax}
	others := []Aggregation{PartyUnion, PartyIntersection}
	if ruleType == Collection {
		allowed, others = others, allowed
	}
	if n != nil && slices.Contains(others, Aggregation(n.text)) {
		p.warnf(n, "%s does not apply to a %s rule; it is read as %q", n, ruleType, allowed[0])
		return allowed[0]
	}
	return cmp.Or(choose(&p.reporter, n, allowed...), allowed[0])
}

func (p *parser) readMeasurements(o object, wanted string, items ...Type) (measurements []*Expr) {
	list := p.required(o, "measurements")
	if list != nil && list.kind == kindList && len(list.children) == 0 {
		p.errorf(list, "must list at least one expression")
	}
	for _, n := range p.oneOrMore(list, maxMeasurements) {
		if expr := p.expression(n); expr != nil && !slices.Contains(items, expr.Shape.Item) {
			p.errorf(n, "this rule measures %s, but %s gives %s", wanted, words.Quote(expr.Text), expr.Shape.describe())
		} else if expr != nil {
			measurements = append(measurements, expr)
		}
	}
	return measurements
}

type typedNode struct {
	*node
	Type
}

// readReference reads a referenceValue that must give numbers, or else strings. A literal list stays a list.
func (p *parser) readReference(n *node, want Type) *Expr {
	if n == nil {
		return nil
	}
	if n.kind == kindList && len(n.children) == 1 && (want == Number || expressionStart.MatchString(n.children[0].text)) {
		p.warnf(n, "is a list, and is read as its one entry")
		n = n.children[0]
	}
	if expressionStart.MatchString(n.text) || want == Number && strings.Contains(n.text, "teams[") {
		expr := p.expression(n)
		if expr != nil && (expr.Shape.Item == Missing || (expr.Shape.Item == Number) != (want == Number)) {
			p.errorf(n, "the rule measures %s, but %s gives %s", Shape{want, 1}.describe(), words.Quote(expr.Text), expr.Shape.describe())
			return nil
		}
		return expr
	}
	if want == String && n.kind == kindList {
		want = StringList
	}
	key := typedNode{n, want}
	if _, read := p.literals[key]; !read {
		if strings.Contains(n.text, "teams[") {
			p.warnf(n, "%s is read as a plain string, since it starts with neither a known function nor teams[", n)
		}
		p.literals[key] = nil
		if value := p.literal(n, want); value.Type != Missing {
			p.literals[key] = &Expr{Op: OpLiteral, Shape: Shape{Item: want}, Text: value.String(), Literal: value}
		}
	}
	return p.literals[key]
}

func (p *parser) readComparison(rule *Rule, o object) {
	rule.Measurements = p.readMeasurements(o, "numbers or strings", Number, String, StringList)
	operation, reference := p.required(o, "operation"), o.fields["referenceValue"]
	if operation != nil && operation.text == "==" {
		p.checkSpelling(operation, "==", string(Equal))
		rule.Operation = Equal
	} else {
		rule.Operation = choose(&p.reporter, operation, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual)
	}
	numbers := 0
	for _, measurement := range rule.Measurements {
		if measurement.Shape.Item == Number {
			numbers++
		}
	}
	switch {
	case reference == nil && rule.Operation != Equal && rule.Operation != NotEqual && rule.Operation != "":
		p.errorf(operation, `%s needs a "referenceValue"; without one, only "=" and "!=" are allowed`, operation)
	case reference == nil || len(rule.Measurements) == 0:
	case numbers == len(rule.Measurements):
		rule.Reference = p.readReference(reference, Number)
	case numbers == 0:
		rule.Reference = p.readReference(reference, String)
	default:
		p.errorf(o.fields["measurements"], "numbers and strings cannot be compared with one referenceValue; make a rule for each")
	}
}

func (p *parser) readCollection(rule *Rule, o object) {
	rule.Measurements = p.readMeasurements(o, "strings or string lists", String, StringList)
	rule.Operation = choose(&p.reporter, p.required(o, "operation"), Intersection, Contains, ReferenceIntersectionCount)
	rule.Min, rule.Max = p.bound(o.fields["minCount"], 0), p.bound(o.fields["maxCount"], math.Inf(1))
	switch reference := o.fields["referenceValue"]; {
	case rule.Operation == Contains:
		rule.Reference = p.readReference(p.required(o, "referenceValue"), String)
	case rule.Operation == ReferenceIntersectionCount:
		rule.Reference = p.readReference(p.required(o, "referenceValue"), StringList)
	case rule.Operation == Intersection && reference != nil:
		p.warnf(reference, `is ignored by the operation "intersection"`)
	}
}

func (p *parser) readBatchDistance(rule *Rule, o object) {
	name, distance := p.required(o, "batchAttribute"), o.fields["maxDistance"]
	var declared Type
	rule.Attribute, declared = p.attributeNamed(name)
	rule.Max = p.bound(distance, math.Inf(1))
	switch {
	case declared == StringList || declared == StringNumberMap:
		p.errorf(name, "%s is a %s; a batchDistance rule needs a number or a string", name, declared)
	case declared == String && distance != nil && rule.Max > 0:
		p.warnf(distance, "is ignored: %s is a string, which all players must have alike", name)
	}
}

func (p *parser) readSort(rule *Rule, o object) {
	name := p.required(o, "sortAttribute")
	var declared Type
	rule.Attribute, declared = p.attributeNamed(name)
	rule.Descending = choose(&p.reporter, o.fields["sortDirection"], "ascending", "descending") == "descending"
	rule.ByHighestKey = choose(&p.reporter, o.fields["mapKey"], "minValue", "maxValue") == "maxValue"
	if o.fields["sortDirection"] == nil {
		p.warnf(o.node, `"sortDirection" is missing; it is read as "ascending"`)
	}
	switch {
	case declared == String || declared == StringList:
		p.warnf(name, "%s is a %s; a sort rule orders only by a number or a string_number_map", name, declared)
	case declared == StringNumberMap && o.fields["mapKey"] == nil:
		p.warnf(o.node, `"mapKey" is missing; it is read as "minValue"`)
	}
}
