package bench

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// joiner sends what a game's client sends first. A status query would not do: the gateway answers that itself.
type joiner struct{ network, request string }

// ask sends the request once, and reports whether it was answered within patience.
func (j joiner) ask(address string, patience time.Duration) (answeredAt time.Time, answered bool) {
	conn, err := net.Dial(j.network, address)
	if err != nil {
		return answeredAt, false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	reply := make([]byte, 2048)
	_, _ = conn.Write([]byte(j.request))
	size, err := conn.Read(reply)
	if answeredAt = time.Now(); size >= 14 && strings.HasPrefix(j.request, minetestID) {
		// The request made a peer, which this releases.
		_, _ = conn.Write([]byte(minetestID + string(reply[12:14]) + "\x00\x00\x03"))
	}
	return answeredAt, err == nil
}

// firstReply returns the time from start to the answer, which has to come at the first try.
func (j joiner) firstReply(b *testing.B, address string, start time.Time) time.Duration {
	at, answered := j.ask(address, testrig.Patience)
	if !answered {
		b.Fatalf("%s did not answer", address)
	}
	return at.Sub(start)
}

// boot starts a game and asks until it answers. A game that is loading may drop a datagram.
func (j joiner) boot(b *testing.B, command *exec.Cmd, address string) time.Duration {
	patience, start := map[string]time.Duration{"udp": 10 * time.Millisecond, "tcp": testrig.Patience}[j.network], time.Now()
	must(0, command.Start())
	defer func() { _, _ = command.Process.Kill(), command.Wait() }()
	for ; time.Since(start) < testrig.Patience; time.Sleep(2 * time.Millisecond) {
		if at, answered := j.ask(address, patience); answered {
			return at.Sub(start)
		}
	}
	b.Fatalf("%s did not boot", command.Path)
	return 0
}

const minetestID = "\x4f\x45\x74\x03"

// bare is a world's process, frozen and thawed without Berth.
type bare struct {
	pid                      int
	freeze, reclaim, address string
}

func bareOf(b *testing.B, pid int) bare {
	process := bare{pid: pid}
	for line := range strings.Lines(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))))) {
		path := strings.TrimSpace(line[strings.LastIndexByte(line, ':')+1:])
		for _, mount := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/*"} {
			for file, into := range map[string]*string{"cgroup.freeze": &process.freeze, "memory.force_empty": &process.reclaim, "memory.reclaim": &process.reclaim} {
				if found, _ := filepath.Glob(filepath.Join(mount, path, file)); len(found) > 0 && strings.Contains(path, "berth-run-") {
					*into = found[0]
				}
			}
		}
	}
	testrig.Need(b, "control groups that freeze and reclaim", process.freeze != "" && process.reclaim != "")
	environment := must(os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)))
	process.address = "127.0.0.1:" + string(regexp.MustCompile(`BERTH_PORT_GAME=(\d+)`).FindSubmatch(environment)[1])
	return process
}

func (p bare) thaw(b *testing.B, j joiner) time.Duration {
	must(0, os.WriteFile(p.freeze, []byte("1"), 0))
	for range 4 {
		_ = os.WriteFile(p.reclaim, []byte("1000000000000"), 0) // it gets less than that
	}
	time.Sleep(rest())
	start := time.Now()
	must(0, os.WriteFile(p.freeze, []byte("0"), 0))
	return j.firstReply(b, p.address, start)
}

// rest lets writing to swap end, and keeps the rounds out of step with a game's tick.
func rest() time.Duration { return 300*time.Millisecond + rand.N(50*time.Millisecond) }

// command returns what starts the same program again, on the same files and port.
func (p bare) command() func() *exec.Cmd {
	split := func(name string) []string {
		return strings.Split(strings.TrimSuffix(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.pid, name)))), "\x00"), "\x00")
	}
	args, env := split("cmdline"), split("environ")
	path, dir := must(os.Readlink(fmt.Sprintf("/proc/%d/exe", p.pid))), must(os.Readlink(fmt.Sprintf("/proc/%d/cwd", p.pid)))
	return func() *exec.Cmd { return &exec.Cmd{Path: path, Args: args, Env: env, Dir: dir} }
}

// BenchmarkWake times a joining client's first reply in three ways: through the gateway from a frozen and
// swapped-out world, from the same process thawed without Berth, and from the program booted on the same files.
func BenchmarkWake(b *testing.B) {
	const rounds = 21
	for _, game := range []struct {
		name, program, debianPackage string
		joiner
	}{
		{"minetest", "/usr/lib/minetest/minetestserver", "minetest-server", joiner{"udp", minetestID + "\x00\x00\x00\x01"}},
		{"openarena", "/usr/games/openarena-server", "openarena-server", joiner{"udp", "\xff\xff\xff\xffgetchallenge 7 Quake3Arena"}},
		{"openttd", "/usr/games/openttd", "openttd", joiner{"tcp", "\x14\x00\x0213.0\x00\x66\x6d\x08\x1dalice\x00\xff\x00"}},
		{"flying-squid", "node", "nodejs", joiner{"tcp", "\x08\x00\xf2\x05\x01x\x63\xdd\x02" + "\x07\x00\x05alice"}},
	} {
		b.Run(game.name, func(b *testing.B) {
			testrig.NeedProgram(b, game.program, game.debianPackage)
			testrig.NeedSwap(b)
			options, port := "{}", testrig.FreePort(b)
			if game.program == "node" {
				options = "{modules: " + testrig.NeedNodeModule(b, game.name) + "}"
			}
			r := testrig.New(b)
			r.Up()
			r.Apply(fmt.Sprintf("{kind: World, name: w, game: %s, ports: {game: %d}, sleep: {after: 1h, traffic: 1s}, options: %s}", game.name, port, options))
			r.AwaitWorld("w", "awake")
			// From here on it loads a map that exists, as every later boot does.
			r.Must("world", "stop", "w")
			r.Must("world", "start", "w")
			process := bareOf(b, int(r.World("w").Pid))
			sleep := func() (w *berthv1.World) {
				time.Sleep(1100 * time.Millisecond)
				r.Must("world", "sleep", "w")
				testrig.Await(b, "its memory is given back", func() bool { w = r.World("w"); return w.MemoryAwake > 0 })
				time.Sleep(rest())
				return w
			}
			// Only the first sleep starts from a process that is all in memory.
			first := sleep()
			var relayed, thawed, booted, waits []time.Duration
			for range rounds {
				relayed = append(relayed, game.firstReply(b, "127.0.0.1:"+strconv.Itoa(port), time.Now()))
				time.Sleep(1100 * time.Millisecond)
				thawed = append(thawed, process.thaw(b, game.joiner))
				sleep()
			}
			for _, c := range must(r.Client.ListConnections(b.Context(), &berthv1.ListConnectionsRequest{})).Connections {
				if c.ServerWasAsleep {
					waits = append(waits, c.WaitDuration.AsDuration())
				}
			}
			r.Must("world", "wake", "w")
			command := process.command()
			r.Must("world", "stop", "w")
			for range rounds / 3 {
				booted = append(booted, game.boot(b, command(), process.address))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(first.MemoryAwake)/(1<<20), "awake-MiB")
			b.ReportMetric(100-100*float64(first.MemoryAsleep)/float64(first.MemoryAwake), "freed-%")
			b.ReportMetric(quantile(relayed, 0.5), "wake-ms")
			b.ReportMetric(quantile(relayed, 1), "worst-wake-ms")
			b.ReportMetric(quantile(waits, 0.5), "held-ms")
			b.ReportMetric(quantile(thawed, 0.5), "bare-thaw-ms")
			b.ReportMetric(quantile(relayed, 0.5)-quantile(thawed, 0.5), "added-ms")
			b.ReportMetric(quantile(booted, 0.5), "boot-ms")
			b.ReportMetric(quantile(relayed, 0.5)/quantile(booted, 0.5), "x-boot")
		})
	}
}

// BenchmarkThousandWorlds runs and freezes 1,000 worlds of a tiny program, measures what the agent, the keeper
// and the gateway then cost together, and wakes 50 that are picked at random. The peer is one such program, awake.
func BenchmarkThousandWorlds(b *testing.B) {
	const count, firstPort, woken, watched = 1000, 12000, 50, time.Minute
	r := testrig.New(b)
	r.Control()
	agent := r.Agent("node", "eu")
	r.Apply(`{kind: Game, name: g, command: [$WORLD, "-listen={{bind}}:{{port.game}}"], ports: {game: both}, ready: {log: is up},
		players: {promoted: true, rules: [{means: join, match: '(?P<name>\w+) joins.*'}, {means: leave, match: '(?P<name>\w+) leaves'}]}}`)
	var worlds []string
	for i := range count {
		worlds = append(worlds, fmt.Sprintf("{kind: World, name: w%d, game: g, ports: {game: %d}, sleep: {after: 1s}}", i, firstPort+i))
	}
	start := time.Now()
	r.Apply(strings.Join(worlds, "\n---\n"))
	for asleep := 0; asleep < count; time.Sleep(time.Second) {
		request := &berthv1.ListWorldsRequest{Filter: &berthv1.Filter{State: "asleep"}, Page: &berthv1.Page{Size: count}}
		if asleep = len(must(r.Client.ListWorlds(b.Context(), request)).Worlds); time.Since(start) > 10*time.Minute {
			b.Fatalf("only %d worlds are asleep", asleep)
		}
	}
	b.ReportMetric(time.Since(start).Seconds(), "all-asleep-s")
	if frozen := len(r.Processes()); frozen != count {
		b.Fatalf("%d worlds have a process", frozen)
	}
	time.Sleep(10 * time.Second)
	pids := []int{agent.PID(), agent.AwaitKeeper(), agent.AwaitGateway()}
	before := processorTime(pids...)
	time.Sleep(watched)
	b.ReportMetric(100*float64(processorTime(pids...)-before)/float64(watched), "core-%")
	b.ReportMetric(togetherMiB(pids...), "MiB")
	total := 0.0
	for i, name := range []string{"agent", "keeper", "gateway"} {
		b.ReportMetric(residentMiB(pids[i]), name+"-MiB")
		total += residentMiB(pids[i])
	}
	var wakes []time.Duration
	for _, i := range rand.Perm(count)[:woken] {
		wakes = append(wakes, joiner{[]string{"tcp", "udp"}[i%2], "ping\n"}.firstReply(b, "127.0.0.1:"+strconv.Itoa(firstPort+i), time.Now()))
	}
	r.Apply("{kind: World, name: peer, game: g, ports: {game: " + strconv.Itoa(firstPort+count) + "}}")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total, "sum-MiB")
	b.ReportMetric(total/count/residentMiB(int(r.AwaitWorld("peer", "awake").Pid)), "x-one-game")
	b.ReportMetric(quantile(wakes, 0.5), "wake-ms")
	b.ReportMetric(quantile(wakes, 1), "worst-wake-ms")
}
