package e2e

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
)

// loseHost kills the first of five members, and checks all that has to survive it.
func (p lanRig) loseHost(members []lobby) {
	members[0].Type("/set rounds=4")
	for _, l := range members {
		l.Await("params_changed", "")
	}
	members[0].Signal(os.Kill)
	rest := slices.Clone(members[1:])
	elected := rest[0].Await("host_changed", "")
	for _, l := range rest {
		l.Await("host_changed", "")
		p.equal("the events of "+l.Name, commonEvents(l, "m4"), "1 params_changed m0, 1 member_leaving m0 timed_out, 2 host_changed "+elected.Member)
	}
	params := strings.Replace(gatheredParams, `"rounds":3`, `"rounds":4`, 1)
	session := p.togetherUnder(elected.Member, rest, 2, params)
	p.equal("the session has a new id", session != members[0].Events()[0].Session, true)

	i := slices.IndexFunc(members, func(l lobby) bool { return l.Name == elected.Member })
	found := p.find(p.Machines[0], 1)[0]
	p.equal("the result", fmt.Sprintln(found.ID, found.Host, found.Players, found.Slots, string(found.Params)), fmt.Sprintln(session, elected.Member, 4, 5, params))
	p.equal("its machine", netip.MustParseAddrPort(found.Address).Addr(), p.Machines[i].IP)
	newcomer := joinLobby(p.Machines[0], "m5", found.Address)
	for _, l := range rest {
		l.Await("member_joined", "m5")
	}
	p.togetherUnder(elected.Member, append(rest, newcomer), 2, params)
}

func TestAKilledHostIsReplaced(t *testing.T) {
	forEachTopology(t, 5, func(p lanRig, topology string) {
		p.loseHost(p.gather(5, "--topology", topology, briefTimeout))
	})
}

func TestAKilledHostIsReplacedUnderLoss(t *testing.T) {
	forEachTopology(t, 5, func(p lanRig, topology string) {
		p.Lose(10)
		p.loseHost(p.gather(5, "--topology", topology, briefTimeout))
		p.equal("packets were lost", p.HasDropped(), true)
	})
}

func (p lanRig) awaitTimeOuts(side, other []lobby) {
	p.t.Helper()
	for _, l := range side {
		for _, gone := range other {
			p.equal("why "+gone.Name+" is gone", l.Await("member_leaving", gone.Name).Reason, "timed_out")
		}
	}
}

func TestASplitLeavesTheHostAndTheMajorityASessionEach(t *testing.T) {
	forEachTopology(t, 5, func(p lanRig, topology string) {
		members := p.gather(5, "--topology", topology, briefTimeout)
		few, many := members[:2], members[2:]
		p.Cut(p.Machines[:2], p.Machines[2:])
		p.awaitTimeOuts(few, many)
		p.awaitTimeOuts(many, few)
		p.Heal()

		elected := many[0].Await("host_changed", "").Member
		found := p.find(p.Machines[1], 2)
		sessions := []string{p.together(few, 1, gatheredParams), p.togetherUnder(elected, many, 2, gatheredParams)}
		p.equal("the sessions that are found", slices.Sorted(slices.Values([]string{found[0].ID, found[1].ID})), slices.Sorted(slices.Values(sessions)))
		for _, side := range [][]lobby{few, many} {
			for _, l := range side {
				p.equal("the events of "+l.Name, commonEvents(l, "m4"), commonEvents(side[0], "m4"))
				for _, e := range l.Events() {
					if e.Event == "message" && !slices.ContainsFunc(side, func(own lobby) bool { return own.Name == e.Member }) {
						p.t.Errorf("%s hears %s of the other session", l.Name, e.Member)
					}
				}
			}
		}
	})
}

func TestASideWithoutHostOrMajorityEnds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		topology      string
		all, withHost int
	}{"minority": {"client-server", 5, 3}, "half": {"peer-to-peer", 4, 2}} {
		t.Run(name, func(t *testing.T) {
			p := newLANRig(t, c.all)
			members := p.gather(c.all, "--topology", c.topology, briefTimeout)
			stay, lost := members[:c.withHost], members[c.withHost:]
			p.Cut(p.Machines[:c.withHost], p.Machines[c.withHost:])
			p.awaitTimeOuts(stay, lost)
			for _, l := range lost {
				p.exits(l, 1, "the host was lost: no majority")
				p.equal("its events", commonEvents(l, members[c.all-1].Name), "1 session_ended "+l.Name+" host_lost")
			}
			p.Heal()
			back := joinLobby(p.Machines[c.all-1], "back", p.find(p.Machines[c.all-1], 1)[0].Address)
			for _, l := range stay {
				l.Await("member_joined", "back")
			}
			p.together(append(stay, back), 1, gatheredParams)
		})
	}
}

func TestABrokenLinkCostsAMeshOneMember(t *testing.T) {
	p := newLANRig(t, 4)
	members := p.gather(4, briefTimeout)
	p.together(members, 1, gatheredParams)
	p.Cut(p.Machines[1:2], p.Machines[2:3])
	p.exits(members[2], 1, "unreachable")
	rest := slices.Delete(members, 2, 3)
	for _, l := range rest {
		l.Await("member_leaving", "m2")
	}
	p.together(rest, 1, gatheredParams)
	for _, l := range rest {
		p.equal("the events of "+l.Name, commonEvents(l, "m3"), "1 member_leaving m2 unreachable")
	}
}
