package manifest_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/manifest"
)

func parse(text string) (manifest.Set, error) {
	return manifest.Parse(manifest.File{Name: "m.yaml", Dir: "/srv/games", Content: []byte(text), Include: func(path string) ([]byte, error) {
		if path != "./a.cfg" {
			return nil, errors.New("no such file")
		}
		return []byte("\ufeffport {{port.game}}\r\n"), nil
	}})
}

const clean = `kind: Game
name: arena
command: ["./arena-server", "--port", "{{port.game}}", "--map", "{{option.map}}"]
ports: {game: tcp}
ready: {sdk: gamelift}
---
kind: Fleet
name: duel
game: arena
regions: [eu]
warm: 2
options:
  map: {pattern: "[a-z0-9]+", default: dm1}
`

func specs(t *testing.T, text string) []any {
	t.Helper()
	set, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return []any{set.Games[0].Name, set.Games[0].Spec, set.Fleets[0].Name, set.Fleets[0].Spec}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(clean)
		return encoded
	}
	const gameJSON = "{\n\t\"kind\": \"Game\", \"name\": \"arena\", \"ports\": {\"game\": \"tcp\"}, \"ready\": {\"sdk\": \"gamelift\"},\n" +
		"\t\"command\": [\".\\/arena-server\", \"--port\", \"{{port.game}}\", \"--map\", \"{{option.map}}\"]\n}"
	const fleetJSON = `{"apiVersion": "berth/v1", "kind": "Fleet", "name": "duel", "game": "arena", "regions": ["eu"], "warm": "2",
		"options": {"map": {"pattern": "[a-z0-9]+", "default": "dm1"}}}`
	for name, text := range map[string]string{
		"BOM":             "\ufeff" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16 LE":       utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE":       utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16, no mark": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"comments":        "# games\n---\n" + clean + "---\n# nothing\n",
		"letter case":     strings.NewReplacer("Game\n", "game\n", "tcp", "TCP", "gamelift", "GameLift", "[eu]", "[EU]").Replace(clean),
		"merge key":       strings.Replace(clean, "warm: 2", "<<: {warm: 1, game: other}\nwarm: 2", 1),
		"JSON values":     gameJSON + "\n" + fleetJSON,
		"JSON list":       "[" + gameJSON + ",\n" + fleetJSON + "]",
		"JSON documents":  gameJSON + "\n---\n" + fleetJSON,
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := specs(t, text), specs(t, clean); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestAnErrorNamesFileLineFieldAndCause(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"warm:", "wram:", `m.yaml:11: wram: unknown field; did you mean "warm"?`},
		{"warm:", "Warm:", `m.yaml:11: Warm: unknown field; did you mean "warm"?`},
		{"kind: Fleet", "kind: Flet", `m.yaml:7: kind: "Flet" is not supported; did you mean "Fleet"?`},
		{"kind: Fleet", "Kind: Fleet", `m.yaml:7: Kind: unknown field; did you mean "kind"?`},
		{"kind: Fleet", "kind: Deployment", `m.yaml:7: kind: "Deployment" is not supported; choose from Alias, Fleet, Game, Matchmaker, Queue, World`},
		{"kind: Fleet", "kind: Fleet\napiVersion: berth/v2", `m.yaml:8: apiVersion: "berth/v2" is not supported`},
		{"game: tcp", "game: tpc", `m.yaml:4: ports.game: "tpc" is not supported; did you mean "tcp"?`},
		{"sdk: gamelift", "sdk: gamelift, log: up", "m.yaml:5: ready: needs exactly one of sdk, log and probe"},
		{"sdk: gamelift", "log: '('", "m.yaml:5: ready.log: error parsing regexp"},
		{"sdk: gamelift", "sdk: gamelift, timeout: 30", `m.yaml:5: ready.timeout: "30" is not a duration`},
		{"sdk: gamelift", "probe: {port: gaem}", `m.yaml:5: ready.probe.port: the game has no port "gaem"; did you mean "game"?`},
		{"{{port.game}}", "{{port.gmae}}", `m.yaml:3: command[2]: unknown placeholder "port.gmae"; did you mean "port.game"?`},
		{`"{{port.game}}"`, "{{port.game}}", "m.yaml:3: command[2]: a placeholder needs quotes"},
		{"{{port.game}}", "{{port.game}", `m.yaml:3: command[2]: has "{{" without a matching "}}"`},
		{`{{option.map}}"]`, "{{secret.K}}\"]\nsecrets: {K: k}", "m.yaml:3: command[4]: a secret may stand only in env and files"},
		{"ports:", "files: {../x: {text: y}}\nports:", "m.yaml:4: files.../x: must be a path inside"},
		{"ports:", "files: {x: {from: gone}}\nports:", "m.yaml:4: files.x.from: no such file"},
		{"ports:", "env: {GAMELIFT_COMPUTE_TYPE: CONTAINER}\nports:", "m.yaml:4: env.GAMELIFT_COMPUTE_TYPE: must not be set"},
		{"ports:", "limits: {memory: 512}\nports:", "m.yaml:4: limits.memory: must be at least 4MiB"},
		{"ports:", "limits: {memory: 1TB}\nports:", `m.yaml:4: limits.memory: "1TB" is not a size`},
		{"ports:", "preset: teewords\nports:", `m.yaml:4: preset: "teewords" is not supported; did you mean "teeworlds"?`},
		{"warm: 2", "warm: many", `m.yaml:11: warm: must be a whole number or a percentage such as 20%, not "many"`},
		{"warm: 2", "warm: 2\nmax: 1", "m.yaml:11: warm: must be between 0 and max, which is 1"},
		{"warm: 2", "warm: 101%", "m.yaml:11: warm: must be between 0% and 100%"},
		{"warm: 2", "warm: 5%\nscaling: {idlePercent: 5}", "m.yaml:11: warm: a percentage is short for scaling.idlePercent"},
		{"{{port.game}}", "{{build}}/x", "m.yaml:3: command[2]: uses {{build}}, but the game names no build"},
		{"ports:", "build: b\ndirectory: a/../..\nports:", "m.yaml:5: directory: leads out of the build"},
		{"warm: 2", "warm:", "m.yaml:11: warm: has no value"},
		{"{{port.game}}", "{{port}}", "m.yaml:3: command[2]: a port needs its name, such as {{port.game}}"},
		{"game: tcp", "game: tcp, a-b: udp, a_b: udp", "m.yaml:4: ports.a_b: would share the variable BERTH_PORT_A_B"},
		{"ports:", "files: {a: {text: x}, a/b: {text: y}}\nports:", "m.yaml:4: files.a/b: lies inside a"},
		{"ports:", "files: {a: x}\nports:", `m.yaml:4: files.a: must be a mapping with the fields from, merge, text, not "x"`},
		{"[eu]", "eu", "m.yaml:10: regions: must be a list"},
		{"name: duel\n", "", "m.yaml:7: name: is required"},
		{"name: duel", "name: a/b", `m.yaml:8: name: the name "a/b" must be`},
		{"default: dm1", "default: DM1", `m.yaml:13: options.map.default: option map cannot be "DM1"`},
		{"---\n", "", "m.yaml:6: kind: is already set on line 1"},
		{"  map:", "\tmap:", "m.yaml:13: not valid YAML or JSON: the line is indented with a tab"},
		{"warm: 2", "// warm\nwarm: 2", `m.yaml:11: not valid YAML or JSON: a comment starts with "#"`},
		{"kind: Game", "kind:\u00a0Game", "m.yaml:1: not valid YAML or JSON: the line holds a no-break space"},
		{"kind: Game", "```yaml\nkind: Game", "m.yaml:1: not valid YAML or JSON: the line is a Markdown code fence"},
		{"duel", "du\xe9l", "m.yaml: line 8 is not UTF-8 text"},
		{"---\n", "---\nkind: Fleet\nname: duel\ngame: g\n---\n", `m.yaml:12: name: fleet "duel" is already declared at m.yaml:8`},
		{clean, "// exported\n[\n{\n\"kind\": \"Fleet\"}]", `m.yaml:1: not valid YAML or JSON: a comment starts with "#"`},
		{clean, "# nothing\n", "m.yaml: the file declares nothing"},
		{clean, strings.Repeat("#", manifest.MaxFileBytes+1), "m.yaml: the file is larger than the limit"},
		{clean, "{\"kind\": \"Fleet\", \"name\": \"a\", \"game\": \"g\"}\n\n{\"kind\": \"Fleet\",\n\"naem\": 1}", `m.yaml:4: naem: unknown field; did you mean "name"?`},
		{clean, "&a {kind: Game, <<: *a}", "m.yaml:1: the document has more than 10000 values"},
	} {
		if _, err := parse(strings.Replace(clean, c.from, c.to, 1)); !fault.InvalidManifest.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %.60q: got %v, want %s", c.to, err, c.want)
		}
	}
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	set, err := parse(`{kind: Game, name: g, ready: {log: up}, ports: {game: udp}, directory: build, secrets: {K: ../k}, files: {c: {from: ./a.cfg}},
		command: [bin/g, ./maps/, plain, /abs, "{{dir}}/x"]}`)
	if err != nil {
		t.Fatal(err)
	}
	spec := set.Games[0].Spec
	got := fmt.Sprintf("%q %s %s %q", spec.Command, spec.Directory, spec.Secrets["K"], spec.Files["c"].Text)
	if want := `["/srv/games/bin/g" "/srv/games/maps/" "plain" "/abs" "{{dir}}/x"] /srv/games/build /srv/k "port {{port.game}}\n"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAGameChangesItsCopyOfAPreset(t *testing.T) {
	before := fmt.Sprintf("%+v %+v", manifest.Presets()["openarena"], *manifest.Presets()["openarena"].Ready.Probe)
	set, err := parse("{kind: Game, name: g, preset: openarena, defaults: {x: y}, ready: {log: up, timeout: 5s}, stop: {signal: sigint}}")
	if err != nil {
		t.Fatal(err)
	}
	spec := set.Games[0].Spec
	if spec.Defaults["map"] != "oa_dm1" || spec.Defaults["x"] != "y" || spec.Ready.Probe != nil || spec.Stop.Console != nil ||
		spec.Stop.Signal != game.Signal("SIGINT") || spec.StartTimeout() != 5*time.Second {
		t.Errorf("got %+v", spec)
	}
	if after := fmt.Sprintf("%+v %+v", manifest.Presets()["openarena"], *manifest.Presets()["openarena"].Ready.Probe); after != before {
		t.Errorf("the preset has become %s", after)
	}
}

func TestPresetsAnnounceToNobody(t *testing.T) {
	switches := map[string][]string{
		"teeworlds": {"sv_register 0"},
		"openttd":   {"server_game_type = local", "use_relay_service = never"},
		"openarena": {"dedicated 1", `sv_master1 ""`, `sv_master2 ""`},
		"minetest":  {"server_announce = false"},
		"valheim":   {"-public 0"},
		"source":    {"+sv_lan {{option.lan}}", "lan:1"},
		"factorio":  {`"public": false`},
		"terraria":  {"upnp=0"},
		// These have no list of servers, or join one only when they are told to.
		"flying-squid": nil, "minecraft": nil, "paper": nil, "palworld": nil,
	}
	for name, spec := range manifest.Presets() {
		if _, known := switches[name]; !known {
			t.Errorf("how does %s keep from announcing itself?", name)
		}
		for _, off := range switches[name] {
			if !strings.Contains(fmt.Sprint(spec.Command, spec.Files, spec.Defaults), off) {
				t.Errorf("%s lacks %s", name, off)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{clean, routed, `{"kind":"Game","preset":"openttd","name":"a"} []`, "- &a [*a]\n- kind: Fleet\n  ? [x]\n  : y", "\xff\xfek\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		set, err := parse(text)
		if err != nil && (!fault.InvalidManifest.Is(err) || !strings.HasPrefix(err.Error(), "m.yaml")) {
			t.Fatalf("the error names no file: %v", err)
		}
		if err == nil && reflect.DeepEqual(set, manifest.Set{}) {
			t.Fatal("a file was accepted that declares nothing")
		}
	})
}
