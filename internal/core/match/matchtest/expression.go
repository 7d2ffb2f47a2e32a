package matchtest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// expression computes a value from the players of each team.
type expression func(teams [][]player) value

// names is what an expression may refer to.
type names struct {
	teams      []team
	attributes map[string]attribute
}

var (
	startsExpression = regexp.MustCompile(`^\s*((min|max|avg|median|sum|stddev|count|flatten|set_intersection)\s*\(|teams\[)`)
	pathPattern      = regexp.MustCompile(`(?i)^teams?\s*\[([^\]]*)\]\s*(\.\s*players)?\s*(.*)$`)
	playerIDPattern  = regexp.MustCompile(`(?i)^\[\s*playerId\s*\]$`)
	attributePattern = regexp.MustCompile(`(?i)^\.\s*(?:attributes\s*\[(.*)\]|(.*))$`)
)

func (n names) readExpression(c call) (expression, error) {
	if c.isLeaf() {
		return n.readPath(c.name)
	}
	function, ok := functions[c.name]
	if !ok {
		return nil, fmt.Errorf("unknown function %q", c.name)
	}
	argument, err := n.readExpression(c.arguments[0])
	return func(teams [][]player) value {
		taken := argument(teams)
		given := function(taken)
		given.undefined = given.undefined || taken.undefined
		return given
	}, err
}

func (n names) readPath(text string) (expression, error) {
	parts := pathPattern.FindStringSubmatch(text)
	if parts == nil {
		return nil, fmt.Errorf("cannot read the path %q", text)
	}
	selectors, ofPlayers, field := splitNames(parts[1]), parts[2] != "", parts[3]
	var chosen []int
	for i, t := range n.teams {
		if slices.ContainsFunc(selectors, t.answersTo) {
			chosen = append(chosen, i)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("%q names no team", text)
	}
	if !ofPlayers {
		return func([][]player) value { return list(countable, make([]item, len(chosen))) }, nil
	}
	depth := 2
	if len(selectors) == 1 && selectors[0] == n.teams[chosen[0]].name {
		depth = 1
	}
	kind, read, err := n.readField(field)
	return func(teams [][]player) value {
		v := value{kind: kind, depth: depth, lists: make([][]item, len(chosen))}
		for i, index := range chosen {
			v.lists[i] = mapped(teams[index], read)
		}
		return v
	}, err
}

// readField reads what follows ".players".
func (n names) readField(field string) (kind, func(player) item, error) {
	if field == "" {
		return countable, func(player) item { return item{} }, nil
	}
	if playerIDPattern.MatchString(field) {
		return text, func(p player) item { return item{strings: []string{p.ID}} }, nil
	}
	if parts := attributePattern.FindStringSubmatch(field); parts != nil {
		if a, ok := n.attributes[strings.TrimSpace(parts[1]+parts[2])]; ok {
			return a.kind, a.seenOf, nil
		}
	}
	return countable, nil, fmt.Errorf("%q is no field of a player", field)
}

// readReference reads a referenceValue. A literal is given both as a number and as a string,
// so that it has whichever type the measurements have.
func (n names) readReference(plain any) (expression, error) {
	if written, ok := plain.(string); ok && startsExpression.MatchString(written) {
		return n.readExpression(readCall(written))
	}
	literals := mapped(asList(plain), func(literal any) item {
		number, _ := asNumber(literal)
		return item{number: number, strings: []string{asText(literal)}}
	})
	return func([][]player) value { return list(text, literals) }, nil
}
