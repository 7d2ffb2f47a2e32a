package wire

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// limits is what a field's tags ask of its value.
type limits struct {
	size    span
	keys    span
	pattern string
	match   *regexp.Regexp
	choices []string
	items   *limits // for the items of a list or the values of a map
}

func parseLimits(tag reflect.StructTag) limits {
	l := limits{size: parseSpan(tag.Get("size")), keys: parseSpan(tag.Get("keys")), pattern: tag.Get("match")}
	if l.pattern != "" {
		l.match = regexp.MustCompile(`^(?:` + l.pattern + `)$`)
	}
	if choices := tag.Get("oneof"); choices != "" {
		l.choices = strings.Split(choices, "|")
	}
	items := l
	items.size, items.items = parseSpan(tag.Get("each")), &items
	l.items = &items
	return l
}

func (l *limits) checkText(s string) *fault {
	if n := float64(utf8.RuneCountInString(s)); !l.size.holds(n) {
		return invalid("must have %v characters, not %v", l.size, plain(n))
	}
	if l.choices != nil && !slices.Contains(l.choices, s) {
		return invalid("must be one of %s, not %q", strings.Join(l.choices, ", "), clip(s))
	}
	if l.match != nil && !l.match.MatchString(s) {
		return invalid("must match %s", l.pattern)
	}
	return nil
}

func (l *limits) checkNumber(n float64) *fault {
	switch {
	case math.IsNaN(n) || math.IsInf(n, 0):
		return invalid("must be a finite number")
	case !l.size.holds(n):
		return invalid("must be %v", l.size)
	}
	return nil
}

// A span is a closed range. A missing end is infinite.
type span struct{ low, high float64 }

func parseSpan(s string) span {
	low, high, ok := strings.Cut(s, "..")
	if !ok && s != "" {
		panic(fmt.Sprintf("wire: %q is not a range such as 1..10", s))
	}
	return span{parseEnd(low, -1), parseEnd(high, 1)}
}

func parseEnd(s string, sign int) float64 {
	if s == "" {
		return math.Inf(sign)
	}
	n, err := strconv.ParseFloat(s, 64)
	if err != nil {
		panic(fmt.Sprintf("wire: %q cannot end a range", s))
	}
	return n
}

func (s span) holds(n float64) bool { return s.low <= n && n <= s.high }

func (s span) String() string {
	switch {
	case math.IsInf(s.low, -1):
		return "at most " + plain(s.high)
	case math.IsInf(s.high, 1):
		return "at least " + plain(s.low)
	case s.low == s.high:
		return "exactly " + plain(s.low)
	}
	return plain(s.low) + " to " + plain(s.high)
}

func plain(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// clip shortens a caller's text that an error repeats.
func clip(s string) string {
	const most = 64
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "..."
}
