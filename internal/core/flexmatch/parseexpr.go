package flexmatch

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/berth/berth/internal/core/words"
)

const (
	maxExpressionDepth = 16
	maxExpressionBytes = 4096
)

var (
	functions = []string{"min", "max", "avg", "median", "sum", "stddev", "count", "flatten", "set_intersection"}
	// expressionStart tells an expression from a literal string.
	expressionStart = regexp.MustCompile(`(?i)^\s*(?:(?:` + strings.Join(functions, "|") + `)\s*\(|teams?\s*\[)`)
)

// scanner reads an expression, a target or a statement, and skips the spaces between their parts.
type scanner struct{ rest string }

func (s *scanner) take(sign string) bool {
	rest, ok := strings.CutPrefix(strings.TrimSpace(s.rest), sign)
	if ok {
		s.rest = rest
	}
	return ok
}

// until returns the text before the first of some signs, or all of it.
func (s *scanner) until(signs string) string {
	end := strings.IndexAny(s.rest, signs)
	if end < 0 {
		end = len(s.rest)
	}
	text := s.rest[:end]
	s.rest = s.rest[end:]
	return strings.TrimSpace(text)
}

func (s *scanner) word() string {
	start := strings.TrimSpace(s.rest)
	s.rest = strings.TrimLeftFunc(start, func(r rune) bool { return r == '_' || unicode.IsLetter(r) })
	return start[:len(start)-len(s.rest)]
}

func (s *scanner) bracketed() (inside string, ok bool) {
	if !s.take("[") {
		return "", false
	}
	inside = s.until("]")
	return inside, s.take("]")
}

func (s *scanner) done() bool { return strings.TrimSpace(s.rest) == "" }

// place says where the scanner stands, for a message.
func (s *scanner) place() string {
	if s.done() {
		return "at the end"
	}
	return "before " + words.Quote(strings.TrimSpace(s.rest))
}

// expression reads a property expression. It returns nil after an error.
func (p *parser) expression(n *node) *Expr {
	expr, read := p.expressions[n]
	if read {
		return expr
	}
	text, ok := p.text(n)
	if err := words.CheckSize("the expression", text, maxExpressionBytes); err != nil {
		p.errorf(n, "%v", err)
	} else if ok {
		s := &scanner{strings.Join(strings.Fields(text), " ")}
		if expr = p.call(n, s, 0); expr != nil && !s.done() {
			p.errorf(n, "the expression must end %s; the language has no arithmetic and no indexes", s.place())
			expr = nil
		}
	}
	p.expressions[n] = expr
	return expr
}

func (p *parser) call(n *node, s *scanner, depth int) (expr *Expr) {
	start := strings.TrimSpace(s.rest)
	word := s.word()
	function, known := findFolded(functions, word)
	switch {
	case depth > maxExpressionDepth:
		p.errorf(n, "functions are nested more than %d deep", maxExpressionDepth)
	case strings.EqualFold(word, "teams") || strings.EqualFold(word, "team"):
		p.checkSpelling(n, word, "teams")
		expr = p.path(n, s)
	case word == "players":
		p.warnf(n, "players is read as flatten(teams[*].players), which is what AWS requires")
		expr = p.allPlayers(n, s)
	case !s.take("("):
		p.errorf(n, "a function or teams[...] is expected at %s, as in teams[*].players.attributes[skill]", words.Quote(start))
	case !known:
		p.errorf(n, "there is no function %s; %s", words.Quote(word), p.hint(word, functions))
	default:
		p.checkSpelling(n, word, function)
		argument := p.call(n, s, depth+1)
		if argument != nil && !s.take(")") {
			p.errorf(n, "%s takes one argument, and its ) is missing %s", function, s.place())
		} else if argument != nil {
			expr = p.apply(n, Op(function), argument)
		}
	}
	if expr != nil {
		expr.Text = strings.TrimSpace(start[:len(start)-len(s.rest)])
	}
	return expr
}

func (p *parser) checkSpelling(n *node, written, proper string) {
	if written != proper {
		p.warnf(n, "%s is read as %q", words.Quote(written), proper)
	}
}

