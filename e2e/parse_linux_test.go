package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/internal/testrig"
)

func capturePath(name string) string {
	return filepath.Join(testrig.Root, "internal/core/gamelog/testdata", name)
}

// parsed has a row for each session that "berth logs parse" prints, with the given fields.
func (r rig) parsed(fields string, args ...string) string {
	r.t.Helper()
	var sessions []map[string]any
	if err := json.Unmarshal([]byte(r.Must(append([]string{"logs", "parse", "-o", "json"}, args...)...)), &sessions); err != nil {
		r.t.Fatal(err)
	}
	var rows []string
	for _, session := range sessions {
		var cells []string
		for field := range strings.FieldsSeq(fields) {
			cells = append(cells, fmt.Sprint(session[field]))
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return strings.Join(rows, "\n")
}

func TestParseListsTheSessionsOfACapture(t *testing.T) {
	r := newRig(t)
	r.contains(r.parsed("line key player joinedAs startTime endTime provisional state reason sourceLine",
		"--game", "openttd", capturePath("openttd.plain.log"), "--times", capturePath("openttd.plain.times")),
		"\n48 bob map[address:127.77.0.2 id: name:robert namespace:] bob 2026-12-25T08:51:13.92Z 2026-12-25T08:51:28.202Z false ended "+
			"the player left (leaving) dbg: [net] [server] Client #4 (127.77.0.2) joined as bob\n")
	r.contains(r.parsed("key startTime endTime state", "--game", "openttd", capturePath("openttd.plain.log")), "dave <nil> <nil> ended")

	unfinished := []string{"--game", "teeworlds", capturePath("teeworlds.plain.log")}
	r.contains(r.parsed("key endTime state reason", unfinished...), "dave 2026-12-25T08:53:00Z ended the log ended")
	r.contains(r.parsed("key endTime state", append(unfinished, "--leave-open")...), "dave <nil> active")

	r.equal("an empty log", r.Must("logs", "parse", "--game", "minetest", "-o", "json", r.Write("empty.log", "")), "[]\n")
	undated := r.Write("paper.log", "[23:59:00 INFO]: al joined the game\n[00:01:00 INFO]: al left the game\n")
	r.equal("over midnight", r.parsed("startTime endTime provisional", "--game", "paper", "--date", "2026-03-01", undated), "2026-03-01T23:59:00Z 2026-03-02T00:01:00Z true")
	r.contains(r.Must("logs", "parse", "--game", "terraria", r.Write("t.log", "a\u202eb\a has joined.\n")), `a\u202eb\a`)
}

func TestParseReadsALogHoweverItWasSaved(t *testing.T) {
	r := newRig(t)
	const fields = "id player startTime endTime line"
	log, times := string(must(os.ReadFile(capturePath("flying-squid.awkward.log")))), capturePath("flying-squid.awkward.times")
	want := r.parsed(fields, "--game", "flying-squid", r.Write("clean.log", log), "--times", times)
	r.contains(want, `name:Zoë "雪" \ [1]: `)
	for name, saved := range map[string]string{
		"windows": "\ufeff" + strings.ReplaceAll(log, "\n", "\r\n") + "\r\n",
		"mac":     strings.ReplaceAll(log, "\n", "\r"),
		"utf-16":  must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log)),
		"damaged": strings.TrimSuffix(strings.Replace(log, "World seed", "\xff\x00", 1), "\n"),
	} {
		r.equal(name, r.parsed(fields, "--game", "flying-squid", r.Write(name, saved), "--times", times), want)
	}

	var stored, asJSON strings.Builder
	reads := strings.Fields(string(must(os.ReadFile(times))))
	for i, line := range strings.Split(strings.TrimSuffix(log, "\n"), "\n") {
		fmt.Fprintln(&stored, reads[i], line)
		fmt.Fprintf(&asJSON, "%s\n", must(json.Marshal(map[string]string{"time": reads[i], "text": line})))
	}
	r.equal("stored", r.parsed(fields, "--game", "flying-squid", r.Write("stored", stored.String())), want)
	r.equal("as JSON", r.parsed(fields, "--game", "flying-squid", r.Write("json", asJSON.String())), want)
	printed := r.Write("printed", `2026-12-25 15:30:51.200 \x1b[1GDecember 25th 2026, 15:30:51 [\x1b[32mINFO\x1b[39m]: x (127.77.0.1) connected`)
	r.equal("with --timestamps", r.parsed("key", "--game", "flying-squid", printed), "x")

	huge := r.Write("huge", strings.Repeat("x", 1<<20)+" has joined.\nal has joined.\n")
	_, stderr, _ := r.Run("logs", "parse", "--game", "terraria", huge)
	r.contains(stderr, "Skipped 1: overlong line.")
	r.equal("after a huge line", r.parsed("line key", "--game", "terraria", huge), "2 al")
}

func TestParseFindsAGameInAManifestOrInBerth(t *testing.T) {
	r := newRig(t)
	game := r.Write("mine.yaml", "kind: Game\nname: mine\ncommand: [g]\nports: {game: udp}\nready: {log: up}\n"+
		"players: {rules: [{means: join, match: '.* hello (?P<name>.+)'}]}\n")
	log := r.Write("mine.log", "2026-03-01T10:00:00Z hello al\n")
	r.equal("from a manifest", r.parsed("key provisional", "--game", "mine", "-f", game, "--raw", log), "al true")
	r.fails(1, []string{"logs", "parse", "--game", "mine", log}, `no preset or manifest has the game "mine"`, "found no Berth")
	r.Up()
	r.Must("apply", "-f", game)
	r.equal("from Berth", r.parsed("key provisional", "--game", "mine", "--raw", log), "al true")
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	r := newRig(t)
	const at = "2026-03-01T10:00:00Z\n"
	for name, content := range map[string]string{"log": "a\nb\n", "short": at, "long": at + at + at, "bad": at + "10:00\n", "log.gz": "\x1f\x8b\x08"} {
		r.Write(name, content)
	}
	r.Write("bare.yaml", "{kind: Game, name: bare, command: [g], ports: {game: udp}, ready: {log: up}}")
	for line, says := range map[string]string{
		"--game openttd log --times short": "log:2 has no time: short ends after line 1",
		"--game openttd log --times long":  "long:3 is a time too many: log ends after line 2",
		"--game openttd log --times bad":   `bad:2: "10:00" is not an RFC 3339 time`,
		"--game openttd log.gz":            "log.gz is compressed",
		"--game openttd absent":            "no such file",
		"--game openttd .":                 "is a directory",
		"--game opentdd log":               `did you mean "openttd"?`,
		"--game bare -f bare.yaml log":     "has no log template",
	} {
		r.fails(1, strings.Fields("logs parse "+line), says)
	}
	for line, says := range map[string]string{
		"log":                             "--game NAME is required",
		"--game openttd":                  "usage: berth logs parse",
		"--game openttd log -o xml":       "no output format",
		"--game openttd log --date 1/2/3": "YYYY-MM-DD",
		"--game openttd - --times -":      "only one file can be standard input",
	} {
		r.fails(2, strings.Fields("logs parse "+line), says)
	}
}
