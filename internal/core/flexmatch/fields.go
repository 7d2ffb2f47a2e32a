package flexmatch

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/core/words"
)

const maxNameBytes = 256

// object is a JSON object whose keys have their proper spelling. A null counts as absent.
// The functions that read a value take nil for an absent one, and say nothing about it.
type object struct {
	*node
	fields map[string]*node
}

// configurationKeys are settings of a matchmaker that people put in a rule set, in lower case.
var configurationKeys = []string{
	"acceptancerequired", "acceptancetimeoutseconds", "requesttimeoutseconds", "backfillmode", "flexmatchmode", "additionalplayercount",
	"gameproperties", "gamesessiondata", "customeventdata", "notificationtarget", "gamesessionqueuearns", "rulesetname",
}

func (r *reporter) object(n *node, keys ...string) (object, bool) {
	o := object{n, map[string]*node{}}
	if !r.is(n, kindObject) {
		return o, false
	}
	for _, child := range n.children {
		key, known := findFolded(keys, child.key)
		switch earlier := o.fields[key]; {
		case !known && slices.Contains(configurationKeys, strings.ToLower(child.key)):
			r.warnf(child, "is ignored here; this setting belongs to the Matchmaker manifest")
		case !known:
			r.warnf(child, "is an unknown key, and is ignored; %s", r.hint(child.key, keys))
		case earlier != nil:
			r.warnf(child, "is given twice; this one counts, and the one on line %d is ignored", earlier.line)
		case key != child.key:
			r.warnf(child, "is read as %q", key)
		}
		if known {
			o.fields[key] = child
		}
		if child.kind == kindNull {
			delete(o.fields, key)
		}
	}
	return o, true
}

// findFolded returns the choice that word is, in any letter case.
func findFolded[T ~string](choices []T, word string) (T, bool) {
	for _, choice := range choices {
		if strings.EqualFold(string(choice), strings.TrimSpace(word)) {
			return choice, true
		}
	}
	return "", false
}

func (r *reporter) required(o object, key string) *node {
	if o.fields[key] == nil {
		r.errorf(o.node, "%q is required", key)
	}
	return o.fields[key]
}

func (r *reporter) is(n *node, want kind) bool {
	if n != nil && n.kind != want {
		r.errorf(n, "must be %s, not %s", want, n)
	}
	return n != nil && n.kind == want
}

func (r *reporter) list(n *node, limit int) []*node {
	if !r.is(n, kindList) {
		return nil
	}
	if len(n.children) > limit {
		r.errorf(n, "has %d entries; the limit is %d", len(n.children), limit)
		return n.children[:limit]
	}
	return n.children
}

// oneOrMore reads a list, for which a single string may stand.
func (r *reporter) oneOrMore(n *node, limit int) []*node {
	if n != nil && n.kind == kindString {
		return []*node{n}
	}
	return r.list(n, limit)
}

func (r *reporter) text(n *node) (string, bool) {
	if !r.is(n, kindString) {
		return "", false
	}
	if found := placeholder.FindString(n.text); found != "" {
		r.errorf(n, unfilled, words.Quote(found))
		return "", false
	}
	return n.text, true
}

// name reads the name that an object gives itself. It returns "" after an error.
func (r *reporter) name(o object, what string, taken []string) string {
	n := r.required(o, "name")
	name, ok := r.text(n)
	switch err := words.CheckLine("the name", name, maxNameBytes); {
	case !ok:
	case err != nil:
		r.errorf(n, "%v", err)
	case strings.TrimSpace(name) == "":
		r.errorf(n, "must not be empty")
	case slices.Contains(taken, name):
		r.errorf(n, "another %s is already called %s", what, n)
	default:
		return name
	}
	return ""
}

// number reads a number, which may be in quotes.
func (r *reporter) number(n *node) (float64, bool) {
	if n == nil {
		return 0, false
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(n.text), 64)
	switch {
	case placeholder.MatchString(n.text):
		r.errorf(n, unfilled, words.Quote(placeholder.FindString(n.text)))
	case n.kind != kindNumber && (err != nil || strings.ContainsAny(n.text, "xXnN_")):
		r.errorf(n, "must be a number, not %s", n)
	case math.Abs(number) > maxNumber:
		r.errorf(n, "must be between %g and %g, not %s", -maxNumber, maxNumber, n)
	default:
		return number, true
	}
	return 0, false
}

// bound reads a number that cannot be negative.
func (r *reporter) bound(n *node, absent float64) float64 {
	number, ok := r.number(n)
	if number < 0 {
		r.errorf(n, "must be 0 or more, not %s", n)
	}
	if !ok || number < 0 {
		return absent
	}
	return number
}

// count reads a number of players or teams.
func (r *reporter) count(n *node, lowest int) (int, bool) {
	number, ok := r.number(n)
	if ok && (number != math.Trunc(number) || number < float64(lowest) || number > MaxMatchPlayers) {
		r.errorf(n, "must be a whole number from %d to %d, not %s", lowest, MaxMatchPlayers, n)
		return 0, false
	}
	return int(number), ok
}

// choose reads one of some words. It returns "" if n is absent or wrong.
func choose[T ~string](r *reporter, n *node, choices ...T) T {
	word, ok := r.text(n)
	if !ok {
		return ""
	}
	choice, ok := findFolded(choices, word)
	if !ok {
		valid := make([]string, len(choices))
		for i, choice := range choices {
			valid[i] = string(choice)
		}
		r.errorf(n, "%s is not known here; %s", n, r.hint(word, valid))
	} else if string(choice) != word {
		r.warnf(n, "%s is read as %q", n, choice)
	}
	return choice
}

// literal reads a value as one of the given type. It returns the zero Value after an error.
func (r *reporter) literal(n *node, want Type) Value {
	before, value := r.failures, Value{Type: want}
	switch {
	case want == Number:
		value.Number, _ = r.number(n)
	case want == String && (n.kind == kindNumber || n.kind == kindBoolean):
		value.Text = n.text
	case want == String:
		value.Text, _ = r.text(n)
	case n.kind == kindString && n.text == "":
		r.warnf(n, "is read as an empty %s", want)
	case want == StringList:
		for _, item := range r.oneOrMore(n, maxList) {
			value.List = append(value.List, r.literal(item, String).Text)
		}
		value.List = withoutRepeats(value.List)
	case r.is(n, kindObject):
		value.Map = map[string]float64{}
		for _, child := range n.children {
			value.Map[child.key], _ = r.number(child)
		}
	}
	if err := value.Validate(); err != nil {
		r.errorf(n, "%v", err)
	}
	if r.failures > before {
		return Value{}
	}
	return value
}
