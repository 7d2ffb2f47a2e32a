package flexmatch

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/words"
)

// maxStatementSize bounds the operands of a compound, with those of the compounds that it names.
// Without it, compounds that each name the one before twice would double the work at every step.
const maxStatementSize = 1000

// statementReader reads the statement of the compound with the index rule.
type statementReader struct {
	*parser
	scanner
	at   *node
	rule int
}

// readStatement also unbinds the rules that the statement names. It returns nil after an error.
func (p *parser) readStatement(n *node, rule int) *Statement {
	text, ok := p.text(n)
	if !ok {
		return nil
	}
	r := &statementReader{parser: p, scanner: scanner{text}, at: n, rule: rule}
	statement := r.statement(0)
	if statement != nil && !r.done() {
		p.errorf(n, "the statement must end %s", r.place())
		return nil
	}
	return statement
}

func (r *statementReader) statement(depth int) *Statement {
	word := r.until("(),")
	if !r.take("(") {
		return r.operand(word)
	}
	logic, known := findFolded([]Logic{And, Or, Xor, Not}, word)
	switch {
	case !known:
		r.errorf(r.at, "there is no operator %s; a statement looks like and(a, or(b, not(c)))", words.Quote(word))
		return nil
	case depth >= maxNesting:
		r.errorf(r.at, "operators are nested more than %d deep", maxNesting)
		return nil
	}
	r.checkSpelling(r.at, word, string(logic))
	statement := &Statement{Logic: logic}
	for more := true; more; more = r.take(",") {
		operand := r.statement(depth + 1)
		if operand == nil {
			return nil
		}
		statement.Operands = append(statement.Operands, operand)
	}
	switch operands := len(statement.Operands); {
	case !r.take(")"):
		r.errorf(r.at, "the ) of %s is missing %s", logic, r.place())
		return nil
	case logic == Not && operands > 1:
		r.errorf(r.at, "not takes one operand, not %d", operands)
		return nil
	case logic != Not && operands == 1:
		r.warnf(r.at, "%s has only one operand, and so changes nothing", logic)
		return statement.Operands[0]
	case operands > 2:
		r.warnf(r.at, "%s has %d operands; AWS documents only two", logic, operands)
	}
	return statement
}

func (r *statementReader) operand(name string) *Statement {
	index := slices.Index(r.ruleNames, name)
	switch {
	case name == "":
		r.errorf(r.at, "the name of a rule is missing %s", r.place())
	case index < 0 && slices.ContainsFunc(strings.Fields(strings.ToLower(name)), func(word string) bool { return word == "and" || word == "or" }):
		r.errorf(r.at, "there is no rule %s; an operator comes first, as in and(a, b)", words.Quote(name))
	case index < 0:
		r.errorf(r.at, "there is no rule %s; %s", words.Quote(name), r.hint(name, r.ruleNames[:r.rule]))
	case index == r.rule:
		r.errorf(r.at, "a compound cannot name itself")
	case index > r.rule:
		r.errorf(r.at, "the rule %s is defined after this compound; move it before", words.Quote(name))
	default:
		if r.statementSizes[r.rule] += 1 + r.statementSizes[index]; r.statementSizes[r.rule] > maxStatementSize {
			r.errorf(r.at, "the statement has more than %d operands, with those of the compounds that it names", maxStatementSize)
			r.statementSizes[r.rule] = 0
			return nil
		}
		named := &r.set.Stages[0].Rules[index]
		if named.Type == AbsoluteSort || named.Type == DistanceSort {
			r.warnf(r.at, "%s is a sort rule, which always holds", words.Quote(name))
		}
		named.Binding = false
		return &Statement{Rule: index}
	}
	return nil
}
