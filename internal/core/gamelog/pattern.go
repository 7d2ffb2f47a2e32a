package gamelog

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

// pattern is a regular expression that is tied to the start of a line.
type pattern struct {
	expression *regexp.Regexp
	// literal is in every match. Looking for it first spares most lines the expression.
	literal string
}

func compilePattern(source string, wholeLine bool) (pattern, error) {
	tree, err := syntax.Parse(source, syntax.Perl|syntax.DotNL)
	if err != nil {
		return pattern{}, err
	}
	// Wrapping the parsed form keeps an unfinished \Q from swallowing the anchor.
	anchored := `^(?:` + tree.String() + `)`
	if wholeLine {
		anchored += `$`
	}
	expression, err := regexp.Compile(anchored)
	return pattern{expression: expression, literal: longestLiteral(tree)}, err
}

func longestLiteral(tree *syntax.Regexp) (longest string) {
	switch {
	case tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0:
		return string(tree.Rune)
	case tree.Op == syntax.OpConcat || tree.Op == syntax.OpCapture:
		for _, part := range tree.Sub {
			if literal := longestLiteral(part); len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}

func (p pattern) find(text string) (match, bool) {
	if !strings.Contains(text, p.literal) {
		return match{}, false
	}
	bounds := p.expression.FindStringSubmatchIndex(text)
	return match{text: text, names: p.expression.SubexpNames(), bounds: bounds}, bounds != nil
}

type match struct {
	text   string
	names  []string
	bounds []int
}

// lookup returns the first group of that name that took part in the match.
func (m match) lookup(name string) (string, bool) {
	for i, candidate := range m.names {
		if candidate == name && m.bounds[2*i] >= 0 {
			return m.text[m.bounds[2*i]:m.bounds[2*i+1]], true
		}
	}
	return "", false
}

func (m match) group(name string) string {
	text, _ := m.lookup(name)
	return text
}

func (m match) rest() string { return m.text[m.bounds[1]:] }
