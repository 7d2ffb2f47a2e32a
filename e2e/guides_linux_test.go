package e2e

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
)

// guides has what a guide's reader brings along, and what is checked beyond its text. Any other is simply followed.
var guides = map[string]func(g *guideReader){
	"match-game.md":  followMatchGame,
	"matchmaking.md": func(g *guideReader) { g.inClone(); g.follow() },
	"world.md":       followWorld,
	"gamelift.md":    followGameLift,
	"lan.md":         followWithTeeworlds,
	"deploy.md":      followWithTeeworlds,
}

func TestTheGuidesWork(t *testing.T) {
	t.Parallel()
	for _, path := range must(filepath.Glob(filepath.Join(testrig.Root, "docs", "*.md"))) {
		page := filepath.Base(path)
		if slices.Contains([]string{"architecture.md", "benchmarks.md"}, page) {
			continue
		}
		t.Run(strings.TrimSuffix(page, ".md"), func(t *testing.T) {
			g := newGuideReader(t, "docs/"+page)
			if follow := guides[page]; follow != nil {
				follow(g)
			} else {
				g.follow()
			}
			g.finish()
		})
	}
}

func followMatchGame(g *guideReader) {
	testrig.NeedProgram(g.t, "curl", "curl")
	testrig.NeedProgram(g.t, "jq", "jq")
	g.inClone()
	g.follow()

	// Whoever comes while no match runs is not left waiting.
	var idle []string
	await(g.t, "the example has a warm server", func() bool {
		servers, _ := g.run(guideStep{text: "berth get servers --fleet guess"})
		idle = regexp.MustCompile(` ready .*(127\.0\.0\.1:\d+)`).FindStringSubmatch(servers)
		return idle != nil
	})
	var late net.Conn
	g.machines[0].Do(func() { late = must(net.Dial("tcp", idle[1])) })
	defer late.Close()
	must(0, late.SetDeadline(time.Now().Add(testrig.Patience)))
	must(io.WriteString(late, "psess-of-the-last-match\n"))
	g.equal("the answer to a latecomer", string(must(io.ReadAll(late))), "No match is running.\n")

	// In "berth up | tee", Ctrl-C ends the reader of the log first.
	must(0, g.running[0].screen.Close())
}

func followWorld(g *guideReader) {
	testrig.NeedProgram(g.t, "/usr/games/openttd", "openttd")
	// The world's server is found under the same name. The client has no screen, and no threads: see openTTDClient.
	config := g.Write("client.cfg", "[network]\nclient_name = alice\nuse_relay_service = never\n")
	g.standIn("programs/openttd", `[ "$1" = -n ] || exec /usr/games/openttd "$@"
ulimit -s 137438953472
exec /usr/games/openttd -c `+config+` -x -v null:ticks=2000000000 -s null -m null -b null "$@"`)
	g.standIn("work/castle-server", `exec `+testrig.TestGame+` "$@"`)
	g.follow()
}

func followGameLift(g *guideReader) {
	testrig.NeedProgram(g.t, "/usr/bin/aws", "awscli")
	must(0, os.Symlink("/usr/bin/aws", g.Path("programs", "aws")))
	g.standIn("work/dist/server", `exec `+testrig.TestGame+` -sdk gamelift "$@"`)
	g.follow()
}

func followWithTeeworlds(g *guideReader) {
	testrig.NeedProgram(g.t, "/usr/games/teeworlds-server", "teeworlds-server")
	g.follow()
}
