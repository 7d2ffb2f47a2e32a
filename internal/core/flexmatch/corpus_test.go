package flexmatch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// publicRuleSets holds other people's rule sets, which are not part of the repository.
const publicRuleSets = "../../../../shared/data/rulesets"

func TestPublicRuleSets(t *testing.T) {
	index, err := os.ReadFile(filepath.Join(publicRuleSets, "SOURCES.tsv"))
	if err != nil {
		t.Skip("the public rule sets are not here")
	}
	for _, row := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		columns := strings.Split(row, "\t")
		name, valid := columns[0], columns[6]
		content, err := os.ReadFile(filepath.Join(publicRuleSets, name))
		if err != nil {
			t.Fatal(err)
		}
		rules, findings := Parse(name, content)
		for _, finding := range findings {
			t.Log(finding)
		}
		if valid != "no" && rules == nil {
			t.Errorf("%s is refused", name)
		}
		if valid == "no" && len(findings) == 0 {
			t.Errorf("%s has no finding", name)
		}
	}
}
