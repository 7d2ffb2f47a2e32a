package group

import "time"

const (
	// maxLag is how many entries a member may fall behind before the host drops it.
	maxLag = 4096
	// maxPush bounds the entries of one message.
	maxPush = 256
)

// Status is what a member keeps telling those that it has a link to. A newer one replaces all before it, so any may be lost.
type Status struct {
	Number int
	Position
	// Stable is how far the host knows every member to have come.
	Stable int `json:",omitzero"`
	// Vote is set once the member has lost its host.
	Vote     Vote      `json:",omitzero"`
	Troubles []Trouble `json:",omitzero"`
}

// Effects is how a node acts. Its methods must not block, or call the node.
type Effects interface {
	// Push sends entries, which arrive in order unless the link breaks.
	Push(to ID, entries []Entry)
	// Tell sends a status, if there is a link.
	Tell(to ID, status Status)
	Applied(e Entry, before, after State)
	// Ended is the last call.
	Ended(reason Reason, text string)
	// NewSession draws an id that nobody else will.
	NewSession() string
}

// Node is one member's part. One goroutine uses it at a time, and none after it has ended.
type Node struct {
	State
	Self ID

	effects Effects
	// log holds the latest entries, which some member may still lack.
	log   []Entry
	peers map[ID]*peer
	ended bool

	statuses         int
	toldAt, tickedAt time.Time
	election
}

type peer struct {
	status Status
	// heard is the time of its last status, and agreed that of its last one that followed our host.
	heard, agreed time.Time
	// reached is how far it has come on our log.
	reached  int
	pushedAt time.Time
	slow     bool
}

// Found returns the node of a session's first host. It has a private slot if there is one.
func Found(rules Rules, host Member, params []byte, effects Effects, now time.Time) *Node {
	host.ID, host.Private = 1, rules.PrivateSlots > 0
	s := State{Rules: rules, Position: Position{Session: effects.NewSession()}, Term: 1, Host: 1, LastID: 1, Members: []Member{host}, Params: params}
	return Enter(Welcome{State: s}, effects, now)
}

// Welcome is what a newcomer starts from. It is the last of the members.
type Welcome struct {
	State State
	Log   []Entry
}

// Enter returns the node of a newcomer whose state is valid.
func Enter(w Welcome, effects Effects, now time.Time) *Node {
	n := &Node{State: w.State, Self: w.State.Members[len(w.State.Members)-1].ID, effects: effects, log: w.Log, peers: map[ID]*peer{}, tickedAt: now}
	for _, m := range n.Members[:len(n.Members)-1] {
		n.peers[m.ID] = &peer{heard: now, agreed: now}
	}
	return n
}

// IsHost reports whether this member hosts.
func (n *Node) IsHost() bool { return n.Host == n.Self }

// Beat is the longest time between two statuses.
func (n *Node) Beat() time.Duration {
	if n.HasLostHost() {
		return TickEvery
	}
	return min(max(n.Timeout/20, TickEvery), 250*time.Millisecond)
}

// TickEvery is how often Tick has to be called.
const TickEvery = 50 * time.Millisecond

// Needs reports whether there should be a link to a member. Clients link to each other only to elect a host, and begin
// when theirs has been quiet for half the time-out, so that the election does not have to wait for that.
func (n *Node) Needs(id ID, now time.Time) bool {
	if !n.ClientServer || n.IsHost() || id == n.Host {
		return true
	}
	return !n.NoMigration && (n.HasLostHost() || now.Sub(n.peers[n.Host].agreed) > n.Timeout/2)
}

// Tick does what falls due without any message.
func (n *Node) Tick(now time.Time) {
	if pause := now.Sub(n.tickedAt); pause > n.Timeout/2 {
		// This process was not running, and has yet to read what the others have said.
		n.hearAll(now)
	}
	n.tickedAt = now
	switch {
	case n.IsHost():
		n.dropTroubled(now)
		n.trim(n.stable())
	case n.HasLostHost():
		n.elect(now)
	case n.peers[n.Host].slow:
		n.End(Unreachable, "")
	case now.Sub(n.peers[n.Host].agreed) >= n.Timeout:
		n.LoseHost(now)
	}
	if now.Sub(n.toldAt) > n.Beat()-TickEvery/2 {
		n.tellAll(now)
	}
}

