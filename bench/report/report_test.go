package main

import (
	"os"
	"strings"
	"testing"
)

func read(t *testing.T, name string) string {
	content, err := os.ReadFile("../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestThePublishedPageFollowsFromTheResults(t *testing.T) {
	r, err := parse(read(t, resultsFile))
	if err != nil {
		t.Fatal(err)
	}
	files, _, err := publish(r, read(t, soakFile))
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		if read(t, name) != content {
			t.Errorf("%s is out of date; edit bench/report/page.tmpl, and run go run ./bench/report -count 0", name)
		}
	}
}

func TestATargetIsJudgedByItsWorstMedian(t *testing.T) {
	r, err := parse("cpu: any\nBenchmarkA/x\nBenchmarkA/x-2 \t1\t 9 ms\t 12345 B\nBenchmarkA/x-2 1 30 ms 1 B\nBenchmarkA/x-2 1 8 ms 99999 B\nBenchmarkA/y-2 1 1.304 ms\n--- SKIP: BenchmarkB\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		goal goal
		want string
	}{
		{goal{measured: r.span("A/.*", "ms"), limit: 9}, "1.3 to 9 met"},
		{goal{measured: r.span("A/.*", "ms"), limit: 2, atLeast: true}, "1.3 to 9 **missed**"},
		{goal{measured: r.span("A/y", "ms"), limit: 1.3}, "1.3 **missed**"},
		{goal{measured: r.span("A/x", "B"), limit: 2048}, "12,300 **missed**"},
		{goal{measured: r.span("A", "ms"), limit: 9}, "not run"},
	} {
		if got := strings.TrimSpace(c.goal.measured.String() + " " + c.goal.verdict()); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
	if _, err := parse("BenchmarkA-2 1 fast ms"); err == nil {
		t.Error("a figure that is no number was taken")
	}
}

func TestAPartialRunKeepsOnlyItsOwnMachinesResults(t *testing.T) {
	older, _ := parse("cpu: one\ndate: 2026-01-01 to 2026-01-02\nBenchmarkA 1 1 ms\nBenchmarkB 1 2 ms\n")
	for cpu, want := range map[string]string{
		"one":   "cpu: one\ndate: 2026-01-01 to 2026-02-01\nBenchmarkA 1 3 ms\nBenchmarkB 1 2 ms\n",
		"other": "cpu: other\ndate: 2026-02-01\nBenchmarkA 1 3 ms\n",
	} {
		fresh, _ := parse("cpu: " + cpu + "\ndate: 2026-02-01\nBenchmarkA 1 3 ms\n")
		if fresh.complete(older); fresh.String() != want {
			t.Errorf("got %q, want %q", fresh, want)
		}
	}
}
