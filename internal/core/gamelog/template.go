// Package gamelog reads players' stays out of a game's output, by a template that is data.
package gamelog

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxRules          = 64
	maxPatternBytes   = 1024
	maxNamespaceBytes = 64
)

// Template is the "players" field of a Game. docs/reference/presence.md explains each field.
type Template struct {
	// Promoted says that the template has been tried, so that its stays may be acted on.
	Promoted bool `json:"promoted,omitempty"`
	// Namespace says whose ids the game logs, such as "steam".
	Namespace string `json:"namespace,omitempty"`
	// SharedNames says that two players may have one name although the game logs no slot or id.
	SharedNames bool `json:"sharedNames,omitempty"`
	// Prefix matches the start of every line that counts, and holds its time. Rules see what follows it.
	Prefix string `json:"prefix,omitempty"`
	// Rules are tried in order, and the first that matches decides.
	Rules []Rule `json:"rules,omitempty"`
}

// Rule says what one kind of line means.
type Rule struct {
	// Match has to match all of the line after the prefix.
	Match string  `json:"match"`
	Means Meaning `json:"means"`
	// Repeats says that the game also prints this join for a player who is on, or this leave for one who is not.
	Repeats bool `json:"repeats,omitempty"`
}

// Meaning is what a line says.
type Meaning string

// The meanings of a line.
const (
	Ignore    Meaning = "ignore"
	Note      Meaning = "note"
	Bot       Meaning = "bot"
	Join      Meaning = "join"
	MaybeJoin Meaning = "maybe-join"
	Confirm   Meaning = "confirm"
	Rename    Meaning = "rename"
	Leave     Meaning = "leave"
	Stop      Meaning = "stop"
	Start     Meaning = "start"
)

// Choices lists the meanings.
func (Meaning) Choices() []string {
	return []string{
		string(Ignore), string(Note), string(Bot), string(Join), string(MaybeJoin),
		string(Confirm), string(Rename), string(Leave), string(Stop), string(Start),
	}
}

var (
	whoGroups    = []string{"slot", "id", "name"}
	ruleGroups   = []string{"slot", "id", "name", "namespace", "address", "newName", "reason", "roster"}
	dateGroups   = []string{"year", "month", "day"}
	clockGroups  = []string{"hour", "minute", "second"}
	prefixGroups = slices.Concat(dateGroups, clockGroups)
)

// Empty reports whether the template reads no players.
func (t Template) Empty() bool { return len(t.Rules) == 0 }

// Validate lists what is wrong with the template. Fields are named from "players" on.
func (t Template) Validate() fault.Problems {
	var problems fault.Problems
	problems.Check("players.namespace", words.CheckLine("the namespace", t.Namespace, maxNamespaceBytes))
	problems.Check("players.prefix", checkPrefix(t.Prefix))
	if len(t.Rules) > maxRules {
		problems.Addf("players.rules", "there are %d rules; the limit is %d", len(t.Rules), maxRules)
		return problems
	}
	for i, rule := range t.Rules {
		problems = append(problems, rule.validate(fmt.Sprintf("players.rules[%d]", i))...)
	}
	switch {
	case t.Empty() && t.Promoted:
		problems.Addf("players.promoted", "there are no rules to promote; add rules, or start from a preset that has them")
	case t.has(MaybeJoin) && !t.has(Confirm):
		problems.Addf("players.rules", "a rule that means maybe-join needs another that means confirm")
	case !t.Empty() && len(problems) == 0 && !t.opensStays():
		problems.Addf("players.rules", `no rule means join or has a group "roster", so nobody would ever be on`)
	}
	return problems
}

func (t Template) has(meaning Meaning) bool {
	return slices.ContainsFunc(t.Rules, func(rule Rule) bool { return rule.Means == meaning })
}

func (t Template) opensStays() bool {
	return t.has(Join) || t.has(MaybeJoin) || slices.ContainsFunc(t.Rules, func(rule Rule) bool {
		groups, _ := groupsOf(rule.Match, ruleGroups) // the rules are valid
		return slices.Contains(groups, "roster")
	})
}

func (r Rule) validate(field string) fault.Problems {
	var problems fault.Problems
	switch choices := r.Means.Choices(); {
	case r.Means == "":
		problems.Addf(field+".means", "is required; choose from %s", strings.Join(choices, ", "))
	case !slices.Contains(choices, string(r.Means)):
		problems.Addf(field+".means", "%s is not supported; %s", words.Quote(string(r.Means)), words.Hint(string(r.Means), choices))
	case r.Repeats && r.Means != Join && r.Means != Leave:
		problems.Addf(field+".repeats", "only a join or a leave can repeat")
	}
	problems.Check(field+".match", r.checkMatch())
	return problems
}

func (r Rule) checkMatch() error {
	if r.Match == "" {
		return errors.New("is required: a regular expression for the whole line after the prefix")
	}
	groups, err := groupsOf(r.Match, ruleGroups)
	switch {
	case err != nil:
		return err
	case r.Means == Rename && !slices.Contains(groups, "newName"):
		return errors.New("a rename needs the group (?P<newName>...)")
	case r.Means != Rename && slices.Contains(groups, "newName"):
		return errors.New(`only a rule that means rename can have the group "newName"`)
	case r.Means == Note && len(groups) == 0:
		return errors.New("a note needs a group to note, such as (?P<address>...)")
	case slices.Contains([]Meaning{Bot, Join, MaybeJoin, Rename, Leave}, r.Means) && countOf(groups, whoGroups) == 0:
		return fmt.Errorf("a %s has to say who, with the group (?P<name>...), (?P<slot>...) or (?P<id>...)", r.Means)
	}
	return nil
}

func checkPrefix(prefix string) error {
	groups, err := groupsOf(prefix, prefixGroups)
	switch date := countOf(groups, dateGroups); {
	case err != nil:
		return err
	case len(groups) > 0 && countOf(groups, clockGroups) < len(clockGroups):
		return errors.New("a time needs the groups hour, minute and second")
	case date > 0 && date < len(dateGroups):
		return errors.New("a date needs the groups year, month and day; without any, the date comes from when the line was read")
	}
	return nil
}

// groupsOf returns the named groups of pattern, which must all be among known.
func groupsOf(pattern string, known []string) ([]string, error) {
	if err := words.CheckSize("the expression", pattern, maxPatternBytes); err != nil {
		return nil, err
	}
	compiled, err := regexp.Compile(pattern)
	if failure, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("is not a regular expression in RE2 syntax: %s at %s", failure.Code, words.Quote(failure.Expr))
	} else if err != nil {
		return nil, err
	}
	groups := slices.DeleteFunc(slices.Clone(compiled.SubexpNames()), func(name string) bool { return name == "" })
	for _, group := range groups {
		if !slices.Contains(known, group) {
			return nil, fmt.Errorf("the group %s has no meaning here; %s", words.Quote(group), words.Hint(group, known))
		}
	}
	return groups, nil
}

// countOf counts how many of wanted are in groups.
func countOf(groups, wanted []string) (count int) {
	for _, name := range wanted {
		if slices.Contains(groups, name) {
			count++
		}
	}
	return count
}
