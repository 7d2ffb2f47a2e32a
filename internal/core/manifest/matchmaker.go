package manifest

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/ticket"
)

// Matchmaker is a Matchmaker document with its rule set, whose text has taken the place of its path.
type Matchmaker struct {
	Document[ticket.Spec]
	Rules *flexmatch.RuleSet
	// Warnings are about the rule set.
	Warnings []string
}

func (p *parser) parseMatchmaker(file File, d *decoder, node, written *yaml.Node) {
	if written != nil && written.Kind == yaml.MappingNode {
		d.problems.Addf("rules", `must be the path of a rule set, or its JSON as text in the lines under "rules: |"`)
		return
	}
	var document matchmakerDocument
	if d.decodeInto(node, &document); len(d.problems) > 0 {
		return
	}
	p.checkHeading(d, "matchmaker", document.heading)
	if document.Rules == "" {
		d.problems.Addf("rules", "is required: the path of a FlexMatch rule set")
		return
	}
	// Lines of a rule set that is written out in place count from the line after the field's.
	name, linesBefore := file.Name, d.source.lines["rules"]
	if !strings.Contains(document.Rules, "{") {
		name, linesBefore = document.Rules, 0
		content, err := file.Include(name)
		if err == nil {
			document.Rules, err = decodeFile(content)
		}
		if err != nil {
			d.problems.Check("rules", err)
			return
		}
	}
	rules, findings := flexmatch.Parse(name, []byte(document.Rules))
	declared := Matchmaker{Document: Document[ticket.Spec]{Name: document.Name, Spec: document.Spec, Source: d.source}, Rules: rules}
	for _, finding := range findings {
		located := Error{File: name, Line: finding.Line + linesBefore, Problem: fault.Problem{Field: finding.Path, Message: finding.Message}}
		if finding.Warning {
			declared.Warnings = append(declared.Warnings, located.String())
		} else {
			p.errors = append(p.errors, located)
		}
	}
	if rules != nil {
		d.problems = append(d.problems, document.Validate(rules)...)
		p.set.Matchmakers = append(p.set.Matchmakers, declared)
	}
}
