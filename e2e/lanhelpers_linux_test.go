package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/testrig"
)

type (
	machine = *testrig.Machine
	lobby   = *testrig.Lobby
)

// briefTimeout is for the tests that wait it out. A member on a very busy machine still gets its turn many times within it.
const briefTimeout = "--peer-timeout=4s"

// lanRig is a rig on a network of its own. Commands run in the real network unless a machine does them.
type lanRig struct {
	rig
	*testrig.LAN
}

func newLANRig(t *testing.T, machines int) lanRig {
	t.Parallel()
	network := testrig.NewLAN(t, machines)
	return lanRig{rig{testrig.New(t), t}, network}
}

func forEachTopology(t *testing.T, machines int, test func(p lanRig, topology string)) {
	t.Parallel()
	for _, topology := range []string{"peer-to-peer", "client-server"} {
		t.Run(topology, func(t *testing.T) { test(newLANRig(t, machines), topology) })
	}
}

type lanResult struct {
	ID, Name, Address, Host, Topology string
	Slots, Players, OpenSlots, Term   int
	Password                          bool
	Params                            json.RawMessage
}

func (p lanRig) search(from machine, args ...string) (found []lanResult) {
	p.t.Helper()
	var output string
	var compact bytes.Buffer
	from.Do(func() { output = p.Must(append([]string{"lan", "search", "-o", "json"}, args...)...) })
	must(0, json.Compact(&compact, []byte(output)))
	must(0, json.Unmarshal(compact.Bytes(), &found))
	return found
}

// find searches until it has count results.
func (p lanRig) find(from machine, count int, args ...string) []lanResult {
	p.t.Helper()
	found := p.search(from, append([]string{"--limit", fmt.Sprint(count), "--timeout=50s"}, args...)...)
	p.equal("results", len(found), count)
	return found
}

// findOnly checks that a search that runs to its end finds these names and no others. On a busy machine one may miss some.
func (p lanRig) findOnly(from machine, names []string, args ...string) (found []lanResult) {
	p.t.Helper()
	await(p.t, fmt.Sprint("a search finds ", names), func() bool {
		found = p.search(from, append([]string{"--timeout=600ms"}, args...)...)
		for _, l := range found {
			p.equal(l.Name+" should be found", slices.Contains(names, l.Name), true)
		}
		return len(found) == len(names)
	})
	return found
}

func hostLobby(on machine, name string, args ...string) (l lobby, address string) {
	l = on.Lobby(name, "host", args...)
	return l, l.Await("session_created", name).Address
}

func joinLobby(from machine, name, address string, args ...string) lobby {
	l := from.Lobby(name, "join", append([]string{address}, args...)...)
	l.Await("member_joined", name)
	return l
}

func (p lanRig) exits(l lobby, status int, says ...string) {
	p.t.Helper()
	p.equal("the exit status of "+l.Name, l.AwaitExit(), status)
	p.contains(l.Errors(), says...)
}

const gatheredParams = `{"map":"dm1","ranked":true,"rounds":3,"speed":2.0,"version":"7"}`

// gather has m0 host on the first machine, and m1 and so on find it by broadcast and join, each from the next one.
func (p lanRig) gather(count int, args ...string) []lobby {
	p.t.Helper()
	first, address := hostLobby(p.Machines[0], "m0", append([]string{
		"--slots=5", "--param=map=dm1", "--param=ranked=true", "--param=rounds=3", "--param=speed=2.0", "--param=version='7'",
	}, args...)...)
	members := []lobby{first}
	for i := 1; i < count; i++ {
		found := p.find(p.Machines[i], 1)[0]
		p.equal("the result", fmt.Sprint(found.Name, found.Address, found.Players, found.Slots, string(found.Params)), fmt.Sprint("m0", address, i, 5, gatheredParams))
		members = append(members, joinLobby(p.Machines[i], fmt.Sprint("m", i), found.Address))
	}
	for _, l := range members {
		l.Await("member_joined", members[count-1].Name)
	}
	return members
}

// together is togetherUnder the first member.
func (p lanRig) together(members []lobby, term int, params string) (session string) {
	p.t.Helper()
	return p.togetherUnder(members[0].Name, members, term, params)
}

// togetherUnder checks that members are the whole of one session with that host, and that each hears all others.
func (p lanRig) togetherUnder(host string, members []lobby, term int, params string) (session string) {
	p.t.Helper()
	var names []string
	var before []int
	for _, l := range members {
		names, before = append(names, l.Name), append(before, len(l.Events()))
	}
	for _, l := range members {
		l.Type("hello from " + l.Name)
	}
	for i, l := range members {
		for _, other := range slices.Delete(slices.Clone(names), i, i+1) {
			p.equal("chat", l.AwaitEvent(before[i], "message", other).Text, "hello from "+other)
		}
		roster := l.Ask("/who", "roster")
		if i == 0 {
			session = roster.Session
		}
		var listed []string
		for _, m := range roster.Members {
			listed = append(listed, m.Member)
		}
		p.equal("what "+l.Name+" knows", fmt.Sprintln(roster.Session, roster.Term, roster.Member, listed, string(roster.Params)), fmt.Sprintln(session, term, host, names, params))
	}
	return session
}

// commonEvents returns the events of the common order that came after a member's joining.
func commonEvents(l lobby, since string) string {
	var lines []string
	for _, e := range l.Events() {
		if e.Event == "member_joined" && e.Member == since {
			lines = nil
		} else if e.Event != "message" && e.Event != "roster" {
			lines = append(lines, strings.TrimSpace(fmt.Sprint(e.Term, " ", e.Event, " ", e.Member, " ", e.Reason)))
		}
	}
	return strings.Join(lines, ", ")
}
