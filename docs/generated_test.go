package docs_test

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the reference")

// generatedMark parts a page's written head from the rest.
const generatedMark = "<!-- The rest of this page is generated: go test ./docs -update -->\n"

func TestTheGeneratedPagesAreCurrent(t *testing.T) {
	for page, generate := range map[string]func(*testing.T) string{"reference/cli.md": commandsPage, "reference/calls.md": callsPage} {
		have := read(t, page)
		head, _, _ := strings.Cut(have, generatedMark)
		switch want := head + generatedMark + generate(t); {
		case have == want:
		case !*update:
			t.Errorf("docs/%s is stale; rewrite it with: go test ./docs -update", page)
		default:
			if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// cell makes text safe inside a table.
func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "~", `\~`).Replace(strings.Join(strings.Fields(text), " "))
}
