package campaign

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/testrig"
)

var (
	faultCount = flag.Int("faults", len(allFaults()), "how many faults to inject; each run of this many has every kind once")
	seed       = flag.Uint64("seed", 1, "chooses the faults, their victims and their timing")
	patience   = flag.Duration("patience", testrig.Patience, "how long anything may take after a fault is mended")
	only       = flag.String("only", "", "inject only the faults whose names contain this")
)

const diskMiB = 128

// TestFaults injects one fault after another into one installation under load, and checks it after each.
func TestFaults(t *testing.T) {
	t.Parallel()
	var kinds []string
	for _, f := range allFaults() {
		kinds = append(kinds, f.name)
	}
	if !slices.ContainsFunc(kinds, func(kind string) bool { return strings.Contains(kind, *only) }) {
		t.Fatalf("no fault's name contains %q; they are:\n%s", *only, strings.Join(kinds, "\n"))
	}
	s := newSite(t, diskMiB)
	var deck []fault
	var told []string
	dealer := rand.New(rand.NewPCG(*seed, 0))
	for number := 1; number <= *faultCount && !s.violated(); {
		if len(deck) == 0 {
			deck = allFaults()
			dealer.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		if f := deck[0]; strings.Contains(f.name, *only) {
			// History grows with each round, and only a fault may fill the disk.
			s.LeaveFree(s.control.name, diskMiB)
			told = append(told, fmt.Sprintf("%d. %s", number, s.strike(f, dealer.Uint64())))
			number++
		}
		deck = deck[1:]
	}
	s.checkAll()
	if s.violated() {
		t.Fatalf("with -seed %d, after\n%s\n\n%s", *seed, strings.Join(told[max(0, len(told)-8):], "\n"), strings.Join(s.found(), "\n"))
	}
	t.Logf("%d faults, under the load %v", len(told), s.counts)
	for _, what := range []string{"fulfilled placements", "completed tickets", "accepted seats", "refusals: session_full", "visits to worlds"} {
		if s.counts[what] < len(told)/2 {
			t.Errorf("the load has had only %d %s", s.counts[what], what)
		}
	}
}

// strike is one round: load, the fault, its mending, more load, and the check. It returns what it did.
func (s *site) strike(f fault, seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	upTo := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
	lead, length := upTo(200*time.Millisecond), upTo(400*time.Millisecond)
	if random.IntN(6) == 0 {
		length += exchange.OutageGap + upTo(2*time.Second) // long enough to count as an outage, and to pass deadlines
	}
	s.settleResidents()
	stop := s.startLoad(seed, 25*time.Millisecond)
	time.Sleep(lead)
	start := time.Now()
	victim, mend := f.inject(s, random)
	for ; mend == nil; victim, mend = f.inject(s, random) {
		if time.Sleep(10 * time.Millisecond); time.Since(start) > s.patience {
			s.t.Fatalf("%s: there is none", f.name)
		}
	}
	time.Sleep(length)
	mend()
	time.Sleep(100 * time.Millisecond)
	stop()
	s.check()
	told := fmt.Sprintf("%s (%s) at %s for %s; at rest after %s", f.name, victim, start.Format("15:04:05.000"), length.Round(time.Millisecond), (time.Since(start) - length).Round(time.Millisecond))
	if testing.Verbose() {
		s.t.Log(told)
	}
	return told
}
