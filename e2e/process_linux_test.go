package e2e

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

type processView struct {
	Args, Env []string
	Dir       string
	UID       int
}

func TestAServerGetsItsFilesAndSecretsAndNothingOfTheAgents(t *testing.T) {
	r := newRig(t)
	up := r.Up("--region", "eu")
	r.Write("rcon", "\ufeffhunter22\r\n")
	r.Write("server.cfg", "port {{port.game}}\r\npassword {{secret.RCON}}\r\n")
	r.apply(arena{sdk: "berth", game: "secrets: {RCON: ./rcon}\nenv: {WHERE: '{{fleet}} in {{region}}'}\nfiles: {etc/server.cfg: {from: ./server.cfg}}"})
	p := r.spawn(nil)
	game := r.connect(p)
	var process processView
	game.do("process", &process)
	env := strings.Join(process.Env, "\n") + "\n"
	r.contains(env, "RCON=hunter22\n", "WHERE=arena in eu\n", "HOME="+process.Dir+"\n", fmt.Sprintf("BERTH_PORT_GAME=%d\n", p.Ports["game"]))
	r.equal("the agent's variable is inherited", strings.Contains(env, "AGENT_ONLY"), false)
	r.equal("the file", string(must(os.ReadFile(filepath.Join(process.Dir, "etc/server.cfg")))), fmt.Sprintf("port %d\npassword hunter22\n", p.Ports["game"]))

	_, token, _ := strings.Cut(process.Env[slices.IndexFunc(process.Env, func(e string) bool { return strings.HasPrefix(e, "BERTH_SDK_TOKEN=") })], "=")
	game.do(`print "my password is hunter22 and my token is ` + token + `\n"`)
	r.awaitLog(p.Server, "my password is [secret] and my token is [secret]")
	r.refused(second(r.As(token).ListSessions(t.Context(), &berthv1.ListSessionsRequest{})), "unauthenticated")
	for _, path := range must(filepath.Glob(r.Path("up", "[cn]*", "*", "*"))) {
		if fileHas(path, "hunter22") || fileHas(path, token) {
			t.Errorf("%s holds a secret", path)
		}
	}
	for _, path := range append(must(filepath.Glob(r.Path("up", "control", "berth.db*"))), up.Log) {
		if fileHas(path, "hunter22") || fileHas(path, r.Env["BERTH_TOKEN"]) {
			t.Errorf("%s holds a secret", path)
		}
	}
}

func TestLogsAreRotatedFollowedAndShownAsText(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{game: "logs: {size: 64KiB, files: 3}"})
	p := r.spawn(nil)
	game := r.connect(p)
	game.do("spam 10000")
	r.awaitLog(p.Server, "line 009999")
	files := must(filepath.Glob(r.Path("up", "node", "servers", p.Server, "log", "*")))
	r.equal("files", len(files), 3)
	for _, file := range files {
		r.equal("a file is within its size", must(os.Stat(file)).Size() <= 64<<10, true)
	}
	r.equal("the tail", strings.Fields(r.Must("logs", p.Session, "--tail", "2"))[1], "009998")

	follow := r.Command(t.Context(), "logs", "arena", "--follow", "--tail", "1")
	lines := bufio.NewScanner(must(follow.StdoutPipe()))
	r.equal("start", follow.Start(), nil)
	lines.Scan()
	game.do(`print "\x1b[2Jchat\xff\r\n` + strings.Repeat("y", 9000) + `\nno line end"`)
	game.send("exit 0")
	var followed []string
	for lines.Scan() {
		followed = append(followed, lines.Text())
	}
	r.equal("followed", followed, []string{`\x1b[2Jchat` + "\ufffd", strings.Repeat("y", 8192) + " [cut]", "no line end"})
	r.equal("the end of the command", follow.Wait(), nil)
}

func TestATimeLimitStopsAGameInItsOwnWayAndTakesItsChildren(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{game: "stop: {notice: 'say bye: {{stop.reason}}', console: [save, quit]}", fleet: "timeLimit: 3s"})
	p := r.spawn(nil)
	r.connect(p).do("fork")
	r.contains(awaitState(r, r.server, p.Server, "stopped").Reason, "time limit of 3s", "exit status 0")
	r.contains(r.Must("logs", p.Server), "console: say bye: time_limit\nconsole: save\nconsole: quit")
	r.assertNoLeaks()
}

func TestAProbeNeedsTheGamesOwnAnswer(t *testing.T) {
	r := newRig(t)
	r.Up()
	r.apply(arena{flags: "-boot-gate=$DIR/boot", game: "ready: {probe: {send: \"ping\\n\", expect: pong}}\nhealth: {timeout: 3s}"})
	id := r.place(&berthv1.CreatePlacementRequest{})
	server := r.placement(id).Server
	await(t, "the port is open", func() bool {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", r.server(server).Ports["game"]))
		return err == nil && conn.Close() == nil
	})
	r.equal("with an open port alone", r.placement(id).State, "starting")
	r.Write("boot", "")
	r.connect(awaitState(r, r.placement, id, "fulfilled")).do("mute")
	r.contains(awaitState(r, r.server, server, "failed").Reason, "no sign of health")
}

func TestAgentsOnOneMachineShareARangeAndSkipTakenPorts(t *testing.T) {
	r := newRig(t)
	taken := must(net.Listen("tcp", "127.0.0.1:9101"))
	defer taken.Close()
	r.Control()
	r.Agent("one", "eu", "--ports", "9101-9105")
	r.Agent("two", "us", "--ports", "9101-9105")
	// These servers bind nothing, like a game that is still loading.
	r.Apply("kind: Game\nname: arena\ncommand: [sh, -c, 'echo up; exec sleep 600']\nports: {game: tcp}\nready: {log: up}\n---\nkind: Fleet\nname: arena\ngame: arena\nwarm: 2")
	var ports []int32
	for _, server := range r.awaitReady(4) {
		ports = append(ports, server.Ports["game"])
	}
	slices.Sort(ports)
	r.equal("ports", ports, []int{9102, 9103, 9104, 9105})
}

