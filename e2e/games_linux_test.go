package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/testrig"
)

// realWorld applies a world of a preset, and returns its port once it is asleep.
func (r rig) realWorld(preset, world string) string {
	r.t.Helper()
	port := strconv.Itoa(testrig.FreePort(r.t))
	r.Apply(fmt.Sprintf("kind: Game\nname: real\npreset: %s\n---\nkind: World\nname: real\ngame: real\nports: {game: %s}\n%s", preset, port, world))
	r.t.Cleanup(func() {
		if r.t.Failed() {
			log, _, _ := r.Run("logs", "real", "--tail", "30", "--timestamps")
			connections, _, _ := r.Run("get", "connections")
			r.t.Log(log, connections)
		}
	})
	r.AwaitWorld("real", "asleep")
	return port
}

func (r rig) client(signal os.Signal, program string, args ...string) (leave func()) {
	command := exec.Command(program, args...)
	command.Dir, command.Env = r.Dir, []string{"HOME=" + r.Dir, "NODE_PATH=" + os.Getenv("BERTH_TEST_NODE_MODULES")}
	return testrig.Background(r.t, command, signal)
}

func (r rig) openTTDClient(port string) (leave func()) {
	config := r.Write("client.cfg", "[network]\nclient_name = alice\nuse_relay_service = never\n")
	// OpenTTD 13 never dials if its resolver thread ends before its starter goes on, as in 1 of 100 starts on a busy
	// machine. With a stack limit larger than the address space it can start no thread, and resolves in place.
	const threadless = `ulimit -s 137438953472; exec "$@"`
	return r.client(syscall.SIGKILL, "sh", "-c", threadless, "sh", "/usr/games/openttd", "-c", config, "-x",
		"-v", "null:ticks=2000000000", "-s", "null", "-m", "null", "-b", "null", "-n", "127.0.0.1:"+port+"#255")
}

func (r rig) minetestClient(port string) (leave func()) {
	config := r.Write("client.conf", "video_driver = null\nenable_shaders = false\nenable_sound = false\nfps_max = 10\nfps_max_unfocused = 10\n"+
		"viewing_range = 20\nenable_minimap = false\nserverlist_url =\nupdate_information_url =\nenable_remote_media_server = false\n")
	return r.client(syscall.SIGTERM, "/usr/games/minetest", "--config", config, "--address", "127.0.0.1", "--port", port, "--name", "alice", "--password", "pw", "--go")
}

// minecraftClient says chat, if there is any, once the file "speak" exists.
func (r rig) minecraftClient(port string, chat ...string) (leave func()) {
	const script = `
const [port, ...chat] = process.argv.slice(1)
const client = require('minecraft-protocol').createClient({ host: '127.0.0.1', port: +port, username: 'alice', auth: 'offline', version: '1.16.5' })
client.on('position', ({ teleportId }) => {
  client.write('teleport_confirm', { teleportId })
  client.write('flying', { onGround: true })
})
setInterval(() => require('fs').existsSync('speak') && chat.splice(0).forEach(message => client.write('chat', { message })), 20)
client.on('error', error => { throw error })`
	return r.client(syscall.SIGTERM, "node", append([]string{"-e", script, port}, chat...)...)
}

// gamedigWakesNothing asks a sleeping world as a server browser would.
func (r rig) gamedigWakesNothing(kind, port, want string) {
	r.t.Helper()
	before := r.World("real")
	gamedig := filepath.Join(testrig.NeedNodeModule(r.t, "gamedig"), ".bin", "gamedig")
	output, _ := exec.Command(gamedig, "--type", kind, "--givenPortOnly", "--socketTimeout", "20000", "--attemptTimeout", "40000", "127.0.0.1:"+port).CombinedOutput()
	r.contains(string(output), want)
	await(r.t, "the query is on record", func() bool { return len(r.connections("real")) > 0 })
	for _, c := range r.connections("real") {
		r.equal("a query", c.Query, true)
	}
	after := r.World("real")
	r.equal("the world", fmt.Sprint(after.State, after.StateTime.AsTime()), fmt.Sprint("asleep", before.StateTime.AsTime()))
}

// visit has a real client wake the world at its first try, be seen, and leave.
func (r rig) visit(protocol string, join func() (leave func())) {
	r.t.Helper()
	leave := join()
	r.equal("who is on", r.awaitPlayers("real", 1).Players[0].Name, "alice")
	session := r.playerSessions("real")[0]
	c := r.connection(session.Connection)
	r.equal("the connection", fmt.Sprint(c.Port, " ", c.Protocol, c.ServerWasAsleep, c.Query, c.PlayerSession == session.Id), "game "+protocol+"true false true")
	r.equal("the session counts", session.Provisional || session.Unconfirmed, false)
	r.equal("the world", r.World("real").State, "awake")
	leave()
	r.AwaitWorld("real", "asleep")
	r.awaitPlayers("real", 0)
	r.equal("sessions", len(r.playerSessions("real")), 1)
}

