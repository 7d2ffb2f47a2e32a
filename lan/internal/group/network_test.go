package group

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const timeout = 2 * time.Second

// network runs nodes on virtual time. Statuses are lost and overtaken; entries arrive in order, late if a link is down.
type network struct {
	t        *testing.T
	random   *rand.Rand
	now      time.Time
	loss     float64
	members  []*member
	sessions int
	// down holds the links that carry nothing, by the members' places in members.
	down     map[[2]int]bool
	statuses []flight
	streams  map[[2]int][]flight
}

type flight struct {
	from, to int
	at       time.Time
	status   Status
	entries  []Entry
}

type member struct {
	*Node
	net    *network
	place  int
	places map[ID]int
	killed bool
	ended  Reason
	// seen holds each position that it has been at, with the state there.
	seen []State
}

func newNetwork(t *testing.T, seed uint64, size int, clientServer bool) *network {
	net := &network{t: t, random: rand.New(rand.NewPCG(seed, 1)), now: time.Unix(1e9, 0), down: map[[2]int]bool{}, streams: map[[2]int][]flight{}}
	host := net.newMember()
	host.enter(Found(Rules{Title: "t", PublicSlots: MaxSlots, Timeout: timeout, ClientServer: clientServer}, host.identity(), nil, host, net.now))
	for range size - 1 {
		net.join(host)
	}
	net.run(timeout / 4)
	return net
}

func (net *network) newMember() *member {
	m := &member{net: net, place: len(net.members), places: map[ID]int{}}
	net.members = append(net.members, m)
	return m
}

func (m *member) identity() Member { return Member{Name: fmt.Sprint("m", m.place)} }

func (m *member) enter(n *Node) {
	m.Node = n
	m.note(n.State)
}

func (m *member) note(s State) {
	m.seen = append(m.seen, s)
	for _, other := range s.Members {
		var place int
		_, _ = fmt.Sscanf(other.Name, "m%d", &place)
		m.places[other.ID] = place
	}
}

// join puts the newcomer on the host's side of every split.
func (net *network) join(host *member) {
	m := net.newMember()
	for other := range net.members {
		net.down[[2]int{m.place, other}], net.down[[2]int{other, m.place}] = net.down[[2]int{host.place, other}], net.down[[2]int{other, host.place}]
	}
	welcome, _ := host.Admit(m.identity(), "", net.now)
	if err := welcome.State.Validate(); err != nil {
		net.t.Fatal(err)
	}
	m.enter(Enter(welcome, m, net.now))
}

func (m *member) runs() bool { return !m.killed && m.ended == "" }

func (m *member) NewSession() string {
	m.net.sessions++
	return fmt.Sprint("s", m.net.sessions)
}

func (m *member) Applied(e Entry, before, after State) {
	if e.After != before.Position {
		m.net.t.Fatalf("member %d at %v has applied an entry that was written behind %v", m.place, before.Position, e.After)
	}
	m.note(after)
}

func (m *member) Ended(reason Reason, _ string) { m.ended = reason }

func (net *network) delay() time.Time {
	return net.now.Add(time.Duration(net.random.IntN(30)) * time.Millisecond)
}

func (m *member) Push(to ID, entries []Entry) {
	link := [2]int{m.place, m.places[to]}
	at := m.net.delay()
	if m.net.random.Float64() < m.net.loss {
		at = at.Add(100 * time.Millisecond)
	}
	m.net.streams[link] = append(m.net.streams[link], flight{from: link[0], to: link[1], at: at, entries: slices.Clone(entries)})
}

func (m *member) Tell(to ID, status Status) {
	if _, isMember := m.Member(to); isMember && m.Needs(to, m.net.now) && m.net.random.Float64() >= m.net.loss {
		m.net.statuses = append(m.net.statuses, flight{from: m.place, to: m.places[to], at: m.net.delay(), status: status})
	}
}

// sender returns the id by which the receiver knows who sent f, as it would by the link's key.
func (net *network) sender(f flight) (ID, bool) {
	to, id := net.members[f.to], net.members[f.from].Self
	return id, to.runs() && to.places[id] == f.from
}

