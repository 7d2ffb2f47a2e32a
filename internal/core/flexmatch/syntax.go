package flexmatch

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berth/berth/internal/core/words"
)

const maxNesting = 32

// placeholder matches what template tools fill in.
var (
	placeholder        = regexp.MustCompile(`\$\{[^{}\n]{0,80}\}|\{\{[^{}\n"]{0,80}\}\}`)
	leadingPlaceholder = regexp.MustCompile(`^(?:` + placeholder.String() + `)`)
	leadingWord        = regexp.MustCompile(`^[\w.+-]+`)
)

const unfilled = "%s is a placeholder of a template; put its value in its place"

// tokens yields each string, placeholder and other character outside comments, with its offset.
func tokens(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for offset := 0; offset < len(text); {
			size, significant := nextToken(text[offset:])
			if significant && !yield(offset, text[offset:offset+size]) {
				return
			}
			offset += size
		}
	}
}

func nextToken(rest string) (size int, significant bool) {
	comment := func(end string) int {
		if i := strings.Index(rest[2:], end); i >= 0 {
			return 2 + i + len(end)
		}
		return len(rest)
	}
	switch {
	case strings.HasPrefix(rest, "//"):
		return comment("\n"), false
	case strings.HasPrefix(rest, "/*"):
		return comment("*/"), false
	case rest[0] == '"':
		for size = 1; size < len(rest) && rest[size] != '"'; size++ {
			if rest[size] == '\\' {
				size++
			}
		}
		return min(size+1, len(rest)), true
	case strings.HasPrefix(rest, "${") || strings.HasPrefix(rest, "{{"):
		return max(1, len(leadingPlaceholder.FindString(rest))), true
	}
	_, size = utf8.DecodeRuneInString(rest)
	return size, !strings.ContainsRune(" \t\r\n", rune(rest[0]))
}

// withPlainSpaces replaces the no-break and zero-width spaces that a copy from a web page leaves between values.
func withPlainSpaces(text string) string {
	plain := []byte(text)
	for offset, token := range tokens(text) {
		if first, _ := utf8.DecodeRuneInString(token); unicode.IsSpace(first) || first == '\u200b' {
			copy(plain[offset:], strings.Repeat(" ", len(token)))
		}
	}
	return string(plain)
}

// cursor follows tokens, to know the path of a place in a text that is not valid JSON.
type cursor struct {
	// at is the value that the last token belongs to. While a key is awaited, it has none.
	at    *node
	depth int
}

func (c *cursor) advance(token string) {
	switch parent := c.at.parent; {
	case token == "{" || token == "[":
		c.at.kind = kindObject
		if token == "[" {
			c.at.kind = kindList
		}
		c.at, c.depth = &node{parent: c.at}, c.depth+1
	case parent == nil:
	case token == "}" || token == "]":
		c.at, c.depth = parent, c.depth-1
	case token == ",":
		c.at = &node{parent: parent, index: c.at.index + 1}
	case token[0] == '"' && parent.kind == kindObject && c.at.key == "":
		c.at.key = strings.Trim(token, `"`)
	}
}

func (c *cursor) place(line int) *node {
	place := *c.at
	if place.parent != nil && place.parent.kind == kindObject && place.key == "" {
		place = *place.parent
	}
	place.line = line
	return &place
}

// checkTokens refuses a text that is empty, is still a template, or is too deep for a parser that recurses.
func (r *reporter) checkTokens(s *source) (ok bool) {
	before, empty, c := r.failures, true, cursor{at: &node{}}
	for offset, token := range tokens(s.text) {
		empty = false
		if c.advance(token); c.depth > maxNesting {
			r.errorf(&node{line: s.lineAt(offset)}, "lists and objects are nested more than %d deep", maxNesting)
			break
		}
		if len(token) > 1 && (token[0] == '$' || token[0] == '{') {
			r.errorf(c.place(s.lineAt(offset)), unfilled, words.Quote(token))
		}
	}
	if empty {
		r.errorf(&node{line: s.lineAt(0)}, `the rule set is empty; it must be a JSON object with "ruleLanguageVersion" and "teams"`)
	}
	return r.failures == before
}

// reportSyntax puts an error of the JSON parser in a person's words.
func (r *reporter) reportSyntax(s *source, err error) {
	offset := len(strings.TrimRight(s.text, " \t\r\n")) - 1
	var line, column int
	if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column); scanErr == nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		offset = column - 1
		if line > 1 {
			offset += s.lineEnds[line-2] + 1
		}
	}
	c, started := cursor{at: &node{}}, false
	for start, token := range tokens(s.text) {
		if start > offset || start == offset && !errors.Is(err, io.ErrUnexpectedEOF) {
			break
		}
		c.advance(token)
		started = true
	}
	r.errorf(c.place(s.lineAt(offset)), "%s", syntaxCause(s.text[offset:], started, err))
}

func syntaxCause(rest string, started bool, err error) string {
	first, _ := utf8.DecodeRuneInString(rest)
	found, _, _ := strings.Cut(rest, "\n")
	found = words.Quote(strings.TrimSpace(fmt.Sprintf("%.30s", found)))
	says := func(text string) bool { return strings.Contains(errors.Unwrap(err).Error(), text) }
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "the text ends too early; a closing bracket, quote or */ is missing"
	case strings.ContainsRune("“”„‟‘’«»＂", first):
		return fmt.Sprintf(`%c is a typographic quote; JSON needs the plain "`, first)
	case first == '\'':
		return `strings need double quotes ("), not single ones`
	case first == '`':
		return "``` marks code in Markdown; remove that line"
	case first == '\\':
		return `the quotes are escaped as if inside a string; write " for each \"`
	case !started || says("after top-level") && first == ':':
		return "a rule set is a JSON object that starts with {, not with " + found + "; from YAML or a template, save the RuleSetBody as a file of its own"
	case first == '#':
		return "a comment starts with //, not with #"
	case first == '"' && says("invalid literal"):
		return "the string " + found + ` lacks its plain closing quote, or holds a line break, a tab or a wrong \ escape`
	case says("invalid literal"):
		return words.Quote(leadingWord.FindString(rest)) + " is not JSON; keys and strings need double quotes, and a number looks like 12 or 0.5"
	case says("after top-level"):
		return "the rule set has ended, but " + found + " follows; a file holds one rule set"
	case says("after object name"):
		return "a colon is missing before " + found
	case says("after object value"):
		return "a comma or } is missing before " + found
	case says("after array value"):
		return "a comma or ] is missing before " + found
	}
	return "a key or value is expected, not " + found
}
