package e2e

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func exchange(conn net.Conn, request []byte) []byte {
	_ = conn.SetDeadline(time.Now().Add(testrig.Patience))
	must(conn.Write(request))
	reply := make([]byte, 4096)
	return reply[:must(conn.Read(reply))]
}

// queries ask each game what a server browser or a joining client would.
var queries = map[string]func(address string) string{
	"teeworlds": func(address string) string {
		conn := must(net.Dial("udp", address))
		defer conn.Close()
		token := exchange(conn, append([]byte("\x04\x00\x00\xff\xff\xff\xff\x05mine"), make([]byte, 508)...))[8:12]
		return string(exchange(conn, slices.Concat([]byte{0x21}, token, []byte("mine\xff\xff\xff\xffgie3\x01"))))
	},
	"openttd": func(address string) string {
		conn := must(net.Dial("tcp", address))
		defer conn.Close()
		return string(exchange(conn, []byte{3, 0, 7}))
	},
	"openarena": func(address string) string {
		conn := must(net.Dial("udp", address))
		defer conn.Close()
		return string(exchange(conn, []byte("\xff\xff\xff\xffgetstatus")))
	},
	"minetest": func(address string) string {
		conn := must(net.Dial("udp", address))
		defer conn.Close()
		return string(exchange(conn, []byte("\x4f\x45\x74\x03\x00\x00\x00\x01")))
	},
}

func TestPresetsRunOnTwoAgentsInTwoRegions(t *testing.T) {
	t.Parallel()
	for _, game := range []struct {
		name, program, debianPackage, option, value, answer, exit string
	}{
		{"teeworlds", "/usr/games/teeworlds-server", "teeworlds-server", "map", "dm2", "dm2", "killed by SIGTERM"},
		{"openttd", "/usr/games/openttd", "openttd", "name", "Rail fans", "Rail fans", "exit status 0"},
		{"openarena", "/usr/games/openarena-server", "openarena-server", "map", "oa_dm2", `\mapname\oa_dm2`, "exit status 0"},
		{"minetest", "/usr/lib/minetest/minetestserver", "minetest-server", "game", "minetest", "\x4f\x45\x74\x03", "exit status 0"},
	} {
		t.Run(game.name, func(t *testing.T) {
			testrig.NeedProgram(t, game.program, game.debianPackage)
			r := newRig(t)
			r.Control()
			r.Agent("paris", "eu")
			r.Agent("ohio", "us")
			r.Apply("kind: Fleet\nname: arena\ngame: " + game.name + "\noptions: {" + game.option + ": {pattern: '[A-Za-z0-9_ ]+'}}")
			for region, node := range map[string]string{"eu": "paris", "us": "ohio"} {
				p := r.spawn(&berthv1.CreatePlacementRequest{Region: region, Options: map[string]string{game.option: game.value}})
				r.equal("region", p.Region, region)
				r.equal("node", r.server(p.Server).Node, node)
				r.contains(queries[game.name](addressOf(p)), game.answer)
				if log := strings.ToLower(r.Must("logs", p.Server)); strings.Contains(log, "heartbeat") || strings.Contains(log, "announcing") || strings.Contains(log, "[register]: fetching") {
					t.Errorf("the game announces itself:\n%s", log)
				}
				r.Must("end", p.Session)
				r.contains(awaitState(r, r.server, p.Server, "stopped").Reason, game.exit)
				r.equal("session", r.session(p.Session).State, "ended")
			}
			r.assertNoLeaks()
		})
	}
}
