package matchtest_test

import (
	"fmt"
	"slices"
	"strings"
)

type object = map[string]any

// The values of string attributes are few, so that rules hold by chance.
var (
	modes   = []string{"duel", "duel", "duel", "raid"}
	roles   = []string{"tank", "healer", "scout", "7"}
	arenas  = []string{"dune", "keep", "reef", "tank"}
	regions = []string{"asia", "eu", "us"}
)

// scale bounds the teams of a random rule set.
type scale struct {
	// A match has at most players, and a team at least smallest and at most largest seats.
	players, smallest, largest int
	rules                      int
	// full teams want every seat taken, until an expansion says otherwise.
	full bool
}

var (
	small  = scale{players: 6, smallest: 1, largest: 3, rules: 4}
	snug   = scale{players: 6, smallest: 2, largest: 3, rules: 3, full: true}
	medium = scale{players: 24, smallest: 2, largest: 6, rules: 3}
	large  = scale{players: 190, smallest: 41, largest: 70, rules: 2}
)

// author writes a random valid rule set.
type author struct {
	dice
	// teamNames has a name for each copy of a team, and baseNames the names that stand for several.
	teamNames, baseNames     []string
	teams, rules, expansions []object
}

func randomRuleSet(d dice, size scale) object {
	a := &author{dice: d, rules: []object{}, expansions: []object{}}
	a.addTeams(size)
	for range a.between(1, size.rules) {
		a.addRule()
	}
	for percent := 25; a.chance(percent); percent = 15 {
		a.addCompound()
	}
	return object{
		"ruleLanguageVersion": "1.0",
		"playerAttributes": []object{
			{"name": "skill", "type": "number"},
			{"name": "level", "type": "number", "default": 1},
			{"name": "mode", "type": "string", "default": "duel"},
			{"name": "role", "type": "string"},
			{"name": "arenas", "type": "string_list", "default": []string{"dune", "keep", "dune"}},
			{"name": "block-list", "type": "string_list", "default": []string{}},
			{"name": "taste", "type": "string_number_map", "default": object{"dune": 1}},
		},
		"algorithm":  a.algorithm(size == large),
		"teams":      a.teams,
		"rules":      a.rules,
		"expansions": a.expansions,
	}
}

func (a *author) algorithm(mustBalance bool) object {
	algorithm := object{
		"strategy":              "exhaustiveSearch",
		"batchingPreference":    "random",
		"backfillPriority":      pick(a.dice, "normal", "high", "low"),
		"expansionAgeSelection": pick(a.dice, "newest", "oldest"),
	}
	if mustBalance || a.chance(30) {
		algorithm["strategy"], algorithm["balancedAttribute"] = "balanced", pick(a.dice, "skill", "level")
		algorithm["batchingPreference"] = pick(a.dice, "largestPopulation", "fastestRegion")
	} else if a.chance(40) {
		algorithm["batchingPreference"] = "sorted"
		algorithm["sortByAttributes"] = append(some(a.dice, 40, "mode", "level"), "skill")
	}
	return algorithm
}

func (a *author) addTeams(size scale) {
	free := size.players
	for i, name := range []string{"red", "blue", "green"}[:pick(a.dice, 1, 2, 2, 2, 3)] {
		seats, quantity := a.between(size.smallest, size.largest), pick(a.dice, 1, 1, 1, 2, 2, 3)
		if quantity = min(quantity, free/seats); quantity == 0 {
			continue
		}
		free -= seats * quantity
		least := pick(a.dice, seats, seats, a.between(1, seats))
		if size.full {
			least = seats
		} else if i > 0 && a.chance(15) {
			least = 0
		}
		a.teams = append(a.teams, object{"name": name, "minPlayers": least, "maxPlayers": a.quotedAtTimes(seats), "quantity": quantity})
		target := name
		if quantity == 1 {
			a.teamNames = append(a.teamNames, name)
		} else {
			a.baseNames = append(a.baseNames, name)
			for number := range quantity {
				a.teamNames = append(a.teamNames, fmt.Sprint(name, "_", number+1))
			}
			target = pick(a.dice, name, name, name+"_2", name+"_1, "+name+"_2")
		}
		switch {
		case a.chance(25):
			a.expand("teams["+target+"].minPlayers", func() any { return a.between(0, seats) })
		case a.chance(12):
			a.expand("teams["+target+"].maxPlayers", func() any { return a.between(max(1, least), seats+1) })
		}
	}
	if len(a.expansions) == 0 && a.chance(8) {
		a.expand("teams[*].minPlayers", func() any { return a.between(0, size.smallest) })
	}
}

// expand adds steps whose values are drawn afresh, so that they tighten as often as they loosen.
func (a *author) expand(target string, value func() any) {
	var steps []object
	for _, seconds := range slices.Sorted(slices.Values(append(some(a.dice, 25, 0, 5.5, 20, 40), pick(a.dice, 10.0, 30)))) {
		steps = append(steps, object{"waitTimeSeconds": seconds, "value": value()})
	}
	a.expansions = append(a.expansions, object{"target": target, "steps": steps})
}

func (a *author) quotedAtTimes(number any) any {
	if a.chance(10) {
		return fmt.Sprint(number)
	}
	return number
}

func (a *author) addCompound() {
	var operands []string
	for _, rule := range a.rules {
		if rule["type"] != "batchDistance" {
			operands = append(operands, rule["name"].(string))
		}
	}
	if len(operands) > 0 {
		a.rules = append(a.rules, object{"name": a.nextRuleName(), "type": "compound", "statement": a.statement(operands, 2)})
	}
}

func (a *author) statement(names []string, depth int) string {
	operator := pick(a.dice, "and", "or", "or", "xor", "not")
	operands := make([]string, pick(a.dice, 2, 2, 2, 3))
	if operator == "not" {
		operands = operands[:1]
	}
	first := a.IntN(len(names))
	for i := range operands {
		operands[i] = names[(first+i)%len(names)]
		if depth > 1 && a.chance(25) {
			operands[i] = a.statement(names, depth-1)
		}
	}
	return operator + "(" + strings.Join(operands, ", ") + ")"
}

func (a *author) nextRuleName() string { return fmt.Sprint("rule-", len(a.rules)) }
