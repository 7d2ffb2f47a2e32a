package group

import (
	"flag"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/berth/berth/lan/internal/param"
)

var seeds = flag.Int("seeds", 25, "how many seeds each property is tried with")

func forEachSeed(t *testing.T, test func(t *testing.T, seed uint64, clientServer bool)) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, seed, seed%2 == 1) })
	}
}

func (m *member) count() {
	params, _ := param.Encode(param.Set{"n": m.Seq})
	m.SetParams(params, m.net.now)
}

func TestWhoCarriesOn(t *testing.T) {
	kill := func(places ...int) func(*network) {
		return func(net *network) {
			for _, place := range places {
				net.members[place].killed = true
			}
		}
	}
	split := func(side ...int) func(*network) { return func(net *network) { net.split(side...) } }
	for name, c := range map[string]struct {
		size  int
		fault func(*network)
		want  string
	}{
		"nothing happens":              {4, func(*network) {}, "[0@1 0@1 0@1 0@1]"},
		"a member dies":                {3, kill(1), "[0@1 killed 0@1]"},
		"the host dies":                {5, kill(0), "[killed 1@2 1@2 1@2 1@2]"},
		"the host of two dies":         {2, kill(0), "[killed 1@2]"},
		"the host and its heir die":    {5, kill(0, 1), "[killed killed 2@2 2@2 2@2]"},
		"half of all die":              {4, kill(0, 1), "[killed killed host_lost host_lost]"},
		"the host has the majority":    {5, split(3, 4), "[0@1 0@1 0@1 host_lost host_lost]"},
		"the host has the minority":    {5, split(0, 1), "[0@1 0@1 2@2 2@2 2@2]"},
		"an even split":                {4, split(0, 1), "[0@1 0@1 host_lost host_lost]"},
		"one member loses the host":    {4, func(net *network) { net.cut(0, 1) }, "[0@1 host_lost 0@1 0@1]"},
		"the host leaves":              {3, func(net *network) { net.members[0].Remove(1, Left, "", net.now) }, "[left 1@2 1@2]"},
		"the host ends the session":    {3, func(net *network) { net.members[0].Close(net.now) }, "[host_ended host_ended host_ended]"},
		"an outage within the timeout": {3, func(net *network) { net.split(0); net.run(timeout / 2); clear(net.down) }, "[0@1 0@1 0@1]"},
	} {
		t.Run(name, func(t *testing.T) {
			forEachSeed(t, func(t *testing.T, seed uint64, clientServer bool) {
				net := newNetwork(t, seed, c.size, clientServer)
				net.loss = 0.1
				c.fault(net)
				net.run(4 * timeout)
				got, want := net.outcome(), c.want
				clear(net.down)
				if net.run(2 * timeout); got != want || net.outcome() != want {
					t.Fatalf("got %s, and after healing %s; want %s", got, net.outcome(), want)
				}
				net.checkHistory()
				net.checkSettled()
			})
		})
	}
}

func TestEverybodyFollowsOneNewHostWithinASecondWithAllThatAnyHasSeen(t *testing.T) {
	forEachSeed(t, func(t *testing.T, seed uint64, clientServer bool) {
		net := newNetwork(t, seed, 2+int(seed%11), clientServer)
		net.loss = 0.1
		// The last changes reach only some.
		for range 3 {
			net.members[0].count()
			net.run(time.Duration(net.random.IntN(20)) * time.Millisecond)
			net.cut(0, 1+net.random.IntN(len(net.members)-1))
		}
		net.members[0].killed = true
		furthest := slices.MaxFunc(net.running(), func(a, b *member) int { return a.Seq - b.Seq }).State
		net.run(timeout + time.Second)
		for _, m := range net.members[1:] {
			if !m.runs() || m.Term != 2 || m.Session != net.members[1].Session || len(m.Members) != len(net.members)-1 || string(m.Params) != string(furthest.Params) {
				t.Fatalf("member %d has %+v: %s", m.place, m.State, net.outcome())
			}
		}
		net.checkHistory()
	})
}

func TestAnElectionWaitsForWhatItShould(t *testing.T) {
	// Member 4 alone hears the host's last changes.
	lastWords := func(net *network) {
		for place := range 4 {
			net.cut(0, place)
		}
		net.members[0].count()
		net.run(50 * time.Millisecond)
		net.members[0].killed = true
	}
	for name, c := range map[string]struct {
		fault func(*network)
		want  string
	}{
		"the oldest loses the host a little later": {func(net *network) {
			net.cut(0, 2)
			net.cut(0, 3)
			net.cut(0, 4)
			net.run(200 * time.Millisecond)
			net.members[0].killed = true
		}, "[killed 1@2 1@2 1@2 1@2]"},
		"a voter's further entries are slow to come": {func(net *network) {
			lastWords(net)
			for place := range 4 {
				net.streams[[2]int{4, place}] = []flight{{from: 4, to: place, at: net.now.Add(timeout + 700*time.Millisecond)}}
			}
		}, "[killed 1@2 1@2 1@2 1@2]"},
		"one who has seen more misses it, and cannot follow": {func(net *network) {
			lastWords(net)
			net.split(4)
			net.run(timeout + time.Second)
			net.members[1].count()
			clear(net.down)
		}, "[killed 1@2 1@2 1@2 host_lost]"},
	} {
		t.Run(name, func(t *testing.T) {
			forEachSeed(t, func(t *testing.T, seed uint64, clientServer bool) {
				net := newNetwork(t, seed, 5, clientServer)
				c.fault(net)
				if net.run(4 * timeout); net.outcome() != c.want {
					t.Fatalf("got %s, want %s", net.outcome(), c.want)
				}
				net.checkHistory()
			})
		})
	}
}

