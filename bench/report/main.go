// Command report runs the benchmarks, prints each target with its figure, and rewrites docs/benchmarks.md with its plots.
// It runs in the repository's root:
//
//	go run ./bench/report
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"
)

const (
	resultsFile = "bench/results.txt"
	soakFile    = "bench/soak.csv"
)

func main() {
	only := flag.String("only", "", "run only the benchmarks that match this, as for go test -bench, and keep the others' results")
	count := flag.Int("count", 1, "run each benchmark this often, and take the median; 0 only rewrites the page")
	flag.Parse()
	log.SetFlags(0)
	if err := report(*only, *count); err != nil {
		log.Fatal(err)
	}
}

func report(only string, count int) error {
	stored, err := os.ReadFile(resultsFile)
	if err != nil {
		return fmt.Errorf("run this in the repository's root: %w", err)
	}
	r, err := parse(string(stored))
	if err != nil {
		return fmt.Errorf("%s: %w", resultsFile, err)
	}
	var failure error
	if count > 0 {
		var output string
		output, failure = measure(only, count)
		fresh, err := parse(output)
		if err != nil {
			return err
		}
		if only == "" {
			clear(r.samples)
		}
		maps.Copy(r.config, fresh.config)
		maps.Copy(r.samples, fresh.samples)
	}
	soak, err := os.ReadFile(soakFile)
	if err != nil {
		return err
	}
	files, goals, err := publish(r, string(soak))
	for name, content := range files {
		if err == nil {
			err = os.WriteFile(name, []byte(content), 0o644)
		}
	}
	if err != nil {
		return err
	}
	printGoals(goals)
	return failure
}

// measure returns what it has, even if a benchmark has failed. -v makes one that lacks a program say so.
func measure(only string, count int) (string, error) {
	var output strings.Builder
	fmt.Fprintf(&output, "cores: %d\ngo: %s\ndate: %s\n", runtime.NumCPU(), runtime.Version(), time.Now().Format(time.DateOnly))
	command := exec.Command("go", "test", "./bench", "-v", "-run=^$", "-bench=(?:)"+only, "-benchtime=1x", fmt.Sprint("-count=", count), "-timeout=0")
	command.Stdout, command.Stderr = io.MultiWriter(&output, os.Stderr), os.Stderr
	if err := command.Run(); err != nil {
		return output.String(), fmt.Errorf("a benchmark has failed: %w", err)
	}
	return output.String(), nil
}

// publish returns the files that follow from the results, by their paths.
func publish(r results, soak string) (files map[string]string, goals []goal, err error) {
	page, goals, err := render(r)
	if err != nil {
		return nil, nil, err
	}
	soakPlot, err := plotSoak(soak)
	return map[string]string{
		resultsFile: r.String(), "docs/benchmarks.md": page,
		"docs/plots/targets.svg": plotGoals(goals), "docs/plots/placement.svg": plotCosts(r), "docs/plots/soak.svg": soakPlot,
	}, goals, err
}

func printGoals(goals []goal) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, g := range goals {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", g.label, g.target(), g.measured, strings.Trim(g.verdict(), "*"))
	}
	_ = table.Flush() // nobody reads it then
}
