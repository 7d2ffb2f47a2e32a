package manifest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/core/manifest"
)

func TestOnlyTemplatesThatWereTriedArePromoted(t *testing.T) {
	tried := []string{"flying-squid", "minetest", "openarena", "openttd", "teeworlds"}
	for name, preset := range manifest.Presets() {
		if preset.Players.Empty() || preset.Players.Promoted != slices.Contains(tried, name) {
			t.Errorf("%s has %d rules, and promoted is %t", name, len(preset.Players.Rules), preset.Players.Promoted)
		}
	}
}

func TestAGameShadowsOrPromotesItsCopyOfATemplate(t *testing.T) {
	set, err := parse("{kind: Game, name: mine, preset: openttd, players: {promoted: false}}")
	if err != nil {
		t.Fatal(err)
	}
	mine, preset := set.Games[0].Spec.Players, manifest.Presets()["openttd"].Players
	if mine.Promoted || !preset.Promoted || !slices.Equal(mine.Rules, preset.Rules) {
		t.Errorf("got %+v from %+v", mine, preset)
	}
}

func TestAWrongTemplateIsNamedWithFieldAndCause(t *testing.T) {
	const join = `{means: join, match: '(?P<name>.+) joined'}`
	for players, want := range map[string]string{
		`{promoted: true}`:                                                     "players.promoted: there are no rules to promote",
		`{rules: [{match: a}]}`:                                                "players.rules[0].means: is required; choose from ignore, note",
		`{rules: [{means: joins, match: a}]}`:                                  `players.rules[0].means: "joins" is not supported; did you mean "join"?`,
		`{rules: [{means: join}]}`:                                             "players.rules[0].match: is required",
		`{rules: [{means: join, match: '(?<!a)b'}]}`:                           "players.rules[0].match: is not a regular expression in RE2 syntax",
		`{rules: [{means: join, match: '(.+) joined'}]}`:                       "a join has to say who",
		`{rules: [{means: join, match: '(?P<names>.+)'}]}`:                     `the group "names" has no meaning here; did you mean "name"?`,
		`{rules: [{means: join, match: '(?P<name>.)(?P<newName>.)'}]}`:         "only a rule that means rename",
		`{rules: [` + join + `, {means: rename, match: '(?P<name>.+)'}]}`:      "players.rules[1].match: a rename needs the group (?P<newName>...)",
		`{rules: [` + join + `, {means: note, match: a}]}`:                     "a note needs a group",
		`{rules: [` + join + `, {means: stop, match: a, repeats: true}]}`:      "players.rules[1].repeats: only a join or a leave",
		`{rules: [{means: leave, match: '(?P<name>.+)'}]}`:                     "players.rules: no rule means join",
		`{rules: [{means: maybe-join, match: '(?P<name>.+)'}]}`:                "needs another that means confirm",
		`{prefix: '(?P<hour>..)', rules: [` + join + `]}`:                      "players.prefix: a time needs the groups hour, minute and second",
		`{prefix: '(?P<day>.)(?P<hour>.)(?P<minute>.)(?P<second>.)'}`:          "players.prefix: a date needs the groups year, month and day",
		`{rules: [` + strings.Repeat(join+",", 65) + `]}`:                      "there are 65 rules; the limit is 64",
		`{rules: [{means: ignore, match: ` + strings.Repeat("a", 1025) + `}]}`: "1024",
		`{namespace: ` + strings.Repeat("a", 65) + `, rules: [` + join + `]}`:  "players.namespace: ",
	} {
		_, err := parse("kind: Game\nname: g\ncommand: [g]\nports: {game: udp}\nready: {log: up}\nplayers: " + players)
		if err == nil || !strings.Contains(err.Error(), ":6: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want line 6 and %q", players, err, want)
		}
	}
}
