package manifest

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/game"
)

//go:embed presets/*.yaml
var presetFiles embed.FS

// Presets returns the games that ship with Berth, by name. Callers must not change them.
var Presets = sync.OnceValue(func() map[string]game.Spec {
	presets := map[string]game.Spec{}
	names, _ := fs.Glob(presetFiles, "presets/*.yaml") // the pattern is valid
	for _, name := range names {
		spec, err := loadPreset(name)
		if err != nil {
			panic(fmt.Sprintf("built-in %s: %v", name, err))
		}
		presets[strings.TrimSuffix(path.Base(name), ".yaml")] = spec
	}
	return presets
})

func loadPreset(name string) (game.Spec, error) {
	var spec game.Spec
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
