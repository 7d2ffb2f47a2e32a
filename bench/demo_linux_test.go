package bench

import (
	"bufio"
	"context"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/testrig"
)

// BenchmarkDemoFirstMatch launches "berth demo" 20 times, each in a new directory, and times it from outside until it
// narrates that a player has a seat in a match. The peer is an empty "berth up", timed until it says that it is ready.
func BenchmarkDemoFirstMatch(b *testing.B) {
	const count = 20
	r := testrig.New(b)
	var matched, up []time.Duration
	syscall.Sync()
	for range count {
		matched = append(matched, launchUntil(r, "demo", "Match 1 starts"))
		up = append(up, launchUntil(r, "up", "Berth is ready"))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quantile(matched, 0.5), "p50-ms")
	b.ReportMetric(quantile(matched, 1), "max-ms")
	b.ReportMetric(quantile(up, 0.5), "up-p50-ms")
	b.ReportMetric(quantile(matched, 0.5)/quantile(up, 0.5), "p50/up")
}

func launchUntil(r *testrig.Rig, role, sign string) time.Duration {
	ctx, cancel := context.WithTimeout(r.T.Context(), testrig.Patience)
	defer cancel()
	command := r.Command(ctx, role, "--listen", "127.0.0.1:0", "--data", r.T.TempDir())
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGINT) }, testrig.Patience
	stderr := must(command.StderrPipe())
	start := time.Now()
	must(0, command.Start())
	lines := bufio.NewScanner(stderr)
	for lines.Scan() && !strings.Contains(lines.Text(), sign) {
		continue
	}
	elapsed := time.Since(start)
	cancel()
	must(io.Copy(io.Discard, stderr))
	if _ = command.Wait(); !strings.Contains(lines.Text(), sign) || !command.ProcessState.Success() {
		r.T.Fatalf("berth %s has not said %q and ended well: %v", role, sign, command.ProcessState)
	}
	return elapsed
}
