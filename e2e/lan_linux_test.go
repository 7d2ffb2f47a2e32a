package e2e

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestFiveFindAHostAndTheSixthIsRefused(t *testing.T) {
	forEachTopology(t, 6, func(p lanRig, topology string) {
		members := p.gather(5, "--topology", topology)
		session := p.together(members, 1, gatheredParams)
		full := p.find(p.Machines[5], 1, "--where=map=dm1", "--where", "rounds >= 3", "--where=speed<2.5", `--where=version="7"`, "--where=ranked!=false")[0]
		p.equal("the result", fmt.Sprintln(full.ID, full.Topology, full.OpenSlots), fmt.Sprintln(session, topology, 0))
		p.equal("the host's machine", netip.MustParseAddrPort(full.Address).Addr(), p.Machines[0].IP)
		sixth := p.Machines[5].Lobby("m5", "join", full.Address)
		p.exits(sixth, 1, "the session is full")
		p.equal("its output", sixth.Output(), "")

		members[1].Signal(os.Interrupt)
		p.exits(members[1], 0)
		members[0].Await("member_leaving", "m1")
		members[2].Signal(syscall.SIGTERM)
		p.exits(members[2], 0)
		members[0].Await("member_leaving", "m2")
		members[0].Type("/end")
		for _, l := range []lobby{members[0], members[3], members[4]} {
			p.exits(l, 0)
			p.equal("the events", commonEvents(l, "m4"), "1 member_leaving m1 left, 1 member_leaving m2 left, 1 session_ended "+l.Name+" host_ended")
			p.equal("standard error", l.Errors(), "")
		}
	})
}

func TestAllHostsOfAMachineAreFoundButAHiddenOne(t *testing.T) {
	p := newLANRig(t, 2)
	here, there := p.Machines[0], p.Machines[1]
	there.Do(func() { p.equal("no results", p.Must("lan", "search", "--timeout=50ms", "-o", "json"), "[]\n") })
	hidden, address := hostLobby(here, "hidden", "--port=0")
	for i, name := range []string{"a", "b", "c"} {
		hostLobby(here, name, fmt.Sprint("--param=level=", i))
	}
	hostLobby(here, "apart", "--port=9000")
	p.findOnly(there, []string{"a", "b", "c"})
	p.findOnly(there, []string{"a", "b", "c"}, "--address", here.IP.String())
	p.findOnly(here, []string{"b", "c"}, "--where=level>0")
	p.together([]lobby{hidden, joinLobby(there, "guest", address)}, 1, "{}")

	p.equal("the host at a search port", joinLobby(there, "guest", here.IP.String()+":9000").Events()[0].Member, "apart")
	p.exits(there.Lobby("guest", "join", here.IP.String()), 1, "3 sessions answer", `"b" at `+here.IP.String())
}

func TestAMemberOnLoopbackMeshesWithRemoteOnes(t *testing.T) {
	p := newLANRig(t, 3)
	first, address := hostLobby(p.Machines[0], "first")
	early := joinLobby(p.Machines[1], "early", address)
	local := joinLobby(p.Machines[0], "local", fmt.Sprint("127.0.0.1:", netip.MustParseAddrPort(address).Port()))
	late := joinLobby(p.Machines[2], "late", address)
	early.Await("member_joined", "late")
	local.Await("member_joined", "late")
	p.together([]lobby{first, early, local, late}, 1, "{}")

	early.Type("/quit")
	p.exits(early, 0)
	first.Await("member_leaving", "early")
	first.Type("/quit")
	p.exits(first, 0)
	shown := local.Await("host_changed", "local").Address
	p.equal("the address that the new host prints", shown, late.Await("host_changed", "local").Address)
	again := joinLobby(p.Machines[1], "again", shown)
	late.Await("member_joined", "again")
	p.together([]lobby{local, late, again}, 2, "{}")
}

