package campaign

import (
	"testing"
	"time"
)

func TestWorldsFallAsleepAfterTheirNodesClocksAreSetBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, 0)
	for i, restart := range []bool{false, true} {
		s.check()
		var visitors []player
		for _, w := range s.worlds() {
			visitor, _ := join(w.Host, w.Ports)
			if _, ok := visitor.ask("get"); !ok {
				t.Fatalf("%s does not answer", w.Name)
			}
			visitors = append(visitors, visitor)
		}
		for _, a := range s.agents {
			if a.setClock(-time.Duration(i+1) * time.Hour); restart {
				kill(a, nil)()
			}
		}
		for _, visitor := range visitors {
			_ = visitor.Close()
		}
	}
	if s.check(); s.violated() {
		t.Fatal(s.found())
	}
}