func TestVotersDoNotDesertACandidateThatMayHaveWon(t *testing.T) {
	forEachSeed(t, func(t *testing.T, seed uint64, clientServer bool) {
		net := newNetwork(t, seed, 5, clientServer)
		net.members[0].killed = true
		net.split(1)
		for net.members[2].Term == 1 && net.members[2].runs() {
			net.run(10 * time.Millisecond)
		}
		// The oldest comes back before anybody has heard who won.
		clear(net.down)
		net.split(2)
		net.run(500 * time.Millisecond)
		clear(net.down)
		if net.run(2 * timeout); net.outcome() != "[killed 2@2 2@2 2@2 2@2]" {
			t.Fatal(net.outcome())
		}
	})
}

func TestAMeshDropsAsFewAsItTakes(t *testing.T) {
	for name, c := range map[string]struct {
		cuts [][2]int
		want string
	}{
		"one link: the younger":        {[][2]int{{1, 3}}, "[0@1 0@1 0@1 unreachable 0@1]"},
		"one member's links: that one": {[][2]int{{1, 2}, {1, 3}, {1, 4}}, "[0@1 unreachable 0@1 0@1 0@1]"},
		"two links apart: one of each": {[][2]int{{1, 2}, {3, 4}}, "[0@1 0@1 unreachable 0@1 unreachable]"},
	} {
		t.Run(name, func(t *testing.T) {
			forEachSeed(t, func(t *testing.T, seed uint64, _ bool) {
				net := newNetwork(t, seed, 5, false)
				net.loss = 0.1
				for _, cut := range c.cuts {
					net.cut(cut[0], cut[1])
				}
				if net.run(timeout * 3 / 4); len(net.running()) != 5 {
					t.Fatalf("before the time-out: %s", net.outcome())
				}
				if net.run(timeout); net.outcome() != c.want {
					t.Fatalf("got %s, want %s", net.outcome(), c.want)
				}
			})
		})
	}
}

func TestHistoryIsOneWhateverHappens(t *testing.T) {
	forEachSeed(t, func(t *testing.T, seed uint64, clientServer bool) {
		net := newNetwork(t, seed, 3+int(seed%5), clientServer)
		net.loss = float64(seed%4) / 10
		for step := 0; step < 30 && len(net.running()) > 0; step++ {
			running := net.running()
			m, other := running[net.random.IntN(len(running))], running[net.random.IntN(len(running))]
			host := net.members[m.places[m.Host]]
			switch choice, hosts := net.random.IntN(12), host.runs() && host.IsHost(); {
			case choice < 3 && hosts:
				net.join(host)
			case choice < 6 && hosts:
				host.count()
			case choice == 6 && hosts:
				host.Remove(m.Self, Left, "", net.now)
			case choice == 7:
				host.killed = true
			case choice == 8:
				net.split(m.place, other.place, host.place)
			case choice == 9:
				net.down[[2]int{m.place, other.place}] = true
			case choice == 10:
				clear(net.down)
			}
			net.run([]time.Duration{0, 20 * time.Millisecond, timeout / 2, timeout, timeout + 100*time.Millisecond}[net.random.IntN(5)])
		}
		clear(net.down)
		net.loss = 0
		net.run(5 * timeout)
		net.checkHistory()
		net.checkSettled()
	})
}

func TestAMemberThatWasPausedDropsNobodyForIt(t *testing.T) {
	net := newNetwork(t, 1, 3, false)
	net.now = net.now.Add(time.Hour)
	if net.run(2 * timeout); net.outcome() != "[0@1 0@1 0@1]" {
		t.Fatal(net.outcome())
	}
}

func TestAMemberFarBehindIsDroppedButAHastyHostIsHeldBack(t *testing.T) {
	net := newNetwork(t, 1, 3, false)
	host := net.members[0]
	net.down[[2]int{0, 2}] = true
	for range 5 {
		for !host.IsAhead() {
			host.count()
		}
		net.run(timeout / 10)
	}
	if clear(net.down); len(host.Members) != 2 || host.IsAhead() {
		t.Fatalf("%d members are left", len(host.Members))
	}
	if net.run(timeout / 4); net.outcome() != "[0@1 0@1 too_slow]" {
		t.Fatal(net.outcome())
	}
}

func TestALoopbackAddressMeansTheSendersMachine(t *testing.T) {
	addresses := func(s State) string {
		return fmt.Sprint(s.Members[0].Address, s.Members[1].Address, s.Members[2].Address, s.Bans)
	}
	s := State{Bans: []netip.Addr{netip.MustParseAddr("127.0.0.1")}}
	for _, address := range []string{"[::]:1", "127.0.0.1:2", "10.0.0.3:3"} {
		s.Members = append(s.Members, Member{Address: netip.MustParseAddrPort(address)})
	}
	for sender, want := range map[string]string{"10.0.0.1": "10.0.0.1:1 10.0.0.1:2 10.0.0.3:3 [10.0.0.1]", "127.0.0.1": "127.0.0.1:1 127.0.0.1:2 10.0.0.3:3 [127.0.0.1]"} {
		if got := addresses(s.SeenFrom(netip.MustParseAddr(sender))); got != want {
			t.Errorf("from %s: got %s, want %s", sender, got, want)
		}
	}
}