func TestALobbyAdmitsAndPutsOut(t *testing.T) {
	p := newLANRig(t, 3)
	here, there := p.Machines[0], p.Machines[1]
	password := "--password-file=" + p.Write("password", "open sesame\n")
	alice, address := hostLobby(here, "alice", "--slots=3", "--private-slots=1", password, "--no-migration")
	p.exits(there.Lobby("bob", "join", address), 1, "the password is wrong or missing")
	p.exits(there.Lobby("bob", "join", address, password, "--protocol=other"), 1, "another protocol version")
	p.exits(there.Lobby("bob", "join", address, "--invitation=guess"), 1, "the invitation is unknown")
	bob := joinLobby(there, "bob", address, password)
	p.Env = map[string]string{"BERTH_LAN_PASSWORD": "open sesame"}
	there.Do(func() { p.fails(1, []string{"lan", "join", address, "--name=carol"}, "the session is full") })
	found := p.find(there, 1)[0]
	p.equal("slots, players, open slots and password", fmt.Sprint(found.Slots, found.Players, found.OpenSlots, found.Password), "3 2 0 true")
	carol := joinLobby(p.Machines[2], "carol", address, "--invitation", alice.Ask("/invite", "invitation").Text)
	must(0, carol.Input.Close())

	bob.Await("member_joined", "carol")
	for _, line := range []string{"/msg alice psst", "/kick carol", "/msg dave hi", "/woh", strings.Repeat("x", 10_000), "aloud"} {
		bob.Type(line)
	}
	whisper := alice.Await("message", "bob")
	p.equal("the private message", fmt.Sprint(whisper.Text, whisper.Private), "pssttrue")
	p.equal("the first that the third member hears, after the end of its input", carol.Await("message", "bob").Text, "aloud")
	p.equal("parameters", string(alice.Ask("/set motd = two words", "params_changed").Params), `{"motd":"two words"}`)
	p.equal("parameters", string(alice.Ask("/unset motd", "params_changed").Params), `{}`)

	alice.Type("/kick #2 too loud")
	p.exits(bob, 1, "only the host may", `no member "dave"`, `there is no command "/woh"`, "4096 bytes", "bob was kicked: too loud")
	bob = joinLobby(there, "bob", address, password)
	alice.Type("/ban bob for good")
	p.exits(bob, 1, "bob was banned: for good")
	p.exits(there.Lobby("bob", "join", address, password), 1, "banned from the session")
	alice.Type("/quit")
	p.exits(alice, 0)
	p.exits(carol, 0)
	p.equal("the end of a session without migration", carol.Await("session_ended", "").Reason, "host_ended")
}

func TestOthersWordsStayTextInALobby(t *testing.T) {
	p := newLANRig(t, 1)
	const hostile, shown = "\x1b[2J\u009b\u202e\x7f", `\x1b[2J\u009b\u202e\x7f`
	here := p.Machines[0]
	alice, address := hostLobby(here, "alice", "--param=motd="+hostile)
	bob := here.Lobby("bob", "join", address, "-o", "text")
	alice.Await("member_joined", "bob")
	bob.Type(hostile)
	p.equal("chat in JSON", alice.Await("message", "bob").Text, hostile)
	var table string
	here.Do(func() { table = p.Must("lan", "search", "--limit=1", "--timeout=50s") })
	alice.Type(hostile)
	await(t, "bob has the chat", func() bool { return strings.Contains(bob.Output(), "<alice> "+shown+"\n") })
	alice.Type("/kick bob")
	p.exits(bob, 1)
	p.contains(bob.Output(), "* alice (#1) hosts; join at "+address+"; parameters: motd="+shown+"\n", "* bob (#2) joined\n", "* bob was kicked\n")
	p.contains(table, "alice  "+address+"  2/8", "motd="+shown)
	p.equal("control characters", strings.ContainsAny(alice.Output()+bob.Output()+table, "\x1b\u009b\u202e\x7f"), false)
}

func TestWrongLANUsageIsNamed(t *testing.T) {
	p := newLANRig(t, 1)
	p.Machines[0].Do(func() {
		for line, says := range map[string]string{
			"lan host":                                    "--name is required",
			"lan host --name a --slots 0":                 "--slots must be between 1 and 254",
			"lan host --name a --private-slots 8":         "between 0 and 7",
			"lan host --name a --port 70000":              "the search port must be between 0 and 65535",
			"lan host --name a --topology ring":           "no topology",
			"lan host --name a --peer-timeout 1ms":        "time-out",
			"lan host --name a --param map":               "KEY=VALUE",
			"lan host --name a --param n=1e999":           "too large",
			"lan host --name a\x1b":                       "control characters",
			"lan search --port 0":                         "the search port must be between 1",
			"lan search --where map":                      "one of = != < <= > >=",
			"lan search --where ranked<true":              "a bool takes = and !=",
			"lan join :7700 --name a":                     "must be a host and a port",
			"up --lan-port 9000":                          "--lan-port needs --lan",
			"up --lan --lan-port 0":                       "between 1 and 65535",
			"lan join 127.0.0.1:9 --name a --listen 1234": "missing port",
		} {
			p.fails(2, strings.Fields(line), says)
		}
	})
}
