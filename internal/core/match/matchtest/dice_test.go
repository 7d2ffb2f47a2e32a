package matchtest_test

import "math/rand/v2"

// dice makes every random choice of one scenario.
type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 0))} }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

// between includes both ends.
func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// some keeps each choice with the given chance, in a random order.
func some[T any](d dice, percent int, choices ...T) []T {
	kept := []T{}
	for _, i := range d.Perm(len(choices)) {
		if d.chance(percent) {
			kept = append(kept, choices[i])
		}
	}
	return kept
}
