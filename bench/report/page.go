package main

import (
	_ "embed"
	"fmt"
	"strings"
	"text/template"
)

//go:embed page.tmpl
var pageTemplate string

// goal is a figure with a target.
type goal struct {
	label    string
	measured span
	limit    float64
	atLeast  bool
}

// margin is how many times better than its limit the worst figure is. Below one, it has missed.
func (g goal) margin() float64 {
	if g.atLeast {
		return g.measured.low / g.limit
	}
	return g.limit / max(g.measured.high, g.limit/1000)
}

func (g goal) target() string {
	if g.atLeast {
		return "≥ " + grouped(g.limit)
	}
	return "≤ " + grouped(g.limit)
}

func (g goal) verdict() string {
	switch {
	case !g.measured.ok:
		return ""
	case g.margin() >= 1:
		return "met"
	default:
		return "**missed**"
	}
}

// render returns docs/benchmarks.md, and the goals in it.
func render(r results) (page string, goals []goal, err error) {
	row := func(atLeast bool) any {
		return func(label, pattern, unit string, limit float64) string {
			g := goal{label, r.span(pattern, unit), limit, atLeast}
			goals = append(goals, g)
			return fmt.Sprintf("| %s | %s | %s | %s |", label, g.target(), g.measured, g.verdict())
		}
	}
	parsed, err := template.New("page").Funcs(template.FuncMap{
		"least": row(true), "most": row(false), "v": r.span,
		// cells has one for each unit.
		"cells": func(pattern, units string) string {
			var cells strings.Builder
			for unit := range strings.FieldsSeq(units) {
				fmt.Fprintf(&cells, "| %s ", r.span(pattern, unit))
			}
			return cells.String() + "|"
		},
	}).Parse(pageTemplate)
	if err != nil {
		return "", nil, err
	}
	var text strings.Builder
	err = parsed.Execute(&text, r.config)
	return text.String(), goals, err
}
