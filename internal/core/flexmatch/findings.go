package flexmatch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

const (
	// maxFindings bounds the errors of one file, and apart from them its warnings.
	maxFindings = 100
	// maxHintWork bounds the searches for a near name, each of which compares every letter with those of every name.
	maxHintWork  = 10_000_000
	listedErrors = 20
)

// Finding is one error or warning about a rule set.
type Finding struct {
	Warning bool   `json:"warning"`
	File    string `json:"file"`
	// Line is zero, and Path is empty, in a finding about the whole file.
	Line    int    `json:"line"`
	Path    string `json:"path"`
	Message string `json:"message"`
}

// String returns a line such as `duel.json:12: rules[0].maxDistance: cause`.
func (f Finding) String() string {
	place := f.File
	switch {
	case f.Line > 0 && place == "":
		place = fmt.Sprintf("line %d", f.Line)
	case f.Line > 0:
		place = fmt.Sprintf("%s:%d", place, f.Line)
	}
	return strings.Join(slices.DeleteFunc([]string{place, f.Path, f.Message}, func(part string) bool { return part == "" }), ": ")
}

// Findings is what Parse has to say about a file, by line.
type Findings []Finding

// Errors returns the findings that make the rule set unusable.
func (f Findings) Errors() Findings {
	return slices.DeleteFunc(slices.Clone(f), func(finding Finding) bool { return finding.Warning })
}

// Warnings returns the other findings.
func (f Findings) Warnings() Findings {
	return slices.DeleteFunc(slices.Clone(f), func(finding Finding) bool { return !finding.Warning })
}

// Err returns a refusal that lists the first errors, one to a line, or nil if there are none.
func (f Findings) Err() error {
	errors := f.Errors()
	if len(errors) == 0 {
		return nil
	}
	var lines []string
	for _, finding := range errors[:min(len(errors), listedErrors)] {
		lines = append(lines, finding.String())
	}
	if len(errors) > listedErrors {
		lines = append(lines, fmt.Sprintf("and %d more errors", len(errors)-listedErrors))
	}
	return fault.Invalid.Errorf("%s", strings.Join(lines, "\n"))
}

// reporter collects findings, each once.
type reporter struct {
	file     string
	findings Findings
	// failures counts every call of errorf, so that a caller can tell whether a part was read.
	failures                   int
	errors, warnings, hintWork int
}

func (r *reporter) errorf(at *node, format string, args ...any) {
	r.failures++
	r.add(false, &r.errors, at, format, args)
}

func (r *reporter) warnf(at *node, format string, args ...any) {
	r.add(true, &r.warnings, at, format, args)
}

func (r *reporter) add(warning bool, count *int, at *node, format string, args []any) {
	if *count > maxFindings {
		return
	}
	finding := Finding{Warning: warning, File: r.file, Line: at.line, Path: at.path(), Message: fmt.Sprintf(format, args...)}
	if slices.Contains(r.findings, finding) {
		return
	}
	if *count++; *count > maxFindings {
		finding.Message += " (further findings are left out)"
	}
	r.findings = append(r.findings, finding)
}

func (r *reporter) hint(word string, valid []string) string {
	for _, name := range valid {
		r.hintWork += len(word) * len(name)
	}
	if r.hintWork > maxHintWork {
		return "check its spelling"
	}
	return words.Hint(word, valid)
}
