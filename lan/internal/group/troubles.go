package group

import (
	"cmp"
	"time"
)

// maxTroubles keeps a status within a datagram.
const maxTroubles = 32

// Trouble is a link of the mesh that has been quiet for half the time-out.
type Trouble struct {
	With ID
	// Due says that it is the whole time-out by now, and Slow that the other member did not take what it was sent.
	Due  bool `json:",omitzero"`
	Slow bool `json:",omitzero"`
}

// Slow notes that a member has not taken what it was sent, so that messages to it are lost. One of the two has to go.
func (n *Node) Slow(id ID) {
	if p := n.peers[id]; p != nil {
		p.slow = true
	}
}

func (n *Node) troubles(now time.Time) (troubles []Trouble) {
	for _, m := range n.Members {
		p := n.peers[m.ID]
		if p != nil && m.ID != n.Host && (p.slow || now.Sub(p.agreed) >= n.Timeout/2) && len(troubles) < maxTroubles {
			troubles = append(troubles, Trouble{With: m.ID, Due: p.slow || now.Sub(p.agreed) >= n.Timeout, Slow: p.slow})
		}
	}
	return troubles
}

// dropTroubled removes the members that the host does not hear, and then as few as it takes to make the mesh whole.
func (n *Node) dropTroubled(now time.Time) {
	for _, m := range n.Members {
		switch p := n.peers[m.ID]; {
		case p == nil:
		case p.slow || n.Seq-p.reached > maxLag:
			n.Remove(m.ID, TooSlow, "", now)
		case now.Sub(p.agreed) >= n.Timeout:
			n.Remove(m.ID, TimedOut, "", now)
		}
	}
	for id, reason := n.worstLinked(now); id != 0; id, reason = n.worstLinked(now) {
		n.Remove(id, reason, "", now)
	}
}

// worstLinked returns, of the members at a link that is due, the one with the most troubled links.
// Among equals that is one who is too slow, and then the youngest.
func (n *Node) worstLinked(now time.Time) (worst ID, reason Reason) {
	// One that the host does not hear either is left to its own time-out, and counts against nobody.
	counts := func(id ID) bool { return n.peers[id] != nil && now.Sub(n.peers[id].agreed) < n.Timeout/2 }
	links, due, slow := map[[2]ID]bool{}, map[ID]bool{}, map[ID]int{}
	for id, p := range n.peers {
		for _, t := range p.status.Troubles {
			if !counts(id) || !counts(t.With) {
				continue
			}
			links[[2]ID{min(id, t.With), max(id, t.With)}] = true
			if t.Due {
				due[id], due[t.With] = true, true
			}
			if t.Slow {
				slow[t.With] = 1
			}
		}
	}
	troubled := map[ID]int{}
	for link := range links {
		troubled[link[0]]++
		troubled[link[1]]++
	}
	for id := range due {
		if cmp.Or(cmp.Compare(troubled[id], troubled[worst]), cmp.Compare(slow[id], slow[worst]), cmp.Compare(id, worst)) > 0 {
			worst = id
		}
	}
	if slow[worst] > 0 {
		return worst, TooSlow
	}
	return worst, Unreachable
}
