// Package manifest reads the YAML and JSON files that declare games, fleets, aliases, queues, matchmakers and worlds.
package manifest

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
)

// MaxFileBytes bounds a manifest and each file that it includes.
const MaxFileBytes = 1 << 20

// APIVersion is the only value that a document's apiVersion may have.
const APIVersion = "berth/v1"

const maxDocuments = 1000

var (
	kinds        = words.Keys(Blanks())
	absolutePath = regexp.MustCompile(`^([/\\]|[A-Za-z]:[/\\]|\{\{\s*(dir|build)\s*\}\})`)
)

// File is one manifest.
type File struct {
	// Name is what error messages call the file.
	Name string
	// Dir is the absolute directory that the file's relative paths start from.
	Dir     string
	Content []byte
	// Include returns the content of a file that the manifest names, by the path as it is written there.
	Include func(path string) ([]byte, error)
}

// Document is a valid declaration, with its place in the file for errors that are found later.
type Document[S any] struct {
	Name   string
	Spec   S
	Source Source
}

// Set is all that some files declare.
type Set struct {
	Games       []Document[game.Spec]
	Fleets      []Document[fleet.Spec]
	Worlds      []Document[world.Spec]
	Aliases     []Document[routing.AliasSpec]
	Queues      []Document[routing.QueueSpec]
	Matchmakers []Matchmaker
}

// Parse reads files, and lists every error that does not depend on what has been applied before.
func Parse(files ...File) (Set, error) {
	p := parser{declared: map[string]Source{}}
	for _, file := range files {
		p.parseFile(file)
	}
	if err := p.errors.Err(); err != nil {
		return Set{}, err
	}
	return p.set, nil
}

type parser struct {
	set       Set
	errors    Errors
	declared  map[string]Source
	documents int
}

func (p *parser) parseFile(file File) {
	fail := func(format string, args ...any) {
		p.errors = append(p.errors, Error{File: file.Name, Problem: fault.Problem{Message: fmt.Sprintf(format, args...)}})
	}
	text, err := decodeFile(file.Content)
	if err != nil {
		fail("%v", err)
		return
	}
	documents, syntaxErrors := splitDocuments(file.Name, text)
	p.documents += len(documents)
	switch {
	case len(syntaxErrors) > 0:
		p.errors = append(p.errors, syntaxErrors...)
	case len(documents) == 0:
		fail("the file declares nothing")
	case p.documents > maxDocuments:
		fail("more than %d documents at once", maxDocuments)
	default:
		for _, document := range documents {
			d := newDecoder(file.Name, document)
			p.parseDocument(file, d, resolveAlias(document))
			p.errors = append(p.errors, d.source.Errors(d.problems)...)
		}
	}
}

func decodeFile(content []byte) (string, error) {
	if len(content) > MaxFileBytes {
		return "", fmt.Errorf("the file is larger than the limit of %d bytes", MaxFileBytes)
	}
	return words.DecodeFile(content)
}

func (p *parser) parseDocument(file File, d *decoder, node *yaml.Node) {
	top := map[string]*yaml.Node{}
	d.eachEntry(node, "", func(key, _ string, value *yaml.Node) { top[key] = resolveAlias(value) })
	if len(d.problems) > 0 {
		return
	}
	if top["kind"] == nil {
		for _, key := range words.Keys(top) {
			if hint := words.Hint(key, []string{"kind"}); strings.HasSuffix(hint, "?") {
				d.problems.Addf(key, "unknown field; %s", hint)
				return
			}
		}
		d.problems.Addf("kind", "is required; choose from %s", strings.Join(kinds, ", "))
		return
	}
	kind, err := choose(top["kind"].Value, kinds)
	switch {
	case err != nil:
		d.problems.Check("kind", err)
	case kind == "Game":
		p.parseGame(file, d, node, top)
	case kind == "Matchmaker":
		p.parseMatchmaker(file, d, node, top["rules"])
	case kind == "World":
		p.parseWorld(d, node)
	case kind == "Alias":
		p.parseAlias(d, node)
	case kind == "Queue":
		p.parseQueue(d, node)
	default:
		p.parseFleet(file, d, node)
	}
}

func (p *parser) checkHeading(d *decoder, kind string, h heading) {
	if h.APIVersion != "" && h.APIVersion != APIVersion {
		d.problems.Addf("apiVersion", "%s is not supported; this Berth reads %s", words.Quote(h.APIVersion), APIVersion)
	}
	if h.Name == "" {
		d.problems.Addf("name", "is required")
		return
	}
	d.problems.Check("name", words.CheckName("the name", h.Name))
	if first, ok := p.declared[kind+"/"+h.Name]; ok {
		d.problems.Addf("name", "%s %s is already declared at %s:%d", kind, words.Quote(h.Name), first.file, first.lines["name"])
	}
	p.declared[kind+"/"+h.Name] = d.source
}

func (p *parser) parseWorld(d *decoder, node *yaml.Node) {
	document := blankWorld()
	if d.decodeInto(node, &document); len(d.problems) > 0 {
		return
	}
	document.Region = fleet.RegionName(document.Region)
	p.checkHeading(d, "world", document.heading)
	d.problems = append(d.problems, document.Validate()...)
	p.set.Worlds = append(p.set.Worlds, Document[world.Spec]{Name: document.Name, Spec: document.Spec, Source: d.source})
}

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
