package manifest

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/gamelog"
)

//go:embed presets/*.yaml presets/players/*.yaml
var presetFiles embed.FS

// Presets returns the games that ship with Berth, by name. Callers must not change them.
var Presets = sync.OnceValue(func() map[string]game.Spec {
	presets := loadBuiltIn[game.Spec]("presets")
	for name, spec := range presets {
		spec.Players = PresetTemplates()[name]
		presets[name] = spec
	}
	return presets
})

// PresetTemplates returns the presets' log templates, by name. Callers must not change them.
var PresetTemplates = sync.OnceValue(func() map[string]gamelog.Template {
	return loadBuiltIn[gamelog.Template]("presets/players")
})

type validated interface{ Validate() fault.Problems }

func loadBuiltIn[S validated](dir string) map[string]S {
	loaded := map[string]S{}
	names, _ := fs.Glob(presetFiles, dir+"/*.yaml") // the pattern is valid
	for _, name := range names {
		spec, err := loadFile[S](name)
		if err != nil {
			panic(fmt.Sprintf("built-in %s: %v", name, err))
		}
		loaded[strings.TrimSuffix(path.Base(name), ".yaml")] = spec
	}
	return loaded
}

func loadFile[S validated](name string) (S, error) {
	var spec S
	text, err := presetFiles.ReadFile(name)
	if err != nil {
		return spec, err
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return spec, err
	}
	d := newDecoder(name, root.Content[0])
	d.decodeInto(root.Content[0], &spec)
	return spec, d.source.Errors(append(d.problems, spec.Validate()...)).Err()
}
