package console

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/berth/berth/internal/control/history"
	"github.com/berth/berth/internal/core/words"
)

// colourCount is how many regions the style sheet can tell apart.
const colourCount = 6

// period is a length of the past that can be shown.
type period struct {
	Name, Label, Step string
	length            time.Duration
}

var periods = []period{
	{"5m", "5 min", "5 s", history.Periods[0]}, {"1h", "1 hour", "minute", history.Periods[1]}, {"24h", "24 hours", "24 min", history.Periods[2]},
}

// All lists the choices.
func (period) All() []period { return periods }

// wantedPeriod is the one in the address, or else one that suits what has only existed since a time.
func (v *visit) wantedPeriod(since time.Time) period {
	for _, p := range periods {
		if p.Name == v.value("period") {
			return p
		}
	}
	if time.Since(since) < 3*periods[0].length {
		return periods[0]
	}
	return periods[1]
}

// mark is a box or a point, in percent of its chart from the top left.
type mark struct {
	X, Y, Width, Height float64
	Class, Title        string
}

// line is a polyline in a box of 100 by 100.
type line struct{ Class, Points string }

// chart shows one measure of some regions over a period.
type chart struct {
	Title, Summary string
	Period         period
	// Scale labels the top, the middle and the bottom.
	Scale      [3]string
	Lines      []line
	Bars, Dots []mark
}

// plot is a region with its colour.
type plot struct {
	history.Region
	Class string
}

// roundUp returns the least of 2, 4, 6, 8, 10, 20, 40 and so on, at any power of ten, that is no lower than value. Half of each is round too.
func roundUp(value float64) float64 {
	unit := 2 * math.Pow(10, math.Ceil(math.Log10(value))-1)
	return math.Ceil(value/unit-1e-9) * unit
}

// scale labels the chart, and returns the function that gives a value's distance from the top.
func (c *chart) scale(highest float64, label func(float64) string) func(float64) float64 {
	top := roundUp(highest)
	c.Scale = [3]string{label(top), label(top / 2), "0"}
	return func(value float64) float64 { return 100 - 100*value/top }
}

const stepWidth = 100.0 / history.Steps

func middleOf(step int) float64 { return (float64(step) + 0.5) * stepWidth }

func sum(plots []plot) (steps [history.Steps]history.Step) {
	for _, p := range plots {
		for i, step := range p.Steps {
			steps[i] = steps[i].Plus(step)
		}
	}
	return steps
}

// playersChart leaves out the steps before first, of which nothing is known.
func playersChart(p period, plots []plot, first int) chart {
	now, highest := 0, 2
	for _, region := range plots {
		now += region.Players
		for _, step := range region.Steps {
			highest = max(highest, step.Players)
		}
	}
	c := chart{Title: "Players", Summary: count(now, "player") + " now", Period: p}
	y := c.scale(float64(highest), words.Roughly)
	for _, region := range plots {
		var points strings.Builder
		for i := first; i < history.Steps; i++ {
			fmt.Fprintf(&points, "%.2f,%.2f ", middleOf(i), y(float64(region.Steps[i].Players)))
		}
		fmt.Fprintf(&points, "100,%.2f", y(float64(region.Steps[history.Steps-1].Players)))
		c.Lines = append(c.Lines, line{region.Class, points.String()})
	}
	return c
}

func placementsChart(p period, plots []plot) chart {
	var all history.Step
	totals, highest := sum(plots), 2
	for _, step := range totals {
		all, highest = all.Plus(step), max(highest, step.Placements.Count+step.Unplaced)
	}
	c := chart{Title: "Placements per " + p.Step, Summary: "None in this period", Period: p}
	if all.Placements.Count+all.Unplaced > 0 {
		c.Summary = fmt.Sprintf("%d fulfilled, in %s on average; %d failed", all.Placements.Count, duration(all.Placements.Mean()), all.Unplaced)
	}
	y := c.scale(float64(highest), words.Roughly)
	for i, total := range totals {
		below := 0.0
		stack := func(n int, class, title string) {
			if top := below + float64(n); n > 0 {
				c.Bars = append(c.Bars, mark{(float64(i) + 0.1) * stepWidth, y(top), 0.8 * stepWidth, y(below) - y(top), class, fmt.Sprint(n, " ", title)})
				below = top
			}
		}
		for _, region := range plots {
			stack(region.Steps[i].Placements.Count, region.Class, "in "+region.Name)
		}
		stack(total.Unplaced, "failed", "failed or timed out")
	}
	return c
}

// waitsChart has a dot for the mean of each step in which somebody waited.
func waitsChart(p period, plots []plot, title, thing string, of func(history.Step) history.Waits) chart {
	var all history.Waits
	highest := 2 * time.Millisecond
	for _, region := range plots {
		for _, step := range region.Steps {
			all, highest = all.Plus(of(step)), max(highest, of(step).Mean())
		}
	}
	c := chart{Title: title, Summary: "None in this period", Period: p}
	if all.Count > 0 {
		c.Summary = fmt.Sprintf("%s: %s on average, at most %s", count(all.Count, thing), duration(all.Mean()), duration(all.Longest))
	}
	y := c.scale(highest.Seconds(), func(seconds float64) string {
		if seconds < 1 {
			return words.Roughly(seconds*1000) + " ms"
		}
		return words.Roughly(seconds) + " s"
	})
	for _, region := range plots {
		for i, step := range region.Steps {
			if waits := of(step); waits.Count > 0 {
				label := fmt.Sprintf("%s in %s: %s on average", count(waits.Count, thing), region.Name, duration(waits.Mean()))
				c.Dots = append(c.Dots, mark{X: middleOf(i), Y: y(waits.Mean().Seconds()), Class: region.Class, Title: label})
			}
		}
	}
	return c
}
