package gamelog_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/gamelog"
)

// capture is the output of a real server with real clients: testdata/GAME.KIND.log, with the time at which each line
// was read and the true sessions. Those are model-labelled, from what the clients were told to do.
type capture struct {
	name, game string
	lines      []gamelog.Line
	sessions   []struct {
		Name, JoinedAs, ID, Address string
		// Leave is zero for a player who was on when the server stopped.
		Join, Leave int64
	}
}

var captures = func() (all []capture) {
	for _, path := range must(filepath.Glob("testdata/*.log")) {
		stem := strings.TrimSuffix(path, ".log")
		c := capture{name: filepath.Base(stem), lines: numbered(string(must(os.ReadFile(path))))}
		c.game, _, _ = strings.Cut(c.name, ".")
		for i, read := range strings.Fields(string(must(os.ReadFile(stem + ".times")))) {
			c.lines[i].Read = moment(read)
		}
		if err := json.Unmarshal(must(os.ReadFile(stem+".json")), &c.sessions); err != nil {
			panic(err)
		}
		all = append(all, c)
	}
	return all
}()

func (c capture) check(t *testing.T, game string) {
	r := newReader(presets[game]).feed(c.lines...)
	equal(t, "skips", len(r.state.Skipped()), 0)
	if len(r.stays) != len(c.sessions) {
		t.Fatalf("want %d stays, got %s", len(c.sessions), r.summary())
	}
	for i, want := range c.sessions {
		stay := r.stays[i]
		equal(t, "player", [4]string{stay.Player.Name, stay.JoinedAs, stay.Player.ID, stay.Player.Address}, [4]string{want.Name, want.JoinedAs, want.ID, want.Address})
		equal(t, "join line", stay.Source.Position, want.Join)
		equal(t, "start", stay.Start, c.lines[want.Join-1].Read)
		equal(t, "provisional", stay.Provisional, game != c.game)
		if want.Leave == 0 {
			equal(t, want.Name+" stayed to the end", !stay.Over || stay.Reason == "the server stopped", true)
		} else {
			// Teeworlds has two lines for a leave, and the first ends the stay.
			equal(t, want.Name+" left in time", c.lines[want.Leave-1].Read.Sub(stay.End).Abs() <= time.Millisecond, true)
		}
		if hidden := string(must(json.Marshal(stay.WithoutAddress()))); strings.Contains(hidden, "127.77") {
			t.Errorf("an address is left in %s", hidden)
		}
	}
}

func TestRealLogsGiveTheTrueSessions(t *testing.T) {
	equal(t, "captures", len(captures), 13)
	for _, c := range captures {
		t.Run(c.name, func(t *testing.T) { c.check(t, c.game) })
		if c.game == "flying-squid" {
			t.Run(c.name+" as minecraft", func(t *testing.T) { c.check(t, "minecraft") })
		}
	}
}

func TestAMinetestLogThatStartsLateIsRepairedByItsRoster(t *testing.T) {
	for _, c := range captures {
		if c.name == "minetest.plain" {
			equal(t, "stays", newReader(presets[c.game]).feed(c.lines[16:]...).summary(),
				"19-26 carol @127.77.0.3; 19-20 bob; 19-27 alice; 24-28 dave @127.77.0.6")
		}
	}
}

func TestChatThatIsOnlyTheEndOfAJoinOrLeaveIsChat(t *testing.T) {
	const stamp = "December 25th 2026, 08:51:10 [INFO]: "
	r := newReader(presets["flying-squid"]).feed(numbered(stamp + "<al> (192.0.2.1) connected\n" + stamp + "<al> disconnected")...)
	equal(t, "stays and skips", len(r.stays)+len(r.state.Skipped()), 0)
}

func BenchmarkFeed(b *testing.B) {
	for _, c := range captures {
		if !strings.HasSuffix(c.name, ".plain") {
			continue
		}
		b.Run(c.game, func(b *testing.B) {
			var state gamelog.State
			for i := 0; b.Loop(); i++ {
				presets[c.game].Feed(&state, "srv-1", c.lines[i%len(c.lines)])
			}
		})
	}
}
