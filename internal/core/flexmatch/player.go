package flexmatch

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

// The limits of a ticket. Where FlexMatch has one, it is no higher.
const (
	MaxParty      = 10
	MaxAttributes = 32
	maxNumber     = 1e100
	maxString     = 400 // bytes, for FlexMatch's 100 characters
	maxList       = 100
	maxMap        = 100
	maxName       = 1024
	maxLatencies  = 64
	maxLatency    = 1e6
	// maxPlayerBytes bounds all of a player's attributes together, and so what a match sends to its game.
	maxPlayerBytes = 16 << 10
)

// Player is one player as the rules see them. Its JSON names are a stored format.
type Player struct {
	ID         string           `json:"id"`
	Attributes map[string]Value `json:"attributes,omitempty"`
	// Defaulted names the attributes that the player did not give, so that they follow a changed rule set.
	Defaulted []string `json:"defaulted,omitempty"`
	// Latencies holds milliseconds by region.
	Latencies map[string]float64 `json:"latencies,omitempty"`
	// Team is set once the player is in a match, and so in a backfill ticket.
	Team string `json:"team,omitempty"`
	// Party is shared by those players of a backfill ticket who came together. Empty means alone.
	Party string `json:"party,omitempty"`
}

// Validate refuses a value outside the limits.
func (v Value) Validate() error {
	checkNumber := func(number float64) error {
		if !(math.Abs(number) <= maxNumber) {
			return fault.Invalid.Errorf("a number must be between %g and %g", -maxNumber, maxNumber)
		}
		return nil
	}
	err := cmp.Or(checkNumber(v.Number), words.CheckSize("a string", v.Text, maxString))
	switch {
	case v.Type == Missing:
		return fault.Invalid.Errorf("it has no value")
	case len(v.List) > maxList:
		return fault.Invalid.Errorf("a list has %d strings; the limit is %d", len(v.List), maxList)
	case len(v.Map) > maxMap:
		return fault.Invalid.Errorf("a map has %d entries; the limit is %d", len(v.Map), maxMap)
	}
	for _, item := range v.List {
		err = cmp.Or(err, words.CheckSize("a string", item, maxString))
	}
	for _, key := range words.Keys(v.Map) {
		err = cmp.Or(err, words.CheckSize("a key", key, maxString), checkNumber(v.Map[key]))
	}
	return err
}

func (v Value) size() int {
	size := len(v.Text)
	for _, item := range v.List {
		size += len(item)
	}
	for key := range v.Map {
		size += len(key)
	}
	return size
}

// Validate refuses a player outside the limits, whatever the rule set.
func (p Player) Validate() error {
	if p.ID == "" {
		return fault.Invalid.Errorf("a player id is required")
	}
	if err := words.CheckLine("the player id", p.ID, maxName); err != nil {
		return err
	}
	if len(p.Attributes) > MaxAttributes {
		return p.refuse("has %d attributes; the limit is %d", len(p.Attributes), MaxAttributes)
	}
	if len(p.Latencies) > maxLatencies {
		return p.refuse("has %d latencies; the limit is %d", len(p.Latencies), maxLatencies)
	}
	size := 0
	for _, name := range words.Keys(p.Attributes) {
		if size += len(name) + p.Attributes[name].size(); size > maxPlayerBytes {
			return p.refuse("has more than %d bytes of attributes", maxPlayerBytes)
		}
		if err := cmp.Or(words.CheckLine("its name", name, maxName), p.Attributes[name].Validate()); err != nil {
			return p.refuse("has a wrong attribute %s: %v", words.Quote(name), err)
		}
	}
	for _, region := range words.Keys(p.Latencies) {
		if err := words.CheckName("the region", region); err != nil {
			return p.refuse("has a wrong latency: %v", err)
		}
		if millis := p.Latencies[region]; !(millis >= 0 && millis <= maxLatency) {
			return p.refuse("has a wrong latency to %s: it must be 0 to %d milliseconds", region, int(maxLatency))
		}
	}
	return nil
}

func (p Player) refuse(format string, args ...any) error {
	return fault.Invalid.Errorf("player %s "+format, append([]any{words.Quote(p.ID)}, args...)...)
}

