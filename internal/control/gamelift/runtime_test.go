package gamelift

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/fault"
)

func TestMain(m *testing.M) { coretest.Main(m) }

var awkwardText = rapid.StringOf(rapid.RuneFrom([]rune(" \"'\\\t$aö{")))

func TestParametersSplitAtBlanksOutsideQuotes(t *testing.T) {
	for parameters, want := range map[string][]string{
		"  ":                       nil,
		" -port  {{port.game}} ":   {"-port", "{{port.game}}"},
		`-name="it's big" '' '"'`:  {"-name=it's big", "", `"`},
		`C:\game\ $HOME "a\" b; *`: {`C:\game\`, "$HOME", `a\`, "b;", "*"},
	} {
		if got, err := splitParameters(parameters); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", parameters, got, err, want)
		}
	}
}

func TestJoinedParametersSplitIntoTheSameArguments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		arguments := rapid.SliceOf(rapid.OneOf(awkwardText, rapid.String())).Draw(t, "arguments")
		joined := joinParameters(arguments)
		if got, err := splitParameters(joined); err != nil || !slices.Equal(got, arguments) {
			t.Fatalf("%s splits into %q, %v", joined, got, err)
		}
		if _, err := splitParameters(joined + rapid.SampledFrom([]string{`"`, ` 'a`}).Draw(t, "open")); !fault.Invalid.Is(err) {
			t.Fatalf("a quote that is not closed gives %v", err)
		}
	})
}

func TestParametersWithoutQuotesAreTheirWords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parameters := strings.NewReplacer(`"`, "", `'`, "").Replace(awkwardText.Draw(t, "parameters"))
		want := strings.FieldsFunc(parameters, func(r rune) bool { return r == ' ' })
		if got, err := splitParameters(parameters); err != nil || !slices.Equal(got, want) || joinParameters(got) != strings.Join(want, " ") {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}
