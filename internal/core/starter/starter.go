// Package starter writes a first manifest, with comments, for a preset or a command.
package starter

import (
	"cmp"
	_ "embed"
	"strconv"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/schema"
)

// usualPort is the public port of a world whose command names none.
const usualPort = 7777

// Draft is what a first manifest says. It has either a Preset or a Command.
type Draft struct {
	Name  string
	World bool
	// Port is a world's public port, or zero for the game's usual one.
	Port   int
	Preset string

	// Command holds templates, such as those that Templates returns.
	Command   []string
	Directory string
	// Without SDK and ReadyLine, any line of output says that the game is ready.
	SDK       game.SDK
	ReadyLine string
}

// PublicPort is where players reach the world.
func (d Draft) PublicPort() int { return cmp.Or(d.Port, Guides[d.Preset].Port, usualPort) }

//go:embed manifest.tmpl
var layout string

// Text returns the manifest. Its values must be UTF-8, and parsing it finds what else is wrong with them.
func (d Draft) Text() (string, error) {
	// Go's escapes are among those of YAML's double quotes.
	parsed, err := template.New("").Delims("<<", ">>").Funcs(template.FuncMap{"quote": strconv.Quote, "word": word}).Parse(layout)
	if err != nil {
		return "", err
	}
	// A Game with a preset's name would replace that preset throughout the project.
	gameName := d.Name
	if _, taken := manifest.Presets()[d.Name]; taken {
		gameName = "my-" + d.Name
	}
	var text strings.Builder
	err = parsed.Execute(&text, struct {
		Draft
		Modeline, Game string
		Guide          Guide
		Defaults       map[string]string
		Python         bool
	}{d, schema.Modeline, gameName, Guides[d.Preset], manifest.Presets()[d.Preset].Defaults, isPython(d.Command)})
	return text.String(), err
}

// word quotes a name only if YAML would take it for something other than text.
func word(name string) (string, error) {
	encoded, err := yaml.Marshal(name)
	return strings.TrimSpace(string(encoded)), err
}