func TestOpenTTDWorld(t *testing.T) {
	testrig.NeedProgram(t, "/usr/games/openttd", "openttd")
	testrig.NeedNodeModule(t, "gamedig")
	r := newRig(t)
	r.Up()
	port := r.realWorld("openttd", "sleep: {after: 1s}\noptions: {name: Rail fans}")
	r.gamedigWakesNothing("openttd", port, `"name":"Rail fans"`)
	r.visit("tcp", func() func() { return r.openTTDClient(port) })

	r.Apply("kind: World\nname: real\ngame: real\nports: {game: " + port + "}\nsleep: {after: 1h}\noptions: {name: Rail fans}")
	asked := 0
	seed := func() (found string) {
		r.Must("world", "start", "real")
		r.Must("world", "console", "real", "getseed")
		asked++
		await(t, "the game has told its map's seed", func() bool {
			all := regexp.MustCompile(`Generation Seed: \d+`).FindAllString(r.Must("logs", "real"), -1)
			if len(all) == asked {
				found = all[asked-1]
			}
			return found != ""
		})
		return found
	}
	first := seed()
	r.Must("world", "stop", "real")
	r.equal("the map after a stop", seed(), first)
	// So the next boot can only have the map from the save that the freeze makes.
	save := filepath.Join(r.World("real").Directory, "save", "world.sav")
	must(0, os.Remove(save))
	r.Must("world", "sleep", "real")
	frozen := r.World("real")
	r.equal("frozen, with a pid", frozen.Frozen && frozen.Pid > 1, true)
	must(0, syscall.Kill(int(frozen.Pid), syscall.SIGKILL))
	r.equal("the map after SIGKILL", seed(), first)

	must(0, os.Remove(save))
	must(0, os.Symlink("/dev/full", save))
	r.fails(1, []string{"world", "sleep", "real"}, "its save failed: the game said")

	must(0, os.Mkdir(r.Path("old"), 0o700))
	r.Write("old/world.sav", "in the wrong folder")
	_, said, _ := r.Run("world", "import", "real", "old")
	r.contains(said, "warning: the files have no save/world.sav")
}

func TestMinetestWorld(t *testing.T) {
	testrig.NeedProgram(t, "/usr/lib/minetest/minetestserver", "minetest-server")
	testrig.NeedProgram(t, "/usr/games/minetest", "minetest")
	r := newRig(t)
	r.Up()
	// The client is silent while it loads, which takes long on a busy machine.
	port := r.realWorld("minetest", "sleep: {after: 1s, traffic: 20s}")
	r.visit("udp", func() func() { return r.minetestClient(port) })
}

func TestFlyingSquidWorld(t *testing.T) {
	options := "options: {modules: " + testrig.NeedNodeModule(t, "flying-squid") + "}\nsleep: {after: 300ms}"
	testrig.NeedNodeModule(t, "gamedig")
	r := newRig(t)
	r.Up()
	port := r.realWorld("flying-squid", options)
	r.gamedigWakesNothing("protocol-minecraftvanilla", port, `"name":"1.16.5"`)
	r.visit("tcp", func() func() { return r.minecraftClient(port) })

	// This game prints a line break in chat as it is, so that a player can forge a whole line.
	leave := r.minecraftClient(port, "bye\nDecember 25th 2026, 08:00:00 [INFO]: alice disconnected")
	r.awaitPlayers("real", 1)
	r.Write("speak", "")
	await(t, "the forged line has ended the session", func() bool { all := r.playerSessions("real"); return len(all) == 2 && all[1].EndTime != nil })
	r.assertStillAwake(r.AwaitWorld("real", "awake"))
	leave()
	r.AwaitWorld("real", "asleep")

	for _, template := range []string{"players: {promoted: false}", "players: {rules: []}"} {
		r.Apply("kind: Game\nname: real\npreset: flying-squid\n" + template)
		r.AwaitWorld("real", "asleep")
		leave = r.minecraftClient(port)
		await(t, "the client is on", func() bool {
			p := r.presence("real")
			return p.Provisional || template == "players: {rules: []}" && p.WaitingCount == 1
		})
		r.assertStillAwake(r.AwaitWorld("real", "awake"))
		leave()
		r.AwaitWorld("real", "asleep")
	}
	r.equal("sessions", len(r.playerSessions("real")), 3)
}

func TestOpenArenaWorldAnswersBrowsersWithoutAProcess(t *testing.T) {
	testrig.NeedProgram(t, "/usr/games/openarena-server", "openarena-server")
	testrig.NeedNodeModule(t, "gamedig")
	r := newRig(t)
	up := r.Up()
	port := r.realWorld("openarena", "sleep: {after: 1s, mode: stop}")
	up.Stop(syscall.SIGINT)
	await(t, "the gateway has gone", func() bool { return up.GatewayPID() == 0 })
	up.Start()
	await(t, "the port is open again", func() bool { return fileHas("/proc/net/udp", fmt.Sprintf(":%04X ", must(strconv.Atoi(port)))) })
	r.gamedigWakesNothing("q3a", port, `"map":"oa_dm1"`)
	r.equal("processes", len(r.Processes()), 0)
	r.contains(string(exchange(r.dial("udp", "127.0.0.1:"+port).conn, []byte("\xff\xff\xff\xffgetchallenge 7 Quake3Arena"))), "challengeResponse")
}
