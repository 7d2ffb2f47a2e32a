package main

import (
	"encoding/csv"
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"
)

const (
	plotWidth, rowHeight = 860, 20
	green, red, grey     = "#2e7d5b", "#c0392b", "#777"
)

var palette = []string{"#2f6fb0", "#d98324", "#2e7d5b", "#8e5ba6"}

// canvas is an SVG picture on white, which reads in both of a browser's themes.
type canvas struct{ strings.Builder }

func newCanvas(height int, title string) *canvas {
	c := &canvas{}
	fmt.Fprintf(c, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n", plotWidth, height)
	c.box(0, 0, plotWidth, float64(height), "#fff")
	c.text(10, 20, "start", "#000", title)
	return c
}

func (c *canvas) box(x, y, width, height float64, colour string) {
	fmt.Fprintf(c, `<rect x="%.0f" y="%.0f" width="%.0f" height="%.0f" fill="%s"/>`+"\n", x, y, max(width, 1), height, colour)
}

func (c *canvas) text(x, y float64, anchor, colour, text string) {
	fmt.Fprintf(c, `<text x="%.0f" y="%.0f" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y, anchor, colour, html.EscapeString(text))
}

func (c *canvas) done() string { return c.String() + "</svg>\n" }

// plotGoals draws each goal's margin on a logarithmic scale.
func plotGoals(goals []goal) string {
	const axis, perDoubling, top = 640.0, 45.0, 56.0
	c := newCanvas(top+rowHeight*len(goals)+8, "Each figure against its target: to the right is better")
	for _, margin := range []float64{0.25, 0.5, 1, 2, 4, 8, 16} {
		x := axis + perDoubling*math.Log2(margin)
		c.box(x, top-6, 1, float64(rowHeight*len(goals)+6), "#ddd")
		c.text(x, top-12, "middle", grey, fmt.Sprint(margin, "×"))
	}
	for i, g := range goals {
		y := top + float64(rowHeight*i)
		c.text(480, y+12, "end", "#000", g.label)
		switch length := perDoubling * max(-3.4, min(4.6, math.Log2(g.margin()))); {
		case !g.measured.ok:
		case length >= 0:
			c.box(axis, y+2, length, rowHeight-6, green)
		default:
			c.box(axis+length, y+2, -length, rowHeight-6, red)
		}
	}
	return c.done()
}

// plotCosts stacks the processor time of one placement, and of one update of Kubernetes.
func plotCosts(r results) string {
	const left, width = 230.0, 560.0
	parts := []string{"control, or API server and etcd", "agents and games", "load generator"}
	rows := []struct {
		label, benchmark string
		units            [3]string
	}{
		{"Kubernetes, one update", "PlacementRate/burst", [3]string{"kube-µs", "", "kube-load-µs"}},
		{"Berth, a placement", "PlacementRate/burst", [3]string{"control-µs", "nodes-µs", "load-µs"}},
		{"Berth, with its end and next ready", "PlacementRate/sustained", [3]string{"control-µs", "nodes-µs", "load-µs"}},
	}
	c := newCanvas(170, "Processor time for each operation, in µs")
	costs, longest := make([][3]float64, len(rows)), 1.0
	for i, row := range rows {
		for part, unit := range row.units {
			if s := r.span(row.benchmark, unit); s.ok {
				costs[i][part] = s.low
			}
		}
		longest = max(longest, costs[i][0]+costs[i][1]+costs[i][2])
	}
	for i, row := range rows {
		x, y := left, 40+32*float64(i)
		c.text(left-8, y+16, "end", "#000", row.label)
		for part, cost := range costs[i] {
			if length := width * cost / longest; cost > 0 {
				c.box(x, y, length, 24, palette[part])
				c.text(x+length/2, y+16, "middle", "#fff", round(cost))
				x += length
			}
		}
	}
	for part, name := range parts {
		c.text(left+210*float64(part), 155, "start", palette[part], "■ "+name)
	}
	return c.done()
}

// plotSoak draws the series that the soak has written: a row for each, with its name and then its samples.
func plotSoak(table string) (string, error) {
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil {
		return "", fmt.Errorf("the soak's series: %w", err)
	}
	const top, height, width = 60.0, 150.0, 160.0
	roles := []string{"control", "agent", "keeper", "gateway"}
	c := newCanvas(260, "The soak, from its start to its end")
	for panel, unit := range []string{"MiB", "goroutines", "descriptors", "disk-MiB"} {
		left, highest, lines := 45+210*float64(panel), 1.0, make([][]float64, len(rows))
		for i, row := range rows {
			for _, cell := range row[1:] {
				if value, err := strconv.ParseFloat(cell, 64); err == nil && strings.HasSuffix(row[0], " "+unit) {
					lines[i], highest = append(lines[i], value), max(highest, value)
				}
			}
		}
		c.text(left, top-12, "start", "#000", strings.ReplaceAll(unit, "-", ", "))
		c.box(left, top, width, height, "#f4f4f4")
		c.text(left-4, top+10, "end", grey, round(highest))
		c.text(left-4, top+height, "end", grey, "0")
		c.text(left, top+height+30, "start", palette[panel], "■ "+roles[panel])
		for i, line := range lines {
			var points strings.Builder
			for at, value := range line {
				fmt.Fprintf(&points, "%.0f,%.0f ", left+width*float64(at)/float64(len(line)-1), top+height*(1-value/highest))
			}
			for role, name := range roles {
				if len(line) > 0 && strings.HasPrefix(rows[i][0], name) {
					fmt.Fprintf(c, `<polyline points="%s" fill="none" stroke="%s"/>`+"\n", &points, palette[role])
				}
			}
		}
	}
	return c.done(), nil
}