// Complete returns the player as the matcher needs them: valid, with every declared attribute, and
// with no string twice in a list. Attributes that the rule set does not declare stay, for the game.
func (r *RuleSet) Complete(p Player) (Player, error) {
	if err := p.Validate(); err != nil {
		return p, err
	}
	attributes := make(map[string]Value, max(len(p.Attributes), len(r.Attributes)))
	for name, value := range p.Attributes {
		value.List = withoutRepeats(value.List)
		if !slices.Contains(p.Defaulted, name) {
			attributes[name] = value
		}
	}
	p.Defaulted = nil
	for _, declared := range r.Attributes {
		given, ok := attributes[declared.Name]
		switch {
		case ok && given.Type != declared.Type:
			return p, p.refuse("has the %s %s as attribute %s, which the rule set declares as a %s", given.Type, given, words.Quote(declared.Name), declared.Type)
		case !ok && declared.Default.Type == Missing:
			return p, p.refuse("lacks the attribute %s, a %s that has no default", words.Quote(declared.Name), declared.Type)
		case !ok:
			attributes[declared.Name], p.Defaulted = declared.Default, append(p.Defaulted, declared.Name)
		}
	}
	p.Attributes = attributes
	return p, nil
}

func withoutRepeats(list []string) []string {
	var kept []string
	for _, item := range list {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Admit completes the players of a new ticket. It refuses a party that could never be matched
// for its size, or for want of a latency.
func (r *RuleSet) Admit(party []Player) ([]Player, error) {
	if len(party) < 1 || len(party) > MaxParty {
		return nil, fault.Invalid.Errorf("a ticket must have 1 to %d players, not %d", MaxParty, len(party))
	}
	if largest := r.largestTeam(); len(party) > largest {
		return nil, fault.Invalid.Errorf("a party of %d fits no team; the largest takes %d", len(party), largest)
	}
	party, err := r.completeAll(party)
	if err != nil {
		return nil, err
	}
	for i := range party {
		party[i].Team, party[i].Party = "", ""
	}
	for _, rule := range r.Stages[0].Rules {
		if rule.Type == Latency && rule.Binding {
			return party, checkMeasured(party, rule)
		}
	}
	return party, nil
}

// AdmitSeated completes the players of a backfill ticket, each of whom must name a team.
func (r *RuleSet) AdmitSeated(seated []Player) ([]Player, error) {
	if len(seated) >= MaxMatchPlayers {
		return nil, fault.Invalid.Errorf("a backfill may list %d players, not %d", MaxMatchPlayers-1, len(seated))
	}
	teams := r.TeamNames()
	for _, p := range seated {
		if p.Team == "" {
			return nil, p.refuse("has no team; choose from %s", strings.Join(teams, ", "))
		}
		if !slices.Contains(teams, p.Team) {
			return nil, p.refuse("is in the unknown team %s; %s", words.Quote(p.Team), words.Hint(p.Team, teams))
		}
	}
	return r.completeAll(seated)
}

func (r *RuleSet) completeAll(players []Player) ([]Player, error) {
	completed := make([]Player, len(players))
	for i, p := range players {
		if slices.ContainsFunc(players[:i], func(earlier Player) bool { return earlier.ID == p.ID }) {
			return nil, p.refuse("is listed twice")
		}
		var err error
		if completed[i], err = r.Complete(p); err != nil {
			return nil, err
		}
	}
	return completed, nil
}

func checkMeasured(party []Player, rule Rule) error {
	for _, p := range party {
		if len(p.Latencies) == 0 {
			return p.refuse("has no latencies, which rule %s needs", words.Quote(rule.Name))
		}
	}
	for region := range party[0].Latencies {
		if AllMeasured(party, region) {
			return nil
		}
	}
	return fault.Invalid.Errorf("no region has a latency from every player of the party, which rule %s needs", words.Quote(rule.Name))
}

// AllMeasured reports whether every player has a latency to region.
func AllMeasured(party []Player, region string) bool {
	return !slices.ContainsFunc(party, func(p Player) bool { _, ok := p.Latencies[region]; return !ok })
}
