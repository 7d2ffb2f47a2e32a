package manifest_test

import (
	"fmt"
	"testing"
)

func TestPathsOfAGameWithABuildLieInIt(t *testing.T) {
	set, err := parse(`{kind: Game, name: g, build: "b:1", command: [bin/s, ./maps/, "{{build}}/x", /etc/x, y], directory: ., ready: {log: up}}`)
	if err != nil {
		t.Fatal(err)
	}
	spec := set.Games[0].Spec
	if got := fmt.Sprint(spec.Command, spec.Directory); got != "[{{build}}/bin/s {{build}}/maps/ {{build}}/x /etc/x y]{{build}}" {
		t.Errorf("got %s", got)
	}
}
