package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/bench/relaybench"
	"github.com/berth/berth/internal/testrig"
)

func TestMain(m *testing.M) { os.Exit(testrig.Main(m)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// quantile is in milliseconds.
func quantile(samples []time.Duration, q float64) float64 {
	slices.Sort(samples)
	return float64(samples[int(q*float64(len(samples)-1)+0.5)]) / float64(time.Millisecond)
}

func median(samples []float64) float64 {
	slices.Sort(samples)
	return samples[len(samples)/2]
}

func residentMiB(pid int) float64 { return must(testrig.StatusOf(pid, "VmRSS")) / 1024 }

// togetherMiB is the resident memory of processes, with each page that they share counted once.
func togetherMiB(pids ...int) (sum float64) {
	for _, pid := range pids {
		_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)))), "\nPss:")
		var kibibytes float64
		must(fmt.Sscan(rest, &kibibytes))
		sum += kibibytes / 1024
	}
	return sum
}

// processorTime adds up the user and kernel time of the processes.
func processorTime(pids ...int) (sum time.Duration) {
	for _, pid := range pids {
		sum += must(relaybench.CPUTime(pid))
	}
	return sum
}

// figures are measurements by their units.
type figures map[string]float64

func report(b *testing.B, measured figures) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range measured {
		b.ReportMetric(value, unit)
	}
}

func reportAgainstFloor(b *testing.B, samples, floor []time.Duration) {
	for name, q := range map[string]float64{"p50": 0.5, "p99": 0.99} {
		own, peer := quantile(samples, q), quantile(floor, q)
		report(b, figures{name + "-ms": own, "floor-" + name + "-ms": peer, name + "/floor": own / peer})
	}
}

// reportTurns reports the median of each figure. A turn measures Berth and its peer one after the other, so that a host whose speed drifts spoils no ratio.
func reportTurns(b *testing.B, turns int, turn func() figures) {
	// Writing back the programs that were just built would otherwise stall the disk during the run.
	syscall.Sync()
	samples := map[string][]float64{}
	for range turns {
		for unit, value := range turn() {
			samples[unit] = append(samples[unit], value)
		}
	}
	for unit, values := range samples {
		report(b, figures{unit: median(values)})
	}
}

// inParallel makes count calls, from so many callers.
func inParallel(callers, count int, call func(i int)) {
	var calls sync.WaitGroup
	var next atomic.Int64
	for range callers {
		calls.Go(func() {
			for i := int(next.Add(1)); i <= count; i = int(next.Add(1)) {
				call(i - 1)
			}
		})
	}
	calls.Wait()
}

// flatOut has each caller make its next call when the last is answered, for a span. It returns how many were made.
func flatOut(callers int, span time.Duration, call func(caller int)) int {
	var made atomic.Int64
	start := time.Now()
	inParallel(callers, callers, func(caller int) {
		for ; time.Since(start) < span; made.Add(1) {
			call(caller)
		}
	})
	return int(made.Load())
}

// costs returns how many operations a second work makes, and the processor time that each group of processes spends on one, in µs.
func costs(work func() (operations int), groups ...[]int) (rate float64, micros []float64) {
	before := make([]time.Duration, len(groups))
	for i, pids := range groups {
		before[i] = processorTime(pids...)
	}
	start := time.Now()
	operations := float64(work())
	rate = operations / time.Since(start).Seconds()
	for i, pids := range groups {
		micros = append(micros, float64((processorTime(pids...)-before[i]).Microseconds())/operations)
	}
	return rate, micros
}

// cost is costs for one group.
func cost(work func() (operations int), pids ...int) (rate, micros float64) {
	rate, each := costs(work, pids)
	return rate, each[0]
}

// paced makes rate calls a second, whether or not earlier ones have been answered, and times each from when it was due.
func paced(rate, count int, call func(i int)) []time.Duration {
	var calls sync.WaitGroup
	samples, start := make([]time.Duration, count), time.Now()
	for i := range count {
		due := start.Add(time.Duration(i) * time.Second / time.Duration(rate))
		// Go's timers may wake an idle process a millisecond late, which would count against both sides.
		for time.Until(due) > 0 {
			pause := syscall.NsecToTimespec(time.Until(due).Nanoseconds())
			_ = syscall.Nanosleep(&pause, nil) // a signal ends it early
		}
		calls.Go(func() {
			call(i)
			samples[i] = time.Since(due)
		})
	}
	calls.Wait()
	return samples
}

// pacedInTurns has Berth and its peer take turns of two seconds, so that neither waits for the other's use of the disk.
func pacedInTurns(rate, count int, own, peer func(i int)) (samples, floor []time.Duration) {
	syscall.Sync()
	for first := 0; first < count; first += 2 * rate {
		samples = append(samples, paced(rate, 2*rate, func(i int) { own(first + i) })...)
		floor = append(floor, paced(rate, 2*rate, peer)...)
	}
	return samples, floor
}
