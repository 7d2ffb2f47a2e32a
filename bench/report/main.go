// Command report runs the benchmarks, prints each target with its figure, and rewrites docs/benchmarks.md with its plots.
// It runs in the repository's root:
//
//	go run ./bench/report
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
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
	only := flag.String("only", "", "run only the benchmarks whose names match this regular expression, and keep the others' results if they are from such a machine")
	count := flag.Int("count", 1, "run each benchmark this often, and take the median; 0 only rewrites the page")
	flag.Parse()
	log.SetFlags(0)
	if *count < 0 || flag.NArg() > 0 {
		log.Fatal("this takes only -only, and a -count of 0 or more")
	}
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
		names, err := choose(only)
		if err != nil {
			return err
		}
		var output string
		output, failure = measure(names, count)
		fresh, err := parse(output)
		if err != nil {
			return err
		}
		if only != "" {
			fresh.complete(r)
		}
		r = fresh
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

// choose returns the benchmarks whose names match only.
func choose(only string) ([]string, error) {
	wanted, err := regexp.Compile("(?i)" + only)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	list := exec.Command("go", "test", "./bench", "-list=^Benchmark")
	list.Stderr = os.Stderr
	listed, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("listing the benchmarks: %w", err)
	}
	var all, chosen []string
	for line := range strings.Lines(string(listed)) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "Benchmark"); ok {
			if all = append(all, name); wanted.MatchString(name) {
				chosen = append(chosen, "Benchmark"+name)
			}
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no benchmark matches %q; there are %s", only, strings.Join(all, ", "))
	}
	return chosen, nil
}

// measure gives each benchmark a process of its own, so that one's failure costs no other's result. -v makes one that lacks a program say so.
func measure(names []string, count int) (_ string, err error) {
	var output strings.Builder
	fmt.Fprintf(&output, "cores: %d\ngo: %s\ndate: %s\n", runtime.NumCPU(), runtime.Version(), time.Now().Format(time.DateOnly))
	for _, name := range names {
		command := exec.Command("go", "test", "./bench", "-v", "-run=^$", "-bench=^"+name+"$", "-benchtime=1x", fmt.Sprint("-count=", count), "-timeout=0")
		command.Stdout, command.Stderr = io.MultiWriter(&output, os.Stderr), os.Stderr
		if command.Run() != nil {
			err = errors.Join(err, fmt.Errorf("%s has failed", name))
		}
	}
	return output.String(), err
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
