package state

import (
	"iter"
	"maps"
	"slices"

	"github.com/berth/berth/internal/core/record"
)

// anyTable lets the journal restore a table of any type.
type anyTable interface {
	set(id string, value record.Record)
}

// Table holds the live records of one kind, and journals each write.
type Table[T record.Record] struct {
	rows     map[string]*T
	watchers []func(before, after *T)
	journal  *[]Change
}

func newTable[T record.Record](journal *[]Change) *Table[T] {
	return &Table[T]{rows: map[string]*T{}, journal: journal}
}

// Get returns a copy of a record.
func (t *Table[T]) Get(id string) (value T, ok bool) {
	if row := t.rows[id]; row != nil {
		return *row, true
	}
	return value, false
}

// Has reports whether a record exists and matches, without copying it.
func (t *Table[T]) Has(id string, match func(*T) bool) bool {
	row := t.rows[id]
	return row != nil && match(row)
}

// Len counts the records.
func (t *Table[T]) Len() int { return len(t.rows) }

// All yields every record in the order of ids. The caller may write to the table meanwhile.
func (t *Table[T]) All() iter.Seq[T] { return t.each(slices.Sorted(maps.Keys(t.rows))) }

// Where is All for the records that match, and costs less where few do.
func (t *Table[T]) Where(match func(*T) bool) iter.Seq[T] {
	var ids []string
	for id, row := range t.rows {
		if match(row) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return t.each(ids)
}

// OfProject returns a project's records, oldest first.
func (t *Table[T]) OfProject(project string) []T {
	return slices.Collect(t.Where(func(r *T) bool { return (*r).Meta().Project == project }))
}

func (t *Table[T]) each(ids []string) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, id := range ids {
			if row := t.rows[id]; row != nil && !yield(*row) {
				return
			}
		}
	}
}

// Put creates or replaces a record.
func (t *Table[T]) Put(value T) { t.write(value.Meta().ID, value) }

// Delete removes a record from memory and from the store.
func (t *Table[T]) Delete(id string) { t.write(id, nil) }

func (t *Table[T]) write(id string, value record.Record) {
	change := Change{New: value, table: t, id: id}
	if row := t.rows[id]; row != nil {
		change.Old = *row
	}
	*t.journal = append(*t.journal, change)
	t.set(id, value)
}

func (t *Table[T]) set(id string, value record.Record) {
	before := t.rows[id]
	var after *T
	if typed, ok := value.(T); ok {
		after = &typed
		t.rows[id] = after
	} else {
		delete(t.rows, id)
	}
	for _, watch := range t.watchers {
		watch(before, after)
	}
}

// onWrite calls watch with each record that is put into a table, or put back by an undo.
func onWrite[T record.Record](table *Table[T], watch func(*T)) {
	table.watchers = append(table.watchers, func(_, after *T) {
		if after != nil {
			watch(after)
		}
	})
}

// Index groups a table's records by a key. Within a group they are in the order of ids, which is that of creation.
type Index[K comparable, T record.Record] struct {
	table  *Table[T]
	groups map[K][]string
}

// newIndex indexes the records for which key returns true.
func newIndex[K comparable, T record.Record](table *Table[T], key func(*T) (K, bool)) *Index[K, T] {
	index := &Index[K, T]{table: table, groups: map[K][]string{}}
	keyOf := func(row *T) (k K, ok bool) {
		if row == nil {
			return k, false
		}
		return key(row)
	}
	table.watchers = append(table.watchers, func(before, after *T) {
		oldKey, was := keyOf(before)
		newKey, is := keyOf(after)
		if was && is && oldKey == newKey {
			return
		}
		if was {
			index.remove(oldKey, (*before).Meta().ID)
		}
		if is {
			index.add(newKey, (*after).Meta().ID)
		}
	})
	return index
}

func (x *Index[K, T]) add(key K, id string) {
	at, _ := slices.BinarySearch(x.groups[key], id)
	x.groups[key] = slices.Insert(x.groups[key], at, id)
}

func (x *Index[K, T]) remove(key K, id string) {
	group := x.groups[key]
	at, _ := slices.BinarySearch(group, id)
	switch {
	case len(group) == 1:
		delete(x.groups, key)
	case at == 0:
		x.groups[key] = group[1:]
	default:
		x.groups[key] = slices.Delete(group, at, at+1)
	}
}

// Count returns the size of a group.
func (x *Index[K, T]) Count(key K) int { return len(x.groups[key]) }

// First returns the oldest record of a group.
func (x *Index[K, T]) First(key K) (value T, ok bool) { return x.table.Get(x.FirstID(key)) }

// FirstID returns that record's id, or "" for an empty group.
func (x *Index[K, T]) FirstID(key K) string {
	if group := x.groups[key]; len(group) > 0 {
		return group[0]
	}
	return ""
}

// All yields the records that are in a group at the time of the call, each as it is when its turn comes.
func (x *Index[K, T]) All(key K) iter.Seq[T] { return x.table.each(x.IDs(key)) }

// Where is All for the records of a group that match, and costs less where few do.
func (x *Index[K, T]) Where(key K, match func(*T) bool) iter.Seq[T] {
	var ids []string
	for _, id := range x.groups[key] {
		if match(x.table.rows[id]) {
			ids = append(ids, id)
		}
	}
	return x.table.each(ids)
}

// Scan is All without copies, for a caller that writes neither to the table nor to the records.
func (x *Index[K, T]) Scan(key K) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, id := range x.groups[key] {
			if !yield(x.table.rows[id]) {
				return
			}
		}
	}
}

// IDs returns a copy of a group.
func (x *Index[K, T]) IDs(key K) []string { return slices.Clone(x.groups[key]) }