func TestAGameThatLostItsPortToAnotherProgramIsNotReady(t *testing.T) {
	r := newRig(t)
	r.Up()
	// Like OpenArena, this game goes to another port without failing.
	r.apply(arena{flags: "-port=0 -boot-gate=$DIR/boot"})
	server := r.placement(r.place(&berthv1.CreatePlacementRequest{})).Server
	await(t, "it has a port", func() bool { return r.server(server).Pid != 0 })
	intruder := must(net.Listen("tcp", fmt.Sprint("127.0.0.1:", r.server(server).Ports["game"])))
	defer intruder.Close()
	r.Write("boot", "")
	r.contains(awaitState(r, r.server, server, "failed").Reason, "another program holds port")
}

func TestLimitsBindAServer(t *testing.T) {
	_, err := os.Stat("/sys/fs/cgroup/memory/memory.limit_in_bytes")
	testrig.Need(t, "root, and either cgroup v1 or a place in the root group of v2",
		os.Geteuid() == 0 && (err == nil || fileHas("/proc/self/cgroup", "0::/\n") && fileHas("/sys/fs/cgroup/cgroup.subtree_control", "memory")))
	r := newRig(t)
	r.Up()
	r.apply(arena{game: "limits: {memory: 64MiB, cpu: 0.5}"})
	p := r.spawn(nil)
	limited := func(group string) bool {
		return (fileHas(group+"/cpu.cfs_quota_us", "50000") || fileHas(group+"/cpu.max", "50000 100000")) &&
			fileHas(group+"/cgroup.procs", strconv.Itoa(int(r.server(p.Server).Pid)))
	}
	r.equal("the process is in a group with half a core", slices.ContainsFunc(testrig.GroupsOf(p.Server), limited), true)
	game := r.connect(p)
	game.do("allocate 8")
	game.send("allocate 200")
	r.contains(awaitState(r, r.server, p.Server, "failed").Reason, "more than its memory limit")
	r.assertNoLeaks()
}

func TestServersRunAsAnotherUser(t *testing.T) {
	testrig.Need(t, "root", os.Geteuid() == 0)
	r := newRig(t)
	r.Up("--run-as", "nobody")
	r.apply(arena{sdk: "gamelift", game: "files: {a/b.cfg: {text: x}}"})
	game := r.connect(r.spawn(nil))
	var process processView
	game.do("process", &process)
	game.do("certificate")
	r.equal("user", process.UID, 65534)
	r.equal("the owner of its file", must(os.Stat(filepath.Join(process.Dir, "a/b.cfg"))).Sys().(*syscall.Stat_t).Uid, 65534)
	for _, private := range []string{"env", "control", "node/records", "node/keeper", "node/identity.json", "node/sdk.key"} {
		r.equal("others' access to "+private, must(os.Stat(r.Path("up", private))).Mode().Perm()&0o077, os.FileMode(0))
	}
}

func TestASecondProcessOnOneDataDirectoryIsRefused(t *testing.T) {
	r := newRig(t)
	up := r.Up()
	token := r.Write("token", "berth-x")
	for _, args := range [][]string{{"up"}, {"control"}, {"agent", "--join", r.Env["BERTH_URL"], "--token-file", token}} {
		r.fails(1, append(args, "--data", up.Data), "in use by another berth process", strconv.Itoa(up.PID()))
	}
	r.Must("get", "nodes")
}

func TestAFullDiskFailsTheCallAndLosesNothing(t *testing.T) {
	r := newRig(t)
	r.SmallDisk("up", 16)
	up := r.Up()
	r.apply(arena{sdk: "berth", fleet: "seats: 200\nseatTimeout: 1h"})
	p := r.spawn(nil)
	game, acknowledged := r.connect(p), []string{r.reserve(p.Session, "alice"), r.reserve(p.Session, "bob")}
	game.do("join " + acknowledged[0])
	game.do("join " + acknowledged[1])

	r.equal("the disk is full", os.WriteFile(r.Path("up", "filler"), make([]byte, 16<<20), 0o600) != nil, true)
	for {
		response, err := r.Client.ReserveSeats(t.Context(), reservation(p.Session, fmt.Sprint("player ", len(acknowledged))))
		if err != nil {
			r.refused(err, "store_failed")
			r.contains(err.Error(), "disk is full")
			break
		}
		acknowledged = append(acknowledged, response.Seats[0].Id)
	}
	r.fails(1, []string{"spawn", "arena"}, "disk is full")
	r.equal("seats in memory", r.session(p.Session).TakenSeats, len(acknowledged))
	game.do("spam 20000")
	game.do("leave " + acknowledged[1])

	r.equal("room again", os.Remove(r.Path("up", "filler")), nil)
	awaitState(r, r.seat, acknowledged[1], "completed")
	up.Stop(syscall.SIGKILL)
	up.Start()
	var stored []string
	for _, seat := range must(r.Client.ListSeats(t.Context(), &berthv1.ListSeatsRequest{Page: &berthv1.Page{Size: 1000}})).Seats {
		stored = append(stored, seat.Id)
	}
	r.equal("seats in the store", stored, acknowledged)
	game.do(`print "room again\n"`)
	r.awaitLog(p.Server, "bytes of output were lost")
	r.spawn(nil)
	r.assertNoLeaks()
}
