package match

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/core/flexmatch"
)

// rule is a rule at one stage, or a part of a compound's statement, which has no name.
type rule struct {
	*flexmatch.Rule
	measurements []*expr
	reference    *expr
	logic        flexmatch.Logic
	operands     []*rule

	// regional is set if the rule may hold in one region and not in another.
	regional bool
	// teamBlind is set if it does not matter who is in which team.
	teamBlind bool
	// scale is the excess that counts as one unit of violation.
	scale float64

	// violation is kept for as long as the question stays the same.
	asked     question
	violation float64
}

// compiler turns the stages of a rule set into rules that are fast to judge.
type compiler struct {
	source *flexmatch.RuleSet
	layout *layout
	// largest is the most players of each team at any stage.
	largest []int
	// everyPlayer has the measurement of a batchDistance rule for each attribute.
	everyPlayer []*flexmatch.Expr
	bySource    map[sourceKey]*expr
	byForm      map[formKey]*expr
	// teamLists holds each different list of teams that a path names.
	teamLists map[teamSet]bool
}

type sourceKey struct {
	source      *flexmatch.Expr
	aggregation flexmatch.Aggregation
}

type formKey struct {
	op       flexmatch.Op
	shape    flexmatch.Shape
	teams    string
	column   int
	argument *expr
}

func newCompiler(source *flexmatch.RuleSet, l *layout) *compiler {
	c := &compiler{
		source: source, layout: l, largest: make([]int, len(source.Stages[0].Teams)),
		bySource: map[sourceKey]*expr{}, byForm: map[formKey]*expr{}, teamLists: map[teamSet]bool{},
	}
	for _, stage := range source.Stages {
		for i, team := range stage.Teams {
			c.largest[i] = max(c.largest[i], team.Max)
		}
	}
	for attribute := range source.Attributes {
		c.everyPlayer = append(c.everyPlayer, c.flattened(attribute))
	}
	return c
}

func (c *compiler) stage(stage *flexmatch.Stage) []*rule {
	rules := make([]*rule, len(stage.Rules))
	for i := range stage.Rules {
		source := &stage.Rules[i]
		if source.Type == flexmatch.Compound {
			// A statement that is one name is an "and" of it, so that the compound keeps its own name.
			statement := source.Statement
			if statement.Logic == flexmatch.Operand {
				statement = &flexmatch.Statement{Logic: flexmatch.And, Operands: []*flexmatch.Statement{statement}}
			}
			rules[i] = compileStatement(statement, rules)
			rules[i].Rule = source
		} else {
			rules[i] = c.rule(source)
		}
	}
	return rules
}

var unnamedCompound = &flexmatch.Rule{Type: flexmatch.Compound}

func compileStatement(statement *flexmatch.Statement, earlier []*rule) *rule {
	if statement.Logic == flexmatch.Operand {
		return earlier[statement.Rule]
	}
	r := &rule{Rule: unnamedCompound, logic: statement.Logic, teamBlind: true}
	for _, part := range statement.Operands {
		operand := compileStatement(part, earlier)
		r.operands = append(r.operands, operand)
		r.regional, r.teamBlind = r.regional || operand.regional, r.teamBlind && operand.teamBlind
	}
	return r
}

func (c *compiler) rule(source *flexmatch.Rule) *rule {
	r := &rule{Rule: source, teamBlind: true, scale: 1}
	switch source.Type {
	case flexmatch.Latency:
		r.regional, r.scale, c.layout.pings = true, 100, true
		return r
	case flexmatch.BatchDistance:
		r.measurements = []*expr{c.expr(c.everyPlayer[source.Attribute], source.Aggregation)}
	}
	for _, measurement := range source.Measurements {
		r.measurements = appendNew(r.measurements, c.expr(measurement, source.Aggregation))
	}
	if source.Reference != nil {
		r.reference = c.expr(source.Reference, source.Aggregation)
		r.teamBlind = r.reference.teamBlind
	}
	byGroup := r.reference == nil || source.Operation == flexmatch.Contains
	for _, m := range r.measurements {
		r.teamBlind = r.teamBlind && m.teamBlind && (!byGroup || c.oneGroup(m))
	}
	if source.Type == flexmatch.Distance || source.Type == flexmatch.BatchDistance {
		if r.scale = max(1, source.Min); source.Max < everywhere.high {
			r.scale = max(1, source.Max)
		}
	}
	return r
}

