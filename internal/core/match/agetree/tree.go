// Package agetree is an ordered set whose items have a position, an age and a weight. Beside what any
// search tree does, it weighs a range of positions and lists that range oldest first, in logarithmic time.
package agetree

import "slices"

// Age orders items from old to young. Serial breaks ties, and differs between any two items of a tree.
type Age struct {
	Created int64
	Serial  uint64
}

// Before reports whether a is the older one.
func (a Age) Before(b Age) bool {
	return a.Created < b.Created || a.Created == b.Created && a.Serial < b.Serial
}

// Key orders the items of a tree: by position, then by age.
type Key struct {
	Position float64
	Age      Age
}

// Before reports whether k is the lower one.
func (k Key) Before(other Key) bool {
	return k.Position < other.Position || k.Position == other.Position && k.Age.Before(other.Age)
}

// Tree is a B+ tree. The zero value is empty.
type Tree[V any] struct{ root node[V] }

// node is a run of entries in order. Either all are items, or all stand for nodes below.
type node[V any] []entry[V]

type entry[V any] struct {
	// key, oldest and weight are an item's own, or the lowest, the oldest and the sum of all items below.
	key    Key
	oldest Age
	weight int
	below  *node[V]
	value  V
}

// fanout is the most entries of a node, which then takes a KiB.
const fanout = 15

// over returns the entry that stands for a node.
func over[V any](n *node[V]) entry[V] {
	e := entry[V]{key: (*n)[0].key, oldest: (*n)[0].oldest, below: n}
	for i := range *n {
		if e.weight += (*n)[i].weight; (*n)[i].oldest.Before(e.oldest) {
			e.oldest = (*n)[i].oldest
		}
	}
	return e
}

// upTo returns how many entries have a key that is not above the given one.
// It scans, because nodes are short and memory is fastest when it is read in order.
func (n node[V]) upTo(key Key) int {
	for i := range n {
		if key.Before(n[i].key) {
			return i
		}
	}
	return len(n)
}

func (n node[V]) isLeaf() bool { return len(n) == 0 || n[0].below == nil }

// Empty reports whether the tree has no items.
func (t Tree[V]) Empty() bool { return len(t.root) == 0 }

// Insert adds an item whose key is not in the tree.
func (t *Tree[V]) Insert(key Key, weight int, value V) {
	if len(t.root) == fanout {
		t.root = node[V]{over(newNode(t.root))}
	}
	n := &t.root
	for !n.isLeaf() {
		at := max(0, n.upTo(key)-1)
		if below := (*n)[at].below; len(*below) == fanout {
			*n = slices.Insert(*n, at+1, over(below.split(key)))
			(*n)[at] = over(below)
			at = max(0, n.upTo(key)-1)
		}
		e := &(*n)[at]
		if key.Before(e.key) {
			e.key = key
		}
		if key.Age.Before(e.oldest) {
			e.oldest = key.Age
		}
		e.weight, n = e.weight+weight, e.below
	}
	*n = slices.Insert(*n, n.upTo(key), entry[V]{key: key, oldest: key.Age, weight: weight, value: value})
}

// newNode copies some entries. It keeps them beside the slice that points to them, which saves a cache miss.
func newNode[V any](entries node[V]) *node[V] {
	block := new(struct {
		node node[V]
		room [fanout]entry[V]
	})
	block.node = append(block.room[:0], entries...)
	return &block.node
}

// split moves the upper part of a full node into a new one, to make room for a key.
// That part is small if the key comes last, so that items added in order leave full nodes behind.
func (n *node[V]) split(key Key) *node[V] {
	at := fanout / 2
	if (*n)[fanout-1].key.Before(key) {
		at = fanout - 2
	}
	higher := newNode((*n)[at:])
	*n = slices.Delete(*n, at, fanout)
	return higher
}

// Delete removes the item with a key, if there is one.
func (t *Tree[V]) Delete(key Key) {
	t.root.delete(key)
	for len(t.root) == 1 && !t.root.isLeaf() {
		t.root = *t.root[0].below
	}
}

func (n *node[V]) delete(key Key) (weight int) {
	at := n.upTo(key) - 1
	if at < 0 {
		return 0
	}
	e := &(*n)[at]
	if e.below == nil {
		if e.key == key {
			weight = e.weight
			*n = slices.Delete(*n, at, at+1)
		}
		return weight
	}
	weight = e.below.delete(key)
	switch {
	case len(*e.below) == 0:
		*n = slices.Delete(*n, at, at+1)
		return weight
	case e.oldest == key.Age || e.key == key:
		*e = over(e.below)
	default:
		e.weight -= weight
	}
	if len(*e.below) < fanout/4 && !n.merge(at) {
		n.merge(at - 1)
	}
	return weight
}

// merge joins the nodes below an entry and the next, if they fit into one.
func (n *node[V]) merge(at int) bool {
	if at < 0 || at+1 >= len(*n) || len(*(*n)[at].below)+len(*(*n)[at+1].below) >= fanout {
		return false
	}
	lower := (*n)[at].below
	*lower = append(*lower, *(*n)[at+1].below...)
	(*n)[at] = over(lower)
	*n = slices.Delete(*n, at+1, at+2)
	return true
}

// First returns the item with the lowest key.
func (t Tree[V]) First() (value V, ok bool) {
	n := t.root
	for !n.isLeaf() {
		n = *n[0].below
	}
	if len(n) == 0 {
		return value, false
	}
	return n[0].value, true
}
