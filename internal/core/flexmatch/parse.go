package flexmatch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/words"
)

// smallMatchPlayers is the most players that AWS allows without the balanced strategy.
const smallMatchPlayers = 40

// parser holds what has been read of one rule set. A part with an error keeps its name, so that one mistake gives one error.
type parser struct {
	reporter
	set RuleSet

	attributeNames []string
	// teamsByName gives the indexes of the teams that a name stands for.
	teamsByName map[string][]int
	// teamObjects and ruleObjects run parallel to a stage's teams and rules.
	teamObjects []object
	ruleObjects []object
	ruleNames   []string
	// expressions and literals let stages share what they do not change.
	expressions map[*node]*Expr
	literals    map[typedNode]*Expr
	// statementSizes counts, for each compound, the rules that judging it may visit.
	statementSizes map[int]int
}

// Parse reads a rule set as people save it. name is what messages call the file.
// The RuleSet is nil if any finding is an error.
func Parse(name string, content []byte) (*RuleSet, Findings) {
	p := &parser{
		reporter:       reporter{file: name},
		teamsByName:    map[string][]int{},
		expressions:    map[*node]*Expr{},
		literals:       map[typedNode]*Expr{},
		statementSizes: map[int]int{},
	}
	if root := p.readDocument(content); root != nil {
		p.readRuleSet(root)
	}
	slices.SortStableFunc(p.findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
	if p.failures > 0 {
		return nil, p.findings
	}
	set := p.set // a copy, so that the document can be freed
	return &set, p.findings
}

func (p *parser) readRuleSet(root *node) {
	if root.kind != kindObject {
		p.errorf(root, "a rule set must be a JSON object, not %s", root)
		return
	}
	o, _ := p.object(root, "name", "description", "ruleLanguageVersion", "playerAttributes", "algorithm", "teams", "rules", "expansions")
	if name := o.fields["name"]; p.is(name, kindString) {
		p.set.Name = name.text
	}
	switch version := o.fields["ruleLanguageVersion"]; {
	case version == nil:
		p.warnf(root, `"ruleLanguageVersion" is missing, which AWS requires; it is read as "1.0"`)
	case version.text != "1.0" && version.text != "1":
		p.errorf(version, `must be "1.0", not %s`, version)
	}
	for _, n := range p.list(o.fields["playerAttributes"], MaxAttributes) {
		p.readAttribute(n)
	}
	p.readAlgorithm(o.fields["algorithm"])
	p.set.Stages = []Stage{{}}
	p.readTeams(p.required(o, "teams"))
	p.readRules(o.fields["rules"])
	steps := p.readExpansions(o.fields["expansions"])
	if p.applyExpansions(steps); p.failures > 0 {
		return
	}
	switch players := p.set.Capacity(); {
	case players == 0:
		p.errorf(o.fields["teams"], "no team has room for a player")
		return
	case players > smallMatchPlayers && !p.set.Algorithm.Balanced:
		p.warnf(o.fields["teams"], `a match has up to %d players; above %d, AWS requires the strategy "balanced"`, players, smallMatchPlayers)
	}
	p.warnOfImpossible()
	p.warnOfMistakes(steps)
}

func (p *parser) readAttribute(n *node) {
	o, ok := p.object(n, "name", "description", "type", "default")
	if !ok {
		return
	}
	attribute := Attribute{Name: p.name(o, "attribute", p.attributeNames)}
	typeNames := []string{Number.String(), String.String(), StringList.String(), StringNumberMap.String()}
	attribute.Type = Type(1 + slices.Index(typeNames, choose(&p.reporter, p.required(o, "type"), typeNames...)))
	if fallback := o.fields["default"]; fallback != nil && attribute.Type != Missing {
		attribute.Default = p.literal(fallback, attribute.Type)
	}
	if attribute.Name != "" {
		p.set.Attributes = append(p.set.Attributes, attribute)
		p.attributeNames = append(p.attributeNames, attribute.Name)
	}
}

// attributeNamed reads the name of a declared attribute. The type is Missing if n is absent or wrong.
func (p *parser) attributeNamed(n *node) (int, Type) {
	name, ok := p.text(n)
	if !ok {
		return 0, Missing
	}
	return p.findAttribute(n, name)
}

func (p *parser) findAttribute(at *node, name string) (int, Type) {
	index := slices.Index(p.attributeNames, name)
	if index < 0 {
		p.errorf(at, "the attribute %s is not declared in playerAttributes; %s", words.Quote(name), p.hint(name, p.attributeNames))
		return 0, Missing
	}
	return index, p.set.Attributes[index].Type
}

func (p *parser) readAlgorithm(n *node) {
	o, _ := p.object(n, "strategy", "batchingPreference", "sortByAttributes", "balancedAttribute", "backfillPriority", "expansionAgeSelection")
	a, r := &p.set.Algorithm, &p.reporter
	a.BackfillPriority = cmp.Or(choose(r, o.fields["backfillPriority"], PriorityNormal, PriorityHigh, PriorityLow), PriorityNormal)
	a.AgeByOldest = choose(r, o.fields["expansionAgeSelection"], "newest", "oldest") == "oldest"

	strategy := cmp.Or(choose(r, o.fields["strategy"], "exhaustiveSearch", "balanced"), "exhaustiveSearch")
	preferences := []Batching{BatchRandom, BatchSorted}
	if strategy == "balanced" {
		preferences = []Batching{BatchLargestPopulation, BatchFastestRegion}
		p.readBalance(o)
	} else if attribute := o.fields["balancedAttribute"]; attribute != nil {
		p.warnf(attribute, `is ignored without the strategy "balanced"`)
	}

	preference := o.fields["batchingPreference"]
	a.Batching = cmp.Or(choose(r, preference, BatchRandom, BatchSorted, BatchLargestPopulation, BatchFastestRegion), preferences[0])
	if !slices.Contains(preferences, a.Batching) {
		p.warnf(preference, "AWS does not allow %q with the strategy %q", a.Batching, strategy)
	}
	sortBy := p.oneOrMore(o.fields["sortByAttributes"], MaxAttributes)
	switch {
	case a.Batching == BatchSorted && len(sortBy) == 0:
		p.warnf(preference, `"sorted" needs "sortByAttributes"; it is read as "random"`)
		a.Batching = BatchRandom
	case a.Batching == BatchSorted:
		for _, name := range sortBy {
			index, _ := p.attributeNamed(name)
			a.SortBy = append(a.SortBy, index)
		}
	case len(sortBy) > 0:
		p.warnf(o.fields["sortByAttributes"], `is ignored without the batchingPreference "sorted"`)
	}
}

func (p *parser) readBalance(o object) {
	name := o.fields["balancedAttribute"]
	switch index, declared := p.attributeNamed(name); {
	case name == nil:
		p.warnf(o.fields["strategy"], `"balanced" needs a "balancedAttribute"; without one, the teams are not levelled`)
	case declared == Number:
		p.set.Algorithm.Balanced, p.set.Algorithm.BalancedAttribute = true, index
	case declared != Missing:
		p.errorf(name, "%s is a %s; teams are balanced on a number", name, declared)
	}
}

func (p *parser) readTeams(n *node) {
	if n != nil && n.kind == kindList && len(n.children) == 0 {
		p.errorf(n, "must list at least one team")
	}
	for _, team := range p.list(n, MaxMatchPlayers) {
		if o, ok := p.object(team, "name", "description", "minPlayers", "maxPlayers", "quantity"); ok {
			p.readTeam(o)
		}
	}
}

func (p *parser) readTeam(o object) {
	stage := &p.set.Stages[0]
	name := p.name(o, "team", words.Keys(p.teamsByName))
	least, _ := p.count(p.required(o, "minPlayers"), 0)
	most, ok := p.count(p.required(o, "maxPlayers"), 0)
	if !ok {
		least = 0
	}
	quantity, _ := p.count(o.fields["quantity"], 1)
	if quantity = max(quantity, 1); len(stage.Teams)+quantity > MaxMatchPlayers {
		p.errorf(o.node, "this makes %d teams; the limit is %d", len(stage.Teams)+quantity, MaxMatchPlayers)
		quantity = 1
	}
	if name == "" {
		return
	}
	for number := 1; number <= quantity; number++ {
		team, index := Team{Name: name, Min: least, Max: most}, len(stage.Teams)
		if quantity > 1 {
			team.Name = fmt.Sprintf("%s_%d", name, number)
			if p.teamsByName[team.Name] != nil {
				p.errorf(o.fields["name"], "another team is already called %s, as a copy of this one is", words.Quote(team.Name))
			}
			p.teamsByName[team.Name] = []int{index}
		}
		p.teamsByName[name] = append(p.teamsByName[name], index)
		stage.Teams, p.teamObjects = append(stage.Teams, team), append(p.teamObjects, o)
	}
}

// findTeams resolves what stands between the brackets of teams[...]. several is whether it gives a list for each team.
func (p *parser) findTeams(at *node, names string) (teams []int, several bool) {
	if strings.TrimSpace(names) == "*" {
		for i := range p.teamObjects {
			teams = append(teams, i)
		}
		return teams, true
	}
	listed := splitNames(names, func(name string) bool { return p.teamsByName[name] != nil })
	var seen [2 * MaxMatchPlayers]bool
	for _, name := range listed {
		if p.teamsByName[name] == nil && len(p.teamsByName) > 0 {
			p.errorf(at, "there is no team %s; %s", words.Quote(name), p.hint(name, words.Keys(p.teamsByName)))
			return nil, false
		}
		for _, index := range p.teamsByName[name] {
			if !seen[index] {
				seen[index], teams = true, append(teams, index)
			}
		}
	}
	return teams, len(listed) > 1 || len(teams) > 1
}

// splitNames splits a list at its commas, unless the whole of it is one known name.
func splitNames(list string, known func(string) bool) []string {
	if known(list) {
		return []string{list}
	}
	names := strings.Split(list, ",")
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	return names
}
