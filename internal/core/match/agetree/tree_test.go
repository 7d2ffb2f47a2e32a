package agetree

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func weightOf(k Key) int { return int(k.Age.Serial % 4) }

func byAge(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Age.Created, b.Age.Created), cmp.Compare(a.Age.Serial, b.Age.Serial))
}

func byKey(a, b Key) int { return cmp.Or(cmp.Compare(a.Position, b.Position), byAge(a, b)) }

func TestTreeAgreesWithASortedList(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	var tree Tree[Key]
	var list []Key
	const steps = 8000
	for step := range steps {
		if growing := step < steps/2; len(list) == 0 || dice.IntN(8) > 0 == growing {
			key := Key{float64(dice.IntN(200)), Age{dice.Int64N(500), uint64(step)}}
			at, _ := slices.BinarySearchFunc(list, key, byKey)
			list = slices.Insert(list, at, key)
			tree.Delete(key)
			tree.Insert(key, weightOf(key), key)
		} else {
			at := dice.IntN(len(list))
			tree.Delete(list[at])
			list = slices.Delete(list, at, at+1)
		}
		if first, ok := tree.First(); ok != (len(list) > 0) || ok == tree.Empty() || ok && first != list[0] {
			t.Fatalf("step %d: the first item is %v, %v", step, first, ok)
		}
		if low := float64(dice.IntN(200)); step%10 == 0 {
			checkRange(t, tree, list, low, low+float64(dice.IntN(60)))
		} else if step%501 == 0 {
			checkRange(t, tree, list, math.Inf(-1), math.Inf(1))
		}
	}
}

func checkRange(t *testing.T, tree Tree[Key], list []Key, low, high float64) {
	t.Helper()
	inside := slices.DeleteFunc(slices.Clone(list), func(k Key) bool { return k.Position < low || k.Position > high })
	weight := 0
	for _, k := range inside {
		weight += weightOf(k)
	}
	if got := tree.Weight(low, high, 300); got < weight || got > weight && weight <= 300 {
		t.Fatalf("%v to %v weighs %d, want %d", low, high, got, weight)
	}
	if middle := len(inside) / 2; middle > 0 {
		if got, want := tree.AppendFrom(nil, inside[middle], high, 40), inside[middle:min(middle+40, len(inside))]; !slices.Equal(got, want) {
			t.Fatalf("from %v come %v, want %v", inside[middle], got, want)
		}
		got := tree.AppendBefore(nil, inside[middle], low, 40)
		if slices.Reverse(got); !slices.Equal(got, inside[max(0, middle-40):middle]) {
			t.Fatalf("before %v come %v", inside[middle], got)
		}
	}
	var cursor Cursor[Key]
	var got []Key
	cursor.Reset(low, high)
	cursor.Add(tree)
	for k, ok := cursor.Next(); ok; k, ok = cursor.Next() {
		got = append(got, k)
	}
	if slices.SortFunc(inside, byAge); !slices.Equal(got, inside) {
		t.Fatalf("by age, %v to %v holds %v, want %v", low, high, got, inside)
	}
}
