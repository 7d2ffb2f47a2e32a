package manifest_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/core/manifest"
)

const cleanWorld = "kind: World\nname: friends\ngame: openttd\nports: {game: 3979}\nsleep: {after: 10m, mode: freeze}\n"

func TestAWorldsErrorNamesLineFieldAndCause(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"3979", "udp", `m.yaml:4: ports.game: must be the public port's number, such as 3979, not "udp"`},
		{"3979", "70000", "m.yaml:4: ports.game: needs a port between 1 and 65535"},
		{"3979", "{wake: false}", "m.yaml:4: ports.game: needs a port"},
		{"3979", "3979, query: {port: 1, wake: true}", "ports.query.wake: a port called query carries only queries"},
		{"ports: {game: 3979}\n", "", "ports: is required"},
		{"freeze", "frieze", `m.yaml:5: sleep.mode: "frieze" is not supported; did you mean "freeze"?`},
		{"freeze", "stop, stopAfter: 1h", "m.yaml:5: sleep.stopAfter: needs the mode freeze"},
		{"10m", "366d", `m.yaml:5: sleep.after: "366d" must be above zero and at most 8760h`},
		{"10m", "10m, traffic: 10ms", "m.yaml:5: sleep.traffic: must be at least 1s"},
		{"sleep:", "gateway: {deny: [example.com]}\nsleep:", `m.yaml:5: gateway.deny[0]: "example.com" is not an address`},
		{"sleep:", "backups: {keep: 3}\nsleep:", "m.yaml:5: backups: needs every"},
		{"sleep:", "options: {name: \"a\\nb\"}\nsleep:", "m.yaml:5: options.name: the value"},
		{"{game: 3979}", "{gaem: 3979}", `m.yaml:4: ports.gaem: game openttd has no such port; did you mean "game"?`},
		{"sleep:", "options: {naem: x}\nsleep:", `m.yaml:5: options.naem: game openttd has no such option; did you mean "name"?`},
	} {
		set, err := manifest.Parse(manifest.File{Name: "m.yaml", Content: []byte(strings.Replace(cleanWorld, c.from, c.to, 1))})
		if err == nil {
			err = set.Worlds[0].Source.Errors(set.Worlds[0].Spec.ValidateWith(manifest.Presets()["openttd"])).Err()
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.to, err, c.want)
		}
	}
}

func TestEveryPresetCanBeAWorld(t *testing.T) {
	for name, preset := range manifest.Presets() {
		set, err := manifest.Parse(manifest.File{Content: []byte(cleanWorld)})
		if err != nil {
			t.Fatal(err)
		}
		if problems := set.Worlds[0].Spec.ValidateWith(preset); len(problems) > 0 {
			t.Errorf("%s: %v", name, problems)
		}
	}
}

func TestOwnRulesAreShadowedAlthoughThePresetsArePromoted(t *testing.T) {
	const rules = "rules: [{means: join, match: '(?P<name>.*) came'}, {means: leave, match: '(?P<name>.*) went'}]"
	for players, want := range map[string]bool{rules: false, rules + ", promoted: true": true, "namespace: mine": true} {
		set, err := manifest.Parse(manifest.File{Content: []byte("{kind: Game, name: g, preset: minetest, players: {" + players + "}}")})
		if err != nil || set.Games[0].Spec.Players.Promoted != want {
			t.Errorf("%s: promoted should be %t; %v", players, want, err)
		}
	}
}
