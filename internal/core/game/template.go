package game

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/words"
)

// A placeholder is {{name}}. The form {{"{{"}} stands for two literal braces.
var placeholderPattern = regexp.MustCompile(`\{\{\s*("\{\{"|[^{}]*?)\s*\}\}`)

const literalBraces = `"{{"`

// The placeholders that every template may use, beside port.NAME, option.NAME and secret.NAME.
const (
	VarBind     = "bind"
	VarBuild    = "build"
	VarDir      = "dir"
	VarFleet    = "fleet"
	VarHost     = "host"
	VarRegion   = "region"
	VarSeats    = "seats"
	VarServer   = "server"
	VarCertFile = "tls.cert"
	VarKeyFile  = "tls.key"
)

// InBuild starts a path in the game's build.
const InBuild = "{{" + VarBuild + "}}"

// The placeholders of stop.notice.
const (
	VarStopReason  = "stop.reason"
	VarStopSeconds = "stop.seconds"
)

// Placeholders lists the names that text refers to.
func Placeholders(text string) []string {
	var names []string
	for _, match := range placeholderPattern.FindAllStringSubmatch(text, -1) {
		if match[1] != literalBraces {
			names = append(names, match[1])
		}
	}
	return names
}

// Fill replaces each placeholder in text with its value. A value is never read as a template itself.
func Fill(text string, values map[string]string) string {
	return placeholderPattern.ReplaceAllStringFunc(text, func(placeholder string) string {
		name := strings.TrimSpace(placeholder[2 : len(placeholder)-2])
		if name == literalBraces {
			return "{{"
		}
		return values[name]
	})
}

// Uses reports whether any of the game's launch templates refers to the placeholder name.
func (s Spec) Uses(name string) bool {
	return slices.ContainsFunc(s.templates(), func(t template) bool { return slices.Contains(Placeholders(t.text), name) })
}

type template struct {
	field string
	text  string
	// private is set where other users of the machine cannot read the result.
	private bool
}

// templates lists everything that is filled in when a server starts.
func (s Spec) templates() []template {
	all := []template{{field: "directory", text: s.Directory}}
	for i, argument := range s.Command {
		all = append(all, template{field: fmt.Sprintf("command[%d]", i), text: argument})
	}
	for i, argument := range s.Resume.Arguments {
		all = append(all, template{field: fmt.Sprintf("resume.arguments[%d]", i), text: argument})
	}
	for _, name := range words.Keys(s.Env) {
		all = append(all, template{field: "env." + name, text: s.Env[name], private: true})
	}
	for _, name := range words.Keys(s.Files) {
		all = append(all, template{field: "files." + name, text: s.Files[name].Text, private: true})
	}
	return all
}