func (c *compiler) oneGroup(e *expr) bool { return e.shape.Depth < 2 || len(e.path.teams) == 1 }

// flattened returns flatten(teams[*].players.attributes[attribute]).
func (c *compiler) flattened(attribute int) *flexmatch.Expr {
	declared := c.source.Attributes[attribute]
	path := &flexmatch.Expr{Op: flexmatch.OpAttribute, Attribute: attribute, Shape: flexmatch.Shape{Item: declared.Type, Depth: 2}}
	for team := range c.largest {
		path.Teams = append(path.Teams, team)
	}
	return &flexmatch.Expr{Op: flexmatch.OpFlatten, Argument: path, Shape: flexmatch.Shape{Item: declared.Type, Depth: 1}}
}

func (c *compiler) expr(source *flexmatch.Expr, aggregation flexmatch.Aggregation) *expr {
	key := sourceKey{source, aggregation}
	if c.bySource[key] == nil {
		c.bySource[key] = c.newExpr(source, aggregation)
	}
	return c.bySource[key]
}

func (c *compiler) newExpr(source *flexmatch.Expr, aggregation flexmatch.Aggregation) *expr {
	e := &expr{op: source.Op, shape: source.Shape, teams: source.Teams, text: source.Text}
	switch {
	case source.Op == flexmatch.OpLiteral:
		c.setLiteral(e, source.Literal)
		return e
	case source.Argument != nil:
		e.argument, e.teams = c.expr(source.Argument, aggregation), nil
		e.traits = callTraits(e, len(c.largest))
	default:
		e.column, e.traits = c.column(source, aggregation), pathTraits(e, c.largest)
		c.teamLists[e.shows] = true
	}
	form := formKey{e.op, e.shape, fmt.Sprint(e.teams), e.column, e.argument}
	if c.byForm[form] == nil {
		c.byForm[form] = e
	}
	return c.byForm[form]
}

func (c *compiler) setLiteral(e *expr, literal flexmatch.Value) {
	e.teamBlind, e.ends = true, []int{1}
	if literal.Type == flexmatch.Number {
		e.numbers = []float64{literal.Number}
		return
	}
	e.lists = [][]*symbol{c.layout.internValue(literal)}
	e.strings = len(e.lists[0])
}

func (c *compiler) column(path *flexmatch.Expr, aggregation flexmatch.Aggregation) int {
	switch {
	case path.Op == flexmatch.OpPlayerID:
		return columnIndex(&c.layout.texts, column{playerID: true})
	case path.Op != flexmatch.OpAttribute:
		return 0
	}
	return c.attributeColumn(path.Attribute, aggregation)
}

// attributeColumn returns the index of a number column or of a text column, as the attribute's type says.
func (c *compiler) attributeColumn(attribute int, aggregation flexmatch.Aggregation) int {
	declared := c.source.Attributes[attribute]
	forLists := aggregation == flexmatch.PartyUnion || aggregation == flexmatch.PartyIntersection
	if declared.Type == flexmatch.Number {
		if forLists || aggregation == "" {
			aggregation = flexmatch.PartyAvg
		}
		return columnIndex(&c.layout.numbers, column{attribute: declared.Name, aggregation: aggregation})
	}
	if !forLists || declared.Type != flexmatch.StringList {
		aggregation = ""
	}
	return columnIndex(&c.layout.texts, column{attribute: declared.Name, aggregation: aggregation})
}

// twins gives each team the first team that no rule and no limit tells it from. All stages must have been compiled.
func (c *compiler) twins() []int {
	twins := make([]int, len(c.largest))
	for team := range twins {
		for twins[team] < team && (twins[twins[team]] != twins[team] || !c.alike(twins[team], team)) {
			twins[team]++
		}
	}
	return twins
}

func (c *compiler) alike(a, b int) bool {
	for list := range c.teamLists {
		if list.has(a) != list.has(b) {
			return false
		}
	}
	return !slices.ContainsFunc(c.source.Stages, func(s flexmatch.Stage) bool {
		return s.Teams[a].Min != s.Teams[b].Min || s.Teams[a].Max != s.Teams[b].Max
	})
}
