package agetree

// within returns the entries that may have items with a position from low to high.
func (n node[V]) within(low, high float64) node[V] {
	start := 0
	for start < len(n) && n[start].key.Position < low {
		start++
	}
	end := start
	for end < len(n) && n[end].key.Position <= high {
		end++
	}
	if start > 0 && !n.isLeaf() {
		start--
	}
	return n[start:end]
}

// Weight returns the weight of the items with a position from low to high. If that is above plenty, it may return more.
func (t Tree[V]) Weight(low, high float64, plenty int) int { return t.root.weigh(low, high, plenty) }

func (n node[V]) weigh(low, high float64, plenty int) (weight int) {
	n = n.within(low, high)
	for i := range n {
		weight += n[i].weight
	}
	if n.isLeaf() {
		return weight
	}
	// Only the first and the last entry can reach out of the range.
	first, last := &n[0], &n[len(n)-1]
	if first == last {
		return first.below.weigh(low, high, plenty)
	}
	inner := weight - first.weight - last.weight
	if inner > plenty {
		return weight
	}
	return inner + first.below.weigh(low, high, plenty-inner) + last.below.weigh(low, high, plenty-inner)
}

// AppendFrom appends items in rising order, from a key up to the position high, until the list has a length of limit.
func (t Tree[V]) AppendFrom(list []V, from Key, high float64, limit int) []V {
	return t.root.appendFrom(list, from, high, limit)
}

func (n node[V]) appendFrom(list []V, from Key, high float64, limit int) []V {
	for i := max(0, n.upTo(from)-1); i < len(n) && len(list) < limit && n[i].key.Position <= high; i++ {
		if e := &n[i]; e.below != nil {
			list = e.below.appendFrom(list, from, high, limit)
		} else if !e.key.Before(from) {
			list = append(list, e.value)
		}
	}
	return list
}

// AppendBefore appends items in falling order, from just before a key down to the position low, until the list has a length of limit.
func (t Tree[V]) AppendBefore(list []V, before Key, low float64, limit int) []V {
	return t.root.appendBefore(list, before, low, limit)
}

func (n node[V]) appendBefore(list []V, before Key, low float64, limit int) []V {
	for i := n.upTo(before) - 1; i >= 0 && len(list) < limit; i-- {
		e := &n[i]
		if e.below != nil {
			list = e.below.appendBefore(list, before, low, limit)
		} else if e.key.Before(before) && e.key.Position >= low {
			list = append(list, e.value)
		}
		if e.key.Position < low {
			break
		}
	}
	return list
}
