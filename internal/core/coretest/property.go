package coretest

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Main runs a package's tests with a fixed seed, so that a run can be repeated. To search further: go test -rapid.seed=0 -rapid.checks=100000.
func Main(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "20261225", "rapid.checks": "300", "rapid.steps": "80"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// Pick draws one item, and skips the step if there is none.
func Pick[T any](t *rapid.T, from []T) T {
	if len(from) == 0 {
		t.Skip("nothing to choose from")
	}
	return from[rapid.IntRange(0, len(from)-1).Draw(t, "index")]
}
