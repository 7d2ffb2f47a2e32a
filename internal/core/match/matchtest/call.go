package matchtest

import (
	"slices"
	"strings"
)

// call is text of the form name(argument, ...), as in expressions and statements. A leaf has only a name.
type call struct {
	name      string
	arguments []call
}

func readCall(text string) call {
	text = strings.TrimSpace(text)
	name, inner, isCall := strings.Cut(text, "(")
	if !isCall || strings.Contains(name, "[") {
		return call{name: text}
	}
	c := call{name: strings.ToLower(strings.TrimSpace(name))}
	inner = strings.TrimSuffix(inner, ")")
	depth, start := 0, 0
	for i, character := range inner + "," {
		switch {
		case character == '(' || character == '[':
			depth++
		case character == ')' || character == ']':
			depth--
		case character == ',' && depth == 0:
			c.arguments = append(c.arguments, readCall(inner[start:i]))
			start = i + 1
		}
	}
	return c
}

func (c call) isLeaf() bool { return len(c.arguments) == 0 }

func (c call) mentions(leaf string) bool {
	return c.isLeaf() && c.name == leaf || slices.ContainsFunc(c.arguments, func(argument call) bool { return argument.mentions(leaf) })
}
