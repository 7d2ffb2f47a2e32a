package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func TestWhatInitWritesForAPresetRuns(t *testing.T) {
	testrig.NeedProgram(t, "/usr/games/teeworlds-server", "teeworlds-server")
	r := newRig(t)
	_, said, _ := r.Run("init", "teeworlds")
	r.contains(said, "berth up -f berth.yaml", "berth spawn teeworlds")
	r.equal("the modeline", fileHas(r.Path("berth.yaml"), "# yaml-language-server: $schema=./berth.schema.json\n"), true)
	r.equal("the schema beside it", string(must(os.ReadFile(r.Path("berth.schema.json")))), r.Must("schema"))
	r.Up("-f", r.Path("berth.yaml"))
	r.contains(queries["teeworlds"](addressOf(r.spawn(&berthv1.CreatePlacementRequest{Fleet: "teeworlds"}))), "dm1")
}

func TestWhatInitWritesForACommandRuns(t *testing.T) {
	r := newRig(t)
	r.Up()
	must(0, os.Symlink(testrig.TestGame, r.Path("arena")))
	must(0, os.Mkdir(r.Path("config"), 0o755))
	const awkward = "a: \"b\" # {{c}} $HOME\n---"
	r.Write("gate", "")
	r.Must("init", "-f", "config/arena.yaml", "--", "./arena", "-port", "7777", "-boot-gate=gate", "-map", awkward)
	r.Must("apply", "-f", "config/arena.yaml")
	p := r.spawn(nil)
	r.connect(p)
	arguments := strings.Split(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", r.server(p.Server).Pid)))), "\x00")
	r.equal("arguments", arguments[1:6], []string{"-port", fmt.Sprint(p.Ports["game"]), "-boot-gate=gate", "-map", awkward})

	h := home{name: "home", port: testrig.FreePort(t)}
	r.Write("start.sh", "exec "+testrig.TestWorld+` "$@"`)
	r.Apply(r.Must("init", "--world", "--name", h.name, "-f", "-", "--", "sh", "start.sh", "-listen=0.0.0.0:"+strconv.Itoa(h.port)))
	r.AwaitWorld(h.name, "awake")
	r.contains(r.Must("logs", h.name), "testworld is up")
	r.dial("tcp", h.address())
}

func TestInitRefusesWhatItCannotWrite(t *testing.T) {
	r := newRig(t)
	for line, said := range map[string]string{
		"":                         "  teeworlds     Debian's teeworlds-server\n",
		"teworlds":                 `did you mean "teeworlds"?`,
		"./server":                 `a command goes after "--"`,
		"./server --map x":         `flags go after "--"`,
		"teeworlds -- x":           "either one preset",
		"teeworlds --port 1":       "needs --world",
		"teeworlds --name a/b":     `the name "a/b"`,
		"teeworlds --sdk berth":    "are for a command",
		"--port 0 -- x":            "between 1 and 65535",
		"--ready ( -- x":           "ready.log",
		"--sdk gamelif -- x":       `did you mean "gamelift"?`,
		"--sdk berth --world -- x": "does not go with --world",
		"-- x \xff":                "not UTF-8",
	} {
		r.fails(2, append([]string{"init"}, strings.Fields(line)...), said)
	}
	r.equal("files", len(must(os.ReadDir(r.Dir))), 0)

	mine := []string{r.Write("berth.yaml", "mine"), r.Write("berth.schema.json", "mine")}
	r.fails(1, []string{"init", "openttd"}, "berth.yaml exists")
	r.Must("init", "minecraft", "-f", "other.yaml")
	r.equal("a game that needs files is a world", fileHas(r.Path("other.yaml"), "kind: World"), true)
	for _, path := range mine {
		r.equal(path, string(must(os.ReadFile(path))), "mine")
	}
}
