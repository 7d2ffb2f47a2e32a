package match

import "maps"

// table is a map that gives its memory back when it has lost most of its entries, which Go's maps do not.
type table[K comparable, V any] struct {
	entries map[K]V
	peak    int
}

func (t *table[K, V]) put(key K, value V) {
	if t.entries == nil {
		t.entries = map[K]V{}
	}
	t.entries[key] = value
	t.peak = max(t.peak, len(t.entries))
}

func (t *table[K, V]) drop(key K) {
	delete(t.entries, key)
	if t.peak > 256 && len(t.entries) < t.peak/8 {
		smaller := make(map[K]V, len(t.entries))
		maps.Copy(smaller, t.entries)
		t.entries, t.peak = smaller, len(smaller)
	}
}

// symbol is an interned string: within a pool, equal strings are the same pointer.
type symbol struct {
	text string
	hash uint64
	// counted and listed are the tally's round and list that last saw the symbol.
	counted, listed uint64
	count, users    int32
}

// symbols keeps each string for as long as a ticket or a rule uses it.
type symbols struct {
	byText table[string, *symbol]
	serial uint64
}

func (s *symbols) intern(text string) *symbol {
	sym := s.byText.entries[text]
	if sym == nil {
		s.serial++
		sym = &symbol{text: text, hash: mix(0, s.serial)}
		s.byText.put(text, sym)
	}
	sym.users++
	return sym
}

func (s *symbols) release(sym *symbol) {
	if sym.users--; sym.users == 0 {
		s.byText.drop(sym.text)
	}
}

// mix folds a value into a hash.
func mix(hash, value uint64) uint64 {
	x := (hash + value + 1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>31) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>29) * 0x94d049bb133111eb
	return x ^ x>>32
}

// tally counts the lists that hold each string. The counts live in the symbols, so it needs no map.
type tally struct {
	round, list uint64
	distinct    int
}

// of starts afresh with some lists.
func (t *tally) of(lists [][]*symbol) {
	t.round, t.distinct = t.round+1, 0
	for _, list := range lists {
		t.list++
		for _, sym := range list {
			if sym.counted != t.round {
				sym.counted, sym.count = t.round, 0
				t.distinct++
			}
			if sym.listed != t.list {
				sym.listed = t.list
				sym.count++
			}
		}
	}
}

func (t *tally) holders(sym *symbol) int {
	if sym.counted != t.round {
		return 0
	}
	return int(sym.count)
}

// appendCommon appends the strings that all of some lists hold.
func (t *tally) appendCommon(common []*symbol, lists [][]*symbol) []*symbol {
	if len(lists) == 0 {
		return common
	}
	t.of(lists)
	t.list++
	for _, sym := range lists[0] {
		if int(sym.count) == len(lists) && sym.listed != t.list {
			sym.listed, common = t.list, append(common, sym)
		}
	}
	return common
}

// overlap returns how many different strings of a list were counted.
func (t *tally) overlap(list []*symbol) (count int) {
	t.list++
	for _, sym := range list {
		if sym.counted == t.round && sym.listed != t.list {
			sym.listed = t.list
			count++
		}
	}
	return count
}

// fingerprint is the same for lists that are equal as sets.
func (t *tally) fingerprint(list []*symbol) (hash uint64) {
	t.list++
	for _, sym := range list {
		if sym.listed != t.list {
			sym.listed, hash = t.list, hash+sym.hash
		}
	}
	return hash
}
