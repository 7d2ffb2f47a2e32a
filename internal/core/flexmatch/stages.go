package flexmatch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/words"
)

// applyExpansions makes a stage for each time at which steps fall due. Steps at 0 s change the first.
func (p *parser) applyExpansions(steps []step) {
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.after, b.after) })
	// Each rule is read anew from its object, in which a step's value has replaced the property.
	objects := slices.Clone(p.ruleObjects)
	for i := range objects {
		objects[i].fields = maps.Clone(objects[i].fields)
	}
	for after := time.Duration(0); ; after = steps[0].after {
		due := 0
		for due < len(steps) && steps[due].after == after {
			due++
		}
		p.applySteps(steps[:due], objects)
		if steps = steps[due:]; len(steps) == 0 {
			return
		}
		if len(p.set.Stages) == maxStages {
			p.errorf(steps[0].value.parent, "the steps fall due at more than %d different times", maxStages-1)
			return
		}
		last := p.set.Stages[len(p.set.Stages)-1]
		p.set.Stages = append(p.set.Stages, Stage{After: steps[0].after, Teams: slices.Clone(last.Teams), Rules: slices.Clone(last.Rules)})
	}
}

// applySteps changes the last stage. Its teams are checked only once all steps are in, since they may move both bounds.
func (p *parser) applySteps(steps []step, objects []object) {
	stage := &p.set.Stages[len(p.set.Stages)-1]
	changedRules, resized := make([]bool, len(stage.Rules)), map[int]*node{}
	for _, s := range steps {
		for _, index := range s.rules {
			objects[index].fields[s.property], changedRules[index] = s.value, true
		}
		if s.teams != nil {
			p.resize(stage, s, resized)
		}
		if stage.After > 0 {
			stage.Changes = append(stage.Changes, s.text+" becomes "+s.shownValue())
		}
	}
	for index, changed := range changedRules {
		if changed {
			stage.Rules[index] = p.readRule(stage.Rules[index], objects[index])
		}
	}
	p.checkTeams(stage, resized)
}

func (p *parser) resize(stage *Stage, s step, resized map[int]*node) {
	players, ok := p.count(s.value, 0)
	if !ok {
		return
	}
	for _, index := range s.teams {
		if resized[index] = s.value; s.property == "minPlayers" {
			stage.Teams[index].Min = players
		} else {
			stage.Teams[index].Max = players
		}
	}
}

func (s step) shownValue() string {
	if number, err := strconv.ParseFloat(strings.TrimSpace(s.value.text), 64); err == nil {
		return Value{Type: Number, Number: number}.String()
	}
	if s.value.kind != kindList {
		return s.value.String()
	}
	var items []string
	for _, item := range s.value.children {
		items = append(items, item.String())
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// checkTeams blames the step that resized a team, or in the first stage the team itself.
func (p *parser) checkTeams(stage *Stage, resized map[int]*node) {
	var blamed *node
	players, when := 0, ""
	if stage.After > 0 {
		when = fmt.Sprintf("after %v, ", stage.After)
	}
	for index, team := range stage.Teams {
		players += team.Max
		at, o := resized[index], p.teamObjects[index]
		if at == nil && stage.After > 0 {
			continue
		}
		if team.Min > team.Max {
			p.errorf(cmp.Or(at, o.fields["minPlayers"], o.node), "%sthe team %s has a minPlayers of %d, above its maxPlayers of %d",
				when, words.Quote(o.fields["name"].text), team.Min, team.Max)
		}
		blamed = cmp.Or(at, o.parent)
	}
	if players > MaxMatchPlayers && blamed != nil {
		p.errorf(blamed, "%sa match has up to %d players; the limit is %d", when, players, MaxMatchPlayers)
	}
}
