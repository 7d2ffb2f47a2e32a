package gamelog

import (
	"fmt"
	"strings"
)

// Parser is a compiled template. It never changes, so any number of logs may share it.
type Parser struct {
	provisional bool
	sharedNames bool
	namespace   string
	// confirms says that a line follows each join to confirm it.
	confirms bool
	// prefix is nil if lines have none.
	prefix *pattern
	rules  []compiledRule
}

type compiledRule struct {
	Rule
	pattern pattern
}

// Compile returns the parser for t, or the first thing that is wrong with t.
func Compile(t Template) (*Parser, error) {
	if err := t.Validate().Err(); err != nil {
		return nil, err
	}
	parser := &Parser{provisional: !t.Promoted, sharedNames: t.SharedNames, namespace: t.Namespace, confirms: t.has(Confirm)}
	if t.Prefix != "" {
		prefix, err := compilePattern(t.Prefix, false)
		if err != nil {
			return nil, fmt.Errorf("players.prefix: %w", err)
		}
		parser.prefix = &prefix
	}
	for i, rule := range t.Rules {
		compiled, err := compilePattern(rule.Match, true)
		if err != nil {
			return nil, fmt.Errorf("players.rules[%d].match: %w", i, err)
		}
		parser.rules = append(parser.rules, compiledRule{Rule: rule, pattern: compiled})
	}
	return parser, nil
}

// Feed reads the next line of server's log, and returns the stays that it opened, changed or ended, each whole.
func (p *Parser) Feed(s *State, server string, line Line) []Stay {
	if len(line.Text) > MaxLineBytes {
		s.skip(SkipOverlong)
		return nil
	}
	line.Text = plain(line.Text)
	body, previous := line.Text, s.Clock.Latest
	var prefix match
	if p.prefix != nil {
		var ok bool
		if prefix, ok = p.prefix.find(body); !ok {
			s.Clock.timeOf(match{}, line.Read)
			return nil
		}
		body = prefix.rest()
	}
	at := s.Clock.timeOf(prefix, line.Read)
	// Editors add and remove space at the end of a line, so it counts only for a rule that needs it.
	trimmed := strings.TrimRight(body, " \t")
	rule, found := p.firstMatch(trimmed)
	if rule == nil && trimmed != body {
		rule, found = p.firstMatch(body)
	}
	if rule == nil || rule.Means == Ignore {
		return nil
	}
	source := Line{Text: clip(strings.TrimRight(line.Text, " \t"), maxSourceBytes), Read: line.Read.UTC(), Position: line.Position}
	step := step{State: s, parser: p, server: server, source: source, at: at, previous: previous}
	step.apply(*rule, found)
	return step.changed
}

func (p *Parser) firstMatch(body string) (*Rule, match) {
	for i := range p.rules {
		if found, ok := p.rules[i].pattern.find(body); ok {
			return &p.rules[i].Rule, found
		}
	}
	return nil, match{}
}
