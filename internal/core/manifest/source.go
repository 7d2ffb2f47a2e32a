package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/fault"
)

// Source locates the fields of one document in its file.
type Source struct {
	file  string
	lines map[string]int
}

// Errors places each problem at its field, or at the nearest enclosing field that the document has.
func (s Source) Errors(problems fault.Problems) Errors {
	var located Errors
	for _, problem := range problems {
		field := problem.Field
		for s.lines[field] == 0 && field != "" {
			field = field[:max(0, strings.LastIndexAny(field, ".["))]
		}
		located = append(located, Error{File: s.file, Line: s.lines[field], Problem: problem})
	}
	slices.SortStableFunc(located, func(a, b Error) int { return cmp.Compare(a.Line, b.Line) })
	return located
}

// Error is a problem at a place in a file.
type Error struct {
	File string
	Line int
	fault.Problem
}

func (e Error) String() string {
	place := e.File
	if e.Line > 0 {
		place = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	if e.Field == "" {
		return place + ": " + e.Message
	}
	return place + ": " + e.Field + ": " + e.Message
}

// Errors is everything that is wrong with some files.
type Errors []Error

// Err returns one refusal that lists the errors, or nil if there are none.
func (e Errors) Err() error {
	const shown = 20
	if len(e) == 0 {
		return nil
	}
	var lines []string
	for _, one := range e[:min(len(e), shown)] {
		lines = append(lines, one.String())
	}
	if len(e) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(e)-shown))
	}
	return fault.InvalidManifest.Errorf("%s", strings.Join(lines, "\n"))
}
