package group

import (
	"bytes"
	"net/netip"
	"slices"
	"time"
)

// write makes a change. Only the host may, or a member that takes over.
func (n *Node) write(e Entry, now time.Time) {
	e.After = n.Position
	for _, m := range n.Members {
		if m.ID != n.Self {
			n.effects.Push(m.ID, []Entry{e})
		}
	}
	n.apply(e, now)
}

// IsBanned reports whether a newcomer's address is.
func (n *Node) IsBanned(address netip.Addr) bool { return slices.Contains(n.Bans, address) }

// Admit adds a member to the session that this one hosts. invitation is empty or the key of an unused one,
// which gives a private slot if one is free. It reports false if there is no slot.
func (n *Node) Admit(m Member, invitation string, now time.Time) (Welcome, bool) {
	public, private := n.Used()
	m.ID, m.Private = n.LastID+1, invitation != "" && private < n.PrivateSlots
	if !m.Private && public >= n.PublicSlots {
		return Welcome{}, false
	}
	n.write(Entry{Kind: Joined, Member: m, Invitation: invitation}, now)
	return Welcome{State: n.State, Log: slices.Clone(n.log[max(0, len(n.log)-maxPush):])}, true
}

// Remove takes a member out of the session that this one hosts. The host may remove itself.
func (n *Node) Remove(id ID, reason Reason, text string, now time.Time) {
	if _, isMember := n.Member(id); !isMember {
		return
	}
	if id == n.Self && n.NoMigration {
		n.write(Entry{Kind: Closed}, now)
	} else {
		n.write(Entry{Kind: Removed, Member: Member{ID: id}, Reason: reason, Text: text}, now)
	}
}

// SetParams replaces the valid, encoded parameters of the session that this member hosts.
func (n *Node) SetParams(params []byte, now time.Time) {
	if !bytes.Equal(params, n.Params) {
		n.write(Entry{Kind: ParamsSet, Params: params}, now)
	}
}

// Invite adds the key of an invitation to the session that this member hosts.
func (n *Node) Invite(key string, now time.Time) { n.write(Entry{Kind: Invited, Invitation: key}, now) }

// Close ends the session that this member hosts, for everybody.
func (n *Node) Close(now time.Time) { n.write(Entry{Kind: Closed}, now) }

// IsAhead reports whether the host has written so much that every member is far behind.
func (n *Node) IsAhead() bool {
	for _, p := range n.peers {
		if n.Seq-p.reached < maxLag/4 {
			return false
		}
	}
	return len(n.peers) > 0
}

func (n *Node) stable() int {
	stable := n.Seq
	for _, p := range n.peers {
		stable = min(stable, p.reached)
	}
	return stable
}
