package param

import "testing"

func TestFilters(t *testing.T) {
	set := Set{"n": int64(1<<53 + 1), "x": 0.25, "s": "b", "on": true}
	for _, c := range []struct {
		key   string
		value any
		// holds has a mark for each of the operators.
		holds string
	}{
		{"n", int64(1<<53 + 1), "y--y-y"}, {"n", int64(1 << 53), "-y--yy"}, {"x", 0.5, "-yyy--"}, {"s", "a", "-y--yy"}, {"s", "b", "y--y-y"},
		{"on", true, "y-----"}, {"on", false, "-y----"}, {"x", int64(0), "------"}, {"missing", "", "------"},
	} {
		for i, operator := range operators {
			if got := (Filter{c.key, operator, c.value}).Holds(set); got != (c.holds[i] == 'y') {
				t.Errorf("%s %s %v: got %t", c.key, operator, c.value, got)
			}
		}
	}
}
