package matchtest_test

import "strings"

// quantity is a family of expressions whose numbers lie between zero and about magnitude.
type quantity struct {
	expression func() string
	magnitude  float64
}

func (a *author) quantity() quantity {
	skill := quantity{func() string { return a.numbers("skill", a.statistic()) }, 8}
	return pick(a.dice, skill, skill, skill, skill,
		quantity{func() string { return a.values("skill") }, 8},
		quantity{func() string { return a.numbers("level", a.statistic()) }, 2},
		quantity{func() string { return a.numbers("skill", "sum") }, 12},
		quantity{func() string { return a.numbers("skill", "stddev") }, 3},
		quantity{a.teamSizes, 3},
		quantity{a.listLengths, 3},
	)
}

func (a *author) oneTeam() string { return pick(a.dice, a.teamNames...) }

// severalTeams returns a selection that gives a list for each team.
func (a *author) severalTeams() string {
	choices := append([]string{"*", "*", "*"}, a.baseNames...)
	if names := some(a.dice, 70, a.teamNames...); len(names) > 1 {
		choices = append(choices, strings.Join(names, ", "))
	}
	return pick(a.dice, choices...)
}

func (a *author) anyTeams() string { return pick(a.dice, a.oneTeam(), a.severalTeams()) }

func (a *author) statistic() string { return pick(a.dice, "avg", "avg", "avg", "min", "max", "median") }

func (a *author) path(teams, attribute string) string {
	if a.chance(10) {
		return "teams[" + teams + "].players." + attribute
	}
	return "teams[" + teams + "].players.attributes[" + attribute + "]"
}

// values returns an expression with an item for each player of some teams.
func (a *author) values(attribute string) string {
	flat := "flatten(" + a.path(a.severalTeams(), attribute) + ")"
	return pick(a.dice, a.path(a.oneTeam(), attribute), a.path(a.severalTeams(), attribute), flat, flat)
}

func (a *author) numbers(attribute, function string) string {
	if a.chance(15) {
		return a.statistic() + "(" + function + "(" + a.path(a.severalTeams(), attribute) + "))"
	}
	return function + "(" + a.values(attribute) + ")"
}

func (a *author) teamSizes() string {
	each := "count(teams[" + a.severalTeams() + "].players)"
	one := "count(teams[" + a.oneTeam() + "].players)"
	return pick(a.dice, each, each, one, one, a.statistic()+"("+each+")", "count("+a.values("role")+")",
		"count(flatten(teams["+a.severalTeams()+"].players))", "count(teams["+a.anyTeams()+"])")
}

func (a *author) listLengths() string {
	each := "count(" + a.values("arenas") + ")"
	return pick(a.dice, each, a.statistic()+"("+each+")", "count("+a.strings("arenas")+")", "count(set_intersection("+a.values("mode")+"))")
}

// strings returns an expression of strings or string lists.
func (a *author) strings(attribute string) string {
	values := a.values(attribute)
	return pick(a.dice, values, values, values, values, "flatten("+values+")", "set_intersection("+values+")")
}
