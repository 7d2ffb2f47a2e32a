package fleet

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxOptions     = 16
	maxOptionValue = 256
)

// Option is something that a requester may set, and the values that it may have.
type Option struct {
	Pattern string   `json:"pattern,omitempty"`
	Values  []string `json:"values,omitempty"`
	Default *string  `json:"default,omitempty"`
}

func (o Option) check(name, value string) error {
	// No line break gets into a configuration file, whatever the pattern allows.
	if err := words.CheckLine("option "+name, value, maxOptionValue); err != nil {
		return fault.OptionInvalid.Errorf("%v", err)
	}
	if len(o.Values) > 0 {
		if !slices.Contains(o.Values, value) {
			return fault.OptionInvalid.Errorf("option %s cannot be %s; %s", name, words.Quote(value), words.Hint(value, o.Values))
		}
		return nil
	}
	if matched, err := regexp.MatchString(`^(?:`+o.Pattern+`)$`, value); err != nil || !matched {
		return fault.OptionInvalid.Errorf("option %s cannot be %s: it must match %s", name, words.Quote(value), o.Pattern)
	}
	return nil
}

func (s Spec) validateOptions(problems *fault.Problems) {
	problems.CheckCount("options", len(s.Options), maxOptions)
	for _, name := range words.Keys(s.Options) {
		option, field := s.Options[name], "options."+name
		problems.Check(field, words.CheckName("the option name", name))
		if (option.Pattern == "") == (len(option.Values) == 0) {
			problems.Addf(field, "needs either pattern or values, to say what a requester may choose")
		} else if _, err := regexp.Compile(option.Pattern); err != nil {
			problems.Check(field+".pattern", err)
		} else if option.Default != nil {
			problems.Check(field+".default", option.check(name, *option.Default))
		}
	}
}

// ValidateWith lists what g needs and this fleet could not supply, and the reverse.
func (s Spec) ValidateWith(g game.Spec) fault.Problems {
	var problems fault.Problems
	if s.EmptyTimeout != 0 && (g.Players.Empty() || !g.Players.Promoted || g.Ready.SDK != game.NoSDK) {
		problems.Addf("emptyTimeout", "needs a game without an SDK whose log template is promoted, and game %s is none", s.Game)
	}
	f := Fleet{Spec: s, Game: g}
	for _, name := range g.LaunchOptions() {
		if _, ok := f.defaultOf(name); ok {
			continue
		}
		if _, declared := s.Options[name]; !declared {
			problems.Addf("options", "game %s uses {{option.%s}}, which the fleet does not declare; %s",
				s.Game, name, words.Hint(name, words.Keys(s.Options)))
		} else if s.Warm > 0 {
			problems.Addf("options."+name, "needs a default, because warm servers start before anybody has chosen a value")
		}
	}
	return problems
}

func (f Fleet) defaultOf(name string) (string, bool) {
	if option := f.Spec.Options[name]; option.Default != nil {
		return *option.Default, true
	}
	value, ok := f.Game.Defaults[name]
	return value, ok
}

// CheckOptions refuses options that are outside the fleet's allow-list, and the lack of a required one.
func (f Fleet) CheckOptions(chosen map[string]string) error {
	for _, name := range words.Keys(chosen) {
		option, ok := f.Spec.Options[name]
		if !ok {
			return fault.OptionNotAllowed.Errorf("option %s is not allowed in fleet %s; %s",
				words.Quote(name), f.Name, words.Hint(name, words.Keys(f.Spec.Options)))
		}
		if err := option.check(name, chosen[name]); err != nil {
			return err
		}
	}
	for _, name := range f.LaunchOptions {
		_, isChosen := chosen[name]
		if _, hasDefault := f.defaultOf(name); !isChosen && !hasDefault {
			return fault.OptionInvalid.Errorf("option %s is required in fleet %s", name, f.Name)
		}
	}
	return nil
}

// AllOptions returns the chosen options together with the defaults of the rest.
func (f Fleet) AllOptions(chosen map[string]string) map[string]string {
	all := map[string]string{}
	for name := range f.Spec.Options {
		if value, ok := f.defaultOf(name); ok {
			all[name] = value
		}
	}
	maps.Copy(all, chosen)
	return all
}

// Launch returns the option values that a server for chosen starts with, and its variant.
// Servers of one variant can stand in for each other; warm servers have the empty variant.
func (f Fleet) Launch(chosen map[string]string) (options map[string]string, variant string) {
	if len(f.LaunchOptions) == 0 {
		return nil, ""
	}
	options = make(map[string]string, len(f.LaunchOptions))
	var differences []string
	for _, name := range f.LaunchOptions {
		value, hasDefault := f.defaultOf(name)
		if own, ok := chosen[name]; ok && (!hasDefault || own != value) {
			value = own
			differences = append(differences, name+"="+own)
		}
		options[name] = value
	}
	return options, strings.Join(differences, "\n")
}
