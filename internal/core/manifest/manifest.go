// Package manifest reads the YAML and JSON files that declare games, fleets, aliases, queues, matchmakers and worlds.
package manifest

import (
	"fmt"
	"regexp"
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
