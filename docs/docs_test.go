// Package docs_test keeps the manual true to the code.
package docs_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
)

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// all is matches for a pattern that has to find something.
func all(t *testing.T, pattern, path string) []string {
	found := matches(pattern, read(t, path))
	if len(found) == 0 {
		t.Errorf("%s has nothing like %s", path, pattern)
	}
	return found
}

func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func pages() (paths []string) {
	for _, pattern := range []string{"*.md", "*/*.md", "../*.md"} {
		found, _ := filepath.Glob(pattern)
		paths = append(paths, found...)
	}
	return paths
}

func TestEveryManifestIsValid(t *testing.T) {
	texts := []string{read(t, "../examples/guess/berth.yaml"), read(t, "../examples/presets/berth.yaml")}
	for _, page := range pages() {
		texts = append(texts, matches("(?s)```yaml\n(.*?)```", read(t, page))...)
	}
	rules := func(string) ([]byte, error) { return os.ReadFile("../examples/guess/rules.json") }
	for _, text := range texts {
		if _, err := manifest.Parse(manifest.File{Name: "example", Dir: "/", Content: []byte(text), Include: rules}); err != nil {
			t.Errorf("%v in:\n%s", err, text)
		}
	}
}

// anchorOf returns the fragment under which a heading is linked.
func anchorOf(heading string) string {
	return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func prose(t *testing.T, page string) string { return fencedBlock.ReplaceAllString(read(t, page), "") }

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	t.Parallel() // and so after -update has written the headings
	for _, page := range pages() {
		for _, link := range matches(`\]\(([^)]+)\)`, prose(t, page)) {
			file, anchor, _ := strings.Cut(link, "#")
			target := filepath.Join(filepath.Dir(page), file)
			if file == "" {
				target = page
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.ContainsFunc(matches(`(?m)^#+ (.+)`, prose(t, target)), func(heading string) bool { return anchorOf(heading) == anchor }) {
				t.Errorf("%s: %s has no such heading", page, link)
			}
		}
	}
}

func TestEveryPageIsListed(t *testing.T) {
	for index, pattern := range map[string]string{"../README.md": "*.md", "reference/README.md": "reference/*.md"} {
		listed, _ := filepath.Glob(pattern)
		for _, page := range listed {
			if page != index && !regexp.MustCompile(`\| \[.+\]\((docs/)?`+filepath.Base(page)+`\) \|`).MatchString(read(t, index)) {
				t.Errorf("the table in %s lacks %s", index, page)
			}
		}
	}
}

func fieldNames(of reflect.Type) (names []string) {
	for field := range of.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := field.Type
		if slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Map, reflect.Slice}, inner.Kind()) {
			inner = inner.Elem()
		}
		if !field.Anonymous {
			names = append(names, name)
		}
		if inner.Kind() == reflect.Struct && inner != reflect.TypeFor[gamelog.Template]() {
			names = append(names, fieldNames(inner)...)
		}
	}
	return names
}

func TestEveryFieldErrorAndCauseIsExplained(t *testing.T) {
	var manifestFields []string
	for _, spec := range []any{game.Spec{}, fleet.Spec{}, routing.AliasSpec{}, routing.QueueSpec{}, ticket.Spec{}, world.Spec{}} {
		manifestFields = append(manifestFields, fieldNames(reflect.TypeOf(spec))...)
	}
	operands := all(t, `(?m)(?:^\t|Operand += )"([a-z]+[A-Z]\w+)"`, "../internal/core/search/operands.go")
	for page, names := range map[string][]string{
		"manifests.md": slices.Concat(manifestFields, words.Keys(manifest.Presets()), fleet.Browser("").Choices()),
		"sessions.md":  slices.Concat(routing.Priority("").Choices(), operands),
		"presence.md":  slices.Concat(fieldNames(reflect.TypeFor[gamelog.Template]()), fieldNames(reflect.TypeFor[gamelog.Rule]())),
		"tickets.md":   ticket.Lifecycle.States(),
		"worlds.md":    world.Lifecycle.States(),
		"api.md":       all(t, `Code = "(\w+)"`, "../internal/core/fault/fault.go"),
		"fleets.md":    all(t, `(?:StopCause|ServerState) = "(\w+)"`, "../internal/core/fleet/server.go"),
	} {
		for _, name := range names {
			if !regexp.MustCompile("[`.]" + name + "[`.]").MatchString(read(t, "reference/"+page)) {
				t.Errorf("%s does not explain %s", page, name)
			}
		}
	}
}
