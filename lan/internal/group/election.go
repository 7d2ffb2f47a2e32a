package group

import "time"

// Vote is for one candidacy of a member. A member that has lost its host stands itself, until it hears an older one stand.
// A vote for another holds until that one withdraws or falls silent, so those who reach each other elect one host.
type Vote struct {
	For       ID
	Candidacy int
}

type election struct {
	lostAt time.Time
	vote   Vote
	// candidacies counts this member's own, so that a vote for an earlier one is not taken for a new one.
	candidacies int
}

// HasLostHost reports whether an election is going on.
func (n *Node) HasLostHost() bool { return !n.lostAt.IsZero() }

// votingTime is how long a candidate waits for the votes that it could do without.
func (n *Node) votingTime() time.Duration { return min(n.Timeout/2, 500*time.Millisecond) }

// patience is how long a vote counts without being repeated.
func (n *Node) patience() time.Duration { return min(max(n.Timeout/2, time.Second), 2*time.Second) }

// LoseHost gives up the host for good.
func (n *Node) LoseHost(now time.Time) {
	switch {
	case n.NoMigration:
		n.End(HostLost, "")
	case !n.HasLostHost():
		n.lostAt = now
		n.elect(now)
	}
}

func (n *Node) elect(now time.Time) {
	if vote := n.choose(now); vote != n.vote {
		n.vote = vote
		n.tellAll(now)
	}
	switch {
	case n.vote.For == n.Self && n.hasWon(now):
		n.takeOver(now)
	case now.Sub(n.lostAt) >= max(n.Timeout, 2*n.patience()):
		n.End(HostLost, "no majority could be reached to elect another")
	}
}

// voter returns a member whose last status still counts.
func (n *Node) voter(id ID, now time.Time) (*peer, bool) {
	p := n.peers[id]
	return p, p != nil && id != n.Host && now.Sub(p.heard) < n.patience()
}

func (n *Node) choose(now time.Time) Vote {
	// A candidate without a vote has a host by now, and its entries are on their way.
	if p, counts := n.voter(n.vote.For, now); counts && (p.status.Vote == n.vote || p.status.Vote == Vote{}) {
		return n.vote
	}
	for _, m := range n.Members {
		if p, counts := n.voter(m.ID, now); counts && m.ID < n.Self && p.status.Vote.For == m.ID {
			return p.status.Vote
		}
	}
	if n.vote.For != n.Self {
		n.candidacies++
	}
	return Vote{n.Self, n.candidacies}
}

// hasWon wants more than half of all members, the lost host counted. Where that and this one were all, one vote has to do.
func (n *Node) hasWon(now time.Time) bool {
	waited, votes, electors := now.Sub(n.lostAt), 1, 1
	for id := range n.peers {
		p, counts := n.voter(id, now)
		if id != n.Host {
			electors++
		}
		switch {
		case !counts:
		case p.status.Seq > n.Seq && waited < 2*n.votingTime():
			// It has seen events that we have not, and is sending them. After a take-over it could not stay.
			return false
		case p.status.Vote == n.vote && p.status.Seq <= n.Seq:
			votes++
		}
	}
	return votes == electors || 2*votes > len(n.Members) && waited >= n.votingTime()
}

// takeOver keeps the members that have not voted. They have the time-out to follow.
func (n *Node) takeOver(now time.Time) {
	for _, m := range n.Members {
		p := n.peers[m.ID]
		if p == nil {
			continue
		}
		p.reached, p.status.Troubles = n.Seq-len(n.log), nil
		missing, onOurLog := n.since(p.status.Position)
		if onOurLog {
			p.reached = p.status.Seq
		}
		if len(missing) > 0 {
			n.effects.Push(m.ID, missing[:min(len(missing), maxPush)])
		}
	}
	n.write(Entry{Kind: TookOver, Member: Member{ID: n.Self}, Session: n.effects.NewSession()}, now)
	n.tellAll(now)
}
