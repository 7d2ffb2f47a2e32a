package agetree

// Cursor lists the items of several trees that lie in a range of positions, oldest first.
// The trees must not change while it is in use. It keeps its memory from one use to the next.
type Cursor[V any] struct {
	low, high float64
	heap      []pending[V]
}

// pending is a run of entries, of which all that are older than the one at next have been dealt with.
type pending[V any] struct {
	age     Age
	entries node[V]
	next    int
}

// Reset forgets all trees and sets the range.
func (c *Cursor[V]) Reset(low, high float64) {
	clear(c.heap)
	c.low, c.high, c.heap = low, high, c.heap[:0]
}

// Add includes a tree.
func (c *Cursor[V]) Add(t Tree[V]) { c.pushOldest(t.root.within(c.low, c.high), nil) }

// Next returns the oldest item that it has not returned yet.
func (c *Cursor[V]) Next() (value V, ok bool) {
	for len(c.heap) > 0 {
		p := c.pop()
		e := &p.entries[p.next]
		c.pushOldest(p.entries, &e.oldest)
		if e.below == nil {
			return e.value, true
		}
		c.pushOldest(e.below.within(c.low, c.high), nil)
	}
	return value, false
}

// pushOldest queues the oldest of some entries, among those that are younger than an age if one is given.
func (c *Cursor[V]) pushOldest(entries node[V], after *Age) {
	p := pending[V]{entries: entries, next: -1}
	for i := range entries {
		if age := entries[i].oldest; (p.next < 0 || age.Before(p.age)) && (after == nil || after.Before(age)) {
			p.age, p.next = age, i
		}
	}
	if p.next >= 0 {
		c.push(p)
	}
}

func (c *Cursor[V]) push(p pending[V]) {
	c.heap = append(c.heap, p)
	i := len(c.heap) - 1
	for i > 0 && p.age.Before(c.heap[(i-1)/2].age) {
		c.heap[i], i = c.heap[(i-1)/2], (i-1)/2
	}
	c.heap[i] = p
}

func (c *Cursor[V]) pop() pending[V] {
	top, size := c.heap[0], len(c.heap)-1
	moved, i := c.heap[size], 0
	for child := 1; child < size; child = 2*i + 1 {
		if child+1 < size && c.heap[child+1].age.Before(c.heap[child].age) {
			child++
		}
		if !c.heap[child].age.Before(moved.age) {
			break
		}
		c.heap[i], i = c.heap[child], child
	}
	c.heap[i], c.heap[size] = moved, pending[V]{}
	c.heap = c.heap[:size]
	return top
}