func (n *Node) hearAll(now time.Time) {
	for _, p := range n.peers {
		p.agreed = now
	}
}

func (n *Node) status(now time.Time) Status {
	n.statuses++
	status := Status{Number: n.statuses, Position: n.Position, Vote: n.vote}
	if n.IsHost() {
		status.Stable = n.stable()
	} else if !n.ClientServer && !n.HasLostHost() {
		status.Troubles = n.troubles(now)
	}
	return status
}

func (n *Node) tellAll(now time.Time) {
	status := n.status(now)
	n.toldAt = now
	for _, m := range n.Members {
		if m.ID != n.Self && !n.ended {
			n.effects.Tell(m.ID, status)
		}
	}
}

// Linked sends a status at once over a new link.
func (n *Node) Linked(id ID, now time.Time) { n.effects.Tell(id, n.status(now)) }

// Hear takes in a member's status.
func (n *Node) Hear(from ID, status Status, now time.Time) {
	p := n.peers[from]
	if p == nil || status.Number <= p.status.Number {
		return
	}
	p.status, p.heard = status, now
	follows := status.Vote == Vote{}
	if follows && status.Session == n.Session {
		p.agreed = now
		if from == n.Host && status.Seq <= n.Seq {
			// Any earlier, and the host may have stopped counting a member that we do not know to be gone.
			n.trim(status.Stable)
		}
	}
	if missing, onOurLog := n.since(status.Position); onOurLog {
		advanced := status.Seq > p.reached
		p.reached = max(p.reached, status.Seq)
		// Anyone helps a member without a host. Otherwise the entries are most likely on their way.
		if due := now.Sub(p.pushedAt) >= 2*n.Beat(); len(missing) > 0 && (!follows && (due || advanced) || n.IsHost() && due && !advanced) {
			p.pushedAt = now
			n.effects.Push(from, missing[:min(len(missing), maxPush)])
		}
	}
	if n.HasLostHost() {
		n.elect(now)
	}
}

// since returns the entries behind a position, if that is one of ours.
func (n *Node) since(position Position) (entries []Entry, onOurLog bool) {
	if i := len(n.log) - (n.Seq - position.Seq); i >= 0 && i < len(n.log) && n.log[i].After == position {
		return n.log[i:], true
	}
	return nil, position == n.Position
}

func (n *Node) trim(stable int) {
	n.log = n.log[len(n.log)-min(max(n.Seq-stable, 0), len(n.log)):]
}

// Receive takes in entries: from the host, or from anyone once that is lost. It skips those that do not come next.
func (n *Node) Receive(from ID, entries []Entry, now time.Time) {
	before := n.Position
	for _, e := range entries {
		if !n.ended && n.peers[from] != nil && (from == n.Host || n.HasLostHost()) && n.allows(e) && (e.Kind != TookOver || e.Member.ID != n.Self) {
			n.apply(e, now)
		}
	}
	switch {
	case n.ended || n.Position == before:
	case n.HasLostHost() || n.Session != before.Session:
		n.tellAll(now)
	default:
		n.effects.Tell(n.Host, n.status(now))
	}
}

func (n *Node) apply(e Entry, now time.Time) {
	before := n.State
	n.State, n.log = before.after(e), append(n.log, e)
	n.trim(n.Seq - 2*maxLag)
	switch e.Kind {
	case Joined:
		n.peers[e.Member.ID] = &peer{heard: now, agreed: now, reached: n.Seq}
	case Removed:
		delete(n.peers, e.Member.ID)
	case TookOver:
		delete(n.peers, before.Host)
		n.election = election{candidacies: n.candidacies}
		n.hearAll(now)
	}
	n.effects.Applied(e, before, n.State)
	switch {
	case e.Kind == Closed:
		n.End(HostEnded, "")
	case e.Kind == Removed && e.Member.ID == n.Self:
		n.End(e.Reason, e.Text)
	case e.Kind == Removed && e.Member.ID == n.Host:
		n.LoseHost(now)
	}
}

// End ends this member's part, without a word to the others.
func (n *Node) End(reason Reason, text string) {
	if !n.ended {
		n.ended = true
		n.effects.Ended(reason, text)
	}
}
