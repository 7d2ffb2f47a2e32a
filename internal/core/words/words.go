// Package words checks the names and text that users supply, suggests what they may have meant, and words values for messages.
package words

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berth/berth/internal/core/fault"
)

var namePattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,62}$`)

// CheckName refuses a name that could not be used as it is in a path, a URL and a command line.
func CheckName(what, name string) error {
	if !namePattern.MatchString(name) {
		return fault.Invalid.Errorf("%s %s must be 1 to 63 letters, digits, dots, dashes or underscores, and start with a letter or digit",
			what, Quote(name))
	}
	return nil
}

// CheckSize refuses text of more than limit bytes.
func CheckSize(what, text string, limit int) error {
	if len(text) > limit {
		return fault.Invalid.Errorf("%s has %d bytes; the limit is %d", what, len(text), limit)
	}
	return nil
}

// CheckLine refuses text that is too long, is not UTF-8 or holds a control character such as a line break.
func CheckLine(what, text string, limit int) error {
	if err := CheckSize(what, text, limit); err != nil {
		return err
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return fault.Invalid.Errorf("%s %s must be UTF-8 text without control characters", what, Quote(text))
	}
	return nil
}

// CheckMap refuses a map with too many entries, an empty key, or a key or value that is too long.
func CheckMap(what string, entries map[string]string, maxEntries, maxKey, maxValue int) error {
	if len(entries) > maxEntries {
		return fault.Invalid.Errorf("%s: %d entries; the limit is %d", what, len(entries), maxEntries)
	}
	for _, key := range Keys(entries) {
		if key == "" {
			return fault.Invalid.Errorf("%s: a key is empty", what)
		}
		if err := CheckLine(what+": a key", key, maxKey); err != nil {
			return err
		}
		if err := CheckSize(what+": the value of "+Quote(key), entries[key], maxValue); err != nil {
			return err
		}
	}
	return nil
}

// Quote makes a user's text safe and short enough to stand in a message.
func Quote(text string) string {
	const shown = 140
	if len(text) > shown {
		return strconv.Quote(text[:shown]) + "..."
	}
	return strconv.Quote(text)
}

// Keys returns the keys of m in order.
func Keys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}

// Hint names the valid word nearest to word, or lists the valid words when none is near.
func Hint(word string, valid []string) string { return HintUpTo(20, word, valid) }

// HintUpTo is Hint with a limit of its own on the words that are listed.
func HintUpTo(listed int, word string, valid []string) string {
	if len(valid) == 0 {
		return "there are none"
	}
	if nearest, ok := nearestWord(word, valid); ok {
		return "did you mean " + strconv.Quote(nearest) + "?"
	}
	if len(valid) > listed {
		return "choose from " + strings.Join(valid[:listed], ", ") + ", ..."
	}
	return "choose from " + strings.Join(valid, ", ")
}

func nearestWord(word string, valid []string) (nearest string, ok bool) {
	// Callers may hold the state's lock, and the cost grows with both.
	const longestWord, mostCandidates = 100, 200
	if len(word) > longestWord || len(valid) > mostCandidates {
		return "", false
	}
	best := len(word)/3 + 2
	for _, candidate := range valid {
		d := editDistance(strings.ToLower(word), strings.ToLower(candidate))
		if d < best && d < len(word) {
			nearest, best, ok = candidate, d, true
		}
	}
	return nearest, ok
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b string) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			if i == 0 || j == 0 {
				cost[i][j] = i + j
				continue
			}
			substitution := cost[i-1][j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			cost[i][j] = min(substitution, cost[i-1][j]+1, cost[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				cost[i][j] = min(cost[i][j], cost[i-2][j-2]+1)
			}
		}
	}
	return cost[len(a)][len(b)]
}
