package simulation

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/berth/berth/internal/core/flexmatch"
)

// maxSpellings bounds the strings that are remembered, since an attribute may hold ids.
const maxSpellings = 10_000

// spellings finds strings of an attribute that a person would take for one, such as "Capture " and "capture".
type spellings struct {
	seen map[spelling]bool
	// first gives the earliest string with a plain form, and reported the attributes that have had a find.
	first    map[spelling]string
	reported map[string]bool
}

type spelling struct{ attribute, text string }

func newSpellings() spellings {
	return spellings{seen: map[spelling]bool{}, first: map[spelling]string{}, reported: map[string]bool{}}
}

// lookAlike notes the strings of a value. It finds at most one pair for an attribute.
func (s spellings) lookAlike(attribute string, value flexmatch.Value) (text, earlier string, found bool) {
	for _, text := range textsOf(value) {
		if len(s.seen) == maxSpellings || s.seen[spelling{attribute, text}] || s.reported[attribute] {
			continue
		}
		s.seen[spelling{attribute, text}] = true
		plain := spelling{attribute, strings.Trim(strings.ToLower(norm.NFKC.String(text)), " \t.")}
		if earlier, ok := s.first[plain]; ok {
			s.reported[attribute] = true
			return text, earlier, true
		}
		s.first[plain] = text
	}
	return "", "", false
}
