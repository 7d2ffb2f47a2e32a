package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/flexmatch"
)

func rulesCommand() *cobra.Command {
	return group("rules", "Check and try out FlexMatch rule sets, with no server", rulesCheckCommand(), rulesSimulateCommand())
}

func rulesCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "check FILE...", Short: "Report what is wrong with rule sets, and what can never match", Args: takes(1, -1),
		Example: "  berth rules check duel.json\n  berth rules check -o json rules/*.json",
		RunE:    checkRuleSets,
	}
	addOutputFlag(command)
	return command
}

// checkedRuleSet is one file as "berth rules check -o json" prints it.
type checkedRuleSet struct {
	File     string             `json:"file"`
	Valid    bool               `json:"valid"`
	Errors   flexmatch.Findings `json:"errors"`
	Warnings flexmatch.Findings `json:"warnings"`
	Name     string             `json:"name,omitempty"`
	Teams    []checkedTeam      `json:"teams,omitempty"`
	Rules    []checkedRule      `json:"rules,omitempty"`
	Stages   []checkedStage     `json:"stages,omitempty"`
}

type checkedTeam struct {
	Name string `json:"name"`
	Min  int    `json:"minPlayers"`
	Max  int    `json:"maxPlayers"`
}

type checkedRule struct {
	Name string             `json:"name"`
	Type flexmatch.RuleType `json:"type"`
}

type checkedStage struct {
	After   float64  `json:"after"`
	Changes []string `json:"changes"`
}

func checkRuleSets(command *cobra.Command, paths []string) error {
	asJSON, err := wantsJSON(command)
	if err != nil {
		return err
	}
	if first := slices.Index(paths, "-"); first >= 0 && slices.Contains(paths[first+1:], "-") {
		return usagef("only one file can be standard input")
	}
	var checked []checkedRuleSet
	var failed []string
	for _, path := range paths {
		rules, findings := readRuleSet(path)
		checked = append(checked, describeRuleSet(inputName(path), rules, findings))
		if rules == nil {
			failed = append(failed, inputName(path)+" has "+countOf(len(findings.Errors()), "error"))
		} else if !asJSON && err == nil {
			err = checked[len(checked)-1].print()
		}
	}
	if asJSON {
		err = printIndented(checked)
	}
	if err == nil && failed != nil {
		err = fmt.Errorf("%s", strings.Join(failed, "\n"))
	}
	return err
}

func describeRuleSet(file string, rules *flexmatch.RuleSet, findings flexmatch.Findings) checkedRuleSet {
	findings = append(flexmatch.Findings{}, findings...)
	c := checkedRuleSet{File: file, Valid: rules != nil, Errors: findings.Errors(), Warnings: findings.Warnings()}
	if rules == nil {
		return c
	}
	c.Name = rules.Name
	for _, team := range rules.Stages[0].Teams {
		c.Teams = append(c.Teams, checkedTeam(team))
	}
	for _, rule := range rules.Stages[0].Rules {
		c.Rules = append(c.Rules, checkedRule{rule.Name, rule.Type})
	}
	for _, stage := range rules.Stages {
		c.Stages = append(c.Stages, checkedStage{stage.After.Seconds(), append([]string{}, stage.Changes...)})
	}
	return c
}

func (c checkedRuleSet) print() error {
	var teams, rules []string
	for _, team := range c.Teams {
		size := fmt.Sprint(team.Max)
		if team.Min < team.Max {
			size = fmt.Sprintf("%d to %d", team.Min, team.Max)
		}
		teams = append(teams, fmt.Sprintf("%s (%s)", team.Name, size))
	}
	for _, rule := range c.Rules {
		rules = append(rules, fmt.Sprintf("%s (%s)", rule.Name, rule.Type))
	}
	lines := []string{c.File + " is valid", "  teams: " + abridged(teams), "  rules: " + abridged(rules)}
	if len(c.Warnings) > 0 {
		lines[0] += ", with " + countOf(len(c.Warnings), "warning")
	}
	for _, stage := range c.Stages[1:] {
		lines = append(lines, fmt.Sprintf("  after %s: %s", inSeconds(stage.After), abridged(stage.Changes)))
	}
	return printLines(lines)
}

func countOf(count int, thing string) string {
	return fmt.Sprintf("%d %s", count, english.PluralWord(count, thing, ""))
}

func abridged(items []string) string {
	const shown = 10
	switch {
	case len(items) == 0:
		return "none"
	case len(items) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// readRuleSet also shows the findings. A file that cannot be read is one of them.
func readRuleSet(path string) (rules *flexmatch.RuleSet, findings flexmatch.Findings) {
	if content, err := readUpTo(path, flexmatch.MaxBytes+1); err != nil {
		findings = flexmatch.Findings{{File: inputName(path), Message: err.Error()}}
	} else {
		rules, findings = flexmatch.Parse(inputName(path), content)
	}
	showFindings(findings)
	return rules, findings
}

func showFindings(findings flexmatch.Findings) {
	for _, finding := range findings {
		if finding.Warning {
			progress("warning: %s", finding)
		} else {
			progress("error: %s", finding)
		}
	}
}
