package manifest

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/words"
)

func (p *parser) parseGame(file File, d *decoder, node *yaml.Node, top map[string]*yaml.Node) {
	var document gameDocument
	if preset := top["preset"]; preset != nil {
		name, err := choose(preset.Value, words.Keys(Presets()))
		d.problems.Check("preset", err)
		document.Spec = Presets()[name]
	}
	preset := document.Spec
	if d.decodeInto(node, &document); len(d.problems) > 0 {
		return
	}
	spec := withoutOverriddenWays(document.Spec, preset, d.source)
	spec = withIncludes(file, withAbsolutePaths(file.Dir, spec), &d.problems)
	p.checkHeading(d, "game", document.heading)
	d.problems = append(d.problems, spec.Validate()...)
	p.set.Games = append(p.set.Games, Document[game.Spec]{Name: document.Name, Spec: spec, Source: d.source})
}

// withoutOverriddenWays drops a preset's way to get ready or to stop where the document chose another.
// Rules of the document's own have not been tried, whatever the preset's were.
func withoutOverriddenWays(spec, preset game.Spec, source Source) game.Spec {
	has := func(field string) bool { return source.lines[field] > 0 }
	if has("ready.sdk") || has("ready.log") || has("ready.probe") {
		if !has("ready.log") {
			spec.Ready.Log = ""
		}
		if !has("ready.probe") && preset.Ready.Probe != nil {
			spec.Ready.Probe = nil
			if !has("health.timeout") {
				spec.Health.Timeout = 0
			}
		}
	}
	if has("stop.signal") && !has("stop.console") {
		spec.Stop.Console = nil
	}
	if has("players.rules") && !has("players.promoted") {
		spec.Players.Promoted = false
	}
	return spec
}

// withAbsolutePaths resolves against dir all that is certainly a path: those in the command, the directory and the secret files.
// The first two lie in the game's build, if it has one.
func withAbsolutePaths(dir string, spec game.Spec) game.Spec {
	base := dir
	if spec.Build != "" {
		base = game.InBuild
	}
	if !spec.InPod() {
		spec.Command, spec.Directory = absoluteCommand(base, spec.Command), absolute(base, spec.Directory)
	}
	for name, file := range spec.Secrets {
		spec.Secrets[name] = absolute(dir, file)
	}
	return spec
}

// absoluteCommand resolves a program with a slash in it, and each argument that starts with "./" or "../".
func absoluteCommand(dir string, command []string) []string {
	command = slices.Clone(command)
	for i, argument := range command {
		if i == 0 && strings.Contains(argument, "/") || strings.HasPrefix(argument, "./") || strings.HasPrefix(argument, "../") {
			command[i] = absolute(dir, argument)
		}
	}
	return command
}

func absolute(dir, name string) string {
	if name == "" || absolutePath.MatchString(name) {
		return name
	}
	resolved := path.Join(dir, name)
	if dir == game.InBuild {
		// Join would let ".." swallow the placeholder.
		resolved = strings.TrimSuffix(dir+"/"+path.Clean(name), "/.")
	}
	if strings.HasSuffix(name, "/") {
		resolved += "/"
	}
	return resolved
}

func withIncludes(file File, spec game.Spec, problems *fault.Problems) game.Spec {
	for _, name := range words.Keys(spec.Files) {
		entry := spec.Files[name]
		if entry.From == "" {
			continue
		}
		if entry.Text != "" {
			problems.Addf("files."+name, "set text or from, not both")
			continue
		}
		content, err := file.Include(entry.From)
		if err == nil {
			entry.Text, err = decodeFile(content)
		}
		problems.Check("files."+name+".from", err)
		spec.Files[name] = game.File{Text: entry.Text, Merge: entry.Merge}
	}
	return spec
}
