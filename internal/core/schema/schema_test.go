package schema

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/manifest"
)

// validator returns a function that checks each document of a manifest.
func validator(t *testing.T) func(text string) error {
	encoded, err := JSON()
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
	compiler := jsonschema.NewCompiler()
	if err = errors.Join(err, compiler.AddResource(FileName, document)); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile(FileName)
	return func(text string) error {
		for reader := yaml.NewDecoder(strings.NewReader(text)); ; {
			var document any
			if err := reader.Decode(&document); errors.Is(err, io.EOF) {
				return nil
			} else if err = errors.Join(err, compiled.Validate(document)); err != nil {
				return err
			}
		}
	}
}

func parse(text string) error {
	rules := func(string) ([]byte, error) { return os.ReadFile("../../../examples/guess/rules.json") }
	_, err := manifest.Parse(manifest.File{Name: "test", Content: []byte(text), Include: rules})
	return err
}

func TestItAcceptsEveryManifestOfTheRepository(t *testing.T) {
	validate, fenced, checked := validator(t), regexp.MustCompile("(?s)```yaml[^\n]*\n(.*?)```"), map[string]int{}
	err := filepath.WalkDir("../../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == "node_modules" || entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		sort := filepath.Ext(path)
		if sort != ".md" && sort != ".yaml" {
			return nil
		}
		content, err := os.ReadFile(path)
		texts := []string{string(content)}
		for _, match := range fenced.FindAllStringSubmatch(string(content), -1) {
			texts = append(texts, match[1])
		}
		if dir := filepath.Base(filepath.Dir(path)); dir == "presets" && !bytes.Contains(content, []byte("kind:")) {
			sort, texts = dir, []string{"kind: Game\nname: g\n" + texts[0]}
		} else if dir == "players" {
			sort, texts = dir, []string{"kind: Game\nname: g\npreset: teeworlds\nplayers:\n  " + strings.ReplaceAll(texts[0], "\n", "\n  ")}
		}
		for _, text := range texts {
			if parse(text) == nil {
				if checked[sort]++; validate(text) != nil {
					t.Errorf("%s: %v", path, validate(text))
				}
			}
		}
		return err
	})
	if presets := len(manifest.Presets()); err != nil || checked[".md"] == 0 || checked[".yaml"] == 0 || checked["presets"] != presets || checked["players"] != presets {
		t.Errorf("checked %v: %v", checked, err)
	}
}

func TestItAgreesWithTheParser(t *testing.T) {
	const (
		game  = "kind: Game\nname: g\ncommand: [g]\nready: {log: up}\n"
		fleet = "kind: Fleet\nname: f\ngame: g\n"
		world = "kind: World\nname: w\ngame: g\n"
	)
	validate := validator(t)
	for valid, texts := range map[bool][]string{
		true: {
			"[{kind: Alias, name: 7, message: Shut}, {apiVersion: berth/v1, kind: Queue, name: q, destinations: [f], latencyLimits: [{max: 50}]}]",
			"{kind: Game, name: g, image: studio/arena, ready: {sdk: berth}}", "{kind: Matchmaker, name: m, rules: r.json, standalone: true}",
			game + "env: {A: 1, B: true}\nlimits: {memory: 1.5 GB, cpu: 1}\nlogs: {size: 65536}",
			fleet + "warm: 12.5%\ntimeLimit: 1h30m\nseatTimeout: 7d\nbrowser: off", "{kind: Fleet, name: f, anywhere: true}",
			world + "ports: {game: 1, rcon: {port: 2, wake: true}}",
		},
		false: {
			"name: f", "kind: Fleets\nname: f", "kind: Fleet\ngame: g", "kind: Fleet\nname: my fleet\ngame: g", "kind: Fleet\nname: f", "[{kind: Fleet, name: f}]",
			"kind: Game\nname: g\ncommand: [g]", "kind: Game\nname: g\npreset: teworlds", "kind: Game\nname: g\ncommand: g --port 1\nready: {log: up}",
			game + "apiVersion: v1", game + "ports: {game: 7777}", game + "limits: {memory: 512M}", game + "stop: {signal: TERM}", game + "files: {a: {txt: b}}",
			game + "env: [A=1]", game + "warm: 1", game + "directory: {{dir}}",
			fleet + "wram: 1", fleet + "warm: many", fleet + "warm: -1", fleet + "max: 1.5", fleet + "timeLimit: 30", fleet + "timeLimit: 30 minutes",
			fleet + "regions: eu", fleet + "seats:", fleet + "options: {map: dm1}",
			world, world + "ports: {game: udp}", world + "ports: {game: 70000}", world + "ports: {game: {number: 1}}", world + "ports: {game: 1}\nsleep: {mode: pause}",
			"{kind: Alias, name: a}", "{kind: Queue, name: q}", "{kind: Matchmaker, name: m, fleet: f}", "{kind: Matchmaker, name: m, rules: r.json}",
			"{kind: Matchmaker, name: m, fleet: f, rules: r.json, backfill: yes}",
		},
	} {
		for _, text := range texts {
			if bySchema, byParser := validate(text), parse(text); (bySchema == nil) != valid || (byParser == nil) != valid {
				t.Errorf("%s\nvalid is %t, but the schema says %v and the parser %v", text, valid, bySchema, byParser)
			}
		}
	}
}
