package search

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

type class int

const (
	end class = iota
	word
	quoted
	comparator
	parenthesis
)

const comparatorCharacters = "=<>!"

type lexeme struct {
	class class
	// text has neither quotes nor escapes.
	text string
	// at counts characters from 1.
	at int
}

func (l lexeme) String() string {
	switch l.class {
	case end:
		return "the end"
	case quoted:
		return "the string " + words.Quote(l.text)
	default:
		return words.Quote(l.text)
	}
}

// is reports whether l is the given keyword, in either case, or the given parenthesis.
func (l lexeme) is(text string) bool { return l.class != quoted && strings.EqualFold(l.text, text) }

// reader holds the lexemes of an expression that have not been parsed yet. The last is the end.
type reader struct {
	what string
	rest []lexeme
}

func newReader(what, expression string) (*reader, error) {
	if length := utf8.RuneCountInString(expression); length > maxLength {
		return nil, fault.Invalid.Errorf("%s has %d characters; the limit is %d", what, length, maxLength)
	}
	if !utf8.ValidString(expression) {
		return nil, fault.Invalid.Errorf("%s must be UTF-8 text", what)
	}
	r, text := &reader{what: what}, []rune(expression)
	for i := 0; i < len(text); {
		l := lexeme{at: i + 1}
		switch c := text[i]; {
		case unicode.IsSpace(c):
			i++
			continue
		case c == '(' || c == ')':
			l.class, l.text, i = parenthesis, string(c), i+1
		case c == '\'' || c == '"':
			l.class = quoted
			if l.text, i = unquote(text, i); i < 0 {
				return nil, r.errorf(l, "the string has no closing %c", c)
			}
		case isComparator(c):
			l.class = comparator
			l.text, i = span(text, i, isComparator)
		default:
			l.class = word
			l.text, i = span(text, i, isInWord)
		}
		r.rest = append(r.rest, l)
	}
	r.rest = append(r.rest, lexeme{at: len(text) + 1})
	return r, nil
}

func isComparator(c rune) bool { return strings.ContainsRune(comparatorCharacters, c) }

func isInWord(c rune) bool {
	return !unicode.IsSpace(c) && !strings.ContainsRune(`()'"`+comparatorCharacters, c)
}

func span(text []rune, start int, belongs func(rune) bool) (content string, next int) {
	for next = start; next < len(text) && belongs(text[next]); {
		next++
	}
	return string(text[start:next]), next
}

// unquote reads the string that opens at start. A backslash takes the character after it as it is. next is -1 if it never closes.
func unquote(text []rune, start int) (content string, next int) {
	var out []rune
	for i := start + 1; i < len(text); i++ {
		if text[i] == text[start] {
			return string(out), i + 1
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		out = append(out, text[i])
	}
	return "", -1
}

func (r *reader) peek() lexeme { return r.rest[0] }

func (r *reader) next() lexeme {
	l := r.rest[0]
	if l.class != end {
		r.rest = r.rest[1:]
	}
	return l
}

// take moves past the next lexeme if it is text.
func (r *reader) take(text string) bool {
	found := r.peek().is(text)
	if found {
		r.next()
	}
	return found
}

func (r *reader) errorf(l lexeme, format string, args ...any) error {
	return fault.Invalid.Errorf("%s, at character %d: %s", r.what, l.at, fmt.Sprintf(format, args...))
}

func (r *reader) expected(what string, found lexeme) error {
	return r.errorf(found, "expected %s, found %v", what, found)
}
