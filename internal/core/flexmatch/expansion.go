package flexmatch

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/words"
)

const (
	maxExpansions = 400
	maxStages     = 256
	// longestTimeout is how long FlexMatch lets a ticket wait.
	longestTimeout = 12 * time.Hour
	maxWaitSeconds = 1e9
)

// target is one property of some teams, or of some rules.
type target struct {
	teams, rules []int
	property     string
	// text is the target in its proper spelling.
	text string
}

// step is one change that an expansion makes.
type step struct {
	*target
	after time.Duration
	value *node
}

// slot is one property of one team or rule.
type slot struct {
	team     bool
	index    int
	property string
}

func (t *target) slots() (slots []slot) {
	for _, index := range slices.Concat(t.teams, t.rules) {
		slots = append(slots, slot{t.teams != nil, index, t.property})
	}
	return slots
}

// readExpansions returns all steps in the order of the file.
func (p *parser) readExpansions(list *node) (steps []step) {
	targeted := map[slot]*node{}
	for _, n := range p.list(list, maxExpansions) {
		o, ok := p.object(n, "description", "target", "steps")
		if !ok {
			continue
		}
		at := p.required(o, "target")
		t := p.readTarget(at)
		own := p.readSteps(p.required(o, "steps"), t)
		if t == nil {
			continue
		}
		var earlier *node
		for _, slot := range t.slots() {
			if targeted[slot] != nil {
				earlier = targeted[slot]
			}
			targeted[slot] = at
		}
		if earlier != nil {
			p.warnf(at, "%s changes this too; the step that is later in time wins", earlier.parent.path())
		}
		steps = append(steps, own...)
	}
	return steps
}

func (p *parser) readSteps(list *node, t *target) (steps []step) {
	if list != nil && list.kind == kindList && len(list.children) == 0 {
		p.warnf(list, "is empty, so the expansion changes nothing")
	}
	for _, n := range p.list(list, maxStages) {
		o, ok := p.object(n, "description", "waitTimeSeconds", "value")
		if !ok {
			continue
		}
		wait, value := p.required(o, "waitTimeSeconds"), p.required(o, "value")
		seconds := p.bound(wait, -1)
		if seconds > maxWaitSeconds {
			p.errorf(wait, "must be at most %d, not %s", int(maxWaitSeconds), wait)
		}
		if seconds < 0 || seconds > maxWaitSeconds || value == nil {
			continue
		}
		after := time.Duration(math.Round(seconds * float64(time.Second)))
		if after > longestTimeout {
			p.warnf(wait, "is never reached: a ticket waits for at most %.0f seconds", longestTimeout.Seconds())
		}
		if len(steps) > 0 && after <= steps[len(steps)-1].after {
			p.warnf(wait, "is not after the step before; times count from a ticket's creation, and steps apply in the order of their times")
		}
		steps = append(steps, step{t, after, value})
	}
	return steps
}

// readTarget returns nil after an error.
func (p *parser) readTarget(n *node) *target {
	text, ok := p.text(n)
	if !ok {
		return nil
	}
	s := &scanner{text}
	word := s.word()
	root, known := findFolded([]string{"teams", "rules"}, strings.TrimSuffix(strings.ToLower(word), "s")+"s")
	names, bracketed := s.bracketed()
	if !known || !bracketed || !s.take(".") {
		p.errorf(n, "must look like rules[name].maxDistance or teams[name].minPlayers, not %s", n)
		return nil
	}
	p.checkSpelling(n, word, root)
	property := strings.TrimSpace(s.rest)
	var t *target
	if root == "teams" {
		t = p.teamTarget(n, names, property)
	} else {
		t = p.ruleTarget(n, names, property)
	}
	if t != nil {
		p.checkSpelling(n, property, t.property)
		t.text = root + "[" + strings.Join(strings.Fields(names), " ") + "]." + t.property
	}
	return t
}

func (p *parser) teamTarget(n *node, names, written string) *target {
	teams, _ := p.findTeams(n, names)
	property, known := findFolded([]string{"minPlayers", "maxPlayers"}, written)
	if !known {
		p.errorf(n, "an expansion can change a team's minPlayers or maxPlayers, not %s", words.Quote(written))
	}
	if teams == nil || !known {
		return nil
	}
	if names == "*" {
		p.warnf(n, "teams[*] is read as all teams; AWS has refused it as a target, so list their names there")
	}
	return &target{teams: teams, property: property}
}

func (p *parser) ruleTarget(n *node, names, written string) *target {
	t := &target{}
	for _, name := range splitNames(names, func(name string) bool { return slices.Contains(p.ruleNames, name) }) {
		index := slices.Index(p.ruleNames, name)
		if index < 0 || name == "" {
			p.errorf(n, "there is no rule %s; %s", words.Quote(name), p.hint(name, p.ruleNames))
			return nil
		}
		ruleType := p.set.Stages[0].Rules[index].Type
		var known bool
		switch t.property, known = findFolded(ruleProperties[ruleType], written); {
		case ruleType == "":
			return nil
		case ruleType == Compound:
			p.errorf(n, "%s is a compound, which cannot be expanded; expand the rules that it names", words.Quote(name))
			return nil
		case !known:
			p.errorf(n, "the %s rule %s has no %s to expand; %s", ruleType, words.Quote(name), words.Quote(written), p.hint(written, ruleProperties[ruleType]))
			return nil
		case !slices.Contains(t.rules, index):
			t.rules = append(t.rules, index)
		}
	}
	return t
}