func (net *network) run(span time.Duration) {
	const step = 10 * time.Millisecond
	for end := net.now.Add(span); net.now.Before(end); {
		net.now = net.now.Add(step)
		arrived := net.statuses
		net.statuses = nil
		for _, f := range arrived {
			if f.at.After(net.now) {
				net.statuses = append(net.statuses, f)
			} else if id, ok := net.sender(f); ok && !net.down[[2]int{f.from, f.to}] {
				net.members[f.to].Hear(id, f.status, net.now)
			}
		}
		for _, m := range net.members {
			for _, from := range net.members {
				net.deliver([2]int{from.place, m.place})
			}
			if m.runs() && (net.now.UnixMilli()/10+int64(m.place))%5 == 0 {
				m.Tick(net.now)
			}
		}
	}
}

func (net *network) deliver(link [2]int) {
	for len(net.streams[link]) > 0 && !net.streams[link][0].at.After(net.now) && !net.down[link] && !net.members[link[0]].killed {
		f := net.streams[link][0]
		net.streams[link] = net.streams[link][1:]
		if id, ok := net.sender(f); ok {
			net.members[f.to].Receive(id, f.entries, net.now)
		}
	}
}

func (net *network) cut(a, b int) { net.down[[2]int{a, b}], net.down[[2]int{b, a}] = true, true }

// split cuts the members at the given places off from the rest.
func (net *network) split(side ...int) {
	for _, a := range side {
		for b := range net.members {
			if !slices.Contains(side, b) {
				net.cut(a, b)
			}
		}
	}
}

func (net *network) running() []*member {
	return slices.DeleteFunc(slices.Clone(net.members), func(m *member) bool { return !m.runs() })
}

// outcome describes each member: the place of its host with the term, or why it is out.
func (net *network) outcome() string {
	var all []string
	for _, m := range net.members {
		switch {
		case m.killed:
			all = append(all, "killed")
		case m.ended != "":
			all = append(all, string(m.ended))
		case m.HasLostHost():
			all = append(all, "electing")
		default:
			all = append(all, fmt.Sprintf("%d@%d", m.places[m.Host], m.Term))
		}
	}
	return fmt.Sprint(all)
}

// checkHistory wants everybody who was at a position to have had the same state there, and to have come from the same one.
func (net *network) checkHistory() {
	net.t.Helper()
	states, parents := map[Position]string{}, map[Position]Position{}
	hosts := map[string]int{}
	for _, m := range net.members {
		for i, s := range m.seen {
			text := fmt.Sprint(s)
			if other, ok := states[s.Position]; ok && other != text {
				net.t.Fatalf("two states at %v:\n%s\n%s", s.Position, other, text)
			}
			if states[s.Position] = text; i > 0 {
				if parent, ok := parents[s.Position]; ok && parent != m.seen[i-1].Position || s.Seq != m.seen[i-1].Seq+1 {
					net.t.Fatalf("member %d came to %v from %v, and another from %v", m.place, s.Position, m.seen[i-1].Position, parent)
				}
				parents[s.Position] = m.seen[i-1].Position
			}
			if host, ok := hosts[s.Session]; s.Host == m.Self && ok && host != m.place {
				net.t.Fatalf("members %d and %d have both hosted %s", host, m.place, s.Session)
			} else if s.Host == m.Self {
				hosts[s.Session] = m.place
			}
		}
	}
}

// checkSettled wants each running member to be level with a running host, whose roster is exactly those who follow it.
func (net *network) checkSettled() {
	net.t.Helper()
	followers := map[int]int{}
	for _, m := range net.running() {
		host := net.members[m.places[m.Host]]
		if m.HasLostHost() || !host.runs() || !host.IsHost() || host.Position != m.Position {
			net.t.Fatalf("member %d at %v is not level with its host at %v: %s", m.place, m.Position, host.Position, net.outcome())
		}
		followers[host.place]++
	}
	for place, count := range followers {
		if host := net.members[place]; len(host.Members) != count || len(host.log) != 0 {
			net.t.Fatalf("host %d has %d followers, %d members and keeps %d entries: %s", place, count, len(host.Members), len(host.log), net.outcome())
		}
	}
}
