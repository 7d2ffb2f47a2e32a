package starter

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
)

func parse(t *testing.T, d Draft, edit func(string) string) manifest.Set {
	text, err := d.Text()
	if err != nil {
		t.Fatal(err)
	}
	set, err := manifest.Parse(manifest.File{Name: "test", Dir: "/", Content: []byte(edit(text))})
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return set
}

func TestEveryDraftAppliesAlsoWithItsSuggestions(t *testing.T) {
	if presets := words.Keys(manifest.Presets()); !slices.Equal(words.Keys(Guides), presets) {
		t.Fatalf("the guides are not those of %v", presets)
	}
	command := []string{"python3", "{{bind}}:{{port.game}}"}
	drafts := []Draft{{Name: "null", Command: command, Directory: "."}, {Name: "7", Command: command, ReadyLine: `\d: "up"`, World: true}, {Name: "a", Command: command, SDK: game.Berth}}
	for name, guide := range Guides {
		drafts = append(drafts, Draft{Name: name, Preset: name}, Draft{Name: name, Preset: name, World: true})
		if _, ok := manifest.Presets()[name].Defaults[guide.Option]; !ok && guide.Option != "" {
			t.Errorf("%s has no option %s", name, guide.Option)
		}
	}
	suggestion := regexp.MustCompile(`(?m)^# ([a-z]\w+: )`)
	for _, d := range drafts {
		for _, edit := range []func(string) string{strings.Clone, func(text string) string { return suggestion.ReplaceAllString(text, "$1") }} {
			set := parse(t, d, edit)
			if (len(set.Worlds) == 1) != d.World || len(set.Worlds)+len(set.Fleets) != 1 || set.Games[0].Name == d.Preset {
				t.Errorf("%+v gives %+v", d, set)
			}
			coretest.New(t).Must(func(tx state.Tx) error { _, err := hosting.Apply(tx, "default", set); return err })
		}
	}
}

func TestACommandsPortAndNameAreFound(t *testing.T) {
	for typed, want := range map[string]string{
		"./My_Server.x86_64 --port 7777 --seed 17777": "my-server: ./My_Server.x86_64 --port {{port.game}} --seed 17777",
		"g -Port=7777 -ip 0.0.0.0":                    "g: g -Port={{port.game}} -ip {{bind}}",
		"g +set net_port 27960":                       "g: g +set net_port {{port.game}}",
		"g --db localhost:5432 --listen=0.0.0.0:9000": "g: g --db localhost:5432 --listen={{bind}}:{{port.game}}",
		"g -addr :8080 --allow 10.0.0.0":              "g: g -addr :{{port.game}} --allow 10.0.0.0",
		"g --db-port 5432 -p 16 0":                    "g: g --db-port 5432 -p 16 0",
		"g --port 99999":                              "g: g --port 99999",
		"python3 -u srv/arena.py {{port.game}} {{x}}": `arena: python3 -u srv/arena.py {{port.game}} {{"{{"}}x}}`,
		"./サーバー":                                      "game: ./サーバー",
	} {
		command := strings.Fields(typed)
		if got := NameOf(command) + ": " + strings.Join(Templates(command, FindPort(command)), " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzAnArgumentStaysText(f *testing.F) {
	for _, argument := range []string{"", "null", "a: b # c", "'\"\\", "one\n---\nkind: x", "{{{x}}}", `{{"{{"}}`, "\x1b\x7f\u0085\u2028\ufeff\U0001f3b2", "*a &b !c", "<<.Name>>", " $HOME\t"} {
		f.Add(argument)
	}
	f.Fuzz(func(t *testing.T, argument string) {
		if !utf8.ValidString(argument) || strings.Contains(argument, "\x00") || len(argument) > 1000 || strings.HasPrefix(argument, ".") || len(game.Placeholders(Template(argument))) > 0 {
			t.Skip("it is refused, or is a path or a placeholder")
		}
		command := []string{"g", Template(argument)}
		set := parse(t, Draft{Name: NameOf([]string{argument}), Command: command}, strings.Clone)
		if got := game.Fill(set.Games[0].Spec.Command[1], nil); got != argument {
			t.Errorf("%q became %q", argument, got)
		}
	})
}
