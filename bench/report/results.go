package main

import (
	"bufio"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// results is the output of "go test -bench", which benchstat also reads.
type results struct {
	// config holds the lines "key: value" that describe the machine.
	config map[string]string
	// samples is keyed by benchmark and unit.
	samples map[string]map[string][]float64
}

var (
	configLine = regexp.MustCompile(`^(goos|goarch|cpu|cores|go|date): (.+)$`)
	resultLine = regexp.MustCompile(`^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+(.+)$`)
)

func parse(output string) (results, error) {
	r := results{config: map[string]string{}, samples: map[string]map[string][]float64{}}
	for lines := bufio.NewScanner(strings.NewReader(output)); lines.Scan(); {
		if m := configLine.FindStringSubmatch(lines.Text()); m != nil {
			r.config[m[1]] = m[2]
		}
		m := resultLine.FindStringSubmatch(lines.Text())
		if m == nil {
			continue
		}
		if r.samples[m[1]] == nil {
			r.samples[m[1]] = map[string][]float64{}
		}
		for pair := range slices.Chunk(strings.Fields(m[2]), 2) {
			value, err := strconv.ParseFloat(pair[0], 64)
			if err != nil || len(pair) < 2 {
				return r, fmt.Errorf("%q is no benchmark's result", lines.Text())
			}
			r.samples[m[1]][pair[1]] = append(r.samples[m[1]][pair[1]], value)
		}
	}
	return r, nil
}

// complete adds the older results of the benchmarks that have not run, unless those are from another kind of machine.
func (r results) complete(older results) {
	for key, value := range r.config {
		if key != "date" && older.config[key] != value {
			return
		}
	}
	fresh := maps.Clone(r.samples)
	maps.Copy(r.samples, older.samples)
	maps.Copy(r.samples, fresh)
	first, _, _ := strings.Cut(older.config["date"], " to ")
	today := r.config["date"]
	if maps.Copy(r.config, older.config); first != today {
		r.config["date"] = first + " to " + today
	}
}

// String returns what parse reads.
func (r results) String() string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(r.config)) {
		fmt.Fprintf(&text, "%s: %s\n", key, r.config[key])
	}
	for _, name := range r.names(".*") {
		units := slices.Sorted(maps.Keys(r.samples[name]))
		for run := range r.samples[name][units[0]] {
			fmt.Fprintf(&text, "Benchmark%s 1", name)
			for _, unit := range units {
				fmt.Fprintf(&text, " %s %s", strconv.FormatFloat(r.samples[name][unit][run], 'f', -1, 64), unit)
			}
			text.WriteString("\n")
		}
	}
	return text.String()
}

// names returns the benchmarks whose whole name matches pattern.
func (r results) names(pattern string) []string {
	matches := regexp.MustCompile("^(?:" + pattern + ")$").MatchString
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.samples)), func(name string) bool { return !matches(name) })
}

// span is the lowest and the highest of some benchmarks' medians. It is not ok if none of them has run.
type span struct {
	low, high float64
	ok        bool
}

func (r results) span(pattern, unit string) (s span) {
	s.low, s.high = math.Inf(1), math.Inf(-1)
	for _, name := range r.names(pattern) {
		if runs := slices.Sorted(slices.Values(r.samples[name][unit])); len(runs) > 0 {
			median := runs[len(runs)/2]
			s = span{min(s.low, median), max(s.high, median), true}
		}
	}
	return s
}

func (s span) String() string {
	switch low, high := round(s.low), round(s.high); {
	case !s.ok:
		return "not run"
	case low == high:
		return low
	default:
		return low + " to " + high
	}
}

// round keeps two digits, or three after a leading 1 and from a hundred on.
func round(value float64) string {
	digits := 2
	if math.Abs(value) >= 100 || value >= 1 && value < 2 || value >= 10 && value < 20 {
		digits = 3
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return grouped(rounded)
}

// grouped puts commas into a value, which from 1,000 on is whole.
func grouped(value float64) string {
	text := strconv.FormatFloat(value, 'f', -1, 64)
	for at := len(text) - 3; value >= 1000 && at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}