// path reads what follows the word teams.
func (p *parser) path(n *node, s *scanner) *Expr {
	names, ok := s.bracketed()
	if !ok {
		p.errorf(n, "teams needs names or * between [ and ] %s", s.place())
		return nil
	}
	teams, several := p.findTeams(n, names)
	if teams == nil {
		return nil
	}
	expr := &Expr{Op: OpTeams, Teams: teams, Shape: Shape{Depth: 1}}
	if !s.take(".") {
		return expr
	}
	word := s.word()
	if !strings.EqualFold(word, "players") {
		p.errorf(n, "a team has only .players, not %s", words.Quote(word))
		return nil
	}
	p.checkSpelling(n, word, "players")
	if expr.Op = OpPlayers; several {
		expr.Shape.Depth = 2
	}
	return p.playerProperty(n, s, expr)
}

// allPlayers reads a path that starts at the word players.
func (p *parser) allPlayers(n *node, s *scanner) *Expr {
	teams, _ := p.findTeams(n, "*")
	path := p.playerProperty(n, s, &Expr{Op: OpPlayers, Teams: teams, Shape: Shape{Depth: 2}})
	if path == nil {
		return nil
	}
	return p.apply(n, OpFlatten, path)
}

func (p *parser) playerProperty(n *node, s *scanner, expr *Expr) *Expr {
	name, bracketed := s.bracketed()
	switch {
	case bracketed && strings.EqualFold(name, "playerId"):
		expr.Op, expr.Shape.Item = OpPlayerID, String
		return expr
	case bracketed || name != "":
		p.errorf(n, "only [playerId] or .attributes[name] can follow players, not %s", words.Quote("["+name))
		return nil
	case !s.take("."):
		return expr
	}
	word := s.until("[)")
	if name, bracketed = s.bracketed(); bracketed && strings.EqualFold(word, "attributes") {
		p.checkSpelling(n, word, "attributes")
	} else if bracketed || name != "" || word == "attributes" {
		p.errorf(n, "an attribute is written .attributes[name], with both brackets")
		return nil
	} else if name = word; strings.EqualFold(name, "playerId") {
		p.checkSpelling(n, "."+name, "[playerId]")
		expr.Op, expr.Shape.Item = OpPlayerID, String
		return expr
	}
	expr.Op = OpAttribute
	switch expr.Attribute, expr.Shape.Item = p.findAttribute(n, name); {
	case expr.Shape.Item == Missing:
		return nil
	case expr.Shape.Item == StringNumberMap:
		p.errorf(n, "%s is a string_number_map, which only a sort rule can read", words.Quote(name))
		return nil
	case !bracketed:
		p.warnf(n, "%s is read as %s, which is what AWS requires", words.Quote("."+name), words.Quote(".attributes["+name+"]"))
	}
	return expr
}

// apply types a function. One that would change nothing is left out of the result.
func (p *parser) apply(n *node, function Op, argument *Expr) *Expr {
	takes := argument.Shape
	gives := func(item Type, depth int) *Expr {
		return &Expr{Op: function, Argument: argument, Shape: Shape{item, depth}}
	}
	wanted := "numbers"
	switch function {
	case OpFlatten:
		if takes.Depth == 2 || takes == (Shape{StringList, 1}) {
			return gives(takes.Item, takes.Depth-1)
		}
		return argument
	case OpCount:
		if wanted = "a list"; takes.Item == StringList {
			return gives(Number, takes.Depth)
		} else if takes.Depth > 0 {
			return gives(Number, takes.Depth-1)
		}
	case OpSetIntersection:
		switch wanted = "strings or string lists"; {
		case takes.Item == String:
			return gives(StringList, 0)
		case takes.Item == StringList && takes.Depth > 0:
			return gives(StringList, takes.Depth-1)
		case takes.Item == StringList:
			return argument
		}
	default:
		switch {
		case takes.Item == Number && takes.Depth > 0:
			return gives(Number, takes.Depth-1)
		case takes.Item == Number && function != OpStddev:
			p.warnf(n, "%s is one number already, so %s changes nothing", words.Quote(argument.Text), function)
			return argument
		}
	}
	p.errorf(n, "%s takes %s, but %s gives %s", function, wanted, words.Quote(argument.Text), takes.describe())
	return nil
}

func (s Shape) describe() string {
	item := [...]string{"", "number", "string", "string list"}[s.Item]
	switch {
	case s.Item == Missing:
		return "teams or players, which can only be counted"
	case s.Depth == 0:
		return "one " + item
	}
	return item + "s"
}
