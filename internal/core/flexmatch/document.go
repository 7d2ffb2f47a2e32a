package flexmatch

import (
	"fmt"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/berth/berth/internal/core/words"
)

// MaxBytes is the size of the largest file that Parse reads. It leaves room for any encoding of maxCharacters.
const MaxBytes = 512 << 10

const maxCharacters = 65535

// kind is the JSON type of a node, in the words of a message.
type kind string

const (
	kindNull    kind = "null"
	kindBoolean kind = "true or false"
	kindNumber  kind = "a number"
	kindString  kind = "a string"
	kindList    kind = "a list"
	kindObject  kind = "an object"
)

// node is a JSON value and its place in the file.
type node struct {
	kind kind
	// text is a string's content, or a number or boolean as it was written.
	text     string
	children []*node

	line   int
	parent *node
	// key is the node's place in an object, and index its place in a list.
	key   string
	index int
}

var plainKey = regexp.MustCompile(`^[\w-]{1,64}$`)

func (n *node) path() string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.kind == kindList:
		return fmt.Sprintf("%s[%d]", n.parent.path(), n.index)
	case !plainKey.MatchString(n.key):
		return n.parent.path() + "[" + words.Quote(n.key) + "]"
	}
	return strings.TrimPrefix(n.parent.path()+"."+n.key, ".")
}

// String returns the value as it may stand in a message.
func (n *node) String() string {
	switch {
	case n.kind == kindString || len(n.text) > maxNameBytes:
		return words.Quote(n.text)
	case n.kind == kindNumber || n.kind == kindBoolean:
		return n.text
	}
	return string(n.kind)
}

// source is a JSON text. One that was a string inside the file has all its values on that string's line.
type source struct {
	text      string
	lineEnds  []int
	outerLine int
}

func newSource(text string, outerLine int) *source {
	// The last line may be a comment, which needs an end.
	s := &source{text: withPlainSpaces(text) + "\n", outerLine: outerLine}
	for i := range len(s.text) {
		if s.text[i] == '\n' {
			s.lineEnds = append(s.lineEnds, i)
		}
	}
	return s
}

func (s *source) lineAt(offset int) int {
	if s.outerLine > 0 {
		return s.outerLine
	}
	return sort.SearchInts(s.lineEnds, offset) + 1
}

// readDocument returns the rule set's own value, or nil after an error.
func (r *reporter) readDocument(content []byte) *node {
	if len(content) > MaxBytes {
		r.errorf(&node{}, "the file has more than %d bytes; a rule set may have %d characters", MaxBytes, maxCharacters)
		return nil
	}
	text, err := words.DecodeFile(content)
	if err != nil {
		r.errorf(&node{}, "%v", err)
		return nil
	}
	root := r.readJSON(newSource(text, 0))
	if root == nil {
		return nil
	}
	switch bodies := wrappedBodies(root); {
	case len(bodies) > 1:
		r.errorf(bodies[1], "the file holds %d rule sets; save each RuleSetBody as a file of its own", len(bodies))
		return nil
	case len(bodies) == 1 && bodies[0].kind != kindString:
		r.errorf(bodies[0], "must be a string, not %s; save the finished rule set as a file of its own", bodies[0])
		return nil
	case len(bodies) == 1:
		r.warnf(bodies[0], "the rule set is read from inside this string; save it as a file of its own to get exact line numbers")
		text = bodies[0].text
		root = r.readJSON(newSource(text, bodies[0].line))
	}
	if length := utf8.RuneCountInString(strings.TrimSpace(text)); length > maxCharacters {
		r.errorf(&node{}, "the rule set has %d characters; the limit is %d", length, maxCharacters)
		return nil
	}
	return root
}

// wrappedBodies finds the rule sets in a JSON string, in the AWS CLI's input or output, or in a CloudFormation template.
func wrappedBodies(n *node) (bodies []*node) {
	if strings.EqualFold(n.key, "RuleSetBody") || n.parent == nil && strings.HasPrefix(strings.TrimSpace(n.text), "{") {
		return []*node{n}
	}
	for _, child := range n.children {
		if strings.EqualFold(child.key, "teams") {
			return nil
		}
		bodies = append(bodies, wrappedBodies(child)...)
	}
	return bodies
}

func (r *reporter) readJSON(s *source) *node {
	if !r.checkTokens(s) {
		return nil
	}
	value, err := hujson.Parse([]byte(s.text))
	if err != nil {
		r.reportSyntax(s, err)
		return nil
	}
	return s.convert(value, &node{line: s.lineAt(value.StartOffset)})
}

func (s *source) convert(value hujson.Value, n *node) *node {
	switch value := value.Value.(type) {
	case *hujson.Object:
		n.kind = kindObject
		for _, member := range value.Members {
			key, _ := member.Name.Value.(hujson.Literal)
			n.children = append(n.children, s.convert(member.Value, &node{parent: n, key: key.String(), line: s.lineAt(member.Name.StartOffset)}))
		}
	case *hujson.Array:
		n.kind = kindList
		for i, element := range value.Elements {
			n.children = append(n.children, s.convert(element, &node{parent: n, index: i, line: s.lineAt(element.StartOffset)}))
		}
	case hujson.Literal:
		n.kind, n.text = literalKinds[value.Kind()], value.String()
	}
	return n
}

var literalKinds = map[hujson.Kind]kind{'n': kindNull, 't': kindBoolean, 'f': kindBoolean, '0': kindNumber, '"': kindString}
