// Package search filters and sorts a fleet's active sessions. Its expressions are GameLift's.
package search

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/core/words"
)

const (
	// maxLength is GameLift's limit, in characters.
	maxLength = 1024
	// maxDepth counts the parentheses and NOTs around a condition.
	maxDepth = 32
)

type test func(*row) bool

// Query is a filter and an order. Goroutines may share it.
type Query struct {
	filter, sort string
	// matches is nil without a filter, and key without a sort expression.
	matches    test
	key        func(*row) value
	descending bool
	// newestFirst says that the order is close to the reverse of the index's.
	newestFirst bool
}

// Compile reads a filter and a sort expression. Either may be empty.
func Compile(filter, sort string) (*Query, error) {
	q := &Query{filter: filter, sort: sort}
	if err := q.readFilter(); err != nil {
		return nil, err
	}
	if err := q.readSort(); err != nil {
		return nil, err
	}
	return q, nil
}

func (q *Query) readFilter() error {
	r, err := newReader("the filter expression", q.filter)
	if err != nil || r.peek().class == end {
		return err
	}
	if q.matches, err = r.anyOf(0); err != nil {
		return err
	}
	if l := r.next(); l.class != end {
		return r.expected("AND, OR or the end", l)
	}
	return nil
}

func (q *Query) readSort() error {
	r, err := newReader("the sort expression", q.sort)
	if err != nil || r.peek().class == end {
		return err
	}
	name := r.peek().text
	by, err := r.operand()
	if err != nil {
		return err
	}
	q.key, q.descending = by.read, r.take("DESC")
	q.newestFirst = q.descending && (name == idOperand || name == timeOperand)
	wanted := "ASC or DESC"
	if q.descending || r.take("ASC") {
		wanted = "the end, because there is one sort operand"
	}
	if l := r.next(); l.class != end {
		return r.expected(wanted, l)
	}
	return nil
}

func (r *reader) anyOf(depth int) (test, error) { return r.chain("OR", true, r.allOf, depth) }

func (r *reader) allOf(depth int) (test, error) { return r.chain("AND", false, r.term, depth) }

// chain reads parts joined by keyword. The first part whose result is decisive gives the result of all.
func (r *reader) chain(keyword string, decisive bool, part func(depth int) (test, error), depth int) (test, error) {
	var parts []test
	for more := true; more; more = r.take(keyword) {
		t, err := part(depth)
		if err != nil {
			return nil, err
		}
		parts = append(parts, t)
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return func(s *row) bool {
		for _, t := range parts {
			if t(s) == decisive {
				return decisive
			}
		}
		return !decisive
	}, nil
}

func (r *reader) term(depth int) (test, error) {
	first := r.peek()
	if !r.take("NOT") && !r.take("(") {
		return r.condition()
	}
	if depth == maxDepth {
		return nil, r.errorf(first, "parentheses and NOT are nested more than %d deep", maxDepth)
	}
	if first.is("NOT") {
		t, err := r.term(depth + 1)
		return not(t), err
	}
	t, err := r.anyOf(depth + 1)
	if err == nil && !r.take(")") {
		err = r.expected(`AND, OR or the ")" for character `+strconv.Itoa(first.at), r.peek())
	}
	return t, err
}

func not(t test) test { return func(s *row) bool { return !t(s) } }

func (r *reader) operand() (operand, error) {
	l := r.next()
	if l.class != word {
		return operand{}, r.expected("an operand such as playerSessionCount", l)
	}
	if o, ok := operands[l.text]; ok {
		return o, nil
	}
	key, isProperty := strings.CutPrefix(l.text+".", propertyPrefix)
	if !isProperty {
		return operand{}, r.errorf(l, "%v is no operand; %s", l, words.Hint(l.text, append(words.Keys(operands), propertyPrefix+"KEY")))
	}
	if l.text == propertyPrefix && r.peek().class == quoted {
		key = r.next().text
	} else {
		key = strings.TrimSuffix(key, ".")
	}
	if key == "" {
		return operand{}, r.errorf(l, "name the property, as in %smap", propertyPrefix)
	}
	return property(key), nil
}

// outcomes says what a comparator yields when the operand is less than, equal to or greater than the value.
type outcomes struct{ less, equal, greater bool }

var comparators = map[string]outcomes{
	"=": {equal: true}, "<>": {less: true, greater: true},
	"<": {less: true}, "<=": {less: true, equal: true},
	">": {greater: true}, ">=": {greater: true, equal: true},
}

func (r *reader) condition() (test, error) {
	name := r.peek()
	o, err := r.operand()
	if err != nil {
		return nil, err
	}
	sign, literal := r.next(), r.next()
	yields, ok := comparators[sign.text]
	switch {
	case sign.class != comparator || !ok:
		return nil, r.expected("one of = <> < <= > >=", sign)
	case o.kind == numeric:
		return r.comparison(o, yields, literal)
	case yields.less != yields.greater:
		return nil, r.errorf(sign, "%v is no number, so it takes only = and <>", name)
	}
	var equals test
	switch {
	case o.kind == boolean && (literal.is("true") || literal.is("false")):
		want := literal.is("true")
		equals = func(s *row) bool { return (o.read(s).number == 1) == want }
	case o.kind == boolean:
		return nil, r.expected("true or false", literal)
	case literal.class != quoted:
		return nil, r.expected("a string in single quotes", literal)
	case name.text == idOperand:
		equals = hasFullID(literal.text)
	default:
		equals = func(s *row) bool { return o.read(s) == value{text: literal.text} }
	}
	if yields.equal {
		return equals, nil
	}
	return not(equals), nil
}

var numberPattern = regexp.MustCompile(`^[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

func (r *reader) comparison(o operand, yields outcomes, literal lexeme) (test, error) {
	if literal.class != word || !numberPattern.MatchString(literal.text) {
		return nil, r.expected("a number", literal)
	}
	want, err := strconv.ParseFloat(literal.text, 64)
	if err != nil {
		return nil, r.errorf(literal, "the number %v is too large", literal)
	}
	return func(s *row) bool {
		switch have := float64(o.read(s).number); {
		case have < want:
			return yields.less
		case have > want:
			return yields.greater
		default:
			return yields.equal
		}
	}, nil
}
